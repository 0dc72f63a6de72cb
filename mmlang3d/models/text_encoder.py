"""Sentences to token features. Shapes: S sentences of at most T tokens, C channels."""

from __future__ import annotations

import json
import math
import random
from collections.abc import Sequence
from typing import Any

import torch
from mmdet3d.registry import MODELS
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mmlang3d.utils.errors import UserError
from mmlang3d.utils.hub import load_pretrained

from .stored_text import stored_text, text_to_tensor

# Keys with which a Hugging Face config can pull in code. None is needed to rebuild a BERT.
_CODE_KEYS = ("auto_map", "implementation", "quantization", "_name_or_path")
_MAX_GROUPS, _MIN_GROUP = 8, 64


@MODELS.register_module()
class HuggingFaceTextEncoder(nn.Module):
    """Any BERT-like model, whose first token sums up the sentence.

    Args:
        name: on the Hugging Face hub, or a folder. With None, the encoder is empty until a
            checkpoint is loaded: the state dict carries the architecture and the tokenizer.
        out_channels: a linear layer maps to this width, if the model has another.
        num_layers: keep only the first layers, with their pretrained weights.
        max_tokens: longer sentences are cut.
        freeze_embeddings: hold the table of word embeddings fixed.
        overrides: of the model's own config, such as its dropout rates.
        noise_rate: in training, the chance that a few random tokens are put in after each token.
        noise_tokens: the range of their ids; by default the whole vocabulary.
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
    ) -> None:
        super().__init__()
        self.name, self.out_channels = name, out_channels
        self.max_tokens, self.freeze_embeddings = max_tokens, freeze_embeddings
        self.noise_rate, self.noise_tokens = noise_rate, noise_tokens
        self.register_buffer("recipe", torch.empty(0, dtype=torch.uint8))
        self._is_fresh = name is not None
        if name is None:
            return
        from transformers import AutoConfig, AutoTokenizer

        config = load_pretrained(AutoConfig, name, **(overrides or {}))
        if num_layers is not None:
            if not 0 < num_layers <= config.num_hidden_layers:
                raise UserError(f"{name} has {config.num_hidden_layers} layers, not {num_layers}")
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[:num_layers]
            config.num_hidden_layers = num_layers
        tokenizer = load_pretrained(AutoTokenizer, name).backend_tokenizer.to_str()
        self._assemble(self._pretrained(config), tokenizer)
        recipe = {"config": json.loads(config.to_json_string(False)), "tokenizer": tokenizer}
        self.recipe = text_to_tensor(json.dumps(recipe))

    @staticmethod
    def safe_config(stored: dict[str, Any]) -> dict[str, Any]:
        """A checkpoint downloads nothing: its weights bring the architecture and the tokenizer."""
        return stored | {"name": None}

    def init_weights(self) -> None:
        """Put the pretrained weights back, which a parent's ``init_cfg`` may have overwritten."""
        if self._is_fresh:
            weights = self._pretrained(self.model.config).state_dict()
            self.model.load_state_dict({key: weights[key] for key in self.model.state_dict()})

    def forward(self, sentences: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Features (S, T, C), and which tokens (S, T) are not padding."""
        ids, mask = self._token_ids(sentences, special=True)
        hidden = self.model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        return self.projection(hidden), mask

    def summaries(self, sentences: Sequence[str]) -> Tensor:
        """(S, C): each one's first token. Many sentences go in groups of like length."""
        ids, mask = self._token_ids(sentences, special=True)
        # Looked up once: each look-up's backward pass fills a gradient as large as the table.
        words = self.model.get_input_embeddings()(ids)
        order = mask.sum(1).argsort(stable=True)
        parts = []
        for rows in order.chunk(min(_MAX_GROUPS, math.ceil(len(order) / _MIN_GROUP))):
            width = int(mask[rows[-1]].sum())
            hidden = self.model(
                inputs_embeds=words[rows, :width], attention_mask=mask[rows, :width].long()
            )
            parts.append(hidden.last_hidden_state[:, 0])
        return self.projection(torch.cat(parts)[order.argsort()])

    def word_vectors(self, phrases: Sequence[str]) -> Tensor:
        """(S, C): the normalised mean of each phrase's word embeddings, without context."""
        ids, mask = self._token_ids(phrases, special=False)
        summed = (self.model.get_input_embeddings()(ids) * mask[..., None]).sum(1)
        vectors = nn.functional.layer_norm(summed, summed.shape[-1:])
        # ALBERT and ELECTRA keep their embeddings narrower than their layers.
        return self.projection(nn.functional.pad(vectors, (0, self._width - vectors.shape[1])))

    def _token_ids(self, texts: Sequence[str], special: bool) -> tuple[Tensor, Tensor]:
        if not len(self.recipe):
            raise UserError("The text encoder has no name, and no checkpoint has been loaded.")
        rows = [self.tokenizer.encode(text, add_special_tokens=special).ids for text in texts]
        if special and self.training and self.noise_rate:
            rows = [self._with_noise(row) for row in rows]
        pad = self.model.config.pad_token_id or 0
        ids = pad_sequence([torch.tensor(row or [pad]) for row in rows], True, pad)
        mask = torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
        return ids.to(self.recipe.device), mask.to(self.recipe.device)

    def _with_noise(self, ids: list[int]) -> list[int]:
        span = self.noise_tokens or (0, self.tokenizer.get_vocab_size())
        noisy = []
        for token in ids[:-1]:
            noisy.append(token)
            if random.random() < self.noise_rate:
                noisy += [random.randrange(*span) for _ in range(random.choice((1, 1, 1, 2, 4)))]
        return noisy[: self.max_tokens - 1] + ids[-1:]

    def _pretrained(self, config: Any) -> Any:
        from transformers import AutoModel

        return load_pretrained(AutoModel, str(self.name), config=config).float()

    def _assemble(self, model: Any, tokenizer: str) -> None:
        from tokenizers import Tokenizer

        if getattr(model, "pooler", None) is not None:
            model.pooler = None  # it would get no gradient
        model.get_input_embeddings().requires_grad_(not self.freeze_embeddings)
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
                self._assemble(_untrained(recipe["config"]), recipe["tokenizer"])
                self.to(self.recipe.device)
            elif json.loads(recipe["tokenizer"])["model"]["vocab"] != self._vocabulary():
                raise UserError(f"The checkpoint has another vocabulary than {self.name}.")
            self.recipe, self._is_fresh = text_to_tensor(text).to(self.recipe.device), False
        super()._load_from_state_dict(state_dict, prefix, *args)

    def _vocabulary(self) -> Any:
        return json.loads(self.tokenizer.to_str())["model"]["vocab"]


def _untrained(settings: dict[str, Any]) -> Any:
    from transformers import AutoConfig, AutoModel

    plain = {k: v for k, v in settings.items() if not any(part in k for part in _CODE_KEYS)}
    return AutoModel.from_config(AutoConfig.for_model(**plain), trust_remote_code=False).float()
