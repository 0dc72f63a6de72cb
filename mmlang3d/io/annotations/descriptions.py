"""Join sentences to the objects they describe."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from mmlang3d.io.scannet.metadata import scans_of_split
from mmlang3d.structures import Reference, ScanObject
from mmlang3d.structures.classes import plain_label
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.files import PathLike

from .references import read_references

# Object id to its sentences, each a tuple of words.
Descriptions = dict[int, list[tuple[str, ...]]]


def references_by_scan(
    ann_file: PathLike, split_file: PathLike | None = None
) -> dict[str, list[Reference]]:
    """The file's rows for the scans of the split (by default all), in order of scan id."""
    groups = defaultdict(list)
    for reference in read_references(ann_file):
        groups[reference.scan_id].append(reference)
    if split_file:
        for scan_id in groups.keys() - scans_of_split(split_file, groups, ann_file):
            del groups[scan_id]
    if not groups:
        about = f" about a scan in {split_file}" if split_file else ""
        raise DataError(f"{ann_file} has no sentence{about}")
    return dict(sorted(groups.items()))


def join_descriptions(
    references: Iterable[Reference], objects: Sequence[ScanObject], check_labels: bool = True
) -> Descriptions:
    """Group one scan's sentences by object, refusing any that does not fit the scan."""
    descriptions = defaultdict(list)
    for reference, target in with_targets(references, objects, check_labels):
        descriptions[target.id].append(reference.caption_tokens)
    return dict(descriptions)


def with_targets(
    references: Iterable[Reference], objects: Sequence[ScanObject], check_labels: bool = True
) -> Iterator[tuple[Reference, ScanObject]]:
    """Each of one scan's sentences beside the object that it means."""
    by_id = {item.id: item for item in objects}
    for reference in references:
        if reference.target_ids is not None and len(reference.target_ids) != 1:
            raise DataError(
                f"{reference.place}: the sentence means {len(reference.target_ids)} objects, not "
                "one. Such rows need MultiTargetGroundingDataset, or --protocol multi3drefer."
            )
        subject = f"object {reference.target_id} of {reference.scan_id}"
        target = by_id.get(reference.target_id)
        if target is None:
            known = f"ids run from {min(by_id)} to {max(by_id)}" if by_id else "scan has no objects"
            raise DataError(f"{reference.place}: unknown object id: no {subject} (the {known})")
        claimed, actual = reference.target_label, target.label
        if check_labels and claimed and actual and plain_label(claimed) != plain_label(actual):
            raise DataError(
                f"{reference.place}: label mismatch: {subject} is {claimed!r} here, but "
                f"{actual!r} in the scan. The scan may carry an older labelling than ScanNet v2's. "
                "If the names merely differ, pass --no-check-labels, or check_labels=False."
            )
        yield reference, target


def all_targets(
    reference: Reference, objects: Sequence[ScanObject], check_labels: bool = True
) -> list[ScanObject]:
    """The objects that a sentence means, which may be none or several.

    Only a lone target's label is checked, and not in ViGiL3D, whose authors use their own words.
    """
    ids = (reference.target_id,) if reference.target_ids is None else reference.target_ids
    each = (replace(reference, target_id=target_id, target_ids=None) for target_id in ids)
    check_labels = check_labels and len(ids) == 1 and not reference.is_vigil3d
    return [target for _, target in with_targets(each, objects, check_labels)]
