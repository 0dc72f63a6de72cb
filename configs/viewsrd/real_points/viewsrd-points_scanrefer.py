# That model on ScanRefer, choosing among the true objects.
_base_ = ["./viewsrd-points_nr3d.py"]

sentences = dict(type="ScanReferGroundingDataset", sentence_cache="srd/scanrefer.sqlite")
train_dataloader = dict(dataset=dict(sentences, ann_file="scanrefer/train.json"))
val_dataloader = dict(dataset=dict(sentences, ann_file="scanrefer/held_out.json"))
test_dataloader = dict(dataset=dict(sentences, ann_file="scanrefer/val.json"))
val_evaluator = [dict(type="GroundingMetric")]
test_evaluator = val_evaluator
