"""An LLM behind an OpenAI-compatible server."""

from __future__ import annotations

import asyncio
import os
import re
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from functools import partial
from ipaddress import ip_address
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from mmdet3d.registry import TASK_UTILS

from mmlang3d.utils.errors import UserError
from mmlang3d.utils.log import logger

from .questions import Question

_REFUSALS = (400, 413, 422)
_HARMLESS_PROMPT = "Reply with the word yes."
_LONGEST_PAUSE = 60  # seconds that the client waits between tries
_NEEDED_HEADERS = {
    *("accept", "accept-encoding", "authorization", "connection", "content-length"),
    *("content-type", "host", "user-agent", "x-stainless-raw-response"),
}
_UNFINISHED = ("length", "content_filter", "error", "insufficient_system_resource")


class _RefusedPromptError(Exception):
    """The server answers other prompts, but not this one."""


@TASK_UTILS.register_module()
class ServedLanguageModel:
    """DeepSeek, Qwen, vLLM, Ollama and the like, through the ``openai`` client.

    Args:
        name: the server's name for the model.
        key_variable: the environment variable that holds the key; None if none is needed.
        concurrency: the most calls in flight.
        base_url: where the server listens, up to and including any /v1.
        timeout: seconds of silence that end a try. A call ends once all its tries' time is spent.
        retries: after a time-out, a 429 or a 5xx, with growing pauses.
        max_tokens: of a reply, its reasoning included.
        parameters: further fields of each request. They replace ours, which are ``temperature``
            and ``max_tokens``, and None removes one, as reasoning models require.
        rate_limit_pause: seconds. Limits are counted by the minute, which outlasts the client's
            own pauses, so a call that still gets 429 waits this long, up to ``retries`` times.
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
        parameters: dict[str, Any] | None = None,
        rate_limit_pause: float = 30,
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
        # The client's own time-out restarts with every byte, so it never ends a reply that drips.
        self._deadline = timeout + retries * (timeout + _LONGEST_PAUSE)
        self.max_tokens, self.rate_limit_pause = max_tokens, rate_limit_pause
        wanted = {"temperature": 0, "max_tokens": max_tokens, **(parameters or {})}
        self.parameters = {key: value for key, value in wanted.items() if value is not None}

    @staticmethod
    def safe_config(stored: dict[str, Any]) -> None:
        """A checkpoint could send an environment variable of its choice to an address of its
        choice."""

    def answer(self, questions: Sequence[Question]) -> Iterator[dict[str, str]]:
        """A reply that is cut short comes as "". A prompt that the server refuses gets none.

        After any other failure no call is started, but the replies in flight are still handed over.
        """
        client = self._client()
        waiting = iter(questions)
        failure: BaseException | None = None
        refusals: dict[str, BaseException] = {}
        running: dict[Future[str], Question] = {}
        with _event_loop(client.close) as start:
            while True:
                for question in islice(waiting, 0 if failure else self.concurrency - len(running)):
                    running[start(self._reply(client, question.prompt))] = question
                if not running:
                    break
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    question, error = running.pop(future), future.exception()
                    if error is None:
                        yield {question.prompt: self._without_key(future.result())}
                    elif isinstance(error, _RefusedPromptError):
                        refusals.setdefault(question.query, error.args[0])
                    else:
                        failure = failure or error
        if failure:
            raise UserError(
                f"{self.base_url} gave no reply from {self.name}: {self._cause(failure)}\n"
                "The replies so far are in the cache, if you named one. Run again to go on."
            )
        for query, error in refusals.items():
            logger.warning(
                "%s refused %r, which is left whole: %s", self.name, query, self._cause(error)
            )

    def _client(self) -> Any:
        import openai

        address, key = urlsplit(self.base_url), self._key() or "none"
        is_local = _is_this_machine(address.hostname or "")
        return openai.AsyncOpenAI(
            base_url=self.base_url,
            api_key=key,  # or the client would send OPENAI_API_KEY
            default_headers={"Authorization": f"Bearer {key}"},  # over OPENAI_CUSTOM_HEADERS's
            timeout=self.timeout,
            max_retries=self.retries,
            http_client=openai.DefaultAsyncHttpxClient(
                event_hooks={"request": [_drop_openai_headers]},
                mounts={f"all://{address.netloc}": None} if is_local else None,  # no proxy
            ),
        )

    async def _reply(self, client: Any, prompt: str) -> str:
        """Some servers report an unpaid account or a wrong field as they do a bad prompt. Those
        faults strike a harmless prompt too, and so stop the run."""
        import openai

        try:
            return await self._within_rate_limit(client, prompt)
        except openai.APIStatusError as error:
            if error.status_code not in _REFUSALS:
                raise
            await self._within_rate_limit(client, _HARMLESS_PROMPT)
            raise _RefusedPromptError(error) from None

    async def _within_rate_limit(self, client: Any, prompt: str) -> str:
        import openai

        for _ in range(self.retries):
            try:
                return await self._call(client, prompt)
            except openai.RateLimitError as error:
                if error.code == "insufficient_quota":  # which no waiting mends
                    raise
            await asyncio.sleep(self.rate_limit_pause)
        return await self._call(client, prompt)

    async def _call(self, client: Any, prompt: str) -> str:
        request = client.chat.completions.with_raw_response.create(
            model=self.name,
            messages=[{"role": "user", "content": prompt}],
            extra_body=self.parameters,
        )
        return _reply_in((await asyncio.wait_for(request, self._deadline)).http_response.json())

    def _cause(self, error: BaseException) -> str:
        if isinstance(error, asyncio.TimeoutError):
            return f"no whole reply within {self._deadline:g} s"
        return self._without_key(f"{type(error).__name__}: {error}")[:300]

    def _key(self) -> str:
        key = os.environ.get(self.key_variable or "", "").strip()
        if self.key_variable and not re.fullmatch(r"[!-~]+", key):
            raise UserError(f"Set {self.key_variable} to your key for {self.base_url}.")
        return key

    def _without_key(self, text: str) -> str:
        """Servers quote a refused key. A short one is a placeholder, and may be a common word."""
        key = self._key()
        return text.replace(key, "[key]") if len(key) >= 8 else text


async def _drop_openai_headers(request: Any) -> None:
    """The client adds headers from OPENAI_* variables, which are for OpenAI's server alone."""
    if not f".{request.url.host}".endswith(".api.openai.com"):
        for name in set(request.headers) - _NEEDED_HEADERS:
            del request.headers[name]


