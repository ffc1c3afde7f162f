"""The regression family, which hands its work to least squares, reweighting or a link."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

from likely.core.estimator import Estimator
from likely.core.family import Family, checked_family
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
        family: of the target, such as `lk.poisson(exposure="years")`. By default, labels get
            `bernoulli` or `categorical`, and numbers get the `loss`.
        pooled: columns whose labels each get an intercept, drawn from a normal. They may be crossed
            or nested. Write "school/class" if a class's label means something only in its school.

    >>> from likely import fit
    >>> rows = {"x": [0, 1, 2, 3, 4, 5], "y": [1, 3, 5, 70, 9, 11]}
    >>> round(fit(rows, regression("y", loss="tukey")).parameters["x"], 9)
    2.0
    """

    family: Family | None = field(default=None, kw_only=True)
    pooled: Sequence[str | int] | str | int | None = field(default=None, kw_only=True)

    reads, conditional = "both", True

    def __post_init__(self) -> None:
        if self.family is not None:
            _ = checked_family(self.family).link  # so that one without any is refused now
            if self.loss != "squared":
                raise DataError("A family says what the noise is, so it takes no loss= too.")
        if callable(self.loss):
            differenced(self.loss)
            self.__dict__.update(function=self.loss, loss="own")
        elif self.loss not in (*_LOSSES, "own"):
            raise unknown("loss", self.loss, _LOSSES)
        elif self.function is not None and self.loss != "own":
            raise DataError("Give your own function as loss=.")
        for name, given in (("predictors", self.predictors), ("pooled", self.pooled)):
            if given is not None:
                one = isinstance(given, str) or not isinstance(given, Iterable)
                self.__dict__[name] = (given,) if one else tuple(given)  # type: ignore[arg-type]
        pooled = self.__dict__["pooled"] = self.__dict__["pooled"] or None
        if pooled and self.loss != "squared":
            raise DataError("Pooled intercepts need a likelihood. Give a family=, and no loss=.")
        for column in (self.target, *(self.__dict__["predictors"] or ()), *(pooled or ())):
            if not isinstance(column, str | Integral):
                raise DataError(
                    f"The target and the predictors are columns' names or positions, not "
                    f"{column!r:.40}. Put their values in the data."
                )
        require_option("df", self.df, "loss", self.loss, ["student_t"])
        require_option("cutoff", self.cutoff, "loss", self.loss, ["huber", "tukey"])

    @property
    def side(self) -> dict[str, Any]:
        return {} if self.family is None else self.family.side

    def with_side(self, **side: Any) -> Family:
        return replace(self, family=checked_family(self.family).with_side(**side))

    def wanted(self, table: Table) -> Sequence[str] | None:
        if self.predictors is None:
            return None
        names = table.find([self.target, *self.__dict__["predictors"]])
        if names[0] in names[1:]:
            raise DataError(f"The target {names[0]!r} cannot also be a predictor.")
        pooled = (name for factor in self._factors(table) for name in factor)
        names = tuple(dict.fromkeys([*names, *pooled]))
        # Columns without names are matched by position later, so they keep the data's order.
        return (
            names if table.named or table.censored_column else sorted(names, key=table.names.index)
        )

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        terms = self._terms(columns)
        family = self._family(columns, terms)
        self._require_free_names(terms, family)
        if self.pooled:
            return self._pooled(columns, terms, family)
        if family is not None:
            from likely.models.regression.linked import estimator_for

            return estimator_for(terms, family, request)
        # The other losses are no likelihoods.
        if request.has_named_priors and self.loss in ("squared", "student_t"):
            from likely.models.regression.priors import LinePriors

            return LinePriors(terms, self.loss == "student_t", self.df)
        if self.loss == "squared":
            from likely.models.regression.squares import LeastSquares

            return LeastSquares(terms)
        from likely.models.regression.reweighted import Reweighted

        return Reweighted(terms, self)

    def _require_free_names(self, terms: Terms, family: Family | None) -> None:
        """A family's own parameters make way for a predictor's name. These do not."""
        taken = {"intercept"}
        if family is None:
            taken |= {"scale", "df"} if self.loss == "student_t" else {"scale"}
        for name in terms.predictor_names:
            if name in taken:
                raise DataError(
                    f"A predictor cannot be called {name!r}, as a parameter is. Rename it."
                )

    def _factors(self, table: Table) -> list[tuple[str, ...]]:
        """The columns of each set of pooled intercepts. "a/b" stands for a, and for b within a."""
        factors = []
        for given in self.__dict__["pooled"] or ():
            nested = isinstance(given, str) and given not in table.names
            names = table.find([part.strip() for part in given.split("/")] if nested else [given])
            factors += [names[: depth + 1] for depth in range(len(names))]
        return list(dict.fromkeys(factors))

    def _pooled(self, columns: ChosenColumns, terms: Terms, family: Family | None) -> Estimator:
        from likely.models.normal.family import normal
        from likely.models.regression.pooled.fit import PooledIntercepts

        if family is not None and len(family.link.parts) > 1:
            raise DataError(
                f"Pooled intercepts are for a family with one linear predictor, and this "
                f"lk.{family.name}() has {len(family.link.parts)}. Fit each outcome on its own."
            )
        factors = [tuple(map(columns.names.index, own)) for own in self._factors(columns.table)]
        for factor in factors:
            for at in set(factor) - set(terms.pooled):
                if len(factor) == 1 or at not in terms.labels:
                    role = "the target" if at == terms.target else "a predictor"
                    raise DataError(
                        f"Column {columns.names[at]!r} is {role}, so it cannot be pooled too."
                    )
        return PooledIntercepts(terms, family or normal(), tuple(factors), family is None)

    def _family(self, columns: ChosenColumns, terms: Terms) -> Family | None:
        """The family whose link is to be fitted, with the target's labels. None for a loss."""
        from likely.models.normal.family import normal

        table, target = columns.table, terms.columns[terms.target]
        alone, family = columns._replace(names=(target,)), self.family
        if table.censored_column and family is None:
            raise DataError(
                "A regression of censored data needs a family, such as family=lk.weibull()."
            )
        if family is not None:
            least_squares = family == normal() and not table.censored_column
            return None if least_squares else family.for_target(alone)
        if self.loss != "squared" or table.kinds()[target] != "label":
            return None
        from likely.models.labels.categorical import categorical
        from likely.models.scalar.binomial import bernoulli

        labelled = categorical().for_target(alone)
        return labelled if len(labelled.labels) > 2 else bernoulli().for_target(alone)

    def _terms(self, columns: ChosenColumns) -> Terms:
        table, names, _ = columns
        (target,) = table.find([self.target])
        if target not in names:
            raise DataError(
                f"The target {target!r} is empty, or not among the columns {listed(names)}."
            )
        if table.censored_column not in (None, target):
            raise DataError(
                f"The censored column is {table.censored_column!r}, so it must be the target, "
                f"which is {target!r}."
            )
        if self.loss == "own" and self.function is None:
            raise DataError("A file holds no code, so give your function again, as loss=.")
        pooled = dict.fromkeys(name for factor in self._factors(table) for name in factor)
        for name in pooled:
            if name not in names:
                raise DataError(
                    f"Column {name!r} is to be pooled, but is not among {listed(names)}."
                )
        others = [name for name in names if name != target and name not in pooled]
        given = others if self.predictors is None else table.find(self.__dict__["predictors"])
        positions, kinds = tuple(map(names.index, given)), table.kinds()
        labels = {at: () for at in positions if kinds[names[at]] == "label"}
        only_pooled = tuple(names.index(name) for name in pooled if name not in (target, *given))
        return Terms(names, names.index(target), positions, dict(labels), only_pooled)

    def __repr__(self) -> str:
        return Family.__repr__(self if self.function is None else replace(self, function=None))
