"""From a batch of rooms to its sentences, so that what they share is computed once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from mmdet3d.structures import Det3DDataSample
from torch import Tensor


class Sentences(NamedTuple):
    """Rows count through the candidates of all the batch's rooms. The tensors are the host's."""

    samples: list[Det3DDataSample]  # one for each sentence
    sample_rows: Tensor  # the candidates of each of those in turn
    contexts: list[Det3DDataSample]  # one of those for each distinct set of candidates
    context_rows: Tensor  # the candidates of each context in turn
    context_of: Tensor  # (sentences,), into the contexts


def sentences_of(rooms: list[Det3DDataSample], device: torch.device) -> Sentences:
    """A room without ``queries`` is its own single sentence."""
    samples, rows, start = [], [], 0
    for room in rooms:
        if "queries" in room:
            samples += [_on_device(query, device) for query in room.queries]
            rows += [start + query.room_rows for query in room.queries]
        else:
            samples.append(room)
            rows.append(start + np.arange(len(room.candidates)))
        start += len(room.candidates)
    first_with: dict[bytes, int] = {}
    firsts = [first_with.setdefault(own.tobytes(), index) for index, own in enumerate(rows)]
    distinct, context_of = np.unique(firsts, return_inverse=True)
    return Sentences(
        samples,
        torch.from_numpy(np.concatenate(rows)),
        [samples[index] for index in distinct],
        torch.from_numpy(np.concatenate([rows[index] for index in distinct])),
        torch.from_numpy(context_of),
    )


def _on_device(query: Det3DDataSample, device: torch.device) -> Det3DDataSample:
    """mmengine's data preprocessor moves a sample, but not the samples in a list of its own."""
    return query if query.candidates.boxes.device == device else query.to(device, non_blocking=True)
