"""Checkpoints in the baselines' own forms, with weights from the parity fixtures' rule."""

import argparse
import json
import zlib

import numpy as np
import torch

WORDS = ["pad_", "unk", "sos", "eos", *(f"word{number}" for number in range(3429))]


def generated(entry):
    name, shape = entry.get("same_as", entry["name"]), entry["shape"]
    if "fixed" in entry:
        return torch.zeros(shape, dtype=torch.long if "num_batches" in name else torch.float32)
    noise = np.random.default_rng(zlib.crc32(name.encode())).uniform(-1, 1, shape)
    if len(shape) > 1:
        values = (noise - noise.mean(1, keepdims=True)) * np.sqrt(3 / shape[1])
    else:
        values = 0.1 * noise + name.endswith(("weight", "running_var"))
    values = values * entry.get("gain", 1) + entry.get("shift", 0)
    for row, gain in entry.get("row_gains", []):
        values[row] *= gain
    return torch.from_numpy(values.astype(np.float32))


def baseline_weights(folder):
    return {e["name"]: generated(e) for e in json.loads((folder / "peer_keys.json").read_text())}


def save_as_baseline(path, weights):
    extras = {"args": argparse.Namespace(lr=1e-4), "best_val_metrics": {"CIDEr": np.float64(0.7)}}
    torch.save({"model": weights, "optimizer": {}, "epoch": 3, **extras}, path)
    return path


def save_vocabulary(path):
    path.write_text(json.dumps({"word2idx": dict(sorted((w, i) for i, w in enumerate(WORDS)))}))
    return path
