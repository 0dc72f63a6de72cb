"""MMDetection3D's own ``tools/test.py``."""

from .handover import run_mmdet3d_script


def main(arguments: list[str]) -> None:
    flags = {word.partition("=")[0] for word in arguments}
    if flags & {"--show", "--show-dir"} and "--task" not in flags:
        arguments = ["--task", "lidar_det", *arguments]  # the script insists; our hook ignores it
    run_mmdet3d_script("test.py", arguments)
