"""Sentences to token features. Shapes: S sentences of at most T tokens, C channels."""

from __future__ import annotations

import json
import math
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from mmdet3d.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from mmlang3d.models.data_preprocessors.uploads import upload
from mmlang3d.models.layers.padding import leading_mask
from mmlang3d.models.stored_text import stored_text, text_to_tensor
from mmlang3d.utils.errors import UserError

from .families import (
    family_of,
    load_config_and_tokenizer,
    pretrained_model,
    untrained_model,
    word_embeddings,
)

_MAX_GROUPS, _MIN_GROUP = 8, 16


class _Tokens(NamedTuple):
    ids: Tensor  # (S, T)
    is_token: Tensor  # (S, T), False at the padding


@MODELS.register_module()
class HuggingFaceTextEncoder(nn.Module):
    """A BERT-like model, the text tower of CLIP or SigLIP, or the encoder of T5.

    Whichever it is, the first of its features sums up the sentence.

    Args:
        name: on the Hugging Face hub, or a folder. With None, the encoder is empty until a
            checkpoint is loaded: the state dict carries the architecture and the tokenizer.
        out_channels: a linear layer maps to this width, if the model has another.
        num_layers: keep only the first layers, with their pretrained weights.
        max_tokens: a data set's longer sentences are cut, and a user's are refused. It is at most
            77 for CLIP, and 64 for SigLIP.
        freeze_embeddings: hold the table of word embeddings fixed.
        overrides: of the model's own config, such as its dropout rates.
        noise_rate: in training, the probability that random tokens are put in after a token.
        noise_tokens: the range of their ids; by default the whole vocabulary.
        skip_padding: encode sentences in groups of like length, on a CPU, which is faster. The
            features at the padding then mean nothing.
        summary: by default, where the model was trained to sum up a sentence: the first token of a
            BERT, or the last of CLIP and SigLIP. T5 has no such place, and takes "mean", the mean
            of all tokens. The first layers of MiniLM need "mean" too: their first token is the
            same for every sentence.
    """

    recipe: Tensor

    def __init__(
        self,
        name: str | None,
        out_channels: int,
        num_layers: int | None = None,
        max_tokens: int = 128,
        freeze_embeddings: bool = False,
        overrides: dict[str, Any] | None = None,
        noise_rate: float = 0.0,
        noise_tokens: tuple[int, int] | None = None,
        skip_padding: bool = False,
        summary: str | None = None,
    ) -> None:
        super().__init__()
        if summary not in (None, "first", "mean"):
            raise ValueError(f"summary must be 'first' or 'mean', not {summary!r}")
        self.skip_padding, self.summary = skip_padding, summary
        self.name, self.out_channels = name, out_channels
        self.max_tokens, self.freeze_embeddings = max_tokens, freeze_embeddings
        self.noise_rate, self.noise_tokens = noise_rate, noise_tokens
        self.register_buffer("recipe", torch.empty(0, dtype=torch.uint8))
        self._is_fresh = name is not None
        self._last_summed: dict[Any, _Tokens] = {}
        if name is None:
            return
        config, tokenizer = load_config_and_tokenizer(name, overrides or {})
        if num_layers is not None:
            if not 0 < num_layers <= config.num_hidden_layers:
                raise UserError(f"{name} has {config.num_hidden_layers} layers, not {num_layers}")
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[:num_layers]
            config.num_hidden_layers = num_layers
        self._assemble(pretrained_model(name, config), tokenizer)
        recipe = {"config": json.loads(config.to_json_string(False)), "tokenizer": tokenizer}
        self.recipe = text_to_tensor(json.dumps(recipe))

    @staticmethod
    def safe_config(stored: dict[str, Any]) -> dict[str, Any]:
        """A checkpoint downloads nothing: its weights bring the architecture and the tokenizer."""
        return stored | {"name": None}

    def init_weights(self) -> None:
        """Put the pretrained weights back, which a parent's ``init_cfg`` may have overwritten."""
        if self._is_fresh:
            weights = pretrained_model(str(self.name), self.model.config).state_dict()
            self.model.load_state_dict({key: weights[key] for key in self.model.state_dict()})

    def forward(self, sentences: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Features (S, T, C), and which tokens (S, T) are not padding."""
        tokens = self._tokens(sentences, special=True)
        is_token = tokens.is_token
        if not self._family.has_start_token:
            is_token = F.pad(is_token, (1, 0), value=True)
        # Others' weights may have learned to read the features at the padding.
        hidden = self._encode(tokens, is_token.shape[1], self.skip_padding)
        return self.projection(hidden), is_token

    def summaries(self, sentences: Sequence[str]) -> Tensor:
        """(S, C): the first of each one's features."""
        # Training asks for those of the class names in every step.
        key = (tuple(sentences), self.recipe.device, torch.is_inference_mode_enabled())
        if key not in self._last_summed or self.noise_rate:
            self._last_summed = {key: self._tokens(sentences, special=True)}
        return self.projection(self._encode(self._last_summed[key], 1, skip_padding=True)[:, 0])

    def count_tokens(self, sentence: str) -> int:
        """How many it has before it is cut."""
        self.tokenizer.no_truncation()
        count = len(self.tokenizer.encode(sentence).ids)
        self.tokenizer.enable_truncation(self.max_tokens)
        return count

    def _encode(self, tokens: _Tokens, width: int, skip_padding: bool) -> Tensor:
        """The hidden states of each sentence's first ``width`` places."""
        # Looked up once: each look-up's backward pass fills a gradient as large as the table.
        words = tokens.ids if self._family.is_tower else word_embeddings(self.model)(tokens.ids)
        # A GPU takes them all at once: transformers makes the host wait for it in each call.
        if not (skip_padding and words.is_cpu):
            return self._hidden(words, tokens.is_token)[:, :width]
        lengths, order = tokens.is_token.sum(1).sort(stable=True)
        count = min(_MAX_GROUPS, math.ceil(len(order) / _MIN_GROUP))
        by_length = (words.index_select(0, order), tokens.is_token[order], lengths)
        groups = []
        for own, is_token, own_lengths in zip(*(x.chunk(count) for x in by_length), strict=True):
            longest = int(own_lengths[-1])
            hidden = self._hidden(own[:, :longest], is_token[:, :longest])[:, :width]
            groups.append(F.pad(hidden, (0, 0, 0, width - hidden.shape[1])))
        return torch.cat(groups).index_select(0, order.argsort())

    def _hidden(self, words: Tensor, is_token: Tensor) -> Tensor:
        """(S, T, C) with the summary first; or (S, 1 + T, C), where no start token makes room."""
        if self._family.reads_padding:
            config = self.model.config
            rest = config.max_position_embeddings - words.shape[1]
            hidden = self.model(
                F.pad(words, (0, rest), value=config.pad_token_id)
            ).last_hidden_state
            last, hidden = hidden[:, -1], hidden[:, : words.shape[1]]
        else:
            given = {"input_ids" if self._family.is_tower else "inputs_embeds": words}
            hidden = self.model(**given, attention_mask=is_token.long()).last_hidden_state
        summary = self.summary or self._family.summary
        if summary == "first":
            return hidden
        if summary == "mean":
            summed = (hidden * is_token[..., None]).sum(1) / is_token.sum(1, keepdim=True)
        elif self._family.reads_padding:
            summed = last
        else:
            summed = hidden[torch.arange(len(hidden), device=hidden.device), is_token.sum(1) - 1]
        return torch.cat([summed[:, None], hidden[:, int(self._family.has_start_token) :]], dim=1)

    def phrase_embeddings(self, phrases: Sequence[str]) -> Tensor:
        """(S, C): the normalised mean of each phrase's word embeddings, without context."""
        ids, is_token = self._tokens(phrases, special=False)
        summed = (word_embeddings(self.model)(ids) * is_token[..., None]).sum(1)
        vectors = F.layer_norm(summed, summed.shape[-1:])
        # ALBERT and ELECTRA keep their embeddings narrower than their layers.
        return self.projection(F.pad(vectors, (0, self._width - vectors.shape[1])))

    def _tokens(self, texts: Sequence[str], special: bool) -> _Tokens:
        if not len(self.recipe):
            raise UserError("The text encoder has no name, and no checkpoint has been loaded.")
        rows = [self.tokenizer.encode(text, add_special_tokens=special).ids for text in texts]
        if special and self.training and self.noise_rate:
            rows = [self._with_noise(row) for row in rows]
        is_token = leading_mask([len(row) for row in rows], width=1)
        pad, width = self.model.config.pad_token_id or 0, is_token.shape[1]
        ids = torch.tensor([row + [pad] * (width - len(row)) for row in rows])
        return _Tokens(*upload([ids, is_token], self.recipe.device))

    def _with_noise(self, ids: list[int]) -> list[int]:
        span = self.noise_tokens or (0, self.tokenizer.get_vocab_size())
        noisy = []
        for token in ids[:-1]:
            noisy.append(token)
            if random.random() < self.noise_rate:
                noisy += [random.randrange(*span) for _ in range(random.choice((1, 1, 1, 2, 4)))]
        return noisy[: self.max_tokens - 1] + ids[-1:]

    def _assemble(self, model: Any, tokenizer: str) -> None:
        from tokenizers import Tokenizer

        self._family = family_of(model.config)
        if self.summary == "first" and self._family.summary != "first":
            raise UserError(
                f"The first token of a {model.config.model_type} does not sum up the sentence. "
                "Leave out `summary`."
            )
        if self._family.is_tower:
            self.max_tokens = min(self.max_tokens, model.config.max_position_embeddings)
        word_embeddings(model).requires_grad_(not self.freeze_embeddings)
        self.model, self._width = model.train(self.training), model.config.hidden_size
        same = self._width == self.out_channels
        self.projection = nn.Identity() if same else nn.Linear(self._width, self.out_channels)
        self.tokenizer = Tokenizer.from_str(tokenizer)
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(self.max_tokens)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        if text := stored_text(state_dict, f"{prefix}recipe"):
            recipe = json.loads(text)
            if not len(self.recipe):
                self._assemble(untrained_model(recipe["config"]), recipe["tokenizer"])
                self.to(self.recipe.device)
            elif json.loads(recipe["tokenizer"])["model"]["vocab"] != self._vocabulary():
                raise UserError(f"The checkpoint has another vocabulary than {self.name}.")
            self.recipe, self._is_fresh = text_to_tensor(text).to(self.recipe.device), False
        super()._load_from_state_dict(state_dict, prefix, *args)

    def _vocabulary(self) -> Any:
        return json.loads(self.tokenizer.to_str())["model"]["vocab"]
