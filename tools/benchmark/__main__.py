"""Every speed figure in docs/performance.md: `python -m tools.benchmark [--odas ODASLIVE]`.

Run it on an idle machine. It names any missed target on standard error, and then exits 1.
"""

import argparse
import itertools
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from tools.benchmark import audio, narrowband, radio, separation, service


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--odas", type=Path, help="an odaslive program, inside its own checkout")
    odaslive = parser.parse_args().odas
    missed = []
    print("| Work | Measured |\n|---|---|")
    parts = [lambda: audio.rows(odaslive), lambda: separation.rows(odaslive)]
    parts += [narrowband.rows, radio.rows, service.rows]
    for work, measured, target, met in itertools.chain.from_iterable(part() for part in parts):
        print(f"| {work} | {measured} |", flush=True)
        if not met:
            missed.append(f"Missed {target}: {work}")
    print("\n| What grows | From, to | Milliseconds a second |\n|---|---|---|")
    for name, values, costs_ms in audio.growth():
        costs = ", ".join(f"{cost:.1f}" for cost in costs_ms)
        print(f"| {name} | {', '.join(map(str, values))} | {costs} |", flush=True)
    print("\n| Stage | Microseconds an update |\n|---|---|")
    for stage, cost_us in audio.profile():
        print(f"| {stage} | {cost_us:.0f} |")
    sys.exit("\n".join(missed) or 0)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
