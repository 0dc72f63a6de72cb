_base_ = ["./nr3d_grounding.py"]

sentences = dict(
    type="Sr3DGroundingDataset", ann_file="referit3d/sr3d.csv", sentence_cache="srd/sr3d.sqlite"
)
train_dataloader = dict(dataset=sentences)
val_dataloader = dict(dataset=sentences)
test_dataloader = val_dataloader
