import numpy as np
import pytest

from rtloc.methods.fourier import Plan, RealPlan, bit_reversed, real_transform, transform
from tests.radio import noise


@pytest.mark.parametrize("size", [16, 32, 1024, 2048])
def test_the_transform_is_numpys_in_bit_reversed_order(size):
    rows = noise(np.random.default_rng(size), 37, size)
    real, imag = transform(Plan.of(size), rows).reshape(2, 37, size)
    assert bit_reversed(size)[:4].tolist() == [0, size // 2, size // 4, 3 * size // 4]
    assert np.allclose(real + 1j * imag, np.fft.fft(rows)[:, bit_reversed(size)], atol=1e-4)


@pytest.mark.parametrize("odd", range(1, 12, 2))
@pytest.mark.parametrize("power", [4, 8, 16, 128, 512])
def test_the_real_transform_is_numpys(odd, power):
    size = odd * power
    samples, window = np.random.default_rng(size).standard_normal((2, size), np.float32)
    spectrum = np.full(size // 2 + 1, np.nan, np.complex64)
    real_transform(RealPlan.of(size), samples, window, spectrum)
    assert np.allclose(spectrum, np.fft.rfft(samples * window), atol=1e-4)
