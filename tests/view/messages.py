"""Messages as a daemon would send them."""

from rtloc import Estimate, Source

HEAD = {"v": 1, "stream": "bench", "run": 0}


def source(id, theta_deg, range_m):
    low_m, high_m = (0.9 * range_m, 1.1 * range_m) if range_m else (2.0, None)
    return Source(id, True, theta_deg, 0.5, None, range_m, low_m, high_m, -30.0)


def estimate(time_s, *sources):
    unknown = {"unix_s": None, "frequency_hz": None}
    return Estimate(**HEAD, **unknown, seq=0, time_s=time_s, count=len(sources), sources=[*sources])
