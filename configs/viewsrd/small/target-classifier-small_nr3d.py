# A target classifier for Nr3D that trains in minutes on a CPU.
_base_ = ["./target-classifier-small_rooms.py"]

train_dataloader = dict(dataset=dict(ann_file="referit3d/nr3d.csv"))
test_dataloader = dict(dataset=dict(ann_file="referit3d/nr3d.csv"))
train_cfg = dict(max_epochs=3)
