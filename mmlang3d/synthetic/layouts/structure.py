"""Parts of the building that are no objects: ducts, beams, pipes and partitions."""

from __future__ import annotations

import numpy as np
import shapely

from .items import Item, Workshop


def overhead(shop: Workshop, outline: shapely.Polygon, height: float) -> list[Item]:
    """Rows of beams, ducts or pipes that cross under a ceiling which is ``height`` metres up."""
    rng, items = shop.rng, []
    low, high = np.reshape(outline.bounds, (2, 2))
    for axis in rng.permutation(2)[: rng.integers(1, 3)]:
        sample = shop.make(shop.pick("beam", "beam", "duct", "duct", "pipe"), (high - low)[axis])
        for share in rng.uniform(0.03, 0.97, rng.integers(1, 5)):
            x, y = low + (high - low) * np.roll((0.5, share), axis)
            drop = 0 if sample.kind == "beam" else rng.uniform(0.02, 0.1 + 0.4 * (height - 2.4))
            bottom = max(2.15, height - sample.height - drop)
            items.append(sample.at(x, y, bottom, axis * np.pi / 2))
    return items


def partition(shop: Workshop, room_height: float) -> Item:
    """A slab of wall, which may end below the ceiling."""
    height = shop.rng.choice((room_height, room_height, shop.rng.uniform(2, 2.4), 1.1))
    return shop.make("partition", height=height)
