"""How a table's columns are written, so that drawn rows have them all, and look like its own."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from likely.arrays import Integers
from likely.checks import Verdicts
from likely.registry import saveable

SLOT = "\x00"  # where a template takes a digit


@saveable
class Form(NamedTuple):
    """A column is drawn "plain", or as "whole" numbers, left "empty", or made up by a "counter".

    Attributes:
        template: the text that a counter's digits go into, if it is no plain number.
        first: where the counter starts.
        rows_each: how many rows share one of its values, on average.
        spellings: labels that the data had with spaces around them, each with that text.
    """

    kind: Literal["plain", "whole", "empty", "counter"] = "plain"
    template: str = ""
    first: int = 1
    rows_each: float = 1.0
    spellings: tuple[tuple[str, str], ...] = ()

    def checks(self) -> Verdicts:
        return {
            "template": not self.template or (SLOT in self.template and len(self.template) < 256),
            "first": self.first < 2**62,
            "rows_each": 1 <= self.rows_each < np.inf,
        }

    def written(self, drawn: Any, rows: range) -> Any:
        """The column in these rows of a sample, from its `drawn` values if it has any."""
        if self.kind == "empty":
            return np.full(len(rows), None)
        if self.kind == "counter":
            steps = np.arange(rows.start, rows.stop) // self.rows_each
            numbers = self.first + steps.astype(np.int64)
            return _filled(self.template, numbers) if self.template else numbers
        if self.kind == "whole" and drawn.dtype == float and (np.rint(drawn) == drawn).all():
            return drawn.astype(np.int64)
        return self.spelled(drawn)

    def spelled(self, labels: Any) -> Any:
        """The same array, with its labels as the data had them."""
        for label, text in self.spellings:
            labels[labels == label] = text
        return labels


def in_forms(
    forms: Sequence[tuple[str, Form]], drawn: Mapping[str, Any], rows: range
) -> dict[str, Any]:
    """The whole table, in the order of its `forms`. With none, it is as drawn."""
    return {name: form.written(drawn.get(name), rows) for name, form in forms} or dict(drawn)


def _filled(template: str, numbers: Integers) -> Any:
    """The first slot takes any digits that there are too few slots for."""
    head, _, rest = template.partition(SLOT)
    slots = [at for at, character in enumerate(rest) if character == SLOT]
    leading, numbers = np.divmod(numbers, 10 ** min(len(slots), 18))
    characters = np.tile(np.array([*map(ord, rest), 0], np.uint32), (len(numbers), 1))
    for at in reversed(slots):
        numbers, digits = np.divmod(numbers, 10)
        characters[:, at] = ord("0") + digits
    values, places = np.unique(leading, return_inverse=True)
    heads = np.array([f"{head}{value}" for value in values.tolist()], object)
    return heads[places] + characters.view(f"U{len(rest) + 1}").ravel().astype(object)
