"""ViewSRD-SP's object encoder. It is not in the paper.

Shapes: K objects of the whole batch, M of one scan, P superpoints, C channels, F folds.
"""

from __future__ import annotations

import zlib
from collections import OrderedDict
from typing import Any, NamedTuple

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.nn import functional as F

from mmlang3d.models.backbones.superpoint_batch import SuperpointBatch
from mmlang3d.models.contracts import ClassRows, Samples, layer_with_classes
from mmlang3d.models.data_preprocessors.uploads import upload, upload_all
from mmlang3d.structures.object_superpoints import ObjectSuperpoints
from mmlang3d.utils.log import logger

from .detected_candidates import Detections, among_detections
from .layers import Config

_BOX_FEATURES, _LOOKS, _MIN_SIDE = 6, 11, 0.01
_SCANS_KEPT = 4096  # of about 50 kB each


class _Room(NamedTuple):
    """What the frozen network makes of one scan's objects."""

    rows: dict[int, int]  # by object id
    pooled: Tensor  # (M, 2 * backbone channels + box features)
    colors: Tensor  # (M, 3), about 0 on average, and exactly 0 in a scan without colour
    detections: Detections | None


@MODELS.register_module()
class SuperpointObjectEncoder(BaseModule):
    """Classifies each object from a frozen superpoint backbone's pooled features. The object is
    then the class names' word embeddings, weighted by their probabilities, and its size and colour.

    A classifier soon names every training object correctly, and ViewSRD would learn to trust it
    too far. So there are several, and a training scan is classified by the one that never learns
    from it. A test takes their mean. Each scan is encoded once, and the result is kept.

    It needs ``LoadObjectSuperpoints`` in the pipeline, and ViewSRD's ``loss_object``.

    Args:
        channels: the text encoder's ``out_channels``.
        num_classes: at least as many as the label table has.
        backbone: the config of a ``SuperpointBackbone``, to choose among the given candidates.
        detector: in its place, that of a ``SuperpointDetector``, to choose among its detections.
            If either has an ``init_cfg``, training takes its weights from there, even under
            ``load_from``.
        max_detections: how many of a scan's most confident detections are candidates.
        train_detections: how many of those a training sentence sees, where they are grouped.
        folds: how many classifiers there are.
        hidden_channels: the hidden width of each.
        dropout: their dropout rate.
        train_label_rate: the share of training scans that get their ground-truth labels instead.
        init_cfg: mmengine's initialisation.
    """

    reads_labels = False

    def __init__(
        self,
        channels: int,
        num_classes: int = 607,
        backbone: Config | None = None,
        detector: Config | None = None,
        max_detections: int = 48,
        train_detections: int = 24,
        folds: int = 4,
        hidden_channels: int = 192,
        dropout: float = 0.3,
        train_label_rate: float = 0.5,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if bool(backbone) == bool(detector) or folds < 2:
            raise ValueError("give either a backbone or a detector, and at least two folds")
        self.out_channels, self.folds, self.dropout = channels, folds, dropout
        self.max_detections, self.train_detections = max_detections, train_detections
        self.train_label_rate, self.detects = train_label_rate, bool(detector)
        self.frozen = MODELS.build(backbone or detector).requires_grad_(False).eval()
        width = (self.frozen.backbone if detector else self.frozen).channels
        self.hidden = nn.Linear(2 * width + _BOX_FEATURES, folds * hidden_channels)
        self.classify = nn.Linear(hidden_channels, folds * num_classes)
        self.offsets = nn.Parameter(torch.zeros(num_classes, channels))
        self.looks = nn.Sequential(
            nn.Linear(_LOOKS, channels), nn.GELU(), nn.Linear(channels, channels)
        )
        self._rooms: OrderedDict[tuple[str, torch.device], _Room] = OrderedDict()
        self._keeps_frozen_weights = False

    def class_weights(self) -> dict[str, ClassRows]:
        return layer_with_classes("classify", ClassRows(self.folds)) | {"offsets": ClassRows()}

    def train(self, mode: bool = True) -> SuperpointObjectEncoder:
        super().train(mode)
        self.frozen.eval()
        return self

    def prepare_for_fine_tuning(self) -> None:
        self._keeps_frozen_weights = bool(self.frozen.init_cfg)

    def with_candidates(self, samples: Samples) -> Samples:
        if not self.detects:
            return samples
        most = self.train_detections if self.training else None
        results = [among_detections(item, self._detections(item), most) for item in samples]
        moved = upload_all([item.candidates for item in results], self.offsets.device)
        for item, candidates in zip(results, moved, strict=True):
            item.candidates = candidates
        return results

    def forward(
        self, samples: Samples, class_embeddings: Tensor, classes: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The arguments and the results are those of ``contracts.ScanObjectEncoder``."""
        rooms, device = [self._room(sample) for sample in samples], class_embeddings.device
        table, start = [], 0
        for room, sample in zip(rooms, samples, strict=True):
            # ScanNet's scans of one room differ only after the underscore.
            fold = zlib.crc32(sample.scan_id.partition("_")[0].encode()) % self.folds
            has_labels = self.training and float(torch.rand(())) < self.train_label_rate
            ids = sample.candidates.ids_on_host
            table += [(start + room.rows[object_id], fold, has_labels) for object_id in ids]
            start += len(room.rows)
        chosen, held_out, is_given = upload([torch.tensor(table)], device)[0].unbind(1)
        logits = self._logits(torch.cat([room.pooled for room in rooms])[chosen])
        logits = logits[..., : len(class_embeddings)].float()
        probs = logits.detach().softmax(2).mean(1)
        if self.training:
            order = (held_out[:, None] + torch.arange(self.folds, device=device)) % self.folds
            logits = logits.gather(1, order[..., None].expand_as(logits))
            probs, logits = logits[:, 0].detach().softmax(1), logits[:, 1:]
            exact = classes[:, None] == torch.arange(probs.shape[1], device=device)
            probs = exact.float().where((is_given.bool() & (classes >= 0))[:, None], probs)
        sizes = torch.cat([s.candidates.boxes[:, 3:] for s in samples]).clamp_min(_MIN_SIDE)
        scores = torch.cat([sample.candidates.scores for sample in samples])
        colors = torch.cat([room.colors for room in rooms])[chosen]
        confidences = 4 * torch.stack([scores, probs.amax(1)], dim=1) - 2
        looks = self.looks(torch.cat([colors, sizes, sizes.log(), confidences], dim=1))
        return probs @ (class_embeddings + self.offsets[: probs.shape[1]]) + looks, logits

    def _detections(self, sample: Any) -> Detections:
        detections = self._room(sample).detections
        assert detections is not None
        return detections

    def _logits(self, pooled: Tensor) -> Tensor:
        """(K, F, classes)."""
        hidden = F.gelu(self.hidden(F.dropout(pooled, self.dropout, self.training)))
        hidden = F.dropout(hidden, self.dropout, self.training).unflatten(1, (self.folds, -1))
        weight, bias = (p.unflatten(0, (self.folds, -1)) for p in self.classify.parameters())
        return torch.einsum("kfh,fch->kfc", hidden, weight) + bias

    def _room(self, sample: Any) -> _Room:
        if "object_superpoints" not in sample:
            raise ValueError("SuperpointObjectEncoder needs LoadObjectSuperpoints in the pipeline.")
        scan, device = sample.object_superpoints, self.offsets.device
        key = (scan.key, device)
        if key not in self._rooms:
            with torch.no_grad(), torch.autocast(device.type, enabled=False):
                self._rooms[key] = self._encoded(scan, device)
            if len(self._rooms) > _SCANS_KEPT:
                self._rooms.popitem(last=False)
        return self._rooms[key]

    def _encoded(self, scan: ObjectSuperpoints, device: torch.device) -> _Room:
        shares, boxes = torch.from_numpy(scan.shares), torch.from_numpy(scan.boxes)
        fields = upload(list(map(torch.from_numpy, scan.superpoints.values())), device)
        batch = SuperpointBatch.of({n: [v] for n, v in zip(scan.superpoints, fields, strict=True)})
        ids, detections = scan.ids.tolist(), None
        if self.detects:
            output = self.frozen(batch)
            tokens, found = output.tokens, self.frozen.select(output)[0][: self.max_detections]
            detections = Detections.of(found, scan)
            shares = torch.cat([shares, found.superpoint_masks[:, : shares.shape[1]].cpu().float()])
            boxes = torch.cat([boxes, torch.from_numpy(detections.boxes)])
            ids += detections.ids.tolist()
        else:
            tokens = self.frozen.encode(batch)
        pooled, colors = _pooled(batch, batch.real(tokens), shares, boxes)
        return _Room({key: row for row, key in enumerate(ids)}, pooled, colors, detections)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        self._rooms.clear()
        if self._keeps_frozen_weights:
            logger.info("The object encoder's frozen network has the weights of its init_cfg.")
            for key in [key for key in state_dict if key.startswith(f"{prefix}frozen.")]:
                del state_dict[key]
            state_dict.update(self.frozen.state_dict(prefix=f"{prefix}frozen."))
            self._keeps_frozen_weights = False
        super()._load_from_state_dict(state_dict, prefix, *args)


def _pooled(
    batch: SuperpointBatch, tokens: Tensor, shares: Tensor, boxes: Tensor
) -> tuple[Tensor, Tensor]:
    """A ``_Room``'s ``pooled`` and ``colors``, from ``tokens`` (P, C).

    ``shares`` (M, P) and ``boxes`` (M, 6) are the host's, which then need not wait for a GPU.
    """
    superpoints = batch.packed
    is_own = (shares >= 0.5 * shares.amax(1, keepdim=True)) & (shares > 0)
    on_host = [shares, boxes, is_own.any(1, keepdim=True), *is_own.nonzero().unbind(1)]
    shares, boxes, has_points, objects, rows = upload(on_host, tokens.device)
    weights = F.normalize(shares.square() * batch.real(superpoints.sizes).sqrt(), 1, dim=1)
    slots = objects[:, None].expand(-1, tokens.shape[1])
    peaks = tokens.new_zeros(len(shares), tokens.shape[1])
    peaks = peaks.scatter_reduce(0, slots, tokens[rows], "amax", include_self=False)
    sizes, floor = (
        boxes[:, 3:].clamp_min(_MIN_SIDE),
        superpoints.centers[0, 2] - superpoints.heights[0],
    )
    middle, half = boxes[:, 2:3] - floor, sizes[:, 2:] / 2
    measures = [sizes[:, :2].sort(1).values.log(), sizes[:, 2:].log(), middle - half, middle + half]
    pooled = [weights @ tokens, peaks, *measures, has_points]
    rgb = batch.real(superpoints.colors)[:, :3]
    return torch.cat(pooled, dim=1), weights @ ((rgb / 64 - 1.5) * (rgb.sum() > 0))
