"""The Family contract: what the user asks to fit."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from likely.core.estimator import Estimator
from likely.core.options import Options
from likely.core.request import ChosenColumns, Request
from likely.data.table import Table
from likely.errors import DataError

if TYPE_CHECKING:
    from likely.core.link import Link

CELLS = "numbers", "labels", "both"


class Family(Options):
    """What to fit. It holds options, and no data."""

    # One of `CELLS`, or for a `ModelFamily` and whatever wraps one, that family's name.
    reads: ClassVar[str] = "numbers"
    # Whether a few cells that are no numbers count as unknown, with a warning, and not as errors.
    lenient: ClassVar[bool] = False
    # Whether it reads predictors, which may then stand beside a censored column.
    conditional: ClassVar[bool] = False
    # Among which families `lk.rank` tries this one, which must then need no argument.
    ranked_as: ClassVar[Literal["density", "mass"] | None] = None

    @abstractmethod
    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        """The estimator that fits these columns in this way. It may look at their cells."""

    def for_bare_column(self, column: ChosenColumns, request: Request) -> Estimator | None:
        """`bind` for one column of floats that it is not shown, or None if it needs more."""
        return None

    @property
    def paths(self) -> tuple[str, ...]:
        """The files that its own arguments name, which no output may replace."""
        return ()

    def with_side(self, **side: Any) -> "Family":
        return replace(self, **side)

    def wanted(self, table: Table) -> Sequence[str] | None:
        """The columns that this family's own arguments name, if they do."""
        return None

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

    def for_target(self, target: ChosenColumns) -> "Family":
        """This family with any labels of a regression's target settled."""
        return self

    @property
    def link(self) -> "Link":
        """What makes it the family of a regression."""
        raise DataError(
            f"lk.{self.name}() cannot be the family of a regression. That needs a smooth family "
            "of one column, such as lk.poisson() or lk.gamma()."
        )

    def declares_labels(self, column: str) -> bool:
        """Whether the user listed the column's labels, which then match only in their own case."""
        return False


def checked_family(family: object) -> Family:
    if isinstance(family, type) and issubclass(family, Family):
        raise DataError(f"Call the family to make one: lk.{family.__name__}().")
    if not isinstance(family, Family):
        raise DataError(
            f"The family must be one such as lk.normal(), in lower case, not {family!r:.60}."
        )
    return family
