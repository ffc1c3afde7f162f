"""The search for linear rules: least trimmed squares of each column, then stepwise selection."""

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.models.table.rules.base import MOST_RULES
from likely.models.table.rules.linear import Linear
from likely.models.table.rules.linear_form import linear_rule
from likely.models.table.rules.sample import Sample

# A residual below this many spreads is floating-point error.
_EXACT = 1e-9
# The squared t statistic that a term needs.
_TELLING = 20.0
# In spreads. A wilder cell would swamp the residuals, even times a slope that is only rounding.
_WILDEST = 1e9


def find_linear(sample: Sample) -> list[Linear]:
    """Linearly independent rules, each with as few terms as could be found."""
    if len(sample.numbers) < 2:
        return []
    search = _Search(sample)
    found: list[Linear] = []
    seen: set[frozenset[int]] = set()
    basis: dict[int, Floats] = {}  # the rules in echelon form, by their pivot columns
    targets = sample.numbers
    for _ in range(3):
        pool = np.array([column for column in sample.numbers if column not in basis], int)
        relations = [relation for target in targets if (relation := search.relation(target, pool))]
        before = len(found)
        for columns, coefficients in sorted(relations, key=lambda relation: len(relation[0])):
            if frozenset(columns) in seen or len(found) == MOST_RULES:
                continue
            seen.add(frozenset(columns))
            if np.abs(_reduced(sample, columns, coefficients, basis)).max() < 0.01:
                continue
            if rule := linear_rule(sample, columns, coefficients):
                rest = _reduced(sample, list(rule.columns), rule.coefficients, basis)
                pivot = int(np.argmax(np.abs(rest)))
                if abs(rest[pivot]) >= 0.01:
                    basis[pivot] = rest / rest[pivot]
                    found.append(rule)
        # A column that is in two rules showed only the shorter.
        targets = sorted({column for rule in found[before:] for column in rule.columns} - {*basis})
    return found


def _reduced(
    sample: Sample, columns: list[int], coefficients: Floats, basis: dict[int, Floats]
) -> Floats:
    """What is left of a relation, scaled to a largest term of 1, once the known are taken out."""
    vector = np.zeros(len(sample.variables))
    vector[columns] = coefficients * sample.supports.spreads[columns]
    vector /= np.abs(vector).max()
    for pivot, row in basis.items():
        vector -= vector[pivot] * row
    return vector


