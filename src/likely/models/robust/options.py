"""The options of `lk.robust`, and the loss that they stand for."""

from dataclasses import dataclass

import numpy as np
import scipy

from likely.arrays import Floats
from likely.core.estimator import Estimator
from likely.inference.optimisation import losses

ESTIMATORS = {"mcd": "reweighted MCD", "huber": "M-estimation", "tukey": "M-estimation"}
_CUTOFFS = {"huber": 1.5, "tukey": 4.685}
KEPT = 0.975  # of a normal's rows, by the MCD's reweighting
_REJECTION = losses.Loss(lambda sizes: 1.0 * (sizes <= 1), np.zeros_like)


@dataclass(frozen=True, eq=False, repr=False)
class RobustOptions(Estimator):
    estimator: str = "mcd"
    cutoff: float | None = None

    def loss_and_radii(self, width: int) -> tuple[losses.Loss, Floats]:
        """A loss whose cutoff is 1, and the distance that this stands for in 1 to `width` columns.

        It is the distance that as few of a normal's rows exceed as exceed the cutoff in one column.
        """
        if self.estimator == "mcd":
            return hard_rejection(width)
        dimensions = np.arange(1.0, width + 1)
        cutoff = self.cutoff or _CUTOFFS[self.estimator]
        beyond = scipy.special.chdtrc(1, cutoff**2)
        radii = (
            np.sqrt(scipy.special.chdtri(dimensions, beyond)) if beyond else cutoff + dimensions - 1
        )
        return (losses.huber if self.estimator == "huber" else losses.biweight)(1.0), radii


def hard_rejection(width: int) -> tuple[losses.Loss, Floats]:
    """The loss and radii of the MCD's reweighting."""
    return _REJECTION, np.sqrt(scipy.special.chdtri(np.arange(1.0, width + 1), 1 - KEPT))
