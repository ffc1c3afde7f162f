"""How far one column has moved between two sides, and whether chance could explain it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from likely.api.comparing.binned_tests import any_bin, chi_squared, hellinger, trends
from likely.arrays import Floats, Label
from likely.core.profile.centroids import Centroids
from likely.data.cells.dates import date_text
from likely.errors import listed
from likely.models.table.columns.counts import ValueCounts
from likely.models.table.profile.margins import label_counts, pooled
from likely.models.table.reading.numbers import sentinels_of
from likely.summaries.ordered import Ordered

_RARE = 8  # a label with less weight than this on both sides together is pooled with its like
_PLAIN = 0.001  # the p-value of a change that is noted, whether or not it is an alarm
_SINGLE_PRECISION = 2.0**-23
_OVERLAP = 0.8  # the share of a clock's rows that must be in the time that both sides cover
_FLOOD = 0.2  # the share of an identifier's rows beyond which one value is a default


class Finding(NamedTuple):
    """`notes` are of changes that are plain. `cause` is the largest, which an alarm must name."""

    distance: float
    p_value: float
    notes: Sequence[str] = ()
    cause: str = ""

    def note(self, alarm: bool) -> str:
        return "; ".join(filter(None, dict.fromkeys([*self.notes, self.cause * alarm])))


class Margins(NamedTuple):
    """One column on both sides, and the weight of each side's empty cells."""

    a: Ordered
    b: Ordered
    empty: Floats


def number_drift(margins: Margins, dated: bool = False) -> Finding:
    a, b, empty = margins
    both = _without_near_ties(pooled(a, b))
    cuts, counts = _binned(a, b, _cuts(both, min(a.weight, b.weight)))
    bins = np.flatnonzero(counts.any(axis=0))
    counts, edges = counts[:, bins], np.r_[0, both.values.searchsorted(cuts), len(both.values)]
    notes, (shift, spread) = [], trends(counts)
    if shift < _PLAIN and (old := a.quantile(0.5)) != (new := b.quantile(0.5)):
        notes.append(f"median {_apart(old, new, dated)}")
    if spread < _PLAIN and a.quartile_range != b.quartile_range and not dated:
        notes.append(f"quartile range {_apart(a.quartile_range, b.quartile_range)}")

    def named(at: int) -> str:
        values = both.values[edges[bins[at]] : edges[bins[at] + 1]]
        if len(values) == 1 and not dated:
            return f"share of {values[0]:.7g}"
        return f"share from {_apart(values[0], values[-1], dated)}" * (not notes)

    seen = np.array([a.counts(cuts), b.counts(cuts)])[:, bins]
    return _judged(counts, empty, (shift, spread), notes, named, seen)


def label_drift(margins: Margins, labels: Sequence[Label]) -> Finding:
    counts = np.array([label_counts(side, len(labels)) for side in margins[:2]])
    notes = [
        f"{word} labels {listed([labels[int(at)] for at in only], 3)}"
        for word, (has, lacks) in (("new", counts[::-1]), ("lost", counts))
        if len(
            only := sorted(np.flatnonzero((has >= 1e-6) & (lacks == 0)), key=lambda at: -has[at])
        )
    ]
    totals = counts.sum(axis=0)
    common = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals >= _RARE)]
    counts = np.column_stack([counts[:, common], counts[:, totals < _RARE].sum(axis=1)])

    def named(at: int) -> str:
        if at == len(common):
            return "share of rare labels"
        return f"share of {listed([labels[common[at]]])}" * bool(counts[:, at].all())

    return _judged(counts[:, counts.any(axis=0)], margins.empty, (), notes, named)


def clock_drift(margins: Margins, dated: bool) -> Finding:
    """A date or a running number is expected to move on, so only the time in common is compared."""
    a, b, empty = margins
    found = _without_values(
        margins, () if dated else _sentinels(a, b), "date" if dated else "running number"
    )
    if not (a.weight and b.weight) or found.p_value < _PLAIN:
        return found
    # The last value of one side, such as a year, may not have been over yet.
    first, last = max(a.values[0], b.values[0]), min(a.values[-1], b.values[-1])
    for edges in (side.edges for side in (a, b) if isinstance(side, Centroids)):
        edges = edges[(first <= edges) & (edges <= last)]
        first, last = edges.min(initial=last), edges.max(initial=first)
    inside = _between(a, first, last), _between(b, first, last)
    kept = np.array([inside[0].weight / a.weight, inside[1].weight / b.weight])
    return number_drift(Margins(*inside, empty * kept), dated) if kept.min() >= _OVERLAP else found


def identifier_drift(margins: Margins, labelled: bool) -> Finding:
    """Its values are expected to change, and none is shown. One that floods it is a default."""
    defaults = [] if labelled else list(_sentinels(margins.a, margins.b))
    for side in margins[:2]:
        runner_up, top = np.sort(np.r_[0, 0, side.weights])[-2:]
        if top > max(_FLOOD * side.weight, 4 * runner_up, _RARE):
            defaults.append(side.values[side.weights.argmax()])
    return _without_values(margins, defaults, "identifier")


