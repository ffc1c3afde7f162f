"""What `fidelity` gives, and its verdict."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from likely.api.comparing.evidence import Layout
from likely.arrays import Floats
from likely.data.block import Block
from likely.outlines import Outline, as_html, as_text, counted, shortened

_ALIKE, _DISTINCT = 0.65, 0.8  # areas under the curve
_NEAR = 0.56
_STANDARD_ERRORS = 3


class Finding(NamedTuple):
    subject: str
    passed: bool | None  # None where it could not be judged
    words: str


class Evidence(NamedTuple):
    """For the page's pictures: a few rows of each table, and the distances behind `nearer`."""

    samples: Sequence[Block]
    layout: Layout
    nearest: Floats | None


@dataclass(frozen=True, eq=False, repr=False)
class Fidelity:
    """How alike two tables are, and whether rows were copied. It prints as a verdict.

    Attributes:
        columns: `column` and `distance`, Hellinger's, from 0 to 1, worst first.
        pairs: `first`, `second` and the `distance` of their joint distribution, worst first.
        detected: the AUC of a classifier of real and synthetic rows. 0.5 is best.
        rules: each `rule` of the real table, with the share of the `real` and of the `synthetic`
            rows that break it.
        broken: the share of the synthetic rows that break any.
        copies: the share of the synthetic rows that equal a real one, identifiers aside.
        unseen_copies: that of the unseen rows, which is what coincidence gives.
        nearer: the share of the synthetic rows that are nearer to a real row than to any of as
            many unseen ones. 0.5 is best, and more means copying.
        identifiers: for each column of identifiers or free text, how many real values it shows.
    """

    columns: dict[str, Any]
    pairs: dict[str, Any]
    detected: float | None
    rules: dict[str, Any]
    broken: float
    copies: float
    unseen_copies: float | None
    nearer: float | None
    identifiers: dict[str, int]
    _evidence: Evidence = field(repr=False)
    _unseen_rows: int = 0

    def report(self, path: str | os.PathLike[str], *, title: str | None = None) -> None:
        """Write one self-contained HTML page, with pictures of both tables."""
        from likely.api.fidelity.page import write_fidelity_page

        write_fidelity_page(self._findings, self._tables, self._evidence, path, title)

    def __repr__(self) -> str:
        return as_text(self._outline)

    def _repr_html_(self) -> str:
        return as_html(self._outline)

    @property
    def _outline(self) -> Outline:
        marks = {True: "good", False: "POOR", None: "n/a "}
        return [f"{marks[f.passed]}  {f.subject}: {f.words}" for f in self._findings]

    @property
    def _tables(self) -> dict[str, dict[str, Any]]:
        return {"columns": self.columns, "pairs": self.pairs, "rules": self.rules}

    @property
    def _findings(self) -> list[Finding]:
        return [self._realism, self._shapes, self._obedience, self._copying, self._nearness]

    @property
    def _realism(self) -> Finding:
        if (area := self.detected) is None:
            return Finding("Realism", None, "there are too few rows to train a classifier")
        how = (
            "barely tells"
            if area <= _ALIKE
            else "often tells"
            if area < _DISTINCT
            else "easily tells"
        )
        words = f"a classifier {how} the tables apart (AUC {area:.2f}; 0.5 is best)"
        return Finding("Realism", area <= _ALIKE, words)

    @property
    def _shapes(self) -> Finding:
        worst = self.columns["distance"][0]
        words = f"at most {worst:.2f} for a column ({shortened(self.columns['column'][0], 24)})"
        if len(self.pairs["distance"]):
            first, second, distance = (values[0] for values in self.pairs.values())
            words += (
                f", {distance:.2f} for a pair ({shortened(first, 24)}, {shortened(second, 24)})"
            )
            worst = max(worst, distance / 2)
        return Finding("Distances", bool(worst <= 0.15), words)

    @property
    def _obedience(self) -> Finding:
        rules, real, synthetic = self.rules.values()
        if not self.broken:
            kept = f"{len(rules):,} found in the real table, and none is broken"
            return Finding("Rules", True, kept if len(rules) else "the real table has none")
        worst = (synthetic - real).argmax()
        words = f"{self.broken:.2%} of rows break one, such as {shortened(rules[worst], 60)}"
        return Finding("Rules", bool((synthetic <= 2 * real + 0.001).all()), words)

    @property
    def _copying(self) -> Finding:
        words = (
            f"{self.copies:.2%} of rows equal a real one" if self.copies else "no row is a real one"
        )
        passed = None if self.copies else True
        if self.copies and (usual := self.unseen_copies) is not None:
            words += f", as do {usual:.2%} of unseen real rows"
            both = min(usual + 1 / self._unseen_rows, 0.5)
            variance = both * (1 / self._unseen_rows + 1 / len(self._evidence.samples[1]))
            passed = bool(self.copies <= 1.1 * usual + _STANDARD_ERRORS * np.sqrt(variance))
        elif self.copies:
            words += "; give unseen rows to tell copying from coincidence"
        for name, count in self.identifiers.items():
            if count:
                words, passed = (
                    f"{words}; {shortened(name, 24)} has {counted(count, 'real value')}",
                    False,
                )
        return Finding("Copies", passed, words)

    @property
    def _nearness(self) -> Finding:
        if self.nearer is None or (nearest := self._evidence.nearest) is None:
            return Finding("Nearness", None, "give unseen real rows to measure it")
        error = 0.5 * np.sqrt(1 / nearest.shape[1] + 1 / (2 * self._unseen_rows))
        words = (
            f"{self.nearer:.0%} of rows are nearer to a fitted row than an unseen one (50% is best)"
        )
        return Finding(
            "Nearness", bool(self.nearer <= max(_NEAR, 0.5 + _STANDARD_ERRORS * error)), words
        )
