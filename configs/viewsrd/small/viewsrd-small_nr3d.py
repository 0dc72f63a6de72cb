# The paper's architecture, small enough to ablate on a CPU, on Nr3D with GT boxes and labels.
_base_ = ["./viewsrd-small_layouts.py"]

model = dict(text_encoder=dict(skip_padding=True), head=dict(max_anchors=2))

nr3d = dict(
    type="Nr3DGroundingDataset", ann_file="referit3d/nr3d.csv", sentence_cache="srd/nr3d.sqlite"
)
train_pipeline = [
    _base_.load,
    dict(type="SelectContext", max_objects=14, keep_named=True),
    dict(type="RandomQuarterTurn"),
    dict(type="PackGroundingInputs"),
]
train_dataloader = dict(dataset=dict(nr3d, pipeline=train_pipeline))
test_dataloader = dict(batch_size=32, dataset=nr3d)

optim_wrapper = dict(optimizer=dict(foreach=None))
train_cfg = dict(max_epochs=4)
