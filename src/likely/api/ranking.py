"""Which family suits a column best, and whether any does."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, overload

import numpy as np

import likely
from likely.api.fitting import fit
from likely.api.goodness_of_fit import goodness_of_fit
from likely.core.family import Family, checked_family
from likely.core.model import Model
from likely.core.request import ChosenColumns, Request
from likely.core.schema import chosen
from likely.core.support import COLUMN_BLOCK, SupportError, not_counts
from likely.data.block import Block
from likely.data.fold import fold
from likely.data.table import Table, open_table
from likely.distributions.univariate import Univariate
from likely.errors import ConvergenceWarning, DataError
from likely.inference.em.components import Sums
from likely.models.shapes.refusal import refuse_shapes
from likely.muting import quietly
from likely.outlines import Outline, Sheet, as_html, as_text

_POOR = 0.01
_ZEROS = (
    "There are zeros: {:,} of the {:,} values. They rule out {} and {}. Those are tried in a "
    "hurdle, for which 0 is a case of its own."
)
_ROUNDED = (
    "A density gives no probability to exactly 0. To rank it beside a hurdle, its bic and aic "
    "take each 0 as a value that was rounded to a step of {:.3g}."
)


class Ranking(Sequence[Model]):
    """Models, best first.

    Attributes:
        table: `family`, `bic`, `aic`, `weight` (each model's share of the belief that one of them
            is right) and `p_value` (the chance of so poor a fit if it were), as a dict of arrays.
        notes: why any family was left out, and a word if none fits.
    """

    def __init__(
        self, models: list[Model], p_values: list[float], notes: list[str], penalties: list[float]
    ) -> None:
        self._models = models
        bic = np.add([model.bic for model in models], penalties)
        weight = np.exp((bic.min() - bic) / 2)
        self.table = {
            "family": np.array([repr(m.family).removesuffix("()") for m in models], dtype=object),
            "bic": bic,
            "aic": np.add(
                [2 * (m._fit.free_parameters - m.log_likelihood) for m in models], penalties
            ),
            "weight": weight / weight.sum(),
            "p_value": np.array(p_values),
        }
        poor = f"None of these fits: every p_value is below {_POOR}. Try lk.mixture()."
        self.notes = [*notes, *[poor] * all(p < _POOR for p in p_values)]

    @overload
    def __getitem__(self, index: int) -> Model: ...
    @overload
    def __getitem__(self, index: slice) -> list[Model]: ...
    def __getitem__(self, index: int | slice) -> Model | list[Model]:
        return self._models[index]

    def __len__(self) -> int:
        return len(self._models)

    def __repr__(self) -> str:
        return as_text(self._outline())

    def _repr_html_(self) -> str:
        return as_html(self._outline())

    def _outline(self) -> Outline:
        rows = [
            [family, f"{bic:,.2f}", f"{aic:,.2f}", f"{weight:.3f}", f"{p:.3f}"]
            for family, bic, aic, weight, p in zip(*self.table.values(), strict=True)
        ]
        return [Sheet([list(self.table), *rows]), *self.notes]


def rank(
    data: Any, families: Sequence[Family] | None = None, columns: Any = None, weights: Any = None
) -> Ranking:
    """Fit every family that suits one column, and order them by BIC.

    Without `families`, counts get the families of counts, and other numbers get the densities.
    Whole numbers that no family of counts fits, or that vary far less than counts do, are taken
    for rounded measurements. Where there are zeros, hurdles are tried too.

    >>> rank([0, 1, 1, 2, 2, 2, 3, 3, 4, 6]).table["family"][0]
    'poisson'
    """
    refuse_shapes("rank", data, *(families or ()))
    table = open_table(data)
    if families is not None:
        return _ranked(table, [checked_family(f) for f in families], columns, weights, quiet=False)
    names = chosen(table, likely.normal(), columns, [weights]).names
    if len(names) > 1:
        raise DataError(f"rank takes one column, but there are {len(names)}. Choose with columns=.")
    rows = table.rows(names, weights=weights)
    others, negatives, zeros, values, large = fold(rows, _counted, COLUMN_BLOCK).values.tolist()

    def among(kind: str) -> Ranking:
        families, column = _candidates(kind), ChosenColumns(table, names, weights)
        if not zeros or negatives or rows.censored:
            return _ranked(table, families, names, weights)
        if kind == "mass":
            rests: list[Family] = [likely.poisson(), likely.negative_binomial()] * bool(large)
            return _ranked(table, [*families, *map(likely.hurdle, rests)], names, weights)
        positive = [family for family in families if _refuses_zero(family, column)]
        ranking = _ranked(table, [*families, *map(likely.hurdle, positive)], names, weights)
        *first, last = (family.name for family in positive)
        ranking.notes.insert(0, _ZEROS.format(zeros, values, ", ".join(first), last))
        return ranking

    if rows.censored or others:
        return among("density")
    counts = among("mass")
    # Small counts stay counts even when nothing fits, since a density is no model for them.
    best = counts[0].distribution
    if best.median < 15 or (
        counts.table["p_value"].max() >= _POOR and best.std < 3 * best.mean**0.5
    ):
        return counts
    return among("density")


def _candidates(kind: str) -> list[Family]:
    """Every exported family that is ranked as a "density", or as a "mass". The normal is first."""
    exported = (getattr(likely, name) for name in sorted(likely.FAMILIES, key="normal".__ne__))
    return [
        make()
        for make in exported
        if isinstance(make, type) and issubclass(make, Family) and make.ranked_as == kind
    ]


def _refuses_zero(family: Family, column: ChosenColumns) -> bool:
    return bool(family.bind(column, Request()).outside(Block(np.zeros((1, 1)))))


def _counted(block: Block) -> Sums:
    """How many cells are not counts, are negative, are zero, are filled, and are above 1."""
    cells = block.cells
    kinds = not_counts(cells), cells < 0, cells == 0, cells == cells, cells > 1
    return Sums(np.array([np.count_nonzero(kind) for kind in kinds]))


class _Zeros(NamedTuple):
    """Their weight, the least size of any other value, and the least gap between two values."""

    weight: float
    least: float
    gap: float

    @classmethod
    def of(cls, block: Block) -> "_Zeros":
        sizes = abs(block.cells[:, 0])
        others = np.unique(sizes[sizes > 0])
        gap = np.diff(others, prepend=0).min(initial=np.inf)
        return cls(block.row_weights[sizes == 0].sum(), others.min(initial=np.inf), gap)

    def merge(self, other: "_Zeros") -> "_Zeros":
        least, gap = min(self.least, other.least), min(self.gap, other.gap)
        return _Zeros(self.weight + other.weight, least, gap)

    @property
    def step(self) -> float:
        """The most that they can have been rounded to. A lone 0 may be just the least value."""
        return self.gap if self.weight > 1 else self.least


def _sound(model: Model) -> Model:
    """The model, unless its likelihood is no maximum, and so says nothing of its family."""
    if not model.converged:
        raise DataError(f"The fit of lk.{model.family} did not converge, so it cannot be ranked.")
    if warning := model._fit.record.warning:
        raise DataError(warning)
    if not np.isfinite(model.bic):
        raise DataError(f"Some values are impossible under lk.{model.family}.")
    return model


def _ranked(
    table: Table, families: list[Family], columns: Any, weights: Any, quiet: bool = True
) -> Ranking:
    """`quiet` passes over a family that the values rule out without a note."""
    models, refusals = [], {}
    for family in families:
        try:
            with quietly(ConvergenceWarning):
                models.append(_sound(fit(table, family, columns=columns, weights=weights)))
        except DataError as error:
            refusals[family] = error
    if not models:
        raise next(iter(refusals.values()), DataError("There are no families to rank."))
    fitted = [model.distribution for model in models]
    if len({at.discrete if isinstance(at, Univariate) else None for at in fitted}) > 1:
        raise DataError(
            "A density cannot be ranked beside a mass, since their likelihoods have different "
            "units. Give only families of counts, or only continuous ones."
        )
    if len(models[0].columns) > 1 or not isinstance(fitted[0], Univariate):
        raise DataError("rank takes one column of numbers. Choose it with columns=.")
    notes, penalties = [], dict.fromkeys(models, 0.0)
    densities = [model for model in models if model.distribution._log_at(0.0) == -np.inf]
    if not fitted[0].discrete and 0 < len(densities) < len(models):
        zeros = fold(table.rows(models[0].columns, weights=weights), _Zeros.of, COLUMN_BLOCK)
        penalties |= dict.fromkeys(densities, -2 * zeros.weight * math.log(zeros.step))
        notes.append(_ROUNDED.format(zeros.step))
    models.sort(key=lambda model: model.bic + penalties[model])
    p_values = [
        goodness_of_fit(
            model._fit, table.rows(model.columns, weights=weights, side=model.family.side)
        )
        for model in models
    ]
    notes += [
        f"Left out {repr(family).removesuffix('()')}: {error}"
        for family, error in refusals.items()
        if not (quiet and isinstance(error, SupportError))
    ]
    return Ranking(models, p_values, notes, [penalties[model] for model in models])
