"""`rtloc simulate`: a scene's recording, and its truth."""

import logging
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rtloc.cli import flags
from rtloc.cli.flags import option
from rtloc.errors import InputError

if TYPE_CHECKING:
    from rtloc.hw.sim.simulator import Simulator
    from rtloc.hw.source import Block

DEFAULT_DURATION_S = 10.0


def simulate(
    scene: Annotated[str, typer.Argument(help="A scene file, or sim for the built-in scene.")],
    out: Annotated[Path, typer.Argument(help="A .wav, .flac, .w64, .sigmf-meta or .sigmf.")],
    array: flags.ArrayName = None,
    duration: Annotated[
        float | None, option("--duration", "SECONDS", "Its length (the scene's, or 10).")
    ] = None,
    force: flags.Force = False,
) -> None:
    """Write a simulated recording, and beside it where its sources truly are."""
    from rtloc.array.array import Array
    from rtloc.hw.hints import Hints
    from rtloc.hw.sim.export import export
    from rtloc.hw.sim.scene import BUILT_IN, Scene
    from rtloc.hw.sim.simulator import Simulator

    if duration is not None and not 0 < duration < math.inf:
        raise InputError(f"--duration is {duration:g}; give a positive number of seconds")
    script = Scene.load(BUILT_IN if scene == "sim" else Path(scene))
    script.duration_s = duration or script.duration_s or script.repeat_s or DEFAULT_DURATION_S
    name = array or script.array
    simulator = Simulator(script, Hints.of(Array.load(name) if name else None))
    paths = export(simulator, _with_progress(simulator), out, force)
    logging.getLogger(__name__).info("wrote %s", ", ".join(map(str, paths)))


def _with_progress(simulator: "Simulator") -> Iterator["Block"]:
    from rich.console import Console
    from rich.progress import Progress

    hidden = not sys.stderr.isatty()
    with Progress(console=Console(stderr=True), transient=True, disable=hidden) as bar:
        task = bar.add_task("Simulating", total=simulator.total_frames)
        for block in simulator:
            bar.advance(task, len(block.samples))
            yield block
