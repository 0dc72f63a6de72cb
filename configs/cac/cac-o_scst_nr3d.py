# Stage 3 of CAC(O) on Nr3D.
_base_ = ["./cac-oh_scst_nr3d.py"]

model = dict(caption_head=dict(context=dict(attention=dict(type="DotProductAttention"))))
load_from = "work_dirs/cac-o_mle_nr3d"
