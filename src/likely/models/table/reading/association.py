"""Whether a column tells anything of the others, by analysis of variance."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats

LEVEL = 1e-4
_LEAST_EXPLAINED = 0.04  # of a feature's variance
_MARKED_LABELS = 4
_TREND_BINS = 10


class Features(NamedTuple):
    """(features, rows): each number's ranks, and a mark for each of a column's commonest labels.

    An empty cell is NaN. `weight` is how many rows they stand for, if that is fewer.
    """

    values: Floats
    weight: float

    @classmethod
    def of(cls, columns: Iterable[tuple[Floats, bool]], count: int, weight: float) -> "Features":
        """From pairs of a column's cells and whether they are codes of labels."""
        features = []
        for cells, coded in columns:
            seen = cells == cells
            values, places, counts = np.unique(cells[seen], return_inverse=True, return_counts=True)
            if coded:
                commonest = values[np.argsort(-counts)[: min(_MARKED_LABELS, len(values) - 1)]]
                features += [np.where(seen, cells == code, np.nan) for code in commonest]
            elif len(values) > 1:
                features.append(np.full(count, np.nan))
                features[-1][seen] = (counts.cumsum() - counts / 2)[places]
        return cls(np.reshape(features, (len(features), count)), weight)

    def without_trend(self, cells: Floats) -> "Features":
        """What is left after a straight line in `cells`."""
        residuals = self.values + 0 * cells
        for feature in residuals:
            if np.count_nonzero(seen := feature == feature) > 2:
                x = cells[seen] - cells[seen].mean()
                feature[seen] -= x * ((x * feature[seen]).sum() / ((x * x).sum() or 1))
        return self._replace(values=residuals)

    def depend_on(self, codes: Floats) -> bool:
        """Whether any feature's mean differs between codes, beyond chance and enough to matter."""
        for feature in self.values:
            seen = (feature == feature) & (codes == codes)
            groups = np.unique(codes[seen], return_inverse=True)[1]
            sizes = np.bincount(groups)
            between_df = len(sizes) - 1
            within_df = len(groups) * min(self.weight / len(codes), 1) - len(sizes)
            if between_df < 1 or within_df < 3:
                continue
            centred = feature[seen] - feature[seen].mean()
            total, between = (centred**2).sum(), (np.bincount(groups, centred) ** 2 / sizes).sum()
            if not total:
                continue
            within = max(total - between, 1e-12 * total) / within_df
            explained = 1 - within * (within_df + between_df) / total
            chance = scipy.special.fdtrc(between_df, within_df, between / between_df / within)
            if explained > _LEAST_EXPLAINED and chance * len(self.values) < LEVEL:
                return True
        return False

    def follow(self, cells: Floats) -> bool:
        """Whether any feature rises, falls or bends with these numbers."""
        seen = cells[cells == cells]
        bins = np.clip(len(seen) // 8, 2, _TREND_BINS)
        cuts = np.quantile(seen, np.arange(1, bins) / bins)
        return self.depend_on(cuts.searchsorted(cells) + 0 * cells)


class LazyFeatures:
    """Features that are made when they are first called for, since most tables need none."""

    def __init__(self, columns: Sequence[tuple[Floats, bool]], weights: Floats) -> None:
        self._make = cache(lambda: Features.of(columns, len(weights), weights.sum()))

    def __call__(self) -> Features:
        return self._make()
