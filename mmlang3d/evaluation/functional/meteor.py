"""METEOR 1.5 from pycocoevalcap's jar. Its own wrapper waits for Java without a limit."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pycocoevalcap.meteor import meteor as packaged

_JAR = Path(packaged.__file__).with_name(packaged.METEOR_JAR)
# A locale with decimal commas would garble the numbers on both sides of the pipe.
_JVM_OPTIONS = ["-Xmx2G", "-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8"]


class MeteorError(RuntimeError):
    """Java is missing, failed or ran out of time."""


def meteor_scores(
    references: Sequence[Sequence[str]], candidate_sets: Sequence[Sequence[str]], timeout: float
) -> list[float]:
    """The aggregate score, from 0 to 1, of each set of candidates. One Java process serves all.

    Args:
        references: for each object, its sentences.
        candidate_sets: in each, one sentence per object.
        timeout: seconds for everything.
    """
    java = shutil.which("java")
    if java is None:
        raise MeteorError("there is no `java` on PATH")
    command = [java, *_JVM_OPTIONS, "-jar", str(_JAR), "-", "-", "-stdio", "-l", "en", "-norm"]
    with tempfile.TemporaryFile() as errors:
        try:
            process = _JavaProcess(command, errors.fileno(), timeout)
        except OSError as error:
            raise MeteorError(f"{java} did not start: {error}") from None
        try:
            return [_aggregate(process, references, candidates) for candidates in candidate_sets]
        except (OSError, ValueError) as error:
            cause = (
                f"no result within {timeout:g} s" if process.expired else f"Java failed: {error}"
            )
            errors.seek(0)
            said = errors.read(2000).decode(errors="replace").strip()
            raise MeteorError(f"{cause}. It wrote: {said}" if said else cause) from None
        finally:
            process.close()


def _aggregate(
    process: _JavaProcess, references: Sequence[Sequence[str]], candidates: Sequence[str]
) -> float:
    statistics = []
    for sentences, candidate in zip(references, candidates, strict=True):
        fields = (" ".join(text.replace("|||", " ").split()) for text in (*sentences, candidate))
        statistics += process.ask(["SCORE", *fields], 1)
        float(statistics[-1].split()[0])  # fail at the first reply that is no number
    # One line per sentence comes back, then the aggregate.
    return float(process.ask(["EVAL", *statistics], len(statistics) + 1)[-1])


class _JavaProcess:
    """A line-by-line dialogue that a timer ends by killing the process."""

    def __init__(self, command: list[str], stderr: int, timeout: float) -> None:
        self.expired = False
        # Its own group, since `java` may be a script whose child would keep the pipes open.
        self._child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
        )
        self._timer = threading.Timer(timeout, self._expire)
        self._timer.start()

    def ask(self, fields: list[str], reply_lines: int) -> list[str]:
        assert self._child.stdin and self._child.stdout
        self._child.stdin.write((" ||| ".join(fields) + "\n").encode(errors="replace"))
        self._child.stdin.flush()
        reply = [self._child.stdout.readline().decode().strip() for _ in range(reply_lines)]
        if not all(reply):
            raise ValueError("its reply ended early")
        return reply

    def close(self) -> None:
        self._timer.cancel()
        self._kill()
        with suppress(OSError):  # a dead child's pipe cannot be flushed
            self._child.__exit__(None, None, None)
        self._child.wait()

    def _expire(self) -> None:
        self.expired = True
        self._kill()

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
