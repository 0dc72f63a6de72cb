"""The 18 classes of ScanRefer and Scan2Cap. They are not MMDetection3D's 18."""

import unicodedata

# By id, since copies of the label table spell the names differently.
_NAMED = {
    3: "cabinet",
    4: "bed",
    5: "chair",
    6: "sofa",
    7: "table",
    8: "door",
    9: "window",
    10: "bookshelf",
    11: "picture",
    12: "counter",
    14: "desk",
    16: "curtain",
    24: "refrigerator",
    28: "shower curtain",
    33: "toilet",
    34: "sink",
    36: "bathtub",
}
_NEVER_BOXED = (0, 1, 2, 22)  # unannotated, wall, floor, ceiling

NYU40_IDS = {name: nyu40id for nyu40id, name in _NAMED.items()}
CLASSES = (*_NAMED.values(), "others")
NO_CLASS = len(CLASSES)


def class_of_nyu40(nyu40id: int) -> int:
    """An index into ``CLASSES``, or ``NO_CLASS`` for wall, floor, ceiling and unannotated."""
    if nyu40id in _NEVER_BOXED:
        return NO_CLASS
    return CLASSES.index(_NAMED.get(nyu40id, "others"))


def plain_label(label: str) -> str:
    """The form in which labels are compared."""
    return " ".join(unicodedata.normalize("NFKC", label).replace("_", " ").lower().split())
