"""From a fitted relation to a linear rule as a person would write it, tested on every row."""

import math

import numpy as np

from likely.arrays import Flags, Floats
from likely.models.table.rules.base import are_slips, beyond_chance
from likely.models.table.rules.linear import Linear
from likely.models.table.rules.sample import Sample


def linear_rule(sample: Sample, columns: list[int], coefficients: Floats) -> Linear | None:
    """The rule near this relation, whose first coefficient is 1, if one holds beyond chance."""
    columns, coefficients = _with_rare_terms(sample, columns, coefficients)
    cells, weights = sample.complete(columns)
    fitted = _inliers(sample, columns, cells @ coefficients)
    if fitted.sum() < len(columns) + 1 or weights[fitted].sum() < 0.9 * weights.sum():
        return None
    coefficients, doubts = _refitted(cells[fitted], weights[fitted])
    if not doubts.max() < 0.1:
        return None
    best: Linear | None = None
    for errors in (4, 1, 0.1):  # more digits only if fewer leave exceptions
        order, factors = _readable(columns, coefficients, doubts * errors)
        ordered = [columns[place] for place in order]
        rule = _counted(sample, ordered, factors, cells[:, order], weights, fitted)
        if rule and (best is None or rule.exceptions < best.exceptions):
            best = rule
        if _is_plain(factors) or (best and best.exceptions <= weights[~fitted].sum()):
            break
    return best if best and _is_telling(sample, best) else None


def _inliers(sample: Sample, columns: list[int], sums: Floats) -> Flags:
    errors = np.abs(sums - np.median(sums))
    typical = np.partition(errors, int(0.85 * len(errors)))[int(0.85 * len(errors))]
    return errors <= 4 * typical + 1e-7 * sample.supports.spreads[columns[0]]


def _with_rare_terms(
    sample: Sample, columns: list[int], coefficients: Floats
) -> tuple[list[int], Floats]:
    """Add any term that is so seldom other than 0 that its rows were trimmed as slips."""
    while True:
        sums = sample.values[:, columns] @ coefficients
        rows = np.flatnonzero(~np.isnan(sums))
        fitted = _inliers(sample, columns, sums[rows])
        good, bad = rows[fitted][:1000], rows[~fitted][:200]
        errors = sums[bad] - np.median(sums[good])
        zeros = (sample.values[good] == 0).mean(axis=0) > 0.98
        for column in (c for c in sample.numbers if zeros[c] and c not in columns):
            used = np.abs(sample.values[bad, column]) > 0
            if used.sum() >= 3:
                ratios = errors[used] / sample.values[bad[used], column]
                ratio = np.median(ratios)
                if np.mean(np.abs(ratios - ratio) < 0.05 * abs(ratio)) > 0.75:
                    columns, coefficients = [*columns, column], np.append(coefficients, -ratio)
                    break
        else:
            return columns, coefficients


