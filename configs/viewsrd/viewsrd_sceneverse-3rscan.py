# ViewSRD on SceneVerse's sentences about 3RScan, among the ground-truth objects. For ARKitScenes or
# MultiScan, change the folder and the lists. SRD is off. Not in the paper, and not tuned.
_base_ = ["./viewsrd_scanrefer.py"]

sentences = dict(
    type="SceneVerseGroundingDataset",
    ann_file="SceneVerse/3RScan/annotations/ssg_ref_rel2_gpt.json",
    sentence_cache=None,
)
train_dataloader = dict(dataset=dict(sentences, split_file="scannet/splits/3rscan_train.txt"))
val_dataloader = dict(
    dataset=dict(
        sentences,
        split_file="scannet/splits/3rscan_val.txt",
        pipeline=[step for step in _base_.test_pipeline if step["type"] != "SelectContext"],
    )
)
test_dataloader = val_dataloader
decoupler = None
