"""One column given the rest: a line, and trees that correct it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from likely.arrays import Bytes, Floats
from likely.checks import are_amounts, finite
from likely.models.trees.binning import Binning
from likely.models.trees.classes import outputs_for, probabilities_of, starting_scores
from likely.models.trees.distributions import Body, Numbers, Scale
from likely.models.trees.features import Features, Reading
from likely.models.trees.forest import Forest
from likely.models.trees.lines import RidgeLine, summed
from likely.models.trees.shapes import SCORES, STRATA, strata_of
from likely.registry import saveable

SPLIT_SUMS = 6  # how many of a line's sums the trees may split on
_OVERSHOOT = 1.0  # how far, in logs, a line may go beyond the values seen on a curved scale


class Inputs(NamedTuple):
    """What a column's trees are given for some rows.

    Attributes:
        sums: the line's: that of a number, if it is one, and then the log odds of the classes.
        lack: the share of what bears on the column that is unknown.
        bins: the features of all columns, and then those of `sums` and `lack`.
    """

    sums: Floats
    lack: Floats
    bins: Bytes


@saveable
@dataclass(frozen=True)
class BodyTrees:
    """The location and spread of the numbers that are in no pile, and the shape of their noise.

    Attributes:
        binning: of the location, as a last feature of the trees for the log of the spread.
        cuts: between the strata, each of which has one of the `shapes`.
    """

    scale: Scale
    location: Forest
    binning: Binning
    spread: Forest
    cuts: Floats
    shapes: Floats

    @classmethod
    def bare(cls, scale: Scale) -> "BodyTrees":
        none, shapes = Forest.bare(1), np.zeros((STRATA, len(SCORES)))
        return cls(scale, none, Binning.of([]), none, np.zeros((2, 4)), shapes)

    def checks(self) -> dict[str, bool]:
        return {
            "binning": self.binning.width == 1,
            "cuts": finite(self.cuts, 2, 4),
            "shapes": finite(self.shapes, STRATA, len(SCORES)),
        }

    def fits(self, features: int) -> bool:
        return self.location.fits(features, 1) and self.spread.fits(features + len(self.binning), 1)

    def start(self, sums: Floats) -> Floats:
        if not self.scale.curved:
            return sums[:1]
        beyond = _OVERSHOOT / self.scale.spread
        return np.clip(sums[:1], self.scale.low - beyond, self.scale.high + beyond)

    def spread_bins(self, bins: Bytes, locations: Floats) -> Bytes:
        return np.concatenate([bins, self.binning.bins(locations)])

    def given(self, inputs: Inputs, count: int) -> Body:
        locations = self.location.added_to(self.start(inputs.sums), inputs.bins)
        logs = self.spread.added_to(
            np.zeros(locations.shape), self.spread_bins(inputs.bins, locations)
        )
        return self.body(inputs.lack[:count], locations[0, :count], logs[0, :count])

    def body(self, lack: Floats, locations: Floats, log_spreads: Floats) -> Body:
        strata = strata_of(self.cuts, lack, locations, log_spreads)
        spreads = np.exp(np.clip(log_spreads, -40, 40))
        return Body(self.scale, locations, spreads, strata, self.shapes)


@saveable
@dataclass(frozen=True)
class ColumnTrees:
    """The conditional distribution of one column.

    Attributes:
        relevance: each variable's part in `Inputs.lack`.
        binning: of the line's first sums, and of the lack.
        importance: for each variable, the share of this one's variance that it accounts for.
        weight: that of the rows that it has learnt from.
    """

    line: RidgeLine
    relevance: Floats
    binning: Binning
    classes: Forest
    body: BodyTrees | None
    importance: Floats
    weight: float

    def checks(self) -> dict[str, bool]:
        return {
            "relevance": are_amounts(self.relevance, self.relevance.size),
            "binning": self.binning.width == min(len(self.line.doubts), SPLIT_SUMS) + 1,
            "importance": are_amounts(self.importance, self.relevance.size),
            "weight": 0 <= self.weight < np.inf,
        }

    def fits(self, features: Features, column: int) -> bool:
        """Whether every position in it is one that the features have."""
        variable, count = features.variables[column], len(features.binning) + len(self.binning)
        outputs = outputs_for(variable.classes)
        return (
            len(self.relevance) == len(features.variables)
            and bool((self.line.terms < len(features.sources)).all())
            and len(self.line.doubts) == (not variable.labels) + outputs
            and self.classes.fits(count, outputs)
            and (self.body.fits(count) if self.body else True)
            and bool(self.body) == variable.has_body
        )

    def inputs(self, features: Features, reading: Reading) -> Inputs:
        design = self.line.completed(features.design(reading.values, self.line.terms))
        sums, lack = summed(design, self.line.coefficients), lack_of(reading, self.relevance)
        return Inputs(sums, lack, all_bins(reading, self.binning, sums, lack))

    def class_start(self, sums: Floats) -> Floats:
        return starting_scores(sums[len(sums) - len(self.classes.values) :])

    def probabilities(self, inputs: Inputs, count: int) -> Floats:
        """(classes, rows)."""
        if not len(self.classes.values):
            return np.ones((1, count))
        scores = self.classes.added_to(self.class_start(inputs.sums), inputs.bins)
        return probabilities_of(scores[:, :count])

    def numbers(self, inputs: Inputs, count: int, piles: tuple[float, ...]) -> Numbers:
        body = self.body.given(inputs, count) if self.body else None
        return Numbers(np.array(piles, float), self.probabilities(inputs, count), body)


def lack_of(reading: Reading, relevance: Floats) -> Floats:
    lack = np.zeros(reading.values.shape[1])
    for at in np.flatnonzero(reading.gappy & (relevance > 0)).tolist():
        lack += relevance[at] * np.isnan(reading.values[at])
    return lack


def all_bins(reading: Reading, binning: Binning, sums: Floats, lack: Floats) -> Bytes:
    return np.concatenate([reading.bins, binning.bins(np.vstack([sums[:SPLIT_SUMS], lack]))])
