"""How far apart two distributions are, and how much variables say of each other. All in nats.

Where there is no formula, one number is integrated or summed to about 1e-8. Several variables
are averaged over 65,536 fixed points for each component, which gives about three decimals.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.distributions.composite.mixture import Mixture
from likely.distributions.composite.product import Product
from likely.distributions.divergence.alignment import aligned
from likely.distributions.divergence.separation import by_formula
from likely.distributions.gaussian.elliptical import Elliptical
from likely.distributions.joint import NODE_COUNT, Joint
from likely.distributions.univariate import Univariate
from likely.errors import DataError


def kl_divergence(p: Any, q: Any) -> float:
    """The expected value of log(p / q) under `p`: infinite if `q` rules out what `p` allows.

    >>> from likely.distributions.scalar.normal import Normal
    >>> kl_divergence(Normal(3, 1), Normal(0, 1))
    4.5
    """
    return _separation(p, q, "divergence", _divergence)


def bhattacharyya(p: Any, q: Any) -> float:
    """The distance -log ∫ √(p q): 0 for equal distributions, and infinite for disjoint ones.

    >>> from likely.distributions.scalar.normal import Normal
    >>> round(bhattacharyya(Normal(4, 1), Normal(0, 1)), 12)
    2.0
    """
    return _separation(p, q, "distance", _distance)


def hellinger(p: Any, q: Any) -> float:
    """The distance √(1 - ∫ √(p q)), from 0 for equal distributions to 1 for disjoint ones.

    >>> from likely.distributions.discrete.categorical import Categorical
    >>> hellinger(Categorical({"a": 1}), Categorical({"b": 1}))
    1.0
    """
    return math.sqrt(0.0 - math.expm1(-bhattacharyya(p, q)))


def mutual_information(joint: Any, a: Any, b: Any) -> float:
    """How much `a` says of `b`. Each is a variable of `joint`, or a list of them.

    >>> from likely.distributions.discrete.table import ProbabilityTable
    >>> twins = ProbabilityTable({"a": [0, 1], "b": [0, 1]}, [[0.5, 0], [0, 0.5]])
    >>> round(mutual_information(twins, "a", "b"), 4)
    0.6931
    """
    if not isinstance(joint, Joint):
        raise DataError(f"This needs a distribution of several variables, not {joint!r}.")
    a, b = joint._positions(joint._listed(a)), joint._positions(joint._listed(b))
    return max(0.0, _information(joint, a, b))


def _information(joint: Joint, a: list[int], b: list[int]) -> float:
    if not (a and b):
        return 0.0
    both = joint._marginal(joint._positions(a + b))
    if isinstance(joint, Product) and len(joint.parts) > 1:
        return sum(
            _information(
                part, *([group.index(at) for at in side if at in group] for side in (a, b))
            )
            for part, group in zip(joint._joints, joint.positions, strict=True)
        )
    first: Any = joint._marginal(a)
    second: Any = joint._marginal(b)
    if not isinstance(both, Elliptical):
        return kl_divergence(both, Product([first, second], both.names))
    if both._spread.rank < first._spread.rank + second._spread.rank:
        return math.inf
    return first.entropy() + second.entropy() - both.entropy()


def _separation(p: Any, q: Any, which: str, otherwise: Callable[[Any, Any], float]) -> float:
    p, q = aligned(p, q)
    if isinstance(p, Product) and isinstance(q, Product) and p.positions == q.positions:
        pairs = zip(p.parts, q.parts, strict=True)
        return sum(_separation(*pair, which, otherwise) for pair in pairs)
    if p == q:
        return 0.0
    with np.errstate(all="ignore"):
        exact = by_formula(p, q)
        return max(float(otherwise(p, q) if exact is None else getattr(exact, which)), 0.0) + 0.0


def _divergence(p: Any, q: Any) -> float:
    if not isinstance(p, Univariate):
        ratios, masses = _log_ratios(p, q)
        return float(masses @ ratios)
    (low, high), (least, most) = p.support, q.support
    if low < least or high > most or p.expect(lambda x: _log_ratio(p, q, x) == np.inf) > 1e-12:
        return math.inf
    return p.expect(lambda x: np.nan_to_num(_log_ratio(p, q, x), posinf=0, neginf=0))


def _distance(p: Any, q: Any) -> float:
    """Under an even mixture of the two, √(p q) over its density is sech(log(p / q) / 2)."""
    if isinstance(p, Univariate):
        either, ends = Mixture([0.5, 0.5], [p, q]), [] if p.discrete else [*p.support, *q.support]

        def ratio_at(x: Floats) -> Floats:  # a shared end, or a shared gap, is no overlap
            ratio = p.logpdf(x) - q.logpdf(x)
            return np.where(np.isnan(ratio) | np.isin(x, ends), np.inf, ratio)

        def average(function: Callable[[Floats], Floats]) -> float:
            return either.expect(lambda x: function(ratio_at(x)))
    else:
        ratios, masses = map(np.concatenate, zip(_log_ratios(p, q), _log_ratios(q, p), strict=True))

        def average(function: Callable[[Floats], Floats]) -> float:
            return float(masses @ function(ratios) / 2)

    gap = average(lambda ratio: np.tanh(ratio / 2) * np.tanh(ratio / 4))  # 1 - sech, exactly
    if gap < 0.5:
        return -math.log1p(-gap)
    return -np.log(max(average(lambda ratio: 1 / np.cosh(ratio / 2)), 0))


def _log_ratio(p: Any, q: Any, x: Any) -> Floats:
    """log(p / q), or 0 where both are 0 or both infinite."""
    ratio = p.logpdf(x) - q.logpdf(x)
    return np.where(np.isnan(ratio), 0, ratio)


def _log_ratios(p: Any, q: Any) -> tuple[Floats, Floats]:
    """log(p / q) at points that stand for `p`, and their masses."""
    if not isinstance(p, Joint):
        return _log_ratio(p, q, p.sample(NODE_COUNT, seed=0)), np.full(NODE_COUNT, 1 / NODE_COUNT)
    cells, masses = p._nodes()
    theirs = cells.copy()
    for at, labels in p._labels.items():
        codes = {label: code for code, label in enumerate(q._labels[at])}
        theirs[:, at] = np.take(
            [codes.get(one, np.nan) for one in labels], cells[:, at].astype(int)
        )
    ratios = p._log_density(cells) - q._log_density(theirs)
    return np.where(np.isnan(theirs).any(axis=1), np.inf, ratios)[masses > 0], masses[masses > 0]
