"""The table that `compare` gives."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from likely.data.block import Block
from likely.data.holding import subsample
from likely.outlines import Sheet, as_html

JOINT = "(joint)"
_KEPT_ROWS, _KEPT_CELLS = 20_000, 2**20


class Comparison(dict[str, Any]):
    """A dict of arrays, which also shows as a table in a notebook and writes a page.

    Args:
        samples: a few rows of each side, from which the page's pictures are drawn.
        names: the columns of those.
        modelled: whether each side is a model.
    """

    def __init__(
        self, samples: Sequence[Block], names: Sequence[str], modelled: Sequence[bool]
    ) -> None:
        self._samples, self._names, self._modelled = samples, names, modelled

    def report(self, path: str | os.PathLike[str], *, title: str | None = None) -> None:
        """Write one self-contained HTML page that shows what changed."""
        from likely.api.comparing.page import write_comparison_page

        write_comparison_page(self, path, title)

    def __reduce__(self) -> tuple[Any, ...]:
        """A stored or sent copy is the table alone, and holds none of the data's rows."""
        return dict, (dict(self),)

    def _repr_html_(self) -> str:
        rows = [[_cell(value) for value in row] for row in zip(*self.values(), strict=True)]
        return as_html([Sheet([list(self), *rows])])


def few_rows(block: Block) -> Block:
    """Enough of them for a picture."""
    size = min(_KEPT_ROWS, max(_KEPT_CELLS // block.cells.shape[1], 2000))
    return subsample(block, size, np.random.default_rng(0))


def _cell(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
