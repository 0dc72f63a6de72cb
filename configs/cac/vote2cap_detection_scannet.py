# Stage 1 of the Vote2Cap-DETR++ baseline, for both caption data sets.
_base_ = ["./cac_detection_scannet.py"]

model = dict(detector=dict(encoder=dict(attention=dict(type="DotProductAttention"))))
optim_wrapper = dict(clip_grad=dict(max_norm=0.1))
