"""Datasets whose samples are sentences. Scans are read by the pipeline, on demand."""

from __future__ import annotations

import math
import os
import random
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mmdet3d.registry import DATASETS, TASK_UTILS
from mmengine.dataset import BaseDataset

from mmlang3d.io.annotations.boxes import BoxRow, read_boxes_by_scan
from mmlang3d.io.annotations.descriptions import all_targets, with_targets
from mmlang3d.io.annotations.references import read_references
from mmlang3d.io.scannet.metadata import (
    LABEL_TABLE_NAME,
    check_one_split,
    read_label_table,
    scans_of_split,
)
from mmlang3d.io.scans import ScanFolder
from mmlang3d.language.sentence_cache import open_sentence_cache
from mmlang3d.structures import NO_OBJECT, Reference, ScanObject, boxes_of
from mmlang3d.structures.classes import NYU40_CLASSES, nyu40_name, plain_label
from mmlang3d.structures.grounding_protocol import (
    REFERIT3D_MAX_TOKENS,
    counts_in_referit3d,
    kind_of_sentence,
    referit3d_groups,
    scanrefer_groups,
    with_distractors,
)
from mmlang3d.structures.scan import has_raw_labels, with_nyu40_labels
from mmlang3d.utils.errors import DataError, MissingDataError, abridged
from mmlang3d.utils.log import logger

from .anchors import ANCHOR_SOURCES, AnchorLabeller

Entry = dict[str, Any]


@DATASETS.register_module()
class SentenceDataset(BaseDataset):
    """Sentences with their targets' labels, and no scans: what the target classifier needs.

    Args:
        ann_file: the table of sentences, under ``data_root``.
        split_file: keeps the rows about these scans; None keeps every row.
        data_root: what the other paths are relative to.
        scan_ids: narrows the data to these scans.
        label_table: its raw labels, sorted, are the classes, unless ``metainfo`` lists those.
    """

    states_its_split = False  # whether a ``split_file`` of None is the user's own choice

    def __init__(
        self,
        ann_file: str,
        split_file: str | None = None,
        data_root: str = "data",
        scan_ids: Sequence[str] | None = None,
        label_table: str = f"scannet/{LABEL_TABLE_NAME}",
        **kwargs: Any,
    ) -> None:
        self.split_file = split_file and os.path.join(data_root, split_file)
        self.scan_ids = [scan_ids] if isinstance(scan_ids, str) else scan_ids
        self.label_table = os.path.join(data_root, label_table)
        super().__init__(ann_file, data_root=data_root, data_prefix={}, **kwargs)

    def load_data_list(self) -> list[Entry]:
        rows = self._rows()
        for row in rows:
            if row.target_label is None:
                raise DataError(f"{row.place}: no instance_type or object_name to learn from")
        return [
            {"sentences": [row.query], "target_label": plain_label(str(row.target_label))}
            for row in rows
        ]

    def counts(self, reference: Reference) -> bool:
        """Whether the protocol keeps a row."""
        return reference.mentions_target_class

    def _rows(self) -> list[Reference]:
        rows = read_references(self.ann_file)
        classes = self._metainfo.get("classes") or sorted(read_label_table(self.label_table))
        self._metainfo["classes"] = tuple(map(plain_label, classes))
        known = {row.scan_id for row in rows}
        if not (self.split_file or self.scan_ids or self.test_mode or self.states_its_split):
            check_one_split(known, self.ann_file, self.data_root)
        listed = scans_of_split(self.split_file, known, self.ann_file) if self.split_file else None
        for wanted in (listed, self.scan_ids):
            if wanted is not None:
                scans = set(wanted)
                rows = [row for row in rows if row.scan_id in scans]
        kept = [row for row in rows if self.counts(row)]
        if not kept:
            about = f" about a scan in {self.split_file}" if self.split_file else ""
            raise DataError(f"{self.ann_file} has no usable sentence{about}")
        if len(kept) < len(rows):
            logger.info(f"The protocol keeps {len(kept)} of {len(rows)} rows.")
        return kept


