"""How far one column has moved between two sides, and whether chance could explain it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats, Label
from likely.errors import listed
from likely.summaries.ordered import Ordered, ordered

_LEAST_EXPECTED = 5  # in a bin of the smaller side, for a chi-squared test
_RARE = 8  # a label with less weight than this on both sides together is pooled with its like


class Finding(NamedTuple):
    distance: float
    p_value: float
    note: str = ""


def number_drift(a: Ordered, b: Ordered, empty: Floats) -> Finding:
    """`empty` is the weight of each side's empty cells."""
    pooled = ordered(np.r_[a.values, b.values], np.r_[a.weights, b.weights])
    cuts = _cuts(pooled, min(a.weight, b.weight))
    counts = np.array([a.counts(cuts), b.counts(cuts)])
    counts = counts[:, counts.any(axis=0)]
    notes, trends = [], _trends(counts)
    if a.weight and b.weight:
        for name, p_value in zip(("median", "quartile range"), trends, strict=True):
            old, new = (s.quantile(0.5) if name == "median" else s.quartile_range for s in (a, b))
            if p_value < 0.001 and old != new:
                notes.append(f"{name} {_apart(old, new)}")
    return _judged(counts, empty, trends, notes)


def label_drift(counts: Floats, labels: Sequence[Label], empty: Floats) -> Finding:
    """`counts` is (2, labels)."""
    notes = [
        f"{word} labels {listed([labels[int(at)] for at in only], 3)}"
        for word, (has, lacks) in (("new", counts[::-1]), ("lost", counts))
        if len(only := sorted(np.flatnonzero((has > 0) & (lacks == 0)), key=lambda at: -has[at]))
    ]
    totals = counts.sum(axis=0)
    common = counts[:, np.argsort(-totals, kind="stable")[: np.count_nonzero(totals >= _RARE)]]
    counts = np.column_stack([common, counts[:, totals < _RARE].sum(axis=1)])
    return _judged(counts[:, counts.any(axis=0)], empty, (), notes)


def _judged(counts: Floats, empty: Floats, trends: Sequence[float], notes: list[str]) -> Finding:
    """Each test catches what the others miss, and has a share of the chance of a false alarm."""
    every = np.column_stack([counts, empty]) if empty.any() else counts
    sizes = every.sum(axis=1)
    if not sizes.all():
        return Finding(1.0, 0.0, "no values on one side")
    tests = [(_chi_squared(counts), 3.0), (_any_bin(every), 2.0)]
    tests += zip(trends, (3.0, 1.0), strict=False)
    if empty.any():
        tests.append((_any_bin(np.array([sizes - empty, empty]).T), 2.0))
        if tests[-1][0] < 0.01:
            notes.append("empty cells {:.1%} to {:.1%}".format(*empty / sizes))
    p_value = sum(share for _, share in tests) * min(p / share for p, share in tests)
    return Finding(_hellinger(every), min(p_value, 1.0), "; ".join(notes))


def _cuts(pooled: Ordered, smaller: float) -> Floats:
    """Bins of equal weight, then ever thinner ones toward each end. A heavy value has its own."""
    if len(pooled.values) < 2:
        return np.empty(0)
    count = min(max(round(1.5 * smaller ** (1 / 3)), 4), 200)
    tails = 0.5 ** np.arange(1, 30) / count
    tails = tails[tails * pooled.weight >= _RARE]
    levels = np.r_[tails, np.arange(1, count) / count, 1 - tails] * pooled.weight
    places = np.searchsorted(pooled.reached, levels * (1 + 1e-12))
    heavy = np.flatnonzero(pooled.weights >= max(_RARE, pooled.weight / count / 4))
    places = np.unique(np.r_[places, heavy, heavy + 1])
    return pooled.values[places[(places > 0) & (places < len(pooled.values))]]


def _hellinger(counts: Floats) -> float:
    """Between the two rows, less what chance alone would make of the same bins."""
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    share = sizes.min() / sizes.sum()
    # Under chance, the smaller side's count in a bin is about binomial.
    expected = np.maximum(totals - 1 / (8 * share * (1 - share)), 0) * math.sqrt(share - share**2)
    if (few := totals * share < 20).any():
        n, k = np.maximum(np.rint(totals[few, None]), 1), np.arange(80)
        chances = np.diff(scipy.special.bdtr(np.minimum(k, n), n.astype(int), share), prepend=0)
        expected[few] = (chances * np.sqrt(k * np.maximum(n - k, 0))).sum(axis=1)
    overlap = np.sqrt(counts[0] * counts[1]).sum()
    by_chance = expected.sum() + math.sqrt(sizes.prod()) / (8 * share * (1 - share) * sizes.sum())
    return math.sqrt(max(1 - overlap / by_chance, 0)) if len(totals) > 1 else 0.0


def _chi_squared(counts: Floats) -> float:
    """Pearson's test, with neighbouring bins joined until each is large enough for it."""
    sizes, firsts, held = counts.sum(axis=1), [0], 0.0
    if not sizes.all():
        return 1.0
    for at, expected in enumerate((counts.sum(axis=0) * sizes.min() / sizes.sum()).tolist()):
        if (held := held + expected) >= _LEAST_EXPECTED:
            firsts.append(at + 1)
            held = 0
    if len(firsts) < 3:
        return 1.0
    counts = np.add.reduceat(counts, firsts[:-1], axis=1)
    expected = np.outer(sizes, counts.sum(axis=0)) / sizes.sum()
    return float(scipy.special.chdtrc(len(firsts) - 2, ((counts - expected) ** 2 / expected).sum()))


def _any_bin(counts: Floats) -> float:
    """The most lopsided bin, by a binomial test, which holds however few its rows."""
    shares = counts.sum(axis=1, keepdims=True) / counts.sum()
    if counts.shape[1] == 2:  # they are one test, and the smaller bin tells the more
        counts = counts[:, [counts.sum(axis=0).argmin()]]
    tails = scipy.special.betainc(np.maximum(counts, 1e-300), counts[::-1] + 1, shares)
    return float(2 * counts.shape[1] * tails.min())


def _trends(counts: Floats) -> tuple[float, float]:
    """The p-values of a shift and of a change of spread, by the normal scores of ordered bins."""
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    if sizes.min() < 2:
        return 1.0, 1.0
    shares, found = totals / totals.sum(), []
    scores = scipy.special.ndtri(shares.cumsum() - shares / 2)
    for own in scores, abs(scores):
        own = own - shares @ own
        variance = shares @ own**2 * sizes.prod() / (sizes.sum() - 1)
        if variance < 1e-12 * sizes.min():
            found.append(1.0)
            continue
        # Where a few rows hold all the scores, the sum is far from normal, and its skew says so.
        skew = (
            abs(shares @ own**3 * np.ptp(sizes)) * sizes.prod() / sizes.sum() ** 2 / variance**1.5
        )
        z = abs(counts[0] @ own) / math.sqrt(variance)
        found.append(float(2 * scipy.special.ndtr(-z / math.sqrt(1 + skew * z / 3))))
    return found[0], found[1]


def _apart(old: float, new: float) -> str:
    """Both, with enough digits to differ."""
    digits = next((n for n in range(2, 15) if f"{old:.{n}g}" != f"{new:.{n}g}"), 15) + 2
    return f"{old:.{digits}g} to {new:.{digits}g}"
