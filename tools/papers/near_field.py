"""The near-field paper: its own figures, the same on unseen scenes, and rtloc against the bound."""

import numpy as np

from rtloc import locate
from rtloc.narrowband.locate.model import predict_places
from rtloc.pipeline.narrowband import trained_locator
from rtloc.train.situations import draw_wishart
from tools.papers import near_field_scenes as scenes
from tools.papers.near_field_scenes import FREQUENCY_HZ, SNAPSHOTS, UNEVEN, UNIFORM, Setting
from tools.papers.near_field_study import SNR_DB, Study, pooled
from tools.papers.style import panels, save, table

SNRS_DB = (-10, -5, 0, 5, 10, 15, 20)
METHODS = ("auto", "msvr", "music")
REGRESSOR, BOUND = "regressor", "bound"


def run(folder, quick):
    """Save the figures in `folder`, and return the tables."""
    snrs_db, repeats = ((0, SNR_DB), 1) if quick else (SNRS_DB, 3)
    own, unseen = (
        Study.of(Setting(independent), snrs_db, repeats) for independent in (False, True)
    )
    own.draw(folder / "near-field-paper.png")
    unseen.draw(folder / "near-field-unseen.png")
    _draw_sweep(folder / "near-field-bound.png", snrs_db, 20 if quick else 500)
    tables = _compare(own, unseen), _sizes(own, unseen), _beside_bound(40 if quick else 2000)
    return "\n\n".join(tables)


def against_bound(count, snr_db, trials, methods=METHODS, elements=UNIFORM):
    """RMS (angle, range) through `rtloc.locate`, by method, and the bound for the same scenes.

    REGRESSOR is the model's own output: unlike `msvr`, never checked, and not held to the limits.
    """
    rng = np.random.default_rng(count)
    array, truth = scenes.array_file(elements), scenes.drawn(rng, trials, count)
    waves = np.array([scenes.waves(scene, elements) for scene in truth])
    expected = 10 ** (snr_db / 10) * waves @ waves.conj().mT + np.eye(len(elements))
    covariances = draw_wishart(rng, expected, SNAPSHOTS)
    results = {BOUND: scenes.rms(np.sqrt([scenes.bound(one, snr_db, elements) for one in truth]))}
    for method in methods:
        if method == REGRESSOR:
            answers = _regressed(array, covariances, count)
        else:
            answers = [
                scenes.as_scene(locate(one, array, FREQUENCY_HZ, count, SNAPSHOTS, method), scene)
                for one, scene in zip(covariances, truth, strict=True)
            ]
        results[method] = scenes.rms(answers - truth)
    return results


def _regressed(array, covariances, count):
    locator = trained_locator(array, 1.0)
    region, predictor = locator.region, locator.predictors[count]
    signals = np.linalg.eigh(covariances).eigenvectors[..., -count:].mT.copy()
    return [
        sorted(array.geometry.point(place)[:2] for place in places)
        for places in (predict_places(region, predictor, signal) for signal in signals)
    ]


def _draw_sweep(path, snrs_db, trials):
    figure, axes = panels(2, 3, (3.6, 3.0))
    for count in (1, 2, 3):
        results = [against_bound(count, snr_db, trials) for snr_db in snrs_db]
        for column, panel in enumerate(axes[count - 1 :: 3]):
            for method in METHODS:
                panel.semilogy(snrs_db, [one[method][column] for one in results], label=method)
            bounds = [one[BOUND][column] for one in results]
            panel.semilogy(snrs_db, bounds, "k--", marker="", label="Cramér-Rao bound")
        axes[count - 1].set_title(("One source", "Two sources", "Three sources")[count - 1])
        axes[count + 2].set_xlabel("SNR (dB)")
    axes[0].set_ylabel("RMS angle error (°)")
    axes[3].set_ylabel("RMS range error (wavelengths)")
    axes[0].legend(fontsize=8)
    save(figure, path)


def _pair(errors):
    return f"{errors[0]:.2f} / {errors[1]:.3f}"


def _compare(own, unseen):
    columns = own.tones, own.coherent, unseen.tones, unseen.coherent
    rows = [
        [method, *(_pair(pooled(t, method)) if method in t[0].answers else "" for t in columns)]
        for method in unseen.tones[0].answers
    ]
    guesses = [scenes.rms(t[0].truth - t[0].truth.mean(axis=0)) for t in columns]
    header = [
        "Method",
        "Paper's, two tones",
        "Paper's, coherent",
        "Unseen, two tones",
        "Unseen, coherent",
    ]
    return table(header, [*rows, ["Always the mean", *map(_pair, guesses)]])


def _sizes(*studies):
    rows = [
        [name, *(str(study.components(share)) for study in studies)]
        for name, share in (("Components for 95%", 0.95), ("Components for 99%", 0.99))
    ]
    rows += [
        [f"Training {name}, ms", *(f"{study.training_ms[name]:.1f}" for study in studies)]
        for name in ("PCA-MSVR", "MSVR")
    ]
    return table(["", "Paper's", "Unseen"], rows)


def _beside_bound(trials):
    methods, rows = (REGRESSOR, "msvr", "auto", "music"), []
    for name, elements in (("Uniform", UNIFORM), ("Uneven", UNEVEN)):
        for count in (1, 2, 3):
            results = against_bound(count, SNR_DB, trials, methods, elements)
            ratios = ("{:.2f} / {:.2f}".format(*results[m] / results[BOUND]) for m in methods)
            rows.append([name, count, _pair(results[BOUND]), *ratios])
    header = ["Line", "Sources", "Bound", "Regressor alone", "`msvr`", "`auto`", "`music`"]
    return table(header, rows)
