"""Fitting most of a table's rows, writing synthetic ones, and checking them against the rest."""

from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from likely.api.fidelity.measuring import measured
from likely.api.fidelity.result import Fidelity
from likely.api.fitting import fit
from likely.core.model import Model
from likely.data.table import Table, open_table
from likely.errors import DataError
from likely.models.table.columns.extremes import FEWEST_GUARDED
from likely.models.table.family import table as table_family

_ASIDE, _MOST_ASIDE = 0.2, 5000


class Trial(NamedTuple):
    """A model of a table's rows but for those kept `aside`, which has a weight of 1 for each."""

    table: Table
    aside: Any
    types: Any
    model: Model

    @classmethod
    def of(cls, table: Table, types: Any, rng: np.random.Generator) -> "Trial":
        count = table.source.count or sum(chunk.rows for chunk in table.source.chunks([0]))
        kept = min(int(_ASIDE * count), _MOST_ASIDE)
        if count - kept < FEWEST_GUARDED:
            raise DataError(
                f"The table has {count} rows, which is too few to hide any of them among the "
                f"others. It needs {FEWEST_GUARDED / (1 - _ASIDE):.0f}."
            )
        aside = np.zeros(count, bool)
        aside[rng.choice(count, kept, replace=False)] = True
        return cls(table, aside, types, fit(table, table_family(types=types), weights=~aside * 1.0))

    def written(self, n: int, rng: np.random.Generator, path: Path | None, gaps: bool) -> Fidelity:
        """Write `n` rows, and measure the first of them."""
        from likely.data.writers.writing import write_table

        chunks = self.model._commands.drawn(n, {}, rng, gaps)
        first = next(chunks)
        write_table(chain([first], chunks), path)
        sides = (self.table, ~self.aside * 1.0), (self.table, self.aside * 1.0)
        return measured(sides[0], open_table(first), sides[1], self.types)
