"""mmdet3d 1.4.0's ``train.py --resume`` clears ``load_from``.

A later stage that is killed before its first checkpoint would then restart from random weights.
"""

from __future__ import annotations

import sys

from mmengine import Config


def cleared_load_from(config: Config) -> str | None:
    """What ``load_from`` was, by the command line or else by the config file."""
    if not any(word.partition("=")[0] == "--resume" for word in sys.argv):
        return None
    for word in reversed(sys.argv):
        key, _, value = word.removeprefix("--cfg-options=").partition("=")
        if key == "load_from":
            return None if value == "None" else value.strip("'\"")
    return Config.fromfile(config.filename).get("load_from") if config.filename else None
