"""Fitting the mixtures of a table's latent variables."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.core.estimator import Record
from likely.core.request import Request
from likely.data.block import Block
from likely.data.fold import Blocks, Changed
from likely.data.survey import Survey, grouped, survey
from likely.errors import DataError
from likely.inference.em.em import EM, NO_BACKGROUND
from likely.inference.em.evidence import Candidate, by_evidence, candidate, of_size, settled, tiling
from likely.inference.optimisation.ascent import Ascent, finished
from likely.kernels.tiles import scratch
from likely.models.labels.components import LabelComponents
from likely.models.mixture.background import background_of
from likely.models.mixture.fitted_mixture import FittedMixture
from likely.models.mixture.scales import scales_of
from likely.models.mixture.trimming import subsample, trimmed
from likely.models.normal.low_rank_components import LowRankComponents
from likely.models.normal.variational import NormalBeliefs
from likely.models.table.beliefs import TableBeliefs
from likely.models.table.columns.bodies import Body
from likely.models.table.encoding import Encoding
from likely.models.table.ensemble import Ensemble
from likely.models.table.validation import validated
from likely.models.table.wide import (
    WIDE,
    first_factors,
    fitted_tails,
    grouped_factors,
    searched_rows,
    started,
)
from likely.summaries.moments import Columns

SEARCHED_ROWS = 8192
_FEWEST_WITH_BACKGROUND = 20
_BACKGROUND_WIDTHS = 2, 2.5, 3  # at least, over a normal that spans the rows
_BACKGROUND_VOLUME = 20  # likewise, or with few columns it would take ordinary rows
_TOLERANCE, _LARGE_TOLERANCE = 1e-4, 3e-3
_MOST_AVERAGED_SIZE = 4000  # parameters of a component, which is about 60 columns
_TILING = 20  # so many clusters are no distinct kinds, but tile a shape that is not normal
_FEWEST_TILED = 2000  # rows, from which trees give the answers that a finer search would sharpen
_MOST_POOLED = 64  # components, between all the mixtures that are averaged
_CLEAR_EVIDENCE = 3.0  # in nats. The prior is fitted too, which flatters more clusters
_DOUBT = 24.0
_COSTLY_CELLS, _NARROW = 40_000, 10  # latent cells, and latent variables
_FALLBACK = 1e-4
_WIDEST_BLUR = 0.1  # of a column's variance


class Found(NamedTuple):
    """`sample` has latent rows that are weighted to stand for all."""

    ensemble: Ensemble
    record: Record
    sample: Block


def fit_ensemble(
    rows: Blocks,
    encoding: Encoding,
    names: tuple[str, ...],
    count: int | str,
    request: Request,
    reference: Columns,
) -> Found:
    """`count` is the number of groups, or "auto".

    Remote rows are likelier to be searched. That is judged by the latent moments of `reference`,
    and not of each row's neighbours, so that the rows' order makes no difference.
    """
    latent, rng = Changed(rows, encoding.encode_block), np.random.default_rng(request.seed)
    found = survey(latent, encoding.width, SEARCHED_ROWS, request.seed, reference=reference)
    bodies = [body for column in encoding.columns if (body := column.body)]
    found, flat = _with_spread(found, encoding)
    enough = min(found.rows, found.weight) >= _FEWEST_WITH_BACKGROUND
    bulk = trimmed(found, len(bodies), request.seed) if enough else found
    size = min(searched_rows(len(bodies)), SEARCHED_ROWS) if len(bodies) > WIDE else SEARCHED_ROWS
    sample, whole = _searched(bulk, size), found.rows <= SEARCHED_ROWS
    names = tuple(f"{names[at]} {place}" for place, at in enumerate(encoding.owners))
    kind = _first_beliefs(bulk, sample, names, bodies, encoding.state_counts, flat)
    if kind.wide:
        kind, groups = grouped_factors(kind, sample, count, rng)
    background = NO_BACKGROUND
    if bodies and enough:
        widths = np.maximum(_BACKGROUND_WIDTHS, _BACKGROUND_VOLUME ** (1 / len(bodies)))
        background = background_of(kind, found, len(bodies), widths)
    trial, plenty = EM(kind, sample, sample.total_weight, background), found.rows > 10 * len(sample)
    others: list[Candidate] = []
    if kind.wide:
        best = started(trial, sample, groups)
    elif _is_costly(trial, sample) and (filled := _unpiled(sample, encoding, rng)):
        best = _candidates(replace(trial, rows=filled), filled, count, plenty, rng)[0]
        best = settled(replace(best.em, rows=sample), best.point, best.clusters)
    else:
        best, *others = _candidates(trial, sample, count, plenty, rng)
    kept = found.sample(found.room)
    em = replace(best.em, rows=kept if whole else latent, weight=found.weight)
    em = replace(em, regroup=found.has_empty and not whole)
    start = FittedMixture.of(best.em, best.point).ready_for(found.kept).table.reshape(1, -1)
    tolerance = request.tolerance
    if tolerance is None:
        tolerance = _TOLERANCE * (10 if found.has_empty else 1) if whole else _LARGE_TOLERANCE
    peak = finished(Ascent(start, em.weight), em, tolerance, request.max_iterations)
    members = [
        FittedMixture.of(em, peak.point),
        *(FittedMixture.of(c.em, c.point) for c in others if whole),
    ]
    tails, weights = (
        (fitted_tails(members[0], sample), np.ones(1)) if kind.wide else validated(members, sample)
    )
    sizes = members[0].weight * members[0].weights[1 : members[0].count]
    empty = int(np.count_nonzero(sizes < 0.5)) if count == "auto" else 0
    averaged = tuple(member for member, weight in zip(members, weights, strict=True) if weight)
    ensemble = Ensemble(averaged, tuple(weights[weights > 0].tolist()), empty, tails, _FALLBACK)
    return Found(ensemble, Record(found.rows, found.weight, peak.passes, peak.converged), kept)


def _searched(found: Survey, size: int) -> Block:
    """Rows of uneven importance know less than their number, so the weights claim Kish's size."""
    sample = subsample(found, size)
    if found.kept.weights is None and len(sample) == found.rows:
        return sample
    weights = sample.row_weights
    evenness = weights.mean() ** 2 / np.mean(weights**2)
    return sample.weighted(weights * evenness) if len(sample) > 0.9 * size else sample


