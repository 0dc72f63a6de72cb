"""Write the README of each model's config folder, from the configs' opening comments."""

from __future__ import annotations

from itertools import takewhile
from pathlib import Path

import yaml

CONFIGS = Path(__file__).parents[1] / "configs"
FOLDERS = {
    "cac": "[CAC](../../projects/CAC/README.md), its baseline Vote2Cap-DETR++, and CAC-SP",
    "viewsrd": "[ViewSRD](../../projects/ViewSRD/README.md), its baseline MVT, and ViewSRD-SP",
    "mix": "Our parts [mixed with MMDetection3D's](../../docs/extending.md)",
    "starter": "The [shipped weights](../../docs/starter.md)",
}
_HEAD = """# {title}

These configs hold {subject}.
A score is ours, and the [model zoo](../../docs/model-zoo.md) gives its data and method. Most are
from a part of ScanNet, and so do not compare with a paper's.

<!-- docs/write_config_tables.py writes this page. -->

| Config | What it is | Our scores |
|---|---|---|
"""


def scores_by_config() -> dict[str, str]:
    scores = {}
    for metafile in CONFIGS.glob("*/metafile.yml"):
        for model in yaml.safe_load(metafile.read_text())["Models"]:
            metrics = [item for row in model.get("Results", ()) for item in row["Metrics"].items()]
            if metrics:
                scores[model["Config"]] = "; ".join(f"{name} {value}" for name, value in metrics)
    return scores


def opening_comment(config: Path) -> str:
    lines = takewhile(lambda line: line.startswith("#"), config.read_text().splitlines())
    return " ".join(line.removeprefix("#").strip() for line in lines).replace("|", r"\|")


def pages() -> dict[Path, str]:
    scores, found = scores_by_config(), {}
    for name, subject in FOLDERS.items():
        folder = CONFIGS / name
        text = _HEAD.format(title=f"configs/{name}", subject=subject[0].lower() + subject[1:])
        for config in sorted(folder.rglob("*.py"), key=lambda path: (len(path.parts), path)):
            file = config.relative_to(folder).as_posix()
            score = scores.get(f"configs/{name}/{file}", "")
            text += (
                f"| [{file.removesuffix('.py')}]({file}) | {opening_comment(config)} | {score} |\n"
            )
        found[folder / "README.md"] = text
    return found


if __name__ == "__main__":
    for path, content in pages().items():
        path.write_text(content)
