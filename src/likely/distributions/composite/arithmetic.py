"""Arithmetic on independent one-number distributions, in closed form where there is one."""

from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.distributions.composite.combination import Combination
from likely.distributions.composite.mixture import Mixture, flattened
from likely.distributions.composite.reciprocal import Reciprocal
from likely.distributions.composite.transformed import Transformed
from likely.distributions.discrete.bernoulli import Bernoulli
from likely.distributions.discrete.binomial import Binomial
from likely.distributions.discrete.delta import Delta
from likely.distributions.discrete.finite import ROUNDING, Finite
from likely.distributions.discrete.poisson import Poisson
from likely.distributions.parameters import FINITE, Real, checked
from likely.distributions.scalar.beta import Beta
from likely.distributions.scalar.exponential import Exponential
from likely.distributions.scalar.gamma import Gamma
from likely.distributions.scalar.generalized_pareto import GeneralizedPareto
from likely.distributions.scalar.inverse_gamma import InverseGamma
from likely.distributions.scalar.laplace import Laplace
from likely.distributions.scalar.lognormal import LogNormal
from likely.distributions.scalar.normal import Normal
from likely.distributions.scalar.student_t import StudentT
from likely.distributions.scalar.uniform import Uniform
from likely.distributions.scalar.weibull import Weibull
from likely.distributions.univariate import Univariate, check_operand
from likely.errors import DataError

_MOST_PAIRS = 10**7
_MOST_CONVOLVED_PAIRS = 10**10


def add(a: Any, b: Any) -> Any:
    """The distribution of a + b."""
    match _operand(a), _operand(b):
        case (None, _) | (_, None):
            return NotImplemented
        case (x, Delta() as constant) | (Delta() as constant, x):
            return _affine(x, 1.0, constant._number)
        case Normal() as x, Normal() as y:
            return Normal(x.mean + y.mean, np.hypot(x.std, y.std))
        case (Mixture() as x, y) | (y, Mixture() as x) if _gaussian(x) and _gaussian(y):
            return flattened(x.weights, [add(part, y) for part in x.components])
        case Poisson() as x, Poisson() as y:
            return Poisson(x.rate + y.rate)
        case (Gamma() | Exponential()) as x, (Gamma() | Exponential()) as y if np.all(
            x.rate == y.rate
        ):
            return Gamma(sum(one.parameters.get("shape", 1) for one in (x, y)), x.rate)
        case (Binomial() | Bernoulli()) as x, (Binomial() | Bernoulli()) as y if np.all(x.p == y.p):
            return Binomial(sum(one.parameters.get("trials", 1) for one in (x, y)), x.p)
    return _combined(a, "+", b)


def multiply(a: Any, b: Any) -> Any:
    """The distribution of a * b."""
    match _operand(a), _operand(b):
        case (None, _) | (_, None):
            return NotImplemented
        case (x, Delta() as constant) | (Delta() as constant, x):
            return _affine(x, constant._number, 0.0)
        case LogNormal() as x, LogNormal() as y:
            return LogNormal(x.log_mean + y.log_mean, np.hypot(x.log_std, y.log_std))
        case Bernoulli() as x, Bernoulli() as y:
            return Bernoulli(x.p * y.p)
    return _combined(a, "*", b)


def subtract(a: Any, b: Any) -> Any:
    """The distribution of a - b."""
    b = _operand(b)
    return NotImplemented if b is None else add(a, _affine(b, -1.0, 0.0))


def divide(a: Any, b: Any) -> Any:
    """The distribution of a / b."""
    b = _operand(b)
    return NotImplemented if b is None else multiply(a, _reciprocal(b))


def _operand(value: object) -> Any:
    """A distribution, with a plain number as its Delta. None for anything else."""
    if isinstance(value, Number | np.ndarray):
        return Delta(checked("A number in arithmetic with a distribution", value, FINITE))
    return value if isinstance(value, Univariate) else None


def _gaussian(x: Any) -> bool:
    """Whether `x` is one normal, or a mixture of them."""
    if isinstance(x, Mixture):
        return all(map(_gaussian, x.components))
    return isinstance(x, Normal) and not x._shape


