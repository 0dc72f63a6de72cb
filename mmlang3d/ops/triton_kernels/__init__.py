"""The CUDA kernels, in Triton. With ``TRITON_INTERPRET=1`` they also run on CPU tensors."""

from .launch import INTERPRETED, attend, attend_backward, ball_query, furthest_point_sample

__all__ = ["INTERPRETED", "attend", "attend_backward", "ball_query", "furthest_point_sample"]
