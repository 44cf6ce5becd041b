"""`rtloc survey`: correct a site's places and headings from someone who walks and talks."""

import logging
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rtloc.angles import wrap_deg
from rtloc.cli.flags import takes
from rtloc.cli.fuse import NamedFiles
from rtloc.cli.text import printable
from rtloc.service.options import Options

if TYPE_CHECKING:
    from rtloc.fuse.station import Station


@takes("config", "input", "processing", "out", "force", out="Write the corrected site file here.")
def survey(
    options: Options,
    site: Annotated[Path, typer.Argument(metavar="SITE", help="A site file with rough places.")],
    files: NamedFiles = None,
) -> None:
    """Correct the arrays' places and headings from a minute of someone who walks and talks."""
    from tempfile import TemporaryDirectory

    from rtloc.cli.outputs import check_outputs
    from rtloc.fuse import survey as method
    from rtloc.fuse.site import Site, corrected_file
    from rtloc.fuse.takes import Takes, files_behind, named_files
    from rtloc.hw.files.staging import replacing

    rough = Site.load(site)
    method.check_site(rough)
    named = named_files(rough, files or [])
    check_outputs(options, False, files_behind(rough, named, options))
    with TemporaryDirectory() as folder:
        heard = method.instants(rough, Takes(rough, named, options, Path(folder)))
    stations, miss_deg = method.survey(rough, heard)

    width = max(len(printable(station.name)) for station in stations)
    print(f"{'':{width}}      x m      y m    ± m  moved m  heading °   ± °  turned °  miss °")
    for number, (old, new) in enumerate(zip(rough.stations, stations, strict=True)):
        print(f"{printable(new.name):{width}}{_row(old, new, number < 2)}{miss_deg[number]:8.1f}")
    if options.out:
        with replacing(Path(options.out)) as draft:
            draft.write_text(corrected_file(site, stations, Path(options.out).parent), "utf-8")
    note = f"wrote {options.out}" if options.out else "give --out NEW.toml to keep this"
    logging.getLogger(__name__).info("%s", note)


def _row(old: "Station", new: "Station", fixed: bool) -> str:
    x_m, y_m, _ = new.position_m
    moved_m = math.dist(old.position_m, new.position_m)
    place = f"{'kept':>16}" if fixed else f"{new.position_std_m:7.2f}{moved_m:9.2f}"
    turned_deg = wrap_deg(new.heading_deg - old.heading_deg)
    heading = f"{new.heading_deg:11.1f}{new.heading_std_deg:6.1f}{turned_deg:+10.1f}"
    return f"{x_m:9.2f}{y_m:9.2f}{place}{heading}"
