"""What `rtloc calibrate` gives back: python -m tools.calibration

Simulated arrays with errors are calibrated from two places, and then locate a source at others.
"""

from dataclasses import replace

import numpy as np

from rtloc.array.array import Array
from rtloc.diagnose.calibrate import Take, calibrate
from rtloc.diagnose.excerpt import Excerpt
from rtloc.hw.hints import Hints
from rtloc.hw.sim.scene import Emitter, Scene
from rtloc.hw.sim.simulator import Simulator
from rtloc.pipeline.pipeline import Pipeline

PLACES = 20
KNOWN = ((-25.0, 1.0), (35.0, 1.5))
# An array, its sample rate and carrier, and its greatest errors: dB, degrees and samples.
CASES = (
    ("line:8x0.08", 16_000, None, (2, 0, 1)),
    ("circle:6x0.05", 16_000, None, (2, 0, 1)),
    ("line:9x0.12", 40_000, 1.24e9, (2, 20, 0)),
    ("kraken-circle:0.24", 40_000, 433.92e6, (2, 20, 0)),
)


def record(array: Array, place: tuple[float, float], seconds: float, seed: int) -> np.ndarray:
    """Speech, or a radio's noise, 20 dB above each channel's own noise."""
    signal = "noise" if array.carrier_hz else "speech"
    source = Emitter(theta_deg=place[0], range_m=place[1], signal=signal)
    simulator = Simulator(Scene(sources=[source], noise_db=-50, seed=seed), Hints.of(array))
    return np.array(simulator.render(0, round(seconds * array.sample_rate_hz)))


def errors(real: Array, described: Array) -> str:
    """The RMS error in bearing and the median error in range, over places not calibrated at."""
    rng, found = np.random.default_rng(1), []
    pipeline = Pipeline(described, real.sample_rate_hz)
    for seed in range(PLACES):
        place = rng.uniform(-55, 55), rng.uniform(0.8, 2)
        pipeline.restart("")
        for estimate in pipeline.push(record(real, place, 2, 100 + seed))[20:]:
            if estimate.sources:
                source = min(estimate.sources, key=lambda each: abs(each.theta_deg - place[0]))
                found.append((source.theta_deg - place[0], (source.range_m or np.inf) / place[1]))
    theta_deg, ratio = np.transpose(found)
    range_error = np.median(np.abs(ratio - 1))
    ranged = f"{range_error:.2%}" if np.isfinite(range_error) else "no range"
    return f"{np.sqrt(np.mean(theta_deg**2)):.3f}°, {ranged}"


def main() -> None:
    print("| Array | Perfect | With errors | Calibrated |\n|---|---|---|---|")
    for name, rate_hz, carrier_hz, worst in CASES:
        perfect = replace(Array.load(name), sample_rate_hz=rate_hz, carrier_hz=carrier_hz)
        gain_db, phase_deg, lag = np.random.default_rng(0).uniform(-1, 1, (len(perfect), 3)).T
        real = replace(
            perfect,
            gain_db=worst[0] * gain_db,
            phase_deg=worst[1] * phase_deg,
            delay_s=worst[2] * lag / rate_hz,
        )
        takes = [
            Take(name, Excerpt(record(real, place, 5, seed), rate_hz, carrier_hz), *place)
            for seed, place in enumerate(KNOWN)
        ]
        pairs = (perfect, perfect), (real, perfect), (real, calibrate(perfect, takes)[0])
        print(f"| `{name}` |", " | ".join(errors(*pair) for pair in pairs), "|", flush=True)


if __name__ == "__main__":
    main()
