"""What the two inferencers share: finding scans, and writing results."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine import Config
from mmengine.dataset import pseudo_collate
from plyfile import PlyData, PlyElement

from mmlang3d.io.own_scan import OwnScan, is_scannet_folder, read_own_scan, scans_in
from mmlang3d.structures import boxes_of
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import PathLike, atomic_path, write_json
from mmlang3d.visualization import DrawnBox, Picture

from .loading import load_model

RESULT_VERSION = 1
GENERATED_NOTE = (
    "This checkpoint has only seen generated rooms. On a real scan, expect it to be mostly wrong."
)
_VERTEX = np.dtype(
    [*((axis, "f8") for axis in "xyz"), *((c, "u1") for c in ("red", "green", "blue"))]
)
Scans = PathLike | Sequence[PathLike]
Result = dict[str, Any]
Panels = dict[str, Sequence[DrawnBox]]


class ScanInferencer:
    """Built and called as MMDetection3D's inferencers are, but it loads checkpoints safely.

    Args:
        model: a config or its path; needed only for a model with parts that are not ours.
        weights: a checkpoint, or a work folder.
    """

    def __init__(
        self,
        model: Config | PathLike | None = None,
        weights: PathLike | None = None,
        device: str | None = None,
    ) -> None:
        if weights is None:
            raise UserError("Give a checkpoint as `weights`.")
        self.loaded = load_model(weights, model, device)
        self.model = self.loaded.model
        self.notes = [GENERATED_NOTE] if self.loaded.knows_only_generated_rooms else []

    def _batch(self, packed: dict[str, Any]) -> dict[str, Any]:
        return self.model.data_preprocessor(pseudo_collate([packed]), False)

    def _run(
        self,
        inputs: Scans,
        predict: Callable[[OwnScan], tuple[Result, Panels]],
        out_dir: PathLike | None,
        pictures: bool,
        reading: dict[str, Any],
    ) -> dict[str, list[Any]]:
        """Among several scans, a bad one goes into ``failures`` and stops no other."""
        paths, several = _scan_paths(inputs)
        output: dict[str, list[Any]] = {"predictions": [], "visualization": [], "failures": []}
        said: set[str] = set()
        for path, name in zip(paths, _folder_names(paths), strict=True):
            try:
                own = read_own_scan(path, **reading)
                for warning in own.warnings:
                    logging.getLogger("mmlang3d").warning("%s: %s", path, warning)
                found, panels = predict(own)
            except (UserError, OSError) as error:
                if not several:
                    raise
                logging.getLogger("mmlang3d").error("%s", error)
                output["failures"].append(str(error))
                continue
            for note in (note for note in self.notes if note not in said):
                logging.getLogger("mmlang3d").warning("%s", note)
            said.update(self.notes)
            output["predictions"].append(result := self._heading(own) | found)
            if out_dir:
                folder = Path(out_dir, name if several else "")
                write_json(folder / "result.json", result, indent=1)
                output["visualization"] += _write_pictures(own, panels, folder) if pictures else []
        return output

    def _heading(self, own: OwnScan) -> Result:
        return {
            "format_version": RESULT_VERSION,
            "scan": str(own.path),
            "checkpoint": str(self.loaded.path),
            "warnings": [*own.warnings, *self.notes],
            "frame": {
                "name": "input",
                "up": own.frame.up,
                "units": own.frame.units,
                "to_model": own.frame.matrix.tolist(),
            },
        }


def truth_panel(own: OwnScan) -> Panels:
    """The scan's labelled objects, if it has any, without its walls, floor and ceiling."""
    objects = [
        item
        for item in own.scan.objects
        if item.has_box and item.label not in ("wall", "floor", "ceiling")
    ]
    rows = zip(boxes_of(objects), objects, strict=True)
    drawn = [DrawnBox(box, item.label or f"object {item.id}") for box, item in rows]
    return {"Truth": drawn} if drawn else {}


def _scan_paths(inputs: Scans) -> tuple[list[Path], bool]:
    if isinstance(inputs, list | tuple):
        return [path for item in inputs for path in _scan_paths(item)[0]], True
    path = Path(str(inputs))
    if path.is_dir() and not is_scannet_folder(path):
        return scans_in(path), True
    return [path], False


def _folder_names(paths: list[Path]) -> list[str]:
    """Each scan's stem, lengthened where two would share a folder."""
    stems = Counter(path.stem for path in paths)
    names = [path.stem if stems[path.stem] == 1 else path.name for path in paths]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name}-{n}" for n, name in enumerate(names)]


def _write_pictures(own: OwnScan, panels: Panels, folder: Path) -> list[Path]:
    from mmlang3d.visualization.page import save_html
    from mmlang3d.visualization.still import save_png

    scan = own.scan
    picture = Picture(own.name, scan.points, scan.colors, panels, scan.normals)
    save_png(picture, folder / "scene.png")
    save_html(picture, folder / "scene.html")
    columns = [*own.frame.to_input(scan.points).T, *scan.colors.T]
    vertices = np.rec.fromarrays(columns, dtype=_VERTEX)
    with atomic_path(folder / "scene_points.ply") as scratch:
        if (folder / "scene_points.ply").resolve() == own.path.resolve():
            raise UserError(f"{own.path} would be overwritten. Choose another output folder.")
        PlyData([PlyElement.describe(vertices, "vertex")]).write(str(scratch))
    return [folder / "scene.png", folder / "scene.html"]
