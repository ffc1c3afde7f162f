"""The log prior of a regression with a family, whose coefficients' priors are normal."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.core.link import Link
from likely.inference.optimisation.newton import Derivatives
from likely.models.regression.conditional import parameter_names
from likely.models.regression.design import Layout

_STEP = 1e-4  # of a shared coordinate, for differences


class Penalty:
    """`priors` has one for each parameter, by name."""

    def __init__(self, layout: Layout, link: Link, priors: Mapping[str, Any]) -> None:
        each = [priors[name] for name in parameter_names(layout.terms, link)]
        count = layout.count * len(link.parts)
        self.layout = layout
        self.shared = list(zip(each[count:], link.shared.values(), strict=True))
        self.means, stds = np.array([(own.mean, own.std) for own in each[:count]]).T
        self.precisions = stds**-2.0

    def added(self, point: Floats, derivatives: Derivatives) -> Derivatives:
        """The derivatives of the log posterior, from those of the log-likelihood."""
        layout, precisions, count = self.layout, self.precisions, len(self.means)
        gaps = layout.from_zero(point[:count].reshape(-1, layout.count)).ravel() - self.means
        value, gradient = -float(gaps @ (precisions * gaps)) / 2, np.zeros(len(point))
        gradient[:count], hessian = -precisions * gaps, derivatives.hessian.copy()
        hessian[np.diag_indices(count)] -= precisions
        # An intercept's prior is of its value at 0, which the numbers' slopes move too.
        lever = -layout.origin[layout.places]
        lever[0] = 1
        for first in range(0, count, layout.count):
            places = first + layout.places
            gradient[places[1:]] += gradient[first] * lever[1:]
            hessian[first, first] += precisions[first]
            hessian[np.ix_(places, places)] -= precisions[first] * np.outer(lever, lever)
        for at, (prior, transform) in enumerate(self.shared, count):
            around = max(point[at], transform.least + 2 * _STEP) + _STEP * np.r_[-1:2]
            behind, here, ahead = prior.logpdf([transform.to_parameter(u) for u in around])
            value, gradient[at] = value + here, (ahead - behind) / (2 * _STEP)
            hessian[at, at] += (ahead + behind - 2 * here) / _STEP**2
        value, gradient = derivatives.value + value, derivatives.gradient + gradient
        return derivatives._replace(value=value, gradient=gradient, hessian=hessian)
