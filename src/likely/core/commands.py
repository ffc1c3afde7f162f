"""What the command line needs of a model: values typed as text, and draws written to a file."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from likely.core.answers import Columns
from likely.core.asking import Asking
from likely.core.estimator import Fit
from likely.core.predictor import by_name
from likely.core.schema import Schema
from likely.data.table import open_table
from likely.errors import DataError
from likely.outlines import as_text

_SAMPLED_AT_ONCE, _CELLS_AT_ONCE = 2**17, 2**22


class Commands:
    """For a model of rows. Any other kind of `Model` has a subclass."""

    # Whether the table of an answer has all of the data in it, and so may take their place.
    copies_data = True

    def __init__(self, schema: Schema, fit: Fit) -> None:
        self._schema, self._fit = schema, fit

    def given(self, pairs: Mapping[str, str]) -> dict[Any, Any]:
        """The values of --given, in the types that the model has for them."""
        values: dict[str, Any] = {}
        for column, text in pairs.items():
            at = self._schema.position(column)
            if (name := self._schema.names[at]) in values:
                raise DataError(f"--given names {name!r} twice. Give it once.")
            if at in self._fit.labels:
                values[name] = label_in(text, self._fit.labels[at])
                continue
            ends = text.split("..") if ".." in text else [text]
            cells = tuple(self._cell_in(end, name) if end or not ends[1:] else None for end in ends)
            values[name] = cells if ends[1:] else cells[0]
        return values

    def _cell_in(self, text: str, name: str) -> Any:
        return text if name in dict(self._schema.dates) else _finite_in(text, name)

    def expected(self, given: Mapping[Any, Any]) -> dict[str, Any]:
        """What the model expects given these values, as fields of a JSON object."""
        distribution = self._fit.distribution
        if not hasattr(distribution, "condition"):
            raise DataError("--given needs a model of several columns.")
        evidence = Asking(self._schema, self._fit).evidence(given)
        return {"distribution": distribution.condition(by_name(evidence, distribution))}

    def print_expected(self, given: Mapping[Any, Any], typed: str) -> None:
        from likely.distributions.describing import by_variable

        rest = self.expected(given)["distribution"]
        names = rest.names or [name for name in self._schema.names if name not in given]
        print(as_text([f"Given {typed}:", "", *by_variable(rest, names, apart=False)]))

    def write_imputations(
        self,
        data: Any,
        count: int,
        side: Columns,
        rng: np.random.Generator,
        path: Path | None,
        columns: list[str] | None,
    ) -> None:
        """The rows `count` times over, each time filled by a new draw."""
        from likely.data.writers.writing import write_imputations

        asking, table = Asking(self._schema, self._fit), open_table(data)
        draws = (asking.impute(table, True, rng, side, columns).chunks for _ in range(count))
        write_imputations(table, draws, path)

    def write_sample(
        self,
        n: int,
        given: Mapping[Any, Any],
        rng: np.random.Generator,
        path: Path | None,
        gaps: bool,
    ) -> None:
        from likely.data.writers.writing import write_table

        write_table(self.drawn(n, given, rng, gaps), path)

    def drawn(
        self, n: int, given: Mapping[Any, Any], rng: np.random.Generator, gaps: bool
    ) -> Iterator[dict[str, Any]]:
        """`n` new rows, in chunks of a bounded size."""
        asking = Asking(self._schema, self._fit)
        size = min(_SAMPLED_AT_ONCE, max(_CELLS_AT_ONCE // len(self._schema.names), 2**12))
        whole = [name for name, form in self._schema.forms if form.kind == "whole"]
        for first in range(0, n or 1, size):
            columns = asking.sample(min(n - first, size), given, rng, gaps, first)
            yield columns | {name: _with_integers(columns[name]) for name in whole}


def _with_integers(x: Any) -> Any:
    """Whole numbers that gaps have kept floats, so that a file gets 192 and not 192.0."""
    if x.dtype != float or not (np.isnan(x) | (np.rint(x) == x)).all():
        return x
    return np.where(np.isnan(x), None, np.nan_to_num(x).astype(np.int64).astype(object))


def number_in(value: Any) -> Any:
    """The number that `value` spells, or else `value` itself."""
    for kind in (int, float) if isinstance(value, str) else ():
        try:
            return kind(value)
        except ValueError:
            continue
    return value


def label_in(text: str, labels: Any) -> Any:
    """A date or an interval is typed as it is printed."""
    return {str(label): label for label in labels}.get(text, text)


def _finite_in(text: str, column: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise DataError(f"Column {column!r} holds numbers, and {text!r:.80} is not one.")
