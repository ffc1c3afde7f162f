"""Modes and their variances, from the shapes' inner products alone.

Examples lie closer to their own modes than a new shape will. So the variance along each mode, and
the residual beside them all, are those of shapes that were held out when the modes were found.
"""

from typing import NamedTuple

import numpy as np
import scipy

from likely.arrays import Flags, Floats, Integers

_NEGLIGIBLE = 1e-12  # of the largest variance: what rounding leaves in inner products
FOLDS = 10


class Spectrum(NamedTuple):
    """The modes are `mixing @ deviations`.

    Attributes:
        scores: (shapes, modes): each shape's coefficients.
        size: the spread along the mean that the modes leave.
        shares: of the examples' variance, for every principal component.
        groups: a number for each shape, which its copies share.
    """

    mixing: Floats
    scores: Floats
    residual: float
    size: float
    shares: Floats
    groups: Integers


def spectrum(flat: Floats, weights: Floats, freedom: int, sizes: Floats | None) -> Spectrum:
    """Of centred shapes in rows, which can vary in `freedom` directions.

    Scaled shapes also differ a little in size. `sizes` are their parts along the mean, which are
    kept out of the residual: they would count twice once the size of a new shape is inferred.
    """
    tall = len(flat) > flat.shape[1]  # then inner products of shapes would be the larger matrix
    gram = None if tall else flat @ flat.T
    groups = copies(flat)
    folds = groups % FOLDS
    variances, mixing, scores, _ = components(flat, gram, weights, np.ones(len(flat), bool))
    along, energy, reaches = [], np.empty(len(flat)), []
    for fold in np.unique(folds):
        out = folds == fold
        _, units, projections, energies = components(flat, gram, weights, ~out)
        along.append(weights[out] @ projections[out] ** 2)
        energy[out] = energies[out]
        if sizes is not None:
            own = sizes - np.average(sizes[~out], weights=weights[~out])
            reaches.append((out, own[out], projections[out], units @ own))
    rank = min(freedom - 1, len(variances), *map(len, along))
    held_out = sum(own[:rank] for own in along) / weights.sum()
    directions, swelling = float(freedom - rank), np.zeros(len(flat))
    for out, own, projections, reach in reaches:
        swelling[out] = (own - projections[:, :rank] @ reach[:rank]) ** 2
        directions += reach[:rank] @ reach[:rank] * weights[out].sum() / weights.sum()
    beside = (np.average(energy - swelling, weights=weights) - np.sum(held_out)) / directions
    # A later mode cannot truly vary more than an earlier one, nor less than the residual.
    smooth = scipy.optimize.isotonic_regression(
        np.r_[held_out, beside], weights=np.r_[np.ones(rank), directions], increasing=False
    ).x
    residual = max(smooth[-1], _NEGLIGIBLE * variances[0] / freedom)
    spreads = np.sqrt(smooth[smooth > residual * (1 + 1e-9)] - residual)
    kept = len(spreads)
    shares = variances / variances.sum()
    mixing = mixing[:kept] * spreads[:, None]
    size = float(np.sqrt(np.average(swelling, weights=weights)))
    return Spectrum(mixing, scores[:, :kept] / spreads, float(residual), size, shares, groups)


def copies(flat: Floats) -> Integers:
    """Number the distinct shapes in order. Copies are held out together, as one weight would be."""
    marks = flat @ np.random.default_rng(0).standard_normal(flat.shape[1])
    order = np.argsort(marks, kind="stable")
    starts = np.r_[True, np.diff(marks[order]) > 1e-9 * np.ptp(marks)]
    first = np.empty(len(flat), int)
    first[order] = np.minimum.reduceat(order, np.flatnonzero(starts))[np.cumsum(starts) - 1]
    return np.unique(first, return_inverse=True)[1]


def components(
    flat: Floats, gram: Floats | None, weights: Floats, used: Flags
) -> tuple[Floats, Floats, Floats, Floats]:
    """The `used` shapes' principal components.

    They are given as variances; as unit combinations of the shapes; and as every shape's
    projections on them, and squared distance from their mean.
    """
    shares = weights * used / (weights @ used)
    roots = np.sqrt(shares)
    if gram is None:
        centred = flat - shares @ flat
        variances, axes = np.linalg.eigh((centred.T * shares) @ centred)
        energies = np.einsum("ij,ij->i", centred, centred)
    else:
        inner = gram @ shares
        centred = gram - inner - inner[:, None] + shares @ inner
        variances, axes = np.linalg.eigh(centred * roots * roots[:, None])
        energies = centred.diagonal()
    kept = np.flatnonzero(variances > _NEGLIGIBLE * energies.max())[::-1]
    variances, axes = variances[kept], axes[:, kept]
    if gram is not None:
        axes = axes * roots[:, None] / np.sqrt(variances)
    projections = centred @ axes
    return variances, (projections * shares[:, None] / variances).T, projections, energies
