"""Our centre-and-size boxes to and from MMDetection3D's, which store the bottom centre."""

import numpy as np
import torch
from mmdet3d.structures import BaseInstance3DBoxes, DepthInstance3DBoxes
from torch import Tensor


def to_depth_boxes(boxes: Tensor | np.ndarray) -> DepthInstance3DBoxes:
    """Wrap (K, 6) boxes."""
    tensor = torch.as_tensor(boxes, dtype=torch.float32).reshape(-1, 6)
    return DepthInstance3DBoxes(tensor, box_dim=6, with_yaw=False, origin=(0.5, 0.5, 0.5))


def from_depth_boxes(boxes: BaseInstance3DBoxes) -> Tensor:
    """(K, 6); any heading is ignored."""
    return torch.cat([boxes.gravity_center, boxes.dims], dim=1)
