import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from mmlang3d.commands.cli import TOOLS, main
from mmlang3d.commands.environment import gpu, mmcv_build

ROOT = Path(__file__).parents[2]
STOCK_TOOLS = ("train", "test")


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, **options
    )


@pytest.mark.slow
@pytest.mark.parametrize("tool", STOCK_TOOLS)
def test_the_stock_tools_show_their_own_help(tool):
    done = python(ROOT / "tools" / f"{tool}.py", "--help")
    assert done.returncode == 0 and done.stdout.startswith("usage:") and "--work-dir" in done.stdout


def test_a_tool_ends_quietly_when_its_reader_has_gone():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-u", "-m", "mmlang3d", "zoo", "list"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, "")


@pytest.mark.parametrize("tool", [tool for tool in TOOLS if tool not in STOCK_TOOLS])
def test_help_imports_nothing_heavy(tool):
    done = python("-X", "importtime", ROOT / "tools" / f"{tool}.py", "--help")
    assert done.returncode == 0 and done.stdout.startswith("usage:")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported and not {"torch", "mmdet3d", "numpy"} & imported


@pytest.mark.slow
def test_setup_leaves_a_working_mmcv_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MMLANG3D_CACHE", str(tmp_path))
    assert main(["setup"]) == 0
    assert "left alone" in capsys.readouterr().out and not any(tmp_path.iterdir())


@pytest.mark.slow
def test_the_wheel_cache_is_per_torch_and_spares_the_build(tmp_path, monkeypatch):
    monkeypatch.setenv("MMLANG3D_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(mmcv_build.SetupError, match=r"C\+\+ compiler"):
        mmcv_build.mmcv_wheel()
    (folder,) = tmp_path.iterdir()
    (folder / "mmcv-2.1.0-any.whl").touch()
    assert mmcv_build.mmcv_wheel() == folder / "mmcv-2.1.0-any.whl"
    assert mmcv_build.wheel_folder({"version": "2.1.2", "abi": 0}, cuda=False) != folder


@pytest.mark.slow
def test_doctor_on_this_environment(capsys):
    assert main(["doctor"]) == 0
    report = capsys.readouterr().out
    assert "furthest_point_sample: " in report and "Java" in report and "No problems" in report


def test_doctor_in_a_broken_environment(tmp_path):
    # No packages at all, but for a torch that crashes and the record of an mmcv that is too new.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (tmp_path / "torch.py").write_text("import os; os.abort()")
    (tmp_path / "mmcv-2.2.0.dist-info").mkdir()
    (tmp_path / "mmcv-2.2.0.dist-info/METADATA").write_text("Name: mmcv\nVersion: 2.2.0\n")
    env = {"PYTHONPATH": f"{ROOT}{os.pathsep}{tmp_path}", "PATH": ""}
    command = [tmp_path / "env/bin/python", "-m", "mmlang3d", "doctor"]
    done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and not done.stderr
    for finding in (
        "refuse mmcv 2.2",
        "PROBLEM: device: exit status -6",
        "no METEOR",
        "not installed",
    ):
        assert finding in done.stdout


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.is_available(), reason="torch must be unable to use a GPU")
def test_doctor_notices_a_gpu_that_torch_cannot_use(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'Tesla V100-SXM2-16GB, 7.0, 535.104.05'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert "cannot use the Tesla V100" in (problem := gpu.gpu_problem()) and "whl/cu126" in problem
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert gpu.gpu_problem() is None


@pytest.mark.parametrize(
    ("capability", "driver", "advice"),
    [((9, 0), 580, "cu130"), ((7, 0), 580, "cu126"), ((8, 6), 470, "cu118"), ((12, 0), 570, "580")],
)
def test_the_torch_that_fits_a_card_and_its_driver(capability, driver, advice):
    assert advice in gpu.fitting_torch(capability, driver)
