"""glibc hands freed tensors back to the kernel, which must zero their pages again in each step."""

import ctypes
import os
import platform

# By the variable with which a user sets it: mallopt's number for it, and our value in bytes.
_THRESHOLDS = {"MALLOC_TRIM_THRESHOLD_": (-1, 1 << 30), "MALLOC_MMAP_THRESHOLD_": (-3, 32 << 20)}


def reuse_freed_memory() -> None:
    """For the rest of the process, keep up to 1 GiB of it for later tensors."""
    if platform.libc_ver()[0] == "glibc" and not _THRESHOLDS.keys() & os.environ.keys():
        for option, value in _THRESHOLDS.values():
            ctypes.CDLL(None).mallopt(option, value)
