# The target classifier that decouples the sentences about those scans.
_base_ = ["../small/target-classifier-small_nr3d.py"]

train_dataloader = dict(dataset=dict(split_file="scannet/splits/train_and_layouts.txt"))
test_dataloader = dict(dataset=dict(split_file="scannet/splits/held_out.txt"))
