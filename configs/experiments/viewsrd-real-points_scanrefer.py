# The same rows with ScanRefer's splits. For real_points/viewsrd-points_scanrefer.py.
_base_ = ["./viewsrd-real-points.py"]

scores = ["accuracy", "unique/accuracy", "multiple/accuracy"]
