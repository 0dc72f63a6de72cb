"""Compile ``csrc`` into one library. Imports nothing of the package: setup.py reads it too."""

from __future__ import annotations

import hashlib
import os
import platform
import shlex
import subprocess
from pathlib import Path

SOURCE_FOLDER = Path(__file__).parent / "csrc"
# No contraction into fused multiply-adds: distances must round as they do in the reference.
FLAGS = [
    "-O3",
    "-std=c++17",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fvisibility=hidden",
    "-pthread",
]


def fingerprint() -> str:
    """Changes whenever a compiled library would."""
    digest = hashlib.sha256(repr((FLAGS, platform.machine(), platform.libc_ver())).encode())
    for path in sorted(SOURCE_FOLDER.iterdir()):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def compile_library(output: Path) -> None:
    """Raises OSError if there is no compiler, or if it fails."""
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    sources = sorted(str(path) for path in SOURCE_FOLDER.glob("*.cpp"))
    command = [*compiler, *FLAGS, "-shared", "-fPIC", *sources, "-o", str(output)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise OSError(f"{compiler[0]} failed: {done.stderr.strip()[-2000:]}")
