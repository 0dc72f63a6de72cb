# CAC's own wiring, with dot-product attention throughout.
_base_ = ["../cac-o_mle_scanrefer.py"]

model = dict(detector=dict(encoder=dict(attention=dict(type="DotProductAttention"))))
load_from = "work_dirs/vote2cap_detection_scannet"
