"""From a seed patch to its object's patches, box, class and heading. Not in the paper.

A box here is two corners, low and then high, in metres. Shapes: P patches, Q seeds, G true
objects, C channels, K classes.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
import torch.nn.functional as F
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmlang3d.models.contracts import ClassRows, layer_with_classes
from mmlang3d.ops import box_giou, box_iou

from .layers import Config
from .patch_encoder import PatchSet, mlp

_MARGIN = 0.015  # metres between an object's outermost cells and its box
_MASK_CHANNELS, _CUES, _OUTLINE_TRAITS, _ROUNDS = 32, 4, 22, 2
# A box at the first IoU should not be believed at all, and one at the second fully.
_POOR_IOU, _GOOD_IOU = 0.12, 0.6


class Votes(NamedTuple):
    """What each patch alone says of its object."""

    boxes: Tensor  # (P, 6)
    logits: Tensor  # (P, K + 1), with the background last


class Proposals(NamedTuple):
    """The object of each seed."""

    masks: Tensor  # (rounds, Q, P), logits
    boxes: Tensor  # (Q, 6)
    logits: Tensor  # (Q, K), given that it is an object
    quality: Tensor  # (Q,), the logit of its being one, and well boxed
    fronts: Tensor  # (Q, 2), of unit length where the heading is certain, and zero without one
    features: Tensor  # (Q, C)


class Truth(NamedTuple):
    boxes: Tensor  # (G, 6)
    labels: Tensor  # (G,)
    fronts: Tensor  # (G, 2)
    owners: Tensor  # (P,), each patch's object, or -1


@MODELS.register_module()
class PatchMaskHead(BaseModule):
    """Each patch votes for a box. A seed then gathers the patches that agree with it, twice over.

    Args:
        channels: of the patches' tokens.
        num_classes: not counting the background.
        init_cfg: mmengine's initialisation.
    """

    def __init__(self, channels: int, num_classes: int, init_cfg: Config | None = None) -> None:
        super().__init__(init_cfg)
        self.num_classes, wide = num_classes, 2 * channels
        self.vote_box = mlp(channels, channels, 6)
        self.vote_class = nn.Linear(channels, num_classes + 1)
        self.mask_key = nn.Linear(channels, _MASK_CHANNELS)
        self.mask_queries = nn.ModuleList(
            mlp(channels, channels, _MASK_CHANNELS + _CUES + 1) for _ in range(_ROUNDS)
        )
        self.pooled = nn.Sequential(nn.Linear(channels, channels), nn.ReLU(True))
        self.updates = nn.ModuleList(
            mlp(3 * channels + _OUTLINE_TRAITS, wide, channels) for _ in range(_ROUNDS)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in range(_ROUNDS))
        self.classify = mlp(channels, wide, num_classes)
        self.regress = mlp(channels, wide, 6 + 6 + 2 + 1)

    def class_weights(self) -> dict[str, ClassRows]:
        by_patch = layer_with_classes("vote_class", ClassRows(after=1))
        return by_patch | layer_with_classes("classify.2", ClassRows())

    def vote(self, tokens: Tensor, patches: PatchSet) -> Votes:
        to_low, to_high = (0.25 * self.vote_box(tokens).float().clamp(-4, 3).exp()).chunk(2, 1)
        boxes = torch.cat([patches.centers - to_low, patches.centers + to_high], dim=1)
        return Votes(boxes, self.vote_class(tokens).float())

    def forward(self, tokens: Tensor, patches: PatchSet, votes: Votes, seeds: Tensor) -> Proposals:
        """``seeds`` (Q,) are rows of ``tokens`` (P, C)."""
        keys, values = self.mask_key(tokens), self.pooled(tokens)
        voted = votes.boxes.detach()
        sureness = 1 - votes.logits.detach().softmax(1)[:, -1]
        is_seed = F.one_hot(seeds, len(tokens)).bool()
        queries, boxes, masks = tokens[seeds], voted[seeds], []
        for ask, update, norm in zip(self.mask_queries, self.updates, self.norms, strict=True):
            asked, trust, bias = ask(queries).split([_MASK_CHANNELS, _CUES, 1], dim=1)
            cues = _cues(boxes, voted, patches, seeds)
            masks.append((asked @ keys.T + ((trust + 1)[:, None] @ cues)[:, 0] + bias).float())
            chances = masks[-1].detach().sigmoid().masked_fill(is_seed, 1)
            inside = chances > 0.5
            shares = F.normalize(chances * (chances > 0.2) * patches.cells.sqrt(), 1, dim=1)
            boxes = F.normalize(shares * (sureness + 0.01), 1, dim=1) @ voted
            hull = _hull(inside, patches)
            around = F.normalize((cues[:, 0] > -1.5) * (1 - chances), 1, dim=1)
            outline = _outline(boxes, hull, chances, shares @ sureness, patches, seeds)
            seen = torch.cat([queries, shares @ values, around @ values, outline], dim=1)
            queries = norm(queries + update(seen))
        blend, growth, fronts, quality = self.regress(queries).float().split([6, 6, 2, 1], dim=1)
        boxes = torch.lerp(boxes, hull, blend.sigmoid())
        low, high = boxes.chunk(2, 1)
        middle, half = (low + high) / 2, (high - low).clamp_min(0.02) / 2
        to_low, to_high = (half.repeat(1, 2) * (0.5 * growth.tanh()).exp()).chunk(2, 1)
        boxes = torch.cat([middle - to_low, middle + to_high], dim=1)
        logits = self.classify(queries).float()
        return Proposals(torch.stack(masks), boxes, logits, quality[:, 0], fronts, queries)

    def vote_losses(self, votes: Votes, truth: Truth) -> dict[str, Tensor]:
        rows = (truth.owners >= 0).nonzero()[:, 0]
        owners = truth.owners[rows]
        # Large objects have many patches. They should count for more, but not in proportion.
        weights = (owners.bincount()[owners] / 12).rsqrt()
        labels = torch.full_like(truth.owners, self.num_classes)
        labels[rows] = truth.labels[owners]
        entropy = F.cross_entropy(votes.logits, labels, reduction="none")
        entropy = entropy * torch.ones_like(entropy).index_put((rows,), weights)
        misfit = _misfit(votes.boxes[rows], truth.boxes[owners])
        return {
            "loss_vote_class": entropy.mean(),
            "loss_vote_box": 1.5 * (weights * misfit).sum() / weights.sum().clamp_min(1),
        }

    def losses(self, found: Proposals, truth: Truth, seeds: Tensor) -> dict[str, Tensor]:
        owners = truth.owners[seeds]
        rows = (owners >= 0).nonzero()[:, 0]
        owners, count = owners[rows], max(1, len(rows))
        masks, meant = found.masks[:, rows], (truth.owners == owners[:, None]).float()
        entropy = F.binary_cross_entropy_with_logits(
            masks, meant.expand_as(masks), reduction="none"
        )
        chances, sizes = masks.sigmoid(), meant.sum(1)
        dice = 1 - (2 * (chances * meant).sum(2) + 0.1) / (chances.sum(2) + sizes + 0.1)
        overlaps = box_iou(centered(found.boxes.detach())[:, None], centered(truth.boxes)[None])
        best = F.pad(overlaps, (0, 1)).amax(1)
        worth = ((best - _POOR_IOU) / (_GOOD_IOU - _POOR_IOU)).clamp(0, 1)
        sums = {
            "loss_mask": (dice + 0.3 * entropy.sum(2) / (sizes + 8)).sum(),
            "loss_box": _misfit(found.boxes[rows], truth.boxes[owners]).sum(),
            "loss_class": 0.4
            * F.cross_entropy(
                found.logits[rows], truth.labels[owners], reduction="sum", label_smoothing=0.03
            ),
            "loss_front": 0.3 * (found.fronts[rows] - truth.fronts[owners]).square().sum(),
        }
        quality = 1.5 * F.binary_cross_entropy_with_logits(found.quality, worth)
        return {name: value / count for name, value in sums.items()} | {"loss_quality": quality}


def centered(corners: Tensor) -> Tensor:
    """Boxes (..., 6) as a centre and a size."""
    low, high = corners.chunk(2, -1)
    return torch.cat([(low + high) / 2, high - low], dim=-1)


def cornered(boxes: Tensor) -> Tensor:
    """The inverse of :func:`centered`."""
    center, size = boxes.chunk(2, -1)
    return torch.cat([center - size / 2, center + size / 2], dim=-1)


def _misfit(boxes: Tensor, true: Tensor) -> Tensor:
    sizes = (true[:, 3:] - true[:, :3]).repeat(1, 2)
    errors = ((boxes - true).abs() / (sizes + 0.15)).log1p().mean(1)
    return 1 - box_giou(centered(boxes), centered(true)) + errors


@torch.no_grad()
def _cues(boxes: Tensor, voted: Tensor, patches: PatchSet, seeds: Tensor) -> Tensor:
    """(Q, cues, P), each lower where a patch is less likely to belong in a seed's box."""
    low, high = boxes[:, :3, None], boxes[:, 3:, None]
    centers, sizes = patches.centers.T.contiguous(), high - low
    beyond = (low - centers).maximum(centers - high).clamp_min_(0)
    unlike = (boxes[:, :, None] - voted.T.contiguous()).abs_().div_((sizes + 0.1).repeat(1, 2, 1))
    cues = [
        -(10 * beyond.sum(1)).clamp_max(8),
        -2 * (beyond / (sizes + 0.05)).sum(1).mul(2).log1p(),
        3 - 3 * unlike.sum(1).log1p(),
        -(patches.centers[seeds, :, None] - centers).square_().sum(1).sqrt_().log1p_(),
    ]
    return torch.stack(cues, dim=1)


