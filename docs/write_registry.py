"""Rewrite registry.md from the registries. A test fails when it is out of date."""

from __future__ import annotations

import inspect
from collections import defaultdict
from importlib import import_module
from pathlib import Path

from mmdet3d import registry
from mmengine import Registry

PAGE = Path(__file__).with_name("registry.md")
MODULES = ("cac", "viewsrd", "apis.captioning", "apis.grounding")
HEADING = """# Registered names

Each is a `type` for configs, in MMDetection3D's registries; its docstring explains the arguments.
`...` stands for those of its mmengine base class. Import `mmlang3d.plugin` for the shared parts,
and `mmlang3d.cac` or `mmlang3d.viewsrd` for those and a model's own.

`python docs/write_registry.py` writes this page.
"""


def arguments_of(kind: type) -> str:
    """Follows ``**kwargs`` up through our own base classes."""
    found: dict[str, str] = {}
    for base in (base for base in kind.__mro__ if "__init__" in vars(base)):
        if not base.__module__.startswith("mmlang3d"):
            return ", ".join([*found.values(), "..."]) if found else ""
        parameters = list(inspect.signature(base.__init__).parameters.values())[1:]
        for item in parameters:
            default = "" if item.default is item.empty else f"={item.default!r}"
            if item.kind not in (item.VAR_KEYWORD, item.VAR_POSITIONAL):
                found.setdefault(
                    item.name, f"`{item.name}{default if len(default) < 50 else '=…'}`"
                )
        if not any(item.kind is item.VAR_KEYWORD for item in parameters):
            break
    return ", ".join(found.values())


def page() -> str:
    for module in MODULES:
        import_module(f"mmlang3d.{module}")
    rows = defaultdict(list)
    for title, table in vars(registry).items():
        if not isinstance(table, Registry) or title.startswith("MMENGINE"):
            continue
        for name, kind in sorted(table.module_dict.items()):
            if kind.__module__.startswith("mmlang3d"):
                home = kind.__module__.split(".")[1]
                home = home if home in ("cac", "viewsrd", "apis") else "plugin"
                rows[title].append(f"| `{name}` | {home} | {arguments_of(kind)} |\n")
    header = "| Name | From | Arguments |\n|---|---|---|\n"
    return HEADING + "".join(f"\n## {t}\n\n{header}{''.join(rows[t])}" for t in sorted(rows))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
