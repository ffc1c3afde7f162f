"""A block: a few thousand rows in the one form that kernels and families read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from likely.arrays import Flags, Floats, Integers, Label


@dataclass(frozen=True, slots=True)
class Block:
    """Consecutive rows of the chosen columns. The arrays may be views of the caller's data.

    Attributes:
        cells: (rows, columns), float64 with any strides. NaN is an empty cell, and nothing is
            infinite. A label's cell holds its position in `labels`.
        weights: each row's frequency, contiguous, finite and not negative; None when all are 1.
        offset: how many rows of the source come before this block.
        labels: for each label column, by position, the labels met so far.
        side: other values that belong to each row, such as `trials`, by name.
    """

    cells: Floats
    weights: Floats | None = None
    offset: int = 0
    labels: Mapping[int, tuple[Label, ...]] = field(default_factory=dict)
    side: Mapping[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def total_weight(self) -> float:
        return float(len(self) if self.weights is None else self.weights.sum())

    def take(self, rows: slice | Integers | Flags) -> "Block":
        """The chosen rows, with all that belongs to them."""
        return replace(
            self,
            cells=self.cells[rows],
            weights=None if self.weights is None else self.weights[rows],
            side={name: values[rows] for name, values in self.side.items()},
        )
