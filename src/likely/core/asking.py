"""Putting a row-wise question to a model: finding the columns, and asking each block."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from numbers import Real
from typing import Any, cast

import numpy as np

from likely.arrays import Seed
from likely.core import questions
from likely.core.answers import Answers, Columns, gathered
from likely.core.estimator import Fit
from likely.core.forms import Form, in_forms
from likely.core.predictor import is_soft
from likely.core.records import open_rows
from likely.core.schema import Schema
from likely.data.block import Block, joined
from likely.data.cells.labels import Vocabulary
from likely.data.fold import each
from likely.data.noise import noise_side
from likely.data.rows import Rows
from likely.data.sources.source import Source
from likely.data.table import Table
from likely.distributions.base import checked_draws, generator
from likely.errors import DataError
from likely.threads import ordered_map

_SAMPLED_CELLS = 2**17  # at a time


class Asking:
    """The row-wise questions of one model."""

    def __init__(self, schema: Schema, fit: Fit, draws: bool = False) -> None:
        self._schema, self._fit, self._draws = schema, fit, draws
        self.predictor = fit.predictor(schema.names)

    def __reduce__(self) -> tuple[Any, ...]:
        """A Dask worker makes its own predictor, since its caches hold locks."""
        return Asking, (self._schema, self._fit, self._draws)

    def score(self, data: Any, level: float, side: Columns) -> Answers:
        level = checked_level(level)
        answer = partial(questions.score, self.predictor, level=level)
        return self._asked(data, side, answer, takes_bounds=True)

    def scores(self, data: Any, level: float, side: Columns) -> Any:
        """`score` as a table. Reasons cost much for each block, so outliers are gathered first."""
        table = open_asked(self._schema, self._fit, data, side)
        level, predictor = checked_level(level), self.predictor
        if (
            not table.in_memory
            or (table.source.count or 0) <= predictor.block_rows
            or not predictor.reasons
        ):
            return self.score(table, level, side).table()
        odd: dict[int, Block] = {}

        def plain(block: Block) -> Columns:
            scores = questions.score(predictor, block, level, explain=False)
            odd[block.offset] = block.take(scores["outlier"])
            return scores

        def explained(scores: Columns) -> Columns:
            if len(rows := np.flatnonzero(scores["outlier"])):
                outliers = joined([odd[at] for at in sorted(odd)])
                told = each(
                    outliers,
                    partial(questions.reasons, predictor, level=level),
                    predictor.block_rows,
                )
                for name, values in gathered(told, len(rows)).items():
                    scores[name][rows] = values
            return scores

        return self._asked(table, side, plain, takes_bounds=True)._replace(finish=explained).table()

    def assign(self, data: Any, probabilities: bool, side: Columns) -> Answers:
        return self._asked(
            data, side, lambda block: questions.assign(self.predictor, block, probabilities)
        )

    def predict(
        self, data: Any, column: str | int, level: float, probabilities: bool, side: Columns
    ) -> Answers:
        at, level = self._schema.position(column), checked_level(level)
        form = dict(self._schema.forms).get(self._schema.names[at], Form())

        def answer(block: Block) -> Columns:
            return questions.predict(self.predictor, block, at, level, probabilities, form)

        return self._asked(data, side, answer, unread=at, takes_bounds=True)

    def impute(
        self, data: Any, draw: bool, seed: Seed, side: Columns, columns: Any = None
    ) -> Answers:
        if seed is not None and not draw:
            raise DataError("seed is for random draws. Add draw=True, or leave it out.")
        table, asking, stream = open_asked(self._schema, self._fit, data, side), self, 0
        if draw:
            rng = generator(seed)
            asking = Asking(self._schema, self._fit.at_posterior_draw(rng), draws=True)
            stream = int(rng.integers(2**62))
        own_names, lacking = self._schema.found_in(table)
        wanted = set(
            own_names if columns is None else (own_names[at] for at in self._chosen(columns))
        )
        wanted.difference_update(lacking)

        def answer(block: Block) -> Columns:
            rng = np.random.default_rng([stream, block.offset]) if draw else None
            filled = questions.impute(asking.predictor, block, rng)
            named = {own_names[self._schema.position(name)]: new for name, new in filled.items()}
            return {name: new for name, new in named.items() if name in wanted}

        return asking._asked(table, side, answer)._replace(random=draw)

    def _chosen(self, columns: Any) -> list[int]:
        """The positions of one column, or of several."""
        several = (
            list(columns) if np.iterable(columns) and not isinstance(columns, str) else [columns]
        )
        if not several:
            raise DataError("columns is empty. Name those to fill, or leave it out to fill all.")
        return [self._schema.position(column) for column in several]

    def sample(
        self, n: int, given: Mapping[Any, Any], seed: Seed, gaps: bool = False, earlier: int = 0
    ) -> Columns:
        """`earlier` rows have been drawn for the same table, whose identifiers these go on from."""
        rng, n, evidence = generator(seed), checked_draws(n), self.evidence(given)
        size = max(_SAMPLED_CELLS // (len(self._schema.names) + 3), 4096, self.predictor.draw_rows)

        def drawn(first: int, rng: np.random.Generator) -> Columns:
            rows = range(earlier + first, earlier + min(first + size, n))
            columns = questions.sample(self.predictor, len(rows), evidence, rng, gaps)
            return in_forms(self._schema.forms, columns, rows)

        if n <= size:
            return drawn(0, rng)
        from likely.kernels.normal_draws import QuickGenerator

        stream = int(rng.integers(2**62))

        def quickly(first: int) -> Columns:
            return drawn(first, QuickGenerator(np.random.SFC64([stream, first])))

        return gathered(ordered_map(quickly, range(0, n, size)), n)

    def evidence(self, given: Mapping[Any, Any]) -> dict[int, Any]:
        """Values by position, with names and labels matched as they are in data."""
        if not isinstance(given, Mapping):
            raise DataError(f"given must be a dict such as {{'x': 1.5}}, not {given!r}.")
        values = {self._schema.position(column): value for column, value in given.items()}
        names = self._schema.names
        for at in values.keys() & self._fit.labels.keys():
            if not is_soft(values[at]):
                uncased = self._schema.leniency(names).uncased(names[at])
                values[at] = Vocabulary(self._fit.labels[at], uncased).spelled(values[at])
        return values

    def _asked(
        self,
        data: Any,
        side: Columns,
        answer: Callable[[Block], Columns],
        unread: int | None = None,
        takes_bounds: bool = False,
    ) -> Answers:
        """`answer` for each block. With `takes_bounds`, a censored cell counts as evidence."""
        table = open_asked(self._schema, self._fit, data, side, unread)
        takes_bounds = takes_bounds and self.predictor.reads_censored
        if takes_bounds and table.censored_column:
            unread = None
        rows = read_rows(self._schema, self._fit, table, side, unread=unread)
        if rows.censored and not takes_bounds:
            raise DataError("Censored rows can be fitted, but questions need exact values.")
        if not rows.remote:
            return Answers(table, self._chunks(rows.once(), answer))
        choice = rows.choice  # type: ignore[attr-defined]

        def of_part(part: Source, index: int) -> Answers:
            return Answers(Table(part), self._chunks(choice.rows(part, index), answer))

        known = self._fit.labels.get(-1 if unread is None else unread, ())
        texts: tuple[str, ...] = ("reason", "expected")
        if any(isinstance(label, str) for label in known):
            texts += ("prediction",)
        return Answers(table, self._chunks(rows, answer), of_part, texts)

    def _chunks(self, rows: Rows, answer: Callable[[Block], Columns]) -> Iterator[Columns]:
        answered = False
        size = self.predictor.filled_rows if self._draws else self.predictor.block_rows
        # Equal blocks keep both cores busy to the end. Draws must not depend on the rows' number.
        if not self._draws and rows.count and rows.count > size:
            blocks = 2 * math.ceil(rows.count / (2 * size))
            size = math.ceil(rows.count / blocks)
        for chunk in each(rows, answer, size):
            answered = True
            yield chunk
        if not answered:  # no rows still have columns, of the usual types
            blank = Block(np.full((1, len(rows.names)), np.nan), labels=rows.labels)
            yield {name: values[:0] for name, values in answer(blank).items()}


def open_asked(
    schema: Schema, fit: Fit, data: Any, side: Columns, unread: int | None = None
) -> Table:
    return open_rows(data, schema, (fit.estimator.side | side).values(), unread)


def read_rows(
    schema: Schema,
    fit: Fit,
    table: Table,
    side: Columns,
    weights: Any = None,
    unread: int | None = None,
) -> Rows:
    """The model's columns of `table`. Column `unread` is taken as empty, and need not be there."""
    table = table.with_predictors() if len(schema.names) > 1 + bool(schema.by) else table
    needed, noise = fit.estimator.side, side.get("noise")
    side = {name: value for name, value in side.items() if name != "noise"}
    allowed = needed.keys() | (fit.estimator.asks if unread is not None else set())
    for name in side:
        if name not in allowed:
            raise DataError(f"A model of lk.{fit.estimator.name}() takes no {name}.")
    for name, column in needed.items():
        if name not in side and not table.named:
            raise DataError(f"These rows need their {name}. Give {name}=, or a column {column!r}.")
    names, absent = schema.found_in(table, unread)
    labels = {names[at]: known for at, known in fit.labels.items()}
    if noise is not None:
        side |= noise_side(noise, schema.names[: -1 if schema.by else None])
    absent += [] if unread is None else [names[unread]]
    table = table.read_with(schema.leniency(names))
    return table.rows(names, labels=labels, weights=weights, side=needed | side, absent=absent)


def checked_level(level: Any) -> float:
    if not (isinstance(level, Real) and 0 < cast(float, level) < 1):
        raise DataError(f"The level must be a number between 0 and 1, not {level!r}.")
    return float(level)
