# From MVT to ViewSRD, a part at a time. For a config such as small/viewsrd-tiny_nr3d.py.
no_srd = {f"{split}_dataloader.dataset.sentence_cache": None for split in ("train", "test")}
no_tokens = no_srd | {"model.view_tokens": None}
no_modules = no_tokens | {"model.text_module": None, "model.scene_module": None}

scores = ["accuracy", "easy/accuracy", "hard/accuracy"]
scores += ["view-dependent/accuracy", "view-independent/accuracy"]
rows = {
    "MVT": no_modules | {"model.fusion.pooling": "mean", "model.head.max_anchors": 0},
    # Only the modules read the view tokens, so they come first.
    "With anchor rows and both modules": no_tokens,
    "With view tokens too": no_srd,
    "With SRD too": {},
    "All of it, with one view": {"model.num_views": 1},
}
