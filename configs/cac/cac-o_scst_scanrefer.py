# Stage 3 of CAC(O) on ScanRefer.
_base_ = ["./cac-oh_scst_scanrefer.py"]

model = dict(caption_head=dict(context=dict(attention=dict(type="DotProductAttention"))))
load_from = "work_dirs/cac-o_mle_scanrefer"
