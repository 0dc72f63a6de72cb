import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest

from mmlang3d.commands.cli import main
from mmlang3d.datasets.transforms import LoadStoredScan, SampleScanPoints
from mmlang3d.io import read_scan, store
from mmlang3d.utils.errors import DataError

ROOM = "trainroom0000_00"


@pytest.fixture
def stored(rooms, tmp_path):
    """One converted scan, beside its source."""
    shutil.copytree(rooms / "scannet/scans" / ROOM, tmp_path / "scans" / ROOM)
    shutil.copy(rooms / "scannet/scannetv2-labels.combined.tsv", tmp_path)
    assert convert(tmp_path) == 0
    return tmp_path / f"store/{ROOM}.npz"


def convert(root):
    return main(["create_data", "scannet", str(root), "--out", str(root / "store")])


def features_at(points):
    return np.sin(points @ np.linspace(-2, 2, 24).reshape(3, 8)).astype("f4")


def add(stored, values, *options, scan_id=ROOM):
    source = stored.parent.parent / "feats.hdf5"
    with h5py.File(source, "w") as file:
        file[scan_id] = values
    words = ["features", source, "--name", "multiview", "--out", stored.parent, *options]
    return main(["create_data", *map(str, words)])


def test_features_stay_with_their_points_through_a_pipeline(stored):
    assert add(stored, features_at(read_scan(stored).points)) == 0
    results = LoadStoredScan(["color", "multiview", "height"])({"scan_path": stored})
    points = SampleScanPoints(500)(results)["points"].tensor.numpy()
    assert points.shape == (500, 3 + 3 + 8 + 1)
    np.testing.assert_allclose(points[:, 6:14], features_at(points[:, :3]), atol=1e-6)
    assert store.read_stored_scan(stored, features=()).features == {}


def test_a_folder_of_arrays_serves_too_and_half_precision_is_kept(stored, tmp_path):
    heights = read_scan(stored).points[:, 2].astype("f2")
    np.save(tmp_path / f"{ROOM}.npy", heights)
    words = ["features", tmp_path, "--name", "z", "--out", stored.parent]
    assert main(["create_data", *map(str, words)]) == 0
    kept = read_scan(stored).features["z"]
    assert kept.dtype == np.float16 and np.array_equal(kept, heights[:, None])


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda values: values[:-1], "rows, but the stored scan has"),
        (np.random.default_rng(0).permutation, "rows are of other points"),
        (lambda values: np.where(values > 0.99, np.nan, values), "NaN"),
    ],
)
def test_features_that_do_not_fit_are_refused(stored, capsys, spoil, fault):
    before = stored.read_bytes()
    assert add(stored, spoil(features_at(read_scan(stored).points))) == 1
    assert fault in capsys.readouterr().err and stored.read_bytes() == before


def test_the_check_of_the_order_can_be_turned_off(stored):
    noise = np.random.rand(len(read_scan(stored).points), 4)
    assert add(stored, noise, "--no-check-order") == 0
    assert np.array_equal(read_scan(stored).features["multiview"], noise.astype("f4"))


def test_a_missing_feature_is_named(stored, capsys):
    assert add(stored, np.zeros((9, 2)), scan_id="another") == 1
    assert "none of the 1 scans" in capsys.readouterr().err
    load, scan = LoadStoredScan(["multiview"]), read_scan(stored)
    for results in ({"scan_path": stored}, {"scan": scan}):
        with pytest.raises(DataError, match=r"'multiview'.*create_data features"):
            load(results)
    with pytest.raises(DataError, match="one row for each"):
        store.write_stored_scan(replace(scan, features={"multiview": np.zeros((9, 2))}), stored)


def test_converting_again_loses_no_features(stored, tmp_path, capsys):
    values = features_at(read_scan(stored).points)
    add(stored, values)
    groups = tmp_path / f"scans/{ROOM}/{ROOM}.aggregation.json"
    groups.write_text(groups.read_text().replace('"floor"', '"wall"'))
    assert convert(tmp_path) == 0
    scan = read_scan(stored)
    assert "floor" not in [item.label for item in scan.objects]
    assert np.array_equal(scan.features["multiview"], values)

    before = stored.read_bytes()
    identity = " ".join(map(str, np.eye(4).flat))
    (tmp_path / f"scans/{ROOM}/{ROOM}.txt").write_text(f"axisAlignment = {identity}")
    assert convert(tmp_path) == 1 and stored.read_bytes() == before
    assert "multiview, which do not fit" in capsys.readouterr().err
