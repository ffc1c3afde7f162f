"""Growing one column's trees, on its first rows or on later ones."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats, Integers
from likely.kernels.boosting import SCALE, SQUARED
from likely.models.trees.binning import Binning, cut_numbers
from likely.models.trees.classes import loss_for, probabilities_of
from likely.models.trees.column import BodyTrees, ColumnTrees
from likely.models.trees.distributions import Body, Numbers
from likely.models.trees.forest import Forest, Grower, Settings
from likely.models.trees.shapes import shapes_of, strata_cuts, strata_of
from likely.models.trees.starts import EDGE_ROWS, Start
from likely.models.trees.target import Target

# These suit `_USUAL_ROWS`. More rows get larger trees and longer steps.
_NUMBERS = Settings(0.09, 32, 4, 3.0, 1.5, 16, 2e-4, 200e3)
_CLASSES = _NUMBERS._replace(ridge=0.5)
_SPREADS = Settings(0.25, 16, 16, 8.0, 4.0, 10, 1e-3, 30e3)
_USUAL_ROWS, _MANY_CLASSES = 9000, 24
_MORE_TREES = 0.4  # that are grown on all the rows, for each that the held-out ones chose
_FEW_TREES = 24  # so few cannot have flattered the errors of the rows that they were fitted to
# The errors' mean size resists wild ones, but overstates the several modes that hidden cells give.
_POWER = 1.5
_SHAPE_ROWS = 200  # the held-out rows at which new shapes count half as much as new trees


class Trial(NamedTuple):
    """A column's answers for some rows that had not been learnt.

    `answers` is (rows, labels) of probabilities, or (rows, 1) of means, and `truth` is alike.
    """

    rows: Integers
    weights: Floats
    lack: Floats
    answers: Floats
    truth: Floats

    def thinned(self, most: int) -> "Trial":
        kept = slice(None, None, -(-len(self.rows) // most))
        return Trial(self.rows[kept], *(each[kept] for each in self[1:]))


class Trainer:
    """Adds `share` of what a target's rows teach to the trees of `start`."""

    def __init__(
        self, target: Target, start: Start, share: float, least: int, rng: np.random.Generator
    ) -> None:
        self.target, self.share, self.least, self.rng = target, share, least, rng
        self.trees, self.inputs, self.honest = start
        features, added = target.features, len(self.trees.binning)
        splittable = target.allowed[features.feature_columns].all(axis=1)
        self.allowed = np.flatnonzero(np.r_[splittable, np.ones(added, bool)])
        self.ordered = np.r_[features.binning.ordered, self.trees.binning.ordered]
        self.tried = np.flatnonzero(target.held & (target.weights > 0))
        self.gains = np.zeros(len(self.ordered))

    def trained(self) -> tuple[ColumnTrees, Trial]:
        trees, target, tried = self.trees, self.target, self.tried
        variable, classes, body = target.variable, trees.classes, trees.body
        before = after = np.ones((1, len(tried)))
        if len(classes.values):
            starts = trees.class_start(self.honest), trees.class_start(self.inputs.sums)
            settings, data = (
                self._settings(_CLASSES, len(classes.values)),
                target.data(target.codes),
            )
            classes, scores = self._grown(
                classes, data, loss_for(variable.classes), settings, *starts
            )
            before, after = (probabilities_of(each[:, tried]) for each in (starts[0], scores))
        if variable.labels:
            truth = np.eye(variable.labels)[target.codes[tried].astype(np.intp)]
            lines, answers = before.T, after.T
        else:
            piles, first, last = np.array(variable.piles, float), None, None
            if body:
                body, first, last = self._body(body)
            truth = target.x[tried, None]
            lines = Numbers(piles, before, first).mean()[:, None]
            answers = Numbers(piles, after, last).mean()[:, None]
        trial = Trial(
            target.rows[tried], target.weights[tried], self.inputs.lack[tried], answers, truth
        )
        importance = trees.importance if trees.weight else self._importance(trial, lines)
        weight = trees.weight + target.size
        return replace(
            trees, classes=classes, body=body, importance=importance, weight=weight
        ), trial

    def _settings(self, usual: Settings, outputs: int = 1) -> Settings:
        size = (self.target.size / _USUAL_ROWS) ** 0.5
        rate, leaves = usual.rate * min(max(size, 0.6), 2), int(usual.leaves * min(max(size, 1), 4))
        room = usual.room * max(size, 1) * self.share
        if (
            outputs > _MANY_CLASSES
        ):  # a leaf is dear, and a tree tells only two halves of them apart
            rate, leaves, room = 0.35, leaves // 2, 2 * room
        return usual._replace(
            rate=rate, leaves=leaves, least=max(usual.least, self.least), room=room
        )

    def _grown(
        self,
        forest: Forest,
        data: Floats,
        loss: int,
        settings: Settings,
        honest: Floats,
        start: Floats,
    ) -> tuple[Forest, Floats]:
        """The forest with new trees, and the scores from before the held-out rows were fitted.

        The first trees make only sure splits, and may leave nothing for bolder ones to overfit.
        Only they see rows with hidden cells, whose large errors would drown the others' detail.
        """
        bins, natural = self.inputs.bins, data * self.target.natural
        ranked = bool(self.target.variable.piles)
        grower = Grower(bins, self.ordered, self.allowed, loss, self.rng, ranked)
        earlier = forest.added_to(np.zeros(start.shape), bins)
        sure = settings._replace(hurdle=6.0, patience=8, tolerance=1e-3, room=settings.room / 2)
        first = grower.stopped_early(data, honest + earlier, sure)
        added = first.added_to(np.zeros(start.shape), bins)
        bold = settings._replace(room=settings.room - first.bytes)
        second = grower.stopped_early(natural, honest + earlier + added, bold)
        added, grown = second.added_to(added, bins), first.joined(second)
        self.gains += grower.gains / (grower.gains.sum() or 1)
        scores = start + earlier + added
        for stage, chosen in (sure, first), (bold, second):
            count = int(_MORE_TREES * len(chosen.sizes))
            grown = grown.joined(grower.on_all_rows(natural, scores, stage, count))
        return forest.joined(grown, self.share), honest + earlier + self.share * added

    def _body(self, body: BodyTrees) -> tuple[BodyTrees, Body, Body]:
        """The body's new trees, and its held-out answers by the line alone and with the trees."""
        target, inputs, tried = self.target.body, self.inputs, self.tried
        honest, z = body.start(self.honest), body.scale.forward(target.x)
        location, locations = body.location, body.location.added_to(honest, inputs.bins)
        if target.is_enough:
            how = target.data(z), SQUARED, self._settings(_NUMBERS)
            location, locations = self._grown(location, *how, honest, body.start(inputs.sums))
        body, logs = self._spread(replace(body, location=location), z - locations[0], locations)
        answer = body.body(inputs.lack[tried], locations[0, tried], logs[tried])
        return body, answer._replace(locations=honest[0, tried]), answer

    def _spread(
        self, body: BodyTrees, errors: Floats, locations: Floats
    ) -> tuple[BodyTrees, Floats]:
        """With trees for the log spreads, and shapes for what is left; and those logs."""
        target, share, fresh = self.target.body, self.share, not self.trees.weight
        rows = np.flatnonzero(target.weights)
        if fresh:
            cut = cut_numbers(locations[0, rows[:EDGE_ROWS]], self.least, 1)
            body = replace(body, binning=Binning.of([cut]))
        bins = body.spread_bins(self.inputs.bins, locations)
        logs = body.spread.added_to(np.zeros(locations.shape), bins)
        if target.is_enough:  # or else no trees were grown, and the errors of all rows serve
            flattery = _flattery(target, abs(errors) * np.exp(-logs[0]))
            errors = errors * flattery
            power = 1 if target.natural[rows].all() else _POWER
            sizes, start = (abs(errors) + 1e-9) ** power, power * logs
            sizes /= np.average(sizes * np.exp(-start[0]), weights=target.weights)
            ordered = np.r_[self.ordered, body.binning.ordered]
            allowed = np.r_[self.allowed, len(self.ordered) : len(bins)]
            grower = Grower(bins, ordered, allowed, SCALE, self.rng)
            added = grower.stopped_early(target.data(sizes), start, self._settings(_SPREADS))
            logs += share / power * added.added_to(np.zeros(logs.shape), bins)
            body = replace(body, spread=body.spread.joined(added, share / power))
            if len(body.location.sizes) + len(body.spread.sizes) > _FEW_TREES:
                rows = rows[target.held[rows]]
            else:  # the fitted rows are as good as new, and far more
                errors = errors / flattery
        where = self.inputs.lack[rows], locations[0, rows], logs[0, rows]
        cuts = strata_cuts(*where, target.natural[rows]) if fresh else body.cuts
        noise = errors[rows] * np.exp(-logs[0, rows])
        shapes = shapes_of(noise, target.weights[rows], strata_of(cuts, *where))
        share *= 1 if fresh else len(rows) / (len(rows) + _SHAPE_ROWS)
        return replace(body, cuts=cuts, shapes=body.shapes + share * (shapes - body.shapes)), logs[
            0
        ]

    def _importance(self, trial: Trial, lines: Floats) -> Floats:
        """The held-out variance explained, shared out by the line's terms and the gains."""
        weights, truth = trial.weights * self.target.natural[self.tried], trial.truth
        unit = abs(truth).max() or 1.0
        whole, by_line, by_trees = (
            (weights[:, None] * ((truth - answers) / unit) ** 2).sum()
            for answers in (np.average(truth, 0, weights), lines, trial.answers)
        )
        by_trees = min(by_trees, whole)
        by_line = np.clip(by_line, by_trees, whole)
        of_line = self.trees.importance / (self.trees.importance.sum() or 1)
        columns = self.target.features.feature_columns
        halves = self.gains[: len(columns)].repeat(2) / 2
        of_trees = self.gains[len(columns) : -1].sum() * of_line
        of_trees += np.bincount(columns.ravel(), halves, len(of_line))
        of_trees /= of_trees.sum() or 1
        return ((whole - by_line) * of_line + (by_line - by_trees) * of_trees) / (whole or 1)


def _flattery(target: Target, sizes: Floats) -> Floats:
    """For each row, the factor by which errors in rows like it are too small for being fitted."""
    factors, (_, fitted, watched) = np.ones(len(sizes)), target.data(sizes)
    for kind in target.natural, ~target.natural:
        if watched[kind].any() and fitted[kind].any():
            low, right = (np.average(sizes, weights=w * kind) + 1e-9 for w in (fitted, watched))
            factors[kind & ~target.held] = right / low
    return factors
