# From one view to ViewSRD, a part at a time. For real_points/viewsrd-points_nr3d.py.
splits = ("train", "val", "test")
with_tokens = {f"{split}_dataloader.dataset.sentence_cache": None for split in splits}
with_modules = with_tokens | {"model.view_tokens": None}
with_anchors = with_modules | {"model.text_module": None, "model.scene_module": None}
mvt = with_anchors | {"model.fusion.pooling": "mean", "model.head.max_anchors": 0}

scores = ["accuracy", "easy/accuracy", "hard/accuracy"]
scores += ["view-dependent/accuracy", "view-independent/accuracy"]
rows = {
    "One view": mvt | {"model.num_views": 1},
    "MVT": mvt,
    # Without this row, the modules would be credited with these two as well.
    "With anchor rows and max pooling": with_anchors,
    "With the text and scene modules": with_modules,
    "With view tokens": with_tokens,
    "With decoupling too": {},
}
