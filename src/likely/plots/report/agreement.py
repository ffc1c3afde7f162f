"""What is usual in each column, and how closely the model follows it."""

from typing import NamedTuple

import numpy as np

from likely.data.cells.dates import date_text
from likely.plots.columns import label_proportions
from likely.plots.report.page import number, share
from likely.plots.spans import quantiles
from likely.plots.subject import Subject

_CUTS = (np.arange(100) + 0.5) / 100
_MIDDLE = np.array([0.1, 0.9])
_CLOSE, _ROUGH = 0.03, 0.1
_FEWEST_STEPS = 6  # fewer values are not a rounded measurement


class Agreement(NamedTuple):
    """`gap` is the most by which the model's share below a value, or of a label, is wrong."""

    gap: float
    verdict: str


def agreement(subject: Subject, at: int) -> Agreement | None:
    if subject.rows is None or not subject.parts or (seen := subject.seen(at)) is None:
        return None
    if at in subject.labels:
        proportions = label_proportions(seen.values, seen.weights, len(subject.labels[at]))
        gap = abs(proportions - subject.proportions(at)).max()
    else:
        # Rounded values are judged halfway between steps, where rounding changes no share.
        values = np.unique(quantiles(seen, _CUTS))
        half = 0.5 if subject.discrete(at) else seen.step / 2 * (len(values) >= _FEWEST_STEPS)
        cuts = np.r_[values - half, values + half]
        below = np.r_[values - half, np.nextafter(values + half, np.inf)]
        reached = np.r_[0, seen.reached][seen.values.searchsorted(below)] / seen.weight
        gap = abs(reached - subject.cdf(at, cuts)).max()
    by_chance = 1.36 / np.sqrt(seen.weight)  # Kolmogorov's bound, at 5%
    verdict = "close" if gap < max(_CLOSE, by_chance) else "rough" if gap < _ROUGH else "poor"
    return Agreement(float(gap), verdict)


def usual(subject: Subject, at: int) -> str:
    """The commonest labels, or the middle 80% of the numbers: of the rows, or else the model."""
    seen = subject.seen(at)
    if seen is None and (subject.rows is not None or not subject.parts):
        return ""
    if at not in subject.labels:
        found = quantiles(seen, _MIDDLE) if seen else subject.marginal(at).quantile(_MIDDLE)
        if at in subject.dates:
            return " to ".join(dict.fromkeys(map(date_text, found)))
        low, high = found.tolist()
        digits = 3 + np.log10(max(abs(low), abs(high)) / (high - low)) if low < high else 6
        ends = (number(float(f"{end:.{int(np.fmax(digits, 3))}g}")) for end in (low, high))
        return " to ".join(dict.fromkeys(ends))
    labels = subject.labels[at]
    proportions = (
        label_proportions(seen.values, seen.weights, len(labels))
        if seen
        else subject.proportions(at)
    )
    first = np.argsort(-proportions, kind="stable")[:3]
    listed = ", ".join(f"{number(labels[code])} ({share(proportions[code])})" for code in first)
    return listed + f" and {len(labels) - 3:,} more" * (len(labels) > 3)
