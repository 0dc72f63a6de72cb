"""Write a data root's raw rooms again, as MMDetection3D and SceneVerse keep them."""

import json
import pickle
import shutil

import numpy as np
import torch

from mmlang3d.io import read_scan

TABLE = "scannetv2-labels.combined.tsv"


def raw_points(scan):
    return (scan.points - scan.alignment[:3, 3]) @ scan.alignment[:3, :3]


def nyu40_mask(scan):
    by_id = {item.id: item.nyu40id for item in scan.objects} | {-1: 0}
    return np.array([by_id[object_id] for object_id in scan.object_ids.tolist()])


def scans_by_split(rooms):
    for split in ("train", "val"):
        listed = (rooms / f"scannet/splits/scannetv2_{split}.txt").read_text().split()
        yield split, [read_scan(rooms / "scannet/scans" / scan_id) for scan_id in listed]


def write_mmdet3d(rooms, root, tag="scannet"):
    """What remains once the raw download, ``scans``, is gone."""
    for split, scans in scans_by_split(rooms):
        entries = []
        for scan in scans:
            arrays = {
                "points": np.column_stack([raw_points(scan), scan.colors]).astype("f4"),
                "instance_mask": scan.object_ids.astype("i8") + 1,
                "semantic_mask": nyu40_mask(scan).astype("i8"),
            }
            for name, array in arrays.items():
                (root / name).mkdir(parents=True, exist_ok=True)
                array.tofile(root / name / f"{scan.id}.bin")
            entry = {"lidar_points": {"lidar_path": f"{scan.id}.bin"}}
            entries.append(entry | {"axis_align_matrix": scan.alignment.tolist()})
        (root / f"{tag}_infos_{split}.pkl").write_bytes(pickle.dumps({"data_list": entries}))
    (root / "meta_data").mkdir()
    shutil.copy(rooms / "scannet" / TABLE, root / "meta_data")
    return root


def save_pth(content, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(content, path, **options)
    return path


def write_sceneverse(rooms, root, list_name="scannetv2_{}.txt", names_as_json=False):
    """With ``names_as_json``, the labels are as ViL3DRel has them."""
    for folder in ("annotations/splits", "annotations/meta_data", "scan_data/instance_id_to_name"):
        (root / folder).mkdir(parents=True)
    shutil.copy(rooms / "scannet" / TABLE, root / "annotations/meta_data")
    for split, scans in scans_by_split(rooms):
        listed = "\n".join(scan.id for scan in scans)
        (root / "annotations/splits" / list_name.format(split)).write_text(listed)
        for scan in scans:
            instances = np.where(scan.object_ids < 0, -100, scan.object_ids).astype("i8")
            columns = (scan.points, scan.colors.astype("f4"), nyu40_mask(scan), instances)
            save_pth(columns, root / f"scan_data/pcd_with_global_alignment/{scan.id}.pth")
            labels = {item.id: item.label for item in scan.objects}
            if names_as_json:
                path = root / f"scan_data/instance_id_to_name/{scan.id}.json"
                path.write_text(json.dumps(list(labels.values())))
            else:
                save_pth(labels, root / f"scan_data/instance_id_to_label/{scan.id}.pth")
    return root
