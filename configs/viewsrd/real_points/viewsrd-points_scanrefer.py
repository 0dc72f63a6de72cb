# Tests that model on ScanRefer, choosing among the ground-truth objects.
_base_ = ["./viewsrd-points_nr3d.py"]

sentences = dict(type="ScanReferGroundingDataset", sentence_cache="srd/scanrefer.sqlite")
test_dataloader = dict(dataset=dict(sentences, ann_file="scanrefer/val.json"))
test_evaluator = [dict(type="GroundingMetric")]
