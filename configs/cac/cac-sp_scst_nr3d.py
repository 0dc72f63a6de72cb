# Self-critical training of CAC-SP's caption head on Nr3D.
_base_ = ["./cac-sp_scst_scanrefer.py"]

nr3d = dict(type="Nr3DCaptionDataset", ann_file="referit3d/nr3d.csv")
train_dataloader = dict(dataset=dict(nr3d, split_file="scannet/splits/scannetv2_train.txt"))
val_dataloader = dict(dataset=dict(nr3d, split_file="scannet/splits/scannetv2_val.txt"))
test_dataloader = val_dataloader
load_from = "work_dirs/cac-sp_mle_nr3d"
