"""Weights by name."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

STARTER_CAPTIONER, STARTER_GROUNDER = "starter-cac", "starter-viewsrd"
CAC_SP, VIEWSRD_SP = "cac-sp", "viewsrd-sp"
SHIPPED_FOLDER = Path(__file__).with_name("weights")

_BASELINE_COMMIT = "https://raw.githubusercontent.com/ch3cook-fdu/Vote2Cap-DETR/90d56dc46d51c240b5e1f10861785ae45a600d2f"
_BASELINE_HUB = (
    "https://huggingface.co/CH3COOK/Vote2Cap-DETR-weights/resolve/main/vote2cap-detr%2B%2B"
)
VOCABULARY_URL = f"{_BASELINE_COMMIT}/data/ScanRefer_vocabulary.json"
VOCABULARY_SHA256 = "5772c9abc1c20a98c327162fdd8196d109bfdb13cbc25fcdb84385b218534098"
_BASELINE_SOURCE = "Vote2Cap-DETR++'s authors; downloaded and converted on first use"
_BASELINE_LICENCE = "their code is MIT; we know of none for the weights, which learned from ScanNet"


@dataclass(frozen=True)
class Entry:
    """``config`` is the one under ``configs/`` that the weights fit, and ``score`` says whose it
    is.

    ``url`` is that of a Vote2Cap-DETR++ file. Weights without one are shipped in the package.
    """

    task: str
    config: str
    source: str
    licence: str
    score: str
    url: str = ""


ENTRIES = {
    STARTER_CAPTIONER: Entry(
        "captioning",
        "starter/starter-cac_detection.py",
        "shipped in the package; trained on generated rooms",
        "Apache-2.0; its rooms hold CC0 and CC BY 3.0 furniture",
        "ours: see docs/model-zoo.md",
    ),
    STARTER_GROUNDER: Entry(
        "grounding",
        "starter/starter-viewsrd.py",
        "shipped in the package; trained on generated rooms and sentences",
        "Apache-2.0, as is all-MiniLM-L6-v2, from which its word vectors come",
        "ours: see docs/model-zoo.md",
    ),
    CAC_SP: Entry(
        "captioning",
        "starter/starter-cac-sp.py",
        "shipped in the package; starter-cac with a caption head, trained on template captions",
        "Apache-2.0; its rooms hold CC0 and CC BY 3.0 furniture",
        "none: it is a start for configs/cac/cac-sp_*",
    ),
    VIEWSRD_SP: Entry(
        "grounding",
        "starter/starter-viewsrd-sp.py",
        "shipped in the package; trained on generated rooms and template sentences",
        "Apache-2.0, as is Google's BERT-Tiny, from which its text encoder starts",
        "none: it is a start for configs/viewsrd/viewsrd-sp_*",
    ),
    "vote2cap-detr++_scanrefer": Entry(
        "captioning",
        "cac/imported/vote2cap-imported_scanrefer.py",
        _BASELINE_SOURCE,
        _BASELINE_LICENCE,
        "none that we know of for this file",
        f"{_BASELINE_HUB}/scanrefer_vote2cap_detr_pp_XYZ_RGB_NORMAL.pth",
    ),
    "vote2cap-detr++_scst_scanrefer": Entry(
        "captioning",
        "cac/imported/vote2cap-imported_scanrefer.py",
        _BASELINE_SOURCE,
        _BASELINE_LICENCE,
        "CIDEr@0.5 on ScanRefer: 76.4 as a user of theirs reports, 78.2 in their paper",
        f"{_BASELINE_HUB}/scanrefer_scst_vote2cap_detr_pp_XYZ_RGB_NORMAL.pth",
    ),
    "vote2cap-detr++_detection": Entry(
        "detection",
        "cac/imported/vote2cap-imported_detection.py",
        _BASELINE_SOURCE,
        _BASELINE_LICENCE,
        "none that we know of for this file",
        f"{_BASELINE_COMMIT}/pretrained/Vote2Cap_DETRv2_XYZ_COLOR_NORMAL/checkpoint_best.pth",
    ),
}
