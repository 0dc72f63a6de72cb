"""A room's objects for other programs, all in the scan's own frame and unit."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from plyfile import PlyData, PlyElement

from mmlang3d.geometry.oriented_boxes import OrientedBox, box_around, level_axes
from mmlang3d.io.spreadsheet import write_csv
from mmlang3d.language.sentences import shown_caption
from mmlang3d.structures.room import Instance, Room
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import atomic_path, check_replaceable

_COLUMNS = (
    *("id", "label", "caption", "score"),
    *(f"{part}_{axis}" for part in ("center", "size") for axis in "xyz"),
    *("yaw", "heading", "storey", "metres_per_unit"),
)
_PLY_MARK = "exported by mmlang3d; object_id is -1 outside every object"
_GLB_MARK = "mmlang3d, with trimesh"
_FEWEST_POINTS = 10  # to fit a box to
_THINNEST = 0.001  # metres


def export(room: Room, path: Path) -> None:
    check_export(path, room)
    FORMS[path.suffix.lower()].write(room, path)


def check_export(path: Path, room: Room) -> None:
    """An export replaces only an earlier one, so never a scan of the same name."""
    form = FORMS.get(path.suffix.lower())
    if form is None:
        raise UserError(f"{path}: an export's name ends in {', '.join(FORMS)}")

    def is_export(existing: Path) -> bool:
        with existing.open("rb") as stream:
            is_marked = form.mark.encode() in stream.read(512)
        return is_marked and existing.resolve() != room.path.resolve()

    check_replaceable(path, "an earlier export", is_export)


def _write_inventory(room: Room, path: Path) -> None:
    digits = max(0, round(np.log10(room.frame.metres)) + 4)  # a tenth of a millimetre
    rows = [
        [
            *(item["id"], item["label"], shown_caption(item["caption"], item["label"])),
            round(item["score"], 4),
            *(round(value, digits) + 0.0 for value in (*item["center"], *item["size"])),
            *(angle and round(angle, 5) for angle in (item["yaw"], item["heading"])),
            *(item["storey"], room.frame.metres),
        ]
        for item in room.objects
    ]
    write_csv(path, _COLUMNS, rows)


def _write_points(room: Room, path: Path) -> None:
    """The points that were given, in their order, and their faces."""
    source = room.source
    points = room.frame.to_input(room.scan.points) if source is None else source.points
    colors, mesh = (source or room.scan).colors, source or room.mesh
    columns = dict(zip("xyz", points.astype(np.promote_types(points.dtype, "f4")).T, strict=True))
    if colors is not None:
        columns |= dict(zip(("red", "green", "blue"), colors.T, strict=True))
    columns["object_id"] = room.object_ids()
    layout = [(name, column.dtype.newbyteorder("<")) for name, column in columns.items()]
    vertices = np.rec.fromarrays(list(columns.values()), dtype=layout)
    triangles = np.zeros((0, 3), int) if mesh is None else mesh.triangles
    # plyfile would write the faces row by row, which is slow, so it makes only the header.
    faces = np.zeros(len(triangles), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, triangles
    elements = [PlyElement.describe(vertices, "vertex")]
    if len(faces):
        listed = np.zeros(len(faces), [("vertex_indices", "<i4", 3)])
        elements.append(PlyElement.describe(listed, "face"))
    header = PlyData(elements, byte_order="<", comments=[_PLY_MARK]).header
    with atomic_path(path) as scratch, scratch.open("wb") as stream:
        stream.write(f"{header}\n".encode())
        stream.write(vertices.tobytes())
        stream.write(faces.tobytes())


def _write_boxes(room: Room, path: Path) -> None:
    """A node for each object. Its own x axis is the way that it faces, and its z axis is up."""
    import trimesh  # slow to import

    if not room.instances:
        raise UserError(f"{path}: the room has no objects to export.")
    glass = trimesh.visual.material.PBRMaterial(
        "box", baseColorFactor=(29, 78, 216, 90), metallicFactor=0, alphaMode="BLEND"
    )
    scene = trimesh.Scene()
    for item in room.instances:
        box, name = _facing_box(room, item), f"{item.id} {item.label}"
        mesh = trimesh.creation.box(box.size.clip(_THINNEST) / room.frame.metres)
        mesh.visual, mesh.metadata = trimesh.visual.TextureVisuals(material=glass), {}
        pose = np.eye(4)
        pose[:3, :3] = (box.axes @ room.frame.rotation).T
        pose[:3, 3] = room.frame.to_input(box.center)
        facts = {"id": item.id, "label": item.label, "score": item.score}
        facts["caption"] = shown_caption(item.caption, item.label)
        scene.add_geometry(mesh, name, name, transform=pose, metadata=facts)

    def signed(tree: dict[str, Any]) -> None:
        rest = {key: tree.pop(key) for key in list(tree) if key != "asset"}
        tree["asset"]["generator"] = _GLB_MARK
        tree |= rest  # after the asset, so that the mark is near the start

    with atomic_path(path) as scratch:
        scratch.write_bytes(trimesh.exchange.gltf.export_glb(scene, tree_postprocessor=signed))


def _facing_box(room: Room, item: Instance) -> OrientedBox:
    """A box that the user set stays. A detected one turns to its heading, about its points."""
    if item.oriented or item.heading is None or item.own_points is None:
        return item.outline
    own = room.given_points[item.own_points]
    own = own[item.outline.rows_inside(own)]
    if len(own) < _FEWEST_POINTS:
        return item.outline
    box = box_around(own, level_axes(item.heading))
    box.center[2], box.size[2] = item.box[2], item.box[5]  # legs are often missing from a scan
    return box


class _Form(NamedTuple):
    write: Callable[[Room, Path], None]
    mark: str  # near the start of each such file


FORMS = {
    ".csv": _Form(_write_inventory, "\ufeff" + ",".join(_COLUMNS) + "\r\n"),
    ".ply": _Form(_write_points, _PLY_MARK),
    ".glb": _Form(_write_boxes, _GLB_MARK),
}
