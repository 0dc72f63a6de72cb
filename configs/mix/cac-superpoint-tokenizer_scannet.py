# Stage 1 of the paper's CAC, with the pre-trained superpoint backbone as its tokenizer.
_base_ = ["../cac/cac_detection_scannet.py", "../_base_/models/superpoint_backbone.py"]

backbone = dict(_base_.backbone, num_seeds=2048, init_cfg=_base_.pretrained)
tokenizer = dict(_delete_=True, type="SuperpointTokenizer", backbone=backbone, channels=256)
model = dict(detector=dict(tokenizer=tokenizer))
