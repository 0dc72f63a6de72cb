# CAC(O) with BiCA's wiring.
_base_ = ["../cac-o_mle_scanrefer.py"]

model = dict(caption_head=dict(context=dict(cao_query="oac", cao_source="instance")))
