"""Text as a tensor of bytes, so that it travels in a state dict."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor


def text_to_tensor(text: str) -> Tensor:
    return torch.from_numpy(np.frombuffer(text.encode(), dtype=np.uint8).copy())


def tensor_to_text(stored: Tensor) -> str:
    return stored.cpu().numpy().tobytes().decode()


def stored_text(state_dict: Mapping[str, Tensor], key: str) -> str:
    """The text under ``key``, or "" if there is none."""
    return tensor_to_text(state_dict[key]) if key in state_dict else ""
