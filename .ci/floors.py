"""Print pip constraints that hold each dependency at the oldest release that we declare."""

from pathlib import Path

import tomllib
from packaging.requirements import Requirement
from packaging.version import Version

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for requirement in map(Requirement, project["dependencies"]):
    for floor in (item.version for item in requirement.specifier if item.operator == ">="):
        # A floor such as 2.1 means that series, with its fixes.
        print(f"{requirement.name}=={floor}{'.*' if len(Version(floor).release) < 3 else ''}")
