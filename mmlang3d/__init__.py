"""Language for 3D scans, as a plugin for MMDetection3D.

Importing this package loads nothing heavy. Configs fill the registries with
``custom_imports = dict(imports=["mmlang3d.cac"])``.
"""

from functools import partial

from .compat.moved_modules import moved_attribute, serve_old_paths

__version__ = "0.1.0"
__getattr__ = partial(moved_attribute, __name__)

serve_old_paths()
