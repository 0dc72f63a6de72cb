"""The whole model. Shapes: B queries, N views, M objects, S sentences, T tokens, C channels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from mmdet3d.registry import MODELS
from mmdet3d.structures import Det3DDataSample
from mmengine.model import BaseModel
from mmengine.structures import InstanceData
from torch import Tensor, nn

from mmlang3d.compat.depth_boxes import to_depth_boxes
from mmlang3d.compat.precision import full_precision
from mmlang3d.models.contracts import LimitsLength
from mmlang3d.models.data_preprocessors.uploads import upload
from mmlang3d.models.layers.padding import Padding
from mmlang3d.models.object_encoders import Objects
from mmlang3d.utils.errors import UserError

from .class_names import ClassNames
from .contracts import ScanObjectEncoder
from .grouping import sentences_of
from .layers import Config
from .losses import row_loss
from .matching_head import MatchLogits
from .views import centers_in_views

Inputs = dict[str, Any]
Samples = list[Det3DDataSample]


class EncodedScenes(NamedTuple):
    """All that does not depend on the sentence."""

    objects: Tensor  # (B, N, M, C)
    is_object: Tensor  # (B, M)
    centers: Tensor  # (B, N, M, 3)
    boxes: Tensor  # (B, M, 6)


@MODELS.register_module()
class ViewSRD(BaseModel):
    """Picks the candidate that a sentence means. Each part is given ``channels``.

    Predictions are ``pred_instances_3d``, best first, with ``bboxes_3d``, ``object_ids``,
    ``scores_3d`` (probabilities), ``is_match`` and ``anchor_scores`` (M, A); and
    ``pred_class_probs`` (A + 1, classes), the classes that the sentence names, with the target
    last.

    Args:
        channels: the width of all tokens.
        text_encoder: the config of the text encoder.
        object_encoder: the config of a ``contracts.ObjectEncoder`` or ``ScanObjectEncoder``.
        aggregation: mixes the tokens of a query and of its decoupled sentences.
        fusion: the config of a ``contracts.Fusion``.
        head: the config of a ``contracts.GroundingHead``.
        view_tokens, text_module, scene_module: each may be None, for its ablation.
        loss_object: on each object's similarity to its class name, or on the encoder's own
            classifier; None leaves it out.
        num_classes: at least as many as the label table has.
        num_views: how many evenly spaced rotations of the room it reads.
        test_views: test with only this many of the views, evenly spaced.
        data_preprocessor: the config of what moves a batch to the device.
        init_cfg: mmengine's initialisation.
        match_head: lets the model say that no object, or several, fit. Off in the paper.
        train_cfg: unused; MMDetection3D's ``init_model`` passes it.
        test_cfg: unused, like ``train_cfg``.
        padded_slots: as MVT does, fill each room up to this many objects with blank ones, which
            are attended to but never picked. For imported weights.
        reads_text_padding: as MVT does, let the objects attend to the text's padding, so that an
            answer depends on the other sentences of its batch. For imported weights.
        train_views: a training step reads only this many neighbouring views, from a random first
            one. The fusion module should then take the views' mean. Not in the paper.
    """

    decouples_by_rules = False

    def __init__(
        self,
        channels: int,
        text_encoder: Config,
        object_encoder: Config,
        aggregation: Config,
        fusion: Config,
        head: Config,
        view_tokens: Config | None = None,
        text_module: Config | None = None,
        scene_module: Config | None = None,
        loss_object: Config | None = None,
        num_classes: int = 607,
        num_views: int = 4,
        test_views: int | None = None,
        data_preprocessor: Config | None = None,
        init_cfg: Config | None = None,
        match_head: Config | None = None,
        train_cfg: None = None,
        test_cfg: None = None,
        padded_slots: int | None = None,
        reads_text_padding: bool = False,
        train_views: int | None = None,
    ) -> None:
        super().__init__(data_preprocessor or {"type": "BatchUploader"}, init_cfg)
        self.num_views, self.test_views = num_views, num_views if test_views is None else test_views
        if min(num_views, self.test_views) < 1 or num_views % self.test_views:
            raise ValueError(f"test_views={self.test_views} must divide num_views={num_views}")
        self.train_views = num_views if train_views is None else train_views
        if not 1 <= self.train_views <= num_views:
            raise ValueError(f"train_views={train_views} must be from 1 to num_views={num_views}")
        if view_tokens and not (text_module or scene_module):
            raise ValueError("view_tokens needs a text_module or a scene_module to read them")

        def build(config: Config | None, **given: Any) -> Any:
            return MODELS.build({"channels": channels, **given, **config}) if config else None

        self.padded_slots, self.reads_text_padding = padded_slots, reads_text_padding
        self.class_names = ClassNames(num_classes)
        self.text_encoder = MODELS.build({"out_channels": channels, **text_encoder})
        self.object_encoder = MODELS.build(object_encoder)
        self.object_feature, self.box_feature = (
            nn.Sequential(nn.Linear(width, channels), nn.LayerNorm(channels))
            for width in (self.object_encoder.out_channels, 4)
        )
        self._reads_scans = isinstance(self.object_encoder, ScanObjectEncoder)
        if self._reads_scans and not loss_object:
            raise ValueError("This object encoder's classifier learns only from a loss_object")
        gives_words = self._reads_scans or self.object_encoder.reads_labels
        if gives_words and self.object_encoder.out_channels == channels:
            nn.init.eye_(next(self.object_feature.parameters()))  # labels start as their words
        self.aggregation = MODELS.build(aggregation)
        self.view_tokens = build(view_tokens, num_views=num_views)
        self.text_module = build(text_module, with_views=bool(view_tokens))
        self.scene_module, self.fusion = build(scene_module), build(fusion)
        self.head = build(head, num_classes=num_classes)
        self.match_head = build(match_head)
        self.loss_object = MODELS.build(loss_object) if loss_object else None

    def forward(self, inputs: Inputs, data_samples: Samples, mode: str = "tensor") -> Any:
        """Losses, the samples with predictions, or the object logits (B, A + 1, M).

        In training, a sample may be a room with several ``queries``, each of which counts in B.
        """
        if mode not in ("loss", "predict", "tensor"):
            raise ValueError(f"mode must be 'loss', 'predict' or 'tensor', not {mode!r}")
        if self._reads_scans:
            data_samples = self.object_encoder.with_candidates(data_samples)
        features, object_logits = self._encode_objects(inputs, data_samples)
        if mode == "predict":
            return self.answer(self.encode_scenes(features, data_samples), data_samples)
        group = sentences_of(data_samples, features.device)
        samples, padding = group.samples, self._padding(group.contexts)
        taught = data_samples if mode == "loss" and self.loss_object is not None else []
        on_host = (group.context_rows, group.context_of, group.sample_rows, *padding)
        labels, context_rows, context_of, sample_rows, *layout = upload(
            [self._gt_classes(taught), *on_host], features.device
        )
        shared = features.index_select(0, context_rows)
        encoded = self._encode_scenes(shared, group.contexts, Padding(*layout))
        scenes = EncodedScenes(*(part.index_select(0, context_of) for part in encoded))
        picks, classes, matches = self.logits(scenes, [item.sentences for item in samples])
        if mode == "tensor":
            return picks
        named = [self.class_names.numbers(sample.answer_labels) for sample in samples]
        losses = self.head.loss(picks, classes, [sample.answer_rows for sample in samples], named)
        if self.loss_object is not None:
            losses["loss_object"] = self._object_loss(features, object_logits, labels, sample_rows)
        return losses if matches is None else losses | self.match_head.loss(matches, samples)

    def object_features(self, inputs: Inputs, samples: Samples) -> Tensor:
        """(objects, C) for the real objects of all samples, encoded in one call."""
        return self._encode_objects(inputs, samples)[0]

    def _encode_objects(self, inputs: Inputs, samples: Samples) -> tuple[Tensor, Tensor | None]:
        """Their features, and their class logits if the encoder has its own."""
        if not self._reads_scans:
            return self._plain_features(inputs, samples), None
        embeddings = self.text_encoder.phrase_embeddings(self.class_names.names)
        classes = self._gt_classes(samples if self.training else [])
        encoded, logits = self.object_encoder(
            samples, embeddings, *upload([classes], embeddings.device)
        )
        return self.object_feature(encoded), logits

    def _plain_features(self, inputs: Inputs, samples: Samples) -> Tensor:
        candidates = [sample.candidates for sample in samples]
        objects = Objects(
            torch.cat(list(inputs["object_points"])) if "object_points" in inputs else None,
            torch.cat([item.boxes[:, 3:] for item in candidates]),
            torch.cat([item.colors for item in candidates]),
            scenes=torch.stack(list(inputs["points"])) if "points" in inputs else None,
            boxes=[item.boxes for item in candidates],
        )
        if self.object_encoder.reads_labels:
            labels = [label for item in candidates for label in item.labels]
            rows = {label: row for row, label in enumerate(dict.fromkeys(labels))}
            vectors = self.text_encoder.phrase_embeddings(list(rows))
            places = torch.tensor([rows[label] for label in labels])
            objects = objects._replace(
                classes=self.class_names.indices(labels),
                label_vectors=vectors.index_select(0, places.to(vectors.device, non_blocking=True)),
                scores=torch.cat(
                    [item.get("scores", torch.ones_like(item.boxes[:, 0])) for item in candidates]
                ),
            )
        reads_more = self.object_encoder.reads_labels or objects.scenes is not None
        if self.training or reads_more or len(samples) == 1:
            return self.object_feature(self.object_encoder(objects))
        distinct, places = objects.distinct()  # sentences about one room share its objects
        return self.object_feature(self.object_encoder(distinct))[places]

    def encode_scenes(self, features: Tensor, samples: Samples) -> EncodedScenes:
        padding = Padding(*upload(self._padding(samples), features.device))
        return self._encode_scenes(features, samples, padding)

    def _padding(self, samples: Samples) -> Padding:
        return Padding.of([len(sample.candidates) for sample in samples], self.padded_slots or 0)

    def _encode_scenes(self, features: Tensor, samples: Samples, padding: Padding) -> EncodedScenes:
        is_object = padding.is_real
        boxes = padding.spread(torch.cat([sample.candidates.boxes for sample in samples]))
        views = self._views()
        if self.training and self.train_views < self.num_views:
            views = views.roll(int(torch.randint(self.num_views, ())))[: self.train_views]
        centers = centers_in_views(boxes[..., :3], 2 * torch.pi * views / self.num_views)
        volumes = boxes[:, None, :, 3:].prod(-1, keepdim=True).expand(*centers.shape[:3], 1)
        with full_precision(features.device):  # positions need their digits
            places = self.box_feature(torch.cat([centers, volumes], dim=-1))
        features = padding.spread(features)
        if self.padded_slots:
            features = features.where(is_object[..., None], self._blank_feature())
        objects = features[:, None] + places
        if self.scene_module is not None:
            objects = self.scene_module(objects, is_object, self._view_tokens(views))
        return EncodedScenes(objects, is_object, centers, boxes)

    def _blank_feature(self) -> Tensor:
        """(1, C), of an object whose points are all zero. BatchNorm must not learn from it."""
        zeros = next(self.box_feature.parameters()).new_zeros
        was_training = self.object_encoder.training
        self.object_encoder.eval()
        encoded = self.object_encoder(Objects(zeros(1, 1, 6), zeros(1, 3), zeros(1, 3)))
        self.object_encoder.train(was_training)
        return self.object_feature(encoded)

    def logits(
        self, scenes: EncodedScenes, sentences: Sequence[Sequence[str]]
    ) -> tuple[Tensor, Tensor, MatchLogits | None]:
        features, is_token = self.text_encoder([text for group in sentences for text in group])
        if self.reads_text_padding:
            is_token = torch.ones_like(is_token)
        padding = Padding(*upload(Padding.of([len(own) for own in sentences]), features.device))
        features = padding.spread(features)
        text, is_token = self.aggregation(features, padding.spread(is_token))
        classes = self._class_logits(text[:, 0])
        if self.text_module is not None:
            views = self._view_tokens(self._views())
            text = self.text_module(text, is_token, features[:, :, 0], padding.is_real, views)
        objects, is_object, centers, boxes = scenes
        is_attended = torch.ones_like(is_object) if self.padded_slots else is_object
        fused = self.fusion(objects, is_attended, text, is_token, centers, boxes)
        matches = None if self.match_head is None else self.match_head(fused, is_object, text[:, 0])
        return self.head.object_logits(fused, is_object), classes, matches

    def answer(self, scenes: EncodedScenes, samples: Samples) -> Samples:
        picks, classes, matches = self.logits(scenes, [item.sentences for item in samples])
        for row, (sample, logits, named) in enumerate(zip(samples, picks, classes, strict=True)):
            candidates = sample.candidates
            probs = logits[:, : len(candidates)].softmax(-1)
            by_id = candidates.object_ids.argsort()  # so that ties do not follow the given order
            order = by_id[probs[-1, by_id].argsort(descending=True, stable=True)]
            if matches is None:
                is_match = order == order[0]
            else:
                is_match = self.match_head.decide(
                    matches.objects[row, order], matches.how_many[row]
                )
            sample.pred_instances_3d = InstanceData(
                bboxes_3d=to_depth_boxes(candidates.boxes[order]),
                object_ids=candidates.object_ids[order],
                scores_3d=probs[-1, order],
                is_match=is_match,
                anchor_scores=probs[:-1, order].T,
            )
            sample.pred_class_probs = named.float().softmax(-1)
        return samples

    def fixed_shape_parts(self) -> list[nn.Module]:
        """Their shapes change only with a batch's longest sentence and its fullest room."""
        parts = (self.scene_module, self.text_module, self.fusion)
        return [part for part in parts if part is not None]

    def check_length(self, sentence: str, place: str) -> None:
        encoder = self.text_encoder
        if (
            isinstance(encoder, LimitsLength)
            and encoder.count_tokens(sentence) > encoder.max_tokens
        ):
            raise UserError(
                f"{place} has {encoder.count_tokens(sentence)} tokens, and this model reads "
                f"{encoder.max_tokens}. Shorten it."
            )

    def classify(self, sentences: Sequence[str]) -> list[str]:
        """Each sentence's target class, so that a trained model can stand in for the classifier."""
        logits = self._class_logits(self.text_encoder.summaries(sentences))[:, -1]
        names = self.class_names.names
        return [names[index] for index in logits.argmax(-1).tolist()]

    def _class_logits(self, summaries: Tensor) -> Tensor:
        return self.head.class_logits(summaries)[..., : len(self.class_names.names)]

    def _gt_classes(self, rooms: Samples) -> Tensor:
        """Of all their candidates. A detector's labels are guesses, and teach nothing."""
        labels = (
            label if room.has_gt_objects else ""
            for room in rooms
            for label in room.candidates.labels
        )
        return torch.tensor(self.class_names.numbers(labels), dtype=torch.long)

    def _object_loss(
        self, features: Tensor, logits: Tensor | None, labels: Tensor, rows: Tensor
    ) -> Tensor:
        """An object counts once for each time that it stands in ``rows``."""
        if logits is None:
            logits = (features @ self.text_encoder.summaries(self.class_names.names).T)[:, None]
        assert self.loss_object is not None
        labels = labels[rows, None].expand(-1, logits.shape[1])
        return row_loss(self.loss_object, logits.index_select(0, rows), labels)

    def _views(self) -> Tensor:
        step = 1 if self.training else self.num_views // self.test_views
        return torch.arange(0, self.num_views, step, device=self.class_names.stored.device)

    def _view_tokens(self, views: Tensor) -> Tensor | None:
        return None if self.view_tokens is None else self.view_tokens(views)
