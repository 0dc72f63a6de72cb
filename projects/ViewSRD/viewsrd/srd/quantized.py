"""An LLM in this process, in 8-bit integers."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib import util
from pathlib import Path
from typing import Any

import torch
from mmdet3d.registry import TASK_UTILS

from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import cache_root
from mmlang3d.utils.hub import load_pretrained, quiet_transformers

from .local import LocalLanguageModel
from .questions import Question, batches_by_length


@TASK_UTILS.register_module()
class QuantizedLanguageModel:
    """A sequence-to-sequence model of transformers, decoded greedily by CTranslate2 on the CPU.

    It needs the extra ``quantized``. A model from the hub is converted once, into the cache.

    Args:
        name: on the Hugging Face hub, or a folder.
        batch_size: how many prompts it answers at once.
        max_tokens: of a reply. One that does not end by then counts as empty.
    """

    safe_config = staticmethod(LocalLanguageModel.safe_config)

    def __init__(self, name: str, batch_size: int = 64, max_tokens: int = 48) -> None:
        if min(batch_size, max_tokens) < 1:
            raise ValueError("batch_size and max_tokens must be positive")
        self.source, self.batch_size, self.max_tokens = name, batch_size, max_tokens
        self.name = f"{name} (int8)"  # its replies may differ from the full model's

    def answer(self, questions: Sequence[Question]) -> Iterator[dict[str, str]]:
        tokenizer, translator = self._loaded
        for batch in batches_by_length(questions, self.batch_size):
            tokens = [tokenizer.convert_ids_to_tokens(ids) for ids in tokenizer(batch).input_ids]
            results = translator.translate_batch(
                tokens, beam_size=1, max_decoding_length=self.max_tokens, return_end_token=True
            )
            replies = [tokenizer.convert_tokens_to_ids(item.hypotheses[0]) for item in results]
            yield {
                prompt: tokenizer.decode(ids, skip_special_tokens=True)
                if ids[-1] == tokenizer.eos_token_id
                else ""
                for prompt, ids in zip(batch, replies, strict=True)
            }

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        if util.find_spec("ctranslate2") is None:
            raise UserError(f"{self.name} needs `pip install ctranslate2`.")
        import ctranslate2
        import transformers as hf

        if not load_pretrained(hf.AutoConfig, self.source).is_encoder_decoder:
            raise UserError(
                f"{self.source} is no sequence-to-sequence model: use LocalLanguageModel."
            )
        tokenizer = load_pretrained(hf.AutoTokenizer, self.source)
        kept = cache_root() / "int8" / self.source.replace("/", "--")
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
            folder = kept
            if not kept.exists():
                converter = ctranslate2.converters.TransformersConverter(self.source)
                with quiet_transformers():
                    folder = Path(converter.convert(f"{scratch}/model", quantization="int8"))
                if not Path(self.source).is_dir() and not kept.exists():  # a folder may change
                    folder = folder.replace(kept)
            return tokenizer, ctranslate2.Translator(
                str(folder), intra_threads=torch.get_num_threads()
            )
