import math
from copy import deepcopy

import pytest
import torch
from mmdet3d.registry import DATASETS, MODELS
from mmengine.dataset import pseudo_collate
from mmengine.model import BaseModule
from mmengine.optim import build_optim_wrapper
from mmlang3d.viewsrd import RowCrossEntropyLoss, TextualAggregation
from mmlang3d.viewsrd.modules import view_weights
from mmlang3d.viewsrd.views import centers_in_views
from support import (
    batch_of,
    build,
    config_path,
    load_config,
    losses_and_gradients,
    metrics_in,
    run,
)
from transformers import AutoModel

from mmlang3d.experiments.ablation import read_ablation
from mmlang3d.utils.errors import UserError
from mmlang3d.zoo.checkpoints import read_checkpoint

TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"
SMALL = "viewsrd-small_rooms"
ABLATIONS = {
    row.name: row.overrides
    for row in read_ablation(config_path("viewsrd_nr3d"), config_path("viewsrd-paper")).variants
}
VARIANTS = {
    "points": (SMALL, {}),
    "bias": (SMALL, {"model.fusion.pairwise_bias.type": "PairwiseBias"}),
    "labels": ("viewsrd-small_layouts", {}),
    "relations": (
        "viewsrd-small_layouts",
        {"model.fusion": {"_delete_": True, "type": "RelationFusion", "with_walls": True}}
        | {"model.text_encoder.skip_padding": True, "model.text_encoder.summary": "mean"},
    ),
}


def probabilities(model, items):
    """For each sample, the probability of each object, in order of id."""
    with torch.no_grad():
        found = [sample.pred_instances_3d for sample in model.test_step(pseudo_collate(items))]
    return [item.scores_3d[item.object_ids.argsort()] for item in found]


@pytest.fixture(params=VARIANTS.values(), ids=VARIANTS)
def tested(request, viewsrd_run):
    config = load_config(request.param[0], viewsrd_run / "data", **request.param[1])
    model, _ = build(config)
    with torch.no_grad():
        model.head.pick[-1].weight *= 10  # sharp, so that a leak would show
    return model.eval(), DATASETS.build(config.test_dataloader.dataset)


def test_padding_and_batch_mates_change_no_prediction(tested):
    model, dataset = tested
    items = [dataset[index] for index in range(0, len(dataset), 5)]
    for count, item in enumerate(items):
        sample = item["data_samples"]
        sample.set_metainfo({"sentences": [*sample.sentences, *["it is by a lamp"] * (count % 3)]})
    assert len({len(item["data_samples"].candidates) for item in items}) > 1
    for item, together in zip(items, probabilities(model, items), strict=True):
        assert together.std() > 1e-3
        torch.testing.assert_close(probabilities(model, [item])[0], together, atol=2e-5, rtol=0)


def test_object_order_changes_no_prediction(tested):
    model, dataset = tested
    item = dataset[0]
    before, sample = probabilities(model, [item])[0], item["data_samples"]
    order = torch.randperm(len(sample.candidates))
    sample.candidates = sample.candidates[order]
    item["inputs"] = {key: value[order] for key, value in item["inputs"].items()}
    torch.testing.assert_close(probabilities(model, [item])[0], before, atol=2e-5, rtol=0)


def test_worker_count_changes_no_prediction(viewsrd_run, tmp_path):
    options = {
        "test_dataloader.num_workers": 2,
        "test_dataloader.batch_size": 5,
        "test_evaluator.0.submission_file": tmp_path / "predictions.json",
    }
    assert (
        run(
            "test",
            SMALL,
            viewsrd_run / "data",
            tmp_path,
            viewsrd_run / "viewsrd/model.pth",
            **options,
        )
        == 0
    )
    assert metrics_in(tmp_path) == metrics_in(viewsrd_run / "viewsrd")
    assert (
        len({(p / "predictions.json").read_text() for p in (tmp_path, viewsrd_run / "viewsrd")})
        == 1
    )


