"""Furniture models from Sweet Home 3D's ``.sh3f`` libraries, which are zip files of OBJ meshes."""

from __future__ import annotations

import io
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from mmlang3d.utils.errors import DataError, MissingDataError
from mmlang3d.utils.files import DEBIAN_FURNITURE

from .solids import MAIN, TRIM, Solid, stretched

_CATALOG = "PluginFurnitureCatalog.properties"
# From y up and facing +z, to z up and facing +y.
_UPRIGHT = np.array([[-1.0, 0, 0], [0, 0, 1], [0, 1, 0]])
_FINEST_DETAIL = 0.015  # metres


@dataclass(frozen=True)
class Model:
    """One entry of a library. ``size`` is width, depth and height in metres."""

    archive: Path
    member: str
    size: tuple[float, ...]
    rotation: tuple[float, ...]
    author: str
    licence: str


@cache
def read_library(folder: Path) -> dict[str, Model]:
    """The models of every ``.sh3f`` file in ``folder``, by id, such as "Scopia#bed1"."""
    archives = sorted(folder.glob("*.sh3f"))
    if not archives:
        raise MissingDataError(
            f"{folder} holds no .sh3f furniture library. On Debian or Ubuntu, "
            f"`apt install sweethome3d-furniture` puts five into {DEBIAN_FURNITURE}."
        )
    models: dict[str, Model] = {}
    for archive in archives:
        try:
            models |= _read_catalog(archive)
        except (zipfile.BadZipFile, KeyError, ValueError) as error:
            raise DataError(f"{archive}: not a Sweet Home 3D library: {error!r}") from None
    return models


def _read_catalog(archive: Path) -> dict[str, Model]:
    with zipfile.ZipFile(archive) as files:
        text = files.read(_CATALOG).decode("latin-1")  # the encoding of Java's properties
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, number, value in re.findall(r"(?m)^(\w+)(?:#(\d+))?=(.*?)\r?$", text):
        entries[number][key] = value
    licence = entries.pop("", {}).get("license", "not stated")
    return {
        entry["id"]: Model(
            archive,
            entry["model"].lstrip("/"),
            tuple(float(entry[side]) / 100 for side in ("width", "depth", "height")),
            tuple(map(float, entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split())),
            entry.get("creator", "not stated"),
            licence,
        )
        for entry in entries.values()
        if "id" in entry
    }


@cache
def solids_of(model: Model) -> list[Solid]:
    """One solid for each material, at the model's own size. The largest takes the main colour."""
    import trimesh

    with zipfile.ZipFile(model.archive) as files:
        lines = files.read(model.member).decode("latin-1").splitlines()
    # Without texture coordinates and normals, trimesh reads the faces many times faster.
    kept = "\n".join(line for line in lines if line.startswith(("v ", "f ", "usemtl ")))
    shape = io.StringIO(re.sub(r"/\S*", "", kept))
    scene = trimesh.load_scene(shape, file_type="obj", process=False, skip_materials=True)
    parts = sorted(scene.geometry.values(), key=lambda part: -part.area)
    rotation = _UPRIGHT @ np.reshape(model.rotation, (3, 3))
    solids = [
        Solid(part.vertices @ rotation.T, np.asarray(part.faces), TRIM if rank else MAIN)
        for rank, part in enumerate(parts)
    ]
    simplified = [_simplified(solid) for solid in stretched(solids, model.size)]
    return [solid for solid in simplified if len(solid.faces)]


def _simplified(solid: Solid) -> Solid:
    """Merge the vertices that a scanner could not tell apart."""
    voxels = np.rint(solid.vertices / _FINEST_DETAIL).astype(np.int64)
    _, first, merged = np.unique(voxels, axis=0, return_index=True, return_inverse=True)
    faces = np.unique(np.sort(merged.ravel()[solid.faces], axis=1), axis=0)
    has_area = (np.diff(faces, axis=1) > 0).all(axis=1)
    return Solid(solid.vertices[first], faces[has_area], solid.material)
