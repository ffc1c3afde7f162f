"""The mixture of a wide table: groups that differ in their means, and share a few factors.

Covariances of their own would cost the square of the columns, in time and in rows to fit them.
"""

from dataclasses import replace

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.errors import DataError
from likely.inference.em.choice import best_by_bic
from likely.inference.em.em import EM, NO_BACKGROUND
from likely.inference.em.evidence import Candidate, settled
from likely.inference.em.search import Search
from likely.kernels.patterns import observed_cells
from likely.models.mixture.fitted_mixture import Member
from likely.models.mixture.scales import Scales
from likely.models.normal.low_rank_components import LowRankComponents
from likely.models.table.beliefs import TableBeliefs
from likely.models.table.latent import LatentMixture, Tails

WIDE = 100  # columns, beyond which nothing is fitted to every pair of them
MOST_COLUMNS = 100_000
_MOST_GROUPS, _STARTS = 12, 4
_FEWEST_SEARCHED, _SEARCHED_CELLS = 1024, 2**21
_HEAVIEST = 1 / 4


def require_width(count: int) -> None:
    if count > MOST_COLUMNS:
        raise DataError(
            f"The table model takes at most {MOST_COLUMNS:,} columns, and there are {count:,}. "
            "If those are really the rows, transpose the table. Otherwise choose some with "
            "columns=, or fit lk.normal('low_rank')."
        )


def searched_rows(width: int) -> int:
    return max(_SEARCHED_CELLS // width, _FEWEST_SEARCHED)


def first_factors(scales: Scales, blur: Floats) -> LowRankComponents:
    """With no factors yet, and no residual variance below `blur`."""
    scales = scales._replace(floor=blur, local=np.sqrt(scales.variance))
    return LowRankComponents(scales, None, 0, shared=True, chooses=True)


def best_factors(
    kind: TableBeliefs, sample: Block, count: int | str, rng: np.random.Generator
) -> Candidate:
    """The rank, and unless it is given the number of groups, by BIC. There is no background yet."""
    em = EM(kind, sample, sample.total_weight, NO_BACKGROUND)
    search = Search(em, sample, rng, _STARTS)
    if isinstance(count, str):
        most = max(min(_MOST_GROUPS, int(min(len(sample), em.weight) / 10)), 1)
        search, ascent = best_by_bic(search, em, most, len(sample), len(sample))
    elif count > len(sample):
        raise DataError(f"{count} groups need as many rows, not {len(sample)}.")
    else:
        search = search.resized(search.best(1))[0]
        search, ascent = search.resized(search.best(count))
    return settled(search.em, ascent.next_points[0], search.em.table(ascent.points).shape[1])


def with_background(found: Candidate, background: Floats) -> Candidate:
    em = replace(found.em, background=background)
    member = Member.of(found.em, found.point)
    return found._replace(em=em, point=em.backed(member.weights[None], member.table[:, 1:])[0])


def fitted_tails(member: Member, sample: Block) -> Tails:
    """From how much more the rows' distances vary than a normal's do.

    The log of a squared distance over its number of cells has a variance of about 2 / cells, and
    a Student t adds 2 / df.
    """
    groups = LatentMixture.of(member).take(slice(member.count))
    numbers = sample.cells[:, : groups.width]
    cells = observed_cells(numbers)[: len(numbers)]
    squares = groups.gaussians.squared_distances(numbers).min(axis=0)
    used = (cells > 0) & (squares > 0)
    logs, weights = np.log(squares[used] / cells[used]), sample.row_weights[used]
    variance = np.average((logs - np.average(logs, weights=weights)) ** 2, weights=weights)
    excess = variance / 2 - np.average(1 / cells[used], weights=weights)
    heaviness = float(np.clip(excess, 0, _HEAVIEST))
    return Tails(heaviness, 1 - 2 * heaviness)  # which leaves the covariance as it was
