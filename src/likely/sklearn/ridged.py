"""Plain EM for Gaussians with a ridge on every covariance, which is scikit-learn's model.

`lk.mixture` bounds a variance from below, which is another model. Scripts for scikit-learn count
on `reg_covar`, above all for constant or dependent columns, so the last steps are taken here.
"""

import numpy as np

from likely.arrays import Floats
from likely.core.request import ChosenColumns, Request
from likely.data.block import Block
from likely.data.table import open_table
from likely.distributions.composite.mixture import Mixture
from likely.distributions.gaussian.covariance import Dense, Diagonal
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.errors import DataError
from likely.inference.em.em import EM, NO_BACKGROUND, weights_of
from likely.kernels.tiles import room_for
from likely.models.mixture.family import mixture
from likely.models.mixture.fit import MixtureFit
from likely.models.mixture.scales import Scales
from likely.models.normal.components import DiagonalComponents, FullComponents
from likely.models.normal.family import normal
from likely.summaries.moments import Columns, column_moments

_FAMILIES = {"full": "full", "tied": "full", "diag": "diagonal", "spherical": "isotropic"}
_ROUNDING = 1e-28  # of a column's mean square: a variance below this is none
_LEAST_RIDGE = 2e-12  # of a variance: under this, rounding would leave a covariance singular


class RidgedEM:
    """EM on these rows. A mixture is a table of (components, log weight and parameters)."""

    def __init__(self, rows: Block, covariance_type: str, ridge: float) -> None:
        self.rows, self.type, self.ridge = rows, covariance_type, ridge
        self.width = width = rows.cells.shape[1]
        columns = Columns(column_moments(rows.cells, rows.kernel_weights))
        for at in np.flatnonzero(columns.array("weight") == 0):
            raise DataError(f"Column {at} is empty in every row that has any weight. Leave it out.")
        self.has_empty = any(moments.cells < len(rows) for moments in columns.each)
        self.centre, variance = columns.array("mean"), columns.array("variance")
        self._has_constant = not variance.all()
        # The floor only guards the arithmetic, and must not add to the ridge.
        floor = np.full(width, 1e-12 * ridge)
        if not ridge:
            floor = _ROUNDING * (variance + self.centre**2) + 1e-300
        variance = variance + ridge + floor
        scales, tied = Scales(self.centre, variance, np.sqrt(variance), floor), self.type == "tied"
        self._dense = _FAMILIES[self.type] == "full"
        self._variances = slice(1 + width, None, width + 1 if self._dense else 1)
        kind = (
            FullComponents(scales, None, tied)
            if self._dense
            else DiagonalComponents(scales, None, isotropic=self.type == "spherical")
        )
        self._em = EM(kind, rows, rows.total_weight, NO_BACKGROUND, self.has_empty and self._dense)

    @property
    def filled(self) -> Floats:
        """The cells, with each empty one at its column's mean."""
        cells = self.rows.cells
        return np.where(np.isnan(cells), self.centre, cells) if self.has_empty else cells

    def searched(self, count: int, request: Request) -> Floats | None:
        """What `lk.fit` finds, unless only the ridge gives these rows a mixture."""
        if self._has_constant:
            return None
        family = mixture(normal(_FAMILIES[self.type]), count, shared_covariance=self.type == "tied")
        table = open_table(self.rows.cells)
        try:
            estimator = family.bind(ChosenColumns(table, table.names), request)
            fit = estimator.fit(table.rows(table.names, weights=self.rows.weights), request)
            assert isinstance(fit, MixtureFit)
        except DataError:
            return None
        if fit.record.warning or fit.fitted.kind.dependent:
            return None
        return self._with_ridge(fit.fitted.table.copy())

    def divided(self, responsibilities: Floats) -> Floats:
        """The mixture whose components have these (components, rows) shares."""
        padded = np.zeros((len(responsibilities), room_for(len(self.rows))))
        padded[:, : len(self.rows)] = responsibilities * self.rows.row_weights
        point = self._em.initialise(Block(self.filled), padded, len(responsibilities))
        return self._with_ridge(self._em.table(point)[0])

    def step(self, table: Floats) -> float:
        """Take one step, in place, and give the mean log density from before it."""
        found = self._em(table.reshape(1, -1))
        if not self.ridge and found.flaws[0] == np.inf:
            raise DataError(
                "A component has collapsed onto repeated or too few rows, so its covariance is "
                "singular. Raise reg_covar above 0, or ask for fewer components."
            )
        table += found.step.reshape(table.shape)
        self._with_ridge(table)
        return float(found.objective[0]) / self._em.weight

    def packed(self, weights: Floats, means: Floats, covariances: Floats) -> Floats:
        """The table for scikit-learn's three arrays."""
        spreads = each_spread(covariances, self.type, means.shape).reshape(len(means), -1)
        return np.column_stack([np.log(np.maximum(weights, 1e-150)), means, spreads])

    def unpacked(self, table: Floats) -> tuple[Floats, Floats, Floats]:
        """The weights, means and covariances, in scikit-learn's shapes."""
        weights = weights_of(table[None])[0]
        self._em.components.at(table[:, 1:], weights)  # rounding may have left one out of bounds
        means, spreads = np.hsplit(table[:, 1:], [self.width])
        if self._dense:
            spreads = spreads.reshape(-1, self.width, self.width)
        own = {"tied": spreads[0], "spherical": spreads[:, 0]}.get(self.type, spreads)
        return weights, means.copy(), own.copy()

    def _with_ridge(self, table: Floats) -> Floats:
        variances = table[:, self._variances]
        if self.ridge:
            variances += np.maximum(self.ridge, _LEAST_RIDGE * variances)
        return table


def each_spread(values: Floats, covariance_type: str, shape: tuple[int, ...]) -> Floats:
    """A matrix or a diagonal for each component. `shape` is (components, columns)."""
    if covariance_type in ("full", "tied"):
        return np.broadcast_to(values, (*shape, shape[1]))
    return np.broadcast_to(np.reshape(values, (shape[0], -1)), shape)


def mixture_of(weights: Floats, means: Floats, spreads: Floats, names: list[str] | None) -> Mixture:
    """The distribution, from a matrix or a diagonal for each component."""
    form = Dense if spreads.ndim == 3 else Diagonal
    pairs = zip(means, spreads, strict=True)
    parts = [MultivariateNormal(mean, form(spread.copy()), names) for mean, spread in pairs]
    return Mixture(weights / weights.sum(), parts)
