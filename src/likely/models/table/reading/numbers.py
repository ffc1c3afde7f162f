"""Reading a column of numbers: its sentinels, piles, levels, step, scale and bounds."""

import re

import numpy as np

from likely.arrays import Flags, Floats
from likely.models.table.columns.bodies import (
    MOST_LEVELS,
    NO_LOWER,
    NO_UPPER,
    Body,
    Bound,
    Continuous,
    Levels,
)
from likely.models.table.columns.counts import ValueCounts, unseen_probability
from likely.models.table.columns.extremes import ends_of
from likely.models.table.columns.labels import change_probability
from likely.models.table.columns.number import Number
from likely.models.table.columns.steps import Step, step_of, usual_step
from likely.models.table.columns.transform import Transform, likeliest_transform

MOST_PILES = 8
_FEWEST_PILED, _FEWEST_SENTINELS = 5, 3  # rows
_LEAST_PILE, _ALWAYS_A_PILE, _DOMINANT = 0.015, 0.12, 0.6  # shares of the column
_LEAST_HEAP = 0.04
_FEW_LEVELS, _CROWDED, _MOST_UNSEEN = 8, 0.15, 0.03
_CODE = re.compile(r"9+[78]?(\.9+)?|(7{3,}|8{3,})|32767|65535|2147483647|1e\+[23]\d")
_NEGATIVE_CODE = re.compile(r"[12]0+|999\.25|32768|2147483648|77|88")
_NATURAL_TOPS = 1.0, 100.0


def read_number(seen: ValueCounts, sentinels: tuple[float, ...], clock: bool) -> Number:
    """The type of a column with these values, none of which is a sentinel."""
    piled = _piles(seen)
    if np.count_nonzero(~piled) < 2:
        lone = len(seen.values) == 1
        novelty = change_probability(seen.total) if lone else unseen_probability(seen.counts)
        return Number(None, tuple(seen.values.tolist()), sentinels, clock, novelty)
    piles = tuple(seen.values[piled].tolist())
    return Number(_body(seen, piled, clock), piles, sentinels, clock)


def sentinels_of(seen: ValueCounts) -> tuple[float, ...]:
    """The piles far outside the other values, at a number that people use for "unknown"."""
    values, found = seen.values, list[float]()
    for side in (-1, 1):
        inward = values[::-side].tolist()
        codes = 0  # there may be several, such as 98 for "refused" and 99 for "not asked"
        while codes < min(4, len(values) - 2) and is_code(inward[codes]):
            codes += 1
        for count in range(codes, 0, -1):
            outer = np.isin(values, inward[:count])
            rest = seen.where(~outer & ~np.isin(values, found))
            if seen.counts[outer].sum() >= _FEWEST_SENTINELS and _is_far(inward[count - 1], rest):
                found += inward[:count]
                break
    return tuple(sorted(found))


def is_code(value: float) -> bool:
    text = f"{abs(value):.10g}" if value % 1 == 0 else f"{abs(value):.7g}"
    return bool(_CODE.fullmatch(text) or (value < 0 and _NEGATIVE_CODE.fullmatch(text)))


def _is_far(code: float, rest: ValueCounts) -> bool:
    if len(rest.values) < 2:
        return False
    low, high = rest.values[[0, -1]]
    gap = max(low - code, code - high)
    if code < 0 <= low or code <= min(-99, 10 * low):  # its sign all but sets it apart
        return bool(gap > 2 * np.median(np.diff(rest.values)) or code <= -99)
    others = rest.values[rest.values > -99] if code > 0 and high > 0 else rest.values
    return bool(len(others) > 1 and gap > max(0.5 * np.ptp(others), 2 * np.diff(others).max()))


def _has_levels(seen: ValueCounts) -> bool:
    """Whether the values are so few, and repeat so often, that the next will be one of them."""
    count = len(seen.values)
    if count <= _FEW_LEVELS and seen.total >= 4 * count:
        return True
    if count > MOST_LEVELS:
        return False
    # The thin tail of counts is better left open, unless one of them is too common to blur.
    open_ended = _are_counts(seen) and (
        seen.counts.max() < _CROWDED * seen.total or np.ptp(seen.values) >= 2 * MOST_LEVELS
    )
    most_unseen = min(_MOST_UNSEEN, 3 / seen.total) if open_ended else _MOST_UNSEEN
    return unseen_probability(seen.counts) < most_unseen


def _are_counts(seen: ValueCounts) -> bool:
    return seen.whole and bool(np.median(np.diff(seen.values)) == 1)


