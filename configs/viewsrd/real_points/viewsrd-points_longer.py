# Trains that model on, with a second and longer schedule.
_base_ = ["./viewsrd-points_nr3d.py"]

train_cfg = dict(max_epochs=5)
load_from = "work_dirs/viewsrd-points_nr3d"
