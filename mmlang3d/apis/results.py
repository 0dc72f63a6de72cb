"""What a call of an inferencer returns and writes. docs/inference.md gives the format."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet3d.structures import DepthInstance3DBoxes, Det3DDataSample
from mmengine.structures import InstanceData

from mmlang3d.explorer.pictures import picture_of
from mmlang3d.io.formats.ply import write_ply
from mmlang3d.io.saved_room import SUFFIX, check_room_replaceable, write_room
from mmlang3d.io.sources import ScanSource
from mmlang3d.structures.frame import UPRIGHT
from mmlang3d.structures.room import Answer, Room
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import PathLike, check_writable, write_json
from mmlang3d.utils.log import logger
from mmlang3d.visualization.page import save_html

from .inputs import Scans, scan_sources
from .loading import LoadedModel
from .output_folder import PICTURE_FILES, RESULT_FILE, OutputFolder

RESULT_VERSION = 1


class Results:
    """Gathers the ``output`` of one call, scan by scan. The arguments are those of that call."""

    def __init__(
        self,
        inputs: Scans,
        loaded: LoadedModel,
        out_dir: PathLike | None,
        pictures: bool,
        as_samples: bool,
        save: PathLike | None,
        boxes: object = None,
    ) -> None:
        self.sources, self._several = scan_sources(inputs)
        self._loaded, self._pictures, self._as_samples = loaded, pictures, as_samples
        paths = [source.path for source in self.sources]
        names = _folder_names(paths) if self._several else [""]
        self._name_of = dict(zip(self.sources, names, strict=True))
        self._out_dir, self._folder = Path(out_dir or ""), None
        if out_dir:
            files = (RESULT_FILE, *(PICTURE_FILES if pictures else ()))
            read = [*paths, Path(boxes)] if isinstance(boxes, str | OsPath) else paths
            self._folder = OutputFolder(self._out_dir, names, files, read)
        self._save_paths = {
            source: Path(save, name and name + SUFFIX)
            for source, name in self._name_of.items()
            if save
        }
        for source, path in self._save_paths.items():
            check_savable(path, source.path)
        self.output: dict[str, list[Any]] = {"predictions": [], "visualization": [], "failures": []}

    @contextmanager
    def passing_over_bad_scans(self) -> Iterator[None]:
        """Among several scans, a bad one goes into ``failures`` and stops no other."""
        try:
            yield
        except (UserError, OSError) as error:
            if not self._several:
                raise
            logger.error("%s", error)
            self.output["failures"].append(str(error))

    def add(
        self, source: ScanSource, room: Room, notes: Sequence[str], answers: Sequence[Answer] = ()
    ) -> None:
        """``notes`` are the warnings about the models."""
        result = _result(room, answers, self._loaded.name, notes)
        name = self._name_of[source]
        if self._save_paths:
            write_room(room, self._save_paths[source])
        if self._folder:
            with self._folder.writing(name) as folder:
                write_json(folder / RESULT_FILE, result, indent=1)
                drawn = _write_pictures(room, answers, folder) if self._pictures else []
            self.output["visualization"] += [self._out_dir / name / path.name for path in drawn]
        if self._as_samples:
            self.output["predictions"] += _data_samples(result, self._loaded.classes)
        else:
            self.output["predictions"].append(result)


def check_savable(path: Path, scan: Path) -> None:
    """A run may replace only a room that another run left, and that nobody has corrected."""
    if path.resolve() == scan.resolve():
        raise UserError(f"{path} is the input, and would be overwritten. Choose another name.")
    check_writable(path)
    check_room_replaceable(path)


def _result(
    room: Room, answers: Sequence[Answer], checkpoint: str, notes: Sequence[str]
) -> dict[str, Any]:
    heading = {
        "format_version": RESULT_VERSION,
        "scan": str(room.path),
        "checkpoint": checkpoint,
        "warnings": [*room.warnings, *notes],
        "frame": {
            "name": "input",
            "up": room.frame.up,
            "units": room.frame.units,
            "scale": room.frame.scale,
            "steps": list(room.steps),
            "to_model": room.frame.matrix.tolist(),
        },
    }
    if answers:
        first = copy.deepcopy(answers[0])
        return {**heading, "candidates": room.origin, **first, "queries": list(answers)}
    return {**heading, "objects": room.objects}


def _data_samples(result: dict[str, Any], classes: Sequence[str]) -> list[Det3DDataSample]:
    """MMDetection3D's boxes need z up, so they are in the input's frame set upright."""
    upright = UPRIGHT[result["frame"]["up"]]
    meta = {key: value for key, value in result.items() if key not in ("objects", "queries")}
    samples = []
    for query in result.get("queries", [result]):
        objects = query["objects"]
        rows = [[*upright @ o["center"], *np.abs(upright) @ o["size"], o["yaw"]] for o in objects]
        found = InstanceData(
            bboxes_3d=DepthInstance3DBoxes(np.reshape(rows, (-1, 7)), origin=(0.5, 0.5, 0.5)),
            corners=np.reshape([o["corners"] for o in objects], (-1, 8, 3)),
            scores_3d=torch.tensor([o["score"] for o in objects]),
            labels_3d=torch.tensor(
                [classes.index(o["label"]) if o["label"] in classes else -1 for o in objects],
                dtype=torch.long,
            ),
            captions=[o["caption"] for o in objects],
            object_ids=torch.tensor([o["id"] for o in objects], dtype=torch.long),
        )
        if "matches" in query:
            found.is_match = torch.tensor([o["id"] in query["matches"] for o in objects])
        own_meta = {key: query.get(key, value) for key, value in meta.items()}
        samples.append(Det3DDataSample(metainfo=own_meta, pred_instances_3d=found))
    return samples


def _write_pictures(room: Room, answers: Sequence[Answer], folder: Path) -> list[Path]:
    from mmlang3d.visualization.still import save_png  # late: matplotlib is slow to import

    png, page, points = (folder / name for name in PICTURE_FILES)
    picture = picture_of(room, answers)
    save_png(picture, png)
    save_html(picture, page)
    write_ply(points, room.frame.to_input(room.scan.points), room.scan.colors)
    return [png, page]


def _folder_names(paths: list[Path]) -> list[str]:
    """Each scan's stem, lengthened where two would share a folder."""
    stems = Counter(path.stem for path in paths)
    names = [path.stem if stems[path.stem] == 1 else path.name for path in paths]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name}-{n}" for n, name in enumerate(names)]
