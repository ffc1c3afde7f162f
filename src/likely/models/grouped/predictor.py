"""The predictor of a fit for each group: Bayes' rule over the groups' own predictors."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.core.audit.findings import Auditor, Finding
from likely.core.audit.outliers import outlier_findings
from likely.core.distribution_predictor import DistributionPredictor
from likely.core.predictor import Conditional, Given, NamedArrays, Predictor, Tail, is_soft
from likely.data.block import Block
from likely.data.fold import Blocks, Changed
from likely.distributions.composite.mixture import Mixture, flattened
from likely.distributions.composite.product import Product
from likely.distributions.evidence import read_evidence
from likely.distributions.joint import Joint
from likely.distributions.label_codes import check_cell_count, decoded, encoded
from likely.distributions.scalar.uniform import Uniform
from likely.distributions.univariate import Univariate
from likely.errors import DataError, unknown
from likely.models.grouped.members import Members
from likely.models.grouped.splitting import without_group

_SURE = 1 - 1e-9
_MOST_CELLS = 2**21  # of an array of groups by rows
_MOST_JOINED = 1000  # groups, in a distribution whose size is their square


class _Weighed(NamedTuple):
    """Some rows with no label: their positions, log densities and posterior (groups, rows)."""

    rows: Integers
    log_density: Floats
    posterior: Floats


class GroupedPredictor(Predictor):
    """The last column is the group. A row that lacks it may belong to any, by their shares.

    Args:
        unfitted: the labels that have no fit. Their rows are taken to have no label.
        pooled: whether the members include a new group, which answers for any other label.
    """

    def __init__(
        self,
        members: Members,
        names: tuple[str, ...],
        labels: Mapping[int, tuple[Label, ...]],
        unfitted: Collection[Label],
        pooled: bool,
    ) -> None:
        super().__init__(names, labels)
        self.members, self.by, self.block_rows = members, len(names) - 1, members.block_rows
        self.unfitted, self.pooled = unfitted, pooled
        # A new group is taken to be as common as the rarest.
        self._log_shares = np.log(np.append(members.shares, members.shares.min()))

    def log_density(self, block: Block) -> Floats:
        codes, log_density = self._likeliest(block)
        rows = np.flatnonzero(np.isnan(log_density))
        if len(rows):
            log_density[rows] = (
                self._log_shares[codes[rows]]
                + self._routed(
                    block.take(rows),
                    codes[rows],
                    lambda g, own: {"": self.members.log_density(g, own)},
                )[""]
            )
        return log_density

    def tail(self, block: Block) -> Tail:
        """A row is judged within its own group, or else its likeliest."""
        codes, log_density = self._likeliest(block)
        tails = self._tails_within(block, codes)
        within = self._log_shares[codes] + tails.pop("log_density")
        log_density = np.where(np.isnan(log_density), within, log_density)
        return Tail(log_density, tails.pop("probability"), tails)

    def oddest(self, block: Block, level: float) -> tuple[Integers, Floats]:
        def oddest(group: Predictor, own: Block) -> NamedArrays:
            part, foreign = self.members.seen_by(group, own)
            blamed, cells = group.oddest(part, level)
            for at in group.labels:
                cells[blamed == at] = self.members.shared_codes(part, cells[blamed == at], at)
            impossible = foreign.any(axis=1)
            return {
                "column": np.where(impossible, foreign.argmax(axis=1), blamed),
                "expected": np.where(impossible, np.nan, cells),
            }

        columns, expected = self._routed(block, self._likeliest(block)[0], oddest).values()
        unlabelled = _blanked(block, self.by)  # the group's label itself may be what is wrong
        likeliest = self._likeliest(unlabelled)[0]
        misplaced = self._tails_within(unlabelled, likeliest)["probability"] >= level
        return np.where(misplaced, self.by, columns), np.where(misplaced, likeliest, expected)

    def conditional(self, block: Block, column: int) -> Conditional:
        return _WithinGroups(self, _blanked(block, column), column)

    def probabilities(self, block: Block, column: int) -> Floats:
        block = _blanked(block, column)
        if column == self.by:
            return self.responsibilities(block)

        def within(group: Predictor, own: Block) -> NamedArrays:
            found = np.zeros((len(own), len(self.labels[column])))
            places = [self.labels[column].index(label) for label in group.labels[column]]
            found[:, places] = group.probabilities(self.members.seen_by(group, own)[0], column)
            return {"": found}

        table = self._routed(block, np.nan_to_num(self._codes(block)).astype(int), within)[""]
        for rows, _, posterior in self._unlabelled(block):
            part, pairs = without_group(block.take(rows)), zip(self.members, posterior, strict=True)
            table[rows] = sum(shares[:, None] * within(group, part)[""] for group, shares in pairs)
        return table

    def fill(self, block: Block, rng: np.random.Generator | None) -> Floats:
        members, codes = self.members, np.nan_to_num(self._codes(block)).astype(np.int64)
        uniforms = None if rng is None else rng.random(len(block))
        cells, blends = block.cells.copy(), []
        for rows, _, posterior in self._unlabelled(block):
            codes[rows] = _picked(posterior, None if uniforms is None else uniforms[rows])
            unsure = (posterior.max(axis=0) < _SURE) & np.isnan(cells[rows, :-1]).any(axis=1)
            if rng is None and unsure.any():
                part = without_group(block.take(rows[unsure]))
                blends.append((rows[unsure], members.mixed_fill(part, posterior[:, unsure])))
        lacking = np.arange(len(block))
        if rng is None:
            lacking = np.flatnonzero(np.isnan(cells[:, :-1]).any(axis=1))
        if len(lacking):
            wanted = codes[lacking]
            for group, rows in members.apart(wanted) if rng else members.answering(wanted, block):
                own = without_group(block.take(lacking[rows]))
                cells[lacking[rows], :-1] = members.filled(group, own, rng)
        numbers = np.array([at not in self.labels for at in range(self.by)])
        for rows, blend in blends:
            empty = np.isnan(block.cells[rows, :-1]) & numbers
            cells[rows, :-1] = np.where(empty, blend, cells[rows, :-1])
        cells[:, -1] = np.minimum(codes, len(members) - 1)  # a new label is kept from the data
        return cells

    def draw(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        return self._drawn(n, given, rng, gaps=False)

    def draw_with_gaps(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        return self._drawn(n, given, rng, gaps=True)

    def _drawn(self, n: int, given: Given, rng: np.random.Generator, gaps: bool) -> NamedArrays:
        rest = {at: value for at, value in given.items() if at != self.by}

        def of(group: Predictor, count: int) -> NamedArrays:
            own = {at: _among(value, group.labels.get(at)) for at, value in rest.items()}
            return (group.draw_with_gaps if gaps else group.draw)(count, own, rng)

        if self._is_new(label := given.get(self.by)):
            drawn = of(self.members[len(self.members)], n)
            return drawn | {self.names[-1]: decoded(np.zeros(n), [label])}
        cumulative = self._shares_given(given).cumsum()
        codes = cumulative.searchsorted(rng.random(n) * cumulative[-1], side="right")
        drawn = _gathered((rows, of(g, len(rows))) for g, rows in self.members.apart(codes))
        return drawn | {self.names[-1]: self.written(codes, self.by)}

    def _shares_given(self, given: Given) -> Floats:
        """Each group's posterior. Labels that the evidence leaves open are summed over."""
        soft = {at: value for at, value in given.items() if at in self.labels and is_soft(value)}
        row = np.full((1, len(self.names)), np.nan)
        for at in given.keys() - soft.keys():
            value, labels = given[at], self.labels.get(at)
            row[0, at] = encoded(value, labels, self.names[at]) if labels else self.read(value, at)
        if not soft:
            return self.responsibilities(Block(row, labels=self.labels))[0]
        named = {self.names[at]: value for at, value in soft.items()}
        likelihoods = read_evidence(named, None, self.names.index, self.labels).labels
        shares = self.members.shares * likelihoods.pop(self.by, 1)
        if row[0, -1] == row[0, -1]:
            shares = shares * (self.component_numbers == row[0, -1])
        check_cell_count({self.names[at]: own.nonzero()[0] for at, own in likelihoods.items()})
        rows, weights = row, np.ones(1)
        for at, own in likelihoods.items():
            codes = np.flatnonzero(own)
            rows, weights = rows.repeat(len(codes), axis=0), np.outer(weights, own[codes]).ravel()
            rows[:, at] = np.resize(codes, len(rows))
        if len(rows) and shares.any():
            logs = self.members.log_densities(without_group(Block(rows, labels=self.labels)))
            logs = logs[possible := shares > 0]
            shares[possible] *= np.exp(logs - np.nan_to_num(logs.max())) @ weights
        if not (len(rows) and shares.any()):
            raise DataError(f"The evidence {named} is impossible: it has probability 0.")
        return shares / shares.sum()

    def auditor(self, rows: Blocks, level: float) -> Auditor | None:
        """Each group's own, if they have them. Rows of no known group are judged as a whole."""

        def part(code: int, block: Block) -> Block:
            return self.for_group(code, block.take(block.cells[:, -1] == code))

        auditors = []
        for code, group in enumerate(self.members):
            if not (own := group.auditor(Changed(rows, partial(part, code)), level)):
                return None
            auditors.append(own)

        def findings(block: Block) -> list[Finding]:
            codes, found = np.fmin(block.cells[:, -1], len(auditors)), list[Finding]()
            for code in np.unique(codes).astype(int).tolist():
                places = np.flatnonzero(codes == code)
                if code < len(auditors):
                    new = auditors[code](part(code, block))
                else:
                    new = outlier_findings(self, block.take(places), level)
                found += (one._replace(row=int(places[one.row])) for one in new)
            return found

        return findings

    def responsibilities(self, block: Block) -> Floats:
        codes = self._codes(block)
        if (codes == len(self.members)).any():
            block = replace(block, cells=block.cells.copy())
            block.cells[codes == len(self.members), -1] = np.nan
        table = (codes[:, None] == np.arange(len(self.members))).astype(float)
        for rows, _, posterior in self._unlabelled(block):
            table[rows] = posterior.T
        return table

    @cached_property
    def component_numbers(self) -> Integers:
        return np.arange(len(self.members))

    @property
    def reasons(self) -> Sequence[int]:
        within = self.members[0].reasons
        return [*within, self.by] if within else ()

    @property
    def filled_rows(self) -> int:
        return max(self.members.own_rows // (1 + len(self.members) // 64), 256)

    @property
    def draw_rows(self) -> int:
        return 256 * len(self.members)

    def read(self, value: Any, column: int) -> Any:
        return self.members[0].read(value, column)

    def written(self, cells: Any, column: int) -> Any:
        if column == self.by:
            return self._group_labels[cells.astype(np.intp)]
        if column in self.labels:
            return super().written(cells, column)
        return self.members[0].written(cells, column)

    def for_group(self, code: int, block: Block) -> Block:
        return self.members.seen_by(self.members[code], without_group(block))[0]

    def of_column(self, block: Block, column: int, ask: Callable[[Conditional], Floats]) -> Floats:
        """An answer for each row from its own group, or if that is in doubt, from them all."""
        members, codes = self.members, np.nan_to_num(self._codes(block)).astype(np.int64)
        blends = []
        for rows, _, posterior in self._unlabelled(block):
            codes[rows] = posterior.argmax(axis=0)
            if (unsure := posterior.max(axis=0) < _SURE).any():
                part = without_group(block.take(rows[unsure]))
                blends.append(
                    (rows[unsure], ask(members.mixed(part, column, posterior[:, unsure])))
                )

        def within(group: Predictor, own: Block) -> NamedArrays:
            return {"": ask(group.conditional(members.seen_by(group, own)[0], column))}

        answers = self._routed(block, codes, within)[""].astype(float)
        for rows, blend in blends:
            answers[rows] = blend
        return answers

    @cached_property
    def _group_labels(self) -> Any:
        return decoded(self.component_numbers, self.labels[self.by])

    def _is_new(self, label: Any) -> bool:
        if not self.pooled or label is None or is_soft(label):
            return False
        return label not in self.labels[self.by]

    def _codes(self, block: Block) -> Floats:
        """Each row's member, or NaN if it has no label."""
        codes, count = block.cells[:, -1], len(self.members)
        if not (new := codes >= count).any():
            return codes
        if self.pooled:
            return np.minimum(codes, count)
        for code in np.unique(codes[new]).tolist():
            if (label := block.labels[self.by][int(code)]) not in self.unfitted:
                raise unknown(f"group of {self.names[-1]!r} called", label, self.labels[self.by])
        return np.where(new, np.nan, codes)

    def _unlabelled(self, block: Block) -> Iterator[_Weighed]:
        """The rows with no label, a few at a time. One that is impossible keeps the prior."""
        loose = np.flatnonzero(np.isnan(self._codes(block)))
        step = min(1 + _MOST_CELLS // len(self.members), self.members.own_rows)
        prior = self._log_shares[:-1, None]
        for first in range(0, len(loose), step):
            rows = loose[first : first + step]
            logs = prior + self.members.log_densities(without_group(block.take(rows)))
            peaks = logs.max(axis=0)
            possible = peaks > -np.inf
            logs[:, ~possible] = prior
            odds = np.exp(logs - np.where(possible, peaks, 0), out=logs)
            totals = odds.sum(axis=0)
            yield _Weighed(rows, peaks + np.log(totals), np.divide(odds, totals, out=odds))

    def _likeliest(self, block: Block) -> tuple[Integers, Floats]:
        """Each row's member, and its log density if it has no label. For the others that is NaN."""
        codes = np.nan_to_num(self._codes(block)).astype(np.int64)
        log_density = np.full(len(block), np.nan)
        for rows, found, posterior in self._unlabelled(block):
            codes[rows], log_density[rows] = posterior.argmax(axis=0), found
        return codes, log_density

    def _routed(
        self, block: Block, codes: Integers, ask: Callable[[Predictor, Block], NamedArrays]
    ) -> NamedArrays:
        """Each row's answers, from `ask(its group, that group's rows)`."""
        block, groups = without_group(block), self.members.answering(codes, block)
        return _gathered((rows, ask(group, block.take(rows))) for group, rows in groups)

    def _tails_within(self, block: Block, codes: Integers) -> NamedArrays:
        """A label that a row's group never had makes the row impossible."""

        def tails(group: Predictor, own: Block) -> NamedArrays:
            part, foreign = self.members.seen_by(group, own)
            tail, impossible = group.tail(part), foreign.any(axis=1)
            return {
                "log_density": np.where(impossible, -np.inf, tail.log_density),
                "probability": np.where(impossible, 0, tail.probability),
                **tail.more,
            }

        return self._routed(block, codes, tails)


class ExactGroups(GroupedPredictor):
    """Groups of plain distributions of numbers, whose draws are those of one joint mixture.

    `joint` makes that mixture, whose size is the square of the number of groups.
    """

    def __init__(self, joint: Callable[[], Mixture], *arguments: Any) -> None:
        super().__init__(*arguments)
        self._make_joint = joint

    def fill(self, block: Block, rng: np.random.Generator | None) -> Floats:
        count = len(self.members)
        if rng is None or block.side or count > _MOST_JOINED or (block.cells[:, -1] >= count).any():
            return super().fill(block, rng)
        unsure = any((own.posterior.max(axis=0) < _SURE).any() for own in self._unlabelled(block))
        if unsure and self._joint.rows.stackable:
            return self._joint.fill(block, rng)
        return super().fill(block, rng)

    def draw(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        joinable = isinstance(self.members.fit_at(0).distribution, Joint | Univariate)
        if self._is_new(given.get(self.by)) or not (n and joinable):
            return super().draw(n, given, rng)
        shares = self.members.shares
        if not given:
            counts = rng.multinomial(n, shares)
            codes = np.flatnonzero(counts).tolist()
            parts = [self._tagged(code)._draw_cells(int(counts[code]), rng) for code in codes]
            return self.columns(np.concatenate(parts)[rng.permutation(n)])
        rest = {at: value for at, value in given.items() if at != self.by}
        if self.by in given:
            stated = {self.names[-1]: given[self.by]}
            evidence = read_evidence(stated, None, lambda _: self.by, self.labels)
            shares = shares * evidence.labels[self.by]
            if not shares.any():
                raise DataError(f"The evidence {stated} is impossible: it has probability 0.")
            if evidence.settled:
                rest[self.by] = shares.argmax() + 0.5
        codes = np.flatnonzero(shares).tolist()
        whole = flattened(shares[codes] / shares.sum(), map(self._tagged, codes))
        drawn = DistributionPredictor(whole, self.names, {}).draw(n, rest, rng)
        return drawn | {self.names[-1]: self.written(drawn[self.names[-1]], self.by)}

    def _tagged(self, code: int) -> Any:
        """A group's distribution, beside a number that rounds down to its code."""
        return beside(
            self.members.fit_at(code).distribution, Uniform(code, code + 0.75), self.names
        )

    @cached_property
    def _joint(self) -> DistributionPredictor:
        return DistributionPredictor(self._make_joint(), self.names, self.labels)


def beside(distribution: Any, tag: Any, names: tuple[str, ...]) -> Any:
    """The distribution, with `tag` as a last column of each of its components."""
    weights, parts = zip(*distribution._leaves, strict=True)
    products = [Product([part, tag], names) for part in parts]
    return Mixture(weights, products) if products[1:] else products[0]


@dataclass(frozen=True)
class _WithinGroups:
    whole: GroupedPredictor
    block: Block
    column: int

    def mean(self) -> Floats:
        return self.whole.of_column(self.block, self.column, lambda one: one.mean())

    def interval(self, level: float) -> tuple[Floats, Floats]:
        ends = self.whole.of_column(
            self.block, self.column, lambda one: np.column_stack(one.interval(level))
        )
        return ends[:, 0], ends[:, 1]


def _gathered(parts: Iterator[tuple[Integers, NamedArrays]]) -> NamedArrays:
    """The answers for some positions at a time, in the order of the positions."""
    positions, answers = zip(*parts, strict=True)
    order = np.concatenate(positions)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return {name: np.concatenate([one[name] for one in answers])[places] for name in answers[0]}


def _picked(posterior: Floats, uniforms: Floats | None) -> Integers:
    """Each row's likeliest group, or the one that its uniform number draws."""
    if uniforms is None:
        return posterior.argmax(axis=0)
    cumulative = posterior.cumsum(axis=0)
    return (cumulative <= uniforms * cumulative[-1]).sum(axis=0)


def _among(evidence: Any, labels: Sequence[Label] | None) -> Any:
    """Without the labels that only other groups have, if it leaves the label open."""
    if not (labels and is_soft(evidence)):
        return evidence
    if isinstance(evidence, dict):
        return {label: evidence[label] for label in labels}
    return [label for label in labels if label in evidence]


def _blanked(block: Block, column: int) -> Block:
    cells = block.cells.copy()
    cells[:, column] = np.nan
    return replace(block, cells=cells)
