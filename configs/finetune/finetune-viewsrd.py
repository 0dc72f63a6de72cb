# Fine-tunes the starter grounder on your own boxes. docs/fine-tuning.md sets its classes.
_base_ = ["../starter/starter-viewsrd.py"]

load_from = "starter-viewsrd"
# The embeddings come with those weights. The network learns your sentences, so it counts more.
model = dict(network=dict(text_encoder=dict(name=None)), network_weight=1.0, detection_weight=1.0)

own = dict(type="MultiTargetGroundingDataset", data_root="{{$MMLANG3D_DATA:data}}", store="store")
train_dataloader = dict(
    batch_size=32,
    sampler=dict(shuffle=True),
    dataset=dict(
        own,
        _delete_=True,
        ann_file="train.csv",
        pipeline=[
            dict(type="LoadCandidates", with_points=False, scans_kept=1000),
            dict(type="SelectContext", max_objects=24, keep_named=True),
            *_base_.train_steps[1:],
        ],
    ),
)
test_dataloader = dict(dataset=dict(own, ann_file="val.csv"))

optim_wrapper = dict(optimizer=dict(lr=1e-3))
train_cfg = dict(max_iters=500)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.1, end=10, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, by_epoch=False),
]
default_hooks = dict(logger=dict(interval=50), checkpoint=dict(interval=250))