def _is_this_machine(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def _reply_in(body: Any) -> str:
    if isinstance(body, dict) and body.get("error"):  # some servers send it under status 200
        raise ValueError(f"the server says {body['error']}")
    try:
        choice = body["choices"][0] if body["choices"] else {"message": {}}
        content = choice["message"].get("content") or ""
        if isinstance(content, list):
            content = "".join(
                part.get("text", "") for part in content if part.get("type") == "text"
            )
        text = content.encode(errors="ignore").decode()  # without half of an emoji
    except (AttributeError, LookupError, TypeError):
        raise ValueError("the response is not a chat completion") from None
    return "" if choice.get("finish_reason") in _UNFINISHED else text


@contextmanager
def _event_loop(
    close: Callable[[], Coroutine[Any, Any, None]],
) -> Iterator[Callable[..., Future[Any]]]:
    """Gives a function that starts a coroutine. Unlike threads, calls in flight can be cancelled,
    so a time-out or Ctrl-C ends them at once. The loop has its own thread, since a notebook's
    thread has one already."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    async def finish() -> None:
        calls = asyncio.all_tasks() - {asyncio.current_task()}
        for call in calls:
            call.cancel()
        await asyncio.gather(*calls, return_exceptions=True)
        await close()

    try:
        yield partial(asyncio.run_coroutine_threadsafe, loop=loop)
    finally:
        asyncio.run_coroutine_threadsafe(finish(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
