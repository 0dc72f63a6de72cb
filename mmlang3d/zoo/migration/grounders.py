"""Grounders of checkpoint format 1."""

from __future__ import annotations

from typing import Any

from mmlang3d.zoo.settings import SETTINGS_KEY

_OWN_KEYS = ("network_weight", "rule_weight", "test_context", "data_preprocessor", "init_cfg")


def from_format_1(checkpoint: dict[str, Any]) -> None:
    """``GuidedViewSRD`` was a ViewSRD, and becomes a ``RuleBasedGrounder`` that holds one.

    The parameters keep their order, so a stored optimiser still fits.
    """
    weights = checkpoint.get("state_dict", {})
    if "cues.weight" not in weights:
        return
    checkpoint["state_dict"] = {
        name.replace("cues.", "hints.") if name == "cues.weight" else f"network.{name}": value
        for name, value in weights.items()
    }
    settings = checkpoint["meta"].get(SETTINGS_KEY)
    if isinstance(settings, dict) and isinstance(network := settings.get("model"), dict):
        own = {key: network.pop(key) for key in _OWN_KEYS if key in network}
        network["type"] = "ViewSRD"
        settings["model"] = {"type": "RuleBasedGrounder", "network": network, **own}
