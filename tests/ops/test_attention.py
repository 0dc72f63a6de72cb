import math
from functools import partial

import pytest
import torch
from torch.testing import assert_close

from mmlang3d.ops import (
    Neighbors,
    dot_product_attention,
    lorentz_attention,
    oblique_attention,
    radius_neighbors,
)

GEODESIC = {
    "oblique": oblique_attention,
    "oblique-columns": partial(oblique_attention, columns=2, tau=0.5, normalize_value=False),
    "lorentz": lorentz_attention,
    "lorentz-distance": partial(lorentz_attention, c=2.0, tau=0.3, score="neg_distance"),
    "lorentz-tangent": partial(lorentz_attention, c=0.5, aggregation="tangent"),
}


def on_both_backends(ops):
    cases = {
        f"{n}-{b}": partial(op, backend=b) for n, op in ops.items() for b in ("reference", "cpu")
    }
    return pytest.mark.parametrize("op", cases.values(), ids=cases)


geodesic = on_both_backends(GEODESIC)
every_op = on_both_backends(GEODESIC | {"dot": dot_product_attention})


def inputs(queries=5, keys=6, width=8, dtype=torch.float32):
    return [
        torch.randn(2, 2, n, width, dtype=dtype, requires_grad=True) for n in (queries, keys, keys)
    ]


def tokens(*rows):
    return torch.tensor(rows, dtype=torch.float32)[None, None]


def test_oblique_attention_by_hand():
    # The keys lie at 45 and 90 degrees from the query; no length matters.
    out = oblique_attention(tokens((3, 0)), tokens((2, 2), (0, 5)), tokens((7, 0), (0, 0.1)), tau=2)
    first = 1 / (1 + math.exp(-math.pi / 4 / 2))
    assert_close(out, tokens((first, 1 - first)))


@pytest.mark.parametrize("score", ["exp", "neg_distance"])
def test_lorentz_attention_by_hand(score):
    # Along one geodesic, distances are differences: here 1 and 2.
    logits = torch.tensor([-1.0, -2.0])
    weights = (logits.exp() if score == "exp" else logits).softmax(0)
    values = torch.tensor([1.0, -0.5])
    expected = ((weights @ values.sinh()) / (weights @ values.cosh())).atanh()
    arguments = tokens((0.5,)), tokens((1.5,), (-1.5,)), tokens((1.0,), (-0.5,))
    assert_close(lorentz_attention(*arguments, score=score).squeeze(), expected)
    tangent = lorentz_attention(*arguments, score=score, aggregation="tangent")
    assert_close(tangent.squeeze(), weights @ values)


def test_lorentz_scale_is_applied_and_undone():
    q, k, v = inputs(width=16)
    assert_close(lorentz_attention(q, k, v), 4 * lorentz_attention(q / 4, k / 4, v / 4, scale=1))


@pytest.mark.parametrize("op", GEODESIC.values(), ids=GEODESIC)
def test_gradients_in_float64(op):
    bias = torch.randn(5, 6, dtype=torch.float64, requires_grad=True)
    tau = torch.tensor(0.7, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda q, k, v, bias, tau: op(q, k, v, attn_mask=bias, tau=tau),
        (*inputs(dtype=torch.float64), bias, tau),
    )


def test_curvature_gradient_in_float64():
    q, k, v = inputs(dtype=torch.float64)
    c = torch.tensor([1.3], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda c: lorentz_attention(q, k, v, c=c), (c,))


@geodesic
@pytest.mark.parametrize("size", [0, 1e-20, 1e-6, 1, 1e4])
@pytest.mark.parametrize("sign", [1, -1])
def test_finite_where_keys_equal_or_oppose_queries(op, size, sign):
    q = (torch.randn(2, 2, 5, 8) * size).requires_grad_()
    k, v = (sign * q).detach().requires_grad_(), q.detach().requires_grad_()
    out = op(q, k, v)
    gradients = torch.autograd.grad(out, (q, k, v), torch.randn_like(out))
    assert all(x.isfinite().all() for x in (out, *gradients))


@pytest.mark.parametrize("c", [1e-4, 1e4])
def test_finite_at_extreme_curvature(c):
    q, k, v = inputs()
    out = lorentz_attention(q, k, v, c=c)
    assert all(x.isfinite().all() for x in (out, *torch.autograd.grad(out.sum(), (q, k, v))))


@every_op
@pytest.mark.parametrize("additive", [False, True])
def test_masked_keys_are_as_good_as_absent_and_empty_rows_give_zeros(op, additive):
    q, k, v = inputs()
    mask = torch.ones(5, 6, dtype=torch.bool)
    mask[:, 4:] = mask[0] = False
    out = op(q, k, v, attn_mask=mask.float().log() if additive else mask)
    assert (out[:, :, 0] == 0).all()
    assert_close(out[:, :, 1:], op(q[:, :, 1:], k[:, :, :4], v[:, :, :4]))
    gradients = torch.autograd.grad(out.square().sum(), (q, k, v))
    assert all(g.isfinite().all() for g in gradients)
    assert (gradients[1][:, :, 4:] == 0).all()


