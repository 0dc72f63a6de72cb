# Tests viewsrd-boxes_nr3d on ground-truth boxes with a classifier's labels.
_base_ = ["./viewsrd-boxes_nr3d.py"]

pipeline = [_base_.load, _base_.predicted, dict(type="PackGroundingInputs")]
test_dataloader = dict(dataset=dict(pipeline=pipeline))
