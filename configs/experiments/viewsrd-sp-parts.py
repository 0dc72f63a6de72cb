# What each part of ViewSRD-SP is worth. For viewsrd/real_points/viewsrd-sp-points_nr3d.py.
# A row starts from no weights that learned with the part that it changes.
new_grounder = {"load_from": None}
datasets = ["train_dataloader.dataset.datasets.0", "train_dataloader.dataset.datasets.1"]
datasets += ["val_dataloader.dataset", "test_dataloader.dataset"]

rows = {
    "ViewSRD-SP": {},
    "Pre-trained backbone alone": new_grounder,
    "One view": new_grounder | {"model.num_views": 1},
    "No view tokens": new_grounder | {"model.view_tokens": None},
    "No decoupling": new_grounder | dict.fromkeys(map("{}.decoupler".format, datasets)),
    "No pre-training": new_grounder | {"model.object_encoder.backbone.init_cfg": None},
}
scores = ["accuracy"]
