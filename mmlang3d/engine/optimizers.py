"""Learning rates by part of the model."""

from __future__ import annotations

from typing import Any

from mmdet3d.registry import OPTIM_WRAPPER_CONSTRUCTORS
from mmengine.logging import print_log
from mmengine.optim import DefaultOptimWrapperConstructor
from torch import nn


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class NamedGroupsConstructor(DefaultOptimWrapperConstructor):
    """One optimiser group per named submodule, and one for the rest.

    ``paramwise_cfg=dict(detector=dict(lr=1e-6))`` gives ``model.detector`` its own settings.
    mmengine's default makes a group of every tensor, which slows each step.
    """

    def add_params(self, params: list[dict[str, Any]], module: nn.Module, **kwargs: Any) -> None:
        rest = {id(p): p for p in module.parameters() if p.requires_grad}
        groups = []
        for name, settings in self.paramwise_cfg.items():
            own = [
                rest.pop(id(p)) for p in module.get_submodule(name).parameters() if id(p) in rest
            ]
            groups.append({"name": name, "params": own, **settings})
        # The rest comes first, because the log shows the first group's rate.
        for group in [{"name": "rest", "params": list(rest.values())}, *groups]:
            if group["params"]:
                params.append(group)
                count, rate = sum(p.numel() for p in group["params"]), group.get("lr", self.base_lr)
                print_log(f"Group {group['name']}: {count:,} parameters at lr {rate}", "current")
