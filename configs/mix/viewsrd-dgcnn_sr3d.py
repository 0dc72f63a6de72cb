# ViewSRD with MMDetection3D's DGCNN as its object encoder. SRD is off.
_base_ = ["./viewsrd-pointnet2-minilm_sr3d.py"]

model = dict(
    object_encoder=dict(
        out_channels=448,  # it joins its global feature to those of its three graph layers
        backbone=dict(_delete_=True, type="DGCNNBackbone", in_channels=6, fa_channels=(256,)),
    )
)
# Its graphs cost the square of the number of points.
train_pipeline, test_pipeline = (
    [dict(step, num_points=256) if step["type"] == "SampleObjectPoints" else step for step in steps]
    for steps in (_base_.train_pipeline, _base_.test_pipeline)
)
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader
