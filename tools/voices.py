"""The figures in docs/audio.md and docs/meeting.md that the scoreboard does not print.

    python -m tools.voices cost                 CPU time of separation alone, and its lag
    python -m tools.voices turns [SEED...]      diarisation error on the scoreboard's meetings

`turns` exits 1 if the error over all of them is `MOST_ERROR` or more.
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from rtloc import Array
from rtloc.separate.separator import Separator
from rtloc.separate.sound import Target
from tests.daemon import RTLOC
from tests.rooms import circle, grid

MOST_ERROR = 0.12
COLLAR_S = 0.25  # in all, as pyannote counts it: half on each side of a boundary
CASES = [  # microphones, rate and sources
    (circle(4, 0.032), 16_000, 2),
    (circle(8, 0.05), 16_000, 0),
    (circle(8, 0.05), 16_000, 2),
    (circle(8, 0.05), 16_000, 4),
    (circle(8, 0.05), 48_000, 2),
    (grid(8, 0.03), 48_000, 2),
]


def cost() -> None:
    """The work does not depend on what the sound is, so noise serves."""
    print("microphones  rate Hz  sources  CPU ms/s  oldest sample ms")
    for positions_m, rate_hz, count in CASES:
        array = Array(positions_m)
        separator = Separator(array, rate_hz)
        targets = [Target(k, array.geometry.place(70.0 * k, 1.5)) for k in range(count)]
        hops = np.random.default_rng(0).standard_normal((20, rate_hz // 20, len(array)), "f4")
        spent_s, lags_s = [], [0.0]
        for second in range(20):
            began_s = time.process_time()
            for n, hop in enumerate(hops, 1):
                sounds = separator.process(hop, now_s := second + n / 20, targets)
                lags_s += [now_s - sound.start_s for sound in sounds.values()]
            spent_s.append(time.process_time() - began_s)
        figures = f"{1e3 * np.median(spent_s):9.1f} {1e3 * max(lags_s):17.0f}"
        print(f"{len(array):11} {rate_hz:8} {count:8} {figures}")


def turns(scoreboard: Path, seeds: list[int]) -> bool:
    """Overlaps are scored, and so is anything else that the RTTM takes for a talker."""
    from pyannote.core import Annotation, Segment, Timeline
    from pyannote.database.util import load_rttm
    from pyannote.metrics.diarization import DiarizationErrorRate

    sys.path.insert(0, str(scoreboard))
    field, score = map(importlib.import_module, ("field", "score"))
    metric = DiarizationErrorRate(collar=COLLAR_S)
    for seed in seeds:
        for scene in field.meeting(np.random.default_rng([seed, *b"meeting"])):
            truth = Annotation()
            for source in scene.sources:
                if source.kind == "varying":
                    truth[Segment(*source.active_s)] = source.who
            with tempfile.TemporaryDirectory() as temporary:
                array, rttm = Path(temporary, "array.toml"), Path(temporary, "turns.rttm")
                array.write_text(score.array_file(scene))
                replay = "replay", scene.write(array.parent), "--array", array, "--turns", rttm
                subprocess.run([*RTLOC, *replay], check=True, stdout=subprocess.DEVNULL)
                found = load_rttm(rttm)[scene.name]
            whole = Timeline([Segment(0, len(scene.samples) / scene.rate)])
            parts = metric(truth, found, uem=whole, detailed=True)
            errors = ("missed detection", "false alarm", "confusion")
            shares = ", ".join(f"{name} {parts[name] / parts['total']:.1%}" for name in errors)
            print(f"seed {seed} {scene.name:7} {parts[metric.name]:6.1%}  ({shares})", flush=True)
    print(f"all {abs(metric):.1%}")
    return abs(metric) < MOST_ERROR


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["cost", "turns"])
    parser.add_argument("seeds", nargs="*", type=int, default=[0])
    parser.add_argument("--scoreboard", type=Path, default=Path("../shared/scoreboard"))
    arguments = parser.parse_args()
    sys.dont_write_bytecode = True
    with threadpool_limits(1):
        if arguments.what == "cost":
            cost()
        else:
            sys.exit(not turns(arguments.scoreboard, arguments.seeds))
