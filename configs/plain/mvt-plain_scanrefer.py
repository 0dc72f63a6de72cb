# The MVT baseline as speed is measured against it: in eager float32.
_base_ = ["../viewsrd/mvt_scanrefer.py"]

gpu_step = None
model = dict(data_preprocessor=dict(type="BaseDataPreprocessor", non_blocking=True))
optim_wrapper = dict(optimizer=dict(foreach=True))
