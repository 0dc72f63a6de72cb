"""The one word for an object's colour. Colours are RGB from 0 to 255."""

from __future__ import annotations

import numpy as np

_BLACK_FLOOR = 8  # added before channels are compared, since a dark one's ratios are noise
_USUAL_LIGHT = np.array([176.0, 165.0, 145.0])  # of the brighter surfaces in an indoor scan
# How much of each is taken out. A room's walls show its light, but also their own paint.
_EXPOSURE, _TINT = 0.8, 0.5
# Compression tints a grey by a few levels, and a few points by more.
_LEAST_CHROMA, _LEAST_COLORED = 8, 0.002


def has_hue(colors: np.ndarray) -> bool:
    """False where the ``colors`` (N, 3) are only greys, as in a black and white texture."""
    return bool((np.ptp(_sampled(colors), axis=1) > _LEAST_CHROMA).mean() > _LEAST_COLORED)


def has_color(colors: np.ndarray) -> bool:
    """Whether a scan's ``colors`` (N, 3) tell things apart: they have hues, and not only one."""
    return has_hue(colors) and bool(np.ptp(_sampled(colors), axis=0).max() > 2)


def _sampled(colors: np.ndarray) -> np.ndarray:
    return colors[:: 1 + len(colors) // 20_000].astype(np.float32)


def measured_color(colors: np.ndarray) -> np.ndarray:
    """(3,) of an object's points (N, 3). Its shadowed part counts for nothing."""
    brightness = colors.sum(1, dtype=np.float32)
    return np.median(colors[brightness >= np.quantile(brightness, 0.2)], axis=0)


def light_correction(colors: np.ndarray) -> np.ndarray:
    """(3,) factors that take some of the exposure and tint out of a scan's ``colors`` (N, 3)."""
    sample = _sampled(colors)
    brightness = sample.sum(1)
    light = np.median(sample[brightness >= np.quantile(brightness, 0.6)], axis=0)
    gains = np.log(_USUAL_LIGHT / light.clip(40))
    return np.exp(_EXPOSURE * gains.mean() + _TINT * (gains - gains.mean()))


def color_name(rgb: np.ndarray) -> str:
    """Scans are dim and their light is warm, so white is far below 255 and looks a little tan."""
    value = float(np.mean(rgb))
    red, green, blue = np.log(np.asarray(rgb, float) + _BLACK_FLOOR)
    redness, yellowness = red - green, green - blue
    if redness + yellowness < -0.3:
        return "purple" if redness > 0.12 else "blue"
    if redness > 0.15 and yellowness < -0.15:
        return "purple" if value < 130 else "pink"
    if redness < -0.05 and yellowness > 0.03:
        return "green"
    if redness > 0.33 and yellowness < 0.4 * redness:
        return "red" if value < 140 else "pink"
    if value > 105 and yellowness > 0.6:
        return "yellow" if redness < 0.3 else "orange"
    if value > 150 and redness + yellowness > 0.4:
        return "beige"
    needed = 0.18 + max(value - 100, 0) / 400 + max(60 - value, 0) / 400
    if redness + 0.35 * yellowness > needed:
        return "brown"
    return "black" if value < 68 else "gray" if value < 102 else "white"
