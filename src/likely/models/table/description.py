"""The table model in plain terms, on one screen."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.models.table.columns.base import ColumnType
from likely.models.table.columns.bodies import Levels
from likely.models.table.columns.date import Date
from likely.models.table.columns.labels import Labels
from likely.models.table.columns.number import Number
from likely.models.table.encoding import Encoding
from likely.models.table.ensemble import Ensemble
from likely.models.table.latent import LatentMixture
from likely.models.table.ruled import Ruled
from likely.models.table.rules.applicability import Applicability
from likely.outlines import Outline, Sheet, counted, shortened

_MOST_COLUMNS, _MOST_RULES, _MOST_GROUPS, _MOST_MARKS = 12, 4, 6, 4
_WIDTH = 96
_LEAST_TELLING = 0.1  # a divergence, in nats
_MEANING = (
    "A range holds the middle 80% of its group, and a value is followed by its share of the group."
)
_PHASES = {
    "season": ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
    "weekday": [
        "Mondays",
        "Tuesdays",
        "Wednesdays",
        "Thursdays",
        "Fridays",
        "Saturdays",
        "Sundays",
    ],
    "time of day": [f"{hour}:00" for hour in range(24)],
}


class _Mark(NamedTuple):
    """What sets a group apart in one column, and by how much."""

    divergence: float
    words: str


def described(names: Sequence[str], ruled: Ruled, ensemble: Ensemble) -> Outline:
    outline: Outline = [_columns(names, ruled.encoding.columns)]
    if rules := [f"  {shortened(rule, _WIDTH)}" for rule in ruled.rules]:
        hidden = len(rules) - _MOST_RULES
        outline += ["", "Rules:", *rules[:_MOST_RULES]]
        outline += [f"  and {hidden:,} more, in model.rules"] if hidden > 0 else []
    return [*outline, "", *_groups(names, ruled.encoding, ensemble.groups)]


def notes(names: Sequence[str], ruled: Ruled, ensemble: Ensemble) -> tuple[str, ...]:
    found, coded = [], {}
    for name, column in zip(names, ruled.encoding.columns, strict=True):
        if codes := column.sentinels:
            coded[name] = " and ".join(map(column.shown, codes))
    if coded:
        told = [f"{codes} in {shortened(name, 24)}" for name, codes in coded.items()]
        found.append(f"Read as missing, since far from the rest: {_listed(told, _WIDTH - 42)}.")
        if numbers := [
            n for n in coded if isinstance(ruled.encoding.columns[names.index(n)], Number)
        ]:
            found.append(f"To keep such values, fit lk.table(types={{{numbers[0]!r}: 'number'}}).")
    absent = {
        names[rule.columns[0]]: None for rule in ruled.rules if isinstance(rule, Applicability)
    }
    if absent:
        found.append(f"Left empty where they do not apply: {_listed(list(absent), _WIDTH - 37)}.")
    best = ensemble.best
    background = best.weights[ensemble.group_count :].sum()
    if background * best.weight >= 1:
        found.append(f"About {background:.1%} of the rows fit no group.")
    return tuple(found)


def _columns(names: Sequence[str], columns: Sequence[ColumnType]) -> Sheet:
    """A line for each column, or in a wide table, for each way of reading them."""
    if len(names) <= _MOST_COLUMNS:
        pairs = zip(names, columns, strict=True)
        return _flush_left(
            [["column", "read as"], *([shortened(n, 28), c.described()] for n, c in pairs)]
        )
    readings: dict[str, list[str]] = {}
    for name, column in zip(names, columns, strict=True):
        readings.setdefault(_briefly(column), []).append(shortened(name, 24))
    width, table = _WIDTH - 3 - max(map(len, readings)), [["read as", "columns"]]
    for most in range(_MOST_COLUMNS, 0, -1):  # lines for each reading
        lines = {how: list(_wrapped(some, width, most)) for how, some in readings.items()}
        if sum(map(len, lines.values())) <= _MOST_COLUMNS + 4:
            break
    for how, texts in lines.items():
        table += [["" if at else how, text] for at, text in enumerate(texts)]
    return _flush_left(table)


def _wrapped(words: list[str], width: int, most: int) -> Iterator[str]:
    for _ in range(most - 1):
        count = int(np.searchsorted(np.cumsum([len(word) + 2 for word in words]), width + 2))
        if count >= len(words):
            break
        yield ", ".join(words[:count]) + ","
        words = words[count:]
    yield _listed(words, width)


def _briefly(column: ColumnType) -> str:
    if not isinstance(column, Number) or column.kind == "constant":
        return f"{column.kind}s"
    if column.clock:
        return "running numbers"
    if column.body and column.piles:
        return "numbers, often 0" if column.piles == (0,) else "numbers with piles"
    if not column.body or isinstance(column.body, Levels):
        return "ordered values"
    curved = {"linear": "", "log": ", log scale", "asinh": ", heavy tails"}
    return f"numbers{curved[column.body.transform.kind]}"


def _groups(names: Sequence[str], encoding: Encoding, groups: LatentMixture) -> Outline:
    count = len(groups.weights)
    if count == 1:
        return ["The rows form one group."]
    table = [["group", "share", "what sets it apart, most telling first"]]
    for group in np.argsort(-groups.weights, kind="stable")[:_MOST_GROUPS].tolist():
        marks = [
            max(found)
            for at, name in enumerate(names)
            if (found := list(_marks(shortened(name, 24), at, encoding, groups, group)))
        ]
        marks = sorted(marks, reverse=True)[:_MOST_MARKS]
        words = [
            mark.words for mark in marks if mark.divergence > _LEAST_TELLING or mark is marks[0]
        ]
        while words[1:] and len("; ".join(words)) > _WIDTH - 16:
            words.pop()
        table.append([str(group), f"{groups.weights[group]:.0%}".rjust(5), "; ".join(words)])
    rest = np.sort(groups.weights)[:-_MOST_GROUPS]
    more = [f"and {counted(len(rest), 'smaller group')}, with {rest.sum():.0%} of the rows"]
    return [_flush_left(table, _MEANING), *more[: len(rest)]]


def _marks(
    name: str, at: int, encoding: Encoding, groups: LatentMixture, group: int
) -> Iterator[_Mark]:
    """By the Kullback-Leibler divergence of each of a column's latent variables."""
    column, unpiled = encoding.columns[at], np.ones(len(groups.weights))
    for which, place in enumerate(encoding.states[at]):
        shares, overall = groups.label(place)[group], groups.weights @ groups.label(place)
        terms = shares * np.log(shares / overall)
        if words := _state(column, which, int(terms.argmax())):
            yield _Mark(float(terms.sum()), f"{name} {words} ({shares[terms.argmax()]:.0%})")
        if isinstance(column, Number):
            unpiled = groups.label(place)[:, -1]
    if (body := column.body) and unpiled[group] > 0.5:
        weights, _, locations, scales = every = groups.number(encoding.numbers[at], unpiled)
        variance = weights @ (scales**2 + (locations - every.mean) ** 2)
        ratio = scales[group] ** 2 / variance
        divergence = (
            (locations[group] - every.mean) ** 2 / variance + ratio - 1 - np.log(ratio)
        ) / 2
        middle = groups.take([group]).number(encoding.numbers[at]).quantiles(np.array([0.1, 0.9]))
        ends = np.clip(body.quantiles_at(middle, locations[[group]]), body.low, body.high)
        yield _Mark(
            min(divergence, -np.log(groups.weights[group])) - 1e-3 / (1 + divergence),
            f"{name} {_range(column, ends)}",
        )


