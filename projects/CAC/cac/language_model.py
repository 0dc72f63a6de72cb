"""A small GPT-2 with cross-attention, trained from scratch.

Shapes: n objects, G sentences per object, T words, P prefix tokens, M memory tokens, C channels,
H heads of width D, V vocabulary entries. An object's sentences share one copy of its memory.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from mmdet3d.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from mmlang3d.models.data_preprocessors.uploads import upload
from mmlang3d.models.layers.dropout import LeanDropout
from mmlang3d.models.stored_text import stored_text, text_to_tensor
from mmlang3d.utils.errors import abridged
from mmlang3d.utils.log import logger

from .vocabulary import PAD, Vocabulary

_INIT_STD, _RESIDUAL_INIT_STD = 0.02, 0.01

KeysAndValues = tuple[Tensor, Tensor]


@dataclass
class DecodingCache:
    """Per layer: the memory's keys and values (n, H, M, D), and the past's (n, G, H, P + T, D)."""

    memory: list[KeysAndValues]
    past: list[KeysAndValues | None]

    def follow(self, objects: Tensor, parents: Tensor) -> None:
        """Keep ``objects`` (m,), and give each new beam the past of its parent (m, G)."""
        if len(objects) < len(self.memory[0][0]):
            self.memory = [(k[objects], v[objects]) for k, v in self.memory]
        rows = objects[:, None]
        self.past = [kv and (kv[0][rows, parents], kv[1][rows, parents]) for kv in self.past]


def sinusoid_table(rows: int, channels: int) -> Tensor:
    angles = torch.arange(rows)[:, None] / 10_000 ** (torch.arange(0, channels, 2) / channels)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


@MODELS.register_module()
class PrefixLanguageModel(nn.Module):
    """Continues a prefix of feature tokens in words. The output is tied to the word embedding.

    The vocabulary is part of the state dict, and loading one resizes the embedding to fit.

    Args:
        channels: the width of its tokens.
        num_layers: how many layers it stacks.
        num_heads: of each attention layer.
        feedforward_channels: the hidden width of each feed-forward branch.
        dropout: the dropout rate.
        max_positions: the longest sequence, prefix included.
        extend_vocabulary: a checkpoint's vocabulary keeps its embeddings, and gains the words that
            only the model's own has. With False it replaces the model's own. By default it gains
            them when a training run starts from it, and not to test or resume.
    """

    positions: Tensor
    words: Tensor

    def __init__(
        self,
        channels: int,
        num_layers: int = 2,
        num_heads: int = 4,
        feedforward_channels: int = 1024,
        dropout: float = 0.1,
        max_positions: int = 128,
        extend_vocabulary: bool | None = None,
    ) -> None:
        super().__init__()
        self.extend_vocabulary = extend_vocabulary
        self.embedding = nn.Parameter(torch.empty(0, channels))
        self.register_buffer("positions", sinusoid_table(max_positions, channels), persistent=False)
        self.register_buffer("words", torch.empty(0, dtype=torch.uint8))
        self.set_vocabulary(Vocabulary())
        self.dropout = LeanDropout(dropout)
        self.blocks: Any = nn.ModuleList(
            _Block(channels, num_heads, feedforward_channels, dropout) for _ in range(num_layers)
        )
        self.norm = nn.LayerNorm(channels)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=_INIT_STD)
                nn.init.zeros_(module.bias)
        for name, weight in self.blocks.named_parameters():
            if name.endswith(("_output.weight", "feed_forward.3.weight")):
                nn.init.normal_(weight, std=_RESIDUAL_INIT_STD)

    def set_vocabulary(self, vocabulary: Vocabulary) -> None:
        """Start the embedding afresh. It stays the same parameter, so an optimiser keeps it."""
        self.vocabulary = vocabulary
        self.words = text_to_tensor("\n".join(vocabulary.words)).to(self.words.device)
        fresh = self.embedding.new_empty(len(vocabulary), self.embedding.shape[1])
        self.embedding.data, self.embedding.grad = fresh.normal_(std=_INIT_STD), None

    def prepare_for_fine_tuning(self) -> None:
        if self.extend_vocabulary is None:
            self.extend_vocabulary = True

    def forward(self, prefix: Tensor, memory: Tensor, words: Tensor) -> Tensor:
        """States (n, G, T + 1, C) that predict each of ``words`` (n, G, T), and the word after.

        ``prefix`` is (n, P, C) and ``memory`` (n, M, C).
        """
        start = prefix[:, None].expand(-1, words.shape[1], -1, -1)
        inputs = torch.cat([start, self.embed(words)], dim=2)
        return self.advance(inputs, self.new_cache(memory))[:, :, prefix.shape[1] - 1 :]

    def sentence_log_probs(self, prefix: Tensor, memory: Tensor, words: Tensor) -> Tensor:
        """(n, G, T): the log-probability of each word given those before; zero at padding.

        ``words`` may stay on the host, which then need not wait for a GPU to find the padding.
        """
        places = (words != PAD).flatten().nonzero()[:, 0]
        words, places = upload([words, places], prefix.device)
        states = self(prefix, memory, words[..., :-1]).flatten(0, 2).index_select(0, places)
        chosen = self.log_probs(states).gather(1, words.flatten()[places, None])[:, 0]
        return chosen.new_zeros(words.numel()).index_copy(0, places, chosen).view(words.shape)

    def embed(self, words: Tensor) -> Tensor:
        return F.embedding(words, self.embedding)

    def log_probs(self, states: Tensor) -> Tensor:
        """(..., C) to (..., V), in at least float32."""
        logits = F.linear(states, self.embedding)
        return logits.log_softmax(-1, dtype=torch.promote_types(logits.dtype, torch.float32))

    def new_cache(self, memory: Tensor) -> DecodingCache:
        projected = [block.read_memory(memory) for block in self.blocks]
        return DecodingCache(projected, [None] * len(self.blocks))

    def advance(self, inputs: Tensor, cache: DecodingCache) -> Tensor:
        """Run tokens (n, G, t, C) and add them to the cache. After the first call, t is 1."""
        start = 0 if cache.past[0] is None else cache.past[0][0].shape[-2]
        states = self.dropout(inputs + self.positions[start : start + inputs.shape[2]])
        for depth, block in enumerate(self.blocks):
            states, cache.past[depth] = block(states, cache.memory[depth], cache.past[depth])
        return self.norm(states)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        if text := stored_text(state_dict, f"{prefix}words"):
            stored = Vocabulary(text.split("\n"))
            known = set(stored.words)
            new_words = [word for word in self.vocabulary.words if word not in known]
            if new_words and self.extend_vocabulary:
                self._extend(stored, new_words, state_dict, prefix)
            elif stored.words != self.vocabulary.words:
                if new_words:
                    logger.warning(
                        f"The checkpoint has another vocabulary ({len(stored)} words against "
                        f"{len(self.vocabulary)}), which replaces the model's own. These become "
                        f"unk: {abridged(sorted(new_words))}."
                    )
                self.set_vocabulary(stored)
        super()._load_from_state_dict(state_dict, prefix, *args)

    def _extend(
        self, stored: Vocabulary, new_words: list[str], state_dict: dict[str, Any], prefix: str
    ) -> None:
        self.set_vocabulary(Vocabulary([*stored.words, *new_words]))
        learned = state_dict[f"{prefix}embedding"].to(self.embedding)
        if learned.shape[1] == self.embedding.shape[1]:
            # Near the mean, a new word is neither likely nor out of reach.
            fresh = self.embedding.data[len(stored) :] + learned.mean(0)
            state_dict[f"{prefix}embedding"] = torch.cat([learned, fresh])
        state_dict[f"{prefix}words"] = self.words
        logger.info(
            f"{len(stored)} words keep their weights. These start afresh: {abridged(new_words)}."
        )


class _Block(nn.Module):
    def __init__(self, channels: int, num_heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.self_norm, self.cross_norm = nn.LayerNorm(channels), nn.LayerNorm(channels)
        self.self_qkv = nn.Linear(channels, 3 * channels)
        self.self_output = nn.Linear(channels, channels)
        self.cross_query = nn.Linear(channels, channels)
        self.cross_kv = nn.Linear(channels, 2 * channels)
        self.cross_output = nn.Linear(channels, channels)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, hidden),
            nn.GELU(approximate="tanh"),
            nn.Linear(hidden, channels),
        )
        self.dropout = LeanDropout(dropout)

    def read_memory(self, memory: Tensor) -> KeysAndValues:
        keys, values = map(self._split_heads, self.cross_kv(memory).chunk(2, dim=-1))
        return keys, values

    def forward(
        self, states: Tensor, memory: KeysAndValues, past: KeysAndValues | None
    ) -> tuple[Tensor, KeysAndValues]:
        q, k, v = map(self._split_heads, self.self_qkv(self.self_norm(states)).chunk(3, dim=-1))
        if past is not None:
            k, v = torch.cat([past[0], k], dim=-2), torch.cat([past[1], v], dim=-2)
        mixed = self._attend(q.flatten(0, 1), k.flatten(0, 1), v.flatten(0, 1), past is None)
        states = states + self.dropout(self.self_output(mixed)).view(states.shape)

        q = self._split_heads(self.cross_query(self.cross_norm(states)).flatten(1, 2))
        mixed = self._attend(q, *memory, causal=False)
        states = states + self.dropout(self.cross_output(mixed)).view(states.shape)
        return states + self.dropout(self.feed_forward(states)), (k, v)

    def _split_heads(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(-1, (self.num_heads, -1)).transpose(-2, -3)

    def _attend(self, q: Tensor, k: Tensor, v: Tensor, causal: bool) -> Tensor:
        dropout_p = self.dropout.p if self.training else 0.0
        mixed = F.scaled_dot_product_attention(q, k, v, dropout_p=dropout_p, is_causal=causal)
        return mixed.transpose(1, 2).flatten(2)
