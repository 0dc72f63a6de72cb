"""The switches for matrix products give float32 results, and leave the user's settings alone."""

import pytest
import torch

from mmlang3d.compat import precision
from mmlang3d.compat.precision import fast_cpu_matmul, tf32

NEW_TORCH = torch.__version__ >= "2.9"


@pytest.fixture(autouse=True)
def restored():
    with precision._matmul_precision("highest"):
        yield


@pytest.fixture
def amd(monkeypatch):
    monkeypatch.setattr(precision, "_is_amd", lambda: True)


@pytest.mark.parametrize("level", ["highest", "high", "medium"])
@pytest.mark.parametrize("allowed", [False, True])
def test_the_general_level_is_restored(level, allowed, amd):
    torch.set_float32_matmul_precision(level)
    with tf32(allowed):
        assert torch.backends.cuda.matmul.allow_tf32 == allowed
    with fast_cpu_matmul("cpu"):
        torch.get_float32_matmul_precision()  # as torch.compile does
    assert torch.get_float32_matmul_precision() == level


@pytest.mark.skipif(not NEW_TORCH, reason="older versions have one setting")
def test_a_back_ends_own_setting_is_restored(amd):
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    with tf32(False), fast_cpu_matmul("cpu"):
        pass
    assert torch.backends.cuda.matmul.fp32_precision == "tf32"
    assert torch.backends.mkldnn.matmul.fp32_precision == "ieee"


@pytest.mark.parametrize("rows", [1, 30, 3000])
def test_a_layer_and_its_gradients_keep_float32(rows, amd):
    torch.manual_seed(0)
    single = [torch.randn(shape, requires_grad=True) for shape in ((rows, 128), (256, 128))]
    double = [value.detach().double().requires_grad_() for value in single]
    upstream = torch.randn(rows, 256)
    results = []
    with fast_cpu_matmul("cpu"):
        for inputs in (single, double):
            output = torch.nn.functional.linear(*inputs)
            results.append([output, *torch.autograd.grad(output, inputs, upstream.to(output))])
    for ours, exact in zip(*results, strict=True):
        assert (ours - exact).norm() < 2e-6 * exact.norm()  # bfloat16 factors give 2e-3


@pytest.mark.parametrize(
    ("device", "is_amd", "is_exact", "level"),
    [
        ("cpu", True, True, "medium"),
        ("cpu", False, True, "highest"),
        ("cpu", True, False, "highest"),
        ("cuda", True, True, "highest"),
    ],
)
def test_only_amd_processors_are_switched(device, is_amd, is_exact, level, monkeypatch):
    monkeypatch.setattr(precision, "_is_amd", lambda: is_amd)
    monkeypatch.setattr(precision, "_medium_keeps_float32", lambda: is_exact)
    with fast_cpu_matmul(device):
        assert torch.get_float32_matmul_precision() == level
