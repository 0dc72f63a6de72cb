"""mmengine 0.10.7 resolves ``_base_ = "package::..."`` only for a fixed list of OpenMMLab's own."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from mmengine import Config

_PREFIX = "mmlang3d::"


def serve_our_configs(find: Callable[[str], Path]) -> None:
    """From now on, ``"mmlang3d::cac/x.py"`` means ``find("configs/cac/x.py")``."""
    theirs = Config._get_cfg_path

    def path_and_scope(cfg_path: str, filename: str) -> tuple[str, str | None]:
        if cfg_path.startswith(_PREFIX):
            return str(find(f"configs/{cfg_path.removeprefix(_PREFIX)}")), None
        return theirs(cfg_path, filename)

    Config._get_cfg_path = staticmethod(path_and_scope)
