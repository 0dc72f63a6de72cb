"""Ask questions of the environment in a child process, where a crash does no harm."""

from __future__ import annotations

import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata


@dataclass(frozen=True)
class Answer:
    """What a probe printed or, if it failed, why."""

    ok: bool
    text: str


def run_command(command: list[str], timeout: float = 300, line: int = -1) -> Answer:
    """Run ``command`` and keep one ``line`` of its output."""
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=timeout
        )
    except subprocess.TimeoutExpired:
        return Answer(False, f"no answer within {timeout:g} s")
    except OSError as error:
        return Answer(False, str(error))
    ok = done.returncode == 0
    lines = ((ok and done.stdout) or done.stderr).strip().splitlines()
    return Answer(ok, lines[line] if lines else f"exit status {done.returncode}")


def run_python(code: str) -> Answer:
    return run_command([sys.executable, "-c", code])


def installed_version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def release_of(version: str | None) -> tuple[int, ...]:
    """The major and minor number; (0, 0) for None."""
    return tuple(int(part) if part.isdigit() else 0 for part in (version or "0.0").split(".")[:2])


def probe_transformers() -> Answer:
    """A transformers that finds torch too old imports all the same, and then loads no model."""
    return run_python(
        "import transformers\n"
        "if not transformers.is_torch_available():\n"
        "    raise SystemExit(f'transformers {transformers.__version__} refuses this torch')\n"
        "from transformers import BertModel\n"
        "print('import')"
    )


def probe_opencv() -> Answer:
    return run_python("import cv2; print(cv2.__version__)")


def probe_mmcv() -> Answer:
    """Succeeds if mmcv has a version that mmdet3d accepts and its compiled ops run."""
    return run_python(
        "import mmcv, torch\n"
        "version = tuple(int(part) for part in mmcv.__version__.split('.')[:2])\n"
        "if not (2, 0) <= version < (2, 2):\n"
        "    raise SystemExit(f'mmdet3d 1.4 needs mmcv 2.0 or 2.1, not {mmcv.__version__}')\n"
        "from mmcv.ops import nms\n"
        "nms(torch.tensor([[0., 0., 1., 1.]]), torch.ones(1), 0.5)\n"
        "print(mmcv.__version__)"
    )
