"""Notice a GPU that the driver lists, but that torch cannot use."""

from __future__ import annotations

import os

from .probe import release_of, run_command, run_python

_QUERY = ["nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
# A build without kernels for the card still counts it as available, so one must run.
_USE_GPU = (
    "import torch\n"
    "if not torch.cuda.is_available():\n"
    "    raise SystemExit(f'it was built for CUDA {torch.version.cuda}, and sees no GPU'\n"
    "                     if torch.version.cuda else 'it was built without CUDA')\n"
    "try:\n"
    "    print((torch.ones(1, device='cuda') + 1).item())\n"
    "except RuntimeError as error:\n"
    "    raise SystemExit(str(error).splitlines()[0])"
)


def gpu_problem() -> str | None:
    """None if there is no GPU, if the user hides it, or if torch can use it."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    listed = run_command(_QUERY, timeout=30, line=0)
    if not listed.ok or listed.text.count(", ") < 2:
        return None
    name, capability, driver = listed.text.rsplit(", ", 2)
    if (used := run_python(_USE_GPU)).ok:
        return None
    remedy = fitting_torch(release_of(capability), release_of(driver)[0])
    return f"torch cannot use the {name}, with driver {driver}: {used.text}. {remedy}"


def fitting_torch(capability: tuple[int, ...], driver: int) -> str:
    """How to get a build for a card of this compute ``capability``, under this major driver."""
    if capability >= (7, 5) and driver >= 580:
        build = "cu130"
    elif capability >= (10, 0):
        return "Update the driver to 580 or later, and install PyPI's torch."
    else:
        build = "cu126" if driver >= 525 else "cu118"
    index = f"https://download.pytorch.org/whl/{build}"
    return (
        f"Run `pip uninstall torch`, `pip install torch --index-url {index}` and `mmlang3d setup`."
    )
