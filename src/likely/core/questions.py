"""The tables of `score`, `assign`, `predict` and `impute` for one block, from any predictor."""

from typing import Any

import numpy as np

from likely.arrays import Integers
from likely.core.forms import Form
from likely.core.predictor import Given, NamedArrays, Predictor
from likely.core.ranges import accepted, checked_range, is_range, too_rare
from likely.data.block import Block
from likely.errors import DataError
from likely.kernels.finishing import likeliest

_MOST_CELLS = 2**22  # of a table of probabilities


def score(predictor: Predictor, block: Block, level: float, explain: bool = True) -> NamedArrays:
    """Without `explain`, the reasons are blank, read-only and take no memory."""
    tail = predictor.tail(block)
    outlier = tail.probability < level
    scores = {
        "log_density": tail.log_density,
        "tail_probability": tail.probability,
        "outlier": outlier,
    }
    scores |= _no_reasons(predictor, len(block), np.full if explain else _repeated)
    if explain and predictor.reasons and len(odd := np.flatnonzero(outlier)):
        for name, values in reasons(predictor, block.take(odd), level).items():
            scores[name][odd] = values
    return scores | dict(tail.more)


def reasons(predictor: Predictor, outliers: Block, level: float) -> NamedArrays:
    """Each outlier's `reason` and `expected`."""
    found = _no_reasons(predictor, len(outliers), np.full)
    rows = np.flatnonzero((outliers.cells == outliers.cells).any(axis=1))
    if len(rows):
        columns, expected = predictor.oddest(outliers.take(rows), level)
        found["reason"][rows] = np.array(predictor.names, dtype=object)[columns]
        for at in np.unique(columns).tolist():
            chosen = (columns == at) & ~np.isnan(expected)
            found["expected"][rows[chosen]] = predictor.written(expected[chosen], at)
    return found


def assign(predictor: Predictor, block: Block, probabilities: bool) -> NamedArrays:
    numbers = predictor.component_numbers
    if len(block) > (most := 1 + _MOST_CELLS // max(len(numbers), 1)):
        return _joined([assign(predictor, piece, probabilities) for piece in block.blocks(most)])
    responsibilities = predictor.responsibilities(block)
    best, probability = likeliest(responsibilities)
    answers = {"component": numbers[best], "probability": probability}
    if probabilities:
        each = zip(numbers.tolist(), responsibilities.T, strict=True)
        answers |= {f"component_{number}": values for number, values in each}
    return answers


def predict(
    predictor: Predictor, block: Block, column: int, level: float, probabilities: bool, form: Form
) -> NamedArrays:
    if column in predictor.labels:
        return _predicted_labels(predictor, block, column, probabilities, form)
    if probabilities:
        name = predictor.names[column]
        raise DataError(f"probabilities is for labels, and {name!r} is a number.")
    conditional = predictor.conditional(block, column)
    cells = conditional.mean(), *conditional.interval(level)
    named = zip(("prediction", "lower", "upper"), cells, strict=True)
    return {name: predictor.written(values, column) for name, values in named}


def impute(predictor: Predictor, block: Block, rng: np.random.Generator | None) -> NamedArrays:
    return predictor.columns(predictor.fill(block, rng))


def sample(
    predictor: Predictor, n: int, given: Given, rng: np.random.Generator, gaps: bool
) -> NamedArrays:
    draw, names = predictor.draw_with_gaps if gaps else predictor.draw, predictor.names
    ranged = [at for at, value in given.items() if is_range(value) and at not in predictor.labels]
    if predictor.takes_ranges or not ranged:
        return draw(n, given, rng)
    rest = {at: value for at, value in given.items() if at not in ranged}
    ends = {at: tuple(predictor.read(end, at) for end in given[at]) for at in ranged}
    ranges = {at: checked_range(own, names[at]) for at, own in ends.items()}
    parts: list[NamedArrays] = []

    def within(count: int) -> Integers:
        drawn, kept = draw(count, rest, rng), np.ones(count, bool)
        for at, (low, high) in ranges.items():
            if (x := drawn.get(names[at])) is None or x.ndim != 1:
                raise DataError(f"This model takes one value of {names[at]!r}, and not a range.")
            if ends[at] != given[at]:  # dates
                x = np.array([predictor.read(value, at) for value in x.tolist()], float)
            kept &= (low <= x) & (x <= high)
        parts.append({name: values[kept] for name, values in drawn.items()})
        return np.flatnonzero(kept)

    if accepted(within, n) is None:
        raise too_rare([names[at] for at in given])
    return {name: np.concatenate([part[name] for part in parts])[:n] for name in parts[0]}


def _predicted_labels(
    predictor: Predictor, block: Block, column: int, every: bool, form: Form
) -> NamedArrays:
    if len(block) > (most := 1 + _MOST_CELLS // len(predictor.labels[column])):
        pieces = block.blocks(most)
        return _joined(
            [_predicted_labels(predictor, piece, column, every, form) for piece in pieces]
        )
    table = predictor.probabilities(block, column)
    best, probability = likeliest(table)
    answers = {
        "prediction": form.spelled(predictor.written(best, column)),
        "probability": probability,
    }
    if every:
        spelled = dict(form.spellings)
        for label, values in zip(map(str, predictor.labels[column]), table.T, strict=True):
            name = f"probability_{label}" if label in answers else spelled.get(label, label)
            answers[name] = values
    return answers


def _joined(pieces: list[NamedArrays]) -> NamedArrays:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _no_reasons(predictor: Predictor, count: int, blank: Any) -> NamedArrays:
    if not predictor.reasons:
        return {}
    nothing = np.nan if predictor.expects_numbers else None
    return {"reason": blank(count, None), "expected": blank(count, nothing)}


def _repeated(count: int, value: Any) -> Any:
    return np.broadcast_to(np.array(value), count)
