# The MVT baseline on ScanRefer: ViewSRD without its own parts.
_base_ = ["./viewsrd_scanrefer.py"]

model = dict(
    view_tokens=None,
    text_module=None,
    scene_module=None,
    fusion=dict(pooling="mean"),
    head=dict(max_anchors=0),
)
train_dataloader = dict(dataset=dict(sentence_cache=None))
val_dataloader = dict(dataset=dict(sentence_cache=None))
test_dataloader = dict(dataset=dict(sentence_cache=None))
decoupler = None