def _with_gaps_filled(seen: ValueCounts, piles: Floats) -> ValueCounts:
    """Counts, with a little weight for each one that a thin tail happens to skip."""
    if not _are_counts(seen) or np.ptp(seen.values) >= 2 * MOST_LEVELS:
        return seen
    skipped = np.setdiff1d(np.arange(seen.values[0], seen.values[-1]), np.r_[seen.values, piles])
    places = seen.values.searchsorted(skipped)
    skipped = skipped[np.minimum(seen.counts[places - 1], seen.counts[places]) < 3]
    weights = np.full(len(skipped), 1 / (len(skipped) + 2))
    return ValueCounts.of(np.r_[seen.values, skipped], np.r_[seen.counts, weights])


def _piles(seen: ValueCounts) -> Flags:
    """The values that are far commoner than those around them."""
    counts, total = seen.counts, seen.total
    if len(counts) <= 2:
        return np.ones(len(counts), bool)
    padded = np.pad(counts, 3, constant_values=np.nan)
    around = np.lib.stride_tricks.sliding_window_view(padded, 7)[:, [0, 1, 2, 4, 5, 6]]
    common = np.flatnonzero(counts >= max(_FEWEST_PILED, _LEAST_PILE * total))
    count, beside = counts[common], np.fmax(np.nanmax(around[common, 2:4], axis=1), 1)
    ends = (common == 0) | (common == len(counts) - 1)
    if _has_levels(seen):  # they keep their order, unless one stands apart from it
        apart = (count > 6 * beside) & (count > _DOMINANT * total)
    else:
        usual = np.fmax(np.nanmean(around[common], axis=1), 1)
        apart = (count > 2.5 * beside) & (count > 3 * usual + 4 * np.sqrt(usual))
        apart &= count > _LEAST_HEAP * total  # a pile has no order, which a small one is not worth
        # Rounding spreads a value's rows over the steps beside it, if there are such values.
        gaps = np.diff(seen.values, prepend=-np.inf, append=np.inf)
        adjacent = np.minimum(gaps[common], gaps[common + 1]) < 1.5 * step_of(seen.values).size
        apart |= (count > _ALWAYS_A_PILE * total) & (
            count > adjacent * (1.5 * beside + 2 * count**0.5)
        )
        apart |= ends & (count > 2 * beside + 3 * np.sqrt(beside))  # a floor or a cap
    outer_gaps = np.diff(seen.values)[np.where(common, -1, 0)]
    apart |= ends & (outer_gaps > 0.75 * np.ptp(seen.values))  # far from all the rest
    piled = np.zeros(len(counts), bool)
    piled[common[apart][np.argsort(-count[apart], kind="stable")[:MOST_PILES]]] = True
    return piled


def _body(every: ValueCounts, piled: Flags, clock: bool) -> Body:
    seen = every.where(~piled)
    step = usual_step(*seen)
    transform = Transform() if clock else likeliest_transform(*seen, step.size)
    if _has_levels(seen) and (not clock or len(seen.values) <= _FEW_LEVELS):
        return Levels(transform, *_with_gaps_filled(seen, every.values[piled]))
    low, high = seen.values[[0, -1]].tolist()
    lower, upper = Bound(low), Bound(high)  # a clock's, which yield to a trend
    if not clock:
        least, most = every.values[[0, -1]].tolist()
        tops = [top for top in _NATURAL_TOPS if least >= 0 and 0.9 * top < most <= top]
        lower = _bound(every, piled, step, 0.0 if least >= 0 else None, 1)
        upper = _bound(every, piled, step, 0.0 if most <= 0 else next(iter(tops), None), -1)
    if transform == Transform("log") and lower.value <= 0:  # no draw may be rounded to 0
        lower = Bound(float(step.ceiled(np.array(step.size / 2))))
    lower = lower._replace(value=min(lower.value, low))
    upper = upper._replace(value=max(upper.value, high))
    ends = step.rounded(ends_of(*seen, transform, 1 if clock else 2))
    low, high = np.clip(ends, lower.value, upper.value).tolist()
    return Continuous(transform, low, high, 1 / (every.total + 1) ** 2, step, lower, upper)


def _bound(
    seen: ValueCounts, piled: Flags, step: Step, natural: float | None, inward: int
) -> Bound:
    """An end that the data press on, or else the `natural` one that none has passed.

    `inward` is 1 for the lower end, and -1 for the upper.
    """
    (last, second), counts = seen.values[::inward][:2].tolist(), seen.counts[::inward]
    within = step.ceiled if inward > 0 else step.floored
    if piled[::inward][0]:  # the body stops just short of it
        return Bound(float(within(np.array(last + inward * step.size / 2))), True)
    # Rare in a tail, but as common as any other where the values stop short.
    crowded = counts[0] >= max(10, np.median(counts[:10]) / 2, np.median(counts) / 2)
    if crowded and abs(second - last) < 1.5 * step.size:
        return Bound(last, True)
    if natural is None:
        return NO_LOWER if inward > 0 else NO_UPPER
    return Bound(float(within(np.array(natural))), bool(natural == last and counts[0] >= 3))
