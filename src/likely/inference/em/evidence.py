"""Fitting Bayesian mixtures of growing size, while their prior learns from the data."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.inference.em.choice import PATIENCE, growing
from likely.inference.em.em import EM, weights_of
from likely.inference.em.search import Search
from likely.inference.optimisation.ascent import Ascent, climb

_COUNTS = (1, 2, 3, 4, 6, 8, 11, 15, 20, 26, 32)
_FEWER_COUNTS = (1, 2, 3, 4, 7, 12, 20, 32)
_STARTS = 8
_QUICK_PASSES, _LAST_PASSES = (2, 3), (3, 8)
_CLEAR_GAIN = 0.02  # nats for each row


class Candidate(NamedTuple):
    """A fitted mixture, with the ELBO: a lower bound on the log evidence for its size."""

    em: EM
    point: Floats
    clusters: int
    evidence: float


def by_evidence(
    em: EM, sample: Block, most: int, rng: np.random.Generator, hasty: bool = False
) -> list[Candidate]:
    """Ever larger mixtures, until two in a row are no better. The components must have a prior.

    If `hasty`, they grow in longer strides, and from fewer starts.
    """

    def grown(count: int, smaller: Candidate | None) -> Candidate:
        if smaller is None:
            return candidate(em, sample, count, rng)
        return candidate(smaller.em, sample, count, rng, smaller.point, 4 if hasty else _STARTS)

    counts = (count for count in (_FEWER_COUNTS if hasty else _COUNTS) if count <= most)
    return growing(counts, grown, lambda count: 1 if hasty and count > 4 else PATIENCE)


def tiling(em: EM, sample: Block, rng: np.random.Generator) -> Candidate | None:
    """The largest mixture, if every doubling of the clusters up to it adds to the evidence.

    The rows then hold no few groups that a search could find, and one quick start does as well.
    """
    found = candidate(em, sample, 1, rng)
    search = Search(found.em, sample, rng)
    while found.clusters < _COUNTS[-1]:
        em = replace(found.em, components=found.em.components.loosened())
        larger = settled(em, search.doubled(em, found.point), 2 * found.clusters, _QUICK_PASSES)
        # Were there a few groups, the last doubling would lose by all its needless parameters.
        needed = _CLEAR_GAIN * em.weight if larger.clusters < _COUNTS[-1] else 0
        if larger.evidence - found.evidence < needed:
            return None
        found = larger
    return settled(found.em, found.point, found.clusters, _LAST_PASSES)


def of_size(em: EM, sample: Block, count: int, rng: np.random.Generator) -> Candidate:
    """The best mixture of `count` clusters, from the prior that one cluster favours."""
    return candidate(candidate(em, sample, 1, rng).em, sample, count, rng, None, 32)


def candidate(
    em: EM,
    sample: Block,
    count: int,
    rng: np.random.Generator,
    smaller: Floats | None = None,
    starts: int = _STARTS,
) -> Candidate:
    em = replace(em, components=em.components.loosened())
    point = Search(em, sample, rng, starts).best(count, smaller).next_points[0]
    return settled(em, point, count)


def settled(em: EM, point: Floats, count: int, rounds: tuple[int, ...] = (4, 12)) -> Candidate:
    """After empirical Bayes updates of the prior, in turn with variational EM."""
    for passes in rounds:
        table, kind = em.table(point[None]), em.components
        sizes = em.weight * weights_of(table)[0, :count]
        em = replace(em, components=kind.empirical_bayes(table[0, :count, 1:], sizes))
        peak = climb(Ascent(point[None], em.weight), em, 1e-4, passes)
        point = peak.point
    # The same clusters in any order are the same mixture.
    return Candidate(em, point, count, peak.objective + math.lgamma(count + 1))
