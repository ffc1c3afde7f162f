"""Writing answers into the empty cells of a column, whatever its stride."""

from likely.kernels.compiling import OutStrided, StridedVector, kernel


@kernel
def fill_gaps(fills: StridedVector, cells: OutStrided, column: int) -> None:
    for row in range(min(len(fills), len(cells))):
        x, fill = cells[row, column], fills[row]
        cells[row, column] = x if x == x else fill
