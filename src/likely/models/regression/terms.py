"""How a regression's columns become terms: 1, each number, and an indicator for each label."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Label
from likely.checks import Verdicts, all_equal, are_labels
from likely.data.block import Block
from likely.data.cells.labels import Vocabulary, label_key
from likely.data.sources.source import position_of
from likely.distributions.label_codes import encoded
from likely.errors import DataError, listed
from likely.registry import saveable
from likely.summaries.triangle import Triangle

# A column's position and None, or its position and one of its labels.
Key = tuple[int, Any]
ONE: Key = (-1, None)

_MOST_LABELS = 2000
_DETERMINED = 5e13  # how much larger than its remainder a combination of columns may be


@saveable
class Terms(NamedTuple):
    """The model's columns, with the positions of the target and of the predictors.

    `labels` has each label predictor's labels, of which the first is the baseline. `pooled` has the
    positions of any columns that only give pooled intercepts.
    """

    columns: tuple[str, ...]
    target: int
    predictors: tuple[int, ...]
    labels: dict[int, tuple[Label, ...]]
    pooled: tuple[int, ...] = ()

    def keys(self, baseline: bool = False) -> tuple[Key, ...]:
        """The terms, and last the target."""
        keys, first = [ONE], 0 if baseline else 1
        for at in self.predictors:
            if at in self.labels:
                keys += [(at, label) for label in self.labels[at][first:]]
            else:
                keys.append((at, None))
        return (*keys, (self.target, None))

    @property
    def names(self) -> list[str]:
        """Of the coefficients."""
        names = ["intercept"]
        for at, label in self.keys()[1:-1]:
            names.append(self.columns[at] if label is None else f"{self.columns[at]}[{label}]")
        return names

    @property
    def predictor_names(self) -> list[str]:
        return [self.columns[at] for at in self.predictors]

    def among(self, keys: Iterable[Any]) -> "Terms":
        """With the labels of these keys, in sorted order."""
        found: dict[int, list[Label]] = {at: [] for at in self.labels}
        for at, label in keys:
            if label is not None:
                found[at].append(label)
        return self._replace(labels={at: tuple(sorted(found[at], key=_rank)) for at in found})

    def of_block(self, block: Block) -> "Terms":
        """With the labels that occur in a block of complete rows."""
        return self.among(self.labels_in(block))

    def labels_in(self, block: Block) -> list[Key]:
        keys: list[Key] = []
        for at in self.labels:
            codes = np.flatnonzero(np.bincount(block.cells[:, at].astype(np.int64)))
            if len(block.labels[at]) > _MOST_LABELS:
                raise DataError(
                    f"Column {self.columns[at]!r} has more than {_MOST_LABELS:,} labels, and each "
                    "would need a coefficient. Leave it out with predictors=."
                )
            keys += [(at, block.labels[at][code]) for code in codes.tolist()]
        return keys

    def targets(self, block: Block) -> Block:
        """The target alone, with the weights and side values."""
        cells = np.ascontiguousarray(block.cells[:, self.target])[:, None]
        return Block(cells, block.weights, block.offset, side=block.side)

    def require_target(self, column: int) -> None:
        if column != self.target:
            raise DataError(
                f"This regression predicts {self.columns[self.target]!r}, not "
                f"{self.columns[column]!r}. Fit another, or a model of all the columns."
            )

    def origin_in(self, block: Block, baseline: bool = False) -> Floats:
        """A central cell of each number column. Subtracting it is often exact, as a mean is not."""
        few = np.sort(block.cells[:: len(block) // 64 + 1], axis=0)
        centre = few[len(few) // 2] if len(few) else np.zeros(len(self.columns))
        keys = self.keys(baseline)
        return np.array([centre[at] if at >= 0 and v is None else 0.0 for at, v in keys])

    def expanded(self, block: Block, origin: Floats, baseline: bool = False) -> Floats:
        """(terms and target, rows), less `origin`. An empty cell stays NaN in all of its terms."""
        keys = self.keys(baseline)
        met = {at: Vocabulary(block.labels[at]) for at in self.labels}
        out, step = np.empty((len(keys), len(block))), 2**16 // len(self.columns) + 256
        out[0] = 1
        for first in range(0, len(block), step):  # a piece at a time stays in cache
            cells = block.cells[first : first + step]
            pieces = zip(keys[1:], out[1:, first : first + step], origin[1:], strict=True)
            for (at, label), row, shift in pieces:
                if label is None:
                    np.subtract(cells[:, at], shift, out=row)
                else:  # 0 times an empty cell keeps it NaN
                    row[:] = (cells[:, at] == met[at].find(label)) + 0 * cells[:, at]
        return out

    def coded(self, column: Any, value: Any) -> float:
        """One predictor's value as a cell."""
        at = position_of(column, self.columns)
        name = self.columns[at]
        if at == self.target:
            raise DataError(f"A regression is given its predictors, and {name!r} is the target.")
        if at in self.labels and not isinstance(value, dict | list | set):
            return float(encoded(value, self.labels[at], name))
        if not isinstance(value, int | float | np.number) or np.isinf(value):
            raise DataError(f"Predictor {name!r} needs one finite value, not {value!r}.")
        return float(value)

    def require_rows(
        self, weight: float, rows: int, skipped: int, prior: str = "least squares a prior"
    ) -> None:
        """Refuse rows that are too few to leave a residual."""
        count = len(self.keys()) - 1
        if min(weight, rows) > count:
            return
        have = f"there are {rows:,}" if rows <= count else f"their total weight is {weight:.6g}"
        if skipped:
            have += f", after leaving out {skipped:,} with an empty cell"
        for at, labels in self.labels.items():
            if len(labels) > 9:
                have += f". Column {self.columns[at]!r} has {len(labels):,} labels"
        raise DataError(
            f"A regression with {count:,} coefficients needs more rows than that, and {have}. "
            f"Choose fewer predictors, or give {prior}."
        )

    def require_independent(self, seen: Triangle) -> None:
        """Refuse a term that the earlier ones determine, to within their rounding."""
        factor, names = require_finite(seen.factor[:-1, :-1]), self.names
        sizes = np.hypot.reduce(factor, axis=0) + abs(seen.origin[:-1]) * factor[0, 0]
        unit = factor / np.where(sizes > 0, sizes, 1)
        np.fill_diagonal(unit, np.maximum(unit.diagonal(), 1e-17))
        with np.errstate(all="ignore"):
            inverse = abs(np.linalg.inv(unit))
        if len(determined := np.flatnonzero(~(inverse.sum(axis=0) < _DETERMINED))):
            at = determined[0]
            slopes = abs(np.linalg.solve(unit[:at, :at], unit[:at, at]))[1:]
            others = [names[1 + k] for k in np.flatnonzero(slopes > 1e-7)]
            relation = f"is collinear with {listed(others)}" if others else "is constant"
            raise DataError(
                f"Predictor {names[at]!r} {relation}, so its coefficient is not determined. "
                "Leave it out with predictors=, or give least squares a prior."
            )

    def checks(self) -> Verdicts:
        places = self.target, *self.predictors, *self.pooled
        return {
            "predictors": all_equal(map(type, places))
            and sorted(places) == list(range(len(self.columns))),
            "labels": self.labels.keys() <= set(self.predictors)
            and all(map(are_labels, self.labels.values())),
        }


def complete(block: Block) -> tuple[Block, int]:
    """The rows with no empty cell, and how many of the others have any cell."""
    empty = np.isnan(block.cells)
    if not empty.any():
        return block, 0
    lacking = empty.any(axis=1)
    return block.take(~lacking), int(np.count_nonzero(lacking & ~empty.all(axis=1)))


def require_finite(factor: Floats) -> Floats:
    if not np.isfinite(factor).all():
        raise DataError("The values are too far apart to square. Change the units.")
    return factor


def _rank(label: Any) -> tuple[bool, Any, str]:
    key: Any = label_key(label, "all")
    return (False, key, "") if isinstance(key, Real) else (True, str(key), str(label))
