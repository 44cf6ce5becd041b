"""`rtloc bridge`: pass a daemon's estimates on to other programs."""

import logging
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rtloc.cli.flags import option, takes
from rtloc.errors import InputError
from rtloc.service.options import Options

if TYPE_CHECKING:
    from rtloc.service.subscriber import Subscriber

POSE_ADDRESS = "tcp://127.0.0.1:5558"
ODAS_WEB_PORTS = "9000", "9001"  # for tracks and candidates

Daemon = Annotated[
    str | None,
    typer.Argument(
        metavar="[ADDRESS]", help="The daemon (tcp://127.0.0.1:5556).", show_default=False
    ),
]

bridge = typer.Typer(help="Pass a daemon's estimates on to other programs.", no_args_is_help=True)
_log = logging.getLogger(__name__)


@bridge.command()
@takes("name", "keys", "config", name="The station's name (the daemon's).")
def kraken(
    options: Options,
    address: Daemon = None,
    http: Annotated[
        str | None, option("--http", "HOST:PORT", "Where to serve (127.0.0.1:8081).")
    ] = None,
    latitude: Annotated[float | None, option("--latitude", "DEG", "Of a fixed station.")] = None,
    longitude: Annotated[float | None, option("--longitude", "DEG", "East is positive.")] = None,
) -> None:
    """Serve the Kraken phone app and DF-Aggregator."""
    from rtloc.bridge.feed import Update, follow
    from rtloc.bridge.kraken import PORT, Station, application
    from rtloc.view.hosting import hosting

    place = None if latitude is None or longitude is None else (latitude, longitude)
    is_valid = place and abs(place[0]) <= 90 and abs(place[1]) <= 180
    if not is_valid and (latitude, longitude) != (None, None):
        raise InputError("give both --latitude (-90 to 90) and --longitude (-180 to 180)")
    station = Station(options.name, place)
    with _subscribe(address, options) as daemon, hosting(application(station), http, PORT) as url:
        _log.info("serving %s/DOA_value.html and %s/doa.xml", url, url)
        for message in follow(daemon):
            if isinstance(message, Update):
                station.hear(message)


@bridge.command()
@takes("keys", "config")
def odas(
    options: Options,
    address: Daemon = None,
    tracks: Annotated[str | None, option("--tracks", "HOST:PORT", "Send tracks here.")] = None,
    candidates: Annotated[
        str | None, option("--candidates", "HOST:PORT", "Send each update's sources here.")
    ] = None,
    audio: Annotated[
        str | None, option("--audio", "HOST:PORT", "Send the separated sound here.")
    ] = None,
    cfg: Annotated[
        Path | None, option("--cfg", "FILE", "Take sockets and formats from an ODAS .cfg.")
    ] = None,
) -> None:
    """Feed odas_web or odas_ros. With no options, odas_web on this machine, without sound."""
    from rtloc.bridge import caller
    from rtloc.bridge.feed import follow
    from rtloc.bridge.odas import feed
    from rtloc.bridge.odas_config import Outputs, Sound

    if not (tracks or candidates or audio or cfg):
        tracks, candidates = ODAS_WEB_PORTS
    outputs = Outputs.read(cfg) if cfg else Outputs()
    if tracks:
        outputs = replace(outputs, tracks=caller.address(tracks))
    if candidates:
        outputs = replace(outputs, candidates=caller.address(candidates))
    if audio:
        where = caller.address(audio)
        sound = replace(outputs.audio[0], address=where) if outputs.audio else Sound(where)
        outputs = replace(outputs, audio=(sound, *outputs.audio[1:]))
    if not (outputs.tracks or outputs.candidates or outputs.audio):
        raise InputError(f"{cfg} sends nothing to a socket; add --tracks HOST:PORT")
    with _subscribe(address, options, with_audio=bool(outputs.audio)) as daemon:
        feed(follow(daemon), outputs)


@bridge.command()
@takes("keys", "config")
def ros2(
    options: Options,
    address: Daemon = None,
    frame: Annotated[str, option("--frame", "ID", "The array's frame (base_link).")] = "base_link",
    namespace: Annotated[str | None, option("--namespace", "NAME", "The node's namespace.")] = None,
    odom: Annotated[str | None, option("--odom", "TOPIC", "Take the heading from it.")] = None,
    imu: Annotated[str | None, option("--imu", "TOPIC", "Or from this IMU.")] = None,
    pose: Annotated[
        str, option("--pose", "ADDRESS", f"Where to publish that heading ({POSE_ADDRESS}).")
    ] = POSE_ADDRESS,
) -> None:
    """Publish the sources to ROS 2, and follow the robot's turning."""
    from rtloc.bridge.feed import follow
    from rtloc.service.publisher import Publisher

    if odom and imu:
        raise InputError("--odom and --imu are two sources of one heading; choose one")
    try:
        from rtloc.bridge.ros2 import Heading, publish, running
    except ImportError as error:
        raise InputError(
            f"ROS 2 cannot be imported ({error}); source its setup.bash first, and install rtloc "
            "for the same version of Python, in a venv made with --system-site-packages"
        ) from None
    with ExitStack() as held:
        daemon = held.enter_context(_subscribe(address, options))
        if odom or imu:
            poses = held.enter_context(Publisher(pose, topics=("pose",), keys=options.keys))
            _log.info("publishing the heading; run the daemon with --pose %s", poses.address)
        node = held.enter_context(running(namespace))
        if topic := odom or imu:
            heading = Heading(node, lambda message: poses.send("pose", message))
            (heading.follow_odometry if odom else heading.follow_imu)(topic)
        publish(node, follow(daemon), frame)


def _subscribe(address: str | None, options: Options, with_audio: bool = False) -> "Subscriber":
    from rtloc.bridge.feed import TOPICS
    from rtloc.service.subscriber import Subscriber
    from rtloc.service.wire import DEFAULT_ADDRESS

    address = address or options.publish or DEFAULT_ADDRESS
    _log.info("listening to %s", address)
    return Subscriber([address], [*TOPICS, *["audio"] * with_audio], options.keys)
