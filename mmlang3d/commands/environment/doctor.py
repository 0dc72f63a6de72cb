"""Report on the environment. Every import happens in a child, so a broken one is a finding."""

from __future__ import annotations

import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from mmlang3d import __version__

from .gpu import gpu_problem
from .probe import (
    installed_version,
    probe_mmcv,
    probe_opencv,
    probe_transformers,
    release_of,
    run_command,
    run_python,
)

PACKAGES = [
    "torch",
    "numpy",
    "mmengine",
    "mmcv",
    "mmdet",
    "mmdet3d",
    "transformers",
    "pycocoevalcap",
    "triton",
    "setuptools",
]
_DEVICE = (
    "import torch\n"
    "print(f'{torch.cuda.device_count()} x {torch.cuda.get_device_name()}'\n"
    "      if torch.cuda.is_available() else 'CPU only')"
)
_BACKENDS = "from mmlang3d.ops import describe_backends; print(describe_backends())"


@dataclass
class Report:
    facts: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [f"{name:<14}{value}" for name, value in self.facts.items()]
        verdict = [f"PROBLEM: {problem}" for problem in self.problems] or ["No problems found."]
        return "\n".join([*lines, "", *verdict])


def examine() -> Report:
    report = Report({"mmlang3d": __version__})
    report.facts["Python"] = f"{platform.python_version()} ({sys.executable})"
    for name in PACKAGES:
        report.facts[name] = installed_version(name) or "not installed"
    report.problems += version_conflicts()

    probes = {
        "device": (lambda: run_python(_DEVICE), "Install torch 2.1 or later."),
        "kernels": (lambda: run_python(_BACKENDS), "Install torch 2.1 or later."),
        "OpenCV": (probe_opencv, "Run `mmlang3d setup`."),
        "text models": (probe_transformers, "Run `mmlang3d setup`."),
        "mmcv ops": (probe_mmcv, "Run `mmlang3d setup`."),
        "plugin": (
            lambda: run_python("import mmlang3d.cac; print('imports')"),
            "Mend the problems above first.",
        ),
    }
    with ThreadPoolExecutor(2) as pool:
        answers = pool.map(lambda entry: entry[0](), probes.values())
    for (name, (_, remedy)), answer in zip(probes.items(), answers, strict=True):
        report.facts[name] = answer.text if answer.ok else "broken"
        if not answer.ok:
            report.problems.append(f"{name}: {answer.text}. {remedy}")

    if problem := gpu_problem():
        report.problems.append(problem)

    java = run_command(["java", "-version"], timeout=30, line=0)
    report.facts["Java"] = java.text if java.ok else f"unusable, so no METEOR ({java.text})"
    return report


def version_conflicts() -> list[str]:
    """Known bad combinations, found from package metadata alone."""
    conflicts = []
    for rival in ("mmcv-lite", "mmcv-full"):
        if installed_version(rival):
            conflicts.append(f"{rival} cannot serve mmdet3d 1.4. Run `mmlang3d setup`.")
    if _release("mmcv") >= (2, 2):
        conflicts.append("mmdet and mmdet3d refuse mmcv 2.2 and later. Run `mmlang3d setup`.")
    if _release("numpy") >= (2, 0):
        conflicts.append("nuscenes-devkit, which mmdet3d imports, needs numpy<2.")
    if (0, 0) < _release("torch") < (2, 1):
        conflicts.append("torch is older than 2.1.")
    return conflicts


def _release(distribution: str) -> tuple[int, ...]:
    return release_of(installed_version(distribution))
