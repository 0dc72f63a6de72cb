# From one view to ViewSRD, a part at a time. For real_points/viewsrd-points_nr3d.py.
datasets = (
    "train_dataloader.dataset.datasets.0",
    "val_dataloader.dataset",
    "test_dataloader.dataset",
)
with_tokens = {f"{dataset}.sentence_cache": None for dataset in datasets}
with_modules = with_tokens | {"model.view_tokens": None}
with_anchors = with_modules | {"model.text_module": None, "model.scene_module": None}
mvt = with_anchors | {"model.fusion.pooling": "mean", "model.head.max_anchors": 0}

scores = ["accuracy", "easy/accuracy", "hard/accuracy"]
scores += ["view-dependent/accuracy", "view-independent/accuracy"]
scores += ["unique/accuracy", "multiple/accuracy"]
trained = {
    "One view": mvt | {"model.num_views": 1},
    "MVT": mvt,
    # Without this row, the modules would be credited with these two as well.
    "With anchor rows and max pooling": with_anchors,
    "With the text and scene modules": with_modules,
    "With view tokens": with_tokens,
    "With decoupling too": {},
}
rows = dict(trained)
config = "../viewsrd/real_points/viewsrd-points_{}.py"
for name, overrides in trained.items():
    longer = f"{name}, trained longer"
    rows[longer] = dict(overrides, config=config.format("longer"), start_from=name)
    rows[f"{longer}, on ScanRefer"] = dict(
        overrides, config=config.format("scanrefer"), weights_of=longer
    )
