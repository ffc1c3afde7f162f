"""The distance between two rows of counts on the same bins, and tests of their difference."""

import math

import numpy as np
import scipy

from likely.arrays import Floats

_LEAST_EXPECTED = 5  # in a bin of the smaller side, for a chi-squared test


def hellinger(counts: Floats) -> float:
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


def chi_squared(counts: Floats) -> float:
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


def any_bin(counts: Floats) -> float:
    """The most lopsided bin, by a binomial test, which holds however few its rows."""
    shares = counts.sum(axis=1, keepdims=True) / counts.sum()
    if counts.shape[1] == 2:  # they are one test, and the smaller bin tells the more
        counts = counts[:, [counts.sum(axis=0).argmin()]]
    tails = scipy.special.betainc(np.maximum(counts, 1e-300), counts[::-1] + 1, shares)
    return float(2 * counts.shape[1] * tails.min())


def trends(counts: Floats) -> tuple[float, float]:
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
