"""A saved room: one zip file with its points, frame and objects. docs/rooms.md gives the layout.

Every key is spelled out here, so that a change to the classes cannot change the format unseen.
"""

from __future__ import annotations

import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np
from filelock import FileLock

from mmlang3d.geometry.oriented_boxes import OrientedBox
from mmlang3d.structures import Scan, ScanObject
from mmlang3d.structures.cloud import NO_IMAGE, Cloud, Textures
from mmlang3d.structures.frame import METRES_PER_UNIT, UPRIGHT, Frame
from mmlang3d.structures.room import Instance, Room
from mmlang3d.structures.scan import VOTE2CAP_NORMAL
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.files import atomic_path, check_replaceable, check_writable, hidden_beside
from mmlang3d.utils.limits import check_limit

from .formats.png_images import PngImages
from .room_archive import IMAGE, Archive, is_saved_room, require, write_archive
from .text import parse_json, require_scan_file

FORMAT_VERSION = 2
SUFFIX = ".room"
_ARRAY_HEADER = 128  # bytes at the start of a .npy file
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError),
    *(LookupError, ValueError, TypeError, AttributeError),
)

Json = dict[str, Any]


class CorrectionsWouldBeLost(UserError):
    """The file has corrections that the room to be saved has never seen."""


def names_room(path: Path) -> bool:
    """Whether it is to be read as a saved room, and not as a scan."""
    return is_saved_room(path) or (path.suffix == SUFFIX and not path.is_dir())


def write_room(room: Room, path: Path) -> str:
    """Write atomically, unless that would lose something. Equal rooms give equal bytes.

    Returns the checksum for ``Room.ancestors``.
    """
    check_limit(len(room.instances), "objects", path)
    check_writable(path)
    arrays, textures = _arrays(room), room.mesh and room.mesh.textures
    images = PngImages.of(textures.images, path).files if textures else []
    members: Json = {f"{name}.npy": array for name, array in arrays.items()}
    members |= {IMAGE.format(number): image for number, image in enumerate(images)}
    header = json.dumps(_header(room) | {"members": list(members)}, allow_nan=False).encode()
    check_limit(len(header), "bytes of text", path)
    size = sum(array.nbytes for array in arrays.values()) + sum(map(len, images))
    check_limit(len(header) + size + _ARRAY_HEADER * len(arrays), "bytes of scan", path)
    (lock := hidden_beside(path, ".lock")).parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock, mode=0o666):  # accounts may share a room
        check_room_replaceable(path, room)
        with atomic_path(path) as scratch:
            write_archive(scratch, header, members)
    return _checksum(header)


def check_room_replaceable(path: Path, room: Room | None = None) -> None:
    """Refuse all but a whole saved room, whose corrections the new ``room`` has too or has seen."""
    check_replaceable(path, "a saved room", is_saved_room)
    if not is_saved_room(path):
        return
    try:
        with _opened(path) as archive:
            if room is not None and _checksum(archive.header) in room.ancestors:
                return
        old = read_room(path)
    except DataError as error:
        raise DataError(f"{error} It is left as it is. Choose another name, or move it.") from None
    if old.is_corrected and (room is None or not _has_corrections_of(room, old)):
        raise CorrectionsWouldBeLost(
            f"{path} holds corrections, which would be lost. Choose another name, or open that "
            "room and go on from there."
        )


def _has_corrections_of(room: Room, old: Room) -> bool:
    """So a script that makes and corrects a room can be run again, and be added to."""
    entries, free_id = {item.id: _object_entry(item) for item in room.instances}, old.free_id
    deleted = {number for number in entries if number < free_id}
    deleted -= {item.id for item in old.instances}
    return not deleted and all(
        entries.get(entry["id"], {}).get(key) == entry[key]
        for entry in (_object_entry(item) for item in old.instances if item.score == 1)
        for key in ("label", "label_chances", "score", "box", "turned")
    )


def read_room(path: Path) -> Room:
    """The whole room, or else a ``DataError``."""
    if not is_saved_room(require_scan_file(path)):
        raise DataError(f"{path}: not a saved room. `mmlang3d infer ... --save FILE` writes one.")
    with _opened(path) as archive:
        header = parse_json(archive.header.decode(), path)
        version = _typed(header, "format_version", int)
        if version > FORMAT_VERSION:
            raise DataError(
                f"{path}: room format {version} is newer than this release's {FORMAT_VERSION}. "
                "Upgrade mmlang3d."
            )
        room = _room(header, archive, path)
        archive.check_all_were_read(header["members"] if version > 1 else None)
        return room


