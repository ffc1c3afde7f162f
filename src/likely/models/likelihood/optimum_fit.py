"""Maximum likelihood and MAP fits of any likelihood."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, shaped
from likely.core.estimator import Record
from likely.core.request import Method, Request
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.discrete.delta import Delta
from likely.errors import DataError, listed
from likely.inference.sampling.optimum import optimum
from likely.inference.sampling.space import Space, Target, Values, names_in
from likely.models.likelihood.digest import RowDigest, layout_of
from likely.models.likelihood.errors import PeakErrors
from likely.models.likelihood.fit import HeldFit
from likely.models.likelihood.likelihood import Likelihood, Priors, draw_count
from likely.models.likelihood.reporting import points_of
from likely.registry import saveable

_NO_ERRORS = "There are no standard errors: the peak is on an edge, or is flat in some direction."


@saveable
@dataclass(frozen=True, eq=False)
class PeakFit(HeldFit):
    """`root` holds independent moves of one standard error in the coordinates, if there are any."""

    method: Method = "ml"
    root: Floats | None = None

    @property
    def representatives(self) -> tuple[Floats, Values]:
        return np.ones(1), self.values

    @property
    def parameters(self) -> dict[str, Any]:
        return points_of(self.estimator.reported(self.values), self.space.labels)[0]

    @cached_property
    def distribution(self) -> Any:
        return self.estimator.predictive(np.ones(1), [self.parameters], self.summary)

    @property
    def record(self) -> Record:
        record = super().record
        return record._replace(notes=record.notes + (_NO_ERRORS,) * (self.root is None))

    @cached_property
    def uncertainty(self) -> Uncertainty:
        if self.root is None:
            raise DataError(f"{_NO_ERRORS} Use method='bayes'.")
        return PeakErrors(self.estimator, self.summary, self.space, self.values, self.root)

    def warnings(self, unconverged_by_choice: bool) -> list[str]:
        message = (
            f"The search reached no peak in {self.passes} passes. The likelihood may have no "
            "maximum, in which case use method='bayes'. Otherwise allow more with max_iterations."
        )
        return [] if self.converged or unconverged_by_choice else [message]

    def checks(self) -> Verdicts:
        root = self.root
        return super().checks() | {
            "method": draw_count(self.values) == 1,
            "root": root is None or shaped(root, len(root), self.space.size),
        }

    def _refitted(self, held: Block | RowDigest, left_out: int, forget: float) -> HeldFit:
        request = Request(self.method, self.prior, self.seed)
        prior = self.estimator.priors(self.prior, layout_of(held), self.method)
        return fit_peak(self.estimator, prior, held, request, left_out, self.values)


def fit_peak(
    estimator: Likelihood,
    prior: Priors,
    held: Block | RowDigest,
    request: Request,
    left_out: int,
    earlier: Values | None,
) -> PeakFit:
    space = Space(prior)
    target = Target(space, estimator.likelihood_of(held, space))
    known = [earlier, estimator.hint(layout_of(held)) if request.method == "ml" else None]
    hints = [space.locate(values) for values in known if values is not None]
    found = optimum(
        target,
        request.method == "map",
        np.random.default_rng(request.seed),
        None if request.start is None else _located(request.start, prior, space),
        np.vstack(hints) if hints else None,
        None if request.tolerance is None else request.tolerance * held.total_weight,
        request.max_iterations,
    )
    point = found.point[None]
    shared = estimator, prior, held, request.seed, left_out, False, space.values(point)
    value = float(target.terms(point)[2][0])
    return PeakFit(*shared, value, found.passes, found.converged, request.method, found.root)


def _located(start: Any, prior: Priors, space: Space) -> Floats:
    """The coordinates of a dict of values, or of a distribution with such parameters."""
    if isinstance(start, Distribution):
        start = start.value if isinstance(start, Delta) else start.parameters
    usual = space.values(np.zeros((1, space.size)))
    try:
        values = {
            name: np.reshape(
                space.labels[name].index(start[name]) if name in space.labels else start[name],
                value.shape,
            ).astype(float)
            for name, value in usual.items()
        }
        return space.locate(values)
    except (LookupError, TypeError, ValueError):
        raise DataError(
            f"start must be a dict with a value for each of {listed(names_in(prior))}, in the "
            f"shape that its prior gives, not {start!r:.60}."
        ) from None
