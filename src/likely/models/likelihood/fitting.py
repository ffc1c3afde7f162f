"""Fitting a `Likelihood`: by climbing to its peak, or by sampling its posterior."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.core.estimator import Fit, Wrapper
from likely.core.request import Request
from likely.data.rows import Rows
from likely.distributions.gaussian.inverse_wishart import NormalInverseWishart
from likely.distributions.joint import Joint
from likely.errors import DataError
from likely.inference.sampling.space import Space, names_in
from likely.models.likelihood.fit import bounded_rows
from likely.models.likelihood.likelihood import Likelihood, Priors


class General(Likelihood):
    """An estimator that needs nothing but its likelihood."""

    def fit(self, rows: Rows, request: Request) -> Fit:
        from likely.models.likelihood.fit import require_rows
        from likely.models.likelihood.optimum_fit import fit_peak
        from likely.models.likelihood.sampled_fit import fit_sampled

        given, read = as_priors(request.prior), require_rows(bounded_rows(self, rows))
        estimator = self.on(read)
        prior = estimator.priors(given, read, request.method)
        held = require_rows(estimator.usable(read, Space(prior)))
        request, left_out = request._replace(prior=prior), len(read) - len(held)
        if request.method != "bayes":
            return fit_peak(estimator, prior, held, request, left_out, None)
        for option in ("start", "max_iterations", "tolerance"):
            if getattr(request, option) is not None:
                raise DataError(f"The sampler tunes itself, so {option} is for 'ml' and 'map'.")
        rng = np.random.default_rng(request.seed)
        return fit_sampled(estimator, held, request, left_out, rng, None)


@dataclass(frozen=True, eq=False, repr=False)
class AnyPriors(Wrapper, General):
    """`inner`, with any prior on each parameter."""

    takes = property(lambda self: General.takes | self.inner.takes)


def as_priors(prior: Any) -> Priors:
    """A dict of priors. A joint distribution with names stands for a dict of itself."""
    if isinstance(prior, NormalInverseWishart):
        return {("mean", "covariance"): prior}
    if isinstance(prior, Joint) and prior.names:
        return {prior.names: prior}
    if prior is not None and not isinstance(prior, Mapping):
        raise DataError(
            "The prior must be a dict with a distribution for each parameter, such as "
            f"{{'rate': lk.Gamma(2, 1)}}, not {prior!r:.60}."
        )
    names = names_in(prior or ())
    for name in names:
        if names.count(name) > 1:
            raise DataError(f"The parameter {name!r} has two priors. Give it one.")
    return dict(prior or {})
