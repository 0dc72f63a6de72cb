"""How true an adjective is of each object, from 0 to 1. Shapes: M objects."""

from __future__ import annotations

import colorsys

import numpy as np
from scipy.special import expit

# The hue of each colour and how far it may be off, in degrees.
_HUES = {
    "red": (0, 18),
    "orange": (25, 12),
    "yellow": (50, 14),
    "green": (120, 60),
    "blue": (215, 45),
    "purple": (290, 45),
    "pink": (345, 30),
    "brown": (28, 22),
    "beige": (38, 18),
}
# Indoor light is warm, so grey things look slightly orange in a scan.
_WHITE_BALANCE = np.array([0.95, 1.0, 1.08])


def has_color(colors: np.ndarray) -> bool:
    """False for a scan that is one grey throughout."""
    return bool(np.ptp(colors) > 2)


def color_truth(name: str, colors: np.ndarray) -> np.ndarray:
    """(M,) from mean RGB (M, 3), 0 to 255. Scans are dim, so white is far from 255."""
    balanced = (colors * _WHITE_BALANCE / 255).clip(0, 1)
    hue, saturation, value = np.array([colorsys.rgb_to_hsv(*rgb) for rgb in balanced]).T
    is_vivid = expit((saturation * np.minimum(1, value / 0.3) - 0.25) / 0.06)
    is_dark, is_pale = expit((0.33 - value) / 0.06), expit((value - 0.55) / 0.07)
    plain = {
        "black": is_dark * (1 - 0.8 * is_vivid),
        "white": is_pale * (1 - 0.9 * is_vivid),
        "gray": (1 - 0.9 * is_vivid) * np.exp(-0.5 * ((value - 0.45) / 0.2) ** 2),
        "dark": expit((0.4 - value) / 0.08),
        "pale": is_pale,
    }
    if name in plain:
        return plain[name]
    center, spread = _HUES[name]
    has_hue = np.exp(-0.5 * (((360 * hue - center + 180) % 360 - 180) / spread) ** 2)
    # The warm colours must stand out from the light itself.
    needed = {"red": 0.3, "orange": 0.5, "yellow": 0.35, "brown": 0.2, "beige": 0.12}.get(name, 0.1)
    shade = {"brown": 1 - 0.6 * is_pale, "beige": expit((value - 0.42) / 0.07), "pink": 1 - is_dark}
    return has_hue * expit((saturation - needed) / 0.06) * shade.get(name, 1 - 0.5 * is_dark)


def measure_of(name: str, boxes: np.ndarray) -> np.ndarray | None:
    """(M,) what a word of size or height ranks by, largest first; None for any other word.

    A difference of about 0.1 is just noticeable.
    """
    sizes = boxes[:, 3:].clip(0.05)
    bulk = np.log(np.sort(sizes, axis=1)[:, 1:].prod(1) * sizes.prod(1)) / 3
    length, height = np.log(sizes[:, :2].max(1)), np.log(sizes[:, 2])
    measures = {
        ("large", "largest"): bulk,
        ("small", "smallest"): -bulk,
        ("tall", "tallest"): 1.5 * height,
        ("short", "shortest"): -1.5 * height - 0.5 * length,
        ("long", "longest"): length,
        ("narrow", "narrowest"): -length,
        ("highest",): boxes[:, 2],
        ("lowest",): -boxes[:, 2],
    }
    return next((values for names, values in measures.items() if name in names), None)


def shape_truth(name: str, boxes: np.ndarray) -> np.ndarray:
    """(M,) for "square", which a round thing's box is too, and "oblong"."""
    stretch = np.abs(np.log(boxes[:, 3].clip(0.01) / boxes[:, 4].clip(0.01)))
    is_square = expit((0.3 - stretch) / 0.08)
    return 0.3 + 0.7 * is_square if name == "square" else 1 - 0.4 * is_square
