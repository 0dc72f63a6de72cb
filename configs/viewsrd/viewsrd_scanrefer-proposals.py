# ViewSRD on ScanRefer, choosing among a detector's boxes. Only this form compares with papers.
_base_ = ["./viewsrd_scanrefer.py"]

model = dict(loss_object=None)  # proposals have no ground-truth class
train_dataloader = dict(dataset=dict(proposals="scannet/proposals_train.json"))
val_dataloader = dict(dataset=dict(proposals="scannet/proposals_val.json"))
test_dataloader = val_dataloader
