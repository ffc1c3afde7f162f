"""The link of a multinomial logistic regression."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from likely.arrays import Flags, Floats, Label
from likely.core.link import Link, RowDerivatives, Side
from likely.data.block import Block
from likely.distributions.parameters import Real
from likely.errors import listed


class Softmax(Link):
    """Each label but the first has a linear predictor: the log of its odds against the first."""

    def __init__(self, outcomes: tuple[Label, ...]) -> None:
        self.outcomes, self.needs = outcomes, f"one of {listed(outcomes)}"
        self.parts = tuple(f"{label}:" for label in outcomes[1:])
        self.ratios = ("odds ratio",) * len(self.parts)
        self.meaning = f"The coefficients are of the log of each label's odds to {outcomes[0]!r}."

    def distribution(self, linear: Floats, shared: Sequence[Real], side: Side) -> NoReturn:
        raise TypeError("Labels have log_probabilities, and no distribution of a number.")

    def start(self, targets: Block) -> Floats:
        codes = targets.cells[:, 0].astype(np.intp)
        counts = np.bincount(codes, targets.weights, len(self.outcomes))
        logs = np.log(np.where(counts > 0, counts, targets.total_weight / len(targets)))
        return logs[1:] - logs[0]

    def outside(self, targets: Block) -> Flags:
        return targets.cells >= len(self.outcomes)

    def log_likelihoods(self, linear: Floats, shared: Sequence[Real], targets: Block) -> Floats:
        codes = targets.cells[:, 0].astype(np.intp)
        return np.take_along_axis(self.log_probabilities(linear), codes[None, None], 0)[0]

    def derivatives(self, linear: Floats, coordinates: Floats, targets: Block) -> RowDerivatives:
        codes, logs = targets.cells[:, 0].astype(np.intp), self.log_probabilities(linear)
        chances = np.exp(logs[1:])
        gradient = [(codes == a + 1) - chance for a, chance in enumerate(chances)]
        information = {
            (a, b): chance * ((a == b) - chances[b])
            for a, chance in enumerate(chances)
            for b in range(a + 1)
        }
        return RowDerivatives(logs[codes, np.arange(len(codes))], gradient, information)
