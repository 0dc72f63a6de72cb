"""MVT, which is our ViewSRD with its view tokens, its two modules and its anchors turned off."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from torch import Tensor

from mmlang3d.io.text import read_json
from mmlang3d.utils.errors import DataError

from .renaming import SHARED_RULES, Rules, renamed

_POOLINGS = {"avg": "mean", "avgmax": "mean+max", "max": "max"}
_RULES: Rules = [
    (r"position_ids|\.pooler\.|^obj_clf\.|^object_language_clf\.3\.bias", None),
    (r"encoder\.2\.mlps\.0\.layer0\.conv", "whole.0"),
    (r"encoder\.2\.mlps\.0\.layer0\.bn\.bn", "whole.1"),
    (r"encoder\.2\.mlps\.0\.layer1\.conv", "whole.4"),
    (r"encoder\.2\.mlps\.0\.layer1\.bn\.bn", "whole.5"),
    (r"encoder\.2\.mlps\.0\.layer2\.conv", "whole.8"),
    (r"encoder\.2\.mlps\.0\.layer2\.bn\.bn", "whole.9"),
    (r"\.encoder\.(\d)\.mlps\.0", r".stages.\1"),
    *SHARED_RULES,
    (r"object_encoder\.fc", "object_encoder.output"),
    (r"^language_encoder", "text_encoder.model"),
    (r"^refer_encoder", "fusion"),
    (r"\.linear1\.", ".feed_forward.0."),
    (r"\.linear2\.", ".feed_forward.3."),
    (r"\.norm1\.", ".self_norm."),
    (r"\.norm2\.", ".cross_norm."),
    (r"\.norm3\.", ".final_norm."),
    (r"^language_clf", "head.name"),
    (r"^object_language_clf", "head.pick"),
    (r"^obj_feature_mapping", "object_feature"),
    (r"^box_feature_mapping", "box_feature"),
]


def convert_mvt(weights: dict[str, Tensor], path: Path) -> dict[str, Tensor]:
    """Our state dict for the peer's, but for the class list and the tokenizer."""
    if not any(name.startswith("refer_encoder.") for name in weights):
        raise DataError(f"{path} is not a checkpoint of MVT.")
    if "object_language_clf.3.weight" not in weights:
        raise DataError(
            f"{path} has another head than MVT's, as CoT3DRef's own model does. We cannot load it."
        )
    return renamed(weights, _RULES)


def run_settings(path: Path) -> dict[str, Any]:
    """Overrides of our config, from the ``config.json.txt`` of the checkpoint's run, if it is
    near."""
    found = (folder / "config.json.txt" for folder in path.absolute().parents[:2])
    file = next((file for file in found if file.is_file()), None)
    if file is None:
        return {}
    settings = read_json(file)
    try:
        return {
            "model.fusion.pooling": _POOLINGS[settings.get("aggregate_type", "avg")],
            "model.num_views": int(settings.get("view_number", 4)),
        }
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise DataError(
            f"{file}: its aggregate_type or view_number is not MVT's: {error!r}"
        ) from None
