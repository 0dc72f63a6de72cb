"""What the two inferencers share: going through scans, and writing results."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet3d.structures import DepthInstance3DBoxes, Det3DDataSample
from mmengine import Config
from mmengine.dataset import pseudo_collate
from mmengine.structures import InstanceData

from mmlang3d.io.formats.ply import write_ply
from mmlang3d.preparation.own_scan import OwnScan
from mmlang3d.structures import boxes_of
from mmlang3d.structures.frame import UPRIGHT
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import PathLike, write_json
from mmlang3d.utils.log import logger
from mmlang3d.visualization import DrawnBox, Picture
from mmlang3d.zoo.index import SHIPPED_FOLDER

from .inputs import Scans, ScanSource, folder_names, scan_sources
from .loading import load_model

RESULT_VERSION = 1
GENERATED_NOTE = (
    "This checkpoint has only seen generated rooms. On a real scan, expect it to be mostly wrong."
)
Result = dict[str, Any]
Panels = dict[str, Sequence[DrawnBox]]


class ScanInferencer:
    """Built and called as MMDetection3D's inferencers are, but it loads checkpoints safely.

    Args:
        model: a config or its path; needed only for a model with parts that are not ours.
        weights: a checkpoint, a work folder, or a name that ``mmlang3d zoo list`` prints.
        device: by default a GPU, if there is one.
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
        is_toy = (
            self.loaded.knows_only_generated_rooms and self.loaded.path.parent != SHIPPED_FOLDER
        )
        self.notes = [GENERATED_NOTE] if is_toy else []
        self._said: set[str] = set()

    def _batch(self, *packed: dict[str, Any]) -> dict[str, Any]:
        return self.model.data_preprocessor(pseudo_collate(list(packed)), False)

    def _read(self, source: ScanSource, reading: dict[str, Any]) -> OwnScan:
        own = source.read(**reading)
        if own.steps:
            logger.info("%s: %s. Results are in its own frame.", own.path, ", ".join(own.steps))
        for warning in own.warnings:
            logger.warning("%s: %s", own.path, warning)
        return own

    def _warn(self, notes: Iterable[str]) -> None:
        for note in notes:
            if note not in self._said:
                logger.warning("%s", note)
                self._said.add(note)

    def _run(
        self,
        inputs: Scans,
        predict: Callable[[OwnScan], tuple[Result, Panels]],
        out_dir: PathLike | None,
        pictures: bool,
        reading: dict[str, Any],
        return_datasamples: bool = False,
    ) -> dict[str, list[Any]]:
        """Among several scans, a bad one goes into ``failures`` and stops no other."""
        sources, several = scan_sources(inputs)
        output: dict[str, list[Any]] = {"predictions": [], "visualization": [], "failures": []}
        for source, name in zip(sources, folder_names([s.path for s in sources]), strict=True):
            try:
                own = self._read(source, reading)
                found, panels = predict(own)
            except (UserError, OSError) as error:
                if not several:
                    raise
                logger.error("%s", error)
                output["failures"].append(str(error))
                continue
            notes = [*found.pop("warnings", ()), *self.notes]
            self._warn(notes)
            result = self._heading(own, notes) | found
            output["predictions"] += self._data_samples(result) if return_datasamples else [result]
            if out_dir:
                folder = Path(out_dir, name if several else "")
                write_json(folder / "result.json", result, indent=1)
                output["visualization"] += _write_pictures(own, panels, folder) if pictures else []
        return output

    def _heading(self, own: OwnScan, notes: list[str]) -> Result:
        return {
            "format_version": RESULT_VERSION,
            "scan": str(own.path),
            "checkpoint": self.loaded.name,
            "warnings": [*own.warnings, *notes],
            "frame": {
                "name": "input",
                "up": own.frame.up,
                "units": own.frame.units,
                "scale": own.frame.scale,
                "steps": list(own.steps),
                "to_model": own.frame.matrix.tolist(),
            },
        }

    def _data_samples(self, result: Result) -> list[Det3DDataSample]:
        """MMDetection3D's boxes need z up, so they are in the input's frame set upright."""
        upright, classes = UPRIGHT[result["frame"]["up"]], self.loaded.classes
        meta = {key: value for key, value in result.items() if key not in ("objects", "queries")}
        samples = []
        for query in result.get("queries", [result]):
            objects = query["objects"]
            rows = [
                [*upright @ o["center"], *np.abs(upright) @ o["size"], o["yaw"]] for o in objects
            ]
            found = InstanceData(
                bboxes_3d=DepthInstance3DBoxes(np.reshape(rows, (-1, 7)), origin=(0.5, 0.5, 0.5)),
                corners=np.reshape([o["corners"] for o in objects], (-1, 8, 3)),
                scores_3d=torch.tensor([o["score"] for o in objects]),
                labels_3d=torch.tensor(
                    [classes.index(o["label"]) if o["label"] in classes else -1 for o in objects],
                    dtype=torch.long,
                ),
                captions=[o["caption"] for o in objects],
            )
            if "matches" in query:
                found.object_ids = torch.tensor([o["id"] for o in objects])
                found.is_match = torch.tensor([o["id"] in query["matches"] for o in objects])
            own_meta = {key: query.get(key, value) for key, value in meta.items()}
            samples.append(Det3DDataSample(metainfo=own_meta, pred_instances_3d=found))
        return samples


def true_boxes(own: OwnScan) -> list[DrawnBox]:
    """The scan's labelled objects, if it has any, without its walls, floor and ceiling."""
    objects = [
        item
        for item in own.scan.objects
        if item.has_box and item.label not in ("wall", "floor", "ceiling")
    ]
    rows = zip(boxes_of(objects), objects, strict=True)
    return [DrawnBox(box, item.label or f"object {item.id}") for box, item in rows]


def picture_of(own: OwnScan, panels: Panels) -> Picture:
    return Picture(own.name, own.scan.points, own.scan.colors, panels, own.scan.normals, own.mesh)


def _write_pictures(own: OwnScan, panels: Panels, folder: Path) -> list[Path]:
    from mmlang3d.visualization.page import save_html  # late: plotly is slow to import
    from mmlang3d.visualization.still import save_png

    if (folder / "scene_points.ply").resolve() == own.path.resolve():
        raise UserError(f"{own.path} would be overwritten. Choose another output folder.")
    picture = picture_of(own, panels)
    save_png(picture, folder / "scene.png")
    save_html(picture, folder / "scene.html")
    write_ply(folder / "scene_points.ply", own.frame.to_input(own.scan.points), own.scan.colors)
    return [folder / "scene.png", folder / "scene.html"]
