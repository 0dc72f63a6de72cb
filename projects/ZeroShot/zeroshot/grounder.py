"""The zero-shot grounder: rules parse a sentence and score it, and a small ViewSRD votes too.

Shapes: B queries, N views, M objects, K of them in a context, C channels.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from mmdet3d.registry import MODELS
from mmdet3d.structures import Det3DDataSample
from mmengine.model import BaseModel
from mmengine.structures import InstanceData
from mmlang3d.viewsrd.class_names import ClassNames
from mmlang3d.viewsrd.grounder import EncodedScenes, Samples, ViewSRD
from mmlang3d.viewsrd.grouping import sentences_of
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mmlang3d.compat.depth_boxes import to_depth_boxes
from mmlang3d.datasets.transforms.loading import MEAN_COLOR
from mmlang3d.geometry.placement import Placement
from mmlang3d.language.sentence_cache import Decoupled
from mmlang3d.models.data_preprocessors.uploads import upload

from .evidence import Evidence, RoomEvidence
from .naming import RoomNames
from .parsing import parse
from .request import Request

_NUM_HINTS = 4  # the target, two anchors, and any further one
_MAX_REWRITES = 7
_NOT_OF_THE_KIND, _SLIGHTLY = 20.0, 0.01  # as logits


class Rooms(NamedTuple):
    features: Tensor  # (B, M, C), padded


@MODELS.register_module()
class RuleBasedGrounder(BaseModel):
    """Rules parse the sentence, and its nouns say which objects it can mean. Among those, the
    rules' own geometry and a small ViewSRD vote. It needs no LLM, and no list of classes.

    The network is told which objects each noun fits, and learns without the rules' vote.
    Predictions are ViewSRD's, with a column of ``anchor_scores`` for each anchor of the sample's
    ``decoupled``. ``not_found`` lists the anchors that nothing answers to, ``unmet`` what the
    sentence says that does not hold for a match, and ``missing`` is what to report without one.

    Args:
        network: the config of a ``ViewSRD`` whose text encoder is a ``WordVectorTextEncoder``.
        network_weight: of the network's vote, among boxes whose labels are given.
        detection_weight: of the network's vote among a detector's boxes; by default the same.
        rule_weight: of the rules' vote.
        test_context: how many objects the network reads for one sentence, the likeliest first.
        min_presence: how likely a detection must be to be of the target's kind, unless the room
            lists it as such. Raise it for more "no match" and fewer wrong answers.
        data_preprocessor: the config of what moves a batch to the device.
        init_cfg: mmengine's initialisation.
        train_cfg: unused; MMDetection3D's ``init_model`` passes it.
        test_cfg: unused, like ``train_cfg``.
    """

    decouples_by_rules = True

    def __init__(
        self,
        network: dict[str, Any],
        network_weight: float = 1.0,
        detection_weight: float | None = None,
        rule_weight: float = 1.0,
        test_context: int = 24,
        min_presence: float = 0.07,
        data_preprocessor: dict[str, Any] | None = None,
        init_cfg: dict[str, Any] | None = None,
        train_cfg: None = None,
        test_cfg: None = None,
    ) -> None:
        super().__init__(data_preprocessor or {"type": "BatchUploader"}, init_cfg)
        self.network: ViewSRD = MODELS.build(network)
        self.network_weight, self.rule_weight = network_weight, rule_weight
        self.detection_weight = network_weight if detection_weight is None else detection_weight
        self.test_context, self.min_presence = test_context, min_presence
        self.hints = nn.Linear(_NUM_HINTS, network["channels"], bias=False)
        nn.init.normal_(self.hints.weight)

    def forward(self, inputs: dict[str, Any], data_samples: Samples, mode: str = "tensor") -> Any:
        """Losses, the samples with predictions, or the network's logits (B, anchors + 1, M)."""
        if mode not in ("loss", "predict", "tensor"):
            raise ValueError(f"mode must be 'loss', 'predict' or 'tensor', not {mode!r}")
        features = self.object_features(inputs, data_samples)
        if mode == "predict":
            return self.answer(self.encode_scenes(features, data_samples), data_samples)
        group = sentences_of(data_samples, features.device)
        rows, context_of = upload([group.context_rows, group.context_of], features.device)
        encoded = self.network.encode_scenes(features.index_select(0, rows), group.contexts)
        scenes = EncodedScenes(*(part.index_select(0, context_of) for part in encoded))
        picks, classes = self._training_logits(scenes, group.samples)
        if mode == "tensor":
            return picks
        answers = [sample.answer_rows for sample in group.samples]
        named = [self.class_names.numbers(sample.answer_labels) for sample in group.samples]
        return self.network.head.loss(picks, classes, answers, named)

    @property
    def class_names(self) -> ClassNames:
        return self.network.class_names

    def classify(self, sentences: Sequence[str]) -> list[str]:
        return self.network.classify(sentences)

    def check_length(self, sentence: str, place: str) -> None:
        self.network.check_length(sentence, place)

    def fixed_shape_parts(self) -> list[nn.Module]:
        return self.network.fixed_shape_parts()

    def object_features(self, inputs: dict[str, Any], samples: Samples) -> Tensor:
        return self.network.object_features(inputs, samples)

    def encode_scenes(self, features: Tensor, samples: Samples) -> Rooms:
        """The network reads only each sentence's context, so a large room costs it no more."""
        for sample in samples:
            sample.room_evidence = self._room_evidence(sample)
        counts = [len(sample.candidates) for sample in samples]
        return Rooms(pad_sequence(list(features.split(counts)), batch_first=True))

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
            self.network.text_encoder,
            self.min_presence,
        )

    def _training_logits(self, scenes: EncodedScenes, samples: Samples) -> tuple[Tensor, Tensor]:
        """Here each object has one label."""
        labels = {label for sample in samples for label in sample.candidates.labels}
        names = _names_of(
            frozenset(labels.union(self.class_names.names)), self.network.text_encoder
        )
        columns = {label: column for column, label in enumerate(names.labels)}
        hints, sentences = np.zeros((*scenes.is_object.shape, _NUM_HINTS), np.float32), []
        for own, sample in zip(hints, samples, strict=True):
            request = parse(sample.sentences[0], names)
            rows = [columns[label] for label in sample.candidates.labels]
            phrases = [request.target, *(anchor for _, anchor in request.relations())]
            fits = [
                names.fits(p.nouns[0])[rows] if p.nouns else np.ones(len(rows)) for p in phrases
            ]
            own[: len(rows)] = _hints_of(np.array(fits))
            sentences.append(_with_rewrites(sample.sentences, request))
        hinted = torch.from_numpy(hints).to(scenes.objects.device, non_blocking=True)
        picks, classes = self._hinted_logits(scenes, hinted, sentences)
        naming = hinted[..., 0].clamp_min(1e-3).log()
        return torch.cat([picks[:, :-1], picks[:, -1:] + naming[:, None]], dim=1), classes

    def _hinted_logits(
        self, scenes: EncodedScenes, hints: Tensor, sentences: list[list[str]]
    ) -> tuple[Tensor, Tensor]:
        objects = scenes.objects + self.hints(hints)[:, None]
        return self.network.logits(scenes._replace(objects=objects), sentences)[:2]

    def answer(self, scenes: Rooms, samples: Samples) -> Samples:
        for features, sample in zip(scenes.features, samples, strict=True):
            room: RoomEvidence = sample.pop("room_evidence")
            request = parse(sample.sentences[0], room.names)
            evidence, sentences = Evidence(request, room), _with_rewrites(sample.sentences, request)
            logits = evidence.naming + self.rule_weight * evidence.support
            if weight := self.network_weight if room.presence.is_certain else self.detection_weight:
                vote = self._network_vote(features, sample.candidates, room, evidence, sentences)
                logits += weight * vote
            logits -= _NOT_OF_THE_KIND * ~evidence.is_kind
            is_match = evidence.matches(logits)
            sample.pred_instances_3d = _ranked(sample.candidates, logits, is_match, evidence)
            anchors = [anchor.name for _, anchor in request.relations()]
            sample.decoupled = Decoupled(request.target.name, anchors, sentences[1:])
            sample.not_found, sample.unmet = evidence.not_found(), evidence.unmet(is_match)
            lacks_kind = request.target.nouns and not evidence.is_kind.any()
            sample.missing = request.target.name if lacks_kind else request.wording()
        return samples

    def _network_vote(
        self,
        features: Tensor,
        candidates: InstanceData,
        room: RoomEvidence,
        evidence: Evidence,
        sentences: list[str],
    ) -> np.ndarray:
        """(M,) logits, which are 0 for its favourite and bounded below."""
        named = np.vstack([np.exp(evidence.naming - evidence.naming.max()), evidence.anchors])
        hints = _hints_of(named)
        relevance = np.maximum(2 * hints[:, 0], hints.max(1))
        relevance[room.placement.outermost] += 0.3  # from them the network tells the walls
        kept = np.sort(np.argsort(-relevance, kind="stable")[: self.test_context])
        rows = torch.from_numpy(kept).to(features.device)
        sample = Det3DDataSample(candidates=InstanceData(boxes=candidates.boxes[rows]))
        context = self.network.encode_scenes(features[rows], [sample])
        hinted = torch.from_numpy(hints[None, kept]).to(features.device)
        logits = self._hinted_logits(context, hinted, [sentences])[0][0, -1].float().cpu().numpy()
        favourite = logits[np.argmax(logits + evidence.naming[kept])]
        probs = np.zeros(len(hints))
        probs[kept] = np.exp((logits - favourite).clip(max=0))
        return np.log(0.05 + probs)


@lru_cache(maxsize=1)
def _names_of(labels: frozenset[str], text_encoder: Any) -> RoomNames:
    return RoomNames(sorted(labels), text_encoder)


def _with_rewrites(sentences: list[str], request: Request) -> list[str]:
    """An LLM's rewrites stay, if the sample has any."""
    return sentences if len(sentences) > 1 else sentences + request.decoupled()[:_MAX_REWRITES]


def _hints_of(fits: np.ndarray) -> np.ndarray:
    """(M, hints), from how well the target and then each anchor (phrases, M) fit each object."""
    scaled = np.zeros((max(len(fits), _NUM_HINTS), fits.shape[1]), np.float32)
    scaled[: len(fits)] = fits / fits.max(1, keepdims=True).clip(0.05)
    scaled[_NUM_HINTS - 1] = scaled[_NUM_HINTS - 1 :].max(0)
    return scaled[:_NUM_HINTS].T


def _ranked(
    candidates: InstanceData, logits: np.ndarray, is_match: np.ndarray, evidence: Evidence
) -> InstanceData:
    ids = candidates.object_ids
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
