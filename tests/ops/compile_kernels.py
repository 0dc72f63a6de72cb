"""Compile the Triton kernels for one GPU architecture, with no GPU. Prints a JSON line for each."""

import json
import sys

import torch
from absent_gpu import absent_gpu

from mmlang3d import ops


def attend(op, dtype, width, **options):
    x = torch.randn(1, 2, 48, width, dtype=dtype, requires_grad=True)
    op(x, x, x, backend="triton", **options).sum().backward()


xyz = torch.rand(1, 48, 3)
near, bias = ops.radius_neighbors(xyz, 0.5), torch.randn(48, 48, requires_grad=True)
with absent_gpu(int(sys.argv[1])) as kernels:
    attend(ops.lorentz_attention, torch.bfloat16, 64)
    attend(ops.oblique_attention, torch.bfloat16, 64)
    attend(ops.oblique_attention, torch.float32, 64, neighbors=near, dropout_p=0.1)
    attend(ops.oblique_attention, torch.float16, 36, columns=3, attn_mask=bias > 0)
    attend(ops.lorentz_attention, torch.float32, 128, attn_mask=bias, dropout_p=0.1)
    attend(ops.oblique_attention, torch.float32, 128, columns=2, attn_mask=bias, dropout_p=0.1)
    attend(ops.dot_product_attention, torch.bfloat16, 128, neighbors=near)
    ops.furthest_point_sample(xyz, 8, backend="triton")
    ops.furthest_point_sample(xyz[:, :1], 1, backend="triton")  # Triton makes a constant of each 1
    ops.ball_query(0, 0.5, 1, xyz[:, :1], xyz[:, :1], backend="triton")
    ops.ball_query(0, 0.5, 8, xyz, xyz, backend="triton")
for kernel in kernels:
    print(json.dumps(kernel._asdict()))
