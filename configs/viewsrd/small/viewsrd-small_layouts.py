# A small ViewSRD that is given each object's label, colour and box, and no points.
_base_ = ["./viewsrd-small_rooms.py"]

model = dict(
    object_encoder=dict(_delete_=True, type="LabelObjectEncoder", channels=128),
    loss_object=None,  # the label is an input
)

load = dict(type="LoadCandidates", with_points=False, scans_kept=2000)
train_pipeline = [
    load,
    dict(type="SelectContext", max_objects=52),
    dict(type="RandomQuarterTurn"),
    dict(type="PackGroundingInputs"),
]
test_pipeline = [
    load,
    dict(type="SelectContext", max_objects=88, in_tests=True),
    dict(type="PackGroundingInputs"),
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline, sentence_cache=None))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline, sentence_cache=None))
decoupler = None