@contextmanager
def _opened(path: Path) -> Iterator[Archive]:
    try:
        with path.open("rb") as stream:
            yield Archive(stream, path)
    except (UserError, PermissionError):
        raise
    except _DAMAGE as error:
        raise DataError(
            f"{path}: this saved room is cut short or damaged: {error!s:.200}."
        ) from None


def _checksum(header: bytes) -> str:
    """Every correction is in the header."""
    return hashlib.sha256(header).hexdigest()


def _header(room: Room) -> Json:
    frame, scan = room.frame, room.scan
    return {
        "format_version": FORMAT_VERSION,
        "name": room.name,
        "frame": {
            "up": frame.up,
            "units": frame.units,
            "scale": float(frame.scale),
            "alignment": frame.alignment.tolist(),
        },
        "floors": _plain(room.floors),
        "steps": room.steps,
        "warnings": room.warnings,
        "origin": room.origin,
        "next_id": int(room.next_id),
        "objects": [_object_entry(item) for item in room.instances],
        "scan": {
            "id": scan.id,
            "alignment": scan.alignment.tolist(),
            "lacks": scan.lacks,
            "objects": [_labelled_entry(item) for item in scan.objects],
        },
    }


def _object_entry(item: Instance) -> Json:
    probs, oriented = item.label_probs, item.oriented
    return {
        "id": int(item.id),
        "label": item.label,
        "caption": item.caption,
        "score": float(item.score),
        "box": _plain(item.box),
        "turned": oriented
        and dict(zip(("center", "size", "axes"), map(_plain, oriented), strict=True)),
        "heading": _plain(item.heading),
        "rgb": _plain(item.rgb),
        "label_chances": probs and {label: float(share) for label, share in probs.items()},
    }


def _labelled_entry(item: ScanObject) -> Json:
    return {
        "id": int(item.id),
        "label": item.label,
        "nyu40id": None if item.nyu40id is None else int(item.nyu40id),
        "box": _plain([*item.center, *item.size]) if item.has_box else None,
        "heading": _plain(item.heading),
    }


def _plain(numbers: Any) -> Any:
    return None if numbers is None else np.asarray(numbers, dtype=np.float64).tolist()


def _arrays(room: Room) -> dict[str, np.ndarray]:
    scan, source, mesh = room.scan, room.source, room.mesh
    arrays = {
        "scan/points": scan.points,
        "scan/colors": scan.colors,
        "scan/normals": scan.normals,
        "scan/object_ids": scan.object_ids,
        "scan/vote2cap_normals": scan.features.get(VOTE2CAP_NORMAL),
    }
    for name, cloud in (("source", source), ("mesh", mesh)):
        if cloud is not None:
            arrays[f"{name}/points"], arrays[f"{name}/colors"] = cloud.points, cloud.colors
            arrays[f"{name}/triangles"] = cloud.triangles.astype(np.int32)
    if mesh is not None and mesh.textures is not None:
        arrays["mesh/uv"], arrays["mesh/tints"] = mesh.textures.uv, mesh.textures.tints
        arrays["mesh/image_of_face"] = mesh.textures.image_of_face.astype(np.int32)
    for item in room.instances:
        if item.own_points is not None:
            arrays[f"objects/{item.id}"] = item.own_points.astype(np.int32)
    return {name: array for name, array in arrays.items() if array is not None}


def _room(header: Json, archive: Archive, path: Path) -> Room:
    scan, source = _scan(header["scan"], archive), _cloud("source", archive)
    check_limit(len(_typed(header, "objects", list)), "objects", path)
    given = range(len((source or scan).points))
    instances = tuple(_instance(entry, archive, given) for entry in header["objects"])
    require(len({item.id for item in instances}) == len(instances), "an id is used twice")
    floors = _numbers(header, "floors", len(header["floors"]))
    require((np.diff(floors) > 0).all(), "its floors are out of order")
    return Room(
        path=path,
        name=_typed(header, "name", str),
        scan=scan,
        frame=_frame(header["frame"]),
        warnings=_texts(header, "warnings"),
        steps=_texts(header, "steps"),
        source=source,
        mesh=_cloud("mesh", archive),
        instances=instances,
        origin=_typed(header, "origin", str),
        floors=tuple(floors.tolist()),
        next_id=_id(header, "next_id"),
        is_saved=True,
        ancestors=(_checksum(archive.header),),
    )


def _frame(entry: Json) -> Frame:
    require(entry["up"] in UPRIGHT and entry["units"] in METRES_PER_UNIT, "unknown up or units")
    alignment, scale = _numbers(entry, "alignment", 4, 4), float(_numbers(entry, "scale"))
    require(scale > 0 and np.linalg.det(alignment) > 0, "its frame has no inverse")
    return Frame(entry["up"], entry["units"], alignment, scale)


