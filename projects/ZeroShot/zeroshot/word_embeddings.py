"""A small text encoder over fixed word embeddings. Shapes: S sentences of T tokens, C channels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from mmlang3d.models.layers.padding import leading_mask
from mmlang3d.models.stored_text import stored_text, text_to_tensor
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.hub import load_pretrained

_LEVELS = 127  # of a signed byte
_COMMON_PIECES = 20_000  # BERT's vocabulary is in order of frequency, and ends in names


@MODELS.register_module()
class WordVectorTextEncoder(nn.Module):
    """Looks each word piece up in a fixed table, and reads its neighbours by convolution.

    The table holds what a pretrained sentence encoder makes of each piece alone. Like words so lie
    close together whether or not training meets them. A sentence may have any length.

    Args:
        name: the sentence encoder, on the Hugging Face hub or in a folder. With None, the table
            and the tokenizer come from the checkpoint that is loaded.
        out_channels: the width of its tokens.
        word_channels: how many principal components of the vectors are kept.
        num_layers: of convolution, each over three tokens.
    """

    table: Tensor
    pieces: Tensor

    def __init__(
        self, name: str | None, out_channels: int, word_channels: int = 128, num_layers: int = 2
    ) -> None:
        super().__init__()
        self.name = name
        self.register_buffer("table", torch.empty(0, word_channels, dtype=torch.int8))
        self.register_buffer("pieces", torch.empty(0, dtype=torch.uint8))
        self.projection = nn.Linear(word_channels, out_channels, bias=False)
        self.layers = nn.ModuleList(
            nn.Conv1d(out_channels, out_channels, 3, padding=1) for _ in range(num_layers)
        )

    @staticmethod
    def safe_config(stored: dict[str, Any]) -> dict[str, Any]:
        """A checkpoint downloads nothing: its weights bring the table and the tokenizer."""
        return stored | {"name": None}

    def forward(self, sentences: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Features (S, T, C), and which tokens (S, T) are not padding. The first is their mean."""
        words, is_token = self._looked_up(sentences)
        tokens, mask = self._projected(words).transpose(1, 2), is_token[:, None]
        for layer in self.layers:
            tokens = tokens + F.gelu(layer(tokens * mask))
        mean = (tokens * mask).sum(2, keepdim=True) / mask.sum(2, keepdim=True)
        return torch.cat([mean, tokens], 2).transpose(1, 2), F.pad(is_token, (1, 0), value=True)

    def summaries(self, sentences: Sequence[str]) -> Tensor:
        """(S, C): each one's first token."""
        return self(sentences)[0][:, 0]

    def phrase_embeddings(self, phrases: Sequence[str]) -> Tensor:
        """(S, C): each phrase's words, without context."""
        return self._projected(self._looked_up(phrases)[0].sum(1))

    def meanings(self, phrases: Sequence[str]) -> np.ndarray:
        """(S, ``word_channels``) unit vectors, which training does not change."""
        rows = self._ids(phrases)
        sums = np.array([self._host_table[ids].sum(0) for ids in rows], np.float32)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-6)

    def is_word(self, word: str) -> bool:
        self._require_table()
        return (self._tokenizer.token_to_id(word) or _COMMON_PIECES) < _COMMON_PIECES

    def _projected(self, words: Tensor) -> Tensor:
        return self.projection(F.normalize(words, dim=-1) * words.shape[-1] ** 0.5)

    def _ids(self, texts: Sequence[str]) -> list[list[int]]:
        self._require_table()
        return [self._tokenizer.encode(text, add_special_tokens=False).ids or [0] for text in texts]

    def _looked_up(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        rows = self._ids(texts)
        ids = pad_sequence([torch.tensor(row) for row in rows], True)
        ids = ids.to(self.table.device, non_blocking=True)
        is_token = leading_mask([len(row) for row in rows], ids.device)
        return self.table[ids].float() * is_token[..., None], is_token

    def _require_table(self) -> None:
        """Made at first use, so that a run which loads a checkpoint downloads nothing."""
        if len(self.table):
            return
        if self.name is None:
            raise UserError("The text encoder has no name, and no checkpoint has been loaded.")
        self._adopt(*distil_word_embeddings(self.name, self.table.shape[1]))

    def _adopt(self, table: Tensor, tokenizer: str) -> None:
        from tokenizers import Tokenizer

        self.table = table.to(self.table.device, copy=True)
        self._host_table = table.cpu().numpy()  # the rules need not wait for a GPU
        self.pieces = text_to_tensor(tokenizer).to(self.table.device)
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        if tokenizer := stored_text(state_dict, f"{prefix}pieces"):
            self._adopt(state_dict[f"{prefix}table"], tokenizer)
        super()._load_from_state_dict(state_dict, prefix, *args)


@torch.no_grad()
def distil_word_embeddings(name: str, channels: int) -> tuple[Tensor, str]:
    """A table (pieces, ``channels``) of signed bytes, and its tokenizer as JSON."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = (load_pretrained(loader, name) for loader in (AutoTokenizer, AutoModel))
    ids = torch.tensor([tokenizer.cls_token_id, 0, tokenizer.sep_token_id]).repeat(
        len(tokenizer), 1
    )
    ids[:, 1] = torch.arange(len(ids))
    model = model.float().eval()
    vectors = torch.cat([model(batch).last_hidden_state.mean(1) for batch in ids.split(512)])
    vectors = F.normalize(vectors, dim=1)
    vectors -= vectors.mean(0)
    axes = torch.linalg.eigh(vectors.T @ vectors).eigenvectors.flip(1)[:, :channels]
    vectors = F.normalize(vectors @ axes, dim=1)
    table = (vectors * _LEVELS / vectors.abs().max()).round().to(torch.int8)
    return table, tokenizer.backend_tokenizer.to_str()
