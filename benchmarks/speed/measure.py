"""Timing and memory, on the CPU or a GPU. Needs only torch."""

from __future__ import annotations

import ctypes
import platform
import re
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parents[2]))  # so that a bare checkout will do

Work = Callable[[], object]


def describe_machine(device: str) -> str:
    if device == "cuda":
        return f"{torch.cuda.get_device_name()}, torch {torch.__version__}"
    from mmlang3d.ops import native

    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    name = model[1] if model else platform.machine()
    threads = torch.get_num_threads()
    return f"{name} ({native.instruction_set()}), {threads} threads, torch {torch.__version__}"


def median_seconds(works: Mapping[str, Work], device: str, rounds: int = 7) -> dict[str, float]:
    """The contenders take turns, so that a drift in the machine's speed hits them all alike."""
    # Short work is repeated within a turn, for about 50 ms.
    repeats = {}
    for name, work in works.items():
        first = _seconds(work, 1, device)
        repeats[name] = 1 if first > 1 else max(1, round(0.05 / _seconds(work, 1, device)))
    turns = [
        {name: _seconds(work, repeats[name], device) for name, work in works.items()}
        for _ in range(rounds)
    ]
    return {name: statistics.median(turn[name] for turn in turns) for name in works}


def ran_on_kernels(title: str, work: Work) -> bool:
    """Run ``work`` once, and print its ops' back ends. False if one fell back to its reference."""
    from mmlang3d.ops.backends import recorded_choices

    with recorded_choices() as choices:
        work()
    named = [
        f"{op}: {backend}{' (FALLBACK)' * is_fallback}"
        for op, backend, is_fallback in sorted(choices)
    ]
    is_sound = not any(choice.is_fallback for choice in choices)
    text = ", ".join(named) or "none of our ops"
    print(f"{'    ' if is_sound else 'MISS'} back ends of {title}: {text}", flush=True)
    return is_sound


def gpu_time(work: Work) -> str:
    """How long a GPU is busy with ``work``, in words. The rest of its time is the host's."""
    with torch.profiler.profile() as profile:
        _seconds(work, 1, "cuda" if torch.cuda.is_available() else "cpu")
    on_gpu = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    kernels = [e for e in on_gpu if not getattr(e, "is_user_annotation", False)]
    milliseconds = sum(e.time_range.elapsed_us() for e in kernels) / 1000
    return f"the GPU works for {milliseconds:.2f} ms, in {len(kernels)} launches"


def silence_all_but_fallbacks() -> None:
    warnings.simplefilter("ignore")
    warnings.filterwarnings("always", ".*falls back")


def peak_megabytes(work: Work, device: str) -> float:
    """How far memory rises during ``work``. On the CPU that is resident memory, on Linux."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        work()
        return (torch.cuda.max_memory_allocated() - before) / 2**20
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = _kilobytes("VmRSS")
    work()
    return (_kilobytes("VmHWM") - before) / 2**10


def verdict(what: str, ratio: float, *, at_most: float = 0, at_least: float = 0) -> bool:
    met = ratio <= at_most if at_most else ratio >= at_least
    target = f"at most {at_most:g}" if at_most else f"at least {at_least:g}"
    print(f"{'met ' if met else 'MISS'} {what}: {ratio:.3g} ({target})", flush=True)
    return met


def _seconds(work: Work, repeats: int, device: str) -> float:
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    # One thread's CPU time is its wall time on a quiet machine, and stays so on a busy one.
    is_one_thread = device == "cpu" and torch.get_num_threads() == 1
    clock = time.process_time if is_one_thread else time.perf_counter
    wait()
    started = clock()
    for _ in range(repeats):
        work()
    wait()
    return (clock() - started) / repeats


def _kilobytes(field: str) -> int:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])
