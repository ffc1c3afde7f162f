"""What every family declares, and what a fit of one can do."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np

from likely.arrays import Flags, Label
from likely.data.block import Block
from likely.data.rows import Rows
from likely.data.table import Table
from likely.distributions.base import Distribution
from likely.distributions.delta import Delta
from likely.errors import DataError, listed
from likely.families.distribution_predictor import DistributionPredictor
from likely.families.equality import is_array, same
from likely.families.predictor import Predictor

if TYPE_CHECKING:
    from likely.data.survey import Survey
    from likely.families.uncertainty import Uncertainty
    from likely.inference.components import Components

Method = Literal["ml", "map", "bayes", "bhattacharyya"]

_NEEDS_ROWS = "new rows change how much the old ones count, and those are not kept. Fit them all."


class Settings(NamedTuple):
    """The arguments of `fit` that say how to fit, once they are known to suit the family."""

    method: Method = "ml"
    prior: Any = None
    seed: int = 0
    start: Distribution | None = None
    max_iterations: int | None = None
    tolerance: float | None = None


class Record(NamedTuple):
    """How a fit went. Rows and weight are of those with an observed cell."""

    rows: int
    weight: float
    iterations: int = 1
    converged: bool = True
    warning: str = ""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Family(ABC):
    """What to fit. It holds options, and no data."""

    methods: ClassVar[tuple[Method, ...]] = ("ml",)
    # The optional arguments of `fit` that mean something here, and "censored" for such data.
    takes: ClassVar[frozenset[str]] = frozenset()
    reads: ClassVar[Literal["numbers", "labels", "both", "shapes"]] = "numbers"
    one_column: ClassVar[bool] = True
    mixes_all_rows: ClassVar[bool] = False  # whether a mixture of it cannot start on a subsample
    # Whether summarising raises `OutsideError` at infinity or outside the support, unasked.
    vets_itself: ClassVar[bool] = False
    # Whether a few cells that are no numbers count as unknown, with a warning, and not as errors.
    lenient: ClassVar[bool] = False
    # Why a value is refused, as the end of a sentence.
    needs: ClassVar[str] = ""

    @abstractmethod
    def fit(self, rows: Rows, settings: Settings) -> "Fit": ...

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def side(self) -> dict[str, Any]:
        """The values that each row needs beside its cells: numbers, arrays or columns' names."""
        return {}

    @property
    def per_row(self) -> bool:
        """Whether a row's distribution is not the fit's own, but what `for_rows` makes of it."""
        return bool(self.side)

    def with_side(self, **side: Any) -> "Family":
        return replace(self, **side)

    def wanted(self, table: Table) -> Sequence[str] | None:
        """The columns that this family's own arguments name, if they do."""
        return None

    def for_table(self, table: Table, names: tuple[str, ...]) -> "Family":
        """As `for_columns`, for a family that must look at the data to know how to read them."""
        return self.for_columns(names, table.named)

    def reading(
        self, table: Table, names: tuple[str, ...], weights: Any
    ) -> tuple["Family", dict[str, str]]:
        """As `for_table`, with why any more columns are left out now that they have been seen."""
        return self.for_table(table, names), {}

    def passed_over(self, table: Table, names: Sequence[str]) -> dict[str, str]:
        """Why each of these columns does not suit, where the user has not chosen among them."""
        kinds, reasons = table.kinds(), {"other": "neither numbers nor labels", "empty": "empty"}
        if self.reads == "numbers":
            if "number" not in {kinds[name] for name in names}:
                return {}  # they may be true and false; if not, reading them names the fault
            reasons["label"] = "labels"
        if not table.named:  # leaving out an empty column would shift the others
            del reasons["empty"]
        return {name: reasons[kinds[name]] for name in names if kinds[name] in reasons}

    def for_columns(self, names: tuple[str, ...], named: bool) -> "Family":
        """The family that does the work on these columns."""
        if self.one_column and len(names) > 1:
            raise DataError(
                f"lk.{self.name}() fits one column, but there are {len(names)}: {listed(names)}. "
                "Choose one with columns=."
            )
        return self

    def for_mixture(self, table: Table, names: tuple[str, ...]) -> "Family":
        """The family that makes the components of a mixture of these columns."""
        return self.for_columns(names, table.named)

    def given(self, prior: Any) -> tuple["Family", Any]:
        """The family and the prior as they fit together, or an error if they do not."""
        return self, prior

    def with_priors(self, prior: Mapping[Any, Any]) -> "Family":
        """The family that takes this dict of priors. It is this one, if they are conjugate."""
        from likely.families.general.parametric import with_priors

        return with_priors(self, prior)

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        """The columns to read as labels, each with any labels declared for it."""
        return {}

    def declares_labels(self, column: str) -> bool:
        """Whether the user listed the column's labels, which then match only in their own case."""
        return False

    def outside(self, block: Block) -> Flags | None:
        """Which cells this family cannot give, if there can be any."""
        return None

    def for_rows(self, distribution: Any, block: Block) -> Distribution | None:
        """The distribution of these very rows, if it depends on their side values."""
        return None

    def as_components(self, found: "Survey", rows: Rows, shared: bool) -> "Components":
        """This family as the components of a mixture of the surveyed rows."""
        raise DataError(f"There is no mixture of lk.{self.name}().")

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return False
        for field in fields(self):
            mine, theirs = getattr(self, field.name), getattr(other, field.name)
            unsaved = not field.metadata.get("saved", True) and (mine is None or theirs is None)
            if not (unsaved or same(mine, theirs)):  # a loaded family lacks its function
                return False
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **{f.name: getattr(self, f.name) for f in fields(self)}), ()

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        given = [(field, getattr(self, field.name)) for field in fields(self)]
        arguments = [
            f"{field.name}={'<array>' if is_array(value) else repr(value)}"
            for field, value in given
            if field.default is MISSING or is_array(value) or value != field.default
        ]
        return f"{self.name}({', '.join(arguments)})"


