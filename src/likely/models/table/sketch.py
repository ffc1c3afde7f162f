"""A sketch of a table's rows: many small clusters, from whose moments rows can be drawn again.

The clusters that predict best are few, and would soak up new rows without a trace of their shape.
"""

from dataclasses import replace

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.inference.em.em import EM
from likely.kernels.partition import partition
from likely.kernels.tiles import room_for
from likely.models.mixture.fitted_mixture import FittedMixture
from likely.models.normal.variational import NormalBeliefs
from likely.models.table.beliefs import beliefs_of
from likely.models.table.latent import LatentMixture

_ROWS_EACH, _FEWEST_ROWS, _MOST_CLUSTERS = 6, 4, 32
_LEAST_STRENGTH = 3.0
_LABEL_PRIOR = 0.05  # rows, so few that a cluster keeps to its own labels
_LABELS_APART = 3  # since a cluster's labels are drawn independently
_AS_NORMAL = 1e9  # degrees of freedom


def sketch_of(latent: Block, like: FittedMixture) -> FittedMixture:
    """Of these latent rows, by k-means, with the priors' scales and the background of `like`."""
    if beliefs_of(like).wide:  # small clusters would share its factors, and add nothing to them
        return like
    kind, weight = beliefs_of(like).loosened(), latent.total_weight
    count = int(np.clip(weight / _ROWS_EACH, 2, _MOST_CLUSTERS))
    views, room = kind.coordinates(latent), room_for(len(latent))
    points, weights = np.zeros((views.shape[1], room)), np.zeros(room)
    points[:, : len(latent)], weights[: len(latent)] = views[-1], latent.row_weights
    points[kind.cut[0] :] *= _LABELS_APART
    shares = np.empty((count, room))
    partition(points, weights, np.random.default_rng(0).random((1, count, 3)), True, 4, shares)
    # A cluster of very few rows would give them away, so those join others.
    sizes = shares.sum(axis=1)
    shares = shares[sizes >= min(_FEWEST_ROWS, sizes.max())]
    centres = np.einsum("kr,ar->ka", shares, points) / shares.sum(axis=1, keepdims=True)
    strays = np.flatnonzero(weights > shares.sum(axis=0))
    distances = ((points[:, strays] - centres[:, :, None]) ** 2).sum(axis=1)
    shares[distances.argmin(axis=0), strays], count = weights[strays], len(shares)
    em = EM(kind, latent, weight, like.table[like.count :, 1:])
    table = em.table(em.initialise(latent, shares, count))[0, :count]
    kind = kind.empirical_bayes(table[:, 1:], shares.sum(axis=1))
    if isinstance(numbers := kind.numbers, NormalBeliefs):
        numbers = replace(numbers, strength=_LEAST_STRENGTH + numbers.width)
    kind = replace(kind, numbers=numbers, worths=np.minimum(kind.worths, _LABEL_PRIOR))
    em = replace(em, components=kind)
    table = em.table(point := em.initialise(latent, shares, count))[0]
    table[count:, 0] = np.log(0.1 / weight)
    if kind.labels:  # a start's labels are smoothed, and these must be exact
        counts = kind.labels.counted(kind.split(latent)[1], shares)
        table[:count, 1 + kind.cut[1] :] = np.log(counts + kind.worths * kind.overall)
    return FittedMixture.of(em, point[0])


def observed(member: FittedMixture) -> LatentMixture:
    """Normals with the very moments and label shares of the clusters' rows, without any prior."""
    kind, parameters = beliefs_of(member), member.table[: member.count, 1:]
    mixture = LatentMixture.of(member).take(slice(member.count))
    sizes = np.maximum(member.weight * member.weights[: member.count], 1e-3)
    if labels := kind.labels:
        counts = kind.label_counts(labels, parameters, sizes)[1] + 1e-6 * kind.overall
        mixture = replace(mixture, probabilities=counts / labels.totals(counts))
    if isinstance(numbers := kind.numbers, NormalBeliefs):
        pulls = (mixture.locations - numbers.centre) * (numbers.worth / np.maximum(sizes, 1))[
            :, None
        ]
        held = parameters[:, numbers.width : numbers.size].reshape(mixture.scales.shape)
        scatters = held * numbers.degrees(sizes)[:, None, None] - numbers.strength * numbers.spread
        factors = np.maximum(sizes, 1) * (1 + np.maximum(sizes, 1) / numbers.worth)
        scatters -= factors[:, None, None] * pulls[:, :, None] * pulls[:, None, :]
        covariances = scatters / np.maximum(sizes, 1)[:, None, None] - np.diag(numbers.blur)
        covariances = _positive(covariances, np.sqrt(numbers.spread.diagonal()))
        mixture = replace(mixture, locations=mixture.locations + pulls, scales=covariances)
    return replace(mixture, df=np.full(member.count, _AS_NORMAL))


def _positive(covariances: Floats, units: Floats) -> Floats:
    """The nearest positive definite matrices."""
    values, axes = np.linalg.eigh(covariances / units / units[:, None])
    values = np.maximum(values, 1e-9 * np.maximum(values[:, -1:], 1))
    matrices = (axes * values[:, None]) @ axes.mT * units * units[:, None]
    return (matrices + matrices.mT) / 2
