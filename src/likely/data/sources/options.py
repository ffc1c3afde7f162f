"""The options that settle how a file is read."""

from dataclasses import dataclass, fields
from typing import Any

from likely.data.cells.spelling import Spelling, folded
from likely.errors import DataError, listed


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read`, which describes them. None leaves a choice to the file."""

    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    header: bool | None = None
    skip: int | None = None
    drop: tuple[int | str, ...] = ()
    ragged: bool = False
    quotes: bool | None = None
    encoding: str | None = None
    missing: tuple[Any, ...] = ()
    keep: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        for name in ("separator", "thousands"):
            mark = getattr(self, name)
            if mark is not None and not (isinstance(mark, str) and len(mark) == 1):
                raise DataError(f"The option {name} must be one character, not {mark!r}.")
            if mark is not None and (mark in '"\r\n' or mark.isalnum()):
                raise DataError(f"The option {name} cannot be {mark!r}. Give a punctuation mark.")
        if self.decimal not in (None, ".", ","):
            raise DataError(f"The option decimal must be '.' or ',', not {self.decimal!r}.")
        if self.decimal and self.decimal == self.thousands:
            raise DataError("The options decimal and thousands must differ.")
        if not isinstance(self.header, bool | None):
            raise DataError(
                f"The option header must be True or False, not {self.header!r}."
                " To pass over lines above the header, give the option skip."
            )
        if not isinstance(self.quotes, bool | None):
            raise DataError(f"The option quotes must be True or False, not {self.quotes!r}.")
        if self.skip is not None and not (isinstance(self.skip, int) and 0 <= self.skip < 2**62):
            raise DataError(f"The option skip must be a number of lines, not {self.skip!r}.")
        for item in self.drop:
            if not (isinstance(item, str) or (isinstance(item, int) and item > 0)):
                raise DataError(f"The option drop takes line numbers from 1 or text, not {item!r}.")

    def allow(self, form: str, *names: str) -> None:
        """Refuse the options, other than `names`, that were given for a file of this form."""
        given = [field.name for field in fields(self) if getattr(self, field.name) != field.default]
        if unused := [name for name in given if name not in names]:
            raise DataError(f"{form} has no use for the option {listed(unused)}. Leave it out.")

    def spelling(self, decimal: str = ".", *, typeless: bool = False) -> Spelling:
        """How to cast cells, given the decimal mark that the file itself suggests."""
        implied = {".": ",", ",": "."}.get(self.thousands or "", decimal)
        return Spelling(
            self.decimal or implied,
            self.thousands,
            frozenset(map(folded, self.missing)),
            frozenset(map(folded, self.keep)),
            tuple(map(folded, self.units)),
            file=True,
            typeless=typeless,
        )


# The options that bear on single cells, and so on every format that can hold text.
CELL_OPTIONS = ("decimal", "thousands", "missing", "units")
LAYOUT_OPTIONS = ("header", "skip", "drop", "keep")
