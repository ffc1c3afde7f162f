"""The table that `compare` gives."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from likely.api.comparing.evidence import Layout
from likely.data.block import Block
from likely.data.holding import subsample
from likely.outlines import Sheet, as_html

_FEWEST_ROWS, _KEPT_ROWS, _KEPT_CELLS = 500, 20_000, 2**20


class Comparison(dict[str, Any], ABC):
    """A dict of arrays, which also shows as a table in a notebook and writes a page."""

    @abstractmethod
    def report(self, path: str | os.PathLike[str], *, title: str | None = None) -> None:
        """Write one self-contained HTML page that shows what changed."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A stored or sent copy is the table alone, and holds none of the data's rows."""
        return dict, (dict(self),)

    def _repr_html_(self) -> str:
        rows = [[_cell(value) for value in row] for row in zip(*self.values(), strict=True)]
        return as_html([Sheet([list(self), *rows])])


class TwoSides(Comparison):
    """Of two tables or models.

    Args:
        pictured: gives a few rows of each side for the page, if they have a column in common.
        modelled: whether each side is a model.
    """

    def __init__(
        self,
        pictured: Callable[[], tuple[Sequence[Block], Layout]] | None,
        modelled: Sequence[bool],
    ) -> None:
        self._pictured, self._modelled = pictured, modelled

    def report(self, path: str | os.PathLike[str], *, title: str | None = None) -> None:
        from likely.api.comparing.page import write_comparison_page

        write_comparison_page(self, self._pictured, self._modelled, path, title)


class History(Comparison):
    """Of one table's periods. `samples` are a few rows of each, whose first column is the time."""

    def __init__(self, samples: Sequence[Block], layout: Layout, periods: Sequence[Any]) -> None:
        self._samples, self._layout, self._periods = samples, layout, periods

    def report(self, path: str | os.PathLike[str], *, title: str | None = None) -> None:
        from likely.api.comparing.history_page import write_history_page

        write_history_page(self, self._samples, self._layout, self._periods, path, title)


def few_rows(block: Block, parts: int = 1) -> Block:
    """Enough of them for a picture, or for one of that many `parts` of it."""
    size = min(_KEPT_ROWS, max(_KEPT_CELLS // block.cells.shape[1], 2000))
    return subsample(block, max(size // parts, _FEWEST_ROWS), np.random.default_rng(0))


def _cell(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