class _Search:
    """The probe's columns in standard units, and their partial correlations."""

    def __init__(self, sample: Sample) -> None:
        supports, numbers = sample.supports, sample.numbers
        self.spreads = supports.spreads
        standard = (sample.probe - supports.centres) / supports.spreads
        self.cells = np.ascontiguousarray(np.clip(standard, -_WILDEST, _WILDEST))
        self.known = np.ascontiguousarray(~np.isnan(sample.probe.T))
        self.rounding = supports.resolutions / supports.spreads / np.sqrt(12)
        self.most_predictors = int(np.clip(6000 / len(numbers), 12, 80))
        clipped = np.clip(np.nan_to_num(self.cells[:, numbers]), -5, 5)
        covariance = np.cov(clipped, rowvar=False)
        ridge = max(1e-4, (len(numbers) / len(clipped)) ** 2) * (np.diag(covariance) + _EXACT)
        precision = np.linalg.inv(covariance + np.diag(ridge))
        self.relevance = np.zeros((len(self.spreads),) * 2)
        self.relevance[np.ix_(numbers, numbers)] = precision**2 / np.diag(precision)

    def relation(self, target: int, pool: Integers) -> tuple[list[int], Floats] | None:
        """Columns, `target` first, and coefficients that make their sum nearly constant."""
        predictors, rows = self._design(target, pool)
        if not predictors:
            return None
        cells = self.cells[rows]
        inputs, outputs = cells[:, predictors], cells[:, target]
        trimmed = _trimmed_fit(inputs, outputs)
        if trimmed is None:
            return None
        slopes, clean, error = trimmed
        rounding = np.hypot(
            self.rounding[target], np.linalg.norm(slopes * self.rounding[predictors])
        )
        if error > 1.5 * rounding + 1e-5:
            return None
        chosen, slopes = _stepwise(inputs[clean], outputs[clean], error)
        if not chosen:
            return None
        columns = [target, *(predictors[place] for place in chosen)]
        return columns, np.append(1, -slopes) * self.spreads[target] / self.spreads[columns]

    def _design(self, target: int, pool: Integers) -> tuple[list[int], Integers]:
        """The most relevant predictors that leave enough complete rows, and some of those rows."""
        complete = self.known[target]
        enough = min(100, complete.sum() / 2)
        predictors: list[int] = []
        ranked = pool[np.argsort(-self.relevance[target, pool], kind="stable")]
        for column in ranked[ranked != target][: self.most_predictors].tolist():
            fewer = complete & self.known[column]
            if np.count_nonzero(fewer) >= max(enough, 3 * len(predictors) + 8):
                predictors.append(column)
                complete = fewer
        # Trimming would leave nothing but a pile, such as zeros, that has most of the rows.
        piled = self.cells[:, target] == 0
        rows = np.flatnonzero(complete & ~piled)[: 150 + 3 * len(predictors)]
        rows = np.append(rows, np.flatnonzero(complete & piled)[: len(rows)])
        return predictors[: max(len(rows) - 5, 0) // 3], rows


def _trimmed_fit(inputs: Floats, outputs: Floats) -> tuple[Floats, Flags, float] | None:
    """The slopes, the rows that they fit and those rows' error, unless the fit is plainly loose."""
    design = np.column_stack([inputs, np.ones(len(inputs)), outputs])
    # Scaling a row keeps an exact relation, and takes away a wild cell's leverage.
    lengths = np.sqrt(np.einsum("ij,ij->i", design, design))
    design /= lengths[:, None]
    ridge = 1e-11 * np.eye(design.shape[1] - 1)
    kept, size = design, int(0.88 * len(design))
    spread, last = np.std(design[:, -1]), np.inf
    for attempt in range(6):
        gram = kept.T @ kept
        slopes = np.linalg.solve(gram[:-1, :-1] + ridge, gram[:-1, -1])
        residuals = np.abs(design[:, -1] - design[:, :-1] @ slopes)
        best = np.argpartition(residuals, size)[:size]
        loss = np.linalg.norm(residuals[best]) / np.sqrt(size)
        if loss > spread * (0.15 if attempt else 0.4):
            return None
        if loss > 0.8 * last or loss < _EXACT:
            break
        kept, last = design[best], loss
    residuals *= lengths
    error = float(np.linalg.norm(residuals[best]) / np.sqrt(size - len(slopes)))
    return slopes[:-1], residuals <= 6 * error + 1e-7, error


def _stepwise(inputs: Floats, outputs: Floats, error: float) -> tuple[list[int], Floats]:
    """The few inputs that fit about as well as all did with this `error`, and their slopes."""
    count = len(outputs)
    usable = np.count_nonzero(inputs, axis=0) >= 3  # a rarer column would only absorb a slip
    inputs, outputs = (inputs - inputs.mean(axis=0)) * usable, outputs - outputs.mean()
    rest, residuals = inputs.copy(), outputs.copy()
    chosen: list[int] = []
    while (squares := residuals @ residuals) > count * _EXACT**2:
        norms = np.einsum("ij,ij->j", rest, rest)
        gains = (residuals @ rest) ** 2 / np.where(norms > count * 1e-14, norms, np.inf)
        best = int(np.argmax(gains))
        close = squares < count * (2 * error) ** 2
        if gains[best] == 0 or (close and gains[best] * count < _TELLING * (squares - gains[best])):
            break
        chosen.append(best)
        direction = rest[:, best] / np.sqrt(norms[best])
        residuals -= direction * (direction @ residuals)
        rest -= np.outer(direction, direction @ rest)
    variance = max(squares / max(count - len(chosen) - 1, 1), _EXACT**2)
    while chosen:
        inverse = np.linalg.pinv(inputs[:, chosen])
        slopes = inverse @ outputs
        telling = slopes**2 / (variance * np.einsum("ij,ij->i", inverse, inverse))
        if telling.min() >= _TELLING:
            return chosen, slopes
        chosen = [chosen[place] for place in np.flatnonzero(telling > max(telling.min(), 0.01))]
    return [], np.empty(0)
