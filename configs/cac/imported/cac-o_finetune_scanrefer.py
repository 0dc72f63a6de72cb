# CAC(O) on ScanRefer, starting from Vote2Cap-DETR++'s released captioner. We have not tuned it.
_base_ = ["./cac-oh_finetune_scanrefer.py"]

model = dict(caption_head=dict(context=dict(attention=dict(type="DotProductAttention"))))
