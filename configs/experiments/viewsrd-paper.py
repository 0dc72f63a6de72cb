# The ablations of the ViewSRD paper, and three of ours. For a config such as viewsrd_nr3d.py.


def with_cache(file):
    splits = ("train", "val", "test")
    return {f"{split}_dataloader.dataset.sentence_cache": file for split in splits}


def with_losses(weight):
    return {"model.loss_object.loss_weight": weight, "model.head.loss_sentence.loss_weight": weight}


scores = ["accuracy", "easy/accuracy", "hard/accuracy"]
scores += ["view-dependent/accuracy", "view-independent/accuracy"]
rows = {
    "ViewSRD": {},
    "No view tokens": {"model.view_tokens": None},
    "No scene module": {"model.scene_module": None},
    "No text module": {"model.text_module": None},
    "No view weights": {"model.text_module.weigh_views": False},
    "No SRD": with_cache(None),
    # Make this cache with another LLM, or with paraphrases in place of decoupling.
    "Other rewrites": with_cache("srd/other.sqlite"),
    "1 view": {"model.num_views": 1},
    "2 views": {"model.num_views": 2},
    "8 views": {"model.num_views": 8},
    "4 views, tested with 1": {"weights_of": "ViewSRD", "model.test_views": 1},
    "4 views, tested with 2": {"weights_of": "ViewSRD", "model.test_views": 2},
    "Object loss alone": with_losses(1) | {"model.head.loss_sentence.loss_weight": 0},
    "Sentence loss alone": {"model.loss_object": None, "model.head.loss_sentence.loss_weight": 1},
    "Both losses at 0.25": with_losses(0.25),
    "Both losses at 0.75": with_losses(0.75),
    "Both losses at 1": with_losses(1),
    "Ours: bias from distance and direction": {"model.fusion.pairwise_bias.type": "PairwiseBias"},
    "Ours: mean of the views alone": {"model.fusion.pooling": "mean"},
    "Ours: oblique scene module": {"model.scene_module.attention.type": "ObliqueAttention"},
}
