"""The near-field paper's figures 2 to 9, in its own setting or on independent scenes."""

import time
import timeit
from dataclasses import dataclass, replace

import numpy as np
from sklearn.decomposition import PCA

from rtloc import Pipeline, locate
from tools.papers import near_field_scenes as scenes
from tools.papers.near_field_baselines import LEARNERS, features, learn, two_step_music
from tools.papers.near_field_scenes import COHERENT, FREQUENCY_HZ, SNAPSHOTS, TONES
from tools.papers.style import COLOURS, panels, save

SNR_DB = 10
MUSIC, RTLOC = "Two-step MUSIC", "rtloc"
ARRAY = scenes.array_file()


@dataclass
class Trial:
    """Every method on one set of test scenes."""

    truth: np.ndarray
    answers: dict
    shares: np.ndarray  # of the training features' variance, by principal component
    trainings: dict

    def rms(self, method):
        return scenes.rms(self.answers[method] - self.truth)


def trial(setting, tones, snr_db, seed, learners=tuple(LEARNERS)):
    """Train and test at one SNR. rtloc expects waves to fade, so it skips the paper's setting."""
    rng = np.random.default_rng(seed)
    trained, tested = setting.scenes(rng)
    lessons, questions = (
        np.array([setting.samples(rng, scene, tones, snr_db) for scene in part])
        for part in (trained, tested)
    )
    lessons, covariances = scenes.covariance(lessons), scenes.covariance(questions)
    answers, trainings = {}, {}
    for name in learners:
        answer, trainings[name] = learn(name, lessons, trained)
        answers[name] = answer(covariances)
    wavelength = TONES[0] / np.mean(tones)
    answers[MUSIC] = np.array([two_step_music(one, 2, wavelength) for one in covariances])
    if setting.independent:
        found = _by_rtloc(questions, tones)
        answers[RTLOC] = np.array(
            [scenes.as_scene(*pair) for pair in zip(found, tested, strict=True)]
        )
    shares = PCA().fit(features(lessons)).explained_variance_ratio_
    return Trial(tested, answers, shares, trainings)


def _by_rtloc(takes, tones):
    """Its default method and general model, told the count and only the middle of the two tones."""
    if tones == COHERENT:
        return [
            locate(scenes.covariance(take), ARRAY, FREQUENCY_HZ, 2, SNAPSHOTS) for take in takes
        ]
    rate_hz = FREQUENCY_HZ / TONES[0]
    array = replace(ARRAY, speed_m_s=FREQUENCY_HZ, carrier_hz=np.mean(tones) * rate_hz)
    window_s = SNAPSHOTS / rate_hz
    pipeline = Pipeline(array, rate_hz, sources=2, window=window_s, updates=1 / window_s)
    mixer = np.exp(-2j * np.pi * np.mean(tones) * np.arange(SNAPSHOTS))
    found = []
    for take in takes:
        pipeline.restart("")
        found.append(pipeline.push(0.01 * (take * mixer).T)[-1].sources)
    return found


@dataclass
class Study:
    tones: list  # trials at SNR_DB
    coherent: list
    sweep: dict  # SNR: trials with the two tones
    training_ms: dict

    @classmethod
    def of(cls, setting, snrs_db, repeats):
        sweep = {snr: [trial(setting, TONES, snr, n) for n in range(repeats)] for snr in snrs_db}
        coherent = [trial(setting, COHERENT, SNR_DB, n) for n in range(repeats)]
        training_ms = {
            name: 1000 * min(timeit.repeat(call, timer=time.process_time, number=1, repeat=9))
            for name, call in sweep[SNR_DB][0].trainings.items()
            if name != "GRNN"  # which only stores its scenes
        }
        return cls(sweep[SNR_DB], coherent, sweep, training_ms)

    def components(self, share):
        return int(np.searchsorted(np.cumsum(self.tones[0].shares), share)) + 1

    def draw(self, path):
        figure, (two, three, four, five, six, seven, eight, nine) = panels(4, 2, (5.0, 3.0))
        shares, numbers = 100 * self.tones[0].shares[:20], np.arange(1, 21)
        two.bar(numbers, shares, color=COLOURS[0])
        two.set(title="2. Each principal component", xlabel="Component", ylabel="Variance (%)")
        three.plot(numbers, np.cumsum(shares))
        three.axhline(95, color="grey", linestyle=":")
        three.set(title="3. Together", xlabel="Components", ylabel="Variance (%)")
        for panel in (two, three):
            panel.set_xticks([1, 4, 8, 12, 16, 20])
        _fit(four, self.tones[0], 0, "4. Angle, two tones")
        _fit(five, self.tones[0], 1, "5. Range, two tones")
        for method in self.tones[0].answers:
            errors_deg = [pooled(trials, method)[0] for trials in self.sweep.values()]
            six.semilogy(list(self.sweep), errors_deg, label=method)
        six.set(title="6. Angle against noise", xlabel="SNR (dB)", ylabel="RMS error (°)")
        six.legend(fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        bars = seven.bar(list(self.training_ms), self.training_ms.values(), color=COLOURS[0])
        seven.bar_label(bars, fmt="%.1f")
        seven.margins(y=0.12)
        seven.set(title="7. Training time", ylabel="CPU time (ms)")
        _fit(eight, self.coherent[0], 0, "8. Angle, coherent pair")
        _fit(nine, self.coherent[0], 1, "9. Range, coherent pair")
        save(figure, path)


def pooled(trials, method):
    return np.sqrt(np.mean([one.rms(method) ** 2 for one in trials], axis=0))


def _fit(panel, one, column, title):
    truth, unit = one.truth[..., column].ravel(), ("°", "wavelengths")[column]
    panel.plot(*[[truth.min(), truth.max()]] * 2, color="grey", marker="", linewidth=1)
    for method, colour, marker in (("PCA-MSVR", COLOURS[0], "o"), (RTLOC, COLOURS[1], "x")):
        if method in one.answers:
            said = one.answers[method][..., column].ravel()
            panel.scatter(truth, said, 9, colour, marker=marker, linewidths=0.8, label=method)
    panel.set(title=title, xlabel=f"True ({unit})", ylabel=f"Estimated ({unit})")
    panel.legend(fontsize=8, loc="upper left")
