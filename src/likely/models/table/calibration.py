"""Giving each ordered level of a column its share of the rows."""

from dataclasses import replace

import numpy as np

from likely.data.block import Block
from likely.models.table.columns.base import ColumnType
from likely.models.table.columns.bodies import Levels
from likely.models.table.columns.number import Number
from likely.models.table.encoding import Encoding
from likely.models.table.latent import LatentMixture


def recounted(encoding: Encoding, latent: Block) -> tuple[ColumnType, ...]:
    """The types with the counts of these latent rows, which may be one group's of `by=`."""
    columns = list(encoding.columns)
    for at, place in encoding.numbers.items():
        column, z = columns[at], latent.cells[:, place]
        if isinstance(column, Number) and isinstance(levels := column.body, Levels):
            values = levels.nearest(levels.transform.inverse(z[z == z]))
            prior = levels.faded(0.1 / levels.counts.sum())
            columns[at] = replace(column, body=prior.updated(values, latent.row_weights[z == z]))
    return tuple(columns)


def calibrated(encoding: Encoding, mixture: LatentMixture) -> Encoding:
    """With the levels' thresholds at the mixture's own quantiles."""
    columns = list(encoding.columns)
    for at, place in encoding.numbers.items():
        column = columns[at]
        if isinstance(column, Number) and isinstance(levels := column.body, Levels):
            unpiled = mixture.label(encoding.states[at][0])[:, -1] if column.piles else 1.0
            below = np.clip(levels.counts.cumsum()[:-1] / levels.counts.sum(), 1e-12, 1 - 1e-12)
            thresholds = mixture.number(place, unpiled).quantiles(below)
            columns[at] = replace(column, body=replace(levels, thresholds=thresholds))
    return Encoding(columns)
