_base_ = ["./nr3d_grounding.py"]

sentences = dict(
    type="ScanReferGroundingDataset", split_file=None, sentence_cache="srd/scanrefer.sqlite"
)
train_dataloader = dict(
    batch_size=32, dataset=dict(sentences, ann_file="scanrefer/ScanRefer_filtered_train.json")
)
val_dataloader = dict(dataset=dict(sentences, ann_file="scanrefer/ScanRefer_filtered_val.json"))
test_dataloader = val_dataloader
val_evaluator = [dict(type="GroundingMetric")]
test_evaluator = val_evaluator
