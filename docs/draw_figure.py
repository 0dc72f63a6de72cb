"""Draw the README's picture: what the shipped weights say of a generated room.

    python docs/draw_figure.py [--seed N] [--sentence TEXT] [--labels A B C]

The models read a simulated scan of the room. Their boxes and words are drawn unchanged over the
room's own surfaces, which are easier to read than points. The captions are those of the most
confident object with each of the labels.
"""

from __future__ import annotations

import argparse
import copy
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from PIL import Image

from mmlang3d.apis import GroundingInferencer  # noqa: TID251
from mmlang3d.language.sentences import shown_caption
from mmlang3d.structures.cloud import Cloud, Textures
from mmlang3d.synthetic.layouts.room import FurnishedRoom
from mmlang3d.synthetic.room_mesh import SHELL, RoomMesh, room_mesh
from mmlang3d.synthetic.scanner import scan_room
from mmlang3d.visualization.cutaway import RIGHT, UP
from mmlang3d.visualization.picture import EDGES, ROLE_COLORS
from mmlang3d.visualization.render import render

SEED, SENTENCE, LABELS = 7, "the pillow on the gray bed", ("bed", "chair", "dresser")
VIEW = np.stack([RIGHT, UP], axis=1)
COLORS = ("#1d4ed8", "#15803d", "#9333ea")
WALL_HEIGHT = 2.2  # metres


def opened(room: FurnishedRoom, mesh: RoomMesh) -> Cloud:
    """Without the ceiling, the two near walls and what hangs on those."""
    left, near, right, far = room.outline.bounds

    def is_at_near_wall(places: np.ndarray, reach: float) -> np.ndarray:
        return (places[:, 0] > right - reach) | (places[:, 1] < near + reach)

    corners = mesh.vertices[mesh.faces]
    is_ceiling = corners[..., 2].min(1) >= WALL_HEIGHT
    is_cut = is_ceiling | (mesh.owners == SHELL) & is_at_near_wall(corners.mean(1), 0.05)
    for number in range(len(room.items)):
        own = corners[mesh.owners == number].reshape(-1, 3)
        if len(own) and own[:, 2].max() > 1.3 and is_at_near_wall(own.mean(0)[None], 0.35)[0]:
            is_cut |= mesh.owners == number
    points = mesh.vertices.clip((left - 0.1, near, -0.1), (right, far + 0.1, WALL_HEIGHT))
    colors = 255 * (mesh.colors[~is_cut].clip(0, 255) / 255) ** 0.7  # lighter
    return Cloud(points, None, None, mesh.faces[~is_cut], Textures.flat(colors.astype(np.uint8)))


def draw_box(axes: Any, item: Any, color: str, **style: Any) -> np.ndarray:
    """Returns its lowest corner in the picture."""
    corners = np.array(item["corners"]) @ VIEW
    axes.add_collection(LineCollection(corners[np.array(EDGES)], colors=color, **style))
    return corners[corners[:, 1].argmin()]


def label(axes: Any, text: str, color: str, place: tuple[float, float], pin: np.ndarray) -> None:
    """``place`` is a share of the panel's width and height."""
    frame = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": color}
    line = {"arrowstyle": "-", "color": color, "linewidth": 1.2, "relpos": (0.5, 1)}
    style = {"color": color, "fontsize": 12, "ha": "center", "va": "top", "multialignment": "left"}
    axes.annotate(text, pin, place, textcoords=axes.transAxes, bbox=frame, arrowprops=line, **style)


def draw(surface: Cloud, objects: list[Any], answer: Any) -> Figure:
    flat = surface.points[np.unique(surface.triangles)] @ VIEW
    low, high = flat.min(0) - 0.1, flat.max(0) + 0.1
    image, figure = render(surface, low, high, 1400), Figure((13, 6.2), 110, facecolor="white")
    captioning, grounding = (figure.add_axes((left, 0.2, 0.5, 0.72)) for left in (0, 0.5))
    for axes, title in ((captioning, "Dense captioning"), (grounding, "Visual grounding")):
        axes.imshow(image, extent=(low[0], high[0], low[1], high[1]))
        axes.set_aspect("equal", adjustable="datalim")
        axes.set_title(title, fontsize=17)
        axes.set_axis_off()

    shown = sorted(objects, key=lambda item: item["center"] @ RIGHT)
    for item, color, place in zip(shown, COLORS, (0.18, 0.5, 0.82), strict=True):
        text = textwrap.fill(shown_caption(item["caption"], item["label"]), 21)
        label(captioning, text, color, (place, -0.02), draw_box(captioning, item, color, lw=2))

    for anchor in answer["anchors"]:
        draw_box(grounding, anchor, ROLE_COLORS["anchor"], lw=1.4, linestyles="--")
    pin = draw_box(grounding, answer["objects"][0], ROLE_COLORS["target"], lw=2.4)
    label(grounding, f"\u201c{answer['sentence']}\u201d", ROLE_COLORS["target"], (0.5, -0.06), pin)
    grounding.texts[0].set_fontsize(16)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--sentence", default=SENTENCE)
    parser.add_argument("--labels", nargs=3, default=LABELS)
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("generated-room.png"))
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    generated = FurnishedRoom({}, rng)
    mesh = room_mesh(generated, copy.deepcopy(rng))  # as the scanner is about to build it
    seen = scan_room(generated, rng, "depth camera")
    points = np.c_[seen.points, seen.colors]
    room = GroundingInferencer().room(points, up="z", units="m", align=False)
    answer = room.ask(options.sentence)
    best = {item["label"]: item for item in reversed(room.objects)}
    if not answer["matches"] or not best.keys() >= set(options.labels):
        parser.error(f"the labels that were found are {sorted(best)}")
    figure = draw(opened(generated, mesh), [best[name] for name in options.labels], answer)
    figure.savefig(options.out, bbox_inches="tight")
    Image.open(options.out).convert("RGB").quantize().save(options.out, optimize=True)


if __name__ == "__main__":
    main()
