"""The model: a family fitted to data."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import TYPE_CHECKING, Any

from likely.arrays import Floats, Seed
from likely.core.asking import Asking, checked_level, open_asked, read_rows
from likely.core.commands import Commands
from likely.core.estimator import IDENTIFIERS, Estimator, Fit
from likely.core.family import Family
from likely.core.groups import FitByGroup, Groups
from likely.core.schema import Schema
from likely.data.fold import NoRowsError
from likely.data.noise import is_noisy
from likely.data.rows import Rows
from likely.distributions.composite.mixture import Mixture
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.named import over_parameter
from likely.distributions.univariate import Univariate
from likely.errors import ConvergenceWarning, DataError, listed
from likely.outlines import Outline, as_html, as_text

if TYPE_CHECKING:
    from likely.core.audit.auditing import Audit
    from likely.core.uncertainty import Intervals


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted model, made by `lk.fit` or `lk.load`. It never changes.

    The methods that take data also take `noise=`, `trials=` or `exposure=`, as `fit` does.
    In records, which are dicts of single values, a key that is absent is an empty cell.
    """

    family: Family
    _schema: Schema
    _fit: Fit

    @cached_property
    def distribution(self) -> Any:
        """Of one new row: at the estimate, or for Bayes, averaged over the posterior."""
        found = self._fit.distribution
        lone = len(self.columns) == 1 and isinstance(found, Univariate | Categorical | Mixture)
        return over_parameter(found, self._schema.names[0]) if lone else found  # for `marginal`

    @property
    def method(self) -> str:
        return self._fit.method

    @property
    def parameters(self) -> dict[str, Any]:
        """The estimates; for Bayes, the posterior means."""
        return self._fit.parameters

    @property
    def standard_errors(self) -> dict[str, Any]:
        """Of `parameters`; with a prior, the posterior standard deviations."""
        return self._fit.uncertainty.standard_errors()

    @property
    def parameter_covariance(self) -> Floats:
        """Of `parameters` in their order, with arrays flattened."""
        return self._fit.uncertainty.covariance()

    def intervals(self, level: float = 0.95) -> "Intervals":
        """The lower and upper end for each of `parameters`, inside its range."""
        return self._fit.uncertainty.intervals(checked_level(level))

    def interval_of(self, function: Callable[[Any], Any], level: float = 0.95) -> tuple[Any, Any]:
        """The interval of anything computed from the distribution, such as a quantile."""
        return self._fit.uncertainty.interval_of(function, checked_level(level))

    @property
    def posterior(self) -> Any:
        """The distribution of the parameters: a `Delta` for "ml" and "map"."""
        return self._fit.posterior

    @property
    def log_likelihood(self) -> float:
        """The total over the rows."""
        return self._fit.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self._fit.bic

    @property
    def log_evidence(self) -> float | None:
        """The log probability of the data under a proper prior. None after forgetting."""
        return self._fit.log_evidence

    @property
    def log_evidence_error(self) -> float | None:
        """The standard error that sampling leaves in `log_evidence`: 0 where that is exact."""
        return self._fit.log_evidence_error

    @property
    def effective_size(self) -> float | None:
        """How many independent draws a sampled posterior is worth. None if it is not sampled."""
        return self._fit.effective_size

    @property
    def rows(self) -> int:
        """How many rows had any weight and any observed cell."""
        return self._fit.record.rows

    @property
    def total_weight(self) -> float:
        return self._fit.record.weight

    @property
    def columns(self) -> list[str]:
        """The names of the fitted columns. Those without names are "x0", "x1" and so on."""
        return list(self._schema.names)

    @property
    def types(self) -> dict[str, str]:
        """How each column was read: as a "number", "label", "date" or "constant".

        One that was left out is an "identifier", or else "ignore".
        """
        fit, schema = self._fit, self._schema
        plain = dict.fromkeys(fit.labels, "label") | dict(fit.types)
        read = {name: plain.get(at, "number") for at, name in enumerate(schema.names)}
        left_out = schema.left_out.items()
        return read | {
            name: "identifier" if why == IDENTIFIERS else "ignore" for name, why in left_out
        }

    @property
    def rules(self) -> tuple[object, ...]:
        """The relations that hold in all rows but a few. Each prints with its exceptions."""
        return tuple(self._fit.rules)

    @property
    def groups(self) -> Groups["Model"]:
        """For a fit with `by`, each group's own model, with their `table()` and the `best()`."""
        if not (self._schema.by and isinstance(self._fit, FitByGroup)):
            raise DataError("Only a model that was fitted with by= has groups.")
        schema = self._schema._replace(names=self._schema.names[:-1], by=None)
        return Groups(self._fit, self._schema.by, partial(Model, self.family, schema))

    @property
    def iterations(self) -> int:
        """How many passes the last climb took."""
        return self._fit.record.iterations

    @property
    def converged(self) -> bool:
        return self._fit.record.converged

    def update(self, data: Any, weights: Any = None, forget: float = 1.0, **side: Any) -> "Model":
        """The model of the earlier rows and these. `forget` multiplies the earlier weights."""
        if forget != 1 and not (isinstance(forget, Real) and 0 <= forget <= 1):
            raise DataError(f"forget must be a number from 0 to 1, not {forget!r}.")
        table = open_asked(self._schema, self._fit, data, side | {"weights": weights})
        rows = read_rows(self._schema, self._fit, table, side, weights)
        try:
            fit = self._fit.update(require_suited(self._fit.estimator, rows), forget)
        except NoRowsError:
            fit = self._fit if forget == 1 else self._fit.faded(forget)
        return Model(self.family, self._schema, warned(fit))

    def merge(self, other: "Model") -> "Model":
        """The model of both models' rows. Their shared prior counts once."""
        if not isinstance(other, Model):
            raise DataError(f"merge takes a model, not a {type(other).__name__}. For rows, update.")
        mine, theirs = self._schema, other._schema
        if (other.family, other.method, theirs.by) != (self.family, self.method, mine.by):
            raise DataError(
                f"A model of lk.{self.family} by {self.method!r} cannot be merged with one of "
                f"lk.{other.family} by {other.method!r}."
            )
        if len(mine.names) != len(theirs.names) or (
            mine.named and theirs.named and mine.names != theirs.names
        ):
            raise DataError(
                f"The models' columns differ: {listed(mine.names)}; {listed(theirs.names)}. "
                "Fit both with the same columns=."
            )
        return Model(self.family, mine, warned(self._fit.merge(other._fit)))

    def score(self, data: Any, level: float = 0.001, **side: Any) -> Any:
        """How unusual each row is.

        The table has `log_density`; `tail_probability`, the chance of a row as unusual;
        `outlier`, where that is below `level`; and for outliers, the column most at odds with
        the rest as `reason`, with its `expected` value.
        """
        return self._asking.scores(data, level, side)

    def audit(self, data: Any, level: float = 0.001, **side: Any) -> Any:
        """The cells that look wrong, worst first, and then the rows that repeat another.

        The table has `row`, a position from 0; `column`, `value` and the `expected` one;
        `tail_probability`, a bound on the chance that a sound cell looks as wrong, which is below
        `level`; the likely cause as `kind`; and a `note` that says why.
        """
        return self._audit(data, level, side).table()

    def assign(self, data: Any, probabilities: bool = False, **side: Any) -> Any:
        """Each row's likeliest `component` and its `probability`, or on request, those of all."""
        return self._asking.assign(data, probabilities, side).table()

    def predict(
        self,
        data: Any,
        column: str | int,
        level: float = 0.9,
        probabilities: bool = False,
        **side: Any,
    ) -> Any:
        """One column from each row's other cells.

        For a number, the table has `prediction`, `lower` and `upper`. For a label, it has
        `prediction` and `probability`, and on request the probability of each label.
        A regression of a lifetime takes `after=`, the time that each row has survived so far.
        """
        return self._asking.predict(data, column, level, probabilities, side).table()

    def impute(
        self, data: Any, draw: bool = False, seed: Seed = None, columns: Any = None, **side: Any
    ) -> Any:
        """The data with empty cells filled: by what is expected, or by a joint random draw.

        With `columns`, a name or a list of them, the others' cells stay empty.
        """
        return self._asking.impute(data, draw, seed, side, columns).filled()

    def importance(self, column: str | int) -> dict[str, float]:
        """The share of a column's variance that each other column accounts for, highest first."""
        names, at = self._schema.names, self._schema.position(column)
        shares = dict(zip(names, self._fit.importance(at).tolist(), strict=True))
        del shares[names[at]]
        return dict(sorted(shares.items(), key=lambda pair: -pair[1]))

    def sample(
        self, n: int, given: Mapping[Any, Any] | None = None, seed: Seed = None, gaps: bool = False
    ) -> Any:
        """`n` new rows, as a dict of arrays.

        Args:
            given: for some columns, a value, a list of labels, or a range as (low, high).
            gaps: whether cells are empty as they were in the data.
        """
        return self._asking.sample(n, given or {}, seed, gaps)

    def plot(
        self,
        data: Any = None,
        ax: Any = None,
        *,
        columns: Any = None,
        kind: str | None = None,
        weights: Any = None,
        **side: Any,
    ) -> Any:
        """A Matplotlib figure of the model, over `data` if there are any.

        Args:
            ax: Axes to draw the main panel on, or a list of them for as many panels.
            columns: the names or positions of those to show.
            kind: only the panels of "fit", "qq", "posterior", "likelihood" or "groups".
            weights: each row's frequency, as an array or a column's name.
        """
        from likely.plots.figures import model_figure

        return model_figure(self, data, ax, columns, kind, weights, side)

    def report(
        self,
        path: str | os.PathLike[str],
        data: Any = None,
        *,
        title: str | None = None,
        level: float = 0.001,
        weights: Any = None,
        **side: Any,
    ) -> None:
        """Write one self-contained HTML page about the model, and how it suits `data`.

        With `data`, the page lists the cells of the oddest rows. `level` is as in `score`.
        """
        from likely.plots.report.model_page import write_model_page

        write_model_page(self, path, data, title, checked_level(level), weights, side)

    def save(self, path: str | os.PathLike[str], rows: bool = False) -> None:
        """Write the model to a file that `lk.load` reads. A failure leaves any old file whole.

        Args:
            rows: whether to keep any fitted rows that the model holds in order to be updated.
                A kernel density or a model of shapes is made of its rows, and always keeps them.
        """
        from likely.core.saving import save

        save(self.family, self._schema, self._fit if rows else self._fit.without_rows(), path)

    def _audit(self, data: Any, level: float, side: dict[str, Any]) -> "Audit":
        from likely.core.audit.auditing import audit

        return audit(self._schema, self._fit, self._asking.predictor, data, level, side)

    @cached_property
    def _asking(self) -> Asking:
        return Asking(self._schema, self._fit)

    @property
    def _commands(self) -> Commands:
        return Commands(self._schema, self._fit)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.__dict__.items()
            if name not in ("_asking", "distribution")
        }

    def _outline(self) -> Outline:
        from likely.core.summary import summary

        return summary(self.family, self._schema, self._fit)

    def __repr__(self) -> str:
        return as_text(self._outline())

    def _repr_html_(self) -> str:
        return as_html(self._outline())


def require_suited(estimator: Estimator, rows: Rows) -> Rows:
    if is_noisy(rows.side_names) and "noise" not in estimator.takes:
        raise DataError(
            f"This fit of lk.{estimator.name}() cannot take noise. That needs lk.normal() or "
            "a mixture of it. To update lk.normal() with noise, first fit it with noise too."
        )
    if rows.censored and "censored" not in estimator.takes:
        raise DataError(
            f"lk.{estimator.name}() cannot fit censored data. That needs a family of one "
            "continuous column, such as lk.weibull()."
        )
    return rows


def warned(fit: Fit, expected: bool = False) -> Fit:
    """`fit`, after any warning that it calls for. `expected` says that it was not to converge."""
    for message in fit.warnings(expected):
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return fit
