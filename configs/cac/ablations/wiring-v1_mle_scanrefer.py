# BiCA's wiring, with dot-product attention throughout.
_base_ = ["./wiring-v3_mle_scanrefer.py"]

model = dict(caption_head=dict(context=dict(cao_query="oac", cao_source="instance")))
