# What each part of ViewSRD-SP is worth. For viewsrd/real_points/viewsrd-sp-points_nr3d.py.
# A row starts from no weights that learned with the part that it changes.
shorter = {"train_cfg.max_epochs": 4}
new_grounder = shorter | {"load_from": None}
datasets = ["train_dataloader.dataset.datasets.0", "train_dataloader.dataset.datasets.1"]
datasets += ["val_dataloader.dataset", "test_dataloader.dataset"]

rows = {
    "New grounder": new_grounder,
    # A training step reads one view in any case.
    "One view": new_grounder | {"weights_of": "New grounder", "model.test_views": 1},
    "No view tokens": new_grounder | {"model.view_tokens": None},
    "No decoupling": new_grounder | dict.fromkeys(map("{}.decoupler".format, datasets)),
    "Pre-trained grounder": shorter,
}
scores = ["accuracy", "hard/accuracy", "view-dependent/accuracy"]
