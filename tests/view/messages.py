"""Messages as a daemon would send them."""

from dataclasses import replace

from rtloc import Estimate, Source
from rtloc.fuse.messages import ArrayView, Position, Positions, Ray, SiteView
from rtloc.messages import Channel, Insight, Scene, Status

HEAD = {"v": 1, "stream": "bench", "run": 0}
MARKUP = '<img src=x onerror="document.body.remove()">'
PAIR = Scene(**HEAD, positions_m=[(-0.2, 0, 0), (0.2, 0, 0)], channels=[4, 5], heading_deg=0)
BOARD = replace(
    PAIR,
    positions_m=[(-0.03, 0, 0), (0, -0.03, 0), (0.03, 0, 0), (0, 0.03, 0)],
    channels=[1, 2, 3, 4],
)


def source(id, theta_deg, range_m=None, **fields):
    low_m, high_m = (0.9 * range_m, 1.1 * range_m) if range_m else (2.0, None)
    return replace(Source(id, True, theta_deg, 0.5, None, range_m, low_m, high_m, -30.0), **fields)


def estimate(time_s, *sources, **fields):
    fields = HEAD | {"unix_s": None, "frequency_hz": None, "seq": 0} | fields
    return Estimate(**fields, time_s=time_s, count=len(sources), sources=[*sources])


def status(state="running", health=("ok", "ok"), **fields):
    fields = HEAD | {"load": 0.1, "frames_lost": 0, "counter": "areg", "locator": "msvr"} | fields
    return Status(**fields, state=state, channels=[Channel(-30.0, each) for each in health])


def insight(time_s, **fields):
    return Insight(**HEAD, time_s=time_s, kind="eigenvalues", **fields)


def site(time_s, x_m=3.0, y_m=1.0, **fields):
    """`site` and `positions` of two arrays whose bearings cross at (3, 1)."""
    arrays = [
        ArrayView(
            name=name,
            x_m=x,
            y_m=y,
            z_m=0.8,
            heading_deg=0,
            state="running",
            rays=[Ray(id=9, active=True, theta_deg=theta_deg, theta_std_deg=1, source=1)],
        )
        for name, x, y, theta_deg in [("desk", 0.0, 1.0, 90), (MARKUP, 3.0, 4.0, 180)]
    ]
    region = {"std_m": 0.2, "major_m": 0.6, "minor_m": 0.2, "major_deg": 45}
    placed = Position(id=1, active=True, x_m=x_m, y_m=y_m, arrays=["desk"], **region, **fields)
    sources = [placed, Position(id=2, active=True)]
    return {
        "site": SiteView(**HEAD, time_s=time_s, arrays=arrays),
        "positions": Positions(**HEAD, seq=0, time_s=time_s, unix_s=None, count=2, sources=sources),
    }
