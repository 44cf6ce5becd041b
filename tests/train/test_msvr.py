import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from rtloc.methods.msvr import predict
from rtloc.train.msvr import fit


def problem(size, seed=0):
    rng = np.random.default_rng(seed)
    inputs = rng.uniform(-1, 1, (size, 3))
    clean = np.c_[np.sin(3 * inputs[:, 0]), inputs[:, 1] * inputs[:, 2] + 2]
    return inputs, clean + 0.05 * rng.standard_normal(clean.shape), clean


def answers(model, inputs):
    return np.array([predict(model, row) for row in inputs])


@pytest.mark.parametrize(("penalty", "epsilon"), [(1, 0.0), (10, 0.1), (100, 0.3), (0.1, 0.5)])
def test_irwls_finds_the_minimum_that_bfgs_does(penalty, epsilon):
    inputs, targets, _ = problem(40)
    gram = np.exp(-2 * cdist(inputs, inputs, "sqeuclidean") / inputs.var(axis=0).sum())
    values, vectors = np.linalg.eigh(gram)
    root = vectors * np.sqrt(values)

    def fitted(flat):
        return root @ flat[:-2].reshape(-1, 2) + flat[-2:]

    def cost(flat):
        excess = np.maximum(np.linalg.norm(targets - fitted(flat), axis=1) - epsilon, 0)
        return flat[:-2] @ flat[:-2] / 2 + penalty * excess @ excess

    best = minimize(cost, np.zeros(82), method="BFGS", options={"gtol": 1e-7})
    model = fit(inputs, targets, gamma=2, penalty=penalty, epsilon=epsilon, iterations=2000)
    assert np.allclose(answers(model, inputs), fitted(best.x), atol=0.01)
    inside = np.linalg.norm(targets - fitted(best.x), axis=1) < epsilon - 0.02
    assert np.abs(model.weights[:, inside]).max(initial=0) < 0.01 * np.abs(model.weights).max()


def test_few_support_vectors_learn_from_every_sample():
    inputs, targets, _ = problem(2000)
    unseen, _, clean = problem(200, seed=1)
    pruned, small = (fit(inputs[:n], targets[:n], supports=80) for n in (2000, 80))
    assert pruned.supports.shape[1] == 80
    errors = [np.std(answers(model, unseen) - clean) for model in (pruned, small)]
    assert errors[0] < min(0.02, errors[1] / 2)


def test_pca_keeps_the_fewest_axes_that_hold_the_variance():
    inputs = np.random.default_rng(0).standard_normal((5000, 4)) * [1, 10, 0.1, 5]
    basis = fit(inputs, inputs[:, :1], variance=0.95, supports=10).basis
    assert np.allclose(np.abs(basis) * np.hypot(10, 5), np.eye(4)[[1, 3]], atol=0.05)
