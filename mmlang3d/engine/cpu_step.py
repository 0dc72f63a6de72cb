"""Choose the library for a model's matrix products on a CPU."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from mmengine.device import get_device
from torch import nn

from mmlang3d.compat.precision import fast_cpu_matmul
from mmlang3d.models.backbones.superpoint_backbone import SuperpointBackbone

_WIDE = 256


def matmul_for(model: nn.Module, onednn: bool | None = None) -> AbstractContextManager[None]:
    """``onednn`` is the config's key of that name; None chooses by the model."""
    is_wanted = gains_from_onednn(model) if onednn is None else onednn
    return fast_cpu_matmul(get_device()) if is_wanted else nullcontext()


def gains_from_onednn(model: nn.Module) -> bool:
    """oneDNN compiles for each new shape, and for a narrow model that takes longer than it saves.

    A superpoint backbone is narrow, but has thousands of rows. Timing both libraries would be more
    general, but a resumed run might then choose otherwise, and round differently.
    """
    backbones = [part for part in model.modules() if isinstance(part, SuperpointBackbone)]
    if any(weight.requires_grad for part in backbones for weight in part.parameters()):
        return True
    matrices = [part.weight for part in model.modules() if isinstance(part, nn.Linear)]
    wide = sum(weight.numel() for weight in matrices if min(weight.shape) >= _WIDE)
    return 2 * wide > sum(weight.numel() for weight in matrices)
