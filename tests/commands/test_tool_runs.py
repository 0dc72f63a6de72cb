"""Jobs that run side by side, as the demo's two trainings do."""

import subprocess
import sys

import pytest

from mmlang3d.commands.jobs.tool_runs import run_side_by_side

PROGRAM = """
from functools import partial
from pathlib import Path

from mmlang3d.commands.jobs.tool_runs import run_side_by_side, run_tool_in

tool = partial(run_tool_in, Path(), "create_data")
jobs = {
    "broken": partial(tool, "proposals absent --detector starter-cac --out boxes.json"),
    "rooms": partial(tool, "rooms data --train 1 --val 1"),
}
run_side_by_side(jobs, threads=2)
"""


@pytest.mark.slow
def test_a_failed_job_is_named_and_the_other_finishes(tmp_path):
    run = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 1
    assert run.stderr.endswith("UserError: broken failed; the error is above.\n")
    assert "absent" in run.stderr
    assert len(list((tmp_path / "data/scannet/store").glob("*.npz"))) >= 2
    lines = run.stdout.splitlines()
    assert {line[:9] for line in lines} == {"broken | ", "rooms  | "}
    assert any(line.startswith("rooms  | ") and "$" not in line and line[9:] for line in lines)


def test_jobs_take_turns_on_one_thread():
    done = []
    run_side_by_side({"first": lambda: done.append(1), "second": lambda: done.append(2)}, threads=1)
    assert done == [1, 2]
