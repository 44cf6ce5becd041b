"""Each class's sound: an MVDR beamformer, the posterior as a post-filter, and a gate.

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
LEAST_GAIN = np.float32(0.15)  # −16 dB. A deeper post-filter removes more, but blurs speech
# While a source is silent, what is left of the others is clear enough for a recogniser to write it
# down. So the gate closes as its share of the sources' power in its beam falls below a third,
PRESENT = 1 / 3
RELEASE = 0.92  # but by no more than this in a frame: 32 dB/s, which spares the ends of words


def design(classes: Classes, k: int, scratch: Scratch) -> None:
    """Renew the filter of class `k`."""
    shape, w, noise, gain = classes.shape[k], classes.filters[k], scratch.matrix, scratch.rows[0]
    others = [other for other in range(len(classes.power)) if other != k]
    total = classes.power[others].sum(axis=0) + hermitian.TINY
    noise[:] = LOADING * np.eye(len(w), dtype=np.complex64)[..., None]
    for other in others:
        hermitian.add_scaled(noise, classes.power[other] / total, classes.shape[other])
    hermitian.cholesky(noise, len(w))
    w[:] = shape[:, 0]
    hermitian.forward(noise, w, len(w))
    hermitian.backward(noise, w)
    hermitian.quadratic_form(shape, w, gain)
    w *= np.sqrt(shape[0, 0].real / gain)


@kernel
def render(classes: Classes, k: int, x: Complexes, slot: int, out: Complexes) -> None:
    """The spectrum of class `k` in the frame `x`, shape (M, bins), which is in the ring's `slot`.

    Bins above the mixture's F are element 0, times the class's share of the octave below them.
    The gate remembers, so frames must come in order.
    """
    posterior, background = classes.posterior[k, slot], classes.posterior[0, slot]
    bins = len(posterior)
    beam, above, reference = out[:bins], out[bins:], x[0, bins:]
    beam[:] = 0
    for m in range(len(x)):
        hermitian.add_conjugate_product(beam, x[m], classes.filters[k, m])
    own = total = hermitian.TINY
    for f in range(bins):
        power = beam[f].real * beam[f].real + beam[f].imag * beam[f].imag
        own, total = own + posterior[f] * power, total + (1 - background[f]) * power
    presence = min(float(own / total) / PRESENT, 1.0)
    classes.gate[k] = max(presence**2, RELEASE * classes.gate[k])
    gate = classes.gate[k]
    for f in range(bins):
        beam[f] *= gate * max(posterior[f], LEAST_GAIN)
    share = np.float32(0)
    for f in range(bins // 2, bins):
        share += gate * posterior[f] / np.float32(bins - bins // 2)
    for f in range(len(above)):
        above[f] = share * reference[f]