def _refitted(cells: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The coefficients by least squares, and their relative errors."""
    centred = (cells - np.average(cells, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    lengths = np.linalg.norm(centred, axis=0)
    if not lengths.all():
        return np.ones(len(lengths)), np.ones(len(lengths))
    centred /= lengths
    inverse = np.linalg.pinv(centred[:, 1:])
    slopes = inverse @ centred[:, 0]
    squares = np.sum((centred[:, 0] - centred[:, 1:] @ slopes) ** 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        noise = squares * np.sum(inverse**2, axis=1) / slopes**2
    # A standard error, and the attenuation that comes of rounded inputs.
    doubts = np.sqrt(noise / weights.sum()) + noise / 2 + 1e-9
    return np.append(1, -slopes * lengths[0] / lengths[1:]), np.append(0, doubts)


def _simplest(number: float, slack: float) -> tuple[float, float]:
    """The number within `slack` that has the fewest digits, or whose reciprocal has, and a cost."""
    for simple in (0.0, math.copysign(1, number)):
        if abs(number - simple) <= slack:
            return simple, 0
    for digits in range(1, 16):
        direct, reciprocal = float(f"{number:.{digits}g}"), float(f"{1 / number:.{digits}g}")
        if abs(direct - number) <= slack:
            return direct, digits
        if reciprocal == round(reciprocal) and abs(1 / reciprocal - number) <= slack:
            return 1 / reciprocal, digits + 0.5
    return number, 16


def _readable(columns: list[int], coefficients: Floats, doubts: Floats) -> tuple[list[int], Floats]:
    """An order of the terms and simple coefficients, with the fewest minus signs and digits."""
    forms = []
    minus_signs = [np.sum(coefficients * factor > 0) for factor in coefficients]
    for first in np.flatnonzero(minus_signs == np.min(minus_signs)).tolist():
        order = sorted(range(len(columns)), key=lambda place: (place != first, columns[place]))
        factors = coefficients[order] / coefficients[first]
        slacks = np.abs(factors) * (doubts[order] + doubts[first])
        simple, costs = zip(*map(_simplest, factors.tolist(), slacks.tolist()), strict=True)
        forms.append((sum(costs), -columns[first], order, simple))
    *_, order, simple = min(forms)
    return order, np.array(simple)


def _counted(
    sample: Sample,
    columns: list[int],
    factors: Floats,
    cells: Floats,
    weights: Floats,
    fitted: Flags,
) -> Linear | None:
    """The rule with the least tolerance that rounding calls for, unless it is too often broken."""
    supports, rows = sample.supports, weights.sum()
    halves = np.abs(factors) * supports.resolutions[columns] / 2
    sums = cells @ factors
    mean = np.average(sums[fitted], weights=weights[fitted])
    spread = np.sqrt(np.average((sums[fitted] - mean) ** 2, weights=weights[fitted]))
    floor = max(halves.min() / 100, halves[supports.steps[columns] == 0].sum())
    floor += 1e-14 * np.abs(factors) @ np.abs(supports.centres[columns])
    slack = max(floor / 10, spread * max(0.2, 3 / math.sqrt(rows)))
    constant = _simplest(float(mean), slack)[0]
    errors = np.abs(sums - constant)

    # Beside coarse columns, any trend would pass for a relation that was rounded.
    largest = np.max(np.abs(factors) * supports.spreads[columns])
    limit = largest * (0.25 if _is_plain(factors) else 0.05)
    roundings = 1.1 * np.unique(np.append(halves, halves.sum()))
    if len(columns) == 2 and _is_plain(factors):  # a copy differs only if it has a coarser step
        roundings = roundings[1:-1]
    tolerances = [floor, *roundings[(roundings > floor) & (roundings <= limit)]]
    counts = np.array([weights[errors > tolerance].sum() for tolerance in tolerances])
    chosen = int(np.argmax(counts <= 1.2 * counts[-1]))
    tolerance, exceptions = tolerances[chosen], counts[chosen]
    near_misses = exceptions - weights[errors > 2 * tolerance].sum()
    if not are_slips(exceptions, rows) or near_misses > max(0.002 * rows, exceptions / 4):
        return None
    return Linear(
        columns=tuple(columns),
        statement=_statement(sample, columns, factors, constant, tolerance),
        rows=float(rows),
        exceptions=float(exceptions),
        coefficients=factors,
        constant=constant,
        tolerance=float(tolerance),
    )


def _is_plain(factors: Floats) -> bool:
    return bool(np.all(np.abs(factors) == 1))


def _is_telling(sample: Sample, rule: Linear) -> bool:
    """Whether the rule fails, beyond chance, when a column is taken from other rows."""
    cells = sample.probe[:, rule.columns]
    cells = cells[np.abs(rule.residuals(sample.probe)) <= rule.tolerance]
    if len(cells) == 0:
        return False
    shifts = (np.roll(cells, 1, axis=0) - cells) * rule.coefficients
    chance = np.sort(np.mean(np.abs(shifts) > 2 * rule.tolerance, axis=0))[-2]
    size = len(rule.columns)
    tried = float(math.comb(len(sample.numbers), size))
    if _is_plain(rule.coefficients):
        trials, tried = rule.rows - 1, tried * 2 ** (size - 1)
    else:  # any `size` points lie on a plane, however often they are repeated
        points = np.unique(cells @ np.sqrt(np.arange(2, size + 2) * np.pi))
        trials = min(len(points), rule.rows) - size
    if not are_slips(rule.exceptions, rule.rows, chance):
        return False
    return beyond_chance(rule.exceptions * trials / rule.rows, trials, chance, tried)


def _statement(
    sample: Sample, columns: list[int], factors: Floats, constant: float, tolerance: float
) -> str:
    terms = [(factor, sample.name(column)) for column, factor in zip(columns, factors, strict=True)]
    if len(terms) > 2 and (factors > 0).all():
        equation = f"{_written([*terms[1:], terms[0]])} = {constant:.12g}"
    else:
        right = [(-factor, name) for factor, name in terms[1:]] + [(constant, "")]
        equation = f"{terms[0][1]} = {_written(right)}"
    rounded = tolerance >= sample.supports.steps[columns[0]] > 0
    return f"{equation}, to within {tolerance:.2g}" if rounded else equation


def _written(terms: list[tuple[float, str]]) -> str:
    """A sum of factors times names, with what is added before what is taken away."""
    text = ""
    for factor, name in sorted((term for term in terms if term[0]), key=lambda term: term[0] < 0):
        size = abs(factor)
        times, over = f"{size:.12g}", f"{1 / size:.12g}"
        if not name:
            term = times
        elif size == 1:
            term = name
        else:
            term = (
                f"{name} / {over}"
                if len(times) > len(over) + (size >= 0.01) * 5
                else f"{times} * {name}"
            )
        text += f" {'-' if factor < 0 else '+'} {term}"
    return text[3:] if text.startswith(" +") else f"-{text[3:]}"
