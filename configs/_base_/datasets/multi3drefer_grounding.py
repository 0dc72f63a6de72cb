# A sentence means no object, one or several. SRD is off.
_base_ = ["./scanrefer_grounding.py"]

# `object_name` is what a sentence asks for, which need not be a target's own label.
sentences = dict(type="MultiTargetGroundingDataset", sentence_cache=None, check_labels=False)
train_dataloader = dict(dataset=dict(sentences, ann_file="multi3drefer/multi3drefer_train.json"))
val_dataloader = dict(
    dataset=dict(
        sentences,
        ann_file="multi3drefer/multi3drefer_val.json",
        # Every object is a candidate: ReferIt3D's choice of 88 would give the targets away.
        pipeline=[step for step in _base_.test_pipeline if step["type"] != "SelectContext"],
    )
)
test_dataloader = val_dataloader