def test_five_seeds_give_a_mean_and_a_spread(viewsrd_run, tmp_path):
    arguments = ("test", SMALL, viewsrd_run / "data", tmp_path, viewsrd_run / "viewsrd/model.pth")
    few = {"test_dataloader.dataset.pipeline.1.num_points": 4}
    singles = []
    for seed in (2020, 1, 10, 20, 100):
        assert run(*arguments, **few, **{"test_dataloader.dataset.sampling_seed": seed}) == 0
        singles.append(metrics_in(tmp_path)["accuracy"])
    assert run(*arguments, **few, **{"test_cfg.seeds": "five"}) == 0
    assert metrics_in(tmp_path)["accuracy"] == pytest.approx(sum(singles) / 5)
    assert metrics_in(tmp_path)["accuracy/std"] > 0


@pytest.mark.parametrize("overrides", ABLATIONS.values(), ids=ABLATIONS)
def test_each_ablation_steps_every_parameter_and_predicts(viewsrd_run, overrides):
    parsed = {
        key: "srd/sr3d.sqlite" if value == "srd/other.sqlite" else value
        for key, value in overrides.items()
        if not key.startswith("val_")
    }
    config = load_config(SMALL, viewsrd_run / "data", **parsed)
    model, dataset = build(config)
    groups = build_optim_wrapper(
        model, load_config("viewsrd_nr3d", viewsrd_run).optim_wrapper
    ).param_groups
    _, gradients = losses_and_gradients(model, batch_of(dataset, 0, 1))
    assert not [name for name, gradient in gradients.items() if gradient is None]
    assert sum(len(group["params"]) for group in groups if "name" in group) == len(gradients)
    item, mate = dataset[0], dataset[len(dataset) - 1]
    alone = probabilities(model.eval(), [deepcopy(item)])[0]
    assert alone.std() > 1e-4  # it tells the objects apart
    torch.testing.assert_close(probabilities(model, [item, mate])[0], alone, atol=2e-5, rtol=0)


def test_aggregation_follows_the_papers_equation_and_renormalises_short_sentences():
    features = torch.tensor([[1.0, 10], [2, 20], [4, 99]]).view(1, 3, 2, 1)
    is_token = torch.tensor([[[True, True], [True, True], [True, False]]])
    mixed, mask = TextualAggregation().eval()(features, is_token)
    assert mixed.flatten().tolist() == pytest.approx([0.5 + 0.5 + 1, (5 + 5) / 0.75]) and mask.all()
    alone = is_token & torch.tensor([True, False, False])[:, None]
    assert TextualAggregation([0.0])(features, alone)[0].flatten().tolist() == [1, 10]


def test_views_turn_centres_and_are_weighed_by_real_sentences_only():
    turned = centers_in_views(torch.tensor([[[1.0, 2, 3]]]), torch.tensor([0, math.pi / 2]))
    assert turned.flatten().tolist() == pytest.approx([1, 2, 3, 2, -1, 3])
    weights = view_weights(torch.eye(2)[None], torch.tensor([[True, False]]), 5 * torch.eye(2))
    assert weights[0].tolist() == pytest.approx([math.e / (1 + math.e), 1 / (1 + math.e)])


def test_rows_are_averaged_within_a_sample_first():
    logits = torch.tensor([[[0.5, 0.5], [0.25, 0.75]], [[0.9, 0.1], [0.125, 0.875]]]).log()
    loss = RowCrossEntropyLoss()(logits, torch.tensor([[0, 0], [-1, 0]]), logits[:, 0].isfinite())
    assert loss.item() == pytest.approx(((1 + 2) / 2 + 3) / 2 * math.log(2))


@pytest.mark.slow
def test_a_cut_text_encoder_keeps_its_pretrained_weights_through_init_weights():
    parent = BaseModule(init_cfg={"type": "Constant", "layer": "Linear", "val": 1})
    settings = {"name": TINY_BERT, "out_channels": 128, "num_layers": 1}
    parent.text = MODELS.build({"type": "HuggingFaceTextEncoder", **settings})
    parent.init_weights()
    pretrained, kept = (
        AutoModel.from_pretrained(TINY_BERT).state_dict(),
        parent.text.model.state_dict(),
    )
    assert len(parent.text.model.encoder.layer) == 1
    assert all(torch.equal(value, pretrained[key]) for key, value in kept.items())
    with pytest.raises(UserError, match="has 2 layers, not 3"):
        MODELS.build({"type": "HuggingFaceTextEncoder", **settings, "num_layers": 3})


