"""Covariances from first principles, at a wavelength of 1 m."""

import numpy as np

from rtloc import Array
from rtloc.train.situations import draw_wishart

HZ = 343.0
FAR_M = 1e7
SNAPSHOTS = 1024
PAPER = Array(np.c_[np.arange(8) / 4, np.zeros(8)], range_m=(2.1, 3.1), theta_deg=(-60, 60))
KRAKEN = Array.load("kraken-circle:0.35")


def waves(array, theta_deg, range_m, elevation_deg=0.0):
    """(M, K), 1 at the origin."""
    theta, r, up = np.broadcast_arrays(np.radians(theta_deg), range_m, np.radians(elevation_deg))
    points = r * np.array([np.cos(up) * np.sin(theta), np.cos(up) * np.cos(theta), np.sin(up)])
    distances = np.linalg.norm(array.positions_m[:, :, None] - points, axis=1)
    return np.exp(-2j * np.pi * (distances - r)) * r / distances


def measured(rng, mixing, snr_db=10.0, snapshots=SNAPSHOTS):
    """Each column of `mixing` carries its own signal."""
    mixing = mixing * 10 ** (np.asarray(snr_db) / 20)
    expected = mixing @ mixing.conj().T + np.eye(len(mixing))
    return draw_wishart(rng, expected[None], snapshots)[0]


def roughened(rng, mixing, error=0.07):
    """With this error in every gain (nepers) and phase (radians)."""
    return mixing * np.exp(error * rng.standard_normal((len(mixing), 2)).view(complex))


def apart_deg(first, second):
    return np.abs((np.subtract(first, second) + 180) % 360 - 180)
