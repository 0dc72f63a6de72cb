# The ablation with generic paraphrases in place of SRD.
_base_ = ["../../_base_/srd.py"]

decoupler = dict(type="QueryParaphraser")
