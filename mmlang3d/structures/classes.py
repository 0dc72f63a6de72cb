"""NYU40's classes, and the 18 of ScanRefer and Scan2Cap, which are not MMDetection3D's 18."""

import unicodedata
from collections.abc import Sequence

# In order of id, from 1. Copies of the label table spell the names differently.
NYU40_CLASSES = (
    *("wall", "floor", "cabinet", "bed", "chair", "sofa", "table", "door", "window", "bookshelf"),
    *("picture", "counter", "blinds", "desk", "shelves", "curtain", "dresser", "pillow", "mirror"),
    *("floor mat", "clothes", "ceiling", "books", "refrigerator", "television", "paper", "towel"),
    *("shower curtain", "box", "whiteboard", "person", "night stand", "toilet", "sink", "lamp"),
    *("bathtub", "bag", "otherstructure", "otherfurniture", "otherprop"),
)
OTHER_PROP = 40
_NAMED = {
    nyu40id: NYU40_CLASSES[nyu40id - 1]
    for nyu40id in (3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 24, 28, 33, 34, 36)
}
_NEVER_BOXED = (0, 1, 2, 22)  # unannotated, wall, floor, ceiling

NYU40_IDS = {name: nyu40id for nyu40id, name in _NAMED.items()}
CLASSES = (*_NAMED.values(), "others")
SHOWN_LABELS = {"others": "object"}  # the data sets' name for what has no class, and a user's
NO_CLASS = len(CLASSES)


def class_of_nyu40(nyu40id: int) -> int:
    """An index into ``CLASSES``, or ``NO_CLASS`` for wall, floor, ceiling and unannotated."""
    if nyu40id in _NEVER_BOXED:
        return NO_CLASS
    return CLASSES.index(_NAMED.get(nyu40id, "others"))


def nyu40_name(nyu40id: int | None) -> str:
    """One of ``NYU40_CLASSES``, or "" where there is no class."""
    return NYU40_CLASSES[nyu40id - 1] if nyu40id and nyu40id <= len(NYU40_CLASSES) else ""


def plain_label(label: str) -> str:
    """The form in which labels are compared."""
    return " ".join(unicodedata.normalize("NFKC", label).replace("_", " ").lower().split())


def class_indices(classes: Sequence[str]) -> dict[str, int]:
    """The index of each plain label, and of the label that a user sees in its place."""
    indices = {plain_label(name): index for index, name in reversed(list(enumerate(classes)))}
    shown = {SHOWN_LABELS[name]: index for name, index in indices.items() if name in SHOWN_LABELS}
    return shown | indices
