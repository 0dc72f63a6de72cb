import math

import pytest
import torch
from mmcv.cnn.bricks.transformer import BaseTransformerLayer, MultiheadAttention
from mmdet3d.structures import Det3DDataSample, PointData
from mmengine.registry import init_default_scope
from support import load_config
from torch.testing import assert_close

from mmlang3d import cac
from mmlang3d.models import DotProductAttention, SetAbstraction
from mmlang3d.models.detectors.contracts import SceneBounds
from mmlang3d.models.task_modules.targets import BoxTargets, vote_targets
from mmlang3d.ops import ball_query, gather_points


def cubes(*xs):
    return torch.tensor([(x, 0.0, 0, 1, 1, 1) for x in xs])


@pytest.fixture
def head():
    options = load_config("cac_detection_scannet", "unused").model.detector.box_head
    return cac.QueryBoxHead(
        **{k: v for k, v in options.items() if k != "type"} | {"num_classes": 2}
    )


def test_matching_is_one_to_one_and_ignores_padding():
    boxes = torch.stack([cubes(0.1, 0.2, 5), cubes(9, 0, 3)])[None]
    targets = BoxTargets(
        torch.stack([cubes(0.1, 0), cubes(3, 0)]), torch.zeros(2, 2).long(), [2, 1]
    )
    matches = cac.AlignedBoxMatcher()(boxes, torch.zeros(1, 2, 3, 3), targets)
    assert matches.scene.tolist() == [0, 0, 1]
    assert sorted(matches.query[:2].tolist()) == [0, 1] and sorted(matches.target[:2].tolist()) == [
        0,
        1,
    ]
    assert (matches.query[2], matches.target[2]) == (2, 0)


def test_the_class_decides_between_equal_boxes():
    logits = torch.tensor([[[[5.0, 0, 0], [0, 5, 0]]]])
    targets = BoxTargets(cubes(0)[None], torch.tensor([[1]]), [1])
    assert cac.AlignedBoxMatcher()(cubes(0, 0)[None, None], logits, targets).query.tolist() == [1]


def test_spare_queries_learn_the_box_that_they_overlap_enough():
    boxes = cubes(0.05, 0.4, 0.7, 0.15, 9).expand(2, 2, 5, 6)  # IoU with a cube at 0.3 apart: 0.54
    true = torch.stack([cubes(0, 0.1), torch.zeros(2, 6)])
    targets = BoxTargets(true, torch.zeros(2, 2).long(), [2, 0])
    matches = cac.AlignedBoxMatcher(extra_iou=0.3)(boxes, torch.zeros(2, 2, 5, 3), targets)
    assert matches.scene.tolist() == [0] * 6 and matches.layer.tolist() == [0, 0, 0, 1, 1, 1]
    assert matches.query.tolist() == [0, 1, 3] * 2 and matches.target.tolist() == [0, 1, 1] * 2
    capped = cac.AlignedBoxMatcher(extra_iou=0.3, max_extras=2)
    assert capped(boxes, torch.zeros(2, 2, 5, 3), targets).query.tolist() == [0, 3] * 2


def test_the_class_loss_treats_layers_alike_when_they_match_unequally():
    logits, labels = torch.randn(2, 1, 3, 3), torch.tensor([[[0, 2, 2]], [[0, 0, 1]]])
    loss = cac.BackgroundWeightedLoss()
    assert_close(loss(logits, labels), loss(logits.flip(0), labels.flip(0)))


def test_box_losses_by_hand(head):
    layers, bounds = 2, SceneBounds(torch.zeros(1, 1, 3), torch.full((1, 1, 3), 4.0))
    boxes = torch.tensor([[0.5, 0, 0, 2, 1, 1], [9, 9, 9, 1, 1, 1]]).expand(layers, 1, 2, 6)
    logits = torch.tensor([[0.5, 0.25, 0.25], [0.1, 0.1, 0.8]]).log().expand(layers, 1, 2, 3)
    targets = BoxTargets(cubes(0)[None], torch.tensor([[0]]), [1])
    losses = head.loss(boxes, logits, bounds, targets, head.matcher(boxes, logits, targets))
    per_layer = {
        "loss_giou": 10 * 0.5,
        "loss_center": 5 * 0.5 / 4,
        "loss_size": 1 / 4,
        "loss_class": -(math.log(0.5) + 0.25 * math.log(0.8)) / 1.25,
    }
    assert {k: v.item() / layers for k, v in losses.items()} == pytest.approx(per_layer)


