"""Products of a sparse matrix's rows with a block-diagonal matrix.

Row j has `values[k]` in column `columns[k]`, for k from `pointers[j]` up to `pointers[j + 1]`. Its
columns are all in one block, whose entry (a, b) is `blocks[starts[a] + b]`.
"""

from likely.kernels.compiling import Indices, OutVector, Vector, kernel


@kernel
def subtract_outer_products(
    pointers: Indices, columns: Indices, values: Vector, starts: Indices, blocks: OutVector
) -> None:
    """Take each row's outer product with itself from the blocks."""
    for row in range(len(pointers) - 1):
        for k in range(pointers[row], pointers[row + 1]):
            start, value = starts[columns[k]], values[k]
            for other in range(pointers[row], pointers[row + 1]):
                blocks[start + columns[other]] -= value * values[other]


@kernel
def multiply_at_entries(
    pointers: Indices,
    columns: Indices,
    values: Vector,
    starts: Indices,
    blocks: Vector,
    out: OutVector,
) -> None:
    """Set `out` to the sparse matrix times the symmetric blocks, but only at its own entries."""
    for row in range(len(pointers) - 1):
        for k in range(pointers[row], pointers[row + 1]):
            start, total = starts[columns[k]], 0.0
            for other in range(pointers[row], pointers[row + 1]):
                total += blocks[start + columns[other]] * values[other]
            out[k] = total
