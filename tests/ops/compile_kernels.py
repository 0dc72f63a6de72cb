"""Compile the Triton kernels for one GPU architecture, with no GPU. Prints a JSON line for each.

It replaces only the launch, so the ops' real arguments go through Triton's own specialisation.
"""

import json
import sys

import torch
import triton
from triton.backends.compiler import GPUTarget

from mmlang3d import ops
from mmlang3d.ops import triton_launch


class AbsentGpu:
    """As much of a driver as Triton needs in order to compile."""

    def get_current_target(self):
        return GPUTarget("cuda", int(sys.argv[1]), 32)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0


def compile_instead(kernel, programs, device, /, **arguments):
    built = kernel.warmup(grid=(programs,), **arguments)
    assert built.asm["cubin"]
    facts = {
        "name": built.name,
        "shared": built.metadata.shared,
        "tensor_cores": "mma" in built.asm["ptx"],
    }
    print(json.dumps(facts), flush=True)


def attend(op, dtype, width, **options):
    x = torch.randn(1, 2, 48, width, dtype=dtype, requires_grad=True)
    op(x, x, x, backend="triton", **options).sum().backward()


triton.runtime.driver.set_active(AbsentGpu())
triton_launch.launch = compile_instead
triton_launch.INTERPRETED = True  # lets CPU tensors through

xyz = torch.rand(1, 48, 3)
near, bias = ops.radius_neighbors(xyz, 0.5), torch.randn(48, 48, requires_grad=True)
ops.furthest_point_sample(xyz, 8, backend="triton")
ops.furthest_point_sample(xyz[:, :1], 1, backend="triton")  # Triton makes a constant of each 1
ops.ball_query(0, 0.5, 1, xyz[:, :1], xyz[:, :1], backend="triton")
ops.ball_query(0, 0.5, 8, xyz, xyz, backend="triton")
attend(ops.oblique_attention, torch.bfloat16, 64)
attend(ops.oblique_attention, torch.float16, 36, columns=3, attn_mask=bias > 0)
attend(ops.oblique_attention, torch.float32, 64, neighbors=near, dropout_p=0.1)
attend(ops.lorentz_attention, torch.float32, 128, attn_mask=bias, dropout_p=0.1)
attend(ops.oblique_attention, torch.float32, 128, columns=2, attn_mask=bias, dropout_p=0.1)
attend(ops.dot_product_attention, torch.bfloat16, 128, neighbors=near)
