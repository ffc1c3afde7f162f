"""EM for one full-covariance normal, where rows have empty cells."""

from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.core.collinearity import require_independent
from likely.core.exact import Conjugate
from likely.core.request import Request
from likely.core.starts import aligned_start
from likely.core.support import require_spread
from likely.data.block import Block
from likely.data.fold import Blocks, fold
from likely.data.holding import held
from likely.data.rows import Rows
from likely.data.survey import grouped, survey
from likely.distributions.gaussian.covariance import Dense
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.rows.gaussian import FullStack
from likely.inference.optimisation.ascent import Ascent, Peak, Step, finished
from likely.kernels.tiles import block_rows, scratch
from likely.models.normal.errors import MOST_PATTERNS
from likely.models.normal.missing_posterior import central
from likely.summaries.scatter import Scatter, scatter_of

_TOLERANCE = 1e-20
_MOST_HELD = 2**23  # cells


def completed(
    normal: Conjugate, earlier: Scatter | None, rows: Rows, request: Request
) -> tuple[Scatter, Peak]:
    """The summary of `earlier` and of the rows, with empty cells expected under the joint fit."""
    width, prior = len(rows.names), request.prior
    found = survey(rows, width, 0, 0)
    source: Blocks = rows
    if not rows.remote and rows.count and rows.count * width <= _MOST_HELD:
        source = grouped(held(rows).informative())  # once, and not on every pass
    if earlier is None and prior is None:
        for moments, column in zip(found.columns.each, rows.names, strict=True):
            require_spread(moments, column, "Leave it out with columns=, or give a prior.")

    def estimate(seen: Scatter) -> Any:
        if request.method == "ml":
            return MultivariateNormal(seen.mean, Dense(seen.scatter / seen.weight))
        belief = normal.posterior(prior, seen)
        return normal.at(belief.mode, seen) if request.method == "map" else central(belief)

    def expected(at: MultivariateNormal, counting: bool = False) -> tuple[Scatter, float]:
        stack = FullStack(at.mean[None], at.covariance.reshape(1, -1))
        size = block_rows(1, width) // 4
        new = fold(source, lambda b: _Completed.of(b, stack, counting, source is not rows), size)
        offset = new.log_likelihood - normal.log_likelihood(new.seen, at)
        seen = new.seen._replace(offset=offset)
        seen = seen if earlier is None else earlier.merge(seen)
        return seen, normal.log_likelihood(seen, at)

    def stepper(points: Floats) -> Step:
        at = _unpacked(points[0], width)
        if at is None:
            return Step(np.array([-np.inf]), 0 * points, 0 * points, np.zeros(1))
        seen, objective = expected(at)
        if request.method == "bayes":  # which moves the peak from the mode to `central`
            objective += (width + 2) / 2 * at._spread.log_determinant
        if request.method != "ml":
            flat = -(width + 1) / 2 * at._spread.log_determinant
            objective += (
                prior.logpdf({"mean": at.mean, "covariance": at.covariance}) if prior else flat
            )
        best = estimate(seen)
        if prior is None:
            require_independent(best.covariance, seen.cells, rows.names)
        precision = np.linalg.inv(at.covariance)
        shift, change = best.mean - at.mean, best.covariance - at.covariance
        slope = np.r_[precision @ shift, (precision @ change @ precision).ravel() / 2]
        step = np.r_[shift, change.ravel()]
        return Step(np.array([objective]), step[None], seen.weight * slope[None], np.zeros(1))

    if request.start is not None:
        start: Any = aligned_start(request.start, MultivariateNormal, rows)
    else:
        columns = [m if m.weight else m._replace(weight=1) for m in found.columns.each]
        variances = found.weight * np.diag([moments.variance for moments in columns])
        rough = Scatter(found.weight, found.rows, found.columns.array("mean"), variances, {})
        start = estimate(rough if earlier is None else earlier if earlier.weight else rough)
    ascent = Ascent(np.r_[start.mean, start.covariance.ravel()][None], found.weight)
    # Every digit of a small fit, and a thousandth of a standard error of a large one.
    usual = _TOLERANCE if found.rows < 10_000 else 1e-7 / found.rows
    tolerance = usual if request.tolerance is None else request.tolerance
    passes = request.max_iterations
    # The closing pass, which gathers the summary, is itself one more EM step.
    peak = finished(ascent, stepper, tolerance, passes)
    return expected(_unpacked(peak.point, width) or start, counting=True)[0], peak


class _Completed(NamedTuple):
    seen: Scatter
    log_likelihood: float

    @classmethod
    def of(cls, block: Block, stack: FullStack, counting: bool, ready: bool) -> "_Completed":
        block = block if ready else grouped(block.informative())
        weights, out = block.row_weights, scratch(1, len(block), "densities")
        stack.log_densities(block.cells, out)
        seen = scatter_of(block.cells, weights, stack.means[0], stack.precisions[0])
        gaps = _patterns(block) if counting else {}
        return cls(seen._replace(gaps=gaps), float(np.sum(weights * out[0, : len(block)])))

    def merge(self, other: "_Completed") -> "_Completed":
        seen = self.seen.merge(other.seen)
        if len(seen.gaps) > MOST_PATTERNS:
            seen = seen._replace(gaps={"": 0.0})
        return _Completed(seen, self.log_likelihood + other.log_likelihood)


def _patterns(block: Block) -> dict[str, float]:
    """The weight of each pattern that lacks a cell, in a block whose like patterns are adjacent."""
    present = block.cells == block.cells
    starts = np.flatnonzero(np.r_[True, (present[1:] != present[:-1]).any(axis=1)][: len(block)])
    if len(starts) > MOST_PATTERNS:
        return {"": 0.0}
    patterns: dict[str, float] = {}
    for row, weight in zip(
        present[starts], np.add.reduceat(block.row_weights, starts), strict=True
    ):
        key = (row + np.uint8(ord("0"))).tobytes().decode()
        if "0" in key:
            patterns[key] = patterns.get(key, 0.0) + float(weight)
    return patterns


def _unpacked(point: Floats, width: int) -> MultivariateNormal | None:
    covariance = point[width:].reshape(width, width)
    spread = Dense((covariance + covariance.T) / 2)
    if not spread.variances.min() > 0 or spread.singular:
        return None
    return MultivariateNormal(point[:width], spread)
