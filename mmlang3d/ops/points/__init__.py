"""Point sampling and grouping, as a PyTorch reference and as CPU and Triton kernels."""

from .functions import ball_query, checked_cloud, furthest_point_sample, gather_points, neighbor_max

__all__ = ["ball_query", "checked_cloud", "furthest_point_sample", "gather_points", "neighbor_max"]
