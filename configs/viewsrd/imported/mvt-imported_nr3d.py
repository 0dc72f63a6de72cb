# MVT's own checkpoints on Nr3D, with the padding and sampling that they were trained with.
_base_ = ["../mvt_nr3d.py"]

model = dict(
    padded_slots=88,
    reads_text_padding=True,
    object_encoder=dict(
        stages=[dict(stage, skip_origin=True) for stage in _base_.model.object_encoder.stages]
    ),
)
test_dataloader = dict(batch_size=48)
