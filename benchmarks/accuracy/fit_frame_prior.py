"""Fit the networks by which a scan's up direction and scale are found, to generated rooms.

Writes mmlang3d/preparation/frame_prior.npz, and prints how often they are right in other rooms.
Shapes: E examples, B of them in a batch, R hypotheses of each.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import scan_forms
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from mmlang3d.io import read_scan
from mmlang3d.preparation.facets import Facets, room_axes
from mmlang3d.preparation.frame_prior import SIZES, WEIGHTS, features_of, prior_log_odds
from mmlang3d.preparation.profiles import STEP, Profiles, directions_of, profiles_of
from mmlang3d.synthetic.export import generate_furnished_room

FORMS = {
    "whole": 0.22, "part": 0.15, "depth frame": 0.2, "close-up": 0.1, "lidar": 0.08, "hall": 0.08,
    "storeys": 0.06, "floor": 0.03, "empty": 0.03, "loft": 0.05,
}  # fmt: skip
FORMS_PER_ROOM, MOST_POINTS, BATCH, NETWORKS = 4, 16_000, 32, 6
NEAR, FAR, OTHER = 8, 10, 30  # wrong hypotheses that are drawn: right way up, or not
Example = tuple[Profiles, int]  # with the row of the true up


def rooms(store: Path | None, rng: Generator) -> Iterator[np.ndarray]:
    if store:
        yield from (read_scan(path).points for path in sorted(store.glob("*.npz")))
    while True:
        yield generate_furnished_room(rng).scan.points


def in_form(form: str, recent: list[np.ndarray], rng: Generator) -> np.ndarray:
    """The last of the ``recent`` rooms in that form; a building takes the others too."""
    points = recent[-1]
    if form == "empty":
        return scan_forms.empty_room(rng)
    if form == "loft":
        return scan_forms.loft(points, rng)
    if form == "floor":
        points = scan_forms.side_by_side(recent[-rng.integers(2, 7) :], rng)
    if form == "hall":
        return scan_forms.hall(scan_forms.side_by_side(recent[-rng.choice((1, 1, 3)) :], rng), rng)
    if form == "storeys":
        storeys = recent[-rng.choice((2, 2, 3)) :]
        if rng.random() < 0.3:
            storeys = [scan_forms.closed(points, rng) for points in storeys]
        return scan_forms.stacked(storeys, rng)
    if rng.random() < (0.7 if form == "lidar" else 0.12):
        points = scan_forms.closed(points, rng)
    cut = {
        "part": scan_forms.part,
        "depth frame": scan_forms.depth_frame,
        "close-up": scan_forms.close_up,
        "lidar": scan_forms.lidar_sweep,
    }
    return cut[form](points, rng) if form in cut else points


def examples_of(scans: Iterable[np.ndarray], rng: Generator) -> Iterator[Example]:
    recent: list[np.ndarray] = []
    for scan in scans:
        recent = [*recent[-5:], scan]
        for form in rng.choice(list(FORMS), FORMS_PER_ROOM, p=list(FORMS.values())):
            points = in_form(form, recent, rng)
            if len(points) < 700:
                continue
            most = MOST_POINTS * (2 if form in ("floor", "hall") else 1)
            if rng.random() < (0.5 if form == "empty" else 0.08):
                most = int(300 * 20 ** rng.random())
            points = scan_forms.with_faults(points[rng.permutation(len(points))[:most]], rng)
            # Real rooms come in more proportions than generated ones.
            points *= np.exp(rng.normal(0, (0.08, 0.08, 0.02)))
            # The grid of facets lies along a file's axes, and the room need not.
            angles = rng.uniform(0, 90, 2) * (rng.random(2) < (0.5, 0.25))
            rotation = Rotation.from_euler("zx", angles, degrees=True).as_matrix()
            facets = Facets.of(points @ rotation.T + rng.random(3))
            axes = room_axes(facets.normals)
            nearness = directions_of(axes) @ rotation[:, 2]
            if nearness.max() > 0.98:
                facets = replace(
                    facets, centers=scan_forms.bowed(facets.centers, rotation[:, 2], rng)
                )
                yield profiles_of(facets, axes), int(nearness.argmax())


def drawn_hypotheses(ups: np.ndarray, sizes: np.ndarray, rng: Generator) -> tuple[np.ndarray, ...]:
    """The true hypothesis of each example and then wrong ones, as directions and sizes (B, R), and
    the logarithm (R,) of how many hypotheses each stands for."""
    count, half = len(ups), NEAR // 2
    near = rng.integers(1, 3, (count, NEAR)) + np.tile(2 * np.arange(half), 2)
    near *= np.repeat([1, -1], half)
    beyond = len(SIZES) - 2 * NEAR - 1
    far = NEAR + 1 + (np.arange(FAR) + rng.random((count, FAR))) * beyond / FAR
    other = (np.arange(OTHER) + rng.random((count, OTHER))) * 5 * len(SIZES) / OTHER
    offsets = np.hstack([np.zeros((count, 1)), near, far, other]).astype(int)
    shifts = np.hstack(
        [np.zeros((count, 1 + NEAR + FAR), int), 1 + other.astype(int) // len(SIZES)]
    )
    stands_for = np.repeat([1, 2, beyond / FAR, 5 * len(SIZES) / OTHER], [1, NEAR, FAR, OTHER])
    return (ups[:, None] + shifts) % 6, (sizes[:, None] + offsets) % len(SIZES), np.log(stands_for)


def fit(examples: list[Example], epochs: int, rng: Generator) -> list[np.ndarray]:
    """The layers, by a softmax over each example's hypotheses."""
    import torch
    from torch import nn

    torch.manual_seed(int(rng.integers(2**31)))
    profiles = Profiles(*map(np.concatenate, zip(*(item for item, _ in examples), strict=True)))
    ups = np.array([up for _, up in examples])
    true_sizes = np.log(profiles.heights[6 * np.arange(len(ups)) + ups] / SIZES[0]) / np.log(STEP)
    usual = features_of(profiles, *rng.integers((6 * len(ups), len(SIZES)), size=(5000, 2)).T)
    mean, width = usual.mean(0), usual.shape[1]
    first, second, last = nn.Linear(width, 80), nn.Linear(80, 48), nn.Linear(48, 1)
    network = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), last)
    steps = epochs * (len(ups) // BATCH)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.15)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=steps)
    for _ in range(steps):
        batch = rng.choice(len(ups), BATCH, replace=False)
        sizes = np.rint(true_sizes[batch] + rng.normal(0, 0.5, BATCH)).clip(0, len(SIZES) - 1)
        directions, sizes, stands_for = drawn_hypotheses(ups[batch], sizes.astype(int), rng)
        features = features_of(profiles, (6 * batch[:, None] + directions).ravel(), sizes.ravel())
        # No one kind of surface may decide, since real scans have them in other amounts.
        gains = np.exp(rng.normal(0.1, 0.15, (BATCH, 1, width))) * (
            rng.random((BATCH, 1, width)) > 0.1
        )
        gains[..., -5:] = 1
        inputs = features.reshape(BATCH, -1, width) * gains.astype(np.float32) - mean
        scores = network(torch.from_numpy(inputs))[..., 0] + torch.from_numpy(stands_for)
        optimizer.zero_grad()
        (-scores.log_softmax(1)[:, 0].mean()).backward()
        optimizer.step()
        schedule.step()
    first.bias.data -= first.weight.data @ torch.from_numpy(mean)
    layers = [torch.cat([layer.weight.T, layer.bias[None]]) for layer in (first, second, last)]
    return [layer.detach().numpy().astype(np.float16) for layer in layers]


def report(examples: list[Example]) -> None:
    right = []
    for profiles, up in examples:
        scores = prior_log_odds(profiles)
        error = np.log(SIZES[scores[up].argmax()] / profiles.heights[up])
        right.append((scores.max(1).argmax() == up, abs(error) < 0.08))
    up_share, size_share = np.mean(right, axis=0)
    print(f"Of {len(right)} other scans: up {up_share:.1%}, size within 8% {size_share:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", type=Path, help="of generated rooms; default: generate them")
    parser.add_argument("--rooms", type=int, default=1050)
    parser.add_argument("--epochs", type=int, default=15)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    examples = list(examples_of(islice(rooms(options.store, rng), options.rooms), rng))
    held_out = len(examples) // 20
    networks = [fit(examples[held_out:], options.epochs, rng) for _ in range(NETWORKS)]
    np.savez(WEIGHTS, *map(np.stack, zip(*networks, strict=True)))
    report(examples[:held_out])


if __name__ == "__main__":
    main()
