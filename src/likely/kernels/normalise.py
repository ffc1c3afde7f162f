"""The middle stage of a mixture pass: from each component's log density to its share of a row."""

import numpy as np

from likely.kernels.compiling import OutMatrix, Strided, Vector, kernel, variable
from likely.kernels.elementary import exp, log
from likely.kernels.lanes import LANES, counting, load, repeat, spread, store, total, where
from likely.kernels.tiles import aligned, padded

# A share this far below the largest, in logs, cannot change a sum of shares.
NEGLIGIBLE = -37.0
# Below this, exp is near the subnormal numbers, which are very slow.
UNDERFLOW = -690.0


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
    counts = aligned(components + 2, variable(LANES))
    log_proportions = np.empty(components)
    for mixture in range(mixtures):
        first = mixture * components
        for k in range(components):
            log_proportions[k] = np.log(proportions[mixture, k])
            store(counts, (k, 0), repeat(0.0))
        log_likelihood = repeat(0.0)
        for i in range(0, padded(rows), LANES):
            if len(weights) == 0:
                weight = where(counting(i) < rows, 1.0, 0.0)
            elif i + LANES <= rows:
                weight = load(weights, (i,))
            else:
                for lane in range(LANES):
                    counts[components, lane] = weights[i + lane] if i + lane < rows else 0.0
                weight = load(counts, (components, 0))
            top = repeat(-np.inf)
            for k in range(components):
                joint = load(shares, (first + k, i)) + spread(log_proportions, (k,))
                top = where(joint > top, joint, top)
            summed = repeat(0.0)
            for k in range(components):
                gap = load(shares, (first + k, i)) + spread(log_proportions, (k,)) - top
                counted = gap > cutoff
                share = where(counted, exp(where(counted, gap, cutoff)), 0.0)
                store(shares, (first + k, i), share)
                summed += share
            summed = where(summed > 0.0, summed, 1.0)  # a row that no component allows
            log_density = top + log(summed)
            store(log_densities, (mixture, i), log_density)
            log_likelihood += where(weight > 0.0, weight * log_density, 0.0)
            scale = weight / summed
            for k in range(components):
                share = load(shares, (first + k, i)) * scale
                store(shares, (first + k, i), share)
                store(counts, (k, 0), load(counts, (k, 0)) + share)
        for k in range(components):
            totals[mixture, k] = total(load(counts, (k, 0)))
        totals[mixture, components] = total(log_likelihood)
