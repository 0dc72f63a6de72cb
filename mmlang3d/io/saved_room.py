"""A saved room: one zip file with its points, frame and objects. docs/rooms.md gives the layout.

Every key is spelled out here, so that a change to the classes cannot change the format unseen.
"""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from mmlang3d.geometry.oriented_boxes import OrientedBox
from mmlang3d.structures import Scan, ScanObject
from mmlang3d.structures.cloud import NO_IMAGE, Cloud, Textures
from mmlang3d.structures.frame import METRES_PER_UNIT, UPRIGHT, Frame
from mmlang3d.structures.room import Instance, Room
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.files import atomic_path, check_replaceable
from mmlang3d.utils.limits import check_limit

from .formats.png_images import PngImages
from .text import parse_json, require_scan_file

FORMAT_VERSION = 1
SUFFIX = ".room"
_HEADER = "mmlang3d-room.json"
_IMAGE = "mesh/images/{}.png"
_NAME_OFFSET = 30  # in a zip file, of its first member's name
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, OSError)

Json = dict[str, Any]


def names_room(path: Path) -> bool:
    """Whether it is to be read as a saved room, and not as a scan."""
    return is_saved_room(path) or (path.suffix == SUFFIX and not path.is_dir())


def is_saved_room(path: Path) -> bool:
    """By its first bytes, so under any name, and even if it is cut short."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(_NAME_OFFSET + len(_HEADER))
    return start.startswith(b"PK") and start.endswith(_HEADER.encode())


def write_room(room: Room, path: Path) -> None:
    """Write atomically, over nothing but a saved room. Equal rooms give equal bytes."""
    check_room_replaceable(path)
    header, arrays = json.dumps(_header(room), allow_nan=False), _arrays(room)
    textures = room.mesh and room.mesh.textures
    images = PngImages.of(textures.images, path).files if textures else []
    size = sum(array.nbytes for array in arrays.values()) + sum(map(len, images))
    check_limit(size, "bytes of scan", path)
    # A bare ZipInfo is dated 1980, so the clock leaves no trace.
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        for name, array in arrays.items():
            content = io.BytesIO()
            np.save(content, np.ascontiguousarray(array, array.dtype.newbyteorder("<")))
            method = zipfile.ZIP_STORED if array.dtype.kind == "f" else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), content.getvalue(), method, 1)
        for number, image in enumerate(images):
            archive.writestr(zipfile.ZipInfo(_IMAGE.format(number)), image)


def check_room_replaceable(path: Path) -> None:
    check_replaceable(path, "a saved room", is_saved_room)
    if is_saved_room(path) and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _read_header(archive, path)  # a later release's room holds more than this one knows


def read_room(path: Path) -> Room:
    if not is_saved_room(require_scan_file(path)):
        raise DataError(f"{path}: not a saved room. `mmlang3d infer ... --save FILE` writes one.")
    try:
        with zipfile.ZipFile(path) as archive:
            check_limit(sum(item.file_size for item in archive.infolist()), "bytes of scan", path)
            return _room(_read_header(archive, path), _Arrays(archive), path)
    except UserError:
        raise
    except (*_DAMAGE, MemoryError, AttributeError, RuntimeError) as error:
        raise DataError(
            f"{path}: this saved room is cut short or damaged: {error!s:.200}"
        ) from None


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
            "objects": [_truth_entry(item) for item in scan.objects],
        },
    }


def _object_entry(item: Instance) -> Json:
    chances, turned = item.label_probs, item.oriented
    return {
        "id": int(item.id),
        "label": item.label,
        "caption": item.caption,
        "score": float(item.score),
        "box": _plain(item.box),
        "turned": turned
        and {"center": _plain(turned[0]), "size": _plain(turned[1]), "axes": _plain(turned[2])},
        "heading": _plain(item.heading),
        "rgb": _plain(item.rgb),
        "label_chances": chances and {label: float(share) for label, share in chances.items()},
    }


def _truth_entry(item: ScanObject) -> Json:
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
        "scan/vote2cap_normals": scan.vote2cap_normals,
    }
    for name, cloud in (("source", source), ("mesh", mesh)):
        if cloud is not None:
            arrays[f"{name}/points"], arrays[f"{name}/colors"] = cloud.points, cloud.colors
            arrays[f"{name}/triangles"] = cloud.triangles.astype(np.int32)
    if mesh is not None and mesh.textures is not None:
        arrays["mesh/uv"] = mesh.textures.uv
        arrays["mesh/image_of_face"] = mesh.textures.image_of_face.astype(np.int32)
    for item in room.instances:
        if item.own_points is not None:
            arrays[f"objects/{item.id}"] = item.own_points.astype(np.int32)
    return {name: array for name, array in arrays.items() if array is not None}


class _Arrays:
    """The archive's arrays, each checked as it is read. None in a shape stands for any length."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._names = archive, set(archive.namelist())

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self._names

    def read(self, name: str, kinds: str, *shape: int | None) -> np.ndarray:
        # Read whole, since only then is its checksum compared.
        array = np.lib.format.read_array(io.BytesIO(self._archive.read(f"{name}.npy")))
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
        )
        _require(fits and array.dtype.kind in kinds, f"{name} is {array.dtype} {array.shape}")
        return array

    def optional(self, name: str, kinds: str, *shape: int | None) -> np.ndarray | None:
        return self.read(name, kinds, *shape) if name in self else None

    def images(self) -> PngImages:
        names = takewhile(self._names.__contains__, map(_IMAGE.format, count()))
        return PngImages(list(map(self._archive.read, names)), Path(str(self._archive.filename)))

    def indices(self, name: str, valid: range, *shape: int | None) -> np.ndarray:
        array = self.read(name, "i", *shape).astype(np.int64)
        is_valid = (array >= valid.start) & (array < valid.stop)
        _require(is_valid.all(), f"{name} has an index outside {valid}")
        return array


