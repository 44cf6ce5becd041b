"""Fitting PCA-MSVR. Equation numbers are those of the paper named in `rtloc.methods.msvr`."""

import numpy as np

from rtloc.jit import Reals
from rtloc.methods.msvr import Regressor

STEP_SHARES = 0.5 ** np.arange(24)
JITTER = 1e-6  # keeps the kernel matrix positive definite, and the weights within float32's reach


def fit(
    features: Reals,
    targets: Reals,
    *,
    variance: float | None = 0.9999,
    components: int | None = None,
    gamma: float = 1.0,
    penalty: float = 100.0,
    epsilon: float = 0.01,
    supports: int | None = None,
    iterations: int = 30,
) -> Regressor:
    """A regressor from `features` (N, F) to `targets` (N, K).

    PCA keeps the share `variance`, in at most `components`; None leaves PCA out. The kernel is
    exp(−γ |Δ|² / v), with v the variance kept, so `gamma` has no scale. `epsilon` is the radius
    of the tube, in the targets' units, inside which an error costs nothing; `penalty` is the
    paper's C. Every sample shapes the fit, but only the first `supports` may be support vectors,
    which bounds the cost of a prediction: shuffle the samples.
    """
    mean = features.mean(axis=0)
    axes = np.eye(len(mean)) if variance is None else _principal_axes(features, variance)
    axes = axes[:components]
    basis = axes * np.sqrt(gamma / np.var(features @ axes.T, axis=0).sum())
    points = (features - mean) @ basis.T
    centres = points[:supports]

    # With L Lᵀ the centres' kernel matrix, Φ = K L⁻ᵀ is the feature map on their span.
    gram = gaussian_kernel(centres, centres) + JITTER * np.eye(len(centres))
    whiten = np.linalg.inv(np.linalg.cholesky(gram)).T
    mapped = gaussian_kernel(points, centres) @ whiten
    weights, offset = irwls(mapped, targets, penalty, epsilon, iterations)
    fields = mean, basis, centres.T, (whiten @ weights).T, offset
    return Regressor(*(np.ascontiguousarray(field, dtype=np.float32) for field in fields))


def _principal_axes(features: Reals, variance: float) -> Reals:
    """The fewest axes, as rows, that hold this share of the variance (equations 16 and 17)."""
    from sklearn.decomposition import PCA  # slow to import, and most runs train nothing

    return PCA(variance, svd_solver="covariance_eigh").fit(features).components_


def gaussian_kernel(first: Reals, second: Reals) -> Reals:
    """exp(−|a − b|²) between the rows of two matrices."""
    exponent = first @ (2 * second.T)
    exponent -= np.sum(first**2, axis=1)[:, None]
    exponent -= np.sum(second**2, axis=1)
    return np.exp(exponent, out=exponent)


def objective(weights: Reals, errors: Reals, penalty: float, epsilon: float) -> float:
    """½ |W|² + C Σᵢ max(|eᵢ| − ε, 0)²  (equations 7 and 8)."""
    excess = np.maximum(np.linalg.norm(errors, axis=1) - epsilon, 0)
    return float(np.sum(weights**2) / 2 + penalty * excess @ excess)


def irwls(
    mapped: Reals, targets: Reals, penalty: float, epsilon: float, iterations: int
) -> tuple[Reals, Reals]:
    """W (S, K) and b (K,) that minimise `objective` of the errors `targets` − `mapped` W − b.

    Iteratively reweighted least squares: the weighted problem's solution gives a direction of
    descent, and a line search takes the best of STEP_SHARES of the way there.
    """
    weights, offset = np.zeros((mapped.shape[1], targets.shape[1])), targets.mean(axis=0)
    errors = targets - offset
    cost = objective(weights, errors, penalty, epsilon)
    for _ in range(iterations):
        sizes = np.linalg.norm(errors, axis=1)
        if (outside := sizes > epsilon).any():
            emphasis = 2 * penalty * (1 - epsilon / sizes[outside])
            goal = _weighted_ridge(mapped[outside], targets[outside], emphasis)
        else:
            goal = 0 * weights, offset
        weights_step, offset_step = goal[0] - weights, goal[1] - offset
        errors_step = -(mapped @ weights_step + offset_step)
        lowest, share = min(
            (objective(weights + s * weights_step, errors + s * errors_step, penalty, epsilon), s)
            for s in STEP_SHARES
        )
        if lowest >= (1 - 1e-9) * cost:
            break
        weights, offset = weights + share * weights_step, offset + share * offset_step
        errors, cost = errors + share * errors_step, lowest
    return weights, offset


def _weighted_ridge(mapped: Reals, targets: Reals, emphasis: Reals) -> tuple[Reals, Reals]:
    """Equation 13, with b eliminated by centring on the weighted means."""
    shares, roots = emphasis / emphasis.sum(), np.sqrt(emphasis)[:, None]
    mapped_mean, target_mean = shares @ mapped, shares @ targets
    centred = mapped - mapped_mean
    centred *= roots
    normal = centred.T @ centred + np.eye(mapped.shape[1])
    weights = np.linalg.solve(normal, centred.T @ (roots * (targets - target_mean)))
    return weights, target_mean - mapped_mean @ weights
