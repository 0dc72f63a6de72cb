"""The script's own verdict. A shell script stands in for a Python that has a GPU."""

import os
import subprocess
from pathlib import Path

import pytest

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
