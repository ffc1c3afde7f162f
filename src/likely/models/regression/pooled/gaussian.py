"""The link of least squares, whose noise takes in the doubt about an intercept exactly."""

from collections.abc import Mapping, Sequence

import numpy as np

from likely.arrays import Floats
from likely.core.link import Link, RowDerivatives, Side
from likely.core.support import require_spread
from likely.data.block import Block
from likely.distributions.parameters import Real
from likely.distributions.scalar.normal import LOG_ROOT_TWO_PI, Normal
from likely.inference.transforms import LOG, Transform
from likely.summaries.moments import column_moments

DOUBT = "intercepts' error"  # as a side value


class GaussianLink(Link):
    shared: Mapping[str, Transform] = {"scale": LOG}

    def distribution(self, linear: Floats, shared: Sequence[Real], side: Side) -> Normal:
        return Normal(linear[0], np.hypot(shared[0], side.get(DOUBT, 0.0)))

    def start(self, targets: Block) -> Floats:
        (seen,) = column_moments(targets.cells, targets.kernel_weights)
        require_spread(seen, "the data", "Choose a target that varies.")
        return np.array([seen.mean, np.log(seen.variance) / 2])

    def outside(self, targets: Block) -> None:
        return None

    def constant(self, targets: Block) -> float:
        return -LOG_ROOT_TWO_PI

    def units(self, linear: Floats, coordinates: Floats) -> Floats:
        return np.array([*self.values(coordinates), 1.0])

    def derivatives(self, linear: Floats, coordinates: Floats, targets: Block) -> RowDerivatives:
        (scale,) = self.values(coordinates)
        z = (targets.cells[:, 0] - linear[0]) / scale
        squares, slope = z * z, z / scale
        information = {(0, 0): np.full(len(z), scale) ** -2, (1, 0): 2 * slope, (1, 1): 2 * squares}
        return RowDerivatives(-squares / 2 - coordinates[0], [slope, squares - 1], information)
