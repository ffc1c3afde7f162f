"""Growing the table model's trees, and judging them beside its mixture on held-out rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block, joined
from likely.data.fold import Blocks
from likely.data.survey import EVENLY, grouped, survey
from likely.models.table.boosted import LACKS, NO_TREES, Boosted
from likely.models.table.columns.base import ColumnType
from likely.models.table.columns.labels import Labels
from likely.models.table.ensemble import Ensemble
from likely.models.table.predictor import TablePredictor
from likely.models.table.tree_cells import table_cells, tree_cells, variables_of
from likely.models.trees import Conditionals, Fitted, Sample, fit_conditionals
from likely.threads import ordered_map

FEWEST_ROWS = 400  # with fewer, the held-out rows could not tell trees from luck
MOST_ROWS, MOST_COLUMNS, _MOST_CELLS = 2**17, 200, 2**22
_MOST_WIDE_LABELS, _SCREENED = 16, 128  # the second is the columns that they read in all
_FEWEST_NEW_ROWS, _IMITATED_ROWS = 256, 2048
_JUDGED_ROWS, _REFITTED_ROWS, _REFITTING_STEPS = 1024, 2**13, 2
_SHIFT, _NEW_LABELS = 0.25, 0.02  # in standard deviations, and as a share of the rows
_MOST_BYTES = 2e6  # of one column's trees, on average


def boosted(rows: Blocks, mixture: TablePredictor, seed: int) -> Boosted:
    """Trees for the rows that `mixture` was fitted to. There are none if they are too few."""
    if not _has_use_for_trees(mixture):
        return NO_TREES
    return _grown(_sampled(rows, len(mixture.types), seed), mixture, seed)


def imitation(mixture: TablePredictor) -> Conditionals | None:
    """Trees for rows that the mixture draws, which tell how its columns bear on each other."""
    if not _has_use_for_trees(mixture) or len(mixture.types) > MOST_COLUMNS:
        return None
    rng, columns = np.random.default_rng(0), mixture.types
    sample = Sample.of(tree_cells(columns, _drawn(mixture, _IMITATED_ROWS, rng)), None, rng)
    return fit_conditionals(sample, variables_of(columns), rng, hides=False).conditionals


def _drawn(model: TablePredictor, count: int, rng: np.random.Generator) -> Floats:
    return model.fill(Block(np.full((count, len(model.names)), np.nan)), rng)


def _has_use_for_trees(mixture: TablePredictor) -> bool:
    if len(mixture.types) > MOST_COLUMNS:
        return 0 < len(_labels(mixture.types)) <= _MOST_WIDE_LABELS
    return mixture.encoding.width > 0 and len(mixture.types) > 1


def _labels(columns: Sequence[ColumnType]) -> list[int]:
    return [at for at, column in enumerate(columns) if len(column.labels) > 1]


def _screened(sample: Sample, columns: Sequence[ColumnType]) -> dict[int, list[int]]:
    """For each label of a wide table: the other labels, and the columns whose means it moves most.

    Its factors answer for the numbers, but for a label only through the groups.
    """
    labels, weights, given = _labels(columns), sample.fitted_weights, {}
    cells = sample.cells[:, : len(columns)]
    means = weights @ np.nan_to_num(cells) / np.maximum(weights @ (cells == cells), 1e-300)
    centred = np.nan_to_num(cells - means)
    totals = np.maximum(weights @ centred**2, 1e-300)
    for at in labels:
        codes = cells[:, at]
        members = (codes == np.unique(codes[codes == codes])[:, None]) * weights
        between = 1 / np.maximum(members.sum(axis=1), 1e-300) @ (members @ centred) ** 2
        best = np.argsort(-between / totals, kind="stable")[: _SCREENED // len(labels)]
        given[at] = sorted({*labels, *best.tolist()} - {at})
    return given


def _sampled(rows: Blocks, width: int, seed: int) -> Block:
    """As many rows as trees learn from, weighted to stand for all."""
    room = min(MOST_ROWS, _MOST_CELLS // width)
    sample = survey(rows, width, room, seed, reference=EVENLY).sample(room).counted()
    return Block(sample.cells, sample.row_weights)


def _grown(rows: Block, mixture: TablePredictor, seed: int) -> Boosted:
    columns, rng = mixture.types, np.random.default_rng(seed)
    if max(len(rows), rows.total_weight) < FEWEST_ROWS:
        return NO_TREES
    sample = Sample.of(tree_cells(columns, rows.cells), rows.weights, rng)
    if len(sample.cells) < FEWEST_ROWS:
        return NO_TREES
    given = _screened(sample, columns) if len(columns) > MOST_COLUMNS else None
    fitted = fit_conditionals(sample, variables_of(columns), rng, given)
    kept = np.flatnonzero(~sample.held)[:_REFITTED_ROWS]
    latent = mixture.encoding.encode(table_cells(columns, sample.cells[kept]))
    ensemble = _refitted(mixture.ensemble, grouped(Block(latent, sample.weights[kept])))
    rival = TablePredictor(mixture.names, mixture.ruled, ensemble, NO_TREES)
    trees = Boosted(columns, fitted.conditionals)
    return replace(trees, evidence=_evidence(trees, fitted, rival))


def updated(new: Blocks, before: TablePredictor, after: TablePredictor) -> Boosted:
    """The trees of `before`, with these rows learnt. `after` has the mixture that took them in.

    Rows like the old ones add trees. That would make the trees forget the old rows if the new are
    unlike them, so then all are grown afresh, with rows drawn from the model in place of the old.
    """
    if not _has_use_for_trees(after):
        return NO_TREES
    rows = _sampled(new, len(after.types), 0)
    trees, weight = before.trees, before.ensemble.best.weight
    if trees.waiting:
        rows, weight = joined([trees.waiting, rows]), weight - trees.waiting.total_weight
    if len(rows) < (_FEWEST_NEW_ROWS if trees.conditionals else FEWEST_ROWS):
        return replace(trees, waiting=rows)
    rng = np.random.default_rng(int(min(weight, 2**60)))
    if trees.conditionals and rows.total_weight < 2 * weight and not _outgrown(trees, rows):
        sample = Sample.of(tree_cells(trees.columns, rows.cells), rows.weights, rng)
        fitted = trees.conditionals.updated(sample, rng)
        evidence = trees.evidence * weight / (weight + rows.total_weight)
        return Boosted(
            trees.columns, fitted.conditionals, evidence + _evidence(trees, fitted, before)
        )
    count = int(np.clip(weight * len(rows) / rows.total_weight, 1, MOST_ROWS // 4))
    old = Block(_drawn(before, count, rng), np.full(count, max(weight, 0) / count))
    return _grown(joined([old, rows]), after, 0)


def _outgrown(trees: Boosted, rows: Block) -> bool:
    """Whether the trees are too large to add to, or the rows are unlike those that they know."""
    assert trees.conditionals
    features, columns = trees.conditionals.features, trees.columns
    cells = tree_cells(columns, rows.cells[:_REFITTED_ROWS])
    for at, column in enumerate(columns):
        if column.labels and np.mean(rows.cells[:, at] >= len(column.labels)) > _NEW_LABELS:
            return True
    steady = np.flatnonzero(~np.array([column.clock for column in columns])[features.term_columns])
    design = features.design(features.values.read(cells), steady)[:, : len(cells)]
    counts = np.maximum(np.count_nonzero(design == design, axis=1), 1)
    shifted = abs(np.nansum(design, axis=1)) / counts > _SHIFT + 4 / np.sqrt(counts)
    return bool(shifted.any()) or trees.conditionals.bytes > _MOST_BYTES * len(columns)


def _refitted(ensemble: Ensemble, latent: Block) -> Ensemble:
    """After steps of EM on these rows alone, which leave little of the others in it."""
    members = []
    for member in ensemble.members:
        member = replace(member, weight=latent.total_weight)
        em, point = member.em(latent), member.table.reshape(1, -1).copy()
        for _ in range(_REFITTING_STEPS):
            point = point + em(point).step
        members.append(replace(member, table=point.reshape(member.table.shape)))
    return replace(ensemble, members=tuple(members))


def _evidence(trees: Boosted, fitted: Fitted, rival: TablePredictor) -> Floats:
    """See `Boosted.evidence`."""
    assert trees.conditionals
    units = trees.conditionals.features.values.units

    def of_column(at: int) -> Floats:
        if at not in fitted.trials:
            return np.zeros((len(LACKS) + 1, 4))
        trial = fitted.trials[at].thinned(_JUDGED_ROWS)
        column, cells = trees.columns[at], table_cells(trees.columns, fitted.cells[trial.rows])
        cells[:, at] = np.nan
        if isinstance(column, Labels):
            table, order = rival.mixed_probabilities(cells, at), column.states.argsort()
            starts = column.states[order].searchsorted(np.arange(column.states.max() + 1))
            answers = np.add.reduceat(table[:, order], starts, axis=1)
        else:
            answers = rival.mixed_conditional(cells, at).mean()[:, None]
        d, e = (answers - trial.answers) / units[at], (trial.truth - trial.answers) / units[at]
        sums = [(d * d).sum(axis=1), (d * e).sum(axis=1), (e * e).sum(axis=1), np.ones(len(d))]
        strata = LACKS.searchsorted(trial.lack)
        totals = [np.bincount(strata, trial.weights * terms, len(LACKS) + 1) for terms in sums]
        return np.array(totals, float).T

    return np.nan_to_num(list(ordered_map(of_column, range(len(trees.columns)))))
