# ViewSRD with MMDetection3D's PointNet++ backbone, and MiniLM in place of BERT. SRD is off.
_base_ = ["../viewsrd/viewsrd_sr3d.py"]

custom_imports = dict(imports=["mmlang3d.viewsrd", "mmlang3d.point_ops"])

model = dict(
    channels=384,
    text_encoder=dict(name="sentence-transformers/all-MiniLM-L6-v2", summary="mean"),
    object_encoder=dict(
        _delete_=True,
        type="BackboneObjectEncoder",
        out_channels=256,
        backbone=dict(
            type="PointNet2SASSG",
            in_channels=6,
            num_points=(32, 16),
            radius=(0.2, 0.4),
            num_samples=(32, 16),
            sa_channels=((64, 64, 128), (128, 128, 256)),
            fp_channels=(),
        ),
    ),
)
train_dataloader = dict(dataset=dict(sentence_cache=None))
val_dataloader = dict(dataset=dict(sentence_cache=None))
test_dataloader = val_dataloader
