# CAC's caption head on a VoteNet that MMDetection3D has trained on ScanNet. Give its checkpoint as
# `load_from`. docs/extending.md shows how to use a detector config of your own.
_base_ = ["./votenet-caption_scanrefer.py"]

stock = __import__("mmengine.hub").hub.get_config("mmdet3d::votenet/votenet_8xb8_scannet-3d.py")
model = dict(detector=dict(detector=dict(stock.model, _delete_=True)))
del stock

# The points as that VoteNet knows them.
load = dict(type="LoadStoredScan", features=["height"])
train_pipeline = [load, *_base_.train_pipeline[1:]]
test_pipeline = [load, *_base_.test_pipeline[1:]]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader

optim_wrapper = dict(paramwise_cfg=dict(custom_keys={"detector.detector": dict(lr_mult=0.1)}))
