"""Which columns a model is of, and how they are found in other data."""

from collections.abc import Collection, Sequence
from numbers import Integral
from typing import Any, NamedTuple

from likely.checks import Verdicts, distinct
from likely.core.estimator import Estimator
from likely.core.family import Family
from likely.core.forms import Form
from likely.data.aligning import by_number
from likely.data.cells.dates import DateSpelling
from likely.data.cells.leniency import STRICT, Leniency
from likely.data.cells.units import Unit
from likely.data.sources.source import position_of
from likely.data.table import Table
from likely.errors import DataError, listed
from likely.registry import saveable


@saveable
class Schema(NamedTuple):
    """The columns of a model.

    Attributes:
        named: whether the data had names. If not, `names` are "x0", "x1" and so on.
        width: how many columns the data had in all.
        left_out: why each other column was passed over, where the user did not choose.
        by: the column of groups, which is the last of `names`, if there is one.
        lenient: whether stray cells among numbers count as unknown.
        any_case: whether labels match in any case, as they do in a model of format 1.
        declared: the columns whose labels the user listed.
        merged: some texts that the fit read as a label in another case, each with that label.
        dates: the columns that are read as dates, each with its spelling.
        optional: the columns that other data need not have.
        forms: every column of drawn rows, in order, with how it is written; or none.
        units: the columns that had a currency or a percent sign, if that is known.
    """

    names: tuple[str, ...]
    named: bool
    width: int
    left_out: dict[str, str]
    by: str | None = None
    lenient: bool = False
    any_case: bool = True
    declared: tuple[str, ...] = ()
    merged: tuple[tuple[str, str], ...] = ()
    dates: tuple[tuple[str, DateSpelling], ...] = ()
    optional: tuple[str, ...] = ()
    forms: tuple[tuple[str, Form], ...] = ()
    units: tuple[tuple[str, Unit], ...] | None = None

    @property
    def form_notes(self) -> list[str]:
        """What draws have in the columns that the model left out."""
        told = {"counter": "Made up in draws", "empty": "Left empty in draws"}
        each = {kind: [name for name, form in self.forms if form.kind == kind] for kind in told}
        return [f"{told[kind]}: {listed(names)}" for kind, names in each.items() if names]

    def for_family(self, family: Family) -> "Schema":
        """With how a new fit of the family reads cells."""
        declared = tuple(filter(family.declares_labels, self.names))
        return self._replace(lenient=family.lenient, any_case=False, declared=declared)

    def apart_from(self, by: str | None) -> "Schema":
        """Without the column of groups, which is not fitted with the others."""
        if by not in self.names:
            return self
        if len(self.names) == 1:
            raise DataError(f"by={by!r} is the only column to fit. Group by another one.")
        return self._replace(names=tuple(name for name in self.names if name != by))

    def as_read_by(
        self, estimator: Estimator, family: Family, by: str | None, order: Sequence[str] | None
    ) -> "Schema":
        """With what the estimator found of the columns. Drawn rows have them in this `order`."""
        read = self.without(estimator.left_out, family)
        if estimator.forms:
            groups = {name: Form() for name in [by] if name}
            forms, every = estimator.forms | groups, order or (*self.names, *groups)
            read = read._replace(forms=tuple((n, forms[n]) for n in every if n in forms))
        if estimator.dates or estimator.optional:
            read = read._replace(dates=tuple(estimator.dates.items()), optional=estimator.optional)
        return read

    def leniency(self, names: Sequence[str]) -> Leniency:
        """How to read a table that has these names for the model's columns."""
        if not (self.lenient or self.any_case or self.declared or self.units):
            return STRICT if self.units is None else Leniency(units={})
        spelled = dict(zip(self.names, names, strict=True))
        exact = [spelled[name] for name in self.declared if name in spelled]
        dates = {spelled[name]: spelling for name, spelling in self.dates if name in spelled}
        units = {spelled[name]: unit for name, unit in self.units or () if name in spelled}
        known = None if self.units is None else units
        return Leniency(self.lenient, self.any_case, exact, dates=dates, units=known)

    def position(self, column: str | int) -> int:
        """Where a column is among the model's. Unnamed ones go by their place in the data."""
        if isinstance(column, Integral) and not self.named and f"x{column}" in self.names:
            column = f"x{column}"
        return position_of(column, self.names)

    def without(self, reasons: dict[str, str], family: Family) -> "Schema":
        if not reasons:
            return self
        left_out = self.left_out | reasons
        if not (names := tuple(name for name in self.names if name not in reasons)):
            why = ", ".join(f"{name!r} ({why})" for name, why in list(left_out.items())[:8])
            raise DataError(f"No column suits lk.{family.name}(): {why}.")
        return self._replace(names=names, left_out=left_out)

    def found_in(self, table: Table, optional: int | None = None) -> tuple[list[str], list[str]]:
        """The table's name for each of the model's columns, and those of them that it lacks."""
        names, count = self.names, len(table.names)
        if numbered := by_number(names, table.source.headings):
            return [table.source.names[at] for at in numbered], []
        if table.named and (self.named or set(names) <= set(table.names)):
            whole = Table(table.source)  # censored values have their groups beside them
            found = [
                _found(whole, name, names, True)
                if name == self.by
                else _found(table, name, names, at == optional or name in self.optional)
                for at, name in enumerate(names)
            ]
            lacking = [name for name, match in zip(names, found, strict=True) if match is None]
            return [match or name for name, match in zip(names, found, strict=True)], lacking
        if count == self.width and not self.named:
            return [table.names[int(name[1:])] for name in names], []
        if count == len(names):
            return list(table.names), []
        if count == len(names) - 1 and optional is not None:
            return [*table.names[:optional], "", *table.names[optional:]], [""]
        hint = " Give a single row as [[a, b, ...]]." * (count == 1)
        raise DataError(
            f"The model has {len(names)} columns ({listed(names)}), but the data have {count}, "
            f"and columns without names are matched by position.{hint}"
        )

    def checks(self) -> Verdicts:
        names = self.names
        drawn = {name for name, form in self.forms if form.kind in ("plain", "whole")}
        return {
            "names": names and distinct(names),
            "by": self.by in (None, *names[-1:]),
            "dates": all(name in names for name, _ in self.dates),
            "forms": not self.forms or drawn == set(names),
        }


