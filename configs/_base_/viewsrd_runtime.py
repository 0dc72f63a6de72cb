_base_ = ["./runtime.py"]

custom_imports = dict(imports=["mmlang3d.viewsrd"])
default_hooks = dict(logger=dict(interval=50))
