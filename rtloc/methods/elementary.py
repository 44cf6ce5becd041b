"""Elementary functions in single precision, which vectorise as the C library's do not."""

import numpy as np

from rtloc.jit import kernel

_TURN, _PER_TURN = np.float32(2 * np.pi), np.float32(0.5 / np.pi)
_SINE = tuple(map(np.float32, (1, -1 / 6, 1 / 120, -1 / 5040, 1 / 362880)))
_COSINE = tuple(map(np.float32, (1, -1 / 2, 1 / 24, -1 / 720, 1 / 40320)))
_ARTANH = tuple(map(np.float32, (2, 2 / 3, 2 / 5)))  # doubled
_HALF, _ONE, _LOG_2 = np.float32(0.5), np.float32(1), np.float32(np.log(2))
_ROOT_HALF_BITS, _MANTISSA_BITS = np.float32(0.5**0.5).view(np.int32), 23


@kernel
def cis(phase: np.float32) -> tuple[np.float32, np.float32]:
    """The cosine and sine, to 1e-4."""
    x = _HALF * (phase - _TURN * np.floor(phase * _PER_TURN + _HALF))
    y = x * x
    sine = x * (_SINE[0] + y * (_SINE[1] + y * (_SINE[2] + y * (_SINE[3] + y * _SINE[4]))))
    cosine = _COSINE[0] + y * (_COSINE[1] + y * (_COSINE[2] + y * (_COSINE[3] + y * _COSINE[4])))
    return cosine * cosine - sine * sine, (sine + sine) * cosine


@kernel
def log(value: np.float32) -> np.float32:
    """Of a positive m 2ᵉ, with m from √½ to √2:  e log 2 + 2 artanh((m − 1) / (m + 1)), to 1e-5."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = np.int32(bits - (exponent << _MANTISSA_BITS)).view(np.float32)
    x = (mantissa - _ONE) / (mantissa + _ONE)
    series = x * (_ARTANH[0] + x * x * (_ARTANH[1] + x * x * _ARTANH[2]))
    return np.float32(np.int32(exponent)) * _LOG_2 + series
