"""The regression family, which hands its work to least squares or to reweighting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

from likely.core.estimator import Estimator
from likely.core.family import Family
from likely.core.option_limits import require_option
from likely.core.request import ChosenColumns, Request
from likely.data.table import Table
from likely.errors import DataError, listed, unknown
from likely.inference.optimisation.losses import differenced
from likely.models.regression.options import LineOptions
from likely.models.regression.terms import Terms
from likely.registry import saveable

_LOSSES = ("squared", "huber", "tukey", "student_t")


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class regression(LineOptions, Family):
    """A line or plane for one column, given the others.

    Args:
        target: the name or position of the column to explain.
        predictors: the columns that explain it, of numbers or labels. By default, all the others.
        loss: "squared"; "huber"; "tukey", which withstands up to half the rows being wrong;
            "student_t"; or your own function of an array of residuals, in units of the scale.
        df: fixes the degrees of freedom of "student_t".
        cutoff: of "huber" or "tukey", in scales. The defaults are 95% efficient at the normal.

    >>> from likely import fit
    >>> rows = {"x": [0, 1, 2, 3, 4, 5], "y": [1, 3, 5, 70, 9, 11]}
    >>> round(fit(rows, regression("y", loss="tukey")).parameters["x"], 9)
    2.0
    """

    reads = "both"

    def __post_init__(self) -> None:
        if callable(self.loss):
            differenced(self.loss)
            self.__dict__.update(function=self.loss, loss="own")
        elif self.loss not in (*_LOSSES, "own"):
            raise unknown("loss", self.loss, _LOSSES)
        elif self.function is not None and self.loss != "own":
            raise DataError("Give your own function as loss=.")
        if self.predictors is not None:
            one = isinstance(self.predictors, str) or not isinstance(self.predictors, Iterable)
            self.__dict__["predictors"] = (self.predictors,) if one else tuple(self.predictors)  # type: ignore[arg-type]
        for column in (self.target, *(self.__dict__["predictors"] or ())):
            if not isinstance(column, str | Integral):
                raise DataError(
                    f"The target and the predictors are columns' names or positions, not "
                    f"{column!r:.40}. Put their values in the data."
                )
        require_option("df", self.df, "loss", self.loss, ["student_t"])
        require_option("cutoff", self.cutoff, "loss", self.loss, ["huber", "tukey"])

    def wanted(self, table: Table) -> Sequence[str] | None:
        if self.predictors is None:
            return None
        names = table.find([self.target, *self.__dict__["predictors"]])
        if names[0] in names[1:]:
            raise DataError(f"The target {names[0]!r} cannot also be a predictor.")
        # Columns without names are matched by position later, so they keep the data's order.
        return names if table.named else sorted(names, key=table.names.index)

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        terms = self._terms(columns)
        # The other losses are no likelihoods.
        if request.has_named_priors and self.loss in ("squared", "student_t"):
            from likely.models.regression.priors import LinePriors

            return LinePriors(terms, self.loss == "student_t", self.df)
        if self.loss == "squared":
            from likely.models.regression.squares import LeastSquares

            return LeastSquares(terms)
        from likely.models.regression.reweighted import Reweighted

        return Reweighted(terms, self)

    def _terms(self, columns: ChosenColumns) -> Terms:
        table, names, _ = columns
        (target,) = table.find([self.target])
        if target not in names:
            raise DataError(
                f"The target {target!r} is empty, or not among the columns {listed(names)}."
            )
        if self.loss == "own" and self.function is None:
            raise DataError("A file holds no code, so give your function again, as loss=.")
        others = [name for name in names if name != target]
        given = others if self.predictors is None else table.find(self.__dict__["predictors"])
        for name in {"intercept", "scale", *["df"] * (self.loss == "student_t")}.intersection(
            given
        ):
            raise DataError(f"A predictor cannot be called {name!r}, as a parameter is. Rename it.")
        positions, kinds = tuple(map(names.index, given)), table.kinds()
        labels = {at: () for at in positions if kinds[names[at]] == "label"}
        return Terms(names, names.index(target), positions, dict(labels))

    def __repr__(self) -> str:
        return Family.__repr__(self if self.function is None else replace(self, function=None))
