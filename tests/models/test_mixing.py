"""Our parts in stock models, and stock parts in ours."""

import math

import mmcv.ops
import pytest
import torch
from mmcv.cnn.bricks.transformer import BaseTransformerLayer, MultiheadAttention
from mmdet.models.losses.focal_loss import py_sigmoid_focal_loss, sigmoid_focal_loss
from mmengine.registry import init_default_scope
from support import MIXES, config_path, epochs, metrics_in, run

import mmlang3d.point_ops  # noqa: F401
from mmlang3d.apis import CaptionInferencer, GroundingInferencer
from mmlang3d.models import DotProductAttention
from mmlang3d.utils.errors import DataError
from mmlang3d.zoo.checkpoints import find_checkpoint, read_checkpoint


def test_the_conventions_are_those_of_mmcvs_attention():
    theirs, ours = MultiheadAttention(16, 2), DotProductAttention(16, 2)
    weights = (*theirs.attn.in_proj_weight.chunk(3), theirs.attn.out_proj.weight)
    for linear, weight in zip(
        (ours.query, ours.key, ours.value, ours.output), weights, strict=True
    ):
        linear.weight.data = weight
    query, key, blocked = torch.randn(5, 3, 16), torch.randn(7, 3, 16), torch.rand(6, 5, 7) < 0.3
    blocked[..., 0] = False
    given = {"query_pos": query.flip(0), "key_pos": key.flip(0), "attn_mask": blocked}
    given["key_padding_mask"] = torch.arange(7) >= torch.tensor([[7], [4], [1]])
    torch.testing.assert_close(ours(query, key, **given), theirs(query, key, **given))


@pytest.mark.parametrize("kind", ["ObliqueAttention", "LorentzAttention"])
@pytest.mark.parametrize("batch_first", [False, True])
def test_geodesic_attention_drops_into_a_stock_layer(kind, batch_first):
    init_default_scope("mmdet3d")
    layer = BaseTransformerLayer(
        {"type": kind, "embed_dims": 16, "num_heads": 2, "dropout": 0.1},
        {"embed_dims": 16, "feedforward_channels": 8},
        ("self_attn", "norm", "cross_attn", "norm", "ffn", "norm"),
        batch_first=batch_first,
    ).eval()
    query, key, axis = torch.randn(4, 4, 16), torch.randn(4, 4, 16), int(batch_first)
    padded = layer(query, key, key, key_padding_mask=(torch.arange(4) >= 2).expand(4, 4))
    torch.testing.assert_close(padded, layer(query, *[key.narrow(axis, 0, 2)] * 2))


def test_point_ops_by_hand():
    line = torch.tensor([[[0.0, 0, 0], [1, 0, 0], [3, 0, 0], [7, 0, 0]]])
    features, near = (
        torch.tensor([[[10.0, 20, 30, 40]]], requires_grad=True),
        line[:, 2:3] - torch.tensor([0.5, 0, 0]),
    )
    assert mmcv.ops.furthest_point_sample(line, 3).tolist() == [[0, 3, 2]]
    assert mmcv.ops.furthest_point_sample_with_dist(torch.cdist(line, line), 3).tolist() == [
        [0, 3, 2]
    ]
    assert mmcv.ops.knn(2, line, near).tolist() == [[[2], [1]]]
    distances, indices = mmcv.ops.three_nn(near, line)
    assert distances.tolist() == [[[0.5, 1.5, 2.5]]] and indices.tolist() == [[[2, 1, 0]]]
    mmcv.ops.three_interpolate(features, indices, distances).sum().backward()
    assert features.grad.tolist() == [[[2.5, 1.5, 0.5, 0]]]
    grouped = mmcv.ops.QueryAndGroup(2.0, 3)(line, near, features)
    assert grouped[0, [0, 3], 0].tolist() == [[-1.5, 0.5, -1.5], [20, 30, 20]]


def test_points_in_boxes_equal_mmcvs_cpu_op():
    points, boxes = (
        torch.randn(2, 500, 3),
        torch.rand(2, 6, 7) * torch.tensor([1, 1, -1, 2, 2, 2, math.pi]),
    )
    inside = mmcv.ops.points_in_boxes_cpu(points, boxes)
    assert inside.any() and torch.equal(mmcv.ops.points_in_boxes_all(points, boxes), inside)
    first = torch.where(inside.any(-1), inside.argmax(-1), -1)
    assert torch.equal(mmcv.ops.points_in_boxes_part(points, boxes).long(), first)


@pytest.mark.parametrize("name", MIXES)
@pytest.mark.slow
def test_each_mix_learns_and_is_scored(rooms, tmp_path, name):
    options = {**MIXES[name], **epochs(16), "default_hooks.checkpoint.interval": 16}
    options |= dict.fromkeys(("val_dataloader", "val_cfg", "val_evaluator"))
    for loader in ("train_dataloader", "test_dataloader"):
        options |= {f"{loader}.num_workers": 0, f"{loader}.dataset.indices": 2}
    if "caption" in name:  # on the same points in every step, or 16 steps would show mostly noise
        steps = "train_dataloader.dataset.pipeline"
        options |= {f"{steps}.1.prob": 0, f"{steps}.2.max_degrees": 0, f"{steps}.3.seed": 0}
    assert run("train", name, rooms, tmp_path, **options) == 0
    logged = read_checkpoint(find_checkpoint(tmp_path))["message_hub"]["log_scalars"]
    # VoteNet's box losses count only proposals near an object, so its total jumps as they arrive.
    for term in ("loss_caption", "vote_loss") if "caption" in name else ("loss",):
        losses = logged[f"train/{term}"]["values"]
        assert losses[-3:].mean() < 0.8 * losses[:3].mean(), term
    assert run("test", name, rooms, tmp_path, tmp_path, **options) == 0
    assert ("accuracy" if "viewsrd" in name else "mAP@0.25") in metrics_in(tmp_path)
    if "caption" in name:
        with pytest.raises(DataError, match="Pass the config"):
            CaptionInferencer(weights=tmp_path)
        output = CaptionInferencer(tmp_path / config_path(name).name, tmp_path)(
            rooms / "scannet/store/valroom0000_00.npz"
        )
        assert output["predictions"][0]["objects"][0]["caption"]
    if name == "viewsrd-votenet_sr3d":
        ground = GroundingInferencer(tmp_path / config_path(name).name, tmp_path)
        output = ground(rooms / "scannet/store/valroom0000_00.npz", "the chair near the bed")
        assert output["predictions"][0]["matches"]


def test_the_focal_loss_equals_mmdetections_plain_one():
    logits, labels = torch.randn(20, 3), torch.randint(4, (20,))
    one_hot = torch.nn.functional.one_hot(labels, 4)[:, :3]
    torch.testing.assert_close(
        sigmoid_focal_loss(logits, labels), py_sigmoid_focal_loss(logits, one_hot)
    )
