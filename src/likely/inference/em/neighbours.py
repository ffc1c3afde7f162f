"""Views of wide rows in a few coordinates, in which k-means can find where a mixture might start.

Among many columns, a cluster is often a curved or flat sheet, which distance alone cuts across. A
random walk from each row to its nearest neighbours stays within its sheet: a diffusion map.
"""

import numpy as np
import scipy

from likely.arrays import Floats

_COORDINATES = 48
_MOST_ANCHORS, _NEIGHBOURS, _STEPS = 2048, 10, 20
_SCORE_WEIGHTS = 0.4, 0.1


def views(centred: Floats) -> Floats:
    """(2, coordinates, rows): the rows' diffusion map, with more and less of their scores.

    Those are of the principal components, which tell apart rows whose walks end alike.
    """
    rng = np.random.default_rng(0)
    scores = _leading(centred, rng)
    lengths, places = np.linalg.norm(scores, axis=1), _diffused(scores, rng).T
    scores = scores.T / (np.median(lengths) or lengths.max() or 1)
    return np.array([np.vstack([places, weight * scores]) for weight in _SCORE_WEIGHTS])


def orthonormal(columns: Floats) -> Floats:
    """A basis for what the columns span, from their small matrix of inner products."""
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
    values, turns = np.linalg.eigh(columns.T @ columns)
    kept = values > 1e-13 * values[-1]
    return columns @ (turns[:, kept] / np.sqrt(values[kept]))


def _leading(centred: Floats, rng: np.random.Generator) -> Floats:
    """The rows' scores on roughly their first principal axes, by subspace iteration."""
    if centred.shape[1] <= _COORDINATES:
        return centred
    scores = rng.standard_normal((len(centred), _COORDINATES))
    for _ in range(3):
        scores = centred @ orthonormal((scores.T @ centred).T)
    return scores


def _diffused(scores: Floats, rng: np.random.Generator) -> Floats:
    """Random projections of where each row's walk among some anchor rows ends, of length 1."""
    anchors = rng.permutation(len(scores))[:_MOST_ANCHORS]
    targets, count = scores[anchors], min(_NEIGHBOURS, len(anchors) // 8) + 1
    halves = np.einsum("ra,ra->r", targets, targets) / 2
    nearest = np.vstack(
        [
            np.argpartition(halves - some @ targets.T, count - 1)[:, :count].copy()
            for some in np.array_split(scores, len(scores) // 256 + 1)
        ]
    )
    links = scipy.sparse.csr_array(
        (np.ones(nearest.size), nearest.ravel(), np.arange(0, nearest.size + 1, count)),
        (len(scores), len(anchors)),
    )
    graph = links[anchors] + links[anchors].T
    degrees, places = graph.sum(axis=1)[:, None], rng.standard_normal((len(anchors), _COORDINATES))
    for _ in range(_STEPS):
        places = graph @ places / degrees
    places = links @ places
    return places / np.linalg.norm(places, axis=1, keepdims=True)
