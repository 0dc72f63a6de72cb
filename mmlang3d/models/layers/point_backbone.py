"""One way to read any point backbone. Shapes: B clouds of N points, S seeds, C channels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from mmdet3d.models.backbones import DGCNNBackbone, MultiBackbone
from mmdet3d.models.backbones.base_pointnet import BasePointNet
from mmdet3d.registry import MODELS
from torch import Tensor

from mmlang3d.utils.errors import UserError

_STOCK_POINT_BACKBONES = (BasePointNet, DGCNNBackbone, MultiBackbone)


class Seeds(NamedTuple):
    """The points at which a backbone ends, and their last features."""

    xyz: Tensor  # (B, S, 3)
    features: Tensor  # (B, S, C)


def stock_class_outside(config: Mapping[str, Any], kinds: tuple[type, ...]) -> type | None:
    """The class that ``config`` names, if it is OpenMMLab's and none of ``kinds``.

    It is not built, since that may need a package that is missing.
    """
    kind = MODELS.get(config["type"]) if isinstance(config["type"], str) else config["type"]
    is_stock = isinstance(kind, type) and kind.__module__.startswith("mmdet")
    return kind if is_stock and not issubclass(kind, kinds) else None


def check_reads_points(backbone: Mapping[str, Any]) -> None:
    """Refuse the config of a stock backbone for voxels or images."""
    if kind := stock_class_outside(backbone, _STOCK_POINT_BACKBONES):
        raise UserError(
            f"{kind.__name__} reads voxels or images, but a backbone that reads points is needed: "
            "PointNet2SASSG, PointNet2SAMSG, DGCNNBackbone, MultiBackbone or SuperpointBackbone. "
            "See docs/extending.md."
        )


def seeds_of(output: Any, points: Tensor) -> Seeds:
    """From what a backbone made of ``points`` (B, N, 3 + features).

    A backbone of your own returns ``Seeds``, or features (B, N, C) for the points as they are.
    """
    if isinstance(output, Seeds):
        return output
    if isinstance(output, Tensor) and output.ndim == 3 and output.shape[:2] == points.shape[:2]:
        return Seeds(points[..., :3], output)
    levels = output if isinstance(output, Mapping) else {}
    if "fa_points" in levels:  # DGCNN
        return Seeds(points[..., :3], levels["fa_points"])
    if "hd_feature" in levels:  # MultiBackbone, whose streams share their seeds
        xyz = next(value for key, value in levels.items() if key.startswith("fp_xyz"))
        return Seeds(xyz[-1], levels["hd_feature"].transpose(1, 2))
    for stage in ("fp", "sa"):  # PointNet++, with or without its way back up
        if levels.get(f"{stage}_features"):
            return Seeds(
                levels[f"{stage}_xyz"][-1], levels[f"{stage}_features"][-1].transpose(1, 2)
            )
    found = f"the keys {', '.join(levels)}" if levels else f"a {type(output).__name__}"
    raise UserError(
        f"The backbone returns {found}, which holds no features of points. It must return "
        "(B, N, C) features or mmlang3d.models.Seeds; see docs/extending.md."
    )


def check_width(seeds: Seeds, stated: int, key: str) -> None:
    """``key`` is the config's name for the ``stated`` width."""
    if (width := seeds.features.shape[-1]) != stated:
        raise UserError(f"The backbone's features have {width} channels: set {key}={width}.")
