"""How often `rtloc check` is right: python -m tools.check_rates RECORDING...

Each recording must be correctly wired, have a source, and have its array file beside it. It is
checked as it is, and then with each fault put into channels chosen at random.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from rtloc.array.array import Array
from rtloc.cli.excerpts import read_excerpt
from rtloc.diagnose.check import check
from rtloc.diagnose.excerpt import Excerpt
from rtloc.diagnose.findings import Finding
from rtloc.service.options import Options

# Each fault, and the kind of finding that names it.
FAULTS = {
    "none": None,
    "dead": "dead",
    "clipped": "clipped",
    "duplicate": "duplicate",
    "noise": "noise",
    "polarity": "polarity",
    "swap": "order",
    "shuffle": "order",
    "lag 1": "lag",
    "lag 5": "lag",
    "lag 300": "lag",
    "scale 100": "scale",
    "scale 0.1": "scale",
}
OUTCOMES = ("right", "listed", "declared", "missed", "wrong")


def spoil(
    fault: str, excerpt: Excerpt, array: Array, rng: np.random.Generator
) -> tuple[Excerpt, Array, np.ndarray]:
    """The input with `fault` put in, and the channels at fault or, for an order, the order."""
    kind, _, amount = fault.partition(" ")
    samples, order = excerpt.samples.copy(), np.arange(len(array))
    m, n = truth = rng.choice(len(array), 2, replace=False)
    values = samples.view(np.float32).reshape(len(samples), len(array), -1)[:, m]
    match kind:
        case "dead":
            values[:] = 0
        case "clipped":
            rail = np.quantile(np.abs(values), 0.97)
            np.clip(values, -rail, rail, out=values)
        case "duplicate":
            samples[:, m] = 0.7 * samples[:, n]
        case "noise":
            values[:] = rng.normal(0, values.std(), values.shape)
        case "polarity":
            values *= -1
        case "lag":
            samples[:, m] = np.roll(samples[:, m], int(amount))
        case "swap" | "shuffle":
            for _ in range(100):
                order = np.arange(len(array)) if kind == "swap" else rng.permutation(len(array))
                pair = rng.choice(len(array), 2, replace=False)
                order[pair] = order[pair[::-1]]
                if not is_congruent(array, order):  # a mirror image shows only with --at
                    break
            return replace(excerpt, samples=samples[:, order]), array, order
        case "scale":
            return excerpt, replace(array, positions_m=float(amount) * array.positions_m), truth[:0]
    return replace(excerpt, samples=samples), array, truth[: 1 + (kind == "duplicate")]


def is_congruent(array: Array, order: np.ndarray) -> bool:
    apart_m = np.linalg.norm(array.positions_m[:, None] - array.positions_m, axis=2)
    return np.allclose(apart_m[order][:, order], apart_m, atol=1e-3 * apart_m.max())


def outcome(fault: str, excerpt: Excerpt, array: Array, rng: np.random.Generator) -> str:
    """`right`: that fault alone, on those channels, with an order that mends it. `listed`: among
    the alternatives. `declared`: not pinned down, with a warning that swaps fit equally well.
    """
    excerpt, array, truth = spoil(fault, excerpt, array, rng)
    report = check(excerpt, array)

    def names_it(finding: Finding) -> bool:
        if finding.kind == FAULTS[fault] == "order":
            return is_congruent(array, truth[finding.mend["channels"]])
        return finding.kind == FAULTS[fault] and finding.channels == tuple(sorted(truth))

    if fault == "none":
        return "wrong" if report.faults else "right"
    if len(report.faults) == 1 and names_it(report.faults[0]):
        return "right"
    if len(report.faults) == 1 and any(map(names_it, report.faults[0].rivals)):
        return "listed"
    is_declared = any(text.startswith("a swap") for text in report.unseen)
    if FAULTS[fault] == "order" and is_declared and {f.kind for f in report.faults} <= {"order"}:
        return "declared"
    return "wrong" if report.faults else "missed"


def main(paths: list[str]) -> None:
    tallies: dict[str, Counter[str]] = {fault: Counter() for fault in FAULTS}
    for number, path in enumerate(paths):
        options = Options(array=str(Path(path).with_suffix(".toml")))
        excerpt, array = read_excerpt([path], options)
        for kind, fault in enumerate(FAULTS):
            result = outcome(fault, excerpt, array, np.random.default_rng([number, kind]))
            tallies[fault][result] += 1
            if result != "right":
                print(f"{path}: {fault}: {result}", file=sys.stderr)
    print("| Fault |", " | ".join(OUTCOMES), "|\n|---|" + "--:|" * len(OUTCOMES))
    for fault, tally in tallies.items():
        print(f"| {fault} |", " | ".join(str(tally[each]) for each in OUTCOMES), "|")


if __name__ == "__main__":
    main(sys.argv[1:])
