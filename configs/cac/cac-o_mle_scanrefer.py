# Stage 2 of CAC(O) on ScanRefer.
_base_ = ["./cac-oh_mle_scanrefer.py"]

model = dict(caption_head=dict(context=dict(attention=dict(type="DotProductAttention"))))
