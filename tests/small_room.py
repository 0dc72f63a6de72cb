"""A small room whose objects and points are known, and which needs no model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh

from mmlang3d.geometry.boxes import points_in_box
from mmlang3d.inventory import EditableRoom
from mmlang3d.io.sources import ScanSource
from mmlang3d.preparation.canonical_frame import prepare
from mmlang3d.structures.frame import UPRIGHT
from mmlang3d.structures.room import Instance

# By id: label, centre and size in metres with z up, and caption.
OBJECTS = {
    7: ("table", [0, 0, 0.4, 1.2, 0.8, 0.7], "this is a brown table . it is next to a chair ."),
    3: ("chair", [1.1, 0, 0.5, 0.5, 0.5, 0.9], "this is a red chair . it is next to a table ."),
    12: ("chair", [-1.5, 1, 0.5, 0.5, 0.5, 0.9], "this is a chair . it is near another chair ."),
    5: ("cabinet", [0, -1.25, 0.45, 0.8, 0.4, 0.8], "this is a cabinet . it is by the wall ."),
}


def small_room(up="z", units="m", spacing=0.07):
    """4 x 3 x 2.5 m. It is given with the axis ``up``, in ``units``, and off the origin."""
    boxes = [np.array(box, float) for _, box, _ in OBJECTS.values()]
    parts = [_surface(box, spacing) for box in (*boxes, np.array([0, 0, 1.25, 4, 3, 2.5]))]
    points = np.concatenate(parts)
    given = (points + np.array([10, 20, 1])) @ UPRIGHT[up] * {"m": 1, "mm": 1000}[units]
    source = ScanSource(Path("study.ply"), np.hstack([given, np.full(given.shape, 150.0)]))
    room = prepare(source.read("x,y,z,r,g,b"), source, up=up, units=units, align=False)
    shift = np.r_[room.given_points[0] - points[0], 0, 0, 0]
    instances = [
        Instance(
            box + shift,
            label,
            caption,
            0.9 - 0.1 * row,
            number,
            rgb=(150.0, 150.0, 150.0),
            label_probs={label: 0.8, "stool": 0.2},
            heading=np.pi / 2,
            own_points=points_in_box(points, box),
        )
        for row, ((number, (label, _, caption)), box) in enumerate(
            zip(OBJECTS.items(), boxes, strict=True)
        )
    ]
    return EditableRoom.of(replace(room, instances=tuple(instances), origin="detections"))


def _surface(box, spacing):
    mesh = trimesh.creation.box(box[3:])
    return trimesh.sample.sample_surface(mesh, int(mesh.area / spacing**2), seed=0)[0] + box[:3]
