import copy

import torch

from mmlang3d.engine import MuonAdamW


def test_a_matrix_steps_equally_along_every_singular_direction():
    weight = torch.nn.Parameter(torch.zeros(64, 32))
    left, right = (torch.linalg.qr(torch.randn(rows, 32))[0] for rows in (64, 32))
    weight.grad = left * torch.logspace(0, -1.5, 32) @ right.T
    MuonAdamW([weight], lr=1.0).step()
    lengths = (left.T @ -weight.detach() @ right).diag() / (0.2 * 64**0.5)
    assert lengths.min() > 0.6 and lengths.max() < 1.25


def test_a_narrow_layer_follows_torchs_adamw():
    ours = torch.nn.Linear(8, 4, bias=False)
    theirs, inputs = copy.deepcopy(ours), torch.randn(16, 8)
    for layer, kind in ((ours, MuonAdamW), (theirs, torch.optim.AdamW)):
        optimizer = kind(layer.parameters(), lr=0.01, betas=(0.9, 0.98), weight_decay=0.1)
        for _ in range(5):
            optimizer.zero_grad()
            layer(inputs).square().sum().backward()
            optimizer.step()
    torch.testing.assert_close(ours.weight, theirs.weight)


def test_matrices_of_one_shape_step_together_as_each_does_alone():
    shapes = [(32, 64), (64, 32), (32, 64), (32, 32)]
    together, alone = ([torch.nn.Parameter(torch.zeros(shape)) for shape in shapes] for _ in "12")
    for size, (first, second) in enumerate(zip(together, alone, strict=True)):
        first.grad = second.grad = 10**size * torch.randn_like(first)
        MuonAdamW([second], lr=1.0).step()
    MuonAdamW(together, lr=1.0).step()
    torch.testing.assert_close(together, alone, rtol=0, atol=0.02)  # entries are near 0.2
