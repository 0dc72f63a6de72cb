"""MMDetection3D's own ``tools/test.py``."""

from .handover import run_mmdet3d_script


def main(arguments: list[str]) -> None:
    run_mmdet3d_script("test.py", arguments)
