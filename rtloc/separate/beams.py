"""Each class's sound: an MVDR beamformer, and the posterior as a post-filter.

The filter is w ∝ N⁻¹ B e, which needs no steering vector (Souden, Benesty and Affes, "On optimal
frequency-domain multichannel linear filtering for noise reduction", 2010). B is the class's shape,
e picks element 0, and N is the other classes' shapes, weighted by their power. It is scaled so that
the source is as loud as at element 0: wᴴBw = eᴴBe.
"""

import numpy as np

from rtloc.jit import Complexes, kernel
from rtloc.separate import hermitian
from rtloc.separate.mixture import Classes, Scratch

LOADING = 0.004  # on N's diagonal, so that a filter does not amplify the microphones' own noise
LEAST_GAIN = np.float32(0.25)  # a deeper post-filter removes more, but blurs speech


@kernel
def design(classes: Classes, k: int, scratch: Scratch) -> None:
    """Renew the filter of class `k`."""
    shape, w, noise, scale = classes.shape[k], classes.filters[k], scratch.matrix, scratch.rows[0]
    _interference(classes, k, scratch)
    hermitian.cholesky(noise, len(noise))
    for m in range(len(w)):
        hermitian.copy(w[m], shape[m, 0])
    hermitian.forward(noise, w, len(w))
    hermitian.backward(noise, w)
    hermitian.quadratic_form(shape, w, scale)
    at_reference = shape[0, 0]
    for f in range(len(scale)):
        scale[f] = np.sqrt(at_reference[f].real / scale[f])
    for m in range(len(w)):
        hermitian.rescale(w[m], scale)


@kernel
def _interference(classes: Classes, k: int, scratch: Scratch) -> None:
    """N, in `scratch.matrix`."""
    noise, total, share = scratch.matrix, scratch.rows[0], scratch.rows[1]
    total[:] = hermitian.TINY
    for other in range(len(classes.power)):
        if other != k:
            for f in range(len(total)):
                total[f] += classes.power[other, f]
    for i in range(len(noise)):
        for j in range(i + 1):
            noise[i, j][:] = LOADING if i == j else 0
    for other in range(len(classes.power)):
        if other != k:
            for f in range(len(total)):
                share[f] = classes.power[other, f] / total[f]
            for i in range(len(noise)):
                for j in range(i + 1):
                    hermitian.add_scaled(noise[i, j], share, classes.shape[other, i, j])


@kernel
def render(classes: Classes, k: int, x: Complexes, slot: int, out: Complexes) -> None:
    """The spectrum of class `k` in the frame `x`, shape (M, bins), which is in the ring's `slot`.

    Bins above the mixture's F are element 0, times the class's share of the octave below them.
    """
    posterior = classes.posterior[k, slot]
    bins = len(posterior)
    beam, above, reference = out[:bins], out[bins:], x[0, bins:]
    beam[:] = 0
    for m in range(len(x)):
        hermitian.add_conjugate_product(beam, x[m], classes.filters[k, m])
    for f in range(bins):
        beam[f] *= max(posterior[f], LEAST_GAIN)
    share = posterior[bins // 2 :].sum() / np.float32(bins - bins // 2)
    for f in range(len(above)):
        above[f] = share * reference[f]
