"""MMDetection3D's own ``tools/test.py``."""

import logging

from mmlang3d.utils.log import logger

from .handover import run_mmdet3d_script


def main(arguments: list[str]) -> int:
    flags = {word.partition("=")[0] for word in arguments}
    if flags & {"--show", "--show-dir"} and "--task" not in flags:
        arguments = ["--task", "lidar_det", *arguments]  # the script insists; our hook ignores it
    errors = _ErrorCount()
    logger.addFilter(errors)
    try:
        run_mmdet3d_script("test.py", arguments)
    finally:
        logger.removeFilter(errors)
    return int(bool(errors.count))  # as after a failed export, whose scores were still written


class _ErrorCount(logging.Filter):
    count = 0

    def filter(self, record: logging.LogRecord) -> bool:
        self.count += record.levelno >= logging.ERROR
        return True
