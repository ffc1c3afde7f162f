"""Judging mixtures by how well they predict each row when it is left out.

Given the responsibilities, leaving a row out of a conjugate posterior has a closed form. It chooses
how heavy the components' tails are, and the weights of the mixtures that are averaged.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats, Integers
from likely.data.block import Block
from likely.distributions.numerics.saddle_point import log_gamma_ratio
from likely.kernels.tiles import room_for
from likely.models.mixture.fitted_mixture import FittedMixture
from likely.models.normal.variational import NormalBeliefs
from likely.models.table.beliefs import beliefs_of
from likely.models.table.latent import LatentMixture, Tails, log_mixed

_MOST_ROWS = 1024
_NEAREST = 3  # components of each row, beyond which they add little to its density
_HEAVINESS = 0, 1 / 40, 1 / 20, 1 / 12, 1 / 8, 1 / 5.5, 1 / 4
_STRETCHES = 0.65, 0.75, 0.87, 1, 1.15, 1.35
_JUNK = 1e-4  # the share of rows that may be put down to the background
_SLACK = 2.0  # nats
_FEW_ROWS = 75  # with more, the allowances for having few dwindle
_PRIOR_ROWS = 6.5
_LEAST_WEIGHT = 0.1


class _LeftOut(NamedTuple):
    """(nearest components, rows): what gives each row's density under the fit to the others.

    `logs` has the components' weights, their labels' probabilities and their normals' peaks.
    """

    components: Integers
    logs: Floats
    distances: Floats
    observed: Integers
    df: Floats

    def log_density(self, tails: Tails) -> Floats:
        df, counts = tails.df(self.df), np.arange(self.observed.max() + 1)
        peaks = log_gamma_ratio(df[:, None] / 2, counts / 2) - counts / 2 * np.log(tails.stretch)
        df = df[self.components]
        falls = (df + self.observed) / 2 * np.log1p(self.distances / (df * tails.stretch))
        terms = self.logs + peaks[self.components, self.observed] - falls
        return log_mixed(np.ones(len(terms)), terms)


def validated(members: Sequence[FittedMixture], sample: Block) -> tuple[Tails, Floats]:
    """The tails, and each member's weight. Any but the first may get none."""
    rows = sample.take(np.arange(0, len(sample), -(-len(sample) // _MOST_ROWS)))
    weights, best = rows.row_weights, members[0]
    floor = np.full(len(rows), -np.inf)
    if best.backgrounds:
        background = LatentMixture.of(best).take(slice(best.count, None))
        floor = np.log(_JUNK) + background.log_density(rows.cells)
    first, *others = (_left_out(member, rows) for member in members)
    tails = Tails()
    if beliefs_of(best).numbers:
        options = [
            Tails(heaviness, stretch)
            for heaviness in _HEAVINESS
            for stretch in _STRETCHES
            if 1 - 1.6 * heaviness <= stretch <= 1.4 - 1.6 * heaviness
        ]
        fits = np.array([weights @ np.logaddexp(first.log_density(one), floor) for one in options])
        # Few rows cannot show that tails are light, so the heaviest that they allow are taken.
        caution = min(_FEW_ROWS / weights.sum(), 1)
        allowed = np.flatnonzero(fits >= fits.max() - _SLACK * caution).tolist()
        tails = options[max(allowed, key=lambda at: (options[at].heaviness, fits[at]))]
        # The prior was fitted to these same rows, which leaving one out does not undo.
        tails = tails._replace(
            stretch=tails.stretch * (1 + caution * _PRIOR_ROWS / (weights.sum() + 5))
        )
    logs = np.logaddexp([one.log_density(tails) for one in (first, *others)], floor)
    return tails, _weights(logs - logs[0], weights)


def _weights(gains: Floats, weights: Floats) -> Floats:
    """Equal, but for members that are clearly worse than the first.

    None gets more for being better, since leaving a row out flatters the larger mixtures.
    """
    total = weights.sum()
    means = np.einsum("mr,r->m", gains, weights) / total
    errors = np.sqrt(np.einsum("mr,r->m", (gains - means[:, None]) ** 2, weights)) / total
    shares = np.exp(-((np.minimum(means, 0) / (errors + 1e-9)) ** 2) / 8)
    shares[shares < _LEAST_WEIGHT] = 0
    return shares / shares.sum()


def _left_out(member: FittedMixture, rows: Block) -> _LeftOut:
    kind, count = beliefs_of(member), member.count
    mixture, sizes = (
        LatentMixture.of(member).take(slice(count)),
        member.weight * member.weights[:count, None],
    )
    # A heavier row stands for several, of which one is left out.
    taken = member.em(rows).responsibilities(member.table.ravel(), rows) / np.maximum(
        rows.row_weights, 1
    )
    taken = np.minimum(taken, sizes)
    logs = np.log(np.maximum(sizes - taken, 1e-6) / member.weight)
    if kind.labels:
        totals = sizes * kind.filled + kind.worths
        for start, codes in zip(mixture.starts, rows.cells.T[mixture.width :], strict=False):
            places = start + np.nan_to_num(codes).astype(np.intp)
            prior, total = (kind.worths * kind.overall)[places], totals[:, [start]]
            left = np.maximum(mixture.probabilities[:, places] * total - taken, prior)
            logs += (codes == codes) * np.log(left / np.maximum(total - taken, left))
    numbers = rows.cells[:, : mixture.width]
    observed, distances = np.count_nonzero(numbers == numbers, axis=1), 0 * logs
    if isinstance(kind.numbers, NormalBeliefs):
        peaks, df = np.empty((count, room_for(len(rows)))), mixture.df[:, None]
        mixture.gaussians.typical_log_densities(numbers, peaks)
        distances, worth = mixture.gaussians.squared_distances(numbers), kind.numbers.worth + sizes
        # The mean moves away from the row, and the scatter loses it (Sherman and Morrison).
        away, spread = worth / (worth - taken), (1 + 1 / worth) / df
        kept = np.maximum(1 - taken * away * distances * spread, 1e-3)
        widened = (1 + 1 / (worth - taken)) / (df - taken) / spread
        distances = distances * away**2 / kept / widened
        logs += peaks[:, : len(rows)] - (np.log(kept) + observed * np.log(widened)) / 2
    nearness = logs - (6 + observed) / 2 * np.log1p(distances / 6)
    near = np.argpartition(-nearness, min(_NEAREST, count) - 1, axis=0)[:_NEAREST]
    logs, distances = (np.take_along_axis(array, near, axis=0) for array in (logs, distances))
    return _LeftOut(near, logs, distances, observed, np.maximum(mixture.df - 1, 1))
