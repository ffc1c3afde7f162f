"""The table model's auditor."""

from dataclasses import replace

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.core.audit.findings import Finding
from likely.core.audit.outliers import outlier_findings
from likely.core.audit.repeats import Hashes, scrambled
from likely.core.predictor import Predictor
from likely.data.block import Block, joined
from likely.data.fold import Blocks
from likely.models.table.audit.blame import Blame
from likely.models.table.audit.evidence import Evidence
from likely.models.table.audit.faults import Fault, Faults
from likely.models.table.audit.fingerprint import NO_FINGERPRINT, Fingerprint, row_hashes
from likely.models.table.audit.judges import Judges
from likely.models.table.audit.notes import Notes
from likely.models.table.audit.usual import usual_columns
from likely.models.table.boosted import NO_TREES, Boosted
from likely.models.table.distribution import Decoded
from likely.models.table.latent import LatentMixture
from likely.models.table.ruled import Ruled
from likely.models.table.wide import WIDE

_LEARNT_ROWS, _DRAWN_ROWS = 2**14, 2**12
_MIXTURE_LEVEL = 0.01
_FEW_ROWS = 1000  # in a table whose halves would know too little


class TableAuditor:
    """Judges the model's own rows by cross-fitting, and any others by the model's trees."""

    def __init__(
        self, predictor: Predictor, ruled: Ruled, judges: Judges, level: float, boosted: bool
    ) -> None:
        """`boosted` says whether the model has trees of its own."""
        self._boosted = boosted
        self._predictor, self._ruled, self._judges, self._level = predictor, ruled, judges, level

    def __call__(self, block: Block) -> list[Finding]:
        judges, faults = self._judges, Faults.of(self._judges.usual, block)
        folds = _folds(row_hashes(block.cells), len(judges.folds))
        blame = Blame(
            judges, self._ruled, faults, folds, self._later(faults.read), self._log_density
        )
        notes, found = Notes(self._predictor.names, judges, block, faults), []
        plain = (faults.kinds > Fault.UNSEEN) & (faults.tails < self._level)
        for row, at in np.argwhere(plain).tolist():
            evidence = Evidence(*(field[row, at] for field in blame.evidence))
            found.append(notes.finding(row, at, float(faults.tails[row, at]), evidence))
        for rows, columns, tails, evidence, rules in blame.suspects(self._level):
            for place, (row, at) in enumerate(zip(rows.tolist(), columns.tolist(), strict=True)):
                rule = self._ruled.rules[rules[place]] if rules[place] >= 0 else None
                found.append(
                    notes.finding(row, at, float(tails[place]), evidence.take(place), rule)
                )
        if (
            not self._boosted or len(judges.usual) > WIDE
        ):  # the mixture is the better judge of a small or a wide table
            told, level = {one.row for one in found}, min(self._level, _MIXTURE_LEVEL)
            for one in outlier_findings(self._predictor, replace(block, cells=faults.sound), level):
                if one.row not in told:
                    at = self._predictor.names.index(str(one.column))
                    evidence = Evidence(*(field[one.row, at] for field in blame.evidence))
                    weighed = not np.isnan(evidence.expected) and evidence.odds > 0
                    tail = one.tail_probability
                    found.append(notes.finding(one.row, at, tail, evidence) if weighed else one)
        return found

    def _log_density(self, cells: Floats) -> Floats:
        return self._predictor.log_density(Block(cells))

    def _later(self, cells: Floats) -> Flags:
        """The cells of clocks that have moved on, in rows that the model has not seen."""
        later = np.zeros(cells.shape, bool)
        for at, column in enumerate(self._ruled.encoding.columns):
            if column.clock and (body := column.body) and self._judges.of_new_rows:
                later[:, at] = cells[:, at] > body.high
        return later


def judges_for(
    rows: Blocks, ruled: Ruled, mixture: LatentMixture, trees: Boosted, fitted: Fingerprint
) -> Judges:
    """For other rows than the `fitted` ones, draws from the mixture show what is usual."""
    columns, (sample, fingerprint) = ruled.encoding.columns, _surveyed(rows)
    own = fingerprint.resembles(fitted)
    if not (own and sample):
        whole = Decoded.of(tuple(map(str, range(len(columns)))), ruled, mixture.distribution)
        labels = {at: column.labels for at, column in enumerate(columns)}
        sample = Block(whole.whole_rows(_DRAWN_ROWS, np.random.default_rng(0)), labels=labels)
    usual = usual_columns(columns, ruled.encoding.known(sample.cells))
    if len(columns) > WIDE or len(columns) == 1 or (trees.conditionals and not own):
        return Judges.of_model(usual, NO_TREES if own else trees, not own)
    count = 2 if len(sample) > _FEW_ROWS else 4
    # A row's first two copies share a fold, so that neither vouches for the other. More copies go
    # round the folds, or the commonest rows of a coarse table would be strange to their judge.
    hashes = row_hashes(sample.cells)
    folds = (_folds(hashes, count) + _earlier_copies(hashes) // 2) % count
    judges = Judges.cross_fitted(usual, Faults.of(usual, sample).sound, folds, count)
    return replace(judges, of_new_rows=not own)


def _surveyed(rows: Blocks) -> tuple[Block | None, Fingerprint]:
    """A sample in random order, and the fingerprint of all the rows."""
    sample, hashes, fingerprint = None, np.empty(0, np.uint64), NO_FINGERPRINT
    for block in rows.blocks(_LEARNT_ROWS):
        new = row_hashes(block.cells)
        fingerprint = fingerprint.merge(Fingerprint.of(new))
        turns = _earlier_copies(new) + block.offset  # so that copies are sampled one by one
        new = np.where(turns > 0, scrambled(new + turns.astype(np.uint64), 0), new)
        hashes, block = np.r_[hashes, new], joined([sample, block]) if sample else block
        least = np.argsort(hashes, kind="stable")[:_LEARNT_ROWS]
        sample, hashes = block.take(least), hashes[least]
    return sample, fingerprint


def _folds(hashes: Hashes, count: int) -> Integers:
    return (hashes % np.uint64(count)).astype(np.int64)


def _earlier_copies(hashes: Hashes) -> Integers:
    order, counts = hashes.argsort(kind="stable"), np.empty(len(hashes), np.int64)
    counts[order] = np.arange(len(hashes)) - hashes[order].searchsorted(hashes[order])
    return counts