class Fit(ABC):
    """A family fitted to rows: its estimate, and whatever it keeps in order to be updated."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    # Whether a summary lists the parameters even of a joint distribution, and not its columns.
    lists_parameters: ClassVar[bool] = False

    if TYPE_CHECKING:  # each is a field of some fits and a property of the others

        @property
        def family(self) -> Family: ...

        @property
        def record(self) -> Record: ...

        @property
        def distribution(self) -> Any: ...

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
    def uncertainty(self) -> "Uncertainty":
        raise DataError(f"A fit of lk.{self.family.name}() has no standard errors.")

    @property
    def labels(self) -> Mapping[int, tuple[Label, ...]]:
        """The labels of each column that has them, by position."""
        return getattr(self.distribution, "_labels", {})

    @property
    def width(self) -> int:
        """How many columns the distribution is of."""
        one = getattr(self.distribution, "components", [self.distribution])[0]
        counted = hasattr(one, "trials") and hasattr(one, "labels")
        return len(one.labels) if counted else getattr(one, "dimension", 1)

    def described(self, names: tuple[str, ...]) -> list[list[str]] | None:
        """The table for the printed summary, if the usual one does not suit."""
        return None

    @property
    def notes(self) -> tuple[str, ...]:
        return self.record.notes

    def with_family(self, family: Family) -> "Fit":
        """The fit with the functions back that its file could not hold."""
        raise DataError(
            f"A model of lk.{self.family.name}() is whole as saved, and takes no family."
        )

    def without_rows(self) -> "Fit":
        """The fit that gives the same answers, without any rows that it holds only to update."""
        return self

    def faded(self, forget: float) -> "Fit":
        """The fit after an update with no rows, in which the earlier ones still lose weight."""
        raise DataError("There are no rows to update with.")

    def update(self, rows: Rows, forget: float) -> "Fit":
        raise DataError(f"A fit of lk.{self.family.name}() cannot be updated: {_NEEDS_ROWS}")

    def merge(self, other: Any) -> "Fit":
        raise DataError(f"Fits of lk.{self.family.name}() cannot be merged: {_NEEDS_ROWS}")

    def one_belief(self, rng: np.random.Generator) -> "Fit":
        """A fit at one draw from the posterior, so that imputations carry its uncertainty."""
        return self

    def predictor(self, names: tuple[str, ...]) -> Predictor:
        """What answers for rows of the columns with these names."""
        for_rows = self.family.for_rows if self.family.per_row else None
        return DistributionPredictor(self.distribution, names, self.labels, for_rows)

    @property
    def clusters(self) -> Any:
        """The distribution without its background, if it has one."""
        return None

    def warnings(self, unconverged_by_choice: bool) -> list[str]:
        record = self.record
        found = [record.warning] if record.warning else []
        if not (record.converged or unconverged_by_choice):
            found.append(
                f"The fit did not converge in {record.iterations} passes. "
                "Allow more with max_iterations, or fit a simpler family."
            )
        return found


def saved_without_rows(family: Family) -> DataError:
    return DataError(
        f"This model of lk.{family.name}() was saved without its rows, and needs them to be "
        "updated or merged. Fit all the rows together, and save with rows=True (--keep-rows on "
        "the command line) to update it later."
    )


def checked_family(family: object) -> Family:
    if isinstance(family, type) and issubclass(family, Family):
        raise DataError(f"Call the family to make one: lk.{family.__name__}().")
    if not isinstance(family, Family):
        raise DataError(
            f"The family must be one such as lk.normal(), in lower case, not {family!r:.60}."
        )
    return family


def estimated(distribution: Distribution) -> dict[str, Any]:
    """The arguments of a distribution that a fit estimates."""
    given = "names", "trials", "variables", "edges"
    return {name: value for name, value in distribution.parameters.items() if name not in given}