def _state(column: ColumnType, which: int, state: int) -> str:
    """What one state of a latent label says, if that can be put in a word."""
    if isinstance(column, Labels):
        codes = np.flatnonzero(column.states == state)
        return column.shown(codes[0]) if len(codes) == 1 else "rare"
    if isinstance(column, Date) and column.cycles:
        return _PHASES[column.cycles[which]][state]
    piles = column.piles
    if state < len(piles):
        return column.shown(piles[state])
    return f"not {column.shown(piles[0])}" if len(piles) == 1 else ""


def _range(column: ColumnType, ends: Floats) -> str:
    low, high = ends.tolist()
    if isinstance(column, Number) and low < high:  # two digits of the range's width
        decimals = 1 - int(np.floor(np.log10(high - low)))
        low, high = round(low, decimals) + 0.0, round(high, decimals) + 0.0
    return " to ".join(dict.fromkeys(map(column.shown, (low, high))))


def _listed(words: Sequence[str], width: int) -> str:
    """As many as fit in the width."""
    for count in range(min(len(words), width), 0, -1):
        text = ", ".join(words[:count]) + f" and {len(words) - count:,} more" * (count < len(words))
        if len(text) <= width:
            break
    return text


def _flush_left(table: list[list[str]], meaning: str = "") -> Sheet:
    """With the last column's text against its left edge."""
    width = max(len(row[-1]) for row in table)
    return Sheet([[*row[:-1], row[-1].ljust(width)] for row in table], meaning=meaning)
