"""MMDetection3D's own ``tools/train.py``."""

from .handover import run_mmdet3d_script


def main(arguments: list[str]) -> None:
    run_mmdet3d_script("train.py", arguments)
