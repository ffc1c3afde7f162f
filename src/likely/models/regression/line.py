"""The distribution of a regression's target, given its predictors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Flags, Floats
from likely.data.block import Block
from likely.data.sources.source import position_of
from likely.data.table import open_table
from likely.distributions.base import Distribution
from likely.distributions.composite.product import Product
from likely.distributions.discrete.delta import Delta
from likely.distributions.label_codes import encoded
from likely.distributions.rows.gaussian import FullStack
from likely.distributions.scalar.normal import Normal
from likely.distributions.scalar.student_t import StudentT
from likely.errors import DataError
from likely.models.regression.terms import Terms

ROUNDING = 16 * float(np.finfo(float).eps)  # of the numbers that a residual is the difference of


class Targets(NamedTuple):
    """What is expected of some rows' targets, less the origin.

    Attributes:
        spread: the scale, widened by any empty predictors.
        columns: the rows' terms, with empty ones at their expected values.
    """

    centre: Floats
    residual: Floats
    spread: Floats
    columns: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Line(Distribution):
    """target = `coefficients` @ terms + `scale` * Student t noise, all measured from `origin`.

    Attributes:
        df: of the noise, or None if it is normal.
        usual: the triangle of the fitted rows' terms, which says what an empty predictor may be.
        doubt: for a Bayesian prediction, the coefficients' independent moves, in rows.
    """

    terms: Terms
    origin: Floats
    coefficients: Floats
    scale: float
    df: float | None
    usual: Floats
    doubt: Floats | None = None

    @property
    def parameters(self) -> dict[str, Any]:
        values = self.from_zero(self.coefficients)
        values[0] += self.origin[-1]
        named = dict(zip(self.terms.names, values.tolist(), strict=True)) | {"scale": self.scale}
        return named if self.df is None or self.doubt is not None else named | {"df": self.df}

    def at(self, parameters: Mapping[str, float]) -> "Line":
        """The line with these values of its `parameters`."""
        values = np.array([parameters[name] for name in self.terms.names], dtype=float)
        values[0] += values @ self.origin[:-1] - self.origin[-1]
        df = parameters["df"] if "df" in self.parameters.keys() - self.terms.names else None
        return replace(self, coefficients=values, scale=parameters["scale"], df=df, doubt=None)

    def from_zero(self, moves: Floats) -> Floats:
        """Moves of the coefficients, with the intercept's taken where every predictor is 0."""
        moved = moves.copy()
        moved[..., 0] -= moves @ self.origin[:-1]
        return moved

    @property
    def _drawing(self) -> Any:
        from likely.models.regression.plots import Lines

        return Lines

    def condition(self, values: Mapping[Any, Any]) -> Product:
        """The distribution of the target, given predictors by name or position."""
        terms, cells = self.terms, np.full((1, len(self.terms.columns)), np.nan)
        for column, value in values.items():
            cells[0, position_of(column, terms.columns)] = terms.coded(column, value)
        found = self.targets(Block(cells, labels=terms.labels))
        centre, spread = float(found.centre[0] + self.origin[-1]), float(self.spreads(found)[0])
        one: Distribution = Delta(centre)
        if spread:
            one = Normal(centre, spread) if self.df is None else StudentT(self.df, centre, spread)
        return Product({terms.columns[terms.target]: one})

    def logpdf(self, x: Any) -> Floats:
        """The log density of each row's target, given its predictors. `x` is a table."""
        table, terms = open_table(x), self.terms
        names = table.find(terms.columns)
        labels = {names[at]: known for at, known in terms.labels.items()}
        blocks = list(table.rows(names, labels=labels).blocks(2**16))
        for at, known in terms.labels.items() if blocks else ():
            encoded(np.fromiter(blocks[-1].labels[at], object), known, names[at])
        return np.concatenate([[], *(self.log_densities(self.targets(b)) for b in blocks)])

    def targets(self, block: Block) -> Targets:
        expanded = self.terms.expanded(block, self.origin)
        columns, spread = expanded[:-1], np.full(len(block), self.scale)
        if np.isnan(columns.min(initial=0)):
            lacking = np.flatnonzero(np.isnan(columns).any(axis=0))
            cells = expanded[1:, lacking].T.copy()
            cells[:, -1] = np.nan
            spread[lacking] = self.joint.conditionals(cells, cells.shape[1] - 1).stds[
                0, : len(cells)
            ]
            columns[1:, lacking] = self.joint.fill(cells, np.ones((1, len(cells))))[:, :-1].T
        centre = np.einsum("t,tr->r", self.coefficients, columns)
        return Targets(centre, expanded[-1] - centre, spread, columns)

    def spreads(self, found: Targets, doubt: Floats | None = None) -> Floats:
        """The rows' scales, widened by the doubt about the coefficients."""
        doubt = self.doubt if doubt is None else doubt
        if doubt is None:
            return found.spread
        unit = self.scale or 1.0  # so that no square overflows
        moves = (doubt / unit) @ found.columns
        return unit * np.sqrt((found.spread / unit) ** 2 + np.einsum("mr,mr->r", moves, moves))

    def sizes(self, found: Targets, spreads: Floats) -> Floats:
        """|residual| / spread. It is 0 for an empty target, or for one on an exact fit."""
        with np.errstate(all="ignore"):
            sizes = np.fmax(abs(found.residual) / spreads, 0)
        if not self.scale:
            sizes[self._on_line(found)] = 0
        return sizes

    def log_densities(self, found: Targets) -> Floats:
        """An empty target has 0. An exact fit gives log masses: 0 on the line, and -inf off it."""
        spreads = self.spreads(found)
        sizes, noise = self.sizes(found, spreads), StudentT(self.df) if self.df else Normal(0, 1)
        with np.errstate(all="ignore"):
            logs = np.where(spreads > 0, noise.logpdf(sizes) - np.log(spreads), np.log(sizes == 0))
        return np.where(np.isnan(found.residual), 0, logs.astype(float))

    @cached_property
    def joint(self) -> FullStack:
        """One normal over the terms after the first, and the target."""
        rows = self.usual / self.usual[0, 0]
        rows = np.column_stack([rows[:, 1:], rows @ self.coefficients])
        covariance = rows[1:].T @ rows[1:]
        covariance[-1, -1] += self.scale**2
        # Just enough to factorise an exact fit, or the powers of one predictor.
        covariance += np.diag(np.maximum(1e-12 * covariance.diagonal(), 1e-280))
        return FullStack(rows[:1].copy(), covariance.reshape(1, -1))

    def _on_line(self, found: Targets) -> Flags:
        usual = np.hypot.reduce(self.usual, axis=0) / self.usual[0, 0] + abs(self.origin[:-1])
        size = abs(self.coefficients) @ (abs(found.columns) + usual[:, None]) + abs(self.origin[-1])
        return abs(found.residual) <= 4 * ROUNDING * size

    def _whole_row(self, *_: Any) -> Any:
        raise DataError(
            "A regression describes its target only given the predictors. Use condition() first."
        )

    mean = mode = property(_whole_row)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return self._whole_row()

    def entropy(self) -> Any:
        return self._whole_row()

    def expect(self, function: Callable[[Any], Any]) -> Any:
        return self._whole_row()
