"""ViewSRD with its sentences decoupled by rules, which also weigh in on the answer.

Shapes: B queries, N views, M objects, K of them in a context, C channels.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import MODELS
from mmdet3d.structures import Det3DDataSample
from mmengine.structures import InstanceData
from torch import Tensor, nn

from mmlang3d.compat.depth_boxes import to_depth_boxes
from mmlang3d.datasets.transforms.loading import MEAN_COLOR
from mmlang3d.language.evidence import Evidence, RoomEvidence
from mmlang3d.language.naming import RoomNames
from mmlang3d.language.parsing import parse
from mmlang3d.language.placement import Placement
from mmlang3d.language.request import Request
from mmlang3d.language.sentence_cache import Decoupled
from mmlang3d.synthetic.assets.catalog import KINDS

from .grounder import EncodedScenes, Samples, ViewSRD
from .matching_head import MatchLogits

_NUM_CUES = 4  # the target, two anchors, and any further one
_MAX_REWRITES = 7
_USUAL_SIZES = [(kind.label, (kind.width, kind.depth, kind.height)) for kind in KINDS.values()]
_NOT_OF_THE_KIND, _SLIGHTLY = 20.0, 0.01  # as logits


@MODELS.register_module()
class GuidedViewSRD(ViewSRD):
    """Rules parse the sentence, and its nouns say which objects it can mean. Among those, the
    network and the rules' own geometry vote. It needs no LLM, and no list of classes.

    The network is told which objects each noun fits, and learns without the rules' vote.
    Predictions are ViewSRD's, with a column of ``anchor_scores`` for each anchor of the sample's
    ``decoupled``. ``not_found`` lists the anchors that nothing answers to, and ``missing`` is what
    to report if there is no match.

    Args:
        channels: the width of all tokens.
        network_weight: of the network's vote.
        rule_weight: of the rules' vote.
        test_context: how many objects the network reads for one sentence, the likeliest first.
        parts: ViewSRD's other arguments. The text encoder must be a ``WordVectorTextEncoder``.
    """

    decouples_by_rules = True

    def __init__(
        self,
        channels: int,
        network_weight: float = 1.0,
        rule_weight: float = 1.0,
        test_context: int = 24,
        **parts: Any,
    ) -> None:
        super().__init__(channels, **parts)
        self.network_weight, self.rule_weight = network_weight, rule_weight
        self.test_context = test_context
        self.cues = nn.Linear(_NUM_CUES, channels, bias=False)
        nn.init.normal_(self.cues.weight)

    def encode_scenes(self, features: Tensor, samples: Samples) -> EncodedScenes:
        if not self.training:
            for sample in samples:
                sample.room_evidence = self._room_evidence(sample)
        return super().encode_scenes(features, samples)

    def _room_evidence(self, sample: Det3DDataSample) -> RoomEvidence:
        found = sample.candidates
        headings, floors = (
            found.get(name).cpu().numpy() if name in found else None
            for name in ("headings", "floors")
        )
        return RoomEvidence(
            found.get("label_probs") or [{label: 1.0} for label in found.labels],
            found.scores.cpu().numpy(),
            256 * found.colors.cpu().numpy() + MEAN_COLOR,
            Placement(found.boxes.cpu().numpy(), headings, sample.get("scan_points"), floors),
            self.text_encoder,
            _USUAL_SIZES,
        )

    def _sample_logits(
        self, scenes: EncodedScenes, samples: Samples
    ) -> tuple[Tensor, Tensor, MatchLogits | None]:
        """For training, in which each object has one label."""
        labels = {label for sample in samples for label in sample.candidates.labels}
        names = _names_of(frozenset(labels.union(self.class_names.names)), self.text_encoder)
        columns = {label: column for column, label in enumerate(names.labels)}
        cues, sentences = np.zeros((*scenes.is_object.shape, _NUM_CUES), np.float32), []
        for own, sample in zip(cues, samples, strict=True):
            request = parse(sample.sentences[0], names)
            rows = [columns[label] for label in sample.candidates.labels]
            phrases = [request.target, *(anchor for _, anchor in request.relations())]
            fits = [
                names.fits(p.nouns[0])[rows] if p.nouns else np.ones(len(rows)) for p in phrases
            ]
            own[: len(rows)] = _cues_of(np.array(fits))
            sentences.append(_with_rewrites(sample.sentences, request))
        cued = torch.from_numpy(cues).to(scenes.objects.device, non_blocking=True)
        picks, classes = self._cued_logits(scenes, cued, sentences)
        naming = cued[..., 0].clamp_min(1e-3).log()
        return torch.cat([picks[:, :-1], picks[:, -1:] + naming[:, None]], dim=1), classes, None

    def _cued_logits(
        self, scenes: EncodedScenes, cues: Tensor, sentences: list[list[str]]
    ) -> tuple[Tensor, Tensor]:
        objects = scenes.objects + self.cues(cues)[:, None]
        return self._logits(scenes._replace(objects=objects), sentences)[:2]

    def answer(self, scenes: EncodedScenes, samples: Samples) -> Samples:
        for row, sample in enumerate(samples):
            room: RoomEvidence = sample.pop("room_evidence")
            request = parse(sample.sentences[0], room.names)
            evidence, sentences = room.weigh(request), _with_rewrites(sample.sentences, request)
            scene = EncodedScenes(*(part[row : row + 1] for part in scenes))
            logits = evidence.naming + self.rule_weight * evidence.support
            if self.network_weight:
                logits += self.network_weight * self._network_vote(scene, room, evidence, sentences)
            logits -= _NOT_OF_THE_KIND * ~evidence.is_kind
            sample.pred_instances_3d = _ranked(sample.candidates, logits, request, evidence)
            anchors = [anchor.name for _, anchor in request.relations()[: len(evidence.anchors)]]
            sample.decoupled = Decoupled(request.target.name, anchors, sentences[1:])
            sample.not_found = evidence.not_found
            lacks_kind = request.target.nouns and not evidence.is_kind.any()
            sample.missing = request.target.name if lacks_kind else request.wording()
        return samples

    def _network_vote(
        self, scene: EncodedScenes, room: RoomEvidence, evidence: Evidence, sentences: list[str]
    ) -> np.ndarray:
        """(M,) logits, which are 0 for its favourite and bounded below."""
        named = np.vstack([np.exp(evidence.naming - evidence.naming.max()), evidence.anchors])
        cues = _cues_of(named)
        relevance = np.maximum(2 * cues[:, 0], cues.max(1))
        relevance[room.placement.outermost] += 0.3  # from them the network tells the walls
        kept = np.sort(np.argsort(-relevance, kind="stable")[: self.test_context])
        rows = torch.from_numpy(kept).to(scene.objects.device)
        context = EncodedScenes(
            scene.objects[:, :, rows],
            scene.is_object[:, rows],
            scene.centers[:, :, rows],
            scene.boxes[:, rows],
        )
        cued = torch.from_numpy(cues[None, kept]).to(scene.objects.device)
        logits = self._cued_logits(context, cued, [sentences])[0][0, -1].float().cpu().numpy()
        favourite = logits[np.argmax(logits + evidence.naming[kept])]
        chances = np.zeros(len(cues))
        chances[kept] = np.exp((logits - favourite).clip(max=0))
        return np.log(0.05 + chances)


@lru_cache(maxsize=1)
def _names_of(labels: frozenset[str], text_encoder: Any) -> RoomNames:
    return RoomNames(sorted(labels), text_encoder)


def _with_rewrites(sentences: list[str], request: Request) -> list[str]:
    """An LLM's rewrites stay, if the sample has any."""
    return sentences if len(sentences) > 1 else sentences + request.decoupled()[:_MAX_REWRITES]


