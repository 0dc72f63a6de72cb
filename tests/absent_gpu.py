"""Compile the Triton kernels for a GPU that is not there, and read their machine code.

It replaces only the launch, so the ops' real arguments go through Triton's own specialisation.
``TRITON_INTERPRET`` must not be set.
"""

import re
import subprocess
from contextlib import ExitStack, contextmanager
from tempfile import NamedTemporaryFile
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

import triton
from triton.backends.compiler import GPUTarget

from mmlang3d.ops import library, triton_launch


class Built(NamedTuple):
    name: str
    shared: int  # bytes
    tensor_cores: bool
    registers: int
    spills: int  # instructions that move a register to or from local memory
    per_pair: float | None  # instructions in attention's main loop, over a thread's pairs in it


@contextmanager
def absent_gpu(architecture):
    """Gives a list, to which each launch within the block adds its ``Built``."""
    kernels = []

    def compile_instead(kernel, programs, device, /, **arguments):
        kernels.append(_described(kernel.warmup(grid=(programs,), **arguments), arguments))

    driver = SimpleNamespace(
        get_current_target=lambda: GPUTarget("cuda", architecture, 32),
        get_current_device=lambda: architecture,  # Triton keeps its kernels by device
        get_current_stream=lambda device: 0,
    )
    triton.runtime.driver.set_active(driver)
    library.triton_kernels("attention")  # before it could take the interpreter for granted
    with ExitStack() as stack:
        for name, value in (
            ("launch", compile_instead),
            ("generation", lambda device: architecture // 10),
            ("INTERPRETED", True),  # lets CPU tensors through
        ):
            stack.enter_context(mock.patch.object(triton_launch, name, value))
        yield kernels


def _described(built, arguments):
    with NamedTemporaryFile() as file:
        file.write(built.asm["cubin"])
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "-sass", "-res-usage", file.name]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    code = re.findall(r"/\*[0-9a-f]{4,}\*/\s+(.*?);", listing)
    per_pair = None
    if "STEP" in arguments:
        pairs = arguments["BLOCK"] * arguments["STEP"] / (32 * arguments["num_warps"])
        per_pair = _main_loop_length(code) / pairs
    return Built(
        built.name,
        built.metadata.shared,
        "mma" in built.asm["ptx"],
        int(re.search(r"REG:(\d+)", listing)[1]),
        sum(bool(re.search(r"\b(STL|LDL)\b", line)) for line in code),
        per_pair,
    )


def _main_loop_length(code):
    """Of the shortest loop that takes exponentials. An instruction is 16 bytes long."""
    jumps = ((end, re.search(r"\bBRA\b.*0x([0-9a-f]+)", line)) for end, line in enumerate(code))
    loops = (code[int(jump[1], 16) // 16 : end + 1] for end, jump in jumps if jump)
    return min(len(loop) for loop in loops if any("MUFU.EX2" in line for line in loop))