def test_all_real_objects_are_encoded_in_one_call(viewsrd_run):
    model, dataset = build(load_config(SMALL, viewsrd_run / "data"))
    batch, calls = batch_of(dataset, *range(0, len(dataset), 20)), []
    model.object_encoder.register_forward_pre_hook(
        lambda _, args: calls.append(len(args[0].points))
    )
    losses_and_gradients(model, batch)
    assert calls == [sum(len(sample.candidates) for sample in batch["data_samples"])]


@pytest.mark.parametrize(
    ("name", "ann_file", "rows"),
    [
        ("viewsrd_nr3d", "referit3d/nr3d_train_sampled1000.csv", 8),
        ("viewsrd_sr3d", "referit3d/sr3d_train_part.csv", 70),
        ("viewsrd_scanrefer", "scanrefer/ScanRefer_filtered_train_sampled1000.json", 5),
    ],
)
def test_paper_size_trains_and_scores_on_the_real_scan(
    real_data, real_store, tmp_path, name, ann_file, rows
):
    data = {"store": real_store, "scan_ids": "scene0000_00", "ann_file": ann_file}
    dataset = load_config(name, real_data).train_dataloader.dataset
    assert len(DATASETS.build({**dataset, **data, "sentence_cache": None})) == rows
    options = {"train_cfg.max_epochs": 1, "default_hooks.checkpoint.save_optimizer": False}
    for loader in ("train_dataloader", "val_dataloader", "test_dataloader"):
        settings = {**data, "split_file": None, "sentence_cache": None, "indices": 2}
        if name != "viewsrd_nr3d":  # the model is the same, and a whole room is slow
            settings["pipeline.1.max_objects"] = 6
        options |= {f"{loader}.dataset.{key}": value for key, value in settings.items()}
        options |= {f"{loader}.num_workers": 0, f"{loader}.batch_size": 1}
    assert run("train", name, real_data, tmp_path, **options) == 0
    checkpoint = read_checkpoint(tmp_path / "epoch_1.pth")
    losses = checkpoint["message_hub"]["log_scalars"]["train/loss"]["values"]
    assert len(losses) == 2 and losses.isfinite().all()
    assert checkpoint["state_dict"]["view_tokens.tokens"].shape == (4, 768)
    assert run("test", name, real_data, tmp_path, tmp_path, **options) == 0
    metrics = metrics_in(tmp_path)
    assert (metrics["sentences"], metrics["candidates"]) == (2, "true objects")
    assert ("Acc@0.5" in metrics) == ("scanrefer" in name) and "accuracy" in metrics
    (tmp_path / "epoch_1.pth").unlink()


@pytest.mark.slow
def test_summaries_in_groups_equal_those_of_one_padded_batch():
    encoder = MODELS.build({"type": "HuggingFaceTextEncoder", "name": TINY_BERT, "out_channels": 8})
    names = [f"chair {number} " * (number % 5 + 1) for number in range(150)]
    grouped, padded = encoder.eval().summaries(names), encoder(names)[0][:, 0]
    torch.testing.assert_close(grouped, padded, atol=1e-5, rtol=0)
    table = encoder.model.get_input_embeddings().weight
    ours, expected = (torch.autograd.grad(out.square().mean(), table) for out in (grouped, padded))
    torch.testing.assert_close(ours, expected, atol=1e-5, rtol=1e-4)


def test_aggregation_can_keep_the_original_as_the_main_sentence_in_training():
    features = torch.tensor([1.0, 2, 4]).expand(64, 3)[..., None, None]
    is_token = torch.ones(64, 3, 1, dtype=torch.bool)
    for draws_main, mains in ((True, [1, 2, 4]), (False, [1])):
        mixed, _ = TextualAggregation([1.0], draws_main=draws_main)(features, is_token)
        assert mixed.unique().tolist() == mains


def test_a_scene_module_with_zero_init_starts_by_only_normalising():
    objects, is_object = torch.randn(2, 4, 5, 16), torch.ones(2, 5, dtype=torch.bool)
    module = MODELS.build(dict(type="ViewSceneModule", channels=16, zero_init=True))
    normalised = torch.nn.functional.layer_norm(objects, (16,))
    found = module(objects, is_object, torch.randn(4, 16))
    torch.testing.assert_close(found, normalised, atol=1e-4, rtol=0)
