"""Datasets whose samples are whole scans from the store."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from mmdet3d.registry import DATASETS
from mmengine.dataset import BaseDataset

from mmlang3d.io.annotations.descriptions import join_descriptions, references_by_scan
from mmlang3d.io.scannet.metadata import check_one_split, read_split
from mmlang3d.io.scans import ScanFolder
from mmlang3d.structures import CLASSES
from mmlang3d.utils.errors import MissingDataError


@DATASETS.register_module()
class ScanNetDetectionDataset(BaseDataset):
    """Scans with boxes in ScanRefer's 18 classes. Points are read by the pipeline, on demand.

    Args:
        data_root: what the other paths are relative to.
        store: the folder that ``tools/create_data.py`` wrote.
        split_file: the scan ids to use; by default every scan in the store.
        scan_ids: narrows the data to these scans.
    """

    METAINFO = {"classes": CLASSES}

    def __init__(
        self,
        data_root: str = "data",
        store: str = "scannet/store",
        split_file: str | None = None,
        scan_ids: Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        self.store = os.path.join(data_root, store)
        self.split_file = split_file and os.path.join(data_root, split_file)
        self.scan_ids = [scan_ids] if isinstance(scan_ids, str) else scan_ids
        super().__init__(data_root=data_root, data_prefix={}, **kwargs)

    def load_data_list(self) -> list[dict[str, Any]]:
        listed = read_split(self.split_file) if self.split_file else None
        scans = ScanFolder(self.store)
        return self._entries(scans, listed or scans.stored_ids(), self.split_file or self.store)

    def _entries(self, scans: ScanFolder, ids: list[str], source: str) -> list[dict[str, Any]]:
        if self.scan_ids is not None:
            if strangers := sorted(set(self.scan_ids) - set(ids)):
                raise MissingDataError(f"scan_ids names {strangers[0]}, which {source} lacks.")
            ids = sorted(set(self.scan_ids))
        if not ids:
            raise MissingDataError(f"{source} has no scan. Run `mmlang3d create_data`.")
        scans.require(ids, source, stored=True)
        self._metainfo["rows"] = len(ids)
        return [{"scan_id": i, "scan_path": str(scans.stored_path(i))} for i in ids]


@DATASETS.register_module()
class ScanReferCaptionDataset(ScanNetDetectionDataset):
    """The scans that ``ann_file`` describes, each with all of its objects' sentences.

    Args:
        ann_file: the table of sentences, under ``data_root``.
        check_labels: refuse a sentence whose object has another label in the scan.
    """

    states_its_split = False  # whether a ``split_file`` of None is the user's own choice

    def __init__(self, ann_file: str, check_labels: bool = True, **kwargs: Any) -> None:
        self.check_labels = check_labels
        super().__init__(ann_file=ann_file, **kwargs)

    def load_data_list(self) -> list[dict[str, Any]]:
        references = references_by_scan(self.ann_file, self.split_file)
        if not (self.split_file or self.scan_ids or self.test_mode or self.states_its_split):
            check_one_split(references, self.ann_file, self.data_root)
        scans = ScanFolder(self.store)
        entries = self._entries(scans, list(references), self.ann_file)
        for entry in entries:
            objects = scans.objects(entry["scan_id"])
            if self.test_mode and not objects:  # an unlabelled scan can be captioned, not scored
                entry["descriptions"] = {}
            else:
                rows = references[entry["scan_id"]]
                entry["descriptions"] = join_descriptions(rows, objects, self.check_labels)
        return entries

    def sentences_by_object(self) -> list[list[tuple[str, ...]]]:
        """For each described object, its tokenised sentences."""
        infos = (self.get_data_info(index) for index in range(len(self)))
        return [group for info in infos for group in info["descriptions"].values()]


@DATASETS.register_module()
class Nr3DCaptionDataset(ScanReferCaptionDataset):
    """Nr3D as captions: every row counts, and utterances are tokenised afresh.

    The official file holds both splits, so ``split_file`` must be stated; None takes every row.

    Args:
        ann_file: the table of sentences, under ``data_root``.
        split_file: keeps the rows about these scans; None keeps every row.
    """

    states_its_split = True

    def __init__(self, ann_file: str, split_file: str | None, **kwargs: Any) -> None:
        super().__init__(ann_file=ann_file, split_file=split_file, **kwargs)