def test_selection_drops_empty_boxes_then_suppresses_then_marks_background(head):
    xyz = torch.tensor([[x, 0.0, 0] for x in (0, 3, 6) for _ in range(5)] + [[9, 0, 0]] * 4)
    probs = torch.tensor(
        [[0.8, 0.1, 0.1], [0.7, 0.1, 0.2], [0.3, 0.1, 0.6], [0.02, 0.01, 0.97], [0.98, 0.01, 0.01]]
    )
    found = head.select(cubes(0, 0.1, 3, 6, 9), probs.log(), xyz)
    assert found.query_indices.tolist() == [0, 2]
    assert found.is_object.tolist() == [True, False]
    assert_close(found.bboxes_3d.gravity_center, cubes(0, 3)[:, :3])
    assert head.select(cubes(0, 0.1, 3, 6, 9), probs.log(), xyz + 50).query_indices.tolist() == [4]


def test_votes_aim_at_the_middle_of_an_instances_bounds():
    xyz = torch.tensor([[[0.0, 0, 0], [1, 0, 0], [4, 2, 2], [7, 7, 7]]])
    masks = {
        "pts_instance_mask": torch.tensor([3, 3, 3, 1]),
        "pts_semantic_mask": torch.tensor([2, 2, 2, 18]),
    }
    sample = Det3DDataSample(gt_pts_seg=PointData(**masks))
    centers, on_object = vote_targets(xyz, torch.tensor([[1, 3]]), [sample], 18)
    assert centers[0, 0].tolist() == [2, 1, 1] and on_object.tolist() == [[True, False]]


@pytest.mark.parametrize("channels", [2, 16])
def test_set_abstraction_equals_its_definition(channels):
    layer = SetAbstraction(channels, 10, 0.4, 6, (8, 12)).eval()
    xyz, features = torch.rand(2, 80, 3), torch.randn(2, 80, channels)
    centers, pooled, _ = layer(xyz, features)
    groups = ball_query(0, 0.4, 6, xyz, centers)
    offsets = (gather_points(xyz, groups) - centers[:, :, None]) / 0.4
    hidden = layer.first(torch.cat([offsets, gather_points(features, groups)], -1))
    hidden = layer.norms[0](hidden.flatten(0, 2)).relu()
    hidden = layer.norms[1](layer.rest[0](hidden)).relu()
    assert_close(pooled, hidden.view(2, 10, 6, 12).amax(2))


def test_only_the_first_layers_move_the_queries():
    decoder, xyz = cac.DecoupledDecoder(16, num_layers=5).eval(), torch.rand(1, 20, 3)
    decoded = decoder(
        torch.randn(1, 4, 16), xyz[:, :4], torch.randn(1, 20, 16), xyz, SceneBounds.of(xyz)
    )
    steps = decoded.positions.diff(dim=0).abs().amax((1, 2, 3))
    assert ((steps[:3] > 0) & (steps[:3] < 0.1)).all() and (steps[3:] == 0).all()
    assert decoded.context is None


@pytest.mark.parametrize(
    ("query", "source"), [("context", "instance"), ("oac", "instance"), ("instance", "oac")]
)
def test_context_wirings(query, source):
    block = cac.BidirectionalContext(16, cao_query=query, cao_source=source).eval()
    streams, seen = {"instance": torch.randn(1, 5, 16), "context": torch.randn(1, 5, 16)}, {}
    for name in ("query", "key"):
        linear = getattr(block.cao_attention, name)
        linear.register_forward_pre_hook(lambda _, args, name=name: seen.update({name: args[0]}))
    instance, streams["oac"], _ = block(**streams).chunk(3, dim=-1)
    assert_close(
        (instance, seen["query"], seen["key"]),
        (streams["instance"], streams[query], streams[source]),
    )


@pytest.mark.parametrize("batch_first", [False, True])
def test_attention_layers_follow_mmcvs_conventions(batch_first):
    ours, theirs = (
        kind(16, 4, batch_first=batch_first) for kind in (DotProductAttention, MultiheadAttention)
    )
    theirs.attn.in_proj_weight.data = torch.cat(
        [ours.query.weight, ours.key.weight, ours.value.weight]
    )
    theirs.attn.out_proj.weight.data = ours.output.weight
    query, key, position = (
        torch.randn((2, n, 16) if batch_first else (n, 2, 16)) for n in (5, 7, 5)
    )
    blocked, padding = torch.rand(8, 5, 7) < 0.3, torch.arange(7) >= torch.tensor([[7], [4]])
    blocked[..., 0] = False
    options = {"query_pos": position, "attn_mask": blocked, "key_padding_mask": padding}
    options["key_pos"] = torch.randn_like(key)
    assert_close(ours(query, key, **options), theirs(query, key, **options))


@pytest.mark.parametrize("kind", ["ObliqueAttention", "LorentzAttention"])
def test_geodesic_layers_drop_into_a_stock_transformer_layer(kind):
    init_default_scope("mmdet3d")
    attention = {"type": kind, "embed_dims": 16, "num_heads": 2}
    layer = BaseTransformerLayer(attention, operation_order=("self_attn", "norm"))
    tokens = torch.randn(6, 1, 16)
    padded = layer(tokens, query_key_padding_mask=(torch.arange(6) >= 4)[None])
    assert_close(padded[:4], layer(tokens[:4]))
