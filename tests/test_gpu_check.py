"""The script's own verdict. A shell script stands in for a Python that has a GPU."""

import os
import runpy
import subprocess
from functools import partial
from pathlib import Path

import pytest
import torch

from mmlang3d import ops
from mmlang3d.ops import backends

SCRIPT = Path(__file__).parents[1] / "benchmarks/gpu_check.sh"


@pytest.mark.parametrize(
    ("failing", "status", "said"),
    [
        ("nothing", 0, "Whole models: passed"),
        ("import mmdet3d", 1, "Whole models: not run"),
        ("whole_models.py", 1, "Whole models: FAILED"),
        ("test_kernels.py", 1, "references: FAILED"),
    ],
)
def test_it_passes_only_if_every_part_ran_and_passed(tmp_path, failing, status, said):
    python, report = tmp_path / "python", tmp_path / "report.txt"
    python.write_text(f'#!/bin/sh\ncase "$*" in *"{failing}"*) exit 1 ;; esac\n')
    python.chmod(0o755)
    done = subprocess.run([SCRIPT, report], env={**os.environ, "PYTHON": str(python)})
    assert done.returncode == status and said in report.read_text()


def test_a_timing_names_its_back_end_and_fails_on_a_fallback(monkeypatch, capsys):
    ran_on_kernels = runpy.run_path(str(SCRIPT.parent / "speed/measure.py"))["ran_on_kernels"]
    work = partial(ops.oblique_attention, *[torch.randn(1, 1, 4, 8)] * 3)
    assert ran_on_kernels("a step", work)
    assert "back ends of a step: oblique_attention: cpu\n" in capsys.readouterr().out
    monkeypatch.setattr(backends, "_fallen_back", {("oblique_attention", "cpu")})
    assert not ran_on_kernels("a step", work)
    assert "oblique_attention: reference (FALLBACK)" in capsys.readouterr().out