def _candidates(
    em: EM, sample: Block, count: int | str, plenty: bool, rng: np.random.Generator
) -> list[Candidate]:
    """The best mixture, and then others that are worth averaging with it."""
    most = max(min(len(sample), int(em.weight / 5)), 1)
    if isinstance(count, str):
        if len(sample) >= _FEWEST_TILED and (tiled := tiling(em, sample, rng)):
            return [tiled]
        hasty = _is_costly(em, sample) and em.components.width > _NARROW
        tried = by_evidence(em, sample, most, rng, hasty)
    elif count > len(sample):
        raise DataError(f"{count} groups need as many rows, not {len(sample)}.")
    else:
        tried = [of_size(em, sample, count, rng)]
    highest = max(one.evidence for one in tried)
    best = next(one for one in tried if one.evidence > highest - _CLEAR_EVIDENCE)
    if plenty and best.clusters >= _TILING:  # all the rows support more than the sample does
        best = tried[-1]
    size = best.clusters
    chosen = [best, *(one for one in tried if one is not best and 2 * one.clusters >= size)]
    if not _is_costly(em, sample) and em.components.size < _MOST_AVERAGED_SIZE:
        for extra in (size, size + 1, 2 * size, 2 * size + 1):
            if extra <= min(most, _MOST_POOLED - sum(one.clusters for one in chosen)):
                chosen.append(candidate(best.em, sample, extra, rng, None, 4))
    sizes = np.cumsum([one.clusters for one in chosen])
    return chosen[: max(int(np.count_nonzero(sizes <= _MOST_POOLED)), 1)]


