import os

import numpy as np
import pytest
import torch
from layout_writers import save_pth

from mmlang3d.io import read_scan
from mmlang3d.io.pickles import read_pickle
from mmlang3d.utils.errors import DataError, MissingDataError

POINTS = np.array([[0, 0, 0], [1, 2, 3], [5, 5, 5], [7, 5, 6], [9, 9, 9]], "f4")
COLORS = np.full((5, 3), 200.0)


def scan_file(folder, *masks, labels=None, **options):
    if labels is not None:
        save_pth(labels, folder / "instance_id_to_label/a-1.pth")
    path = folder / "pcd_with_global_alignment/a-1.pth"
    return save_pth((POINTS, COLORS, *masks), path, **options)


@pytest.mark.parametrize(
    "mask",
    [np.array([1, 1, 7, 7, -1]), np.array([1.0, 1, 7, 7, 0]), torch.tensor([1, 1, 7, 7, 44])],
    ids=["3RScan", "ARKitScenes and MultiScan", "a tensor, with an id that has no label"],
)
def test_ids_are_the_masks_values(tmp_path, mask):
    scan = read_scan(scan_file(tmp_path, mask, labels={np.int64(7): "bed", 1: "tv", 9: "cup"}))
    assert scan.object_ids.tolist() == [1, 1, 7, 7, -1] and (scan.colors == 200).all()
    objects = [(item.id, item.label, item.size.tolist(), item.has_box) for item in scan.objects]
    assert objects == [
        (1, "tv", [1, 2, 3], True),
        (7, "bed", [2, 0, 1], True),
        (9, "cup", [0, 0, 0], False),
    ]
    assert "--labels" in scan.lacks[0]
    with pytest.raises(DataError, match="--labels"):
        _ = scan.objects[0].class_index


def test_scannets_semantic_mask_stands_in_for_the_label_table(tmp_path):
    masks = np.array([5, 5, 4, 4, -100]), np.array([0, 0, 1, 1, -100])
    scan = read_scan(scan_file(tmp_path, *masks, labels={0: "armchair", 1: "bed"}))
    assert [(item.id, item.nyu40id) for item in scan.objects] == [(0, 5), (1, 4)]


def test_a_test_scan_in_torchs_older_format_has_no_objects(tmp_path):
    scan = read_scan(scan_file(tmp_path, None, None, _use_new_zipfile_serialization=False))
    assert np.array_equal(scan.points, POINTS) and not scan.objects and "objects" in scan.lacks


@pytest.mark.parametrize(
    ("mask", "labels", "fault"),
    [
        (np.zeros(4), {0: "bed"}, "each of 5 points"),
        (np.full(5, 0.5), {0: "bed"}, "whole number"),
        (np.zeros(5), {3: "bed"}, "none of its ids"),
        (np.zeros(5), {0: 17}, "a label, as text"),
        (np.zeros(5), None, "needs its labels"),
    ],
)
def test_masks_and_labels_that_do_not_fit_are_refused(tmp_path, mask, labels, fault):
    with pytest.raises((DataError, MissingDataError), match=fault):
        read_scan(scan_file(tmp_path, mask, labels=labels))


def test_a_view_of_a_tensor_keeps_its_offset_and_strides(tmp_path):
    view = torch.arange(24.0).view(4, 6)[1:, ::2].T
    assert read_pickle(save_pth(view, tmp_path / "view.pth")).tolist() == view.tolist()


@pytest.mark.parametrize("as_zip", [True, False])
def test_no_code_runs_and_a_cut_file_is_named(tmp_path, as_zip):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(DataError, match=r"would run \w+\.mkdir"):
        read_scan(scan_file(tmp_path, MakesAFolder(), _use_new_zipfile_serialization=as_zip))
    assert not (tmp_path / "ran").exists()
    path = scan_file(tmp_path, _use_new_zipfile_serialization=as_zip)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(DataError, match=r"a-1\.pth: damaged"):
        read_scan(path)
