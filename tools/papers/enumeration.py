"""Figures 2 and 4 to 10 of the enumeration paper, and `auto` on the same trials."""

from pathlib import Path

import numpy as np

from rtloc.methods.counters import areg_ratios
from rtloc.pipeline.narrowband import threshold
from rtloc.train.situations import PAPER_LOW_SNR_DB, PAPER_SNR_DB, half_wave_line
from rtloc.train.tgane import train_threshold
from tools.papers import counting
from tools.papers.counting import ELEMENTS, PUBLISHED, SNAPSHOTS
from tools.papers.style import COLOURS, MARKERS, panels, save, table

NAMES = {"aic": "AIC", "mdl": "MDL", "sorte": "SORTE", "areg": "AREG", "tgane": "T-GANE"}
LOW = "T-GANE, trained on -14 to -11 dB"
LABELS = ("T-GANE", "AREG", "SORTE", LOW, "AIC", "MDL", "auto")  # in the order of COLOURS
BLUE, RED, BLACK = COLOURS[0], COLOURS[1], COLOURS[-1]
SNRS_DB = np.arange(-20, 11)
SNR_LABEL = "SNR of each source, dB"


def run(folder: Path, quick: bool) -> str:
    """Save the figures in `folder`, and return the tables as Markdown."""
    rng = np.random.default_rng(0)
    trials, components = (100, 6) if quick else (10_000, 100)
    line = half_wave_line(ELEMENTS)
    wide = train_threshold(line, SNAPSHOTS, PAPER_SNR_DB, components)
    low = train_threshold(line, SNAPSHOTS, PAPER_LOW_SNR_DB, components)

    fixed = counting.fixed_sources(rng, trials)
    one_to_four = counting.curves(rng, _methods(wide.threshold), SNRS_DB, trials)
    methods = _methods(wide.threshold, ("aic", "mdl", "tgane")) | {LOW: ("tgane", low.threshold)}
    one_to_six = counting.curves(rng, methods, SNRS_DB, trials, most=6)
    snapshots = [SNAPSHOTS] if quick else range(1000, 10_001, 1000)
    elements = [ELEMENTS] if quick else range(7, 17)
    by_snapshots = {n: _snrs_needed(rng, ELEMENTS, n, trials // 5) for n in snapshots}
    by_elements = {n: _snrs_needed(rng, n, SNAPSHOTS, trials // 5) for n in elements}

    figures = {
        "2": _areg_steps(np.linalg.eigvalsh(fixed[0])),
        "4-6": _training(wide),
        "7": _accuracy(one_to_four, "Figure 7: 1 to 4 sources"),
        "8-9": _needs(by_snapshots, by_elements),
        "10": _accuracy(one_to_six, "Figure 10: 1 to 6 sources"),
    }
    for number, figure in figures.items():
        save(figure, folder / f"enumeration-{number}.png")
    tables = (
        _claims(fixed, wide, low, one_to_six),
        _by_snr(one_to_four),
        _harder(counting.harder_cases(rng, trials), wide.threshold),
    )
    return "\n\n".join(tables)


def _methods(gap, names=PUBLISHED):
    return {NAMES[name]: (name, gap) for name in names} | {"auto": ("auto", 0.0)}


def _snrs_needed(rng, elements, snapshots, trials):
    """The SNR at which each method is right 70% of the time, with T-GANE trained for the case."""
    gap = threshold(half_wave_line(elements), snapshots)
    snrs_db = np.arange(-22, -10, 0.75)
    curves = counting.curves(rng, _methods(gap), snrs_db, trials, elements, snapshots)
    return {label: counting.snr_for(70, snrs_db, curve) for label, curve in curves.items()}


def _plot(axes, x, y, label):
    colour, marker = COLOURS[LABELS.index(label)], MARKERS[LABELS.index(label)]
    axes.plot(x, y, color=colour, marker=marker, linewidth=1.2, label=label)


def _areg_steps(spectrum):
    figure, axes = panels(1, 4, (2.8, 2.8))
    gaps = np.diff(spectrum)
    steps = {
        "(a) Eigenvalues": spectrum,
        "(b) Gaps": gaps,
        "(c) Mean of the gaps so far": np.cumsum(gaps[:-1]) / np.arange(1, len(gaps)),
        "(d) AREG": areg_ratios(spectrum, 0.0),
    }
    for panel, (title, values) in zip(axes, steps.items(), strict=True):
        index = np.arange(1, len(values) + 1)
        panel.bar_label(panel.bar(index, values, color=BLUE), fmt="%.2f", fontsize=8)
        panel.set(title=title, xlabel="i", xticks=index, ylim=(0, 1.12 * values.max()))
    figure.suptitle("Figure 2: three sources at 0 dB")
    return figure


def _training(training):
    figure, (nn, ns, densities, errors) = panels(2, 2, (4.8, 3.1))
    for panel, name, bic in (nn, "(a): NN", training.nn_bic), (ns, "(b): NS", training.ns_bic):
        panel.plot(np.arange(len(bic)) + 2, bic - bic.min(), marker="", color=BLUE)
        title = f"Figure 4{name} gaps, least BIC at K = {bic.argmin() + 2}"
        panel.set(title=title, xlabel="Components, K", ylabel="BIC above its least")
        panel.set_ylim(0, 2 * bic[len(bic) // 2 :].max() - 2 * bic.min() + 1)
    gaps = np.linspace(0, 0.05, 501)
    false, missed = 1 - training.nn.below(gaps), training.ns.below(gaps)
    for mixture, label, colour, wrong in (
        (training.nn, "NN gaps", BLUE, gaps >= training.threshold),
        (training.ns, "NS gaps", RED, gaps <= training.threshold),
    ):
        densities.plot(gaps, mixture.density(gaps), marker="", color=colour, label=label)
        densities.fill_between(gaps, mixture.density(gaps), where=wrong, color=colour, alpha=0.3)
    densities.set(title="Figure 5: the densities, with errors shaded", ylabel="Density")
    errors.plot(gaps, false, marker="", color=BLUE, label="False alarm")
    errors.plot(gaps, missed, marker="", color=RED, label="Missed source")
    errors.plot(gaps, false + missed, marker="", color=BLACK, label="Their sum")
    title = f"Figure 6: least error {training.error:.3f} at γ = {training.threshold:.4f}"
    errors.set(title=title, ylabel="Probability")
    for panel, label in (densities, "Normalised gap"), (errors, "Threshold, γ"):
        panel.axvline(training.threshold, color="grey", linestyle=":")
        panel.set_xlabel(label)
        panel.legend()
    return figure


def _accuracy(curves, title):
    figure, (axes,) = panels(1, 1, (7.5, 4))
    for label, curve in curves.items():
        _plot(axes, SNRS_DB, curve, label)
    axes.set(title=title, xlabel=SNR_LABEL, ylabel="Right count, %")
    axes.legend()
    return figure


def _needs(by_snapshots, by_elements):
    figure, axes = panels(1, 2, (5, 4))
    for panel, needed, number, what in (
        (axes[0], by_snapshots, 8, "Snapshots"),
        (axes[1], by_elements, 9, "Elements"),
    ):
        for label in next(iter(needed.values())):
            _plot(panel, [snrs_db[label] for snrs_db in needed.values()], list(needed), label)
        title = f"Figure {number}: {what.lower()} needed for 70% right"
        panel.set(title=title, xlabel=SNR_LABEL, ylabel=what)
    axes[0].legend()
    return figure


def _claims(fixed, wide, low, one_to_six):
    gain = one_to_six[LOW] - one_to_six["T-GANE"]
    areg, aic = (counting.accuracy(name, fixed, 3) for name in ("areg", "aic"))
    sizes = f"{len(wide.nn.weights)} and {len(wide.ns.weights)}"
    rows = [
        ("AREG, three fixed sources at 0 dB", "100%", f"{areg:.2f}%"),
        ("AIC, the same", "90.03%", f"{aic:.2f}%"),
        ("Mixture sizes, NN and NS", "6 and 33", sizes),
        ("Threshold, trained on -20 to 10 dB", "0.0113", f"{wide.threshold:.4f}"),
        ("Its error", "0.157", f"{wide.error:.3f}"),
        ("Threshold, trained on -14 to -11 dB", "0.0125", f"{low.threshold:.4f}"),
        (
            "Its greatest gain over the first",
            "5.06 points at -12 dB",
            f"{gain.max():.2f} points at {SNRS_DB[gain.argmax()]} dB",
        ),
    ]
    return table(("", "Paper", "rtloc"), rows)


def _by_snr(curves):
    shown = np.isin(SNRS_DB, (-15, -13, -12, -10, -5, 0, 10))
    header = ["Right, %: 1 to 4 sources", *(f"{snr_db} dB" for snr_db in SNRS_DB[shown])]
    rows = [[label, *(f"{cell:.1f}" for cell in curve[shown])] for label, curve in curves.items()]
    return table(header, rows)


def _harder(cases, gap):
    methods = _methods(gap)
    rows = [
        [
            case,
            *(
                f"{counting.accuracy(name, *drawn, SNAPSHOTS, gap):.1f}"
                for name, _ in methods.values()
            ),
        ]
        for case, drawn in cases.items()
    ]
    return table(["Right, %", *methods], rows)