def _hull(inside: Tensor, patches: PatchSet) -> Tensor:
    """(Q, 6): the box around the patches that are ``inside`` (Q, P)."""
    queries, rows = inside.nonzero().unbind(1)
    outward = torch.cat([-patches.low, patches.high], dim=1)[rows] + _MARGIN
    blank, slots = outward.new_zeros(len(inside), 6), queries[:, None].expand(-1, 6)
    reach = blank.scatter_reduce(0, slots, outward, "amax", include_self=False)
    return torch.cat([-reach[:, :3], reach[:, 3:]], dim=1)


def _outline(
    boxes: Tensor, hull: Tensor, chances: Tensor, sureness: Tensor, patches: PatchSet, seeds: Tensor
) -> Tensor:
    """(Q, traits): each proposal's size and height, and how well its mask and its votes agree."""
    sizes, inside = hull[:, 3:] - hull[:, :3], (chances > 0.5).float()
    floor = (patches.centers[seeds, 2] - patches.heights[seeds])[:, None]
    cells = inside @ patches.cells
    traits = [
        sizes.log() + 0.7,
        sizes[:, :2].sort(1).values.log() + 0.7,
        (boxes[:, 3:] - boxes[:, :3]).log() + 0.7,
        1.5 * (hull[:, 2::3] - floor) - 1,
        (4 * (boxes - hull) / (sizes.repeat(1, 2) + 0.1)).tanh(),
    ]
    numbers = [
        3 * box_iou(centered(boxes), centered(hull)) - 1.5,
        3 * sureness - 2,
        cells.log() / 2 - 2.5,
        inside.sum(1).log() - 2,
        5 * (chances * inside).sum(1) / inside.sum(1) - 4,
        3 * (chances * inside).sum(1) / chances.sum(1) - 2,
    ]
    return torch.cat([*traits, torch.stack(numbers, dim=1)], dim=1)
