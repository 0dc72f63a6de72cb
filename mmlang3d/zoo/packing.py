"""Checkpoints to hand on: weights and settings, without the state of training."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from mmlang3d import __version__
from mmlang3d.utils.files import atomic_path

from .format import FORMAT_KEY, FORMAT_VERSION, SAFETENSORS
from .settings import GENERATED_KEY, SETTINGS_KEY, as_plain_data, settings_of


def write_checkpoint(
    path: Path,
    weights: Mapping[str, torch.Tensor],
    config: Mapping[str, Any],
    meta: Mapping[str, Any],
) -> None:
    """``config`` supplies the settings. Of ``meta``, only what inference reads is kept."""
    kept = {key: meta[key] for key in ("dataset_meta", GENERATED_KEY) if key in meta}
    if "dataset_meta" in kept:  # the rest names files of the machine that trained it
        kept["dataset_meta"] = {
            k: v for k, v in kept["dataset_meta"].items() if k in ("classes", "decoupled_by")
        }
    kept |= {
        FORMAT_KEY: FORMAT_VERSION,
        "mmlang3d_version": __version__,
        SETTINGS_KEY: as_plain_data(settings_of(config)),
    }
    with atomic_path(path) as scratch, scratch.open("wb") as stream:
        if path.suffix == SAFETENSORS:  # which takes no two tensors that share memory
            apart = {name: value.contiguous().clone() for name, value in weights.items()}
            stream.write(safetensors.torch.save(apart, {"meta": json.dumps(kept)}))
        else:
            torch.save({"meta": kept, "state_dict": dict(weights)}, stream)


def with_half_matrices(weights: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Half the size. Norms and biases are small and touchy, and stay in float32."""
    return {
        name: value.half() if value.is_floating_point() and value.ndim > 1 else value
        for name, value in weights.items()
    }
