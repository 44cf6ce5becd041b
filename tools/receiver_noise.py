"""Does a receiver's own noise ever pass for a station?

    python -m tools.receiver_noise [--seconds 600] [--rate 2.4e6] [--seed N]

Five simulated 8-bit tuners, each with its DC offset, flicker noise, ripple and roll-off, go through
a default `Pipeline`. The exit status is 1 if any update has a source or is `unplaced`.
"""

import argparse
import sys

import numpy as np

from rtloc import Array, Pipeline
from tests.radio import CARRIER_HZ, KRAKEN_M, tuner_noise

BLOCK_S = 0.11  # all the offsets step between blocks, as when a receiver removes each block's mean


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--rate", type=float, default=2.4e6)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    pipeline = Pipeline(Array(KRAKEN_M), options.rate, carrier_hz=CARRIER_HZ)
    rng, updates, false = np.random.default_rng(options.seed), 0, 0
    block = 2 ** round(np.log2(BLOCK_S * options.rate))
    for _ in range(int(options.seconds * options.rate / block) + 1):
        for estimate in pipeline.push(tuner_noise(rng, block, options.rate)):
            updates, false = updates + 1, false + bool(estimate.count or estimate.unplaced)
    print(f"{false} of {updates} updates had a station or were unplaced")
    sys.exit(bool(false))


if __name__ == "__main__":
    main()
