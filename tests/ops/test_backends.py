import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import torch

from mmlang3d import ops
from mmlang3d.ops import backends
from mmlang3d.ops.self_check import find_fault

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


@pytest.fixture
def kernels(monkeypatch):
    """The Triton kernels, with every earlier verdict on them forgotten."""
    pytest.importorskip("triton")
    from mmlang3d.ops.attention import triton_kernels

    monkeypatch.setattr(backends, "_fallen_back", set())
    backends._fault.cache_clear()
    yield triton_kernels
    backends._fault.cache_clear()


@pytest.mark.parametrize("op", backends.OPS)
def test_sound_kernels_pass_their_check_and_leave_the_random_state(kernels, op):
    variant = (("dropout", True), ("near", True)) if op.endswith("attention") else ()
    state = torch.get_rng_state()
    with torch.inference_mode():
        assert backends.is_sound(op, "triton", DEVICE, variant)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("fault", ["failed", "disagrees"])
def test_a_faulty_kernel_falls_back_with_one_warning(kernels, monkeypatch, fault):
    sound = kernels.attend_backward

    def faulty(problem, outputs, grad_out, gradients):
        if fault == "failed":
            raise RuntimeError("out of shared memory")
        sound(problem, outputs, 1.01 * grad_out, gradients)

    monkeypatch.setattr(kernels, "attend_backward", faulty)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        verdicts = [
            backends.is_sound("oblique_attention", "triton", DEVICE, v)
            for v in ((), (("near", True),))
        ]
    (message,) = [str(w.message) for w in caught if "falls back" in str(w.message)]
    assert verdicts == [False, False] and fault in message


@pytest.mark.parametrize("fault", ["dropout", "beta", "stretch", "near pairs"])
def test_the_check_covers_what_training_runs(kernels, monkeypatch, fault):
    from mmlang3d.ops.attention import lorentz
    from mmlang3d.ops.attention.triton_kernels import pairs

    sound, by_tokens = kernels.attend_backward, lorentz.exp0_gradients

    def faulty(problem, outputs, grad_out, gradients):
        seed = problem.seed + (fault == "dropout")
        sound(problem._replace(seed=seed), outputs, grad_out, gradients)
        gradients.beta.mul_(1.05 if fault == "beta" else 1)

    def wrong_by_stretch(*arguments):
        gradient, by_stretch = by_tokens(*arguments)
        return gradient, 1.05 * by_stretch

    monkeypatch.setattr(kernels, "attend_backward", faulty)
    if fault == "stretch":
        monkeypatch.setattr(lorentz, "exp0_gradients", wrong_by_stretch)
    if fault == "near pairs":
        if DEVICE.type == "cuda":
            pytest.skip("only the interpreter lets a part of a kernel be replaced")
        exact = pairs.cosh_by_differences
        monkeypatch.setattr(pairs, "cosh_by_differences", lambda *given: exact(*given) * 1.05)
    variant = {"dropout": True, "width": 16, "value_width": 16}
    assert "disagrees" in find_fault("lorentz_attention", DEVICE, variant)


def test_attention_asks_for_fused_multiply_adds(kernels, monkeypatch):
    """Triton 3.10 no longer fuses them unasked."""
    launches = []
    monkeypatch.setattr("mmlang3d.ops.triton_launch.launch", lambda *_, **k: launches.append(k))
    x = torch.randn(1, 1, 4, 16, device=DEVICE, requires_grad=True)
    ops.oblique_attention(x, x, x, backend="triton").sum().backward()
    assert [launch["enable_fp_fusion"] for launch in launches] == [True] * 3


def test_a_recording_names_each_back_end_and_a_fallback():
    x = torch.randn(1, 1, 4, 8)
    with backends.recorded_choices() as choices:
        ops.oblique_attention(x, x, x)
        ops.oblique_attention(x, x, x, backend="reference")
        ops.lorentz_attention(*[x.double()] * 3)
    assert choices == {
        ("oblique_attention", "cpu", False),
        ("oblique_attention", "reference", False),
        ("lorentz_attention", "reference", True),
    }


def test_auto_logs_its_choice_once(package_log):
    backends._logged.cache_clear()
    x = torch.randn(1, 1, 4, 8)
    for _ in range(2):
        ops.lorentz_attention(x, x, x)
    assert package_log == ["lorentz_attention on cpu: cpu backend"]


@pytest.mark.parametrize(
    ("backend", "x", "message"),
    [
        ("cpu", torch.zeros(1, 1, 2, 8, dtype=torch.float64), "float64"),
        ("cpu", torch.zeros(1, 1, 2, 8, device="meta"), "on meta"),
        ("triton", torch.zeros(1, 1, 2, 129), "wider than 128|unavailable"),
    ],
)
def test_a_named_backend_that_cannot_run_raises(backend, x, message):
    with pytest.raises(RuntimeError, match=f"'{backend}' cannot run: .*({message})"):
        ops.oblique_attention(x, x, x, backend=backend)


def test_second_derivatives_are_refused_rather_than_wrong():
    x = torch.randn(1, 1, 4, 8, requires_grad=True)
    with pytest.raises(RuntimeError, match='backend="reference"'):
        torch.autograd.grad(ops.oblique_attention(x, x, x).sum(), x, create_graph=True)


@pytest.mark.skipif(DEVICE.type == "cuda", reason="on a GPU the other tests compile them")
@pytest.mark.slow
def test_triton_kernels_compile_for_ampere_and_hopper(kernels):
    env = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    env["PYTHONPATH"] = os.pathsep.join(str(folder) for folder in Path(__file__).parents[1:3])
    command = [sys.executable, Path(__file__).with_name("compile_kernels.py")]
    children = [
        subprocess.Popen([*command, str(arch)], env=env, stdout=subprocess.PIPE, text=True)
        for arch in (80, 90)
    ]
    for child in children:
        built = [json.loads(line) for line in child.communicate()[0].splitlines()]
        assert child.returncode == 0 and len(built) == 25
        assert built[0]["per_pair"] <= 100  # of Lorentz attention's forward pass
        assert not any(kernel["spills"] for kernel in built[:9]), built  # with heads of 64
        assert max(kernel["shared"] for kernel in built) <= 99 * 1024, built
        assert all(
            kernel["tensor_cores"] for kernel in built if kernel["name"] == "attention_kernel"
        )
