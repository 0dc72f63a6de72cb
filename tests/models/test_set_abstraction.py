"""The fused set abstraction against the plain layers."""

import copy

import pytest
import torch

from mmlang3d.models import SetAbstraction


def results_of(layer, xyz, features):
    xyz, features = xyz.clone().requires_grad_(), features.clone().requires_grad_()
    pooled = layer(xyz, features)[1]
    (pooled * torch.arange(pooled.numel()).view_as(pooled).cos()).sum().backward()
    gradients = [parameter.grad for parameter in layer.parameters()]
    return [pooled, xyz.grad, features.grad, *gradients, *layer.buffers()]


def both_layers(channels, radius, widths):
    fused = SetAbstraction(channels, 12, radius, 8, widths)
    for norm in fused.norms:  # with both signs, since a negative one turns the maximum round
        norm.weight.data.normal_()
        norm.bias.data.normal_()
    plain = copy.deepcopy(fused)
    plain.backend = "reference"
    return fused, plain


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("radius", [0.25, 2.0], ids=["short groups", "full groups"])
@pytest.mark.parametrize(("channels", "widths"), [(4, (8, 9, 16)), (16, (8, 8)), (16, (11,))])
def test_results_gradients_and_statistics_are_the_plain_layers(channels, widths, radius, training):
    layers = [layer.double().train(training) for layer in both_layers(channels, radius, widths)]
    xyz, features = torch.rand(2, 60, 3).double(), torch.randn(2, 60, channels).double() + 3
    fused, plain = (results_of(layer, xyz, features) for layer in layers)
    torch.testing.assert_close(fused, plain)


@pytest.mark.parametrize("radius", [0.25, 2.0])
def test_mixed_precision_errs_no_more_than_in_the_plain_layers(radius):
    fused, plain = both_layers(4, radius, (8, 16))
    xyz, features = torch.rand(40, 60, 3), torch.randn(40, 60, 4)
    exact = results_of(copy.deepcopy(plain), xyz, features)
    with torch.autocast("cpu", torch.bfloat16):
        halves = [results_of(layer, xyz, features) for layer in (fused, plain)]
    ours, theirs = (
        sum((a - b).float().norm() / b.float().norm() for a, b in zip(half, exact, strict=True))
        for half in halves
    )
    assert 0 < ours < 1.5 * theirs
