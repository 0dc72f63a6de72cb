# Tests viewsrd-boxes_nr3d on Nr3D, among a detector's labelled boxes.
_base_ = ["./viewsrd-boxes_nr3d.py"]

test_dataloader = dict(dataset=dict(proposals="scannet/val_detections.json"))
