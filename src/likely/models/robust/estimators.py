"""The three robust estimates of location and scatter."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.core.collinearity import determined
from likely.core.estimator import Record
from likely.core.request import Request
from likely.data.block import Block
from likely.data.holding import condensed, held
from likely.data.rows import Rows
from likely.errors import DataError, listed
from likely.inference.optimisation import losses
from likely.inference.optimisation.irls import Settled, reweight
from likely.models.robust.fit import RobustFit
from likely.models.robust.mcd import Halves, half_of, raw_mcd, small_sample_factor
from likely.models.robust.options import _REJECTION, RobustOptions, hard_rejection
from likely.models.robust.reweighted import ScatterProblem, is_flat, shrinkage, unpacked
from likely.models.robust.standardised import StandardisedRows, normals, standardised
from likely.summaries.ranks import reached, weighted_sum

_TOLERANCE = 1e-12


def fit_robust(options: RobustOptions, rows: Rows, request: Request) -> RobustFit:
    block, width = held(rows), len(rows.names)
    block = block.informative() if np.isnan(block.cells).any() else block
    _require_rows(block, width)
    record, names = Record(len(block), block.total_weight), rows.names if rows.named else None
    sample, centres, units = standardised(condensed(block), rows.names)
    (loss, radii), huber = options.loss_and_radii(width), options.estimator == "huber"
    with np.errstate(all="ignore"):
        if ties := _ties(sample, centres, rows.names, radii[0] * huber):
            if width > 1:
                raise DataError(f"{ties} Leave that column out with columns=.")
            record = record._replace(warning=ties)
            return RobustFit(options, centres, np.zeros((1, 1)), names, record, math.inf)
        _require_independent(sample, rows.names)
        raw = None if huber else raw_mcd(sample, request.seed)
        end = Settled(np.append(np.zeros(width), 2 * np.eye(width)), 0, True)
        end = end if raw is None else _reweighted_mcd(sample, raw)
        if options.estimator != "mcd" and not end.collapsed:
            problem = ScatterProblem(
                sample, loss, radii, huber, sample.weight / (sample.weight - 1)
            )
            tolerance = _TOLERANCE if request.tolerance is None else request.tolerance
            end = reweight(problem, end.point, tolerance, request.max_iterations)
        mean, covariance = unpacked(end.point, width)
        if is_flat(covariance):
            raise _flat(covariance, rows.names, huber, len(block) < 5 * width)
        fit = RobustFit(
            options,
            centres + mean * units,
            np.linalg.cholesky(covariance) * units[:, None],
            names,
            record._replace(iterations=end.passes, converged=end.converged),
            0.0,
            sample.has_empty,
            None if raw is None else float(raw.log_determinants[0] + 2 * np.log(units).sum()),
        )
        if width > 1 and not (abs(np.log10(np.hypot.reduce(fit.root, axis=1))) < 150).all():
            raise DataError(
                "The values are too far apart or too close to square. Change the units."
            )
        logs = fit.distribution.logpdf(block.cells if width > 1 else block.cells[:, 0])
        return replace(fit, log_likelihood=weighted_sum(np.fmax(logs, -np.inf), block.weights))


def _reweighted_mcd(sample: StandardisedRows, raw: Halves) -> Settled:
    """The normal of the rows that are not far from the raw estimate."""
    width, weight, half = sample.width, sample.weight, half_of(sample)
    (mean,), (covariance,), _ = raw
    if is_flat(covariance):
        return Settled(np.append(mean, covariance), 1, True, True)
    if sample.has_empty:
        distances = sample.squared_distances(normals(raw.means, raw.covariances))[0]
        factor = reached(distances / sample.squared_radii(0.5), sample.weights, weight / 2)
    else:
        inside = scipy.special.chdtr(width + 2, sample.squared_radii(half / weight))
        factor = half / weight / inside * half / (half - 1)
    for_few = small_sample_factor(weight, width, False)
    point = np.append(mean, covariance * factor * for_few)
    end, rejection = Settled(point, 0, True), hard_rejection(width)
    if sample.has_empty:
        # A column's empty cells shelter the raw estimate of it from the rows, so it may be far
        # too narrow. Choosing the rows again and again lets it grow.
        end = reweight(ScatterProblem(sample, *rejection, False, for_few), point, 1e-2, 25)
    problem = ScatterProblem(sample, *rejection, False)
    if (judged := problem.sizes(end.point)) is None:
        return end._replace(collapsed=True)
    kept = _REJECTION.weight(judged[0])
    problem.loss = losses.Loss(lambda sizes: kept, np.zeros_like)
    if sample.has_empty:
        end = reweight(problem, end.point)
    else:
        end = Settled(problem.refit(end.point, kept).point, 1, True)
    count = weighted_sum(kept, sample.weights)
    end.point[width:] *= count / max(count - 1, 1) * small_sample_factor(weight, width, True)
    return end


def _require_rows(block: Block, width: int) -> None:
    if min(len(block), block.total_weight) <= width:
        few = len(block) <= width
        have = f"there are {len(block)}" if few else f"their total weight is {block.total_weight:g}"
        raise DataError(
            f"A robust fit needs more rows than columns ({width}), and {have}. "
            "Choose fewer columns, or give more rows."
        )


def _ties(
    sample: StandardisedRows, centres: Floats, names: Sequence[str], huber_cutoff: float
) -> str:
    """Why a column has no spread, if so much of it is at its median."""
    if 4 * np.count_nonzero(sample.cells == 0) < len(sample.cells) and not (
        sample.has_empty or sample.weights is not None
    ):
        return ""
    for at, column in enumerate(sample.cells.T):
        sides: list[Any] = [column < 0, column == 0, column > 0]
        below, tied, above = (weighted_sum(1.0 * side, sample.weights) for side in sides)
        weight = below + tied + above
        enough = tied / weight >= half_of(sample) / sample.weight - 1e-12
        if huber_cutoff and tied:  # the scale equation, in its limit as the scale goes to 0
            usual = shrinkage(np.ones_like, huber_cutoff, 1, True)
            pull = (below + above + (above - below) ** 2 / tied) * huber_cutoff**2
            enough = pull <= usual * (weight - 1) or tied == weight
        if enough:
            return (
                f"{tied / weight:.0%} of the values in column {names[at]!r} are tied at "
                f"{centres[at]:.10g}, so its robust scale is 0."
            )
    return ""


def _require_independent(sample: StandardisedRows, names: Sequence[str]) -> None:
    """With empty cells a fit would only creep toward a plane, so the complete rows are asked."""
    if sample.has_empty:
        whole = sample.cells[sample.observed == sample.width]
        whole = whole[abs(whole).max(axis=1) < 100]
        if len(whole) > 4 * sample.width:
            covariance = np.cov(whole.T)
            if covariance.diagonal().all() and determined(covariance):
                raise _flat(covariance, names, False, False)


def _flat(covariance: Floats, names: Sequence[str], huber: bool, few: bool) -> DataError:
    at, others = determined(np.nan_to_num(covariance)) or (int(covariance.diagonal().argmin()), [])
    relation = f"a linear function of {listed(names[k] for k in others)}" if others else "tied"
    message = (
        f"Most of the rows lie on a plane, where column {names[at]!r} is {relation}, so the robust "
        "covariance is singular. Leave that column out with columns=, or use lk.regression()."
    )
    if few:
        message += " Too few rows for the columns can cause this."
    if huber:
        message += " Far outliers can cause it under Huber's estimator, but not under 'mcd'."
    return DataError(message)
