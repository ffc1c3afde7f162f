"""How widely each column is spread and how finely it is recorded. Both follow its units."""

from typing import NamedTuple

import numpy as np

from likely.arrays import Flags, Floats
from likely.checks import Verdicts, are_amounts, finite
from likely.core.collinearity import Dependence, dependences, require_rows
from likely.core.support import require_spread
from likely.data.block import Block
from likely.data.fold import Blocks, fold
from likely.data.rows import Rows
from likely.data.survey import Survey
from likely.kernels.tiles import block_rows
from likely.registry import saveable
from likely.summaries.scatter import Scatter, scatter_of

_SLICES = 16
_NARROWEST = 1e-6  # of the local spread
_WIDEST_FLOOR = 0.01  # of the column's variance, so that a rare 0/1 column is not all below it
# Of the local variance. A covariance that rests on a lower floor would lose most of its digits.
_CLEAR_OF_ROUNDING = 1e-7
_LEAST_PILE = 0.05  # of the rows
_PILE_FLOOR = 0.1  # of the mean squared distance of the other values from a pile


@saveable
class Scales(NamedTuple):
    """Arrays with a value for each column.

    Attributes:
        local: a spread that neither outliers nor the gaps between clusters inflate.
        floor: the least variance that a component may have.
        dependent: the columns that are constant, or that others determine.
    """

    mean: Floats
    variance: Floats
    local: Floats
    floor: Floats
    dependent: tuple[Dependence, ...] = ()

    def coordinates(self, cells: Floats) -> Floats:
        """(2, columns, rows): the cells in local spreads and in standard deviations."""
        centred = (cells - self.mean).T
        centred[centred != centred] = 0
        return centred / np.array([self.local, np.sqrt(self.variance)])[:, :, None]

    @property
    def varying(self) -> Flags:
        """Which columns are not constant."""
        return ~np.isin(np.arange(len(self.mean)), [at for at, by in self.dependent if not by])

    def lowered(self, found: Survey, rows: Rows) -> "Scales":
        """With the floor well below the whole data's variance in every direction that has any.

        In the others, every component rests on the floor alike, which favours none of them.
        """
        width, varying = len(self.mean), self.varying
        sources: list[Blocks] = [found.kept] if found.rows <= found.room else [found.kept, rows]
        for source in sources:  # a subsample may miss the few rows that break a tie
            seen = fold(source, self._complete_rows, block_rows(1, width))
            if found.has_empty and seen.cells <= 2 * width:
                return self
            covariance, units = seen.scatter / seen.weight, np.sqrt(self.variance)
            correlations = (covariance / units / units[:, None])[np.ix_(varying, varying)]
            if np.linalg.eigvalsh(correlations)[0] > 1e-9:
                break
        else:
            if found.has_empty and not correlations.diagonal().all():
                return self  # a column may vary only in rows that lack another
            require_rows(seen.cells, int(varying.sum()))
        dependent, floor = tuple(dependences(covariance)), self.floor
        if dependent:
            floor = np.maximum(floor, _CLEAR_OF_ROUNDING * self.local**2)
        free = np.setdiff1d(np.arange(width), [at for at, _ in dependent])
        units = np.sqrt(floor[free])
        in_floors = covariance[np.ix_(free, free)] / units / units[:, None]
        narrowest = 1 / np.linalg.eigvalsh(np.linalg.inv(in_floors))[-1]
        return self._replace(floor=floor * min(narrowest / 4, 1), dependent=dependent)

    def for_piles(self, found: Survey) -> "Scales":
        """For many columns, of which some may be nearly always one value, as a blank pixel is.

        Such a column's variance understates how far it moves when it does. Components that were
        narrow on its pile would gain more by that than by all that the other columns tell.
        """
        local, floor, sample = self.local.copy(), self.floor.copy(), found.sample(found.room)
        for at, column in enumerate(sample.cells.T):
            values, places = np.unique(column[column == column], return_inverse=True)
            if len(values) > 1:
                weights = np.bincount(places, sample.row_weights[column == column])
                pile, total = weights.argmax(), weights.sum()
                excess = max(weights[pile] / total - _LEAST_PILE, 0)
                weights[pile] = 0
                reach = np.average((values - values[pile]) ** 2, weights=weights)
                local[at], floor[at] = values.std(), max(floor[at], _PILE_FLOOR * excess**2 * reach)
        return self._replace(local=local, floor=floor)

    def checks(self) -> Verdicts:
        width = len(self.mean)
        return {
            "mean": width and finite(self.mean, width),
            "variance": are_amounts(self.variance, width),
            "local": are_amounts(self.local, width),
            "floor": are_amounts(self.floor, width),
            "dependent": len(self.dependent) < width
            and all(max((at, *by)) < width for at, by in self.dependent),
        }

    def _complete_rows(self, block: Block) -> Scatter:
        block = block.take(~np.isnan(block.cells).any(axis=1))
        centre = block.cells[0] if len(block) else self.mean
        return scatter_of(block.cells, block.row_weights, centre, np.empty((len(centre),) * 2))


def plain_scales(found: Survey, columns: tuple[str, ...], constants: bool = True) -> Scales:
    """From the moments alone. A constant has only its own size to go by, if `constants` may be."""
    each = found.columns.each
    constant = np.array([moments.low == moments.high for moments in each])
    for moments, column, allowed in zip(each, columns, constant & constants, strict=True):
        if not allowed or constant.all():
            require_spread(moments, column, "Leave it out with columns=.")
    mean, variance = found.columns.array("mean"), found.columns.array("variance")
    sizes = np.clip(np.where(mean == 0, 1, abs(mean)), 1e-100, 1e100)
    variance = np.where(constant, (_NARROWEST * sizes) ** 2, variance)
    floor = np.where(constant, variance, _NARROWEST**2 * variance)
    dependent = tuple((at, ()) for at in np.flatnonzero(constant).tolist())
    return Scales(mean, variance, np.sqrt(variance), floor, dependent)


def scales_of(found: Survey, columns: tuple[str, ...], constants: bool = False) -> Scales:
    plain = plain_scales(found, columns, constants)
    variance = plain.variance
    local, step = np.sqrt(variance), np.zeros(len(variance))
    for at, column in enumerate(np.sort(found.kept.cells.T)):
        # Distinct values alone, so that a weight counts the same as copies.
        rises = np.diff(column)
        rises = rises[rises > 0]
        if len(rises):
            slices = min(_SLICES, len(rises))
            widths = np.sort(np.add.reduceat(rises, np.arange(slices) * len(rises) // slices))
            local[at], step[at] = (
                min(widths[(slices - 1) // 2] * slices / 3, local[at]),
                rises.min(),
            )
    floor = np.minimum(
        np.maximum(step**2 / 12, (_NARROWEST * local) ** 2), _WIDEST_FLOOR * variance
    )
    return plain._replace(local=local, floor=np.where(plain.varying, floor, plain.floor))