def _scan(entry: Json, archive: Archive) -> Scan:
    points = archive.read("scan/points", "f", None, 3)
    require(len(points) and np.isfinite(points).all(), "scan/points is empty or not finite")
    normals = archive.optional("scan/vote2cap_normals", "f", len(points), 3)
    return Scan(
        id=_typed(entry, "id", str),
        points=points,
        colors=archive.read("scan/colors", "u", len(points), 3),
        normals=archive.read("scan/normals", "f", len(points), 3),
        object_ids=archive.read("scan/object_ids", "i", len(points)),
        objects=tuple(map(_labelled_object, _typed(entry, "objects", list))),
        alignment=_numbers(entry, "alignment", 4, 4),
        lacks=_texts(entry, "lacks"),
        features={} if normals is None else {VOTE2CAP_NORMAL: normals},
    )


def _labelled_object(entry: Json) -> ScanObject:
    has_box = entry["box"] is not None
    center, size = (_box(entry) if has_box else np.zeros(6)).reshape(2, 3)
    label, nyu40id = _typed(entry, "label", str, NoneType), _typed(entry, "nyu40id", int, NoneType)
    return ScanObject(_id(entry, "id"), label, nyu40id, center, size, has_box, _heading(entry))


def _cloud(name: str, archive: Archive) -> Cloud | None:
    points = archive.optional(f"{name}/points", "fiu", None, 3)
    if points is None:
        return None
    triangles = archive.indices(f"{name}/triangles", range(len(points)), None, 3)
    cloud = Cloud(points, archive.optional(f"{name}/colors", "u", len(points), 3), None, triangles)
    if f"{name}/uv" not in archive:
        return cloud
    images, faces = archive.images(), len(triangles)
    numbers = archive.indices(f"{name}/image_of_face", range(NO_IMAGE, len(images)), faces)
    uv = archive.read(f"{name}/uv", "f", faces, 3, 2)
    tints = archive.optional(f"{name}/tints", "f", faces, 3, 3)
    return replace(cloud, textures=Textures(images, numbers, uv, tints))


def _instance(entry: Json, archive: Archive, given: range) -> Instance:
    own, probs = f"objects/{_id(entry, 'id')}", _typed(entry, "label_chances", dict, NoneType)
    return Instance(
        box=_box(entry),
        label=_typed(entry, "label", str),
        caption=_typed(entry, "caption", str),
        score=float(_numbers(entry, "score")),
        id=entry["id"],
        rgb=None if entry["rgb"] is None else tuple(_numbers(entry, "rgb", 3).tolist()),
        label_probs=probs and {label: float(_numbers(probs, label)) for label in probs},
        heading=_heading(entry),
        own_points=archive.indices(own, given, None) if own in archive else None,
        oriented=None if entry["turned"] is None else _oriented_box(entry["turned"]),
    )


def _oriented_box(entry: Json) -> OrientedBox:
    size, axes = _numbers(entry, "size", 3), _numbers(entry, "axes", 3, 3)
    is_box = (size >= 0).all() and np.allclose(axes @ axes.T, np.eye(3), atol=0.01)
    require(is_box, f"turned is {entry!r:.60}")
    return OrientedBox(_numbers(entry, "center", 3), size, axes)


def _box(entry: Json) -> np.ndarray:
    box = _numbers(entry, "box", 6)
    require((box[3:] >= 0).all(), f"box is {entry['box']!r:.60}")
    return box


def _heading(entry: Json) -> float | None:
    return None if entry["heading"] is None else float(_numbers(entry, "heading"))


def _id(entry: Json, key: str) -> int:
    require(0 <= _typed(entry, key, int) < 2**31, f"{key} is {entry[key]!r:.60}")
    return entry[key]


def _texts(entry: Json, key: str) -> tuple[str, ...]:
    texts = _typed(entry, key, list)
    require(all(isinstance(text, str) for text in texts), f"{key} is {texts!r:.60}")
    return tuple(texts)


def _typed(entry: Json, key: str, *kinds: type) -> Any:
    require(type(entry[key]) in kinds, f"{key} is {entry[key]!r:.60}")
    return entry[key]


def _numbers(entry: Json, key: str, *shape: int) -> np.ndarray:
    array = np.array(entry[key])
    fits = array.shape == shape and array.dtype.kind in "fi" and np.isfinite(array).all()
    if not fits:
        raise ValueError(f"{key} is {entry[key]!r:.60}")
    return array.astype(np.float64)
