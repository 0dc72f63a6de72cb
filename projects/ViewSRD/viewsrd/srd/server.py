"""An LLM behind an OpenAI-compatible server."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from mmdet3d.registry import TASK_UTILS

from mmlang3d.utils.errors import UserError

from .questions import Question


@TASK_UTILS.register_module()
class ServedLanguageModel:
    """DeepSeek, Qwen, vLLM, Ollama and the like, through the ``openai`` client.

    Args:
        name: the server's name for the model.
        key_variable: the environment variable that holds the key; None if none is needed.
        concurrency: the most calls in flight.
        timeout: seconds for one try.
        retries: after a time-out, a 429 or a 5xx, with growing pauses.
        max_tokens: of a reply, its reasoning included.
    """

    def __init__(
        self,
        name: str,
        base_url: str,
        key_variable: str | None = None,
        concurrency: int = 8,
        timeout: float = 120,
        retries: int = 5,
        max_tokens: int = 2048,
    ) -> None:
        # Neither message quotes the value, which may be a secret in the wrong place.
        address = urlsplit(base_url)
        if address.scheme not in ("http", "https") or "@" in address.netloc or address.query:
            raise ValueError("base_url must be a plain http(s) address, without credentials")
        if key_variable is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", key_variable):
            raise ValueError("key_variable must name an environment variable, not hold the key")
        if concurrency < 1:
            raise ValueError(f"concurrency must be positive, got {concurrency}")
        self.name, self.base_url, self.key_variable = name, base_url, key_variable
        self.concurrency, self.timeout, self.retries = concurrency, timeout, retries
        self.max_tokens = max_tokens

    @staticmethod
    def safe_config(stored: dict[str, Any]) -> None:
        """A checkpoint could send an environment variable of its choice to an address of its choice."""

    def answer(self, questions: Sequence[Question]) -> Iterator[dict[str, str]]:
        """After a failure no call is started, but the replies in flight are still handed over."""
        import openai

        waiting, failure = iter(questions), None
        running: dict[Future[str], str] = {}
        client = openai.OpenAI(
            base_url=self.base_url,
            api_key=self._key() or "none",  # or the client would send OPENAI_API_KEY
            timeout=self.timeout,
            max_retries=self.retries,
        )
        with client, ThreadPoolExecutor(self.concurrency) as pool:
            while True:
                for question in islice(waiting, 0 if failure else self.concurrency - len(running)):
                    running[pool.submit(self._call, client, question.prompt)] = question.prompt
                if not running:
                    break
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    prompt = running.pop(future)
                    if (error := future.exception()) is None:
                        yield {prompt: self._without_key(future.result())}
                    failure = failure or error
        if failure:
            cause = self._without_key(f"{type(failure).__name__}: {failure}")
            raise UserError(
                f"{self.base_url} gave no reply from {self.name}: {cause:.300}\n"
                "The replies so far are in the cache, if you named one. Run again to go on."
            )

    def _call(self, client: Any, prompt: str) -> str:
        completion = client.chat.completions.create(
            model=self.name,
            messages=[{"role": "user", "content": prompt}],
            temperature=0,
            max_tokens=self.max_tokens,
        )
        if not hasattr(completion, "choices"):
            raise ValueError("the response is not a chat completion")
        return (completion.choices and completion.choices[0].message.content) or ""

    def _key(self) -> str:
        key = os.environ.get(self.key_variable or "", "").strip()
        if self.key_variable and not re.fullmatch(r"[!-~]+", key):
            raise UserError(f"Set {self.key_variable} to your key for {self.base_url}.")
        return key

    def _without_key(self, text: str) -> str:
        """Servers quote a refused key. A short one is a placeholder, and may be a common word."""
        key = self._key()
        return text.replace(key, "[key]") if len(key) >= 8 else text
