"""Box and describe every object of a user's scan."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from mmdet3d.registry import INFERENCERS
from mmengine import Config

from mmlang3d.inventory import EditableRoom
from mmlang3d.io.sources import ScanSource
from mmlang3d.preparation.canonical_frame import log_preparation, prepare
from mmlang3d.utils.files import PathLike

from .detector import Detector
from .fingerprints import given_options, loaded_fingerprint
from .inputs import OneScan, Scans, one_source
from .results import Results, Task


@INFERENCERS.register_module()
class CaptionInferencer:
    """``CaptionInferencer()("room.ply", out_dir="out")``.

    Args:
        model: a config or its path; needed only for a model with parts that are not ours.
        weights: a checkpoint of CAC or of an indoor MMDetection3D detector, or its name; by default
            the starter's.
        device: by default a GPU, if there is one.
    """

    def __init__(
        self,
        model: Config | PathLike | None = None,
        weights: PathLike | None = None,
        device: str | None = None,
    ) -> None:
        self.detector = Detector(model, weights, device)
        self.loaded, self.model = self.detector.loaded, self.detector.model

    def __call__(
        self,
        inputs: Scans,
        out_dir: PathLike | None = None,
        pred_score_thr: float = 0.0,
        pictures: bool = True,
        *,
        batch_size: int = 1,
        return_datasamples: bool = False,
        save: PathLike | None = None,
        workers: int | None = None,
        **reading: Any,
    ) -> dict[str, list[Any]]:
        """``predictions`` has each scan's result, and ``visualization`` its pictures.

        Args:
            inputs: a scan or saved room, a folder of them, an array of points, or a list of those.
            out_dir: where to write the results; by default nowhere.
            pred_score_thr: boxes with a lower score are left out.
            pictures: with ``out_dir``, draw them too.
            batch_size: how many views of a scan the model reads at once, where they are as large.
            return_datasamples: give ``Det3DDataSample`` objects as the predictions.
            save: where to keep the room too: a file, or for several scans a folder.
            workers: how many of several scans are worked on at once; by default one for each core.
            reading: ``up``, ``units``, ``align``, ``scale`` and ``columns``, as for
                ``read_own_scan``.
        """
        columns = reading.pop("columns", None)

        def work(source: ScanSource, points: Any) -> tuple[EditableRoom, list[Any], list[str]]:
            room = self._room(source, points, pred_score_thr, batch_size, reading)
            return room, [], self.loaded.notes

        def settings() -> Any:
            return loaded_fingerprint(self.loaded), pred_score_thr, given_options(reading)

        results = Results(inputs, self.loaded, out_dir, pictures, save)
        return results.run(Task(work, settings, columns), workers, return_datasamples)

    def room(
        self,
        scan: OneScan,
        pred_score_thr: float = 0.0,
        *,
        batch_size: int = 1,
        columns: str | None = None,
        **framing: Any,
    ) -> EditableRoom:
        """Read and detect one scan, or open a saved room. The arguments are as for a call."""
        source = one_source(scan)
        return self._room(source, source.read(columns), pred_score_thr, batch_size, framing)

    def _room(
        self,
        source: ScanSource,
        points: Any,
        pred_score_thr: float,
        batch_size: int,
        framing: dict[str, Any],
    ) -> EditableRoom:
        room = prepare(points, source, **framing)
        log_preparation(room)
        if room.is_saved:
            kept = tuple(item for item in room.instances if item.score >= pred_score_thr)
            room = replace(room, instances=kept, next_id=room.free_id)
        else:
            room = self.detector.detect(room, batch_size, pred_score_thr)
        return EditableRoom.of(room)
