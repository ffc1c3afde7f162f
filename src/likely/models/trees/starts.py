"""Fitting what a column's trees start from: its scale, and a line for its number and each class."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats, Integers
from likely.models.trees.binning import Binning, cut_numbers
from likely.models.trees.classes import calibrate, outputs_for
from likely.models.trees.column import SPLIT_SUMS, BodyTrees, ColumnTrees, Inputs, all_bins, lack_of
from likely.models.trees.distributions import Scale
from likely.models.trees.forest import Forest
from likely.models.trees.lines import Moments, regress, summed
from likely.models.trees.target import Target

EDGE_ROWS = 2048  # that the edges of a line's bins are taken from
_LEAST_GAIN = 0.1  # nats for each row, that a curved scale must gain
_MOST_LOSS = 1.2  # and the factor on the squared error that it may cost


class Start(NamedTuple):
    """A column with no trees yet. `honest` is its line's sums, had no held-out row been seen."""

    trees: ColumnTrees
    inputs: Inputs
    honest: Floats


class _Sums(NamedTuple):
    """Some of a line's sums, each as a mix of the regressions of the column's own terms."""

    mixing: Floats
    intercepts: Floats
    doubts: Floats

    @classmethod
    def joined(cls, parts: Iterable["_Sums"]) -> "_Sums":
        return cls(*(np.concatenate(each) for each in zip(*parts, strict=True)))

    def of(self, regressions: Floats) -> Floats:
        """The sums' coefficients, from the regressions'."""
        coefficients: Floats = np.einsum("kt,ts->ks", self.mixing, regressions)
        coefficients[:, 0] += self.intercepts
        return coefficients


def fit_start(target: Target, moments: Moments, least: int) -> Start | None:
    """None if there is nothing to learn, or too little to learn it from."""
    features, variable, reading = target.features, target.variable, target.reading
    outputs = outputs_for(variable.classes)
    targets = np.flatnonzero(features.values.columns[features.sources, 0] == target.column)
    if not (target.is_enough and (outputs or len(targets))):
        return None
    allowed = np.flatnonzero(target.allowed[features.term_columns])
    line, honest, parts = regress(moments, allowed, targets, target.size)
    design = line.completed(features.design(reading.values, line.terms))
    # Where a few rows decide a line, the held-out ones change its scale. So both are calibrated.
    both = [summed(design, own) for own in (honest, line.coefficients)]
    found, body = [], None
    if not variable.labels:
        scale, number = _number_sums(target, targets, both, least)
        found, body = [number], BodyTrees.bare(scale) if variable.has_body else None
    if outputs:
        found.append([_class_sums(target, targets, own, outputs) for own in both])
    first, last = (_Sums.joined(own) for own in zip(*found, strict=True))
    honest, coefficients, doubts = first.of(honest), last.of(line.coefficients), first.doubts
    relevance = _relevance(target, targets, moments)
    sums, lack = summed(design, coefficients), lack_of(reading, relevance)
    rows = np.flatnonzero(target.weights)
    rows = rows[:: -(-len(rows) // EDGE_ROWS)]
    cuts = [cut_numbers(x[rows], least, 1 + (body is not None)) for x in sums[:1]]
    cuts += [cut_numbers(x[rows], least, 1) for x in (*sums[1:SPLIT_SUMS], lack)]
    binning, line = Binning.of(cuts), replace(line, coefficients=coefficients, doubts=doubts)
    shares = np.bincount(features.term_columns[line.terms], parts, len(relevance)).clip(0.0)
    trees = ColumnTrees(line, relevance, binning, Forest.bare(outputs), body, shares, 0.0)
    inputs = Inputs(sums, lack, all_bins(reading, binning, sums, lack))
    return Start(trees, inputs, summed(design, honest))


def _number_sums(
    target: Target, targets: Integers, both: list[Floats], least: int
) -> tuple[Scale, list[_Sums]]:
    """The numbers' line from both regressions, on the scale where the first errs likeliest."""
    values, column = target.features.values, target.column
    weights = (target.body if target.body.size > 1 else target).weights * target.natural
    rows = np.flatnonzero(weights)
    shares, v = weights[rows] / weights.sum(), values.scaled(target.x[rows], column)

    def mean(x: Floats) -> float:
        return float((shares * x).sum())

    def tried(source: int, regressions: Floats) -> tuple[float, float, Scale, _Sums]:
        curved, picked = source != column, target.features.terms_of(source)[targets] * 1.0
        z, m = np.arcsinh(v) if curved else v, np.einsum("t,tr->r", picked, regressions[:, rows])
        centre, middle = mean(z), mean(m)
        spread = mean((z - centre) ** 2) ** 0.5 or 1.0
        z, m, slope = (z - centre) / spread, m - middle, 1.0
        if target.variable.piles:  # which the regression took in too
            slope = min(max(mean(m * z) / (mean(m * m) + 1e-12), 0), 2)
        low, high = sorted(np.sort(z)[[min(least, len(z)) - 1, -min(least, len(z))]].tolist())
        origin, unit = float(values.origins[column]), float(values.units[column])
        scale, errors = Scale(origin, unit, curved, centre, spread, low, high), z - slope * m
        cost = np.log(spread * (mean(abs(errors)) + 1e-12))
        cost += curved * (_LEAST_GAIN + mean(np.log1p(v * v)) / 2)
        guesses = scale.inverse(np.clip(slope * m, low, high) if curved else slope * m)
        misses = values.scaled(guesses, column) - v
        doubt = np.sqrt([mean(errors**2) / len(rows)])
        sums = _Sums(slope * picked[None], np.array([-slope * middle]), doubt)
        return cost, mean((misses - mean(misses)) ** 2), scale, sums

    best, chosen = tried(column, both[0]), column
    if (source := values.curve_of(column)) is not None:
        curved = tried(source, both[0])
        if curved[0] < best[0] and curved[1] < _MOST_LOSS * best[1]:
            best, chosen = curved, source
    return best[2], [best[3], tried(chosen, both[1])[3]]


def _class_sums(target: Target, targets: Integers, regressions: Floats, outputs: int) -> _Sums:
    """Each class's log odds, from the regression of its indicator."""
    features, variable = target.features, target.variable
    atoms = features.values.scaled(np.array(variable.atoms, float), target.column)
    mixing = (features.terms[targets, 0] == atoms[:, None]) * 1.0
    if variable.has_body:
        piled = mixing.sum(axis=0) * features.terms[targets, 2]
        mixing = np.vstack([mixing, -piled / (np.linalg.norm(piled) or 1)])
    if outputs == 1:
        mixing = mixing[1:] if mixing[1].any() else -mixing[:1]
    rows = np.flatnonzero(target.weights * (target.natural & ~target.held))
    sums = np.zeros((outputs, len(rows)))
    for k, term in np.argwhere(mixing).tolist():
        sums[k] += mixing[k, term] * regressions[term, rows]
    intercepts, slopes, information = calibrate(sums, target.codes[rows], target.weights[rows])
    return _Sums(slopes[:, None] * mixing, intercepts, 1 / np.sqrt(information + 1))


def _relevance(target: Target, targets: Integers, moments: Moments) -> Floats:
    """By squared correlations, with a little for every column that is allowed."""
    features, relevance = target.features, np.zeros(len(target.allowed))
    squares = ((moments.whole.scatter[targets] / moments.whole.weight) ** 2).sum(axis=0)
    np.maximum.at(relevance, features.term_columns, squares)
    relevance = (relevance + 0.01) * target.allowed * (features.owners == np.arange(len(relevance)))
    return relevance / (relevance.sum() or 1)
