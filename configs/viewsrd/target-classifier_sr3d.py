# The target classifier for Sr3D.
_base_ = ["./target-classifier_nr3d.py"]

train_dataloader = dict(dataset=dict(ann_file="referit3d/sr3d.csv"))
test_dataloader = dict(dataset=dict(ann_file="referit3d/sr3d.csv"))
