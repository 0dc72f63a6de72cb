"""Can each reading of CAC's Lorentz attention learn to single out one key?

One layer trains on a task that needs nothing else: each query must fetch the payload of the key
that bears its code. Returning zeros has an error of 1.
"""

from __future__ import annotations

import argparse
import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from mmlang3d.models.layers.attention import build_attention, recorded_attention
from mmlang3d.models.layers.attention_probes import entropy_share

KEYS, CHANNELS, PAYLOAD = 256, 64, 8
LORENTZ = {"type": "LorentzAttention"}
LEARNED = {"learn_c": True, "learn_tau": True}
NEGATED = LORENTZ | {"score": "neg_distance"}
READINGS: dict[str, dict[str, Any]] = {
    "Dot product": {},
    "As published": LORENTZ,
    "As published, learned c and tau": LORENTZ | LEARNED,
    "As published, tau 0.1": LORENTZ | {"tau": 0.1},
    "As published, scale 0.5": LORENTZ | {"scale": 0.5},
    "As published, tangent mean": LORENTZ | {"aggregation": "tangent"},
    "Negated distance": NEGATED,
    "Negated distance, learned c and tau": NEGATED | LEARNED,
    "Negated distance, tau 0.1": NEGATED | {"tau": 0.1},
}


def least_entropy_share(keys: int) -> float:
    """Of any weights that differ by at most a factor of e, as softmax(exp(-d / tau))'s do."""
    ratio = math.e / (math.e - 1)
    return 1 - (ratio - 1 - math.log(ratio)) / math.log(keys)


def task(generator: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Queries and keys (1, KEYS, CHANNELS), and the payloads (1, KEYS, PAYLOAD) to be fetched."""
    keys = torch.randn(1, KEYS, CHANNELS, generator=generator)
    wanted = keys[:, torch.randperm(KEYS, generator=generator)]
    return F.pad(wanted[..., PAYLOAD:], (PAYLOAD, 0)), keys, wanted[..., :PAYLOAD]


def trained(reading: dict[str, Any], steps: int) -> tuple[float, float, dict[str, float]]:
    """The error and the share of uniform entropy on a fresh task, and the layer's c and tau."""
    torch.manual_seed(0)
    layer, generator = build_attention(reading, CHANNELS, 1, 0.0), torch.Generator()
    optimizer = torch.optim.Adam(layer.parameters(), lr=1e-2)

    def error() -> Tensor:
        queries, keys, payloads = task(generator)
        return F.mse_loss(layer.attend(queries, keys, keys)[..., :PAYLOAD], payloads)

    for _ in range(steps):
        optimizer.zero_grad()
        error().backward()
        optimizer.step()
    with recorded_attention(layer) as calls:
        final = error().item()
    weights = layer.weights(calls[""][1], 0, torch.arange(KEYS))
    return final, entropy_share(weights, torch.ones_like(weights)), layer.geometry()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=400)
    steps = parser.parse_args().steps
    print(f"The published form keeps at least {least_entropy_share(KEYS):.1%} of uniform entropy.")
    for name, reading in READINGS.items():
        error, entropy, geometry = trained(reading, steps)
        numbers = "".join(f", {key} {value:.2f}" for key, value in geometry.items())
        print(f"{name}: error {error:.2f}, entropy {entropy:.1%}{numbers}", flush=True)


if __name__ == "__main__":
    main()
