_base_ = ["./runtime.py"]

custom_imports = dict(imports=["mmlang3d.cac"])
