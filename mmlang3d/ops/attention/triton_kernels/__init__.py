"""The CUDA kernels. With ``TRITON_INTERPRET=1`` they also run on CPU tensors."""

from .launch import attend, attend_backward

__all__ = ["attend", "attend_backward"]
