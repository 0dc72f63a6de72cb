# The target classifier of SRD. It reads sentences alone, so it needs no scan.
_base_ = ["../_base_/viewsrd_runtime.py"]

model = dict(
    type="TargetClassifier",
    text_encoder=dict(
        type="HuggingFaceTextEncoder", name="google-bert/bert-base-uncased", out_channels=768
    ),
    loss=dict(type="RowCrossEntropyLoss"),
)

sentences = dict(
    type="SentenceDataset",
    data_root="{{$MMLANG3D_DATA:data}}",
    ann_file="referit3d/nr3d.csv",
    pipeline=[dict(type="PackGroundingInputs")],
)
train_dataloader = dict(
    batch_size=32,
    sampler=dict(type="DefaultSampler", shuffle=True),
    dataset=dict(sentences, split_file="scannet/splits/scannetv2_train.txt"),
)
test_dataloader = dict(
    batch_size=128,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(sentences, split_file="scannet/splits/scannetv2_val.txt", test_mode=True),
)
test_evaluator = [dict(type="TargetClassMetric")]

optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="AdamW", lr=2e-5))
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=3)
test_cfg = dict(type="TestLoop")
auto_scale_lr = dict(enable=False, base_batch_size=32)
