"""The regression family, which hands its work to least squares or to reweighting."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, ClassVar

from likely.arrays import Label
from likely.data.rows import Rows
from likely.data.table import Table
from likely.errors import DataError, listed, unknown
from likely.families.base import Family, Fit, Method, Settings
from likely.families.options import require_option
from likely.families.regression.terms import Terms
from likely.inference.losses import differenced

_LOSSES = ("squared", "huber", "tukey", "student_t")


@dataclass(frozen=True, eq=False, repr=False)
class regression(Family):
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

    target: str | int
    predictors: Sequence[str | int] | str | int | None = None
    loss: str | Callable[[Any], Any] = "squared"
    df: float | None = None
    cutoff: float | None = None
    # A file holds no code, so a user's loss is kept here, and `loss` becomes "own".
    function: Any = field(default=None, kw_only=True, metadata={"saved": False})

    reads, one_column = "both", False

    def __post_init__(self) -> None:
        if callable(self.loss):
            differenced(self.loss)
            self.__dict__.update(function=self.loss, loss="own")
        elif self.loss not in (*_LOSSES, "own"):
            raise unknown("loss", self.loss, _LOSSES)
        elif self.function is not None and self.loss != "own":
            raise DataError("Give your own function as loss=.")
        if self.predictors is not None:
            one = isinstance(self.predictors, str) or not hasattr(self.predictors, "__iter__")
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

    def for_table(self, table: Table, names: tuple[str, ...]) -> Family:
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
        terms = Terms(names, names.index(target), positions, dict(labels))
        return LeastSquares(terms) if self.loss == "squared" else Reweighted(terms, self)

    def for_mixture(self, table: Table, names: tuple[str, ...]) -> Family:
        raise DataError("There is no mixture of lk.regression().")

    def fit(self, rows: Rows, settings: Settings) -> Fit:
        raise DataError("lk.regression() chooses its own columns, so it is fitted by lk.fit alone.")

    def __repr__(self) -> str:
        return Family.__repr__(self if self.function is None else replace(self, function=None))


@dataclass(frozen=True, eq=False, repr=False)
class _OnTerms(Family):
    terms: Terms

    name, reads, one_column = "regression", "both", False

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        return {columns[at]: () for at in self.terms.labels}

    def __repr__(self) -> str:
        return f"regression(target={self.terms.columns[self.terms.target]!r})"


@dataclass(frozen=True, eq=False, repr=False)
class LeastSquares(_OnTerms):
    """What `lk.regression` is with the squared loss, once it has seen the columns."""

    methods: ClassVar[tuple[Method, ...]] = ("ml", "map", "bayes")

    def with_priors(self, prior: Mapping[Any, Any]) -> Family:
        from likely.families.regression.priors import LinePriors

        return LinePriors(self.terms)

    def given(self, prior: Any) -> tuple[Family, Any]:
        from likely.families.regression.squares import checked_prior

        return self, checked_prior(self, prior)

    def fit(self, rows: Rows, settings: Settings) -> Fit:
        from likely.families.regression.squares import SquaresFit, summarised

        return SquaresFit(self, summarised(self.terms, rows), settings.method, settings.prior)


@dataclass(frozen=True, eq=False, repr=False)
class Reweighted(_OnTerms):
    """What `lk.regression` is with any other loss."""

    options: regression

    takes = frozenset({"max_iterations", "tolerance"})

    def with_priors(self, prior: Mapping[Any, Any]) -> Family:
        from likely.families.regression.priors import LinePriors

        heavy = self.options.loss == "student_t"  # the other losses are no likelihoods
        return LinePriors(self.terms, True, self.options.df) if heavy else self

    def fit(self, rows: Rows, settings: Settings) -> Fit:
        from likely.families.regression.reweighted import fit_reweighted

        return fit_reweighted(self, rows, settings)
