"""Weights by name."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

STARTER_CAPTIONER, STARTER_GROUNDER = "starter-cac", "starter-viewsrd"
SHIPPED_FOLDER = Path(__file__).with_name("weights")


@dataclass(frozen=True)
class Entry:
    """``config`` is the one under ``configs/`` that the weights fit. ``score`` says whose it is."""

    task: str
    config: str
    source: str
    licence: str
    score: str


ENTRIES = {
    STARTER_CAPTIONER: Entry(
        "captioning",
        "starter/starter-cac_captioning.py",
        "shipped in the package; trained on generated rooms",
        "Apache-2.0; its rooms hold CC0 and CC BY 3.0 furniture",
        "ours: see docs/starter.md",
    ),
    STARTER_GROUNDER: Entry(
        "grounding",
        "starter/starter-viewsrd.py",
        "shipped in the package; trained on generated rooms and sentences",
        "Apache-2.0, as is the BERT from which it starts",
        "ours: see docs/starter.md",
    ),
}


def named_checkpoint(name: str) -> Path:
    """The file for a key of ``ENTRIES``."""
    return SHIPPED_FOLDER / f"{name}.pth"