def chosen(table: Table, family: Family, columns: Any, reserved: Collection[Any]) -> Schema:
    """The columns to fit: those asked for, or else all that suit the family.

    `reserved` holds the values of other arguments, any of which may be a column's name.
    """
    width = len(table.names)
    if (wanted := family.wanted(table)) is not None:
        if columns is not None:
            raise DataError(f"lk.{family} names its own columns, so it takes no columns=.")
        columns = wanted
    if columns is not None:
        one = isinstance(columns, str | Integral)
        names = table.find([columns] if one else list(columns))
        if not names or len(set(names)) < len(names):
            raise DataError(f"Choose one or more columns, each once, not [{listed(names)}].")
        return Schema(names, table.named, width, {})
    taken = [name for name in reserved if isinstance(name, str)]
    names = table.names
    if taken:
        used = Table(table.source).find(taken)
        names = tuple(name for name in names if name not in used)
    if not names:
        raise DataError("There are no columns to fit: the data are empty.")
    left_out = family.passed_over(table, names) if len(names) > 1 else {}
    return Schema(names, table.named, width, {}).without(left_out, family)


def _found(table: Table, name: str, every: Collection[str], optional: bool) -> str | None:
    try:
        (spelled,) = table.find([name])
        if (
            spelled != name and spelled in every
        ):  # a table with t alone, for a model of both T and t
            raise DataError(f"The data has only {spelled!r}, which is another of its columns.")
        return spelled
    except DataError as error:
        if optional:
            return None
        raise DataError(f"The model needs column {name!r}. {error}") from None
