"""From a detector's class probabilities to the labels that a user sees.

Shapes: K objects of one room, C classes.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial.distance import cdist

from .tiling import InferenceSettings

_GUESSES = 8  # labels that an object keeps
_CLEAR_KIND = 0.85  # of the probability of a label and all its kinds
_SIZE_SPREAD, _HEIGHT_SPREAD = 0.3, 0.15  # among like objects: the log of a ratio, and metres
_BLUR = 0.1  # metres, so that thin things are not told apart by their thickness


def with_votes_of_like_objects(
    probs: np.ndarray, boxes: np.ndarray, scores: np.ndarray, weight: float
) -> np.ndarray:
    """A room often has several of one thing, so like objects share their ``probs`` (K, C).

    Args:
        boxes: (K, 6) centres and sizes in metres, with z up.
        scores: (K,) how likely each is an object at all.
        weight: of another object's vote, if it has the same size, height and probabilities.
    """
    sides = np.column_stack([np.sort(boxes[:, 3:5]), boxes[:, 5]])
    shapes = np.column_stack([np.log(sides + _BLUR) / _SIZE_SPREAD, boxes[:, 2] / _HEIGHT_SPREAD])
    agreement = (np.sqrt(probs) @ np.sqrt(probs).T) ** 2
    votes = weight * scores * agreement * np.exp(-cdist(shapes, shapes, "sqeuclidean") / 2)
    np.fill_diagonal(votes, 1)
    return votes @ probs / votes.sum(1, keepdims=True)


def label_probs(
    names: Sequence[str], class_probs: np.ndarray, settings: InferenceSettings
) -> dict[str, float]:
    """From one object's ``class_probs`` (C,): the most probable labels first, and only a few."""
    probs = dict(zip(names, class_probs.tolist(), strict=True))
    probs = _with_unclear_kinds_merged(probs, settings.kinds)
    values = np.array(list(probs.values())) ** (1 / settings.label_temperature)
    labels, values = list(probs), values / values.sum()
    return {labels[i]: float(values[i]) for i in np.argsort(-values, kind="stable")[:_GUESSES]}


def _with_unclear_kinds_merged(
    probs: dict[str, float], kinds: Mapping[str, Sequence[str]]
) -> dict[str, float]:
    """What may be a chair or an office chair is certainly a chair."""
    merged = dict(probs)
    for label in kinds.keys() & probs.keys():
        narrower = [name for name in kinds[label] if name in probs]
        total = probs[label] + sum(probs[name] for name in narrower)
        if all(probs[name] < _CLEAR_KIND * total for name in narrower):
            merged[label] += sum(merged.pop(name) for name in narrower)
    return merged
