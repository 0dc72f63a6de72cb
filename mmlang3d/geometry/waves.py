"""Smooth random fields, with which scans are bent, thinned and shaded."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator


def waves(points: np.ndarray, wavelength: float, rng: Generator, channels: int = 1) -> np.ndarray:
    """(N, channels) smooth noise with unit variance, at ``points`` (N, 3). Lengths are metres."""
    frequencies = rng.normal(0, 2 * np.pi / wavelength / np.sqrt(3), (3, 8))
    phases = (points @ frequencies + rng.uniform(0, 2 * np.pi, 8)).astype(np.float32)
    return np.sin(phases) @ rng.choice((-0.5, 0.5), (8, channels)).astype(np.float32)
