"""Language for 3D scans, as a plugin for MMDetection3D.

Importing this package loads nothing heavy. Configs fill the registries with
``custom_imports = dict(imports=["mmlang3d.cac"])``.
"""

__version__ = "0.1.0"
