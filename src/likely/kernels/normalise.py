"""The middle stage of a mixture pass: from each component's log density to its share of a row."""

import numpy as np

from likely.kernels.compiling import OutMatrix, Strided, Vector, kernel, variable
from likely.kernels.elementary import exp, log
from likely.kernels.lanes import LANES, counting, load, repeat, store, total, where
from likely.kernels.tiles import TILE, new_tile, padded

# A share this far below the largest, in logs, cannot change a sum of shares.
NEGLIGIBLE = -37.0
# Below this, exp is near the subnormal numbers, which are very slow.
UNDERFLOW = -690.0
_TOP, _SUM, _SCALE = range(3)


@kernel
def normalise(
    shares: OutMatrix,
    rows: int,
    proportions: Strided,
    weights: Vector,
    cutoff: float,
    log_densities: OutMatrix,
    totals: OutMatrix,
) -> None:
    """Turn log densities into weighted responsibilities, in place, for several mixtures at once.

    Args:
        shares: (mixtures * components, padded rows). Padding comes back as 0.
        proportions: (mixtures, components).
        weights: each row's, or empty if all are 1.
        cutoff: shares further than this below the row's largest, in logs, become 0.
        log_densities: (mixtures, padded rows), for each row's log density.
        totals: (mixtures, components + 1), for each component's summed share, then the
            log-likelihood.
    """
    mixtures, components = proportions.shape
    work, log_proportions = new_tile(variable(3)), np.empty(components)
    for mixture in range(mixtures):
        own = shares[mixture * components : (mixture + 1) * components]
        for k in range(components):
            log_proportions[k], totals[mixture, k] = np.log(proportions[mixture, k]), 0.0
        log_likelihood = repeat(0.0)
        # Each stage takes a tile of rows, so that no row waits for the one before.
        for first in range(0, rows, TILE):
            size = padded(min(TILE, rows - first))
            for i in range(0, size, LANES):
                store(work, (_TOP, i), repeat(-np.inf))
                store(work, (_SUM, i), repeat(0.0))
                store(work, (_SCALE, i), where(counting(first + i) < rows, 1.0, 0.0))
            for i in range(min(size, len(weights) - first)):
                work[_SCALE, i] = weights[first + i]
            for k in range(components):
                for i in range(0, size, LANES):
                    joint, top = (
                        load(own, (k, first + i)) + log_proportions[k],
                        load(work, (_TOP, i)),
                    )
                    store(work, (_TOP, i), where(joint > top, joint, top))
            for k in range(components):
                log_proportion = log_proportions[k]
                for i in range(0, size, LANES):
                    gap = load(own, (k, first + i)) + log_proportion - load(work, (_TOP, i))
                    counted = gap > cutoff
                    share = where(counted, exp(where(counted, gap, cutoff)), 0.0)
                    store(own, (k, first + i), share)
                    store(work, (_SUM, i), load(work, (_SUM, i)) + share)
            for i in range(0, size, LANES):
                summed, weight = load(work, (_SUM, i)), load(work, (_SCALE, i))
                summed = where(summed > 0.0, summed, 1.0)  # a row that no component allows
                log_density = load(work, (_TOP, i)) + log(summed)
                store(log_densities, (mixture, first + i), log_density)
                log_likelihood += where(weight > 0.0, weight * log_density, 0.0)
                store(work, (_SCALE, i), weight / summed)
            for k in range(components):
                count = repeat(0.0)
                for i in range(0, size, LANES):
                    share = load(own, (k, first + i)) * load(work, (_SCALE, i))
                    store(own, (k, first + i), share)
                    count += share
                totals[mixture, k] += total(count)
        totals[mixture, components] = total(log_likelihood)