def _without_values(margins: Margins, defaults: Sequence[float], kind: str) -> Finding:
    """From the shares of empty cells and of `defaults` alone."""
    counts = np.array(
        [np.bincount(np.isin(s.values, defaults), s.weights, 2) for s in margins[:2]], float
    )
    names = "share of real values", "share of a default value"
    found = _judged(counts[:, : 1 + bool(defaults)], margins.empty, named=names.__getitem__)
    if found.notes or found.p_value < _PLAIN:
        return found
    return found._replace(notes=[f"{kind}s, so their values are not compared"])


def _sentinels(a: Ordered, b: Ordered) -> tuple[float, ...]:
    both = pooled(a, b)
    return sentinels_of(ValueCounts(both.values, both.weights))


def _between(side: Ordered, first: float, last: float) -> Ordered:
    kept = (first < side.values) & (side.values < last)
    values, weights = side.values[kept], side.weights[kept]
    if isinstance(side, Centroids) and len(values):  # a run that is now at an end lies about it
        return Centroids(values, weights, weights[[0, -1]])
    return Ordered(values, weights)


def _judged(
    counts: Floats,
    empty: Floats,
    trend_tests: Sequence[float] = (),
    notes: Sequence[str] = (),
    named: Callable[[int], str] = lambda at: "",
    seen: Floats | None = None,
) -> Finding:
    """Each test catches what the others miss, and has a share of the chance of a false alarm.

    `named` gives the words for a bin's share, or none if `notes` cover it. `seen` are the counts
    to report, where those that are tested give a profile the benefit of the doubt.
    """
    every = np.column_stack([counts, empty]) if empty.any() else counts
    sizes = every.sum(axis=1)
    if not sizes.all():
        return Finding(1.0, 0.0, ["no values on one side"])
    tests = [(chi_squared(counts), 3.0), (any_bin(every), 2.0)]
    tests += zip(trend_tests, (3.0, 1.0), strict=False)
    gaps = "empty cells {:.1%} to {:.1%}".format(*empty / sizes)
    if empty.any():
        tests.append((any_bin(np.array([sizes - empty, empty]).T), 2.0))
        if tests[-1][0] < 0.01:
            notes = [*notes, gaps]
    p_value = sum(share for _, share in tests) * min(p / share for p, share in tests)
    shares = np.column_stack([counts if seen is None else seen, empty]) / sizes[:, None]
    worst = int(np.ptp(np.sqrt(shares), axis=0).argmax())
    cause = gaps
    if worst < counts.shape[1] and counts.shape[1] > 1:
        cause = (words := named(worst)) and "{}: {:.1%} to {:.1%}".format(words, *shares[:, worst])
    return Finding(hellinger(every), min(p_value, 1.0), notes, cause)


def _without_near_ties(both: Ordered) -> Ordered:
    """With values joined that differ only as float32 or arithmetic makes a rounded one differ."""
    if len(both.values) == 2 and not (both.values % 1).any():
        return both
    for _ in range(2):  # a value may have met both
        gaps = np.diff(both.values, prepend=-np.inf, append=np.inf)
        near = gaps[1:-1] <= _SINGLE_PRECISION * abs(both.values[1:])
        near &= gaps[1:-1] < np.minimum(gaps[:-2], gaps[2:]) / 4
        if not near.any():
            break
        firsts = np.flatnonzero(np.r_[True, ~near])
        both = Ordered(both.values[firsts], np.add.reduceat(both.weights, firsts))
    return both


def _cuts(both: Ordered, smaller: float) -> Floats:
    """Bins of equal weight, then ever thinner ones toward each end. A heavy value has its own."""
    if len(both.values) < 2:
        return np.empty(0)
    count = min(max(round(1.5 * smaller ** (1 / 3)), 4), 200)
    tails = 0.5 ** np.arange(1, 30) / count
    tails = tails[tails * both.weight >= _RARE]
    levels = np.r_[tails, np.arange(1, count) / count, 1 - tails] * both.weight
    places = np.searchsorted(both.reached, levels * (1 + 1e-12))
    heavy = np.flatnonzero(both.weights >= max(_RARE, both.weight / count / 4))
    places = np.unique(np.r_[places, heavy, heavy + 1])
    return both.values[places[(places > 0) & (places < len(both.values))]]


def _binned(a: Ordered, b: Ordered, cuts: Floats) -> tuple[Floats, Floats]:
    """The cuts at which both sides can be counted, and their counts."""
    coarse = [(at, side) for at, side in enumerate((a, b)) if isinstance(side, Centroids)]
    if coarse:
        cuts = coarse[0][1].countable(cuts)
    counts = np.array([a.counts(cuts), b.counts(cuts)])
    for at, side in coarse if a.weight and b.weight else ():
        counts[at] = side.counts_like(cuts, counts[1 - at] / counts[1 - at].sum())
    return cuts, counts


def _apart(old: float, new: float, dated: bool = False) -> str:
    """Both, with enough digits to differ."""
    if dated:
        return f"{date_text(old)} to {date_text(new)}"
    digits = next((n for n in range(2, 15) if f"{old:.{n}g}" != f"{new:.{n}g}"), 15) + 2
    return " to ".join(f"{x:.{max(digits, min(len(f'{abs(x):.0f}'), 9))}g}" for x in (old, new))
