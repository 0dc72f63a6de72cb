"""Textual aggregation. Shapes: B queries, each with up to S sentences of T tokens."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from mmdet3d.registry import MODELS
from torch import Tensor, nn


@MODELS.register_module()
class TextualAggregation(nn.Module):
    """Mixes a main sentence, at weight alpha, with the mean of the others, token by token.

    Training draws the main sentence and alpha for each query. Testing takes the original.

    Args:
        train_alphas: the weights of the main sentence that training draws from.
        test_alpha: its weight when testing.
        draws_main: without it, the original is the main sentence in training too.
    """

    train_alphas: Tensor

    def __init__(
        self,
        train_alphas: Sequence[float] = (0.0, 0.1, 0.3, 0.5),
        test_alpha: float = 0.5,
        draws_main: bool = True,
    ) -> None:
        super().__init__()
        if not all(0 <= alpha <= 1 for alpha in (*train_alphas, test_alpha)):
            raise ValueError(f"alpha must lie in [0, 1], got {train_alphas} and {test_alpha}")
        self.test_alpha, self.draws_main = test_alpha, draws_main
        alphas = torch.tensor(train_alphas, dtype=torch.float32)
        self.register_buffer("train_alphas", alphas, persistent=False)

    def forward(self, features: Tensor, is_token: Tensor) -> tuple[Tensor, Tensor]:
        """(B, S, T, C) and (B, S, T) to (B, T, C) and (B, T).

        At each position, the weights of the sentences that reach it are scaled to sum to 1.
        """
        weights = self._weights(is_token[:, :, 0])[..., None] * is_token
        total = weights.sum(1)
        mixed = (features * weights[..., None]).sum(1) / total.clamp_min(1e-9)[..., None]
        return mixed, total > 0

    def _weights(self, is_sentence: Tensor) -> Tensor:
        counts = is_sentence.sum(1, keepdim=True)
        main, alpha = (
            torch.zeros_like(counts),
            torch.full_like(counts, self.test_alpha, dtype=torch.float32),
        )
        if self.training and self.draws_main:
            main = (torch.rand_like(alpha) * counts).long().clamp_max(counts - 1)
        if self.training:
            alpha = self.train_alphas[torch.randint_like(counts, len(self.train_alphas))].float()
        alpha = torch.where(counts == 1, 1.0, alpha)
        others = is_sentence * (1 - alpha) / (counts - 1).clamp_min(1)
        return others.scatter(1, main, alpha)
