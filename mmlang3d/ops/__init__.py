"""Geodesic attention, point sampling, superpoints and box maths. Needs only torch."""

from .attention.functions import dot_product_attention, lorentz_attention, oblique_attention
from .attention.neighbors import Neighbors, radius_neighbors
from .backends import describe_backends
from .boxes import box_bounds, box_giou, box_iou, box_nms, count_points_in_boxes
from .points.functions import ball_query, furthest_point_sample, gather_points, neighbor_max
from .superpoints.box_members import box_misfits, member_max
from .superpoints.convolution import gated_convolution
from .superpoints.functions import Superpoints, build_superpoints, nearest_neighbors

__all__ = [
    "Neighbors",
    "Superpoints",
    "ball_query",
    "box_bounds",
    "box_giou",
    "box_iou",
    "box_misfits",
    "box_nms",
    "build_superpoints",
    "count_points_in_boxes",
    "describe_backends",
    "dot_product_attention",
    "furthest_point_sample",
    "gated_convolution",
    "gather_points",
    "lorentz_attention",
    "member_max",
    "nearest_neighbors",
    "neighbor_max",
    "oblique_attention",
    "radius_neighbors",
]
