"""A user's few labelled scans, among generated rooms that keep the other classes in practice."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmdet3d.registry import DATASETS

from mmlang3d.io.scans import ScanFolder
from mmlang3d.structures import Scan
from mmlang3d.structures.classes import class_indices, plain_label

from .scene_datasets import ScanNetDetectionDataset


def with_own_classes(classes: Sequence[str], store: str) -> tuple[str, ...]:
    """The ``classes``, and after them every other label of the scans in ``store``.

    A config calls it as it is read, so a missing store is left for the dataset to report.
    """
    if not Path(store).is_dir():
        return tuple(classes)
    scans = ScanFolder(store)
    objects = (item for scan_id in scans.stored_ids() for item in scans.objects(scan_id))
    labels = {plain_label(item.label) for item in objects if item.label and item.has_box}
    return (*classes, *sorted(labels - class_indices(classes).keys()))


@DATASETS.register_module()
class RehearsalDataset(ScanNetDetectionDataset):
    """A store's scans, and generated rooms for rehearsal. Without those, a detector forgets
    every class that a few scans lack. The scans are repeated to make up at least half of an epoch.

    Args:
        generated_rooms: how many. Each is generated when it is first drawn, and kept in memory.
    """

    def __init__(self, generated_rooms: int = 60, **kwargs: Any) -> None:
        self.generated_rooms = generated_rooms
        self._generated: dict[int, Scan] = {}
        super().__init__(**kwargs)

    def load_data_list(self) -> list[dict[str, Any]]:
        own = super().load_data_list()
        generated = [
            {"scan_id": f"generated{seed}", "scan_path": f"generated{seed}", "seed": seed}
            for seed in range(self.generated_rooms)
        ]
        entries = own * max(1, math.ceil(len(generated) / len(own))) + generated
        self._metainfo["rows"] = len(entries)
        return entries

    def prepare_data(self, idx: int) -> Any:
        # Late, or every start would load the room generator.
        from mmlang3d.synthetic.export import generate_furnished_room

        info = self.get_data_info(idx)
        if (seed := info.pop("seed", None)) is not None:
            if seed not in self._generated:
                self._generated[seed] = generate_furnished_room(np.random.default_rng(seed)).scan
            info["scan"] = self._generated[seed]
        return self.pipeline(info)
