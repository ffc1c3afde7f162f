"""exp, log and rounding over lanes. The system's own take one number at a time."""

import math

from likely.kernels.compiling import inline
from likely.kernels.lanes import Lanes, join_bits, shift_bits, where

# ln 2 in two parts, the first short enough that its products with exponents are exact.
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32
_LN2_LOW = 1.9082149292705877e-10
_LOG2_E = 1 / math.log(2)
_ROOT_2 = math.sqrt(2)
_TWO_52 = 2.0**52
_ROUNDER = 1.5 * _TWO_52  # adding it leaves no fraction


@inline
def rint(x: Lanes) -> Lanes:
    """The nearest whole number, for x below 2**51 in size."""
    return (x + _ROUNDER) - _ROUNDER


@inline
def nearest_power(x: Lanes) -> tuple[Lanes, Lanes]:
    """The k for which 2**k is nearest to e**x, and that power."""
    rounded = x * _LOG2_E + (_ROUNDER + 1023)  # with k's biased exponent in the low bits
    return rounded - (_ROUNDER + 1023), shift_bits(rounded, 52)


@inline
def exp(x: Lanes) -> Lanes:
    """e**x for x from -708 to 709, as 2**k times a polynomial in the remainder."""
    k, power = nearest_power(x)
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    s = r * r
    even = 1 / 720 + s * (1 / 40320 + s * (1 / 3628800 + s * (1 / 479001600)))
    odd = 1 / 120 + s * (1 / 5040 + s * (1 / 362880 + s * (1 / 39916800)))
    series = 1.0 + (r + s * (1 / 2 + s * (1 / 24 + s * even) + r * (1 / 6 + s * odd)))
    return series * power


@inline
def log(x: Lanes) -> Lanes:
    """The log of positive, finite, normal x, as k ln 2 plus a series in the mantissa."""
    exponent = join_bits(shift_bits(x, -52), _TWO_52) - (_TWO_52 + 1023)
    mantissa = join_bits(shift_bits(shift_bits(x, 12), -12), 1.0)
    high = mantissa > _ROOT_2
    k = where(high, exponent + 1.0, exponent)
    mantissa = where(high, mantissa * 0.5, mantissa)
    u = (mantissa - 1.0) / (mantissa + 1.0)
    s = u * u
    tail = 2 / 11 + s * (2 / 13 + s * (2 / 15 + s * (2 / 17 + s * (2 / 19))))
    series = u * s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9 + s * tail))))
    return k * _LN2_HIGH + (2.0 * u + (series + k * _LN2_LOW))
