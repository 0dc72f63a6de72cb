"""Instructions and spills in the attention kernels, compiled for GPUs that need not be there.

Heads are 64 wide. Each cell is for the forward pass, the queries' gradient and the keys'. Exits
with 1 if a kernel spills, or if Lorentz attention's main loop is too long.
"""

from __future__ import annotations

import argparse
import sys
from itertools import product
from pathlib import Path
from typing import Any

import torch
from measure import verdict

from mmlang3d import ops

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from absent_gpu import absent_gpu

NEAR = ops.radius_neighbors(torch.rand(1, 128, 3), 0.5)
# Alone, and as CAC trains them.
VARIANTS: dict[str, tuple[Any, dict[str, Any]]] = {
    "oblique": (ops.oblique_attention, {}),
    "lorentz": (ops.lorentz_attention, {}),
    "oblique, near, dropout": (ops.oblique_attention, {"neighbors": NEAR, "dropout_p": 0.1}),
    "lorentz, dropout": (ops.lorentz_attention, {"dropout_p": 0.1}),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--architectures", type=int, nargs="+", default=[75, 80, 90])
    parser.add_argument("--dtypes", nargs="+", default=["bfloat16", "float16", "float32"])
    options, met = parser.parse_args(), []
    for architecture, dtype, name in product(options.architectures, options.dtypes, VARIANTS):
        if architecture < 80 and dtype == "bfloat16":
            continue  # such a GPU lacks it
        (op, settings), tokens = VARIANTS[name], torch.randn(1, 2, 128, 64, requires_grad=True)
        with absent_gpu(architecture) as kernels:
            op(
                *[tokens.to(getattr(torch, dtype))] * 3, backend="triton", **settings
            ).sum().backward()
        lengths = " / ".join(f"{kernel.per_pair:.0f}" for kernel in kernels)
        spills = " / ".join(str(kernel.spills) for kernel in kernels)
        met.append(not any(kernel.spills for kernel in kernels))
        title = f"{'met ' if met[-1] else 'MISS'} sm_{architecture}, {dtype}, {name}"
        print(f"{title}: {lengths} instructions a pair, {spills} spills", flush=True)
        if (dtype, name) == ("bfloat16", "lorentz"):
            met.append(verdict("its forward loop", kernels[0].per_pair, at_most=100))
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
