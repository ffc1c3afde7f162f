"""Parameter sets as users see them, and a few that stand for many."""

from collections.abc import Mapping

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.distributions.empirical.labelled_samples import LabelledSamples
from likely.distributions.empirical.samples import Samples
from likely.distributions.label_codes import decoded
from likely.inference.sampling.proposal import normalised
from likely.inference.sampling.space import Values
from likely.inference.sampling.tempering import resampled
from likely.models.likelihood.likelihood import Point

Labels = Mapping[str, tuple[Label, ...]]

_REPRESENTATIVES = 200


def points_of(values: Values, labels: Labels) -> list[Point]:
    """One dict for each draw."""
    arrays = (
        decoded(draws, labels[name]) if name in labels else draws for name, draws in values.items()
    )
    columns = [draws.tolist() if draws.ndim == 1 else draws for draws in arrays]
    return [dict(zip(values, draw, strict=True)) for draw in zip(*columns, strict=True)]


def samples_of(values: Values, weights: Floats, labels: Labels) -> Samples:
    kept = weights > 0
    values = {name: draws[kept] for name, draws in values.items()}
    flags = {name: 1.0 * (values[name][:, None] == np.arange(len(labels[name]))) for name in labels}
    if labels:
        return LabelledSamples(values | flags, weights[kept], dict(labels))
    return Samples(values, weights[kept])


def representatives(points: Floats, weights: Floats) -> tuple[Floats, Integers]:
    """The weights and positions of a few points, with the mean and covariance of them all.

    Remote points are chosen more often and weigh less, since they make a prediction's tails.
    """
    gaps = points - weights @ points
    gaps /= np.maximum(np.sqrt(weights @ gaps**2), 1e-300)
    values, vectors = np.linalg.eigh(gaps.T * weights @ gaps)
    vectors *= np.copysign(1, vectors[:1])  # or rounding would decide the order below
    standard = gaps @ vectors[:, values > 1e-12] / np.sqrt(values[values > 1e-12])
    size = standard.shape[1]
    if not size:
        return np.ones(1), np.array([weights.argmax()])
    remoteness = (standard**2).mean(axis=1)
    favour = 1 + np.minimum(remoteness * remoteness, 100)
    order = np.lexsort([standard[:, -1], np.floor(2 * np.sqrt(remoteness))])
    count = max(_REPRESENTATIVES, 10 * size)
    picks = order[resampled((weights * favour)[order], count, np.random.default_rng(0))]
    chosen, repeats = np.unique(picks, return_counts=True)
    own = standard[chosen]
    first, second = np.triu_indices(size) if size < 8 else np.diag_indices(size)
    moments = np.c_[own, own[:, first] * own[:, second] - (first == second)]
    return _tilted(np.log(repeats / favour[chosen]), moments), chosen


def _tilted(log_weights: Floats, moments: Floats) -> Floats:
    """The nearest weights under which each column of `moments` averages 0, by Newton's method."""
    logs = log_weights
    for _ in range(20):
        weights = normalised(logs)
        if abs(misses := weights @ moments).max() < 1e-9:
            return weights
        centred = moments - misses
        change = moments @ np.linalg.lstsq(centred.T * weights @ centred, misses)[0]
        logs = logs - change / max(abs(change).max() / 2, 1)
    return normalised(log_weights)
