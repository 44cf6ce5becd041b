"""`rtloc compile`: do now what a first start would."""

from rtloc.cli.text import printable
from rtloc.errors import InputError


def compile() -> None:
    """Compile every kernel for this machine, so that no start has to."""
    from concurrent.futures import wait

    from rtloc.jit.cache import KernelCache, kernel_folder
    from rtloc.models.progress import progress_bar, report
    from rtloc.service.startup import Startup

    (folder := kernel_folder()).mkdir(parents=True, exist_ok=True)
    startup = Startup(_everything, ["wideband", "separation", "tracking", "narrowband", "iq"])
    with progress_bar("Compiling"):
        while wait([startup.job], timeout=0.2).not_done:
            report(startup.compiled_share())
        startup.job.result()
    if KernelCache.has_failed:
        raise InputError(f"the kernels could not all be kept in {folder}")
    print(f"The kernels are in {printable(str(folder))}")


def _everything() -> None:
    from rtloc.array.array import Array
    from rtloc.fuse.fuser import warm_up
    from rtloc.hw.open import open_live, own_array
    from rtloc.service.options import Options
    from rtloc.service.rehearsal import rehearse_pipelines

    rehearse_pipelines()
    warm_up()
    with open_live("sim", Options().hints(Array.load(str(own_array("sim"))))):
        pass
