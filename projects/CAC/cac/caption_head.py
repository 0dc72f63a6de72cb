"""Captions for chosen queries. Shapes: B scenes, Q queries, M scene tokens, n chosen objects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import torch
from mmdet3d.registry import MODELS, TASK_UTILS
from mmengine.model import BaseModule
from torch import Tensor

from mmlang3d.datasets.wrappers import inner_datasets
from mmlang3d.models.data_preprocessors.uploads import upload
from mmlang3d.models.detectors.contracts import SceneFeatures
from mmlang3d.models.layers.perceptrons import projection
from mmlang3d.utils.errors import UserError

from .beam_search import beam_search
from .language_model import sinusoid_table
from .layers import Config, FourierPositionCode
from .vocabulary import PAD, Sentence, Vocabulary

_PREFIX_TOKENS = 2


@MODELS.register_module()
class PrefixCaptionHead(BaseModule):
    """Prompts a language model with a query and its position, and lets it read nearby tokens.

    Args:
        channels: the width of the detector's queries and of the language model.
        language_model: the config of the model that writes the words.
        loss_caption: called with each word's log-probability (n, G, T), and where words are not
            padding.
        context: mixes instance and context features; without it the prompt is the context feature.
        reward: turns on SCST, for at most ``max_rewarded`` objects a batch. ``loss_caption`` then
            also receives each beam's advantage.
        max_rewarded: the most objects of a batch that SCST trains on.
        memory_size: how many of the nearest scene tokens a caption may read.
        beam_size: how many captions the search keeps open.
        max_length: in words, counting the end mark.
        vocabulary: a list of words; by default that of the checkpoint, or else the training set.
        init_cfg: mmengine's initialisation.
        first_step: "plain", or "vote2cap" to start the search as that project's weights expect.
    """

    rank_code: Tensor

    def __init__(
        self,
        channels: int,
        language_model: Config,
        loss_caption: Config,
        context: Config | None = None,
        reward: Config | None = None,
        max_rewarded: int = 32,
        memory_size: int = 128,
        beam_size: int = 5,
        max_length: int = 32,
        vocabulary: Sequence[str] = (),
        init_cfg: Config | None = None,
        first_step: str = "plain",
    ) -> None:
        super().__init__(init_cfg)
        if first_step not in ("plain", "vote2cap"):
            raise ValueError(f"first_step must be 'plain' or 'vote2cap', not {first_step!r}")
        self.first_step = first_step
        self.beam_size, self.max_length, self.max_rewarded = beam_size, max_length, max_rewarded
        self.context = MODELS.build(context) if context else None
        width = channels if self.context is None else self.context.out_channels
        self.query_token = projection(width, channels)
        self.position_code = FourierPositionCode(channels)
        self.position_token = projection(channels, channels)
        self.memory_token = projection(channels, channels)
        self.register_buffer("rank_code", sinusoid_table(memory_size, channels), persistent=False)
        self.language_model = MODELS.build(language_model)
        self.language_model.set_vocabulary(Vocabulary(vocabulary))
        if _PREFIX_TOKENS + max_length - 1 > len(self.language_model.positions):
            raise ValueError(f"max_length={max_length} needs a larger language_model.max_positions")
        self.reward = TASK_UTILS.build(reward) if reward else None
        self.loss_caption = MODELS.build(loss_caption)

    @property
    def vocabulary(self) -> Vocabulary:
        if self.language_model.vocabulary.is_empty:
            raise UserError(
                "The caption head has no vocabulary. Load a checkpoint of stage 2 or 3, "
                "or train with runner_type='mmdet3d.Lang3DRunner'."
            )
        return self.language_model.vocabulary

    def bind_training_data(self, dataset: Any) -> None:
        """Take the vocabulary, if there is none yet, and the reward's word statistics."""
        documents = _sentences_by_object(dataset)
        if self.language_model.vocabulary.is_empty:
            sentences = (sentence for group in documents for sentence in group)
            vocabulary = Vocabulary.from_sentences(sentences, self.max_length - 1)
            self.language_model.set_vocabulary(vocabulary)
        if self.reward is not None:
            self.reward.fit(documents)

    def forward(self, scene: SceneFeatures, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """Prefixes (n, 2, C) and memories (n, memory_size, C) for (scene, query) pairs (n, 2)."""
        scenes, queries = chosen.unbind(1)
        # The context block sees every query, chosen or not.
        mixed = scene.context
        if self.context is not None:
            padding = () if scene.is_query is None else (scene.is_query,)
            mixed = self.context(scene.instance, scene.context, *padding)
        code = self.position_code(scene.positions, scene.bounds)
        prefix = [
            self.query_token(mixed[scenes, queries]),
            self.position_token(code[scenes, queries]),
        ]
        offsets = scene.memory_xyz[scenes] - scene.positions.detach()[scenes, queries, None]
        size = min(len(self.rank_code), offsets.shape[1])
        nearest = offsets.square().sum(-1).topk(size, largest=False).indices
        rows = (scenes[:, None] * offsets.shape[1] + nearest).flatten()
        memory = self.memory_token(scene.memory).flatten(0, 1).index_select(0, rows)
        memory = memory.unflatten(0, nearest.shape) + self.rank_code[:size]
        return torch.stack(prefix, dim=1), memory

    def predict(self, scene: SceneFeatures, chosen: Tensor, use_cache: bool = True) -> list[str]:
        """One caption for each (scene, query) pair, all decoded in one batch."""
        vocabulary, (prefix, memory) = self.vocabulary, self(scene, chosen)
        words, _ = beam_search(
            self.language_model,
            prefix,
            memory,
            self.beam_size,
            self.max_length,
            use_cache=use_cache,
            first_step=self.first_step,
        )
        return [" ".join(vocabulary.decode(ids)) for ids in words[:, 0].tolist()]

    def loss(
        self, scene: SceneFeatures, chosen: Tensor, references: Sequence[Sequence[Sentence]]
    ) -> dict[str, Tensor]:
        """``references`` holds all the sentences of each chosen object; there may be no object."""
        if self.reward is not None:
            return self._self_critical_loss(scene, chosen, references)
        draws = torch.randint(2**31, (len(references),)).tolist()
        drawn = [group[draw % len(group)] for group, draw in zip(references, draws, strict=True)]
        encoded = [self.vocabulary.encode(sentence, self.max_length) for sentence in drawn]
        padded = [ids + [PAD] * (self.max_length - len(ids)) for ids in encoded]
        words = torch.tensor(padded, dtype=torch.long).view(len(drawn), 1, self.max_length)
        return {"loss_caption": self.loss_caption(*self._score(scene, chosen, words))}

    def _self_critical_loss(
        self, scene: SceneFeatures, chosen: Tensor, references: Sequence[Sequence[Sentence]]
    ) -> dict[str, Tensor]:
        drawn = torch.randperm(len(chosen))[: self.max_rewarded].tolist()
        chosen, references = chosen[drawn], [references[index] for index in drawn]
        greedy, beams = self._explore(scene, chosen)
        baseline, rewards = self._rewards(greedy, references), self._rewards(beams, references)
        advantage = rewards - baseline if drawn else rewards.new_zeros(1, 1)
        advantage, baseline = upload([advantage, baseline], chosen.device)
        return {
            "loss_caption": self.loss_caption(*self._score(scene, chosen, beams), advantage),
            "reward": baseline.sum() / max(1, len(drawn)),
        }

    @torch.no_grad()
    def _explore(self, scene: SceneFeatures, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """The greedy caption (n, 1, T) and the beams (n, beam_size, T), without dropout."""
        was_training = self.training
        self.eval()
        try:
            prefix, memory = self(scene, chosen)
            greedy, beams = (
                beam_search(self.language_model, prefix, memory, width, self.max_length, width)[0]
                for width in (1, self.beam_size)
            )
        finally:
            self.train(was_training)
            torch.clear_autocast_cache()  # it now holds weight casts that carry no gradient
        return greedy.cpu(), beams.cpu()

    def _rewards(self, words: Tensor, references: Sequence[Sequence[Sentence]]) -> Tensor:
        assert self.reward is not None
        values = [
            [self.reward(self.vocabulary.decode(ids), group) for ids in sentences]
            for sentences, group in zip(words.tolist(), references, strict=True)
        ]
        return torch.tensor(values).view(words.shape[:2])

    def _score(self, scene: SceneFeatures, chosen: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities of the host's ``words`` (n, G, T), and where they are not padding."""
        if not len(chosen):
            # A blank sentence costs nothing, yet gives every parameter the gradient DDP expects.
            chosen, words = chosen.new_zeros(1, 2), words.new_full((1, *words.shape[1:]), PAD)
        words = words[..., : max(1, int((words != PAD).sum(-1).max()))]
        log_probs = self.language_model.sentence_log_probs(*self(scene, chosen), words)
        return log_probs, (words != PAD).to(chosen.device, non_blocking=True)


@runtime_checkable
class CaptionDataset(Protocol):
    """What a caption head asks of its training set."""

    def sentences_by_object(self) -> list[list[Sentence]]:
        """For each described object, its tokenised sentences."""


def _sentences_by_object(dataset: Any) -> list[list[Sentence]]:
    groups = []
    for part in [dataset] if isinstance(dataset, CaptionDataset) else inner_datasets(dataset):
        if not isinstance(part, CaptionDataset):
            raise UserError(f"A caption head needs sentences, and {type(part).__name__} has none.")
        groups += part.sentences_by_object()
    return groups