@DATASETS.register_module()
class ScanReferGroundingDataset(SentenceDataset):
    """ScanRefer, or a user's own file of scan, object and sentence. Every row counts.

    Args:
        ann_file: the table of sentences, under ``data_root``.
        data_root: what the other paths are relative to.
        store: the folder that ``tools/create_data.py`` wrote.
        sentence_cache: the file that ``tools/decouple.py`` wrote; None turns SRD off.
        proposals: a detector's boxes, to choose from in place of the ground-truth objects.
        anchors: which labels supervise the anchor rows: "sr3d", "human", "pseudo", "text" or
            "none". "auto" takes the first of these that a row has. Testing never reads them.
        check_labels: refuse a sentence whose object has another label in the scan.
        sampling_seed: of the points and the context when testing.
        sentences_per_room: in training, a sample is a room with up to this many of its sentences,
            which share its augmentation and its objects' encoding. Testing ignores it.
        decoupler: the config of a decoupler that needs no LLM, such as ``ParserDecoupler``. It
            decouples the sentences as they are read, in place of ``sentence_cache``.
    """

    def __init__(
        self,
        ann_file: str,
        data_root: str = "data",
        store: str = "scannet/store",
        sentence_cache: str | None = None,
        proposals: str | None = None,
        anchors: str = "auto",
        check_labels: bool = True,
        sampling_seed: int = 2020,
        sentences_per_room: int | None = None,
        decoupler: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if anchors not in ANCHOR_SOURCES:
            raise ValueError(f"anchors must be one of {ANCHOR_SOURCES}, not {anchors!r}")
        if sentences_per_room is not None and sentences_per_room < 1:
            raise ValueError(f"sentences_per_room must be positive, got {sentences_per_room}")
        self.sentences_per_room = sentences_per_room
        self.decoupler = TASK_UTILS.build(decoupler) if decoupler else None
        self.store = os.path.join(data_root, store)
        self.sentence_cache = sentence_cache and Path(data_root, sentence_cache)
        self.proposals = proposals and Path(data_root, proposals)
        self.anchors, self.check_labels, self.sampling_seed = anchors, check_labels, sampling_seed
        super().__init__(ann_file, data_root=data_root, **kwargs)

    def counts(self, reference: Reference) -> bool:
        return True

    def groups(self, rows: list[Reference], targets: list[ScanObject]) -> list[tuple[str, ...]]:
        """The subsets that each of one scan's rows is scored in."""
        return scanrefer_groups(targets)

    def filter_data(self) -> list[Entry]:
        if self.test_mode or self.sentences_per_room is None:
            return self.data_list
        return _grouped_by_room(self.data_list, self.sentences_per_room)

    def get_data_info(self, idx: int) -> Entry:
        info = super().get_data_info(idx)
        info["sampling_seed"] = self.sampling_seed if self.test_mode else None
        info["uses_nyu40_labels"] = self._uses_nyu40_labels
        if self.proposals:
            info["proposals"] = self._proposals[info["scan_id"]]
        return info

    def select(self, rows: list[Reference], objects: Sequence[ScanObject]) -> list[Reference]:
        """Those of one scan's rows that count, where that depends on its objects."""
        return rows

    def load_data_list(self) -> list[Entry]:
        by_scan = defaultdict(list)
        for row in self._rows():
            by_scan[row.scan_id].append(row)
        scans = ScanFolder(self.store)
        scans.require(by_scan, self.ann_file, stored=True)
        self._proposals = self._read_proposals(list(by_scan))
        objects = {scan_id: scans.objects(scan_id) for scan_id in by_scan}
        labeller = self._choose_classes(objects)
        if self._uses_nyu40_labels:
            objects = {scan_id: with_nyu40_labels(own) for scan_id, own in objects.items()}
        selected = {scan_id: self.select(own, objects[scan_id]) for scan_id, own in by_scan.items()}
        rows = [row for own in selected.values() for row in own]
        if not rows:
            raise DataError(f"{self.ann_file}: the protocol counts none of its rows")
        self._metainfo["candidates"] = (
            f"proposals from {self.proposals}" if self.proposals else "true objects"
        )
        self._metainfo["rows"] = len(rows)
        self._metainfo["pools_f1"] = rows[0].is_vigil3d
        rewrites, entries = self._rewrites(rows), []
        for scan_id, own in selected.items():
            targets = self._targets(own, objects[scan_id]) if own else ()
            for row, entry in zip(own, targets, strict=True):
                entry |= {
                    "scan_id": scan_id,
                    "scan_path": str(scans.stored_path(scan_id)),
                    "sentences": [row.query, *rewrites.get(row.query, ())],
                    "target_id": row.target_id if len(row.target_ids or ()) < 2 else NO_OBJECT,
                    "ann_id": row.key,
                }
                if not self.test_mode:
                    label = entry["target_label"]
                    entry["anchors"] = labeller.anchors(row, label, objects[scan_id])
                entries.append(entry)
        if labeller.sources_used:
            logger.info(f"Anchor labels: {', '.join(sorted(labeller.sources_used))}.")
        return entries

    def _choose_classes(self, objects: dict[str, tuple[ScanObject, ...]]) -> AnchorLabeller:
        """The raw labels; or NYU40's classes, for a store whose source kept only those."""
        raw_labels = self._metainfo["classes"]
        bare = [scan_id for scan_id, own in objects.items() if not has_raw_labels(own)]
        self._uses_nyu40_labels = bool(bare)
        if not bare:
            return AnchorLabeller(self.anchors, raw_labels)
        if len(bare) < sum(map(bool, objects.values())):
            raise DataError(
                f"{self.store}: some scans have raw labels, but not {abridged(bare, 5)}. Convert "
                "those again, from a source that has them; see docs/data.md."
            )
        logger.info(f"{self.store} has no raw labels, so its objects go by their NYU40 classes.")
        self.check_labels = False
        # A test needs no class list, so a model that learned raw labels can be tested here too.
        self._metainfo["classes"] = () if self.test_mode else NYU40_CLASSES
        table = read_label_table(self.label_table)
        return AnchorLabeller(
            self.anchors, raw_labels, {k: nyu40_name(v) for k, v in table.items()}
        )

    def _targets(self, rows: list[Reference], objects: Sequence[ScanObject]) -> Iterator[Entry]:
        if self.test_mode and not objects:  # such a scan can be exported, not scored
            if not self.proposals:
                raise DataError(
                    f"{rows[0].place}: {rows[0].scan_id} has no labelled objects to choose from. "
                    "Give the dataset a detector's boxes as `proposals`."
                )
            yield from ({} for _ in rows)
            return
        targets = [target for _, target in with_targets(rows, objects, self.check_labels)]
        for row, target, groups in zip(rows, targets, self.groups(rows, targets), strict=True):
            if not target.has_box:
                raise DataError(f"{row.place}: object {target.id} of {row.scan_id} has no points")
            yield {
                "target_label": plain_label(target.label or row.target_label or ""),
                "target_box": boxes_of([target])[0].tolist(),
                "groups": groups,
            }

    def _read_proposals(self, scan_ids: list[str]) -> dict[str, list[BoxRow]]:
        if not self.proposals:
            return {}
        proposals = read_boxes_by_scan(self.proposals)
        if absent := [scan_id for scan_id in scan_ids if not proposals.get(scan_id)]:
            raise DataError(f"{self.proposals} has no boxes for {abridged(absent)}")
        return {scan_id: proposals[scan_id] for scan_id in scan_ids}

    def _rewrites(self, rows: list[Reference]) -> dict[str, list[str]]:
        if self.decoupler:
            self._metainfo["decoupled_by"] = [self.decoupler.name]
            return {row.query: self.decoupler.decouple(row.query).rewrites for row in rows}
        if not self.sentence_cache:
            return {}
        files = [str(self.ann_file), "--cache", str(self.sentence_cache)]
        remedy = (
            f"Run `mmlang3d decouple {shlex.join(files)} --classifier CHECKPOINT`, with a "
            "checkpoint of configs/viewsrd/target-classifier_*.py; or turn SRD off by setting the "
            "dataset's sentence_cache=None."
        )
        if not self.sentence_cache.is_file():
            raise MissingDataError(f"The sentence cache {self.sentence_cache} is missing. {remedy}")
        with open_sentence_cache(self.sentence_cache) as cache:
            known = cache.sentences()
            self._metainfo["decoupled_by"] = cache.models()
            logger.info(f"Decoupled sentences by {', '.join(cache.models())}.")
        if absent := [row for row in rows if row.query not in known]:
            raise MissingDataError(
                f"{self.sentence_cache} lacks {len(absent)} of {len(rows)} sentences, such as "
                f"that of {absent[0].place}. {remedy}"
            )
        return {query: item.rewrites for query, item in known.items()}


def _grouped_by_room(entries: list[Entry], most: int) -> list[Entry]:
    """Deal each room's sentences into groups of nearly equal size, under ``queries``."""
    by_room = defaultdict(list)
    for entry in entries:
        by_room[entry["scan_id"], entry["scan_path"]].append(entry)
    groups = []
    for (scan_id, scan_path), own in by_room.items():
        random.Random(scan_id).shuffle(own)  # files list one object's sentences together
        count = math.ceil(len(own) / most)
        room = {"scan_id": scan_id, "scan_path": scan_path}
        groups += [room | {"queries": own[start::count]} for start in range(count)]
    return groups


@DATASETS.register_module(name=["Nr3DGroundingDataset", "Sr3DGroundingDataset"])
class ReferIt3DGroundingDataset(ScanReferGroundingDataset):
    """Nr3D or Sr3D, with ReferIt3D's filters.

    The official files hold both splits, so ``split_file`` must be stated; None takes every row.

    Args:
        ann_file: the table of sentences, under ``data_root``.
        split_file: keeps the rows about these scans; None keeps every row.
        max_tokens: longer sentences are dropped, in testing too.
        correct_guess_only: also drop rows whose listener guessed wrongly.
    """

    states_its_split = True

    def __init__(
        self,
        ann_file: str,
        split_file: str | None,
        max_tokens: int | None = REFERIT3D_MAX_TOKENS,
        correct_guess_only: bool = False,
        **kwargs: Any,
    ) -> None:
        self.max_tokens, self.correct_guess_only = max_tokens, correct_guess_only
        super().__init__(ann_file, split_file=split_file, **kwargs)

    def counts(self, reference: Reference) -> bool:
        filters = (self.max_tokens, self.correct_guess_only)
        return counts_in_referit3d(reference, self.test_mode, *filters)

    def select(self, rows: list[Reference], objects: Sequence[ScanObject]) -> list[Reference]:
        """3D-VisTA's copies list no distractors, which the filters and the groups need."""
        return list(filter(self.counts, (with_distractors(row, objects) for row in rows)))

    def groups(self, rows: list[Reference], targets: list[ScanObject]) -> list[tuple[str, ...]]:
        return [referit3d_groups(row) for row in rows]


@DATASETS.register_module()
class SceneVerseGroundingDataset(ScanReferGroundingDataset):
    """SceneVerse's sentences, but for those about a wall, floor, ceiling or object without points.

    Its files hold both splits, so ``split_file`` must be stated; None takes every row.

    Args:
        ann_file: the table of sentences, under ``data_root``.
        split_file: keeps the rows about these scans; None keeps every row.
    """

    states_its_split = True

    def __init__(self, ann_file: str, split_file: str | None, **kwargs: Any) -> None:
        super().__init__(ann_file, split_file=split_file, **kwargs)

    def select(self, rows: list[Reference], objects: Sequence[ScanObject]) -> list[Reference]:
        dropped = {
            item.id
            for item in objects
            if not item.has_box or plain_label(item.label or "") in ("wall", "floor", "ceiling")
        }
        return [row for row in rows if row.target_id not in dropped]

    def _targets(self, rows: list[Reference], objects: Sequence[ScanObject]) -> Iterator[Entry]:
        """Unlike in ScanRefer, objects that no sentence describes also make a target "multiple"."""
        boxed = [item for item in objects if item.has_box]
        groups = dict(zip((item.id for item in boxed), scanrefer_groups(boxed), strict=True))
        for row, entry in zip(rows, super()._targets(rows, objects), strict=True):
            yield entry | {"groups": groups.get(row.target_id, ())}


@DATASETS.register_module()
class MultiTargetGroundingDataset(ScanReferGroundingDataset):
    """Sentences that mean no object, one or several: a file with ``object_ids``, as Multi3DRefer's.

    Only a sentence with one target teaches, and is scored on, the ranking of the objects.
    """

    def _targets(self, rows: list[Reference], objects: Sequence[ScanObject]) -> Iterator[Entry]:
        class_sizes = Counter(plain_label(item.label or "") for item in objects)
        for row in rows:
            targets = all_targets(row, objects, self.check_labels)
            ids = [target.id for target in targets]
            label = plain_label((targets and targets[0].label) or row.target_label or "")
            entry: Entry = {
                "target_label": label,
                "target_ids": list(ids),
                "target_boxes": boxes_of(targets).tolist(),
                "means_whole_class": len(ids) == class_sizes[label],
                "groups": (kind_of_sentence(row),),
            }
            if len(ids) == 1:
                entry["target_box"] = entry["target_boxes"][0]
            yield entry
