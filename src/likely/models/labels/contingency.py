"""Outcomes laid out as a table of counts, including rows that lack some labels."""

from collections.abc import Sequence

import numpy as np

from likely.arrays import Floats, Label
from likely.summaries.outcomes import Outcomes

_MOST_ROUNDS = 10_000


class TableCounts:
    """`margins` has a table for each pattern of empty cells, of length 1 along the empty axes."""

    def __init__(self, labels: Sequence[Sequence[Label]], seen: Outcomes) -> None:
        self.labels, self.shape = labels, tuple(map(len, labels))
        positions = [{label: at for at, label in enumerate(known)} for known in labels]
        self.margins: dict[tuple[int, ...], Floats] = {(): np.zeros(self.shape)}
        for outcome, count in seen.counts.items():
            empty = tuple(at for at, label in enumerate(outcome) if label is None)
            if empty not in self.margins:
                shape = [1 if at in empty else size for at, size in enumerate(self.shape)]
                self.margins[empty] = np.zeros(shape)
            place = tuple(
                codes.get(label, 0) for codes, label in zip(positions, outcome, strict=True)
            )
            self.margins[empty][place] += count

    def completed(self, extra: Floats | float) -> Floats:
        """The counts, with each partial row shared out by EM. A prior adds `extra` to each."""
        counts = self.margins[()]
        if len(self.margins) == 1:
            return counts
        probabilities = np.full(self.shape, 1 / counts.size)
        for _ in range(_MOST_ROUNDS):
            counts = self.margins[()].copy()
            for empty, margin in list(self.margins.items())[1:]:
                whole = probabilities.sum(axis=empty, keepdims=True)
                counts += margin * np.where(whole > 0, probabilities / np.fmax(whole, 1e-300), 0)
            # A cell that the prior would empty must stay open to the rows that need it.
            following = np.maximum(counts + extra, 1e-9 * counts + 1e-300)
            previous, probabilities = probabilities, following / following.sum()
            if abs(probabilities - previous).max() < 1e-13:
                break
        return counts

    def log_likelihood(self, probabilities: Floats) -> float:
        with np.errstate(divide="ignore"):
            return sum(
                float(
                    margin[margin > 0]
                    @ np.log(probabilities.sum(axis=empty, keepdims=True)[margin > 0])
                )
                for empty, margin in self.margins.items()
            )
