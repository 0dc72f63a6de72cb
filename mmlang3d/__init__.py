"""Language for 3D scans, as a plugin for MMDetection3D.

Importing this package loads nothing heavy. Configs fill the registries with
``custom_imports = dict(imports=["mmlang3d.cac"])``.
"""

import os

__version__ = "0.1.0"

# OpenMP's idle threads spin, and so fight any other busy process for the cores. It reads this when
# torch is first imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def config_path(name: str) -> str:
    """The file of one of our configs, by its path under ``configs/``.

    A config anywhere inherits it with ``_base_ = __import__("mmlang3d").config_path(NAME)``.
    mmengine evaluates that line by itself, so it works in every script that reads a config.
    """
    from .utils.files import shipped

    return str(shipped(f"configs/{name}"))
