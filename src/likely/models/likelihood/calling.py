"""Calling a user's log-likelihood, and explaining what is wrong with its answers."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.distributions.label_codes import decoded
from likely.distributions.parameters import read_only
from likely.errors import DataError
from likely.inference.sampling.space import Space, Values, spelled
from likely.models.likelihood.likelihood import draw_count, in_chunks, taken

_MOST_WEIGHTS = 32  # different ones, for a function that returns a sum
_ABSURD = 1e100


class _UnusableError(Exception):
    """An answer that no other parameters would mend. It passes the guards for numerical faults."""


class OnlySumsError(DataError):
    def __str__(self) -> str:
        return "To score rows, the function must return each one's log-likelihood."


class Caller:
    """A function, with its rows in the form that it takes them."""

    def __init__(
        self,
        function: Callable[..., Any],
        vectorized: bool,
        names: tuple[str, ...] | None,
        rows: Block,
        space: Space,
    ) -> None:
        self._function, self._vectorized, self._names = function, vectorized, names
        self._rows, self._space = rows, space
        self._indexes = False  # whether the function needs whole numbers as integers
        self._data = self._arranged(rows)
        self._weights = rows.row_weights
        self._groups: list[tuple[float, Any]] = []
        self._chunked = in_chunks(self._of_many, len(rows), threaded=False)

    def totals(self, values: Values) -> Floats:
        """The weighted total at each parameter set, with NaN where the function failed."""
        return self._guarded(self._chunked if self._vectorized else self._one_by_one, values)

    def each_row(self, values: Values) -> Floats:
        """Each row's log-likelihood at one parameter set."""
        logs = np.ravel(self._guarded(self._raw, values))
        if len(logs) != len(self._rows):
            raise OnlySumsError
        return logs

    def answers(self, values: Values) -> bool:
        """Whether the function gives a number at one parameter set."""
        try:
            with np.errstate(all="ignore"):
                return not np.isnan(self.totals(values)[0])
        except (TypeError, LookupError):  # it may have met None for an empty label
            return False

    def blame(self, values: Values) -> None:
        """Raise the error for a failure at one parameter set, unless the floats ran out there."""
        sizes = np.concatenate([abs(value).ravel() for value in values.values()])
        if ((sizes > _ABSURD) | (sizes > 0) & (sizes < 1 / _ABSURD)).any():
            return
        where, overflows = spelled(values, self._space.labels), []
        try:
            with np.errstate(all="ignore", over="call", call=lambda *_: overflows.append(True)):
                logs = np.ravel(self._raw(values))
        except OverflowError:
            return
        except (ValueError, ArithmeticError) as error:
            if overflows:
                return
            hint = " Each parameter has a leading axis of draws." * self._vectorized
            raise DataError(
                f"The log-likelihood failed at {where}: {str(error).strip().rstrip('.')}.{hint} "
                "Give priors that allow only values that it can take."
            ) from error
        if not overflows:
            at = int(np.argmin(logs < np.inf))
            row = f" for row {at} of those given to it" * (len(logs) > 1)
            raise DataError(
                f"The log-likelihood is {'+inf' if logs[at] == np.inf else 'NaN'}{row} at {where}. "
                "Return -inf where the rows are impossible, or give priors that rule this out."
            )

    def _guarded(self, work: Callable[[Values], Any], values: Values) -> Any:
        try:
            try:
                return work(values)
            except (IndexError, TypeError):
                if self._indexes:
                    raise
            # Cells and counts are floats, unless the function turns out to index with them.
            self._indexes, self._groups = True, []
            self._data = self._arranged(self._rows)
            return work(values)
        except _UnusableError as error:
            raise DataError(f"At {spelled(values, self._space.labels)}, {error}") from None

    def _one_by_one(self, values: Values) -> Floats:
        function, data, weights = self._function, self._data, self._weights
        given = self._arguments(values)
        columns = [value.tolist() if value.ndim == 1 else value for value in given.values()]
        totals = np.full(draw_count(values), np.nan)
        for at, row in enumerate(zip(*columns, strict=True)):
            arguments = dict(zip(given, row, strict=True))
            try:
                logs = function(data, **arguments)
                if type(logs) is np.ndarray and logs.shape == weights.shape:
                    totals[at] = logs.dot(weights)
                elif isinstance(logs, float) and self._rows.weights is None:
                    totals[at] = logs
                else:
                    totals[at] = self._total(logs, (), arguments)
            except (ValueError, ArithmeticError):
                continue
            except _UnusableError as error:
                where = spelled(taken(values, [at]), self._space.labels)
                raise DataError(f"At {where}, {error}") from None
        return totals

    def _of_many(self, values: Values) -> Floats:
        count = draw_count(values)
        if count == len(self._rows) > 1:  # a missing axis would pass unseen
            return np.r_[
                self._of_many(taken(values, [0])), self._of_many(taken(values, slice(1, None)))
            ]
        arguments = self._arguments(values)
        return self._total(self._function(self._data, **arguments), (count,), arguments)

    def _raw(self, values: Values) -> Floats:
        arguments = self._arguments(values)
        if not self._vectorized:
            arguments = {
                k: value.tolist()[0] if value.ndim == 1 else value[0]
                for k, value in arguments.items()
            }
        return self._checked(self._function(self._data, **arguments), (1,) * self._vectorized)

    def _total(self, answer: Any, lead: tuple[int, ...], arguments: dict[str, Any]) -> Any:
        logs = self._checked(answer, lead)
        if logs.shape != lead:
            return np.einsum("...r,r->...", logs, self._weights)
        if self._rows.weights is None:
            return logs
        return sum(
            w * np.asarray(self._function(data, **arguments)) for w, data in self._by_weight()
        )

    def _checked(self, answer: Any, lead: tuple[int, ...]) -> Floats:
        logs, rows = np.asarray(None), len(self._rows)
        with suppress(ValueError):
            logs = np.asarray(answer)
        if logs.dtype.kind not in "iuf":
            raise _UnusableError(f"the log-likelihood returned {answer!r:.60}, and not numbers.")
        if logs.shape not in (lead, (*lead, rows)):
            hint = " Each parameter has a leading axis of draws: use p[:, None]." * len(lead)
            raise _UnusableError(
                f"the log-likelihood returned the shape {logs.shape}. Return {(*lead, rows)} for "
                f"each row's, or {lead or 'one number'} for their sum.{hint}"
            )
        return logs

    def _by_weight(self) -> list[tuple[float, Any]]:
        """The rows of each weight, whose sums are all that such a function can give."""
        if not self._groups:
            weights = np.unique(self._weights).tolist()
            if len(weights) > _MOST_WEIGHTS:
                raise _UnusableError(
                    f"the log-likelihood returned a sum, but the rows have {len(weights):,} "
                    "different weights. Return each row's log-likelihood."
                )
            self._groups = [
                (w, self._arranged(self._rows.take(self._weights == w))) for w in weights
            ]
        return self._groups

    def _arguments(self, values: Values) -> dict[str, Any]:
        labels, counts = self._space.labels, self._space.counts
        given = {
            k: decoded(value, labels[k]) if k in labels else value for k, value in values.items()
        }
        # Copies, so that a function that writes to its arguments does no harm.
        return {k: _whole(value) if k in counts else value.copy() for k, value in given.items()}

    def _arranged(self, rows: Block) -> Any:
        columns = []
        for at, cells in enumerate(rows.cells.T):
            if at not in rows.labels:
                columns.append(_whole(cells) if self._indexes else cells.copy())
            else:
                labels = (*rows.labels[at], *[None] * bool(np.isnan(cells).any()))
                columns.append(decoded(np.nan_to_num(cells, nan=-1), labels))
        if self._names:
            return dict(zip(self._names, map(read_only, columns), strict=True))
        return read_only(columns[0] if len(columns) == 1 else np.stack(columns, axis=1))


def _whole(numbers: Floats) -> Any:
    """A copy, as integers if that loses nothing."""
    exact = (numbers == np.floor(numbers)).all() and (abs(numbers) < 2**53).all()
    return numbers.astype(np.int64 if exact else float)
