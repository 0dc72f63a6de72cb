_base_ = ["./runtime.py"]

custom_imports = dict(imports=["mmlang3d.cac"])
default_hooks = dict(attention=dict(type="AttentionLogHook", interval=200))
