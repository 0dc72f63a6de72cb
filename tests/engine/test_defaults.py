"""What the runner gets right without being asked."""

import shutil

import pytest
import torch
from mmdet3d.registry import MODELS
from mmengine.dataset import InfiniteSampler
from mmengine.registry import RUNNERS
from support import build, epochs, load_config, metrics_in, run, weights_of

from mmlang3d.apis.loading import load_model
from mmlang3d.engine.cpu_step import gains_from_onednn
from mmlang3d.utils.errors import DataError
from mmlang3d.zoo.checkpoints import find_checkpoint
from mmlang3d.zoo.packing import write_checkpoint

EMBEDDING = "caption_head.language_model.embedding"


def runner_of(name, rooms, folder, **overrides):
    return RUNNERS.build(load_config(name, rooms, work_dir=str(folder), **overrides))


def started(runner):
    """As far as training goes before its first step."""
    assert runner.train_loop
    runner.call_hook("before_run")
    runner.load_or_resume()
    return runner.model


def test_training_keeps_the_words_that_its_checkpoint_lacks(rooms, tmp_path, capsys):
    words = {"model.caption_head.vocabulary": ["wardrobe", "the"]}
    weights = build(load_config("cac-small_mle", rooms, **words))[0].state_dict()
    del weights["caption_head.language_model.norm.weight"]
    torch.save({"state_dict": weights}, path := tmp_path / "two_words.pth")
    model = started(runner_of("cac-small_mle", rooms, tmp_path, load_from=str(path)))
    vocabulary = model.caption_head.vocabulary
    assert vocabulary.words[4:6] == ("wardrobe", "the") and "chair" in vocabulary.words
    assert torch.equal(model.state_dict()[EMBEDDING][:6], weights[EMBEDDING])
    assert (
        "which start afresh: caption_head.language_model.norm.weight\n" in capsys.readouterr().out
    )


def test_the_starters_own_file_is_not_called_mostly_wrong(tmp_path):
    copy = shutil.copy(find_checkpoint("starter-viewsrd"), tmp_path / "mine.pth")
    loaded = load_model(copy)
    assert loaded.knows_only_generated_rooms and loaded.notes == []
    torch.save(torch.load(copy, weights_only=True) | {"other": 1}, copy)
    assert "only seen generated rooms" in loaded.notes[0]


def test_weights_of_another_model_are_neither_scored_nor_trained_on(rooms, tmp_path):
    torch.save({"state_dict": {"other": torch.ones(1)}}, path := tmp_path / "other.pth")
    runner = runner_of("cac-small_detection", rooms, tmp_path, load_from=str(path))
    with pytest.raises(DataError, match="another stage or config"):
        runner.load_checkpoint(str(path))
    assert runner.train_loop
    with pytest.raises(DataError, match="no weights that fit"):
        runner.load_checkpoint(str(path))


def test_layers_that_a_checkpoint_brings_are_trained(rooms, tmp_path):
    """As a text encoder's are, when it has no name."""
    options = {"load_from": str(tmp_path / "start.pth"), "train_dataloader.dataset.indices": 1}
    runner = runner_of("cac-small_detection", rooms, tmp_path, **options, **epochs(1))
    torch.save(runner.model.state_dict() | {"late": torch.ones(2)}, tmp_path / "start.pth")
    late = torch.nn.Parameter(torch.zeros(2))
    load = runner.model._load_from_state_dict

    def grow_and_load(*arguments):
        runner.model.late = late
        load(*arguments)

    runner.model._load_from_state_dict = grow_and_load
    runner.train()
    optimizer = runner.optim_wrapper.optimizer
    assert any(late is p for group in optimizer.param_groups for p in group["params"])
    assert all(item.optimizer is runner.optim_wrapper for item in runner.param_schedulers)


def test_the_starter_grounder_is_fine_tuned_offline_with_its_text_encoder(
    rooms, tmp_path, monkeypatch
):
    monkeypatch.setattr("mmlang3d.utils.hub.quiet_transformers", None)  # any download would fail
    data = {"ann_file": "referit3d/sr3d.csv", "store": "scannet/store"}
    data["split_file"] = "scannet/splits/scannetv2_train.txt"
    options = {f"train_dataloader.dataset.{key}": value for key, value in data.items()}
    options |= {"train_cfg.max_iters": 2, "train_dataloader.batch_size": 4}
    tuned = runner_of("finetune-viewsrd", rooms, tmp_path, **options).train().network.text_encoder
    shipped = weights_of(find_checkpoint("starter-viewsrd"))
    for name, value in tuned.named_parameters():
        assert not torch.equal(value, shipped[f"network.text_encoder.{name}"].float()), name


def test_a_loop_that_counts_steps_never_restarts_its_loader(rooms, tmp_path):
    steps = {"train_cfg": {"_delete_": True, "type": "IterBasedTrainLoop", "max_iters": 9}}
    runner = runner_of("cac-small_detection", rooms, tmp_path, **steps)
    assert isinstance(runner.train_dataloader.sampler, InfiniteSampler)


@pytest.mark.parametrize("meteor_timeout", [600, 9000])
def test_ranks_wait_longer_than_meteor_may_take(rooms, tmp_path, monkeypatch, meteor_timeout):
    def init_process_group(backend, timeout):
        raise InterruptedError(timeout.total_seconds())

    monkeypatch.setattr("mmlang3d.compat.runner.get_device", lambda: "cpu")
    monkeypatch.setattr(torch.distributed, "init_process_group", init_process_group)
    options = {"launcher": "pytorch", "test_evaluator.0.meteor_timeout": meteor_timeout}
    with pytest.raises(InterruptedError) as caught:
        runner_of("cac-small_mle", rooms, tmp_path, **options)
    assert caught.value.args[0] > meteor_timeout + 600


@pytest.mark.parametrize(
    ("name", "swaps"),
    [
        ("cac-o_mle_nr3d", False),
        ("cac-oh_scst_scanrefer", False),
        ("votenet-caption_scanrefer", True),
    ],
)
def test_only_the_papers_configs_mirror_a_room_and_not_its_captions(rooms, name, swaps):
    flip = load_config(name, rooms).train_dataloader.dataset.pipeline[1]
    assert flip.type == "RandomScanFlip" and flip.get("swap_sides", True) == swaps


def test_the_tta_flag_scores_and_draws_the_checkpoints_model(rooms, tmp_path, capsys):
    name, one = "starter-cac_detection", {"test_dataloader.dataset.indices": 1}
    config = load_config(name, rooms)
    write_checkpoint(path := tmp_path / "own.pth", build(config)[0].state_dict(), config, {})
    flags = (path, "--tta", "--show-dir", tmp_path / "pictures")
    assert run("test", name, rooms, tmp_path, *flags, **one) == 0
    assert "missing keys" not in capsys.readouterr().out
    assert metrics_in(tmp_path) and list(tmp_path.rglob("pictures/*.png"))
    other = {"model.detector.backbone.attention.type": "LorentzAttention"}
    assert run("test", name, rooms, tmp_path, path, "--tta", **one, **other) == 1
    assert "model.detector.backbone.attention.type is" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "gains"),
    [("cac_detection_scannet", True), ("cac-sp_mle_scanrefer", True), ("cac-small_mle", False)],
)
def test_only_models_with_large_products_take_onednn(rooms, name, gains):
    assert gains_from_onednn(MODELS.build(load_config(name, rooms).model)) == gains