def _unpiled(sample: Block, encoding: Encoding, rng: np.random.Generator) -> Block | None:
    """The rows with some other row's latent number in each cell of a pile, if those are many.

    Whole rows are several times quicker to search, and the piles' states still tell them apart.
    """
    cells, count = sample.cells.copy(order="F"), 0
    for at, place in encoding.numbers.items():
        z = cells[:, place]
        if encoding.columns[at].piles and len(known := z[z == z]):
            piled = np.isnan(z) & ~np.isnan(cells[:, encoding.states[at][0]])
            z[piled], count = rng.choice(known, piled.sum()), count + piled.sum()
    return grouped(replace(sample, cells=cells)) if count > len(sample) else None


def _is_costly(em: EM, sample: Block) -> bool:
    return len(sample) >= SEARCHED_ROWS / 2 or len(sample) * em.components.width > _COSTLY_CELLS


def _with_spread(found: Survey, encoding: Encoding) -> tuple[Survey, list[int]]:
    """A number that is constant or empty in one group of `by=` borrows the table's spread.

    The places of such numbers come second.
    """
    each, flat = list(found.columns.each), []
    for at, place in encoding.numbers.items():
        column, moments = encoding.columns[at], each[place]
        if (body := column.body) and not moments.low < moments.high:
            values = body.transform.forward(np.array([body.low, body.high, *column.piles]))
            low, high = values[np.isfinite(values)].min(), values.max()
            mean = moments.mean if moments.weight else (low + high) / 2
            weight = moments.weight or 1.0
            scatter = weight * ((high - low) / 4) ** 2
            each[place] = moments._replace(
                weight=weight, mean=mean, scatter=scatter, low=low, high=high
            )
            flat.append(place)
    return replace(found, columns=Columns(tuple(each))), flat


def _first_beliefs(
    found: Survey,
    sample: Block,
    names: tuple[str, ...],
    bodies: list[Body],
    state_counts: list[int],
    flat: list[int],
) -> TableBeliefs:
    cut, labels, overall = len(bodies), None, np.zeros(0)
    numbers: NormalBeliefs | LowRankComponents | None = None
    filled = found.columns.array("weight") / found.weight
    if cut:
        scales = scales_of(found.of_columns(cut), names[:cut])
        blur, middles = np.empty(cut), scales.mean.copy()
        for place, (body, z) in enumerate(zip(bodies, sample.cells.T, strict=False)):
            weights, z = sample.row_weights[z == z], z[z == z]
            if place in flat:  # the borrowed spread is worth one row
                blur[place] = scales.variance[place] / (weights.sum() + 1)
                continue
            middles[place] = _median(z, weights) if len(z) else middles[place]
            rounding = min(_rounding(body, z, weights), _WIDEST_BLUR * scales.variance[place])
            # A number that few rows have could be fitted exactly by the others.
            scarcity = (1 - filled[place]) * min(min(cut, WIDE) / (weights.sum() + 1), 1) ** 2 / 4
            least = max(scarcity, 1e-3 if _largest_pile(z) > 0.1 else 1e-10)
            blur[place] = max(rounding, scales.floor[place], least * scales.local[place] ** 2)
            blur[place] *= min(filled[place], 1)  # since it is added in every row
        if cut > WIDE:
            numbers = first_factors(scales, blur)
        else:
            numbers = replace(NormalBeliefs.first(scales, None, blur), centre=middles)
    if state_counts:
        labels = LabelComponents(names[cut:], tuple(tuple(range(n)) for n in state_counts))
        shares = scratch(1, len(sample))
        shares[0, : len(sample)] = sample.row_weights
        counts = labels.counted(Block(sample.cells[:, cut:]), shares) + 0.5
        overall = (counts / labels.totals(counts))[0]
    filled = np.repeat(filled[cut:], state_counts)
    return TableBeliefs(numbers, labels, overall, np.ones(len(overall)), filled, _DOUBT)


def _rounding(body: Body, z: Floats, weights: Floats) -> float:
    """The variance that rounding gives a typical latent value."""
    if not len(z):
        return 0.0
    widths = body.widths(body.transform.inverse(z)) * np.exp(body.transform.log_jacobian(z))
    return _median(widths, weights) ** 2 / 12


def _median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _largest_pile(values: Floats) -> float:
    """The share of the commonest value."""
    counts = np.unique(values, return_counts=True)[1]
    return counts.max(initial=0) / max(counts.sum(), 1)
