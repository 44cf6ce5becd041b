"""Draw every figure of docs/papers.md and print its tables. Everything is simulated and seeded."""

import argparse
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

HALVES = ("enumeration", "near_field")


def main():
    parser = argparse.ArgumentParser(prog="python -m tools.papers", description=__doc__)
    parser.add_argument("--only", choices=HALVES, help="one paper")
    parser.add_argument("--quick", action="store_true", help="few trials; needs --out")
    parser.add_argument("--out", type=Path, help="the figures' folder (default: docs/figures)")
    options = parser.parse_args()
    if options.quick and not options.out:
        parser.error("--quick draws rough figures; give --out, to keep them out of the docs")
    folder = options.out or Path(__file__).parents[2] / "docs" / "figures"
    folder.mkdir(parents=True, exist_ok=True)
    for half in [options.only] if options.only else HALVES:
        module = import_module(f"tools.papers.{half}")
        with threadpool_limits(1):
            print(module.run(folder, options.quick), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
