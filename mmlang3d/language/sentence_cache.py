"""The sentence cache: one SQLite file of LLM replies, and of the sentences chosen from them."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from mmlang3d.utils.errors import DataError

FORMAT_VERSION = 1
_APPLICATION_ID = 0x6D6D4C33  # "mmL3"
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS replies (model, prompt, reply, PRIMARY KEY (model, prompt));
    CREATE TABLE IF NOT EXISTS sentences (query PRIMARY KEY, model, decoupled);
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


@dataclass(frozen=True)
class Decoupled:
    """A query's target class, its anchor classes, and one sentence for each usable anchor."""

    target: str
    anchors: list[str]
    rewrites: list[str]


class SentenceCache:
    """Every write is its own transaction, so a killed run loses nothing that it has stored."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def reply(self, model: str, prompt: str) -> str | None:
        query = "SELECT reply FROM replies WHERE model = ? AND prompt = ?"
        row = self._connection.execute(query, (model, prompt)).fetchone()
        return row[0] if row else None

    def add_replies(self, model: str, replies: Mapping[str, str]) -> None:
        rows = [(model, prompt, reply) for prompt, reply in replies.items()]
        with self._connection:
            self._connection.executemany("REPLACE INTO replies VALUES (?, ?, ?)", rows)

    def add_sentences(self, model: str, sentences: Mapping[str, Decoupled]) -> None:
        rows = [(query, model, json.dumps(asdict(item))) for query, item in sentences.items()]
        with self._connection:
            self._connection.executemany("REPLACE INTO sentences VALUES (?, ?, ?)", rows)

    def sentences(self) -> dict[str, Decoupled]:
        rows = self._connection.execute("SELECT query, decoupled FROM sentences")
        return {query: Decoupled(**json.loads(text)) for query, text in rows}

    def models(self) -> list[str]:
        """The models that wrote the sentences."""
        return [row[0] for row in self._connection.execute("SELECT DISTINCT model FROM sentences")]


@contextmanager
def open_sentence_cache(path: Path | None) -> Iterator[SentenceCache]:
    """Open or create the file. ``None`` gives a cache that lives in memory."""
    if path is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path or ":memory:", timeout=60)) as connection:
            owner, version, tables = (
                connection.execute(query).fetchone()[0]
                for query in (
                    "PRAGMA application_id",
                    "PRAGMA user_version",
                    "SELECT count(*) FROM sqlite_master",
                )
            )
            if not tables:
                connection.executescript(_SCHEMA)
            elif owner != _APPLICATION_ID:
                raise DataError(f"{path} is another program's database, not a sentence cache")
            elif version > FORMAT_VERSION:
                raise DataError(
                    f"{path}: cache format {version} is newer than this release's "
                    f"{FORMAT_VERSION}. Upgrade mmlang3d."
                )
            yield SentenceCache(connection)
    except sqlite3.Error as error:
        raise DataError(f"{path}: not usable as a sentence cache: {error}") from None
