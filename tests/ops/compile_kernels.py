"""Compile the Triton kernels for one GPU architecture, with no GPU. Prints a JSON line for each.

It takes the place of the launch, so the arguments are those that the ops really pass.
"""

import json
import sys
from importlib import import_module

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from mmlang3d import ops
from mmlang3d.ops import triton_kernels

POINTERS = {
    torch.float32: "*fp32",
    torch.float16: "*fp16",
    torch.bfloat16: "*bf16",
    torch.int32: "*i32",
    torch.uint8: "*u8",
}


def compile_instead(kernel, programs, device, /, **arguments):
    signature, constants, alignments = {}, {}, {}
    for index, parameter in enumerate(kernel.params):
        name, value = parameter.name, arguments.pop(parameter.name)
        special = not parameter.do_not_specialize and type(value) is int
        if parameter.is_constexpr or (special and value == 1):
            signature[name], constants[name] = "constexpr", value
        elif isinstance(value, torch.Tensor):
            signature[name], alignments[index,] = POINTERS[value.dtype], [["tt.divisibility", 16]]
        else:
            signature[name] = "fp32" if isinstance(value, float) else "i32"
            if special and value % 16 == 0:
                alignments[index,] = [["tt.divisibility", 16]]
    source = ASTSource(kernel, signature, constants, alignments)
    built = triton.compile(source, GPUTarget("cuda", int(sys.argv[1]), 32), options=arguments)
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


import_module("mmlang3d.ops.triton_kernels.launch").launch = compile_instead
triton_kernels.INTERPRETED = True  # lets CPU tensors through

xyz = torch.rand(1, 48, 3)
near, bias = ops.radius_neighbors(xyz, 0.5), torch.randn(48, 48, requires_grad=True)
ops.furthest_point_sample(xyz, 8, backend="triton")
ops.ball_query(0, 0.5, 8, xyz, xyz, backend="triton")
attend(ops.oblique_attention, torch.bfloat16, 64)
attend(ops.oblique_attention, torch.float16, 36, columns=3, attn_mask=bias > 0)
attend(ops.oblique_attention, torch.float32, 64, neighbors=near, dropout_p=0.1)
attend(ops.lorentz_attention, torch.float32, 128, attn_mask=bias, dropout_p=0.1)
attend(ops.oblique_attention, torch.float32, 128, columns=2, attn_mask=bias, dropout_p=0.1)
attend(ops.dot_product_attention, torch.bfloat16, 128, neighbors=near)
