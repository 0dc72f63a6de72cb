# Cheap enough for all of Nr3D on a CPU: a smaller LLM, at most two calls for an anchor, and only
# the first two anchors of the sentences that have several.
_base_ = ["./srd-int8.py"]

decoupler = dict(llm=dict(name="google/flan-t5-small"), relations=[], min_anchors=2, max_anchors=2)
