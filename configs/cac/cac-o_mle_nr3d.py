# Stage 2 of CAC(O) on Nr3D.
_base_ = ["./cac-oh_mle_nr3d.py"]

model = dict(caption_head=dict(context=dict(attention=dict(type="DotProductAttention"))))
