# ViewSRD-SP on Sr3D.
_base_ = ["./viewsrd-sp_nr3d.py"]

sentences = dict(type="Sr3DGroundingDataset", ann_file="referit3d/sr3d.csv")
train_dataloader = dict(dataset=sentences)
val_dataloader = dict(dataset=sentences)
test_dataloader = val_dataloader
train_cfg = dict(max_epochs=4)
