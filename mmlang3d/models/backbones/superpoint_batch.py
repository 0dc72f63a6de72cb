"""The superpoints of several scans, one after another. Shapes: B scans, T rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from mmlang3d.models.data_preprocessors.uploads import upload
from mmlang3d.models.layers.padding import Padding
from mmlang3d.ops import Superpoints


@dataclass(frozen=True)
class SuperpointBatch:
    """The ``neighbors`` of ``packed`` are rows of the whole batch.

    A few filler rows follow the real ones. They make sizes recur, and oneDNN compiles a matrix
    product anew for each size.

    Attributes:
        counts: how many superpoints each scan has.
        scans: (T,) the scan of each row; B for a filler.
        padding: where the real rows stand when each scan has a row of its own.
    """

    packed: Superpoints
    counts: list[int]
    scans: Tensor
    padding: Padding

    @classmethod
    def of(cls, fields: Mapping[str, Sequence[Tensor]]) -> SuperpointBatch:
        """From each field of ``Superpoints`` as a list by scan, which is how a loader gives it."""
        counts = [len(sizes) for sizes in fields["sizes"]]
        fillers = _rounded_up(sum(counts)) - sum(counts)
        packed = Superpoints(*(_joined(fields[name], fillers) for name in Superpoints._fields))
        lengths = torch.tensor([*counts, fillers])
        scans = torch.arange(len(lengths)).repeat_interleave(lengths)
        starts = ((lengths.cumsum(0) - lengths)[scans] * (scans < len(counts))).int()
        padding = Padding.of(counts, _rounded_up(max(counts)))
        scans, starts, *moved = upload([scans, starts, *padding], packed.sizes.device)
        packed = packed._replace(neighbors=packed.neighbors + starts[:, None])
        return cls(packed, counts, scans, Padding(*moved))

    def real(self, rows: Tensor) -> Tensor:
        """(T, ...) without the fillers."""
        return rows[: sum(self.counts)]

    def padded(self, rows: Tensor) -> Tensor:
        """(T, ...) to (B, P, ...), with zeros at the padding."""
        return self.padding.spread(self.real(rows))


def _joined(parts: Sequence[Tensor], fillers: int) -> Tensor:
    return torch.cat([*parts, parts[0][:1].expand(fillers, *parts[0].shape[1:])])


def _rounded_up(count: int) -> int:
    """To four significant bits, which adds 4% on average."""
    step = 1 << max(0, count.bit_length() - 4)
    return -(-count // step) * step
