"""Detectors and captioners of checkpoint format 1."""

from __future__ import annotations

import re
from typing import Any

from mmlang3d.zoo.settings import SETTINGS_KEY

_TYPES = {
    "PatchCAC": "CAC",
    "PatchDetector": "SuperpointDetector",
    "PatchEncoder": "SuperpointBackbone",
    "PatchMaskHead": "SuperpointMaskHead",
    "PackScanPatches": "PackSuperpoints",
}


def from_format_1(checkpoint: dict[str, Any]) -> None:
    """Rewrite its settings and weights in place."""
    settings = checkpoint["meta"].get(SETTINGS_KEY)
    model = settings.get("model") if isinstance(settings, dict) else None
    if not isinstance(model, dict) or not isinstance(detector := model.get("detector"), dict):
        return
    if model.get("type") == "PatchCAC":
        detector["backbone"] = detector.pop("encoder", {})
        detector.pop("mirror", None)
        steps = settings.get("pipeline") or []
        for part in (model, detector, *detector.values(), *steps):
            if isinstance(part, dict) and part.get("type") in _TYPES:
                part["type"] = _TYPES[part["type"]]
        _rename_weights(checkpoint, r"detector\.encoder\.", "detector.backbone.")
    elif model.get("type") == "DetectorCaptioner":
        model["type"] = "CAC"
        model["detector"] = {
            "type": "StockDetectorAdapter",
            "detector": detector,
            "channels": model["caption_head"]["channels"],
            "seed_channels": model.pop("seed_channels", 256),
        }
        _rename_weights(checkpoint, r"(detector|seed_token|size_token)\.", r"detector.\1.")


def _rename_weights(checkpoint: dict[str, Any], start: str, new: str) -> None:
    weights = checkpoint.get("state_dict", {})
    checkpoint["state_dict"] = {re.sub(f"^{start}", new, key): weights[key] for key in weights}