def _affine(x: Univariate, factor: Real, shift: Real) -> Univariate:
    """The distribution of factor · x + shift."""
    if np.ndim(factor) == np.ndim(shift) == 0 and factor in (0, 1):
        if factor == 0:
            return Delta(shift)
        if shift == 0:
            return x
    rescaled = bool(np.all((factor > 0) & (shift == 0)))
    match x:
        case Delta():
            return Delta(factor * x._number + shift)
        case Normal():
            return Normal(factor * x.mean + shift, abs(factor) * x.std)
        case Mixture() if np.ndim(factor * shift) == 0:
            parts: Any = Mixture(x.weights, [_affine(one, factor, shift) for one in x.components])
            return parts
        case StudentT() | Laplace():
            return replace(x, location=factor * x.location + shift, scale=abs(factor) * x.scale)
        case Uniform():
            ends = factor * x.low + shift, factor * x.high + shift
            return Uniform(np.minimum(*ends), np.maximum(*ends))
        case Transformed():
            if x.transform == "identity":
                return _affine(x.base, factor * x.factor, factor * x.shift + shift)
            return replace(x, factor=factor * x.factor, shift=factor * x.shift + shift)
        case Finite() if np.ndim(factor * shift) == 0:
            return _gathered(factor * x.values + shift, x.probabilities)
        case Beta() if np.all((factor == -1) & (shift == 1)):
            return Beta(x.b, x.a)
        case Gamma() | Exponential() if rescaled:
            return replace(x, rate=x.rate / factor)
        case InverseGamma() | Weibull() | GeneralizedPareto() if rescaled:
            return replace(x, scale=x.scale * factor)
        case LogNormal() if rescaled:
            return LogNormal(x.log_mean + np.log(factor), x.log_std)
    return Transformed(x, "identity", factor, shift)


def _reciprocal(x: Univariate) -> Univariate:
    match x:
        case Delta() if np.all(x._number != 0):
            return Delta(1 / x._number)
        case Gamma() | Exponential():
            return InverseGamma(x.parameters.get("shape", 1), x.rate)
        case InverseGamma():
            return Gamma(x.shape, x.scale)
        case LogNormal():
            return LogNormal(-x.log_mean, x.log_std)
        case Reciprocal():
            return x.base
    if not x.discrete:
        return Reciprocal(x)
    if isinstance(x, Delta) or np.any(x.logpdf(0) > -np.inf):
        raise DataError(f"Cannot divide by {x}, which can be 0. Truncate it, or add to it, first.")
    check_operand("A divisor", x)
    values, masses = _listed(x)
    return _gathered(1 / values, masses)


def _combined(a: Univariate, operation: str, b: Univariate) -> Univariate:
    for operand in a, b:
        check_operand("An operand with no closed form", operand)
    if not (a.discrete and b.discrete):
        return Combination(a, operation, b)
    (x, p), (y, q) = _listed(a), _listed(b)
    consecutive = operation == "+" and np.all(np.diff(x) == 1) and np.all(np.diff(y) == 1)
    if len(x) * len(y) > (_MOST_CONVOLVED_PAIRS if consecutive else _MOST_PAIRS):
        raise _too_many_values(a if len(x) > len(y) else b)
    if consecutive:
        return _gathered(x[0] + y[0] + np.arange(len(x) + len(y) - 1), np.convolve(p, q))
    values = (np.add if operation == "+" else np.multiply).outer(x, y)
    if operation == "+":  # what is left of two values that cancel is rounding
        values[np.abs(values) < ROUNDING * np.abs(y)] = 0
    return _gathered(values.ravel(), np.outer(p, q).ravel())


def _listed(x: Univariate) -> tuple[Floats, Floats]:
    """Every value that matters, in order, and its mass."""
    values, masses = x._terms
    if x.pdf(values).sum() < 1 - 1e-9:  # only a selection was listed
        raise _too_many_values(x)
    return _sorted(values, masses)


def _too_many_values(x: Univariate) -> DataError:
    return DataError(f"{x} has too many values to list. Use the Normal with its mean and std.")


def _sorted(values: Floats, masses: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(values)
    return values[order], masses[order]


def _gathered(values: Floats, masses: Floats) -> Finite:
    """The distribution of these values, with equal ones pooled."""
    values, masses = _sorted(values + 0.0, masses)
    starts = np.flatnonzero(np.r_[True, np.diff(values) > ROUNDING * np.abs(values[1:])])
    pooled = np.add.reduceat(masses, starts)
    return Finite(values[starts], pooled / pooled.sum())
