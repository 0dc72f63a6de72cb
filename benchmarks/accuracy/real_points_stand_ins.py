"""Points for a room of which only the labelled boxes are known, borrowed from other rooms.

Half of people's training sentences are about such rooms. Lengths are metres.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from mmlang3d.structures import Scan, ScanObject, boxes_of
from mmlang3d.structures.classes import plain_label

_POINTS = 512  # of each object
_CHOICES = 5  # a stand-in is one of this many that are nearest in size
_MIN_SIDE = 0.02


class StandIns:
    """The objects of ``scans``, each as points in the unit cube about the origin.

    If ``dense``, each has all its points.
    """

    def __init__(self, scans: Iterable[Scan], dense: bool = False) -> None:
        rng, labels, sizes, self._clouds = np.random.default_rng(0), [], [], []
        for scan in scans:
            for item, box in zip(scan.objects, boxes_of(scan.objects), strict=True):
                if len(points := scan.points[scan.object_ids == item.id]):
                    size = box[3:].clip(_MIN_SIDE)
                    points = points if dense else rng.choice(points, _POINTS, len(points) < _POINTS)
                    cloud = (points - box[:3]) / size
                    for axes in ([0, 1, 2], [1, 0, 2]):
                        labels.append(plain_label(item.label or ""))
                        sizes.append(size[axes])
                        self._clouds.append(cloud[:, axes])
        self._labels, self._sizes = np.array(labels), np.log(sizes)

    def points_of(
        self, scan_id: str, objects: Sequence[ScanObject]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Points (N, 3) that fill each object's box, and their object ids (N,).

        An object gets those of one with its label, or of any if none has that. Which way a
        stand-in faces is left to chance.
        """
        rng, clouds = np.random.default_rng(zlib.crc32(scan_id.encode())), []
        for item, box in zip(objects, boxes_of(objects), strict=True):
            is_like = self._labels == plain_label(item.label or "")
            rows = np.flatnonzero(is_like) if is_like.any() else np.arange(len(is_like))
            misfit = np.abs(self._sizes[rows] - np.log(box[3:].clip(_MIN_SIDE))).sum(1)
            chosen = rng.choice(rows[misfit.argsort()[:_CHOICES]])
            clouds.append(box[:3] + self._clouds[chosen] * box[3:])
        ids = np.repeat([item.id for item in objects], list(map(len, clouds)))
        return np.concatenate(clouds, dtype=np.float32), ids
