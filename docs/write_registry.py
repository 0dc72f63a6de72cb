"""Rewrite registry.md from the registries. A test fails when it is out of date."""

from __future__ import annotations

import inspect
import re
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from mmdet3d import registry
from mmengine import Registry

PAGE = Path(__file__).with_name("registry.md")
MODULES = ("cac", "viewsrd", "zeroshot", "apis.captioning", "apis.grounding")
HEADING = """# Registered names

Each is a `type` for configs, in MMDetection3D's registries. Import `mmlang3d.plugin` for the shared
parts, and `mmlang3d.cac`, `mmlang3d.viewsrd` or `mmlang3d.zeroshot` for those and a model's own. A
capital letter is a size: B is the batch, and the part's module names the others. An argument
without a default is required.

`python docs/write_registry.py` writes this page from the docstrings.
"""


class Argument(NamedTuple):
    default: str
    meaning: str


def explanations(kind: type) -> dict[str, str]:
    """From the ``Args:`` of the class's own docstring. One entry may explain several arguments."""
    section = inspect.cleandoc(vars(kind).get("__doc__") or "").partition("Args:\n")[2]
    entries = re.findall(r"(?m)^    ([\w, ]+): (.*(?:\n        .*)*)", section)
    return {name: " ".join(text.split()) for names, text in entries for name in names.split(", ")}


def arguments_of(kind: type) -> tuple[dict[str, Argument], str | None]:
    """Follows ``**kwargs`` up through our classes. Also names the upstream class that gets the
    rest."""
    found: dict[str, Argument] = {}
    for base in (base for base in kind.__mro__ if "__init__" in vars(base)):
        if not base.__module__.startswith("mmlang3d"):
            return found, base.__name__ if inspect.signature(base.__init__).parameters.keys() - {
                "self",
                "args",
                "kwargs",
            } else None
        parameters = list(inspect.signature(base.__init__).parameters.values())[1:]
        for item in parameters:
            if item.kind not in (item.VAR_KEYWORD, item.VAR_POSITIONAL):
                default = "" if item.default is item.empty else repr(item.default)
                meaning = (explanations(base) | explanations(kind)).get(item.name, "")
                found.setdefault(
                    item.name, Argument(default if len(default) < 50 else "…", meaning)
                )
        if not any(item.kind is item.VAR_KEYWORD for item in parameters):
            break
    return found, None


def registered_parts() -> dict[str, dict[str, type]]:
    """By registry, and then by name."""
    for module in MODULES:
        import_module(f"mmlang3d.{module}")
    parts: dict[str, dict[str, type]] = defaultdict(dict)
    for title, table in vars(registry).items():
        if isinstance(table, Registry) and not title.startswith("MMENGINE"):
            for name, kind in sorted(table.module_dict.items()):
                if kind.__module__.startswith("mmlang3d"):
                    parts[title][name] = kind
    return dict(sorted(parts.items()))


def section(name: str, kind: type) -> str:
    home = kind.__module__.split(".")[1]
    home = home if home in ("cac", "viewsrd", "zeroshot", "apis") else "plugin"
    summary = " ".join(inspect.getdoc(kind).partition("\n\n")[0].split())
    arguments, upstream = arguments_of(kind)
    text = f"\n### {name}\n\n{summary} From `mmlang3d.{home}`."
    text += f" It also takes the arguments of `{upstream}`.\n" if upstream else "\n"
    if arguments:
        text += "\n| Argument | Default | Meaning |\n|---|---|---|\n"
    for key, (default, meaning) in arguments.items():
        text += f"| `{key}` | {f'`{default}`' if default else ''} | {meaning} |\n"
    return text.replace("``", "`")


def page() -> str:
    text = HEADING
    for title, parts in registered_parts().items():
        text += f"\n## {title}\n" + "".join(section(name, kind) for name, kind in parts.items())
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
