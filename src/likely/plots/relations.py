"""How strongly each two columns go together, on one scale for numbers and labels."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.data.holding import subsample
from likely.plots.canvas import INK, Key, Panel, name_ticks
from likely.plots.columns import commonest, label_proportions

_ROWS, _MOST_COLUMNS, _MOST_SHOWN = 4000, 400, 12


class Relations(NamedTuple):
    """`strengths` is (columns, columns).

    It is Spearman's correlation between two numbers, the correlation ratio of ranks between a
    number and a label, and Cramér's V between two labels.
    """

    columns: Sequence[int]
    strengths: Floats

    def strongest(self) -> list[tuple[int, int, float]]:
        """The most related pairs of columns with their strengths, in falling order."""
        first, second = np.triu_indices(len(self.columns), 1)
        values = self.strengths[first, second]
        order = np.argsort(-abs(values), kind="stable")[:500]
        return [(self.columns[first[k]], self.columns[second[k]], values[k]) for k in order]

    def among_few(self) -> "Relations":
        """The columns of the strongest pairs, as many as a picture has room for."""
        named = dict.fromkeys(at for *pair, _ in self.strongest() for at in pair)
        return self.among(sorted(list(named)[:_MOST_SHOWN]))

    def among(self, columns: Sequence[int]) -> "Relations":
        kept = [*map(self.columns.index, columns)]
        return Relations(columns, self.strengths[np.ix_(kept, kept)])


def relations(rows: Block, columns: Sequence[int], labels: Collection[int]) -> Relations:
    count, columns = rows.total_weight, list(columns[:_MOST_COLUMNS])
    few = subsample(rows, _ROWS, np.random.default_rng(0))
    count = count if few is rows else _ROWS
    cells, weights = few.cells[:, columns], few.row_weights / few.total_weight
    each = [_features(x, weights, at in labels) for x, at in zip(cells.T, columns, strict=True)]
    features, sizes = np.vstack(each), np.array([len(column) for column in each])
    starts, present = sizes.cumsum() - sizes, (cells == cells).T.astype(float)
    shared = np.maximum(present * weights @ present.T, 1e-12)
    products = features * weights @ features.T
    squares = np.add.reduceat(np.add.reduceat(products**2, starts), starts, axis=1) / shared**2
    numbers = np.array([at not in labels for at in columns])
    freedom, both = np.maximum(sizes - ~numbers, 1), np.outer(numbers, numbers)
    # Many labels and few rows would look related by chance alone.
    squares -= ~both * np.outer(freedom, freedom) / np.maximum(count * shared, 1)
    strengths = np.sqrt((squares / np.minimum.outer(freedom, freedom)).clip(0, 1))
    signs = np.where(both, np.sign(products[np.ix_(starts, starts)]), 1)
    return Relations(columns, strengths * signs)


def matrix_panel(
    found: Relations, names: Sequence[str], description: str, title: str = ""
) -> Panel:
    def draw(ax: Any) -> Iterator[Key]:
        table = found.strengths[1:, :-1]
        below = np.tri(len(table), dtype=bool)
        shades(ax, np.where(below, table, np.nan), "RdBu", -1.15, 1.15)
        for row, column in zip(*np.nonzero(below), strict=True):
            value = table[row, column]
            text = f"{value:z.2f}".replace("0.", ".").replace("-", "−").replace("1.00", "1")
            write_in(ax, column, row, text, abs(value) > 0.65, 9 if len(table) < 8 else 7)
        name_ticks(ax.xaxis, [names[at] for at in found.columns[:-1]])
        name_ticks(ax.yaxis, [names[at] for at in found.columns[1:]])
        yield from ()

    return Panel(draw, description, title=title)


def matrix_size(columns: int) -> tuple[float, float]:
    """In inches."""
    side = 2.4 + 0.28 * min(columns, _MOST_SHOWN)
    return side, 0.85 * side


def shades(ax: Any, table: Floats, colours: str, low: float, high: float) -> None:
    """A table as tiles, with its first row at the top."""
    edges = (np.arange(size + 1) - 0.5 for size in table.shape[::-1])
    ax.pcolormesh(*edges, table, cmap=colours, vmin=low, vmax=high, edgecolors="white", lw=1)
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.spines[:].set_visible(False)


def write_in(ax: Any, x: float, y: float, text: str, dark: bool, size: float) -> None:
    colour = "white" if dark else INK
    ax.text(x, y, text, ha="center", va="center", fontsize=size, color=colour, usetex=False)


def _features(x: Floats, weights: Floats, labelled: bool) -> Floats:
    """(features, rows), which are centred and scaled, and 0 in an empty cell."""
    present = x == x
    if not present.any():
        return np.zeros((1, len(x)))
    if labelled:
        proportions = label_proportions(x, weights, 0)
        codes = [code for code in commonest(proportions) if proportions[code]]
        expected = proportions[codes][:, None]
        return ((x == np.array(codes)[:, None]) - expected) / np.sqrt(expected) * present
    which = np.unique(x[present], return_inverse=True)[1]
    proportions = np.bincount(which, weights[present]) / weights[present].sum()
    ranks, found = proportions.cumsum() - proportions / 2 - 0.5, np.zeros((1, len(x)))
    if len(proportions) > 1:
        found[0, present] = ranks[which] / np.sqrt(proportions @ ranks**2)
    return found
