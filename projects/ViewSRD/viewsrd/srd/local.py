"""An LLM in this process."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from mmdet3d.registry import TASK_UTILS

from mmlang3d.utils.hub import load_pretrained

from .questions import Question, batches_by_length

_KNOWN_MODELS = ("google/flan-t5-small", "google/flan-t5-base", "google/flan-t5-large")


@TASK_UTILS.register_module()
class LocalLanguageModel:
    """A transformers model, chat or sequence-to-sequence, decoded greedily. It loads on first use.

    Args:
        name: on the Hugging Face hub, or a folder.
        batch_size: how many prompts it answers at once.
        max_tokens: of a reply, its reasoning included.
        device: by default a GPU, if there is one.
    """

    def __init__(
        self, name: str, batch_size: int = 24, max_tokens: int = 48, device: str | None = None
    ) -> None:
        if min(batch_size, max_tokens) < 1:
            raise ValueError("batch_size and max_tokens must be positive")
        self.name, self.batch_size, self.max_tokens = name, batch_size, max_tokens
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))

    @staticmethod
    def safe_config(stored: dict[str, Any]) -> dict[str, Any] | None:
        """A checkpoint may not have any repository of its choice downloaded."""
        return stored if stored.get("name") in _KNOWN_MODELS else None

    def answer(self, questions: Sequence[Question]) -> Iterator[dict[str, str]]:
        for batch in batches_by_length(questions, self.batch_size):
            yield dict(zip(batch, self._generate(batch), strict=True))

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import transformers as hf

        has_encoder = load_pretrained(hf.AutoConfig, self.name).is_encoder_decoder
        kind = hf.AutoModelForSeq2SeqLM if has_encoder else hf.AutoModelForCausalLM
        model = load_pretrained(kind, self.name).to(self.device).eval()
        side = "right" if has_encoder else "left"
        tokenizer = load_pretrained(hf.AutoTokenizer, self.name, padding_side=side)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return tokenizer, model.float() if self.device.type == "cpu" else model

    @torch.no_grad()
    def _generate(self, prompts: list[str]) -> list[str]:
        tokenizer, model = self._loaded
        if is_chat := bool(tokenizer.chat_template):
            chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
            prompts = tokenizer.apply_chat_template(
                chats, tokenize=False, add_generation_prompt=True
            )
        given = tokenizer(
            prompts, padding=True, add_special_tokens=not is_chat, return_tensors="pt"
        ).to(self.device)
        ids = model.generate(
            input_ids=given.input_ids,
            attention_mask=given.attention_mask,
            max_new_tokens=self.max_tokens,
            do_sample=False,
            pad_token_id=tokenizer.pad_token_id,
        )
        start = 0 if model.config.is_encoder_decoder else given.input_ids.shape[1]
        replies = tokenizer.batch_decode(ids[:, start:], skip_special_tokens=True)
        ends = torch.tensor(
            model.generation_config.eos_token_id or tokenizer.eos_token_id, device=ids.device
        )
        has_ended = torch.isin(ids[:, start:], ends).any(1).tolist()
        # Of a reply that ran into max_tokens, only the finished lines count.
        return [
            text if ended else text.rpartition("\n")[0]
            for text, ended in zip(replies, has_ended, strict=True)
        ]