def _read_header(archive: zipfile.ZipFile, path: Path) -> Json:
    try:
        check_limit(archive.getinfo(_HEADER).file_size, "bytes of text", path)
        header = parse_json(archive.read(_HEADER).decode(), path)
        is_newer = header["format_version"] > FORMAT_VERSION
    except _DAMAGE as error:
        raise DataError(f"{path}: this saved room's header is damaged: {error!s:.200}") from None
    if is_newer:
        raise DataError(
            f"{path}: room format {header['format_version']} is newer than this release's "
            f"{FORMAT_VERSION}. Upgrade mmlang3d."
        )
    return header


def _room(header: Json, arrays: _Arrays, path: Path) -> Room:
    scan, source = _scan(header["scan"], arrays), _cloud("source", arrays)
    check_limit(len(header["objects"]), "objects", path)
    given = range(len((source or scan).points))
    instances = tuple(_instance(entry, arrays, given) for entry in header["objects"])
    _require(len({item.id for item in instances}) == len(instances), "an id is used twice")
    return Room(
        path=path,
        name=str(header["name"]),
        scan=scan,
        frame=_frame(header["frame"]),
        warnings=tuple(map(str, header["warnings"])),
        steps=tuple(map(str, header["steps"])),
        source=source,
        mesh=_cloud("mesh", arrays),
        instances=instances,
        origin=str(header["origin"]),
        floors=tuple(_numbers(header, "floors", len(header["floors"])).tolist()),
        next_id=int(header["next_id"]),
        is_saved=True,
    )


def _frame(entry: Json) -> Frame:
    _require(entry["up"] in UPRIGHT and entry["units"] in METRES_PER_UNIT, "unknown up or units")
    alignment, scale = _numbers(entry, "alignment", 4, 4), float(_numbers(entry, "scale"))
    _require(scale > 0 and np.linalg.det(alignment) > 0, "its frame has no inverse")
    return Frame(entry["up"], entry["units"], alignment, scale)


def _scan(entry: Json, arrays: _Arrays) -> Scan:
    points = arrays.read("scan/points", "f", None, 3)
    _require(len(points) and np.isfinite(points).all(), "scan/points is empty or not finite")
    return Scan(
        id=str(entry["id"]),
        points=points,
        colors=arrays.read("scan/colors", "u", len(points), 3),
        normals=arrays.read("scan/normals", "f", len(points), 3),
        object_ids=arrays.read("scan/object_ids", "i", len(points)),
        objects=tuple(map(_truth, entry["objects"])),
        alignment=_numbers(entry, "alignment", 4, 4),
        lacks=tuple(map(str, entry["lacks"])),
        vote2cap_normals=arrays.optional("scan/vote2cap_normals", "f", len(points), 3),
    )


def _truth(entry: Json) -> ScanObject:
    has_box = entry["box"] is not None
    center, size = (_numbers(entry, "box", 6) if has_box else np.zeros(6)).reshape(2, 3)
    return ScanObject(
        int(entry["id"]), entry["label"], entry["nyu40id"], center, size, has_box, entry["heading"]
    )


def _cloud(name: str, arrays: _Arrays) -> Cloud | None:
    points = arrays.optional(f"{name}/points", "fiu", None, 3)
    if points is None:
        return None
    triangles = arrays.indices(f"{name}/triangles", range(len(points)), None, 3)
    cloud = Cloud(points, arrays.optional(f"{name}/colors", "u", len(points), 3), None, triangles)
    if f"{name}/uv" not in arrays:
        return cloud
    images = arrays.images()
    numbers = arrays.indices(f"{name}/image_of_face", range(NO_IMAGE, len(images)), len(triangles))
    uv = arrays.read(f"{name}/uv", "f", len(triangles), 3, 2)
    return replace(cloud, textures=Textures(images, numbers, uv))


def _instance(entry: Json, arrays: _Arrays, given: range) -> Instance:
    own, turned, chances = f"objects/{entry['id']}", entry["turned"], entry["label_chances"]
    return Instance(
        box=_numbers(entry, "box", 6),
        label=str(entry["label"]),
        caption=str(entry["caption"]),
        score=float(_numbers(entry, "score")),
        id=int(entry["id"]),
        rgb=entry["rgb"] and tuple(_numbers(entry, "rgb", 3).tolist()),
        label_probs=chances and {label: float(share) for label, share in chances.items()},
        heading=None if entry["heading"] is None else float(_numbers(entry, "heading")),
        own_points=arrays.indices(own, given, None) if own in arrays else None,
        oriented=turned
        and OrientedBox(
            _numbers(turned, "center", 3),
            _numbers(turned, "size", 3),
            _numbers(turned, "axes", 3, 3),
        ),
    )


def _numbers(entry: Json, key: str, *shape: int) -> np.ndarray:
    array = np.array(entry[key], dtype=np.float64)
    _require(array.shape == shape and np.isfinite(array).all(), f"{key} is {entry[key]!r:.60}")
    return array


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
