"""A regression with any prior on each coefficient, on the scale and on df."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.distributions.normal import LOG_ROOT_TWO_PI
from likely.distributions.student_t import StudentT
from likely.errors import DataError, listed
from likely.families.base import Method
from likely.families.general.held import HeldFit, relabelled
from likely.families.general.protocol import (
    ANY,
    POSITIVE,
    General,
    Point,
    Priors,
    in_chunks,
    weighted_totals,
    with_fixed,
    within_ranges,
)
from likely.families.regression.averaged import AveragedLine, AveragedQuestions
from likely.families.regression.family import _OnTerms
from likely.families.regression.line import Line
from likely.families.regression.terms import complete, require_finite
from likely.inference.general.space import LogLikelihood, Space, Values
from likely.summaries.triangle import factor_of


@dataclass(frozen=True, eq=False, repr=False)
class LinePriors(_OnTerms, General):
    """The noise is Student's if `heavy`, with `df` fixed unless that is None."""

    heavy: bool = False
    df: float | None = None

    def on(self, rows: Block) -> General:
        return replace(self, terms=self.terms.of_block(complete(rows)[0]))

    def priors(self, given: Priors, rows: Block, method: Method) -> Priors:
        """A prior keyed by a column of labels is of each of its coefficients."""
        terms, given = self.terms, dict(given)
        for at in terms.labels:
            if (shared := given.pop(terms.columns[at], None)) is not None:
                pairs = zip(terms.names, terms.keys(), strict=False)
                given = {name: shared for name, key in pairs if key[0] == at} | given
        fixed = ["df"] * (self.df is not None)
        ranges = {k: ANY if k in terms.names else POSITIVE for k in self._names if k not in fixed}
        return within_ranges(self, given, ranges, fixed)

    def reported(self, values: Values) -> Values:
        return with_fixed(values, {"df": self.df or 0.0}, self._names)

    def usable(self, rows: Block, space: Space) -> Block:
        rows = complete(rows)[0]
        if new := set(self.terms.of_block(rows).keys(True)) - set(self.terms.keys(True)):
            raise DataError(
                f"The prior has no coefficient for {listed(sorted(str(v) for _, v in new))}. "
                "Fit all the rows together."
            )
        return relabelled(rows, self.terms.labels)

    def likelihood(self, rows: Block, space: Space) -> LogLikelihood:
        origin, columns, factor = self._expanded(rows)

        def total(values: Values) -> Floats:
            values = self.reported(values)
            lines = np.stack([values[name] for name in self.terms.names], axis=1)
            lines = np.c_[lines, -np.ones(len(lines))]
            lines[:, 0] += lines @ origin
            scale = values["scale"][:, None]
            if self.heavy:
                noise = StudentT(values["df"][:, None], 0, scale)
                return weighted_totals(noise.logpdf(lines @ columns), rows)
            squares = np.square(lines @ factor.T / scale).sum(axis=1)
            return -squares / 2 - rows.total_weight * (np.log(scale[:, 0]) + LOG_ROOT_TWO_PI)

        return LogLikelihood(in_chunks(total, len(rows) if self.heavy else len(factor)))

    def at(self, point: Point, rows: Block) -> Line:
        return self._blank(rows).at(point)

    def predictive(self, weights: Floats, points: list[Point], rows: Block) -> Any:
        lines = list(map(self._blank(rows).at, points))
        return AveragedLine(weights, lines) if len(lines) > 1 else lines[0]

    def questions(self, fit: HeldFit, names: tuple[str, ...]) -> Any:
        return AveragedQuestions(fit, names)

    @property
    def _names(self) -> list[str]:
        return [*self.terms.names, "scale", *["df"] * self.heavy]

    def _expanded(self, rows: Block) -> tuple[Floats, Floats, Floats]:
        """The origin, the terms and the target measured from it, and their triangle."""
        origin = self.terms.origin_in(rows)
        columns = self.terms.expanded(rows, origin)
        return origin, columns, require_finite(factor_of(columns[:-1], columns[-1], rows.weights))

    def _blank(self, rows: Block) -> Line:
        """A line on these rows, whose parameters are yet to be set."""
        if self.__dict__.get("_line", (None,))[0] is not rows:
            origin, _, factor = self._expanded(rows)
            df = 1.0 if self.heavy else None
            line = Line(self.terms, origin, np.zeros(len(factor) - 1), 1.0, df, factor[:-1, :-1])
            self.__dict__["_line"] = rows, line
        return self.__dict__["_line"][1]
