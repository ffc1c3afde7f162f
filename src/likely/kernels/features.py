"""What trees and lines read from rows of values: bins, terms, and sums of terms.

Here each row of an array is one variable, and its length is a multiple of the lanes.
"""

from likely.kernels.compiling import (
    ByteMatrix,
    Indices,
    Matrix,
    OutByteMatrix,
    OutMatrix,
    Vector,
    kernel,
)
from likely.kernels.lanes import LANES, load, look_up, repeat, spread, store, where

_FARTHEST = 1e6  # standard deviations


@kernel
def bin_values(
    values: Matrix,
    edges: Vector,
    starts: Indices,
    sources: Indices,
    tables: ByteMatrix,
    places: OutMatrix,
    bins: OutByteMatrix,
) -> None:
    """Give feature f the bin `tables[f, p]`, where p of its source's edges are below the value.

    An unknown value gets bin 0. Source a has `edges[starts[a] : starts[a + 1]]`, the first of which
    is minus infinity. `places` is scratch space.
    """
    for feature in range(len(sources)):
        source = sources[feature]
        if feature == 0 or source != sources[feature - 1]:
            own = edges[starts[source] : starts[source + 1]]
            for i in range(0, values.shape[1], LANES):
                store(places, (0, i), repeat(0.0))
            count = len(own)
            while count > 1:  # all rows take each step of the search together, so that none waits
                half = count // 2
                for i in range(0, values.shape[1], LANES):
                    first = load(places, (0, i))
                    above = look_up(own, first + half) < load(values, (source, i))
                    store(places, (0, i), where(above, first + half, first))
                count -= half
        for i in range(values.shape[1]):
            known = values[source, i] == values[source, i]
            bins[feature, i] = tables[feature, int(places[0, i]) & 0xFFFF] * known


@kernel
def read_terms(values: Matrix, sources: Indices, terms: Matrix, design: OutMatrix) -> None:
    """Standardise each term's source, or whether that equals the term's match, if it has one.

    A row of `terms` is a match or NaN, a centre and a scale. Unknown values stay unknown.
    """
    for term in range(len(sources)):
        match, centre, scale = terms[term, 0], terms[term, 1], 1 / terms[term, 2]
        for i in range(0, values.shape[1], LANES):
            x = load(values, (sources[term], i))
            if match == match:
                x = where(x == x, where(x == match, 1.0, 0.0), x)
            x = (x - centre) * scale
            x = where(x > _FARTHEST, _FARTHEST, where(x < -_FARTHEST, -_FARTHEST, x))
            store(design, (term, i), x)


@kernel
def sum_terms(design: Matrix, coefficients: Matrix, sums: OutMatrix) -> None:
    """Set `sums` to an intercept, the first of a row of `coefficients`, plus slopes times terms."""
    for i in range(0, design.shape[1], 2 * LANES):
        for k in range(len(sums)):
            left = right = spread(coefficients, (k, 0))
            for term in range(len(design)):
                slope = spread(coefficients, (k, term + 1))
                left += slope * load(design, (term, i))
                right += slope * load(design, (term, i + LANES))
            store(sums, (k, i), left)
            store(sums, (k, i + LANES), right)
