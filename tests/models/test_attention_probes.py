"""What an attention layer does: its weights, and whether it obeys its masks."""

import math
import runpy

import pytest
import torch
from support import ROOT
from torch.nn import functional as F

from mmlang3d import ops
from mmlang3d.models import LorentzAttention, ObliqueAttention, ProjectedAttention
from mmlang3d.models.layers.attention import DotProductAttention, recorded_attention
from mmlang3d.models.layers.attention_probes import Heads, entropy_share
from mmlang3d.ops.attention import lorentz, oblique


class Obedient(ProjectedAttention):
    def mix(self, q, k, v, attn_mask, neighbors, dropout_p):
        logits = (q @ k.mT).masked_fill(~(attn_mask & neighbors.to_mask()), -torch.inf)
        return F.dropout(logits.softmax(-1), 0.5, self.training) @ v


class LosesRadius(ObliqueAttention):
    def mix(self, q, k, v, attn_mask=None, **options):
        return F.scaled_dot_product_attention(q, k, v, attn_mask)


class LosesPadding(ProjectedAttention):
    def mix(self, q, k, v, neighbors=None, **options):
        return ops.dot_product_attention(q, k, v, neighbors=neighbors)


def inputs(radius=0.7):
    tokens, mask = torch.randn(2, 11, 8), torch.rand(2, 1, 11, 11) < 0.8
    mask |= torch.eye(11, dtype=torch.bool)
    return tokens, tokens, tokens, mask, ops.radius_neighbors(torch.rand(2, 11, 3), radius)


@pytest.mark.parametrize(
    ("kind", "lost"), [(LosesRadius, "neighbors"), (LosesPadding, "attn_mask")]
)
def test_a_layer_that_loses_a_mask_is_an_error(kind, lost):
    layer = kind(8, 2)
    layer.attend(*inputs()[:3], None, inputs(radius=9)[4])  # nothing is masked, so nothing is lost
    with pytest.raises(ValueError, match=f"{kind.__name__}.mix ignores `{lost}`"):
        layer.attend(*inputs())


@pytest.mark.parametrize("fill", [-torch.inf, -1e9])
@pytest.mark.parametrize("lengths", [(11, 7), (9, 7), (11, 11)])
def test_a_mask_read_in_the_opposite_sense_is_named(fill, lengths):
    class Inverted(ProjectedAttention):
        def mix(self, q, k, v, attn_mask=None, **options):
            return (q @ k.mT).masked_fill(attn_mask, fill).softmax(-1) @ v

    layer, tokens = Inverted(8, 2), inputs()[:3]
    with pytest.raises(ValueError, match=r"opposite sense.*True means attend"):
        for batch in (lengths, (11, 7)):  # with a finite fill, only padding shows it
            layer.attend(*tokens, torch.arange(11) < torch.tensor(batch).view(2, 1, 1, 1))


def test_the_check_changes_nothing_for_a_layer_that_obeys():
    layer, arguments, results = Obedient(8, 2), inputs(), []
    for _ in range(2):
        torch.manual_seed(1)
        results.append(layer.attend(*arguments))
    assert torch.equal(*results)


def oblique_logits(q, k):
    return -oblique.pairwise_distance(oblique.project(q, 2), oblique.project(k, 2), 2) / 0.5


def lorentz_logits(q, k):
    return (-lorentz.pairwise_distance(lorentz.exp0(q, 2), lorentz.exp0(k, 2), 2) / 0.5).exp()


@pytest.mark.parametrize(
    ("build", "logits_of", "geometry"),
    [
        (lambda: DotProductAttention(8, 2, attn_drop=0.5), lambda q, k: q @ k.mT / 2, {}),
        (lambda: Obedient(8, 2).eval(), lambda q, k: q @ k.mT, {}),
        (lambda: ObliqueAttention(8, 2, tau=0.5, columns_per_head=2), oblique_logits, {"tau": 0.5}),
        (
            lambda: LorentzAttention(8, 2, c=2, tau=0.5, learn_c=True, scale=1),
            lorentz_logits,
            {"c": 2, "tau": 0.5},
        ),
    ],
    ids=["dot product", "custom", "oblique", "lorentz"],
)
def test_weights_are_the_masked_softmax_of_the_layers_logits(build, logits_of, geometry):
    layer, arguments, queries = build(), inputs(), torch.tensor([7, 2])
    with recorded_attention(layer) as calls:
        layer.attend(*arguments)
    heads, is_open = calls[""][1], arguments[3] & arguments[4].to_mask()
    expected = logits_of(heads.q, heads.k).masked_fill(~is_open, -torch.inf).softmax(-1)
    actual = layer.weights(heads, 1, queries)
    torch.testing.assert_close(actual, expected[1][:, queries], atol=1e-4, rtol=0)
    assert torch.equal(heads.open_keys(1, queries), expected[1][:, queries] > 0)
    assert layer.geometry() == pytest.approx(geometry) and layer.observer is None


def test_entropy_is_a_share_of_uniform_weights_over_the_open_keys():
    weights = torch.tensor([[0.5, 0.5, 0, 0, 0]])
    assert entropy_share(weights, torch.tensor([[1, 1, 1, 1, 0]])) == pytest.approx(0.5)
    assert entropy_share(weights, weights > 0) == pytest.approx(1)


def test_the_published_lorentz_weights_reach_their_least_entropy_and_no_less():
    script = runpy.run_path(str(ROOT / "benchmarks/accuracy/lorentz_weights.py"))
    layer, shares = LorentzAttention(4, 1, tau=0.3, scale=1), []
    for near in range(1, 256, 15):  # keys at the query, and the rest far away
        keys = 5.0 * (torch.arange(256) >= near)[None, None, :, None].expand(-1, -1, -1, 4)
        heads = Heads(torch.zeros(1, 1, 1, 4), keys.contiguous(), keys, None, None)
        weights = layer.weights(heads, 0, torch.tensor([0]))
        assert weights.max() / weights.min() <= math.e + 1e-5
        shares.append(entropy_share(weights, weights > 0))
    assert 0 <= min(shares) - script["least_entropy_share"](256) < 1e-3