@pytest.mark.parametrize("shape", [(), (6,), (5, 1), (5, 6), (2, 1, 1, 6), (2, 2, 5, 6)], ids=str)
@pytest.mark.parametrize("additive", [False, True])
@pytest.mark.parametrize("has_empty_row", [False, True])
def test_torchs_own_attention_takes_every_mask_that_broadcasts(shape, additive, has_empty_row):
    q, k, v = inputs(dtype=torch.float64)
    mask = torch.rand(shape) < 0.6
    rows = mask.view(-1, shape[-1] if shape else 1)
    rows[:, 0] = True
    if has_empty_row:
        rows[0] = False
    mask = mask.double().log() if additive else mask

    def with_gradients(backend):
        out = dot_product_attention(q, k, v, attn_mask=mask, backend=backend)
        return out, *torch.autograd.grad(out.square().sum(), (q, k, v))

    assert_close(with_gradients("auto"), with_gradients("reference"))


@every_op
def test_neighbors_act_as_a_distance_mask_and_combine_with_another(op):
    q, k, v = inputs(30, 30)
    xyz, other = torch.rand(2, 30, 3), torch.rand(30, 30) < 0.7
    near, neighbors = torch.cdist(xyz, xyz)[:, None] < 0.4, radius_neighbors(xyz, 0.4)
    assert_close(op(q, k, v, neighbors=neighbors), op(q, k, v, attn_mask=near))
    for mask in (other, other.float().log()):
        both = op(q, k, v, neighbors=neighbors, attn_mask=mask)
        assert_close(both, op(q, k, v, attn_mask=near & other))


@every_op
def test_no_keys_give_zeros_and_no_queries_give_nothing(op):
    assert (op(*inputs(keys=0)) == 0).all()
    assert op(*inputs(queries=0)).shape == (2, 2, 0, 8)


@geodesic
@pytest.mark.parametrize("which", range(3))
def test_a_nan_is_not_hidden(op, which):
    tensors = [x.detach() for x in inputs()]
    tensors[which][0, 0, 0, 0] = math.nan
    assert op(*tensors)[0, 0, 0].isnan().any()


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_dropout_zeroes_weights_and_rescales_the_rest(backend):
    q, k, _ = inputs(64, 64)
    identity = torch.eye(64).expand(2, 2, 64, 64)
    weights, dropped = (
        oblique_attention(q, k, identity, dropout_p=p, backend=backend) for p in (0, 0.25)
    )
    kept = dropped != 0
    assert kept.float().mean() == pytest.approx(0.75, abs=0.02)
    assert_close(dropped[kept], weights[kept] / 0.75)


@geodesic
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_geometry_stays_in_float32(op, dtype):
    q, k, v = inputs(dtype=dtype)
    expected = op(q.float(), k.float(), v.float())
    assert_close(op(q, k, v), expected.to(dtype))
    with torch.autocast("cpu", dtype=torch.bfloat16):
        assert_close(op(q.float(), k.float(), v.float()), expected)


@pytest.mark.parametrize(
    ("op", "options", "message"),
    [
        (oblique_attention, {"tau": 0}, "tau must be positive"),
        (oblique_attention, {"tau": torch.tensor(-1.0)}, "tau must be positive"),
        (oblique_attention, {"columns": 3}, "must divide"),
        (oblique_attention, {"attn_mask": torch.ones(5, 5).bool()}, "does not broadcast"),
        (oblique_attention, {"dropout_p": 2}, "dropout_p"),
        (oblique_attention, {"backend": "fast"}, "backend must be one of"),
        (lorentz_attention, {"c": -1}, "c must be positive"),
        (lorentz_attention, {"c": math.nan}, "c must be positive"),
        (lorentz_attention, {"score": "cos"}, "score must be"),
        (lorentz_attention, {"aggregation": "sum"}, "aggregation must be"),
    ],
)
def test_bad_options_are_named(op, options, message):
    with pytest.raises(ValueError, match=message):
        op(*inputs(), **options)


@every_op
def test_bad_tensors_are_named(op):
    q, k, v = inputs()
    with pytest.raises(ValueError, match="q, k, v must be"):
        op(q, k[..., :4], v)
    with pytest.raises(TypeError, match="dtype"):
        op(q, k.double(), v)
    with pytest.raises(ValueError, match="device"):
        op(q, k.to("meta"), v)
    with pytest.raises(ValueError, match="neighbors are for"):
        op(q, k, v, neighbors=radius_neighbors(torch.rand(2, 5, 3), 1))


@pytest.mark.parametrize("columns", [2, 6])
def test_neighbors_built_by_hand_are_checked(columns):
    x = torch.randn(1, 1, 5, 8)
    with pytest.raises(ValueError, match="3"):
        oblique_attention(x, x, x, neighbors=Neighbors(torch.rand(1, 5, columns), 0.6))


def test_the_dot_product_reference_has_a_second_derivative():
    x = torch.randn(1, 1, 3, 4, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(
        lambda x: dot_product_attention(x, x, x, backend="reference"), x
    )
