"""Prints pip constraints that pin each dependency of softcg and of its extras to the lowest version allowed."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = {name: each for name, each in project["optional-dependencies"].items() if name not in ("all", "test", "dev")}
for requirement in (each for group in (project["dependencies"], *extras.values()) for each in group):
    package, floor = re.match(r"([\w-]+)>=([\w.]+)", requirement).groups()  # each must have a floor
    print(f"{package}=={floor}")
