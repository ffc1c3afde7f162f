"""Choosing the cell that explains an odd row, and any other that is wrong once that is mended."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.models.table.audit.evidence import Evidence
from likely.models.table.audit.faults import Fault, Faults
from likely.models.table.audit.judges import Judges
from likely.models.table.audit.ranges import ALWAYS_FEW
from likely.models.table.ruled import Ruled
from likely.models.table.rules import Rule

# By Markov's inequality, a sound cell has a Bayes factor of B at most once in B. Few are at that
# bound, and on clean tables a quarter of it is still conservative.
_MARKOV_SLACK = 4.0
_LEAST_ODDS = 2.0  # below which no cell is a finding, at any level
_ODD = 1.0  # above which a cell may be the one to blame
_FAR_ODDS = 5.0  # that a cell gains by being far from its column, if it is odd in its row too
_RULE_TAIL = 5e-4  # of a break, however many rows share it
_NARROW = 12  # columns. A wider row has more chances to look wrong, and its odds are discounted
_CANDIDATES, _MOST_ROUNDS = 3, 4
# What the relief of a row's other cells counts for: in choosing the cell, and in its odds. They
# see the same evidence as the cell itself, so they count for little.
_SAY_IN_BLAME, _SAY_IN_ODDS = 1.5, 0.3


class Suspects(NamedTuple):
    """One cell in each of some rows. `rules` has the position of one that it breaks, or -1."""

    rows: Integers
    columns: Integers
    tails: Floats
    evidence: Evidence
    rules: Integers


def odds_of(tails: Floats | float) -> Floats:
    return np.maximum(-np.log(_MARKOV_SLACK * np.asarray(tails)), 0)


def _odds_of_break(rule: Rule) -> float:
    """A few exceptions do not vouch for each other."""
    rate = max(rule.exceptions - ALWAYS_FEW, 0.5) / (rule.rows + 1)
    return float(odds_of(min(rate / _MARKOV_SLACK, _RULE_TAIL)))


class Blame:
    """The search of one block. A round takes the likeliest wrong cell of each row, and mends it."""

    def __init__(
        self,
        judges: Judges,
        ruled: Ruled,
        faults: Faults,
        folds: Integers,
        excused: Flags,
        log_density: Callable[[Floats], Floats],
    ) -> None:
        """No cell that is `excused` is blamed. `log_density` is the mixture's, of rows."""
        self._log_density = log_density
        self._judges, self._ruled, self._faults, self._folds = judges, ruled, faults, folds
        self._cells, self._open = (
            faults.read.copy(order="F"),
            ~excused & (faults.kinds <= Fault.UNSEEN),
        )
        self._broken = ruled.rules.broken(ruled.encoding.rule_values(self._cells))
        self._members = np.zeros((len(ruled.rules), len(judges.usual)), bool)
        for members, rule in zip(self._members, ruled.rules, strict=True):
            members[list(rule.columns)] = True
        self._rule_odds = np.array([_odds_of_break(rule) for rule in ruled.rules])
        self._discount = np.log(max(len(judges.usual) / _NARROW, 1))
        self.evidence = self._first_evidence()

    def suspects(self, level: float) -> Iterator[Suspects]:
        least = max(float(odds_of(level)) + self._discount, _LEAST_ODDS)
        rows = np.arange(len(self._cells))
        evidence, before = self.evidence, np.full(self._cells.shape, np.inf)
        for _ in range(_MOST_ROUNDS):
            odds = np.minimum(self._odds(rows, evidence), before)
            kept = np.flatnonzero(odds.max(axis=1) > max(least - 1.2, _LEAST_ODDS))
            if not len(kept):
                return
            rows, odds, evidence = rows[kept], odds[kept], evidence.take(kept)
            columns, support, mended, after = self._likeliest(rows, odds, evidence)
            each = np.arange(len(rows))
            found = odds[each, columns] + support
            broken = self._broken[rows] & self._members[:, columns].T
            rules = np.c_[np.zeros(len(rows)), broken * self._rule_odds].argmax(axis=1) - 1
            chosen = Evidence(*(field[each, columns] for field in evidence))._replace(
                expected=mended
            )
            told = np.flatnonzero(found > least)
            tails = np.exp(self._discount - found[told]) / _MARKOV_SLACK
            yield Suspects(rows[told], columns[told], tails, chosen.take(told), rules[told])
            self._cells[rows, columns], self._open[rows, columns] = mended, False
            self._broken[rows] &= ~broken
            rows, evidence, before = rows[told], after.take(told), odds[told]

    def _first_evidence(self) -> Evidence:
        """A gap that the trees have seldom met may mislead them, so it is also tried filled."""
        cells, judges = self._cells, self._judges
        evidence, gaps = judges.weigh(cells, self._folds), np.isnan(cells) & judges.seldom_empty
        rows = np.flatnonzero(gaps.any(axis=1) & (evidence.odds.max(axis=1) > _LEAST_ODDS))
        if len(rows):
            filled = np.where(gaps[rows], evidence.expected[rows], cells[rows])
            again = judges.weigh(filled, self._folds[rows]).odds
            evidence.odds[rows] = np.minimum(evidence.odds[rows], again)
        return evidence

    def _odds(self, rows: Integers, evidence: Evidence) -> Floats:
        """From the trees, the columns on their own and the rules."""
        odds, kinds = evidence.odds.copy(), self._faults.kinds[rows]
        far = kinds == Fault.FAR
        odds[far & np.isnan(evidence.expected)] = _ODD + 1
        odds[far & (odds > _ODD)] += _FAR_ODDS
        odds[kinds > Fault.FAR] += odds_of(self._faults.tails[rows][kinds > Fault.FAR])
        for rule in np.flatnonzero(self._broken[rows].any(axis=0)).tolist():
            cells = np.ix_(self._broken[rows, rule], self._members[rule])
            odds[cells] = np.logaddexp(odds[cells], self._rule_odds[rule] + 0.1)
        return odds * (self._open[rows] & ~np.isnan(self._cells[rows]))

    def _likeliest(
        self, rows: Integers, odds: Floats, evidence: Evidence
    ) -> tuple[Integers, Floats, Floats, Evidence]:
        """Each row's column, what the other cells add to its odds, its mended value, and the
        evidence after mending it. Of a row's oddest cells, the wrong one leaves the rest plain."""
        merits = odds + self._rule_merits(rows)
        order = np.argsort(-merits, axis=1, kind="stable")[:, :_CANDIDATES]
        tried = np.take_along_axis(odds, order, axis=1) > _ODD
        tried[:, 0] = True
        which, ranks = np.nonzero(tried)
        columns, each = order[which, ranks], np.arange(len(which))
        cells = self._cells[rows[which]]
        cells[each, columns] = np.nan
        mended = self._mended(
            cells, columns, Evidence(*(field[which, columns] for field in evidence))
        )
        cells[each, columns] = mended
        after = self._judges.weigh(cells, self._folds[rows[which]])
        relief = np.minimum(evidence.odds[which], 12) - np.minimum(after.odds, 12)
        relief[each, columns] = 0
        relief = np.arcsinh(relief.sum(axis=1))
        scores = np.full(order.shape, -np.inf)
        scores[which, ranks] = merits[which, columns] + _SAY_IN_BLAME * relief
        # Where a rule is broken, each of its cells looks as wrong as the others to the trees.
        if len(ruled := np.flatnonzero(self._broken[rows[which]].any(axis=1) & (mended == mended))):
            logs = np.full(order.shape, np.nan)
            logs[which[ruled], ranks[ruled]] = self._log_density(cells[ruled])
            behind = np.fmax.reduce(logs, axis=1, keepdims=True) - logs
            scores -= np.minimum(np.nan_to_num(behind), 12)
        best = np.flatnonzero(ranks == scores.argmax(axis=1)[which])
        support = _SAY_IN_ODDS * np.maximum(relief[best], 0)
        return columns[best], support, mended[best], after.take(best)

    def _rule_merits(self, rows: Integers) -> Floats:
        """A cell is the likelier for each rule that it breaks, and if the rules point to it."""
        merits = 2.0 * self._broken[rows] @ self._members
        if len(breaking := np.flatnonzero(self._broken[rows].any(axis=1))):
            values = self._ruled.encoding.rule_values(self._cells[rows[breaking]])
            breaks = self._ruled.rules.breaks(values)
            merits[breaking[breaks.rows], breaks.columns] += 1
        return merits * (self._open[rows] & ~np.isnan(self._cells[rows]))

    def _mended(self, cells: Floats, columns: Integers, evidence: Evidence) -> Floats:
        """The values expected in these empty cells, within the rules."""
        mended = evidence.expected.copy()
        for at in np.unique(columns).tolist():
            rows, column = np.flatnonzero(columns == at), self._ruled.encoding.columns[at]
            if column.body:
                known = rows[mended[rows] == mended[rows]]
                mended[known] = column.nearest(mended[known])
            if self._ruled.touches(at):
                lower, upper, decided = self._ruled.bounds(cells[rows], at)
                within = mended[rows] if column.labels else np.clip(mended[rows], lower, upper)
                mended[rows] = np.where(
                    decided >= (0 if column.labels else -np.inf), decided, within
                )
        return mended
