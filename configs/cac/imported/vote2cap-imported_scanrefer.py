# Vote2Cap-DETR++'s released captioners, with their authors' normals and first beam step.
_base_ = ["../vote2cap_mle_scanrefer.py"]

model = dict(caption_head=dict(first_step="vote2cap"))

load = dict(type="LoadStoredScan", features=["color", "vote2cap_normal", "height"])
test_pipeline = [
    load,
    dict(type="SampleScanPoints", num_points=40000, seed=0),
    dict(type="PackScanInputs"),
]
train_dataloader = dict(dataset=dict(pipeline=[load, *_base_.train_pipeline[1:]]))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
load_from = "vote2cap-detr++_scanrefer"
