"""`rtloc fuse`: positions from several arrays."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from msgspec.structs import replace

from rtloc.cli.flags import takes
from rtloc.cli.text import number, printable
from rtloc.errors import InputError
from rtloc.service.options import Options
from rtloc.service.sink import Background, Sink
from rtloc.service.wire import Event

if TYPE_CHECKING:
    from rtloc.cli.table import Layout
    from rtloc.fuse.fuser import Fuser
    from rtloc.fuse.messages import Position
    from rtloc.fuse.site import Site

Events = Callable[["Fuser", ExitStack], Iterator[Event]]
NamedFiles = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[NAME=FILE...]", help="A recording or a log of each array.", show_default=False
    ),
]

_log = logging.getLogger(__name__)


@takes(
    *(
        "config",
        "input",
        "processing",
        "pose",
        "realtime",
        "log",
        "plot",
        "geojson",
        "publish",
        "page",
    ),
    out="Write to this file: CSV if it ends .csv, else JSON Lines. Live, it is added to.",
    publish="Where to publish (live: tcp://127.0.0.1:5557).",
    name="The stream's name (the site file's).",
    pose="Where the moving station is: gpsd://HOST, or a ZeroMQ publisher.",
    plot="Draw the site and the timelines, from recordings.",
)
def fuse(
    options: Options,
    site: Annotated[
        str, typer.Argument(metavar="SITE", help="A site file; or sim, or sim:SCENE.toml.")
    ],
    files: NamedFiles = None,
) -> None:
    """Cross several arrays' bearings into positions: from their daemons, or from files."""
    from rtloc.cli.outputs import check_outputs, open_outputs
    from rtloc.fuse.fuser import Fuser
    from rtloc.fuse.geojson import GeoJson
    from rtloc.fuse.messages import DEFAULT_ADDRESS
    from rtloc.service.loop import new_run
    from rtloc.service.wire import stream_name

    live = not files
    if live:
        options = options.over(Options(publish=DEFAULT_ADDRESS))
    if options.out and options.out.lower().endswith(".geojson") and not options.geojson:
        options = replace(options, out=None, geojson=options.out)
    if site.partition(":")[0] == "sim" and live:
        place, inputs, events = _simulated(site.partition(":")[2], options)
    else:
        place, inputs, events = _live(site, options) if live else _recorded(site, files, options)
    _check(place, options, live)
    check_outputs(options, live, inputs)
    with ExitStack() as held:
        sinks = held.enter_context(open_outputs(options, live, _layout(place)))
        sinks.add(_Troubles())
        if options.plot:
            sinks.add(_Plot(Path(options.plot)))
        if options.geojson and place.globe:
            drawn = GeoJson(Path(options.geojson), place.globe, live)
            sinks.add(Background(drawn, "the map") if live else drawn)
        name = stream_name(options.name or Path(site).stem)
        for topic, message in events(Fuser(place, name, new_run() * live, sinks.wanted), held):
            sinks.send(topic, message)
        sinks.finish()


def _check(site: "Site", options: Options, live: bool) -> None:
    from rtloc.hw.files.staging import check_free

    if options.plot and live:
        raise InputError("--plot draws recordings; give NAME=FILE for each array, or use --view")
    if options.pose and not live:
        raise InputError("--pose is for daemons; a log from `run --pose` has its own poses")
    if options.geojson and not site.globe:
        raise InputError("GeoJSON needs a site in latitude and longitude; for this one, use --plot")
    if options.geojson:  # unlike a log, it cannot be added to
        check_free([Path(options.geojson)], options.force)


def _live(path: str, options: Options) -> tuple["Site", list[Path], Events]:
    from rtloc.fuse.live import addresses, follow, posed_array
    from rtloc.fuse.site import Site
    from rtloc.service.pose import PoseFeed
    from rtloc.service.subscriber import Subscriber

    site = Site.load(Path(path), posed=bool(options.pose))
    names, posed = addresses(site), options.pose and posed_array(site)
    if given := options.processing():
        raise InputError(f"--{next(iter(given))} is for recordings; give it to each daemon instead")

    def events(fuser: "Fuser", held: ExitStack) -> Iterator[Event]:
        subscriber = held.enter_context(Subscriber(names, ("estimate", "status"), options.keys))
        poses = (
            {posed: held.enter_context(PoseFeed(str(options.pose), options.keys))} if posed else {}
        )
        return follow(fuser, subscriber, names, poses)

    return site, site.files, events


def _recorded(path: str, words: Any, options: Options) -> tuple["Site", list[Path], Events]:
    from tempfile import TemporaryDirectory

    from rtloc.fuse.playback import play
    from rtloc.fuse.site import Site
    from rtloc.fuse.takes import Takes, files_behind, named_files

    site = Site.load(Path(path))
    files = named_files(site, words)

    def events(fuser: "Fuser", held: ExitStack) -> Iterator[Event]:
        with TemporaryDirectory() as folder:
            takes = Takes(site, files, options, Path(folder))
            for take in takes.takes:
                fuser.feeds[take.name].clock_s = take.clock_s
            yield from play(fuser, takes, takes.zero_unix_s, bool(options.realtime))

    return site, files_behind(site, files, options), events


def _simulated(path: str, options: Options) -> tuple["Site", list[Path], Events]:
    from rtloc.fuse.playback import play
    from rtloc.fuse.simulate import BUILT_IN, SimulatedSite

    scene = SimulatedSite.load(Path(path).expanduser() if path else BUILT_IN)
    return (
        scene.site,
        scene.files,
        lambda fuser, _: play(fuser, scene.timeline(options), None, True),
    )


def _layout(site: "Site") -> "Layout":
    from rtloc.cli.table import Layout, remarks
    from rtloc.fuse.messages import Positions, SiteView
    from rtloc.messages import Status

    def cells(source: "Position") -> list[str]:
        if site.globe:
            place = [number(source.latitude_deg, ".5f"), number(source.longitude_deg, ".5f")]
        else:
            place = [number(value, ".2f") for value in (source.x_m, source.y_m, source.z_m)]
        std_m = number(source.std_m, ".0f" if site.globe else ".2f")
        heard = printable(", ".join(source.arrays))
        return [str(source.id), *place, std_m, f"{heard}  {remarks(source)}"]

    place = {"latitude °": 10, "longitude °": 11} if site.globe else {"x m": 7, "y m": 7, "z m": 6}
    topics = {"positions": Positions, "status": Status, "site": SiteView}
    return Layout(topics, {"id": 4, **place, "± m": 6, "heard by": 0}, cells)


class _Troubles(Sink):
    """Says on standard error when an array goes wrong, and when all are well again."""

    topics = ("status",)

    def __init__(self) -> None:
        self._said: set[str] = set()

    def send(self, topic: str, status: Any) -> None:
        troubles = set(status.detail.split("; ")) if status.detail else set()
        troubles = {each for each in troubles if not each.endswith(("begun", "starting", "ended"))}
        for trouble in sorted(troubles - self._said):
            _log.warning("%s", trouble)
        if self._said and not status.detail and status.state == "running":
            _log.info("every array is well")
        self._said = troubles


class _Plot(Sink):
    topics = ("positions", "site")

    def __init__(self, path: Path) -> None:
        from rtloc.view.drawing import check_ending
        from rtloc.view.site_plot import SitePlot

        check_ending(path)
        self._path, self._plot = path, SitePlot()

    def send(self, topic: str, message: Any) -> None:
        self._plot.send(topic, message)

    def finish(self) -> None:
        from rtloc.hw.files.staging import replacing

        with replacing(self._path) as draft:
            self._plot.save(draft)