def _cues_of(fits: np.ndarray) -> np.ndarray:
    """(M, cues), from how well the target and then each anchor (phrases, M) fit each object."""
    scaled = np.zeros((max(len(fits), _NUM_CUES), fits.shape[1]), np.float32)
    scaled[: len(fits)] = fits / fits.max(1, keepdims=True).clip(0.05)
    scaled[_NUM_CUES - 1] = scaled[_NUM_CUES - 1 :].max(0)
    return scaled[:_NUM_CUES].T


def _ranked(
    candidates: InstanceData, logits: np.ndarray, request: Request, evidence: Evidence
) -> InstanceData:
    ids = candidates.object_ids
    is_match = evidence.matches(request, logits)
    logits = np.where(evidence.is_also, logits.max() - _SLIGHTLY, logits)
    logits = np.where(is_match, logits, np.minimum(logits, logits[is_match].min(initial=np.inf)))
    # By id last, so that ties do not follow the given order.
    order = np.lexsort((ids.cpu().numpy(), -logits, ~is_match))
    rows = torch.from_numpy(order).to(ids.device)

    def sent(values: np.ndarray) -> Tensor:
        return torch.from_numpy(values[order]).to(ids.device)

    return InstanceData(
        bboxes_3d=to_depth_boxes(candidates.boxes[rows]),
        object_ids=ids[rows],
        scores_3d=sent(logits).softmax(0).float(),
        is_match=sent(is_match),
        anchor_scores=sent(evidence.anchors_of(int(order[0])).T).float(),
    )
