"""Complete an environment: what ``pip install`` alone cannot do."""

from __future__ import annotations

import subprocess
import sys
from importlib import util

from mmlang3d.utils.errors import SetupError

from .mmcv_build import mmcv_wheel
from .probe import installed_version, probe_mmcv, probe_opencv, probe_transformers, release_of


def complete_environment(cuda: bool = False, rebuild: bool = False) -> None:
    """Make OpenCV, transformers and mmcv work. Whatever already works is left alone."""
    _ensure_opencv()
    _ensure_transformers()
    mmcv = probe_mmcv()
    if mmcv.ok and not (rebuild or cuda):
        print(f"mmcv {mmcv.text} works; left alone.")
        return
    _ensure_build_tools()
    wheel = mmcv_wheel(cuda=cuda, rebuild=rebuild)
    # Only now that a replacement exists. Both distributions own the folder `mmcv`.
    stale = [name for name in ("mmcv", "mmcv-lite", "mmcv-full") if installed_version(name)]
    if stale:
        _pip("uninstall", "--yes", *stale)
    _pip("install", "--no-deps", str(wheel))  # mmengine has brought in all it requires
    mmcv = probe_mmcv()
    if not mmcv.ok:
        raise SetupError(f"{wheel} installed but does not work: {mmcv.text}. Try --rebuild.")
    print(f"mmcv {mmcv.text} installed from {wheel}")


def _ensure_opencv() -> None:
    """Both OpenCV builds own the folder ``cv2``; only the headless one imports without libGL."""
    if probe_opencv().ok:
        return
    version = installed_version("opencv-python-headless") or installed_version("opencv-python")
    requirement = "opencv-python-headless" + (f"=={version}" if version else "<4.12")
    _pip("install", "--force-reinstall", "--no-deps", requirement)
    opencv = probe_opencv()
    if not opencv.ok:
        raise SetupError(f"OpenCV does not import, even as {requirement}: {opencv.text}")


def _ensure_transformers() -> None:
    """pip takes the newest, which does not declare that it needs a recent torch."""
    is_old = (0, 0) < release_of(installed_version("torch")) < (2, 6)
    if is_old and not probe_transformers().ok:
        print("This transformers needs a newer torch, so an older one takes its place.")
        _pip("install", "transformers<4.50")


def _ensure_build_tools() -> None:
    needed = [name for name in ("ninja", "wheel") if not installed_version(name)]
    if util.find_spec("pkg_resources") is None:
        needed.append("setuptools>=68,<80")  # mmcv's build imports pkg_resources
    if needed:
        _pip("install", *needed)


def _pip(*arguments: str) -> None:
    if subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments]).returncode:
        raise SetupError(f"`pip {' '.join(arguments)}` failed; its output is above.")
