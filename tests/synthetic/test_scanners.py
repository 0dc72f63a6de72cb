import numpy as np
import pytest

from mmlang3d.structures import NO_OBJECT
from mmlang3d.synthetic.assets.catalog import KINDS
from mmlang3d.synthetic.assets.library import read_library
from mmlang3d.synthetic.assets.solids import cuboid
from mmlang3d.synthetic.assets.variation import joined
from mmlang3d.synthetic.fusion import fuse_samples
from mmlang3d.synthetic.labelling import label_room
from mmlang3d.synthetic.layouts import structure
from mmlang3d.synthetic.layouts.items import Workshop
from mmlang3d.synthetic.layouts.room import FurnishedRoom
from mmlang3d.synthetic.scanner import SCANNERS, scan_room
from mmlang3d.utils.files import DEBIAN_FURNITURE


def fused(points, normals, passes=2):
    rng = np.random.default_rng(0)
    return fuse_samples(np.float32(points), np.float32(normals), 0.03, passes, rng)


@pytest.mark.parametrize("passes", [1, 2, 6])
def test_fusion_keeps_a_slope_in_place_and_drops_a_lone_sample(passes):
    normal = np.array([0.28, 0, 0.96])
    plane = np.random.default_rng(0).random((5000, 2)) @ [[0.96, 0, -0.28], [0, 1, 0]]
    surface = fused([*plane, (0.5, 0.5, 1)], np.tile(normal, (5001, 1)), passes)
    assert len(surface.points) > 1000 and np.abs(surface.points @ normal).max() < 0.03
    assert (
        np.abs(surface.points @ normal).mean() < 0.002 and (surface.normals @ normal).mean() > 0.9
    )
    assert np.linalg.norm(surface.points - plane[surface.sources], axis=1).max() < 0.11


def test_fusion_thickens_a_thin_leg():
    angles, heights = np.random.default_rng(0).random((2, 2000))
    normals = np.column_stack([np.cos(2 * np.pi * angles), np.sin(2 * np.pi * angles), 0 * angles])
    surface = fused(0.008 * normals + heights[:, None] * (0, 0, 1), normals)
    assert 0.02 < np.median(np.linalg.norm(surface.points[:, :2], axis=1)) < 0.05


@pytest.mark.parametrize("scanner", SCANNERS)
def test_every_scanner_sees_the_objects_and_labels_no_duct_or_beam(scanner):
    rng = np.random.default_rng(3)
    room = FurnishedRoom({}, rng)
    first_overhead = len(room.items)
    room.items += structure.overhead(Workshop({}, rng), room.outline, room.height)
    seen = scan_room(room, rng, scanner)
    labelled = label_room("room", room, seen)
    assert len(labelled.objects) > 3
    is_overhead = seen.owners >= first_overhead
    assert is_overhead.any() or scanner in ("depth camera", "laser")  # they may miss it
    assert (labelled.scan.object_ids[is_overhead] == NO_OBJECT).all()
    for found in labelled.objects:
        top = found.box[2] + found.box[5] / 2
        assert top > found.item.place[2] - 0.1 and found.box[2] < room.height + 0.1


def test_every_kind_builds_finite_shapes_of_about_its_size():
    shop = Workshop({}, np.random.default_rng(0))
    for name, kind in KINDS.items():
        for _ in range(4 + 4 * len(kind.variants)):
            item = shop.make(name)
            vertices = np.concatenate([solid.vertices for solid in item.solids])
            assert (np.abs(np.ptp(vertices, axis=0) - item.size) < 0.9).all(), name


def test_joined_shapes_keep_the_base_of_one_and_the_top_of_the_other():
    lower, upper = joined([cuboid((0, 1), (0, 1), (0, 2))], [cuboid((0, 3), (0, 3), (0, 2))], 0.5)
    assert lower.vertices.max(0).tolist() == [1, 1, 0.5]
    assert upper.vertices.max(0).tolist() == [3, 3, 2] and upper.vertices[:, 2].min() == 0.5


@pytest.mark.skipif(not DEBIAN_FURNITURE.is_dir(), reason="needs sweethome3d-furniture")
def test_every_model_of_the_catalogue_is_in_a_library_that_allows_its_use():
    library = read_library(DEBIAN_FURNITURE)
    for key in {key for kind in KINDS.values() for key in kind.model_ids}:
        assert library[key].licence.startswith(("Public domain", "Creative Commons Attribution 3"))
