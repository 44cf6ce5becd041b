"""`rtloc simulate`: a scene's recording, and its truth."""

import logging
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rtloc.cli.flags import option, takes
from rtloc.errors import InputError
from rtloc.service.options import Options

if TYPE_CHECKING:
    from rtloc.hw.sim.scene import Setting
    from rtloc.hw.sim.simulator import Simulator
    from rtloc.hw.source import Block

DEFAULT_DURATION_S = 10.0


@takes("array", "force")
def simulate(
    options: Options,
    scene: Annotated[str, typer.Argument(help="A scene file, or sim for the built-in scene.")],
    target: Annotated[
        Path,
        typer.Argument(
            metavar="OUT", help="A .wav, .flac, .w64, .sigmf-meta or .sigmf; for a site, a folder."
        ),
    ],
    duration: Annotated[
        float | None, option("--duration", "SECONDS", "Its length (the scene's, or 10).")
    ] = None,
) -> None:
    """Write a simulated recording, and beside it where its sources truly are."""
    from rtloc.hw.sim.scene import BUILT_IN, names_a_site

    if duration is not None and not 0 < duration < math.inf:
        raise InputError(f"--duration is {duration:g}; give a positive number of seconds")
    path = BUILT_IN if scene == "sim" else Path(scene)
    paths = (_of_site if names_a_site(path) else _of_array)(path, target, duration, options)
    logging.getLogger(__name__).info("wrote %s", ", ".join(map(str, paths)))


def _of_array(path: Path, out: Path, duration_s: float | None, options: Options) -> list[Path]:
    from rtloc.array.array import Array
    from rtloc.hw.hints import Hints
    from rtloc.hw.sim.export import export
    from rtloc.hw.sim.scene import Scene
    from rtloc.hw.sim.simulator import Simulator
    from rtloc.service.reads import scene_files

    scene = Scene.load(path)
    _limit(scene, duration_s)
    name = options.array or scene.array
    simulator = Simulator(scene, Hints.of(Array.load(name) if name else None))
    inputs = [*scene_files(path), *options.paths("read")]
    return export(simulator, _with_progress(simulator), out, bool(options.force), inputs)


def _of_site(path: Path, folder: Path, duration_s: float | None, options: Options) -> list[Path]:
    import json
    from urllib.parse import quote

    from rtloc.fuse.simulate import SimulatedSite
    from rtloc.hw.files.staging import check_free, staged
    from rtloc.hw.sim.export import TRUTHS_PER_S, export

    if options.array:
        raise InputError(f"{path} takes its arrays from a site file; leave --array out")
    if folder.is_file():
        raise InputError(f"{folder} is a file, but a site has a recording an array; give a folder")
    simulated = SimulatedSite.load(path)
    steps = range(1, int(_limit(simulated.scene, duration_s) * TRUTHS_PER_S) + 1)
    simulators = {s.name: simulated.simulator(s) for s in simulated.site.stations}
    folder.mkdir(exist_ok=True)
    with staged(folder) as draft:
        for name, simulator in simulators.items():
            ending = ".sigmf-meta" if simulator.iq else ".wav"
            export(
                simulator, _with_progress(simulator), draft / f"{quote(name, ' ')}{ending}", False
            )
        with (draft / "truth.jsonl").open("w") as file:
            for time_s in (step / TRUTHS_PER_S for step in steps):
                sources = simulated.truth(time_s)
                print(
                    json.dumps({"time_s": time_s, "count": len(sources), "sources": sources}),
                    file=file,
                )
        paths = sorted(folder / each.name for each in draft.iterdir())
        check_free(paths, options.force, simulated.files)
    return paths


def _limit(scene: "Setting", duration_s: float | None) -> float:
    scene.duration_s = duration_s or scene.duration_s or scene.repeat_s or DEFAULT_DURATION_S
    return scene.duration_s


def _with_progress(simulator: "Simulator") -> Iterator["Block"]:
    from rich.console import Console
    from rich.progress import Progress

    hidden = not sys.stderr.isatty()
    with Progress(console=Console(stderr=True), transient=True, disable=hidden) as bar:
        task = bar.add_task("Simulating", total=simulator.total_frames)
        for block in simulator:
            bar.advance(task, len(block.samples))
            yield block
