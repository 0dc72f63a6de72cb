"""Build optimisers: in their fused form, and with learning rates by part of the model."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

import torch
from mmdet3d.registry import OPTIM_WRAPPER_CONSTRUCTORS
from mmengine.optim import DefaultOptimWrapperConstructor, OptimWrapper
from torch import nn

from mmlang3d.utils.log import logger


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class FusedAdamWConstructor(DefaultOptimWrapperConstructor):
    """mmengine's constructor, in which AdamW updates all weights in one pass, from torch 2.4.

    A config that sets ``foreach`` or ``fused`` has its way.
    """

    optimizer_cfg: dict[str, Any]

    def __call__(self, model: nn.Module) -> OptimWrapper:
        is_open = all(self.optimizer_cfg.get(key) is None for key in ("foreach", "fused"))
        has_kernel = all(p.is_cpu or p.is_cuda for p in model.parameters())
        can_fuse = torch.__version__ >= "2.4" and has_kernel
        if self.optimizer_cfg["type"] == "AdamW" and is_open and can_fuse:
            self.optimizer_cfg = {**self.optimizer_cfg, "fused": True}
        return super().__call__(model)


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class NamedGroupsConstructor(FusedAdamWConstructor):
    """One optimiser group per named submodule, and one for the rest.

    ``paramwise_cfg=dict(detector=dict(lr=1e-6))`` gives ``model.detector`` its own settings.
    The key ``vectors`` is special: it applies to the biases and norms of every group. A part that
    an ablation has set to None is passed over.

    mmengine's default makes a group of every tensor, which slows each step. AdamW is fused.
    """

    def add_params(self, params: list[dict[str, Any]], module: nn.Module, **kwargs: Any) -> None:
        rest = {id(p): p for p in module.parameters() if p.requires_grad}
        groups, by_part = [], dict(self.paramwise_cfg)
        for_vectors = by_part.pop("vectors", None)
        for name, settings in by_part.items():
            part = attrgetter(name)(module)
            own = [
                rest.pop(id(p))
                for p in (part.parameters() if part is not None else ())
                if id(p) in rest
            ]
            groups.append({"name": name, "params": own, **settings})
        # The rest comes first, because the log shows the first group's rate.
        groups.insert(0, {"name": "rest", "params": list(rest.values())})
        for group in groups[:] if for_vectors else ():
            vectors = [p for p in group["params"] if p.ndim <= 1]
            group["params"] = [p for p in group["params"] if p.ndim > 1]
            groups.append(
                {**group, **for_vectors, "name": f"{group['name']} vectors", "params": vectors}
            )
        for group in groups:
            if group["params"]:
                params.append(group)
                count, rate = sum(p.numel() for p in group["params"]), group.get("lr", self.base_lr)
                logger.info(f"Group {group['name']}: {count:,} parameters at lr {rate}")
