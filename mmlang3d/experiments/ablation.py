"""An ablation file: named changes to a config. docs/experiments.md gives its form."""

from __future__ import annotations

import copy
import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmengine import Config
from mmengine.runner import Runner

from mmlang3d.io.text import require_file
from mmlang3d.utils.errors import DataError, abridged
from mmlang3d.utils.files import shipped

_OURS = "mmlang3d::"
# A config need not have these for an override to take effect.
_OPTIONAL_KEYS = {*inspect.signature(Runner).parameters, "allow_changed_model", "decoupler"}


@dataclass(frozen=True)
class Variant:
    """One row of the table.

    Attributes:
        overrides: values by dotted key, as ``--cfg-options`` takes them.
        start_from: an earlier row, whose weights this one goes on to train.
        weights_of: an earlier row, whose weights this one only tests.
        shared: overrides of all rows, which its own may override in turn.
    """

    name: str
    config: Path
    overrides: Mapping[str, Any] = field(default_factory=dict)
    start_from: str | None = None
    weights_of: str | None = None
    shared: Mapping[str, Any] = field(default_factory=dict)

    @property
    def folder_name(self) -> str:
        return folder_name(self.name)

    def merged_config(self) -> Config:
        config = read_config(self.config)
        for key in (*self.shared, *self.overrides):
            if (first := key.partition(".")[0]) not in {*config, *_OPTIONAL_KEYS}:
                raise DataError(f"Row {self.name!r} sets {key}, but {self.config} has no {first}.")
        try:
            for overrides in (self.shared, self.overrides):
                config.merge_from_dict(copy.deepcopy(dict(overrides)))
        except (LookupError, TypeError) as error:
            raise DataError(f"Row {self.name!r} does not fit {self.config}: {error}") from None
        return config


@dataclass(frozen=True)
class Ablation:
    """``scores`` are the table's columns; without any, it has every score of the runs."""

    variants: Sequence[Variant]
    scores: Sequence[str]


def folder_name(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower()).strip("-")


def read_config(path: Path) -> Config:
    """``mmlang3d::NAME`` is the shipped ``configs/NAME``, as it is in a ``_base_``."""
    if str(path).startswith(_OURS):
        path = shipped(f"configs/{str(path).removeprefix(_OURS)}")
    try:
        return Config.fromfile(require_file(path), lazy_import=False)
    except (SyntaxError, NameError, UnicodeError, ImportError) as error:
        raise DataError(f"{path}: {error.__cause__ or error}") from None


def read_ablation(config: Path, path: Path, shared: Mapping[str, Any] | None = None) -> Ablation:
    """Read the file at ``path``. Its rows change ``config``, unless they name their own.

    The ``shared`` overrides apply to every row, before its own.
    """
    content = read_config(path).to_dict()
    rows, scores = content.get("rows"), content.get("scores", ())
    if not isinstance(rows, dict) or not rows:
        raise DataError(f"{path}: expected `rows`, a dictionary from each name to its overrides")
    variants: dict[str, Variant] = {}
    for name, row in rows.items():
        place = f"{path}, row {name!r}"
        if not isinstance(name, str) or not isinstance(row, dict):
            raise DataError(f"{place}: expected a name with a dictionary of overrides")
        if folder_name(name) in ("", *map(folder_name, variants)):
            raise DataError(f"{place}: a name needs letters or digits that no other row has")
        row = dict(row)  # two rows may be one dictionary
        own_config = path.parent / row.pop("config") if "config" in row else config
        earlier = {key: row.pop(key) for key in ("start_from", "weights_of") if key in row}
        trained = [item.name for item in variants.values() if item.weights_of is None]
        if len(earlier) > 1 or any(other not in trained for other in earlier.values()):
            raise DataError(
                f"{place}: either start_from or weights_of may name an earlier row that trains: "
                f"{abridged(trained) or 'there is none'}"
            )
        variants[name] = Variant(name, own_config, row, shared=shared or {}, **earlier)
    return Ablation(list(variants.values()), [scores] if isinstance(scores, str) else scores)
