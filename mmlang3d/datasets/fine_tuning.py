"""The classes of a detector that is fine-tuned on a user's own scans."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from mmlang3d.io.scans import ScanFolder
from mmlang3d.structures.classes import class_indices, plain_label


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
