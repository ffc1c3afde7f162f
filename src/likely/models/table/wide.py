"""The mixture of a wide table: groups that differ in their means, and share a few factors.

Covariances of their own would cost the square of the columns, in time and in rows to fit them.
"""

from dataclasses import replace

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.data.survey import survey
from likely.errors import DataError
from likely.inference.em.choice import best_by_bic
from likely.inference.em.em import EM, NO_BACKGROUND
from likely.inference.em.evidence import Candidate, settled
from likely.inference.em.search import Search
from likely.kernels.patterns import observed_cells
from likely.kernels.tiles import room_for
from likely.models.mixture.fitted_mixture import FittedMixture
from likely.models.mixture.scales import Scales, scales_of
from likely.models.normal.components import FullComponents
from likely.models.normal.low_rank_components import LowRankComponents
from likely.models.table.beliefs import TableBeliefs
from likely.models.table.latent import LatentMixture, Tails

WIDE = 100  # columns, beyond which nothing is fitted to every pair of them
MOST_COLUMNS = 100_000
_MOST_GROUPS, _MOST_SCORES, _ROWS_FOR_EACH = 12, 24, 10
_MOST_PARAMETERS = 2**22  # of all the groups, since EM holds about 25 copies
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


def grouped_factors(
    kind: TableBeliefs, sample: Block, count: int | str, rng: np.random.Generator
) -> tuple[TableBeliefs, Floats]:
    """The beliefs with the rank that the groups leave, and (groups, rows) of responsibilities.

    Groups that share a covariance differ along the whole table's factors. So they are sought among
    the rows' scores on those, at a cost that does not depend on the width.
    """
    if not isinstance(count, str) and count > len(sample):
        raise DataError(f"{count} groups need as many rows, not {len(sample)}.")
    everyone, rows = sample.row_weights[None], min(len(sample), sample.total_weight)
    kind = kind.resized(sample, everyone)
    factors = kind.numbers
    assert isinstance(factors, LowRankComponents)
    most = min(_MOST_GROUPS, int(rows / _ROWS_FOR_EACH), _MOST_PARAMETERS // kind.size)
    if count == 1 or (count == "auto" and (most < 2 or not factors.rank)):
        return kind, everyone
    rank = max(factors.rank, 0 if isinstance(count, str) else count - 1)
    rank = max(min(rank, _MOST_SCORES, int(rows / _ROWS_FOR_EACH * 2)), 1)
    scores = Block(replace(factors, rank=rank).scores(kind.split(sample)[0]), sample.weights)
    scales = scales_of(survey(scores, rank, len(scores), 0), ("scores",) * rank, constants=True)
    em = EM(FullComponents(scales, None, shared=True), scores, scores.total_weight, NO_BACKGROUND)
    search = Search(em, scores, rng)
    if isinstance(count, str):
        best = best_by_bic(search, em, most, len(scores), len(scores))[1]
    else:
        best = search.best(count)
    groups = em.responsibilities(best.points[0], scores)
    return kind.resized(sample, groups) if len(groups) > 1 else kind, groups


def started(em: EM, sample: Block, groups: Floats) -> Candidate:
    """The mixture of these groups, with its labels' priors fitted."""
    padded = np.pad(groups, [(0, 0), (0, room_for(len(sample)) - len(sample))])
    return settled(em, em.initialise(sample, padded, len(groups))[0], len(groups))


def fitted_tails(member: FittedMixture, sample: Block) -> Tails:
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
