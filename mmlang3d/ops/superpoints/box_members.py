"""The mask head's steps between each box and every superpoint. Neither has a gradient.

A box is two corners, low and then high, in metres. Shapes: B scans, Q boxes, P superpoints.
"""

from __future__ import annotations

import torch
from torch import Tensor

from mmlang3d.ops import native
from mmlang3d.ops.backends import choose_backend


@torch.no_grad()
def box_misfits(boxes: Tensor, centers: Tensor, voted: Tensor, backend: str = "auto") -> Tensor:
    """(3, B, Q, P): three measures of how poorly a superpoint fits a box, each summed over axes.

    They are how far it lies outside, that in half sides of the box, and how far the corners of the
    box that it votes for lie from this one's, in sides.

    Args:
        boxes: (B, Q, 6).
        centers: (B, 3, P), of the superpoints.
        voted: (B, 6, P), the boxes that they vote for.
        backend: "auto", "reference" or "cpu". A GPU runs the reference.
    """
    (scans, seeds, corners), count = boxes.shape, centers.shape[2]
    if (corners, centers.shape[:2], voted.shape) != (6, (scans, 3), (scans, 6, count)):
        raise ValueError("boxes must be (B, Q, 6), centers (B, 3, P) and voted (B, 6, P)")
    if _has_kernel("box_misfits", backend, boxes):
        out = boxes.new_empty(3, scans, seeds, count, dtype=torch.float32)
        inputs = (part.float().contiguous() for part in (boxes, centers, voted))
        native.call("box_misfits", *inputs, scans, seeds, count, out)
        return out
    low, high = boxes[..., None].chunk(2, 2)
    halves = (high - low) / 2
    beyond = (((low + high) / 2 - centers[:, None]).abs() - halves).clamp_min(0)
    unlike = (boxes[..., None] - voted[:, None]).abs() / (2 * halves + 0.1).repeat(1, 1, 2, 1)
    return torch.stack([beyond.sum(2), (beyond / (halves + 0.025)).sum(2), unlike.sum(2)])


@torch.no_grad()
def member_max(values: Tensor, is_member: Tensor, backend: str = "auto") -> Tensor:
    """(B, Q, C): the greatest of ``values`` (B, C, P) where ``is_member`` (B, Q, P), or -inf."""
    scans, columns, count = values.shape
    if is_member.dtype != torch.bool or is_member.shape[::2] != (scans, count):
        raise ValueError("values must be (B, C, P), and is_member (B, Q, P) of bool")
    if _has_kernel("member_max", backend, values):
        out = values.new_empty(scans, is_member.shape[1], columns, dtype=torch.float32)
        inputs = (values.float().contiguous(), is_member.contiguous())
        native.call("member_max", *inputs, *out.shape, count, out)
        return out
    return values[:, None].where(is_member[:, :, None], -torch.inf).amax(3)


def _has_kernel(op: str, backend: str, like: Tensor) -> bool:
    return choose_backend(op, backend, like.device, (("dtype", like.dtype),)) == "cpu"
