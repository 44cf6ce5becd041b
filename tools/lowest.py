"""Print each run-time dependency at its lower bound, as constraints for pip."""

import tomllib
from pathlib import Path

FOR_DEVELOPERS = ("test", "dev")

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    optional = [each for name in extras if name not in FOR_DEVELOPERS for each in extras[name]]
    for requirement in project["dependencies"] + optional:
        name, bound = requirement.split(">=")
        print(f"{name}=={bound.split(',')[0]}")
