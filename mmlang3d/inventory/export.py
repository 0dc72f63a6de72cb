"""A room's objects for other programs. The CSV and the PLY are in the scan's own frame and unit."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from plyfile import PlyData, PlyElement

from mmlang3d.geometry.oriented_boxes import OrientedBox, box_around, level_axes
from mmlang3d.io.exported_files import exported_path
from mmlang3d.io.spreadsheet import write_csv
from mmlang3d.language.sentences import shown_caption
from mmlang3d.structures.frame import UPRIGHT
from mmlang3d.structures.room import Instance, Room
from mmlang3d.utils.errors import UserError

_COLUMNS = (
    *("id", "label", "caption", "score"),
    *(f"{part}_{axis}" for part in ("center", "size") for axis in "xyz"),
    *("yaw", "heading", "storey", "metres_per_unit", "label_score", "next_labels"),
)
_PLY_COMMENT = "exported by mmlang3d; object_id is -1 outside every object"
_FEWEST_POINTS = 10  # to fit a box to
_THINNEST = 0.001  # metres


def export(room: Room, path: Path) -> None:
    """It replaces only an earlier export that nobody has edited."""
    _check_name(path, room)
    with exported_path(path) as scratch:
        FORMS[path.suffix.lower()](room, scratch)


def _check_name(path: Path, room: Room) -> None:
    if path.suffix.lower() not in FORMS:
        raise UserError(f"{path}: an export's name ends in {', '.join(FORMS)}")
    if path.exists() and path.resolve() == room.path.resolve():
        raise UserError(f"{path} is the room's own scan, so it is left as it is.")
    if path.suffix.lower() == ".glb" and not room.instances:
        raise UserError(f"{path}: the room has no objects to export.")


def _write_inventory(room: Room, path: Path) -> None:
    digits = max(0, round(np.log10(room.frame.metres)) + 4)  # a tenth of a millimetre
    rows = [
        [
            *(item["id"], item["label"], shown_caption(item["caption"], item["label"])),
            round(item["score"], 4),
            *(round(value, digits) + 0.0 for value in (*item["center"], *item["size"])),
            *(angle and round(angle, 5) for angle in (item["yaw"], item["heading"])),
            *(item["storey"], room.frame.metres, round(item["label_score"], 4)),
            "; ".join(f"{guess['label']} ({guess['score']:.2f})" for guess in item["next_labels"]),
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
    header = PlyData(elements, byte_order="<", comments=[_PLY_COMMENT]).header
    with path.open("wb") as stream:
        stream.write(f"{header}\n".encode())
        stream.write(vertices.tobytes())
        stream.write(faces.tobytes())


def _write_boxes(room: Room, path: Path) -> None:
    """In metres with y up, as glTF demands. Each node's x axis is its object's heading."""
    import trimesh  # slow to import

    glass = trimesh.visual.material.PBRMaterial(
        "box", baseColorFactor=(29, 78, 216, 90), metallicFactor=0, alphaMode="BLEND"
    )
    frame, y_to_z = room.frame, UPRIGHT["y"]
    to_gltf = y_to_z.T @ UPRIGHT[frame.up]  # from the input's directions
    scene = trimesh.Scene()
    for item in room.instances:
        box, name = _facing_box(room, item), f"{item.id} {item.label}"
        mesh = trimesh.creation.box(box.size.clip(_THINNEST) @ np.abs(y_to_z))
        mesh.visual, mesh.metadata = trimesh.visual.TextureVisuals(material=glass), {}
        pose = np.eye(4)
        pose[:3, :3] = to_gltf @ (box.axes @ frame.rotation).T @ y_to_z
        pose[:3, 3] = to_gltf @ frame.to_input(box.center) * frame.metres
        facts = {"id": item.id, "label": item.label, "score": item.score}
        facts["label_score"] = item.label_score
        facts["caption"] = shown_caption(item.caption, item.label)
        scene.add_geometry(mesh, name, name, transform=pose, metadata=facts)
    path.write_bytes(trimesh.exchange.gltf.export_glb(scene))


def _facing_box(room: Room, item: Instance) -> OrientedBox:
    """A box that the user set stays. A detected one rotates to its heading, about its points."""
    if item.oriented or item.heading is None or item.own_points is None:
        return item.outline
    own = room.given_points[item.own_points]
    own = own[item.outline.rows_inside(own)]
    if len(own) < _FEWEST_POINTS:
        return item.outline
    box = box_around(own, level_axes(item.heading))
    box.center[2], box.size[2] = item.box[2], item.box[5]  # legs are often missing from a scan
    return box


FORMS = {".csv": _write_inventory, ".ply": _write_points, ".glb": _write_boxes}
