"""One normal behind noisy measurements: its information, and so its standard errors."""

import math
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.core.uncertainty import DeltaMethod, Uncertainty
from likely.data.block import Block
from likely.data.fold import Blocks, fold
from likely.data.noise import noise_of
from likely.distributions.scalar.normal import Normal
from likely.inference.em.components import Sums
from likely.inference.transforms import IDENTITY, Transform
from likely.models.normal.errors import NormalErrors

MOST_COLUMNS = 12  # the information has the fourth power of this many entries
_BLOCK_CELLS, _THINNED_CELLS = 2**17, 2**14


def information(at: Any, rows: Blocks) -> Floats | None:
    """Σ P ⊗ P and then Σ P, flat, where P is a row's precision in units of the normal's stds."""
    width = np.size(at.mean)
    if width > MOST_COLUMNS:
        return None
    spread = at.covariance if width > 1 else np.array([[at.variance]])
    stds = np.sqrt(spread.diagonal())

    def of_block(block: Block) -> Sums:
        # Where a row costs a matrix inverse, evenly spaced rows stand for the rest.
        kept = block.take(slice(None, None, 1 + (width > 1) * block.cells.size // _THINNED_CELLS))
        noise = noise_of(kept) if kept.side else 0 * kept.cells
        noise = np.where(np.isnan(kept.cells), 1e75, np.fmin(noise / stds, 1e75))
        whole = spread / stds / stds[:, None] + noise[:, None] ** 2 * np.eye(width)
        precisions = (np.linalg.inv(whole) if width > 1 else 1 / whole).reshape(len(kept), -1)
        weighted = precisions.T * (kept.row_weights * (block.total_weight / kept.total_weight))
        return Sums(np.vstack([weighted @ precisions, weighted.sum(axis=1)]))

    return fold(rows, of_block, _BLOCK_CELLS // width).values


def noisy_errors(at: Any, covariance: str, sums: Floats, weight: float) -> Uncertainty:
    """The standard errors of the fit `at`, from the sums that `information` gave."""
    if isinstance(at, Normal):
        total = weight / sums[1, 0]  # the variance of a typical measurement, over the true one
        curvature = np.diag([sums[1, 0] / at.variance, sums[0, 0] * total**2 / 2])
        transforms = {"mean": IDENTITY, "std": _beside_noise(at.std, total - 1)}
        return DeltaMethod(at.parameters, transforms, curvature, Normal)
    if covariance == "full":
        return NormalErrors(at, 0, {}, sums=sums)
    step = at.dimension + 1
    means, variances = sums[-1, ::step], sums[:-1].diagonal()[::step]
    shared = covariance == "isotropic"
    return NormalErrors(
        at, 0, {}, (means, variances.sum() + 0 * means if shared else variances), shared
    )


def _beside_noise(unit: float, noise: float) -> Transform:
    """The log of the measurements' variance, on which a true spread of 0 is an ordinary point."""

    def to_std(u: float) -> float:
        return unit * math.sqrt(max(math.exp(u) - noise, 1e-30))

    return Transform(
        lambda std: math.log((std / unit) ** 2 + noise),
        to_std,
        lambda u: math.exp(u) * unit / (2 * to_std(u) / unit),
    )
