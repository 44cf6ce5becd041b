"""Each kernel against a plain statement of its formula. There the bins come first."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rtloc.separate import beams, dereverb, engine, hermitian, mixture

M, F = 3, 221
RNG = np.random.default_rng(0)


def noise(*shape):
    return RNG.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0].copy()


def positive(size=M):
    x = noise(F, size, 2 * size)
    return x @ x.conj().mT


def bins_last(matrices):
    return np.ascontiguousarray(np.tril(matrices).transpose(1, 2, 0))


def whole(lower):
    lower = np.tril(lower.transpose(2, 0, 1)).astype(complex)
    return lower + np.tril(lower, -1).conj().mT


def outer(x):
    return np.einsum("if,jf->fij", x, x.conj())


def solve(matrices, x):
    return np.linalg.solve(matrices, x.T[..., None])[..., 0].T


def quadratic(matrices, x):
    return np.einsum("if,fij,jf->f", x.conj(), matrices, x).real


def mean_square(x):
    return np.mean(abs(x) ** 2, axis=0)


def close(actual, expected):
    assert_allclose(actual, expected, rtol=2e-3, atol=1e-4 * abs(expected).max())


def test_cholesky_and_substitution_solve_a_system():
    matrices, x = positive(), noise(M, F)
    factor, y, form = bins_last(matrices), x.copy(), np.empty(F, np.float32)
    hermitian.quadratic_form(factor, x, form)
    close(form, quadratic(matrices, x))
    hermitian.cholesky(factor, M)
    hermitian.forward(factor, y, M)
    close(y, solve(np.linalg.cholesky(matrices), x))
    hermitian.backward(factor, y)
    close(y, solve(matrices, x))


def test_dereverberation_is_weighted_linear_prediction():
    wpe = dereverb.make_dereverberator(M, F)
    past, steady = len(wpe.frames) - M, dereverb.STEADY_FRAMES
    heard = noise(3 * dereverb.REFRESH_FRAMES, M, F)
    heard *= RNG.lognormal(size=(len(heard), 1, 1))
    padded = np.concatenate([np.zeros((past // M, M, F)), heard])
    covariance, predictor = np.zeros((F, past + M, past + M), complex), np.zeros((F, past, M))
    for t, x in enumerate(heard):
        stacked = padded[t : t + past // M + 1].reshape(-1, F)
        echo = np.einsum("fnm,nf->mf", predictor.conj(), stacked[:past])
        variance = mean_square(x - echo) + dereverb.DEEPEST * mean_square(stacked[:past])
        covariance += outer(stacked) / variance[:, None, None]
        if (t + 1) % dereverb.REFRESH_FRAMES == 0:
            own = covariance[:, :past, :past]
            ridge = dereverb.RIDGE_FRAMES / (t + 1) * np.einsum("fii->f", own) / past
            loaded = own + ridge[:, None, None] * np.eye(past)
            predictor = np.linalg.solve(loaded, covariance[:, :past, past:])
            covariance *= 1 - dereverb.REFRESH_FRAMES / dereverb.MEMORY_FRAMES
        recent = [mean_square(heard[n]) * (n >= 0) for n in range(t - steady + 1, t + 1)]
        share = np.maximum(1 - 2 * np.min(recent, axis=0) / mean_square(x), 0)
        y = x.copy()
        dereverb.dereverberate(wpe, y, t)
        close(y, x - share * echo)
    assert abs(share * echo).max() > 0.1


@pytest.fixture
def fitted():
    """A field, and three classes that have learnt something."""
    field = engine.make_field(0.05 * np.eye(3), np.linspace(1, 100, F), F + 4)
    blank = mixture.make_class(M, F)
    classes = blank.joined(blank).joined(blank)
    classes.steering[1:] = noise(2, M, F)
    classes.scatter[:] = [bins_last(positive()) for _ in range(3)]
    classes.power[:] = RNG.uniform(0.1, 1, (3, F))
    mixture.fit(classes, field.diffuse)
    return field, classes


def test_a_shape_is_the_scatter_plus_the_prior(fitted):
    field, classes = fitted
    for k, diffuse_frames in enumerate([mixture.PRIOR_FRAMES, mixture.REVERBERANT_FRAMES]):
        prior = diffuse_frames * whole(field.diffuse)
        total = (
            whole(classes.scatter[k]) + prior + mixture.PRIOR_FRAMES * outer(classes.steering[k])
        )
        close(whole(classes.shape[k]), M * total / np.einsum("fii->f", total)[:, None, None])


def test_the_e_step_is_bayes_rule_and_replaces_a_frames_earlier_terms(fitted):
    field, classes = fitted
    x, scatter, power = noise(M, F), [*map(whole, classes.scatter)], classes.power.copy()
    mixture.learn(classes, x, 5, 0.5, field.scratch)
    mixture.fit(classes, field.diffuse)
    mixture.learn(classes, x, 5, 0.5, field.scratch)

    shapes = np.array([*map(whole, classes.shape)])
    distance = np.array([quadratic(np.linalg.inv(shape), x) for shape in shapes])
    density = 1 / (np.linalg.det(shapes).real * distance**M)
    joint = density * (density / density.sum(0))[:, : mixture.SPEECH_BINS].mean(1, keepdims=True)
    posterior = joint / joint.sum(0)
    close(classes.posterior[:, 5], posterior)
    close(classes.power, power + 0.5 * posterior * mean_square(x))
    for k, weight in enumerate(0.5 * M * posterior / distance):
        close(whole(classes.scatter[k]), scatter[k] + weight[:, None, None] * outer(x))
    mixture.withdraw(classes, x, 5, 0.5)
    close(np.array([*map(whole, classes.scatter)]), np.array(scatter))


def test_the_beam_is_soudens_mvdr_with_a_post_filter_and_a_gate(fitted):
    field, classes = fitted
    shapes, others = np.array([*map(whole, classes.shape)]), [0, 2]
    shares = classes.power[others] / classes.power[others].sum(0)
    interference = np.einsum("kf,kfij->fij", shares, shapes[others]) + beams.LOADING * np.eye(M)
    w = solve(interference, shapes[1, :, :, 0].T)
    w *= np.sqrt(shapes[1, :, 0, 0].real / quadratic(shapes[1], w))
    beams.design(classes, 1, field.scratch)
    close(classes.filters[1], w)

    x, out = noise(M, F + 4), np.empty(F + 4, np.complex64)
    beam, gate = np.sum(w.conj() * x[:, :F], axis=0), 0
    for highest in (0.2, 1.0, 0.1):  # the gate is partly open, then open, and then closing
        posterior = classes.posterior[1, 5] = highest * RNG.random(F)
        background = classes.posterior[0, 5] = 0.5 * (1 - posterior)
        share = posterior @ abs(beam) ** 2 / ((1 - background) @ abs(beam) ** 2)
        gate = max(min(share / beams.PRESENT, 1) ** 2, beams.RELEASE * gate)
        beams.render(classes, 1, x, 5, out)
        close(out[:F], gate * np.maximum(posterior, beams.LEAST_GAIN) * beam)
        close(out[F:], gate * posterior[F // 2 :].mean() * x[0, F:])
