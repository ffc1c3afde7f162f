"""The Estimator contract, which fits known columns, and the Fit that it gives."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from likely.arrays import Flags, Floats, Label
from likely.checks import Verdicts, is_amount
from likely.core.distribution_predictor import DistributionPredictor
from likely.core.forms import Form
from likely.core.options import Options
from likely.core.predictor import Predictor
from likely.core.profile.profile import Profile
from likely.core.request import Method, Request
from likely.core.surface import Surface
from likely.core.uncertainty import Uncertainty, estimated
from likely.data.block import Block
from likely.data.cells.dates import DateSpelling
from likely.data.rows import Rows
from likely.distributions.base import Distribution
from likely.distributions.composite.mixture import Mixture
from likely.distributions.discrete.delta import Delta
from likely.distributions.univariate import Univariate
from likely.errors import DataError, listed
from likely.outlines import Outline
from likely.registry import saveable

IDENTIFIERS = "identifiers"  # as a reason for leaving columns out
_NEEDS_ROWS = "new rows change how much the old ones count, and those are not kept. Fit them all."


class Estimator(Options):
    """A way to fit known columns, made by `Family.bind`. It is saved, and makes the updates."""

    methods: ClassVar[tuple[Method, ...]] = ("ml",)  # the first is the default
    # The optional arguments of `fit` that mean something here, and "censored" for such data.
    takes: ClassVar[frozenset[str]] = frozenset()
    # Whether summarising raises `OutsideError` at infinity or outside the support, unasked.
    vets_itself: ClassVar[bool] = False
    # Why a value is refused, as the end of a sentence.
    needs: ClassVar[str] = ""

    @abstractmethod
    def fit(self, rows: Rows, request: Request) -> "Fit":
        """The fit to these rows, by a request that `accept` gave."""

    def accept(self, request: Request) -> Request:
        """The request with its default method and its prior as `fit` takes it, if it suits."""
        if not request.method_given and request.prior is None:
            request = request._replace(method=self.methods[0])
        if request.method not in self.methods:
            raise self.refusal(request)
        if request.method == "ml" and request.prior is not None and "ml_prior" not in self.takes:
            raise DataError("method='ml' uses no prior. Leave out one of them.")
        given = request.start, request.max_iterations, request.tolerance
        for option, value in zip(("start", "max_iterations", "tolerance"), given, strict=True):
            if value is not None and option not in self.takes:
                why = "finds its own" if "tolerance" in self.takes else "is fitted without a search"
                raise DataError(f"lk.{self.name}() takes no {option} here, since it {why}.")
        if request.method == "ml":
            return request
        return request._replace(prior=self.checked_prior(request.prior))

    def refusal(self, request: Request) -> DataError:
        """The error for a method that is not among `methods`."""
        if request.method == "bhattacharyya":
            return DataError(
                "method='bhattacharyya' fits one column of numbers whose rows all have the same "
                f"distribution, which this lk.{self.name}() is not. Choose one column with "
                "columns=, or use method='ml'."
            )
        asked = f"method={request.method!r}" if request.method_given else "a prior"
        return DataError(f"lk.{self.name}() cannot take {asked}{self.instead}")

    @property
    def instead(self) -> str:
        """The end of that error: what there is instead."""
        return f". Its methods are {listed(self.methods)}."

    def checked_prior(self, prior: Any) -> Any:
        """The prior as `fit` takes it, or an error if it does not suit."""
        return prior

    # What `lk.fit` and the questions need, in order to read the rows.

    @cached_property
    def left_out(self) -> dict[str, str]:
        """Why any of the chosen columns were passed over, once they had been seen."""
        return {}

    @cached_property
    def forms(self) -> dict[str, Form]:
        """How the chosen columns are written, if draws are to have them all as the data did."""
        return {}

    @property
    def found_options(self) -> dict[str, Any]:
        """Options of the family that the user left open, and that the columns have settled."""
        return {}

    @property
    def per_row(self) -> bool:
        """Whether a row's distribution is not the fit's own, but what `for_rows` makes of it."""
        return bool(self.side)

    @property
    def asks(self) -> frozenset[str]:
        """The side values that `predict` may be given besides those of `side`, such as "after"."""
        return frozenset()

    def for_rows(self, distribution: Distribution, block: Block) -> Distribution | None:
        """The distribution of these very rows, if it depends on their side values."""
        return None

    @property
    def dates(self) -> Mapping[str, DateSpelling]:
        """The columns to read as dates, each with its spelling."""
        return {}

    @property
    def optional(self) -> tuple[str, ...]:
        """The columns that the rows of a question need not have."""
        return ()

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        """The columns to read as labels, each with any labels declared for it."""
        return {}

    def outside(self, block: Block) -> Flags | None:
        """Which cells this family cannot give, if there can be any."""
        return None

    # For an estimator that only recodes the cells for another, as two labels to 0 and 1.

    def within(self, wrap: Callable[["Estimator"], "Estimator"]) -> "Estimator":
        """`wrap(self)`, but inside any estimator that only recodes the cells for another."""
        return wrap(self)

    @property
    def uncoded(self) -> "Estimator":
        """The estimator inside, if this one only recodes the cells for it."""
        return self

    def recoded(self, fit: "Fit") -> "Fit":
        """A fit of `uncoded`, as one of this estimator."""
        return fit

    # For the summary, `lk.rank` and `lk.load`.

    @property
    def ratios(self) -> Mapping[str, str]:
        """For each parameter that is the log of a ratio, what that ratio is called."""
        return {}

    def neighbours(self, at: Any) -> list[tuple[Distribution, Distribution]] | None:
        """For a test of fit: a distribution close to each side of `at`, for each parameter."""
        return None

    def spans(self, width: int) -> bool:
        """Whether it can be of this many columns, as a file may claim."""
        return True


@dataclass(frozen=True, eq=False, repr=False)
class Wrapper(Estimator):
    """An estimator that reads rows as `inner` does."""

    inner: Estimator

    name = property(lambda self: self.inner.name)
    side = property(lambda self: self.inner.side)
    needs = property(lambda self: self.inner.needs)
    asks = property(lambda self: self.inner.asks)
    per_row = property(lambda self: self.inner.per_row)
    found_options = property(lambda self: self.inner.found_options)

    def for_rows(self, distribution: Distribution, block: Block) -> Distribution | None:
        return self.inner.for_rows(distribution, block)

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        return self.inner.known_labels(columns)

    def outside(self, block: Block) -> Flags | None:
        return self.inner.outside(block)

    def spans(self, width: int) -> bool:
        return self.inner.spans(width)

    def __repr__(self) -> str:
        return repr(self.inner)


@saveable
class Record(NamedTuple):
    """How a fit went. Rows and weight are of those with an observed cell."""

    rows: int
    weight: float
    iterations: int = 1
    converged: bool = True
    warning: str = ""
    notes: tuple[str, ...] = ()

    def checks(self) -> Verdicts:
        return {"weight": is_amount(self.weight)}


class Fit(ABC):
    """An estimator's answer for some rows: its estimate, and what it keeps to be updated."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    # Whether a summary lists the parameters even of a joint distribution, and not its columns.
    lists_parameters: ClassVar[bool] = False
    effective_size: float | None = None  # of a sampled posterior
    profile: Profile | None = None  # of the rows, if the fit keeps one for `compare`
    groups: Mapping[Label, "Fit"] = {}  # with `by=`

    if TYPE_CHECKING:  # each is a field of some fits and a property of the others

        @property
        def estimator(self) -> Estimator: ...

        @property
        def record(self) -> Record: ...

        @property
        def distribution(self) -> Distribution: ...

        @property
        def log_likelihood(self) -> float: ...

        @property
        def free_parameters(self) -> float: ...

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def method(self) -> Method:
        return "ml"

    @property
    def parameters(self) -> dict[str, Any]:
        return estimated(self.distribution)

    @property
    def posterior(self) -> Any:
        return Delta(self.parameters)

    @property
    def log_evidence(self) -> float | None:
        return None

    @property
    def log_evidence_error(self) -> float | None:
        return None if self.log_evidence is None else 0.0

    @property
    def bic(self) -> float:
        return self.free_parameters * math.log(self.record.weight or 1) - 2 * self.log_likelihood

    @property
    def uncertainty(self) -> Uncertainty:
        raise DataError(f"A fit of lk.{self.estimator.name}() has no standard errors.")

    @property
    def labels(self) -> Mapping[int, tuple[Label, ...]]:
        """The labels of each column that has them, by position."""
        return {}

    @property
    def width(self) -> int:
        """How many columns the fit is of."""
        return 1

    @property
    def types(self) -> Mapping[int, str]:
        """How any columns were read that are more than plain numbers or labels, by position."""
        return {}

    @property
    def rules(self) -> Sequence[object]:
        """The relations that were found to hold in all rows but a few."""
        return ()

    def importance(self, column: int) -> Floats:
        """For each column, the share of this one's variance that it accounts for."""
        raise DataError(
            "importance needs the table model, of two columns or more. Fit lk.table(), or with "
            "by=, ask one of model.groups."
        )

    def described(self, names: tuple[str, ...]) -> Outline | None:
        """The body of the printed summary, if the usual one does not suit."""
        return None

    @property
    def notes(self) -> tuple[str, ...]:
        return self.record.notes

    def with_family(self, family: Options) -> "Fit":
        """The fit with the functions back that its file could not hold."""
        raise DataError(
            f"A model of lk.{self.estimator.name}() is whole as saved, and takes no family."
        )

    def without_rows(self) -> "Fit":
        """The fit that gives the same answers, without any rows that it holds only to update."""
        return self

    def faded(self, forget: float) -> "Fit":
        """The fit after an update with no rows, in which the earlier ones still lose weight."""
        raise DataError("There are no rows to update with.")

    def update(self, rows: Rows, forget: float) -> "Fit":
        raise DataError(f"A fit of lk.{self.estimator.name}() cannot be updated: {_NEEDS_ROWS}")

    def merge(self, other: Any) -> "Fit":
        raise DataError(f"Fits of lk.{self.estimator.name}() cannot be merged: {_NEEDS_ROWS}")

    def at_posterior_draw(self, rng: np.random.Generator) -> "Fit":
        """A fit at one draw from the posterior, so that imputations carry its uncertainty."""
        return self

    def predictor(self, names: tuple[str, ...]) -> Predictor:
        """What answers for rows of the columns with these names."""
        for_rows = self.estimator.for_rows if self.estimator.per_row else None
        return DistributionPredictor(self.distribution, names, self.labels, for_rows)

    @property
    def clusters(self) -> Mixture | None:
        """The mixture without its background. None if there is no background."""
        return None

    def mean_posterior(self) -> Univariate | None:
        """Of the mean of one column, if it has a formula. With no prior, it takes the reference."""
        return None

    # For plots.

    @property
    def drawn_components(self) -> Mixture | None:
        """Those that rows are assigned to, if they are not the components of `distribution`."""
        return None

    def prior_and_posterior(self) -> tuple[Any, Any]:
        """The prior as stated, or None, and the whole posterior even of a MAP fit, if known."""
        return None, self.posterior

    @property
    def estimated_names(self) -> Collection[str]:
        """Those of `parameters` that were estimated, and not derived from the others."""
        return self.parameters

    def likelihood_surface(self, names: Sequence[str], rows: Block | None) -> Surface | None:
        """The log-likelihood in these parameters, if it is at hand. `rows` may be those fitted."""
        return None

    def tested_on(self, rows: Rows) -> tuple["Fit", Rows]:
        """The fit and the rows for a test of fit, without any part that fits by construction."""
        return self, rows

    def warnings(self, unconverged_by_choice: bool) -> list[str]:
        record = self.record
        found = [record.warning] if record.warning else []
        if not (record.converged or unconverged_by_choice):
            found.append(
                f"The fit did not converge in {record.iterations} passes. "
                "Allow more with max_iterations, or fit a simpler family."
            )
        return found


def saved_without_rows(estimator: Estimator) -> DataError:
    return DataError(
        f"This model of lk.{estimator.name}() was saved without its rows, and needs them to be "
        "updated or merged. Fit all the rows together, and save with rows=True (--keep-rows on "
        "the command line) to update it later."
    )
