"""The starter grounder's network, and what it learns from."""

import pytest
from mmdet3d.registry import MODELS
from support import batch_of, build, load_config, losses_and_gradients

from mmlang3d.utils.errors import UserError
from mmlang3d.zoo.checkpoints import read_checkpoint
from mmlang3d.zoo.index import SHIPPED_FOLDER


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    few = {
        "train_dataloader.dataset.sentences_per_room": 8,
        "model.network.text_encoder.name": None,
    }
    model, dataset = build(load_config("starter-viewsrd", tmp_path_factory.mktemp("none"), **few))
    weights = read_checkpoint(SHIPPED_FOLDER / "starter-viewsrd.pth")["state_dict"]
    model.load_state_dict({k: v for k, v in weights.items() if "class_names" not in k}, False)
    return model, dataset


def test_each_of_the_papers_parts_learns(starter):
    model, dataset = starter
    _, gradients = losses_and_gradients(model.train(), batch_of(dataset, 0))
    assert model.network.view_tokens.tokens.shape[0] == model.network.num_views == 4
    parts = ("view_tokens", "text_module", "scene_module", "fusion", "text_encoder")
    for part in ("hints", *(f"network.{name}" for name in parts)):
        assert all(value.any() for name, value in gradients.items() if name.startswith(part))
        assert any(name.startswith(part) for name in gradients)


def test_a_generated_room_comes_back_with_new_sentences(starter):
    _, dataset = starter
    first, later, again = (dataset.get_data_info(i) for i in (0, dataset.num_rooms, 0))
    assert first["queries"] == again["queries"] != later["queries"]
    for query in later["queries"]:
        assert first["candidates"].labels[query["answers"][-1]] == query["target_label"]


def test_like_words_lie_close(starter):
    kitten, cat, sink = starter[0].network.text_encoder.meanings(["kitten", "cat", "sink"])
    assert kitten @ cat > 0.68 > 0.3 > kitten @ sink


@pytest.mark.slow
def test_a_model_that_would_cut_a_sentence_refuses_it(tmp_path):
    model = MODELS.build(load_config("viewsrd-small_layouts", tmp_path).model)
    model.check_length("chair " * 126, "Sentence 1")
    with pytest.raises(UserError, match="Sentence 2 has 129 tokens, and this model reads 128"):
        model.check_length("chair " * 127, "Sentence 2")
