"""Stacks of one-variable distributions, and of products of independent groups of columns."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from likely.arrays import Flags, Floats, Integers, or_else
from likely.distributions.discrete.bernoulli import Bernoulli
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.multinomial import CountVector
from likely.distributions.joint import Joint
from likely.distributions.rows.conditionals import Categoricals, Univariates, log_two_sided
from likely.distributions.rows.count_vectors import CountVectorStack
from likely.distributions.rows.gaussian import DiagonalStack
from likely.distributions.rows.stack import Conditionals, Stack
from likely.distributions.rows.student import StudentStack
from likely.distributions.scalar.normal import Normal
from likely.distributions.scalar.student_t import AS_NORMAL, StudentT
from likely.distributions.univariate import Univariate
from likely.kernels.labels import add_label_terms

_AS_IMPOSSIBLE = -1e200
_MOST_TABLED = 2048


class NumberStack(Stack):
    """Distributions of one number, of any kinds."""

    def __init__(self, parts: Sequence[Univariate]) -> None:
        self.parts = parts
        self._plain = not any(part._shape for part in parts)
        self._counts = self._plain and all(part.discrete for part in parts)
        self._tables: dict[str, Floats] = {}

    def log_densities(self, cells: Floats, out: Floats) -> None:
        x = cells[:, 0]
        if (tabled := self._by_count("densities", self._log_densities, x)) is not None:
            out[:, : len(x)] = tabled
        elif self._plain and not np.isnan(x.min(initial=0)):
            for row, part in zip(out, self.parts, strict=True):
                row[: len(x)] = part.logpdf(x)
        else:
            out[:], rows = 0, np.flatnonzero(x == x)
            for row, part in zip(out, self.parts, strict=True):
                row[rows] = part._take(rows).logpdf(x[rows])
        out[:, len(x) :] = 0

    def _log_densities(self, x: Floats) -> Floats:
        return np.array([np.where(x == x, part.logpdf(x), 0) for part in self.parts])

    def _by_count(self, name: str, answer: Callable[[Floats], Floats], x: Floats) -> Floats | None:
        """`answer(x)` along the last axis, from a table, if all are small counts or empty."""
        if not self._counts:
            return None
        places = np.fmax(x, -1)  # the table's last place is for an empty cell
        most = places.max(initial=0)
        if most >= _MOST_TABLED or np.count_nonzero(x < 0):
            return None
        if np.count_nonzero((whole := places.astype(np.intp)) != places):
            return None
        table = self._tables.get(name)
        if table is None or table.shape[-1] <= most + 1:
            table = self._tables[name] = answer(np.r_[: 2 * most + 1, np.nan])
        return table.take(whole, axis=-1)

    def typical_log_densities(self, cells: Floats, out: Floats) -> None:
        _typical(self._entropies, cells, out)

    @cached_property
    def _entropies(self) -> Floats:
        return np.array([[part.entropy()] for part in self.parts])

    def conditionals(self, cells: Floats, column: int) -> Univariates:
        return Univariates(self.parts)

    def fill(self, cells: Floats, responsibilities: Floats) -> Floats:
        return or_else(cells, Univariates(self.parts).expected(responsibilities)[:, None])

    def draw(self, cells: Floats, components: Integers, rng: np.random.Generator) -> Floats:
        return or_else(cells, Univariates(self.parts).draw(components, rng)[:, None])

    def tail_probability(self, cells: Floats) -> Floats:
        x, part = cells[:, 0], self.parts[0]
        if (tabled := self._by_count("tails", self._two_sided, x)) is not None:
            return tabled
        if part.discrete or part._shape:
            return self._two_sided(x)
        below = part.cdf(x)
        tails, far = np.fmin(2 * np.minimum(below, 1 - below), 1), np.flatnonzero(below > 0.999)
        if len(far):  # where 1 - cdf has lost its digits
            tails[far] = 2 * part.sf(x[far])
        return tails

    def _two_sided(self, x: Floats) -> Floats:
        return np.where(x == x, np.exp(log_two_sided(self.parts[0], x)), 1)


class LabelStack(Stack):
    """Distributions of one label, from their probabilities (components, labels)."""

    def __init__(self, probabilities: Floats) -> None:
        self.probabilities = probabilities
        with np.errstate(divide="ignore"):
            self._logs = np.pad(np.log(probabilities), [(0, 0), (0, 1)])  # the last is for empty

    def log_densities(self, cells: Floats, out: Floats) -> None:
        out[:] = 0
        self.add_log_densities(cells, out)

    def add_log_densities(self, cells: Floats, out: Floats) -> None:
        add_label_terms(cells, np.array([0, self.probabilities.shape[1]]), self._logs, out)

    def typical_log_densities(self, cells: Floats, out: Floats) -> None:
        _typical(scipy.special.entr(self.probabilities).sum(axis=1, keepdims=True), cells, out)

    def conditionals(self, cells: Floats, column: int) -> Categoricals:
        return Categoricals(self.probabilities[:, None])


class CoinStack(Stack):
    """Independent Bernoulli columns, from their chances (components, columns)."""

    def __init__(self, chances: Floats) -> None:
        self.chances = chances
        with np.errstate(divide="ignore"):  # a matrix product would turn 0 log 0 into NaN
            self._logs = np.maximum([np.log1p(-chances), np.log(chances)], 2 * _AS_IMPOSSIBLE)

    def log_densities(self, cells: Floats, out: Floats) -> None:
        zeros, ones = cells == 0, cells == 1
        logs = self._logs[0] @ zeros.T.astype(float) + self._logs[1] @ ones.T.astype(float)
        strays = ~(zeros | ones | np.isnan(cells)).all(axis=1)
        out[:, : len(cells)] = np.where((logs < _AS_IMPOSSIBLE) | strays, -np.inf, logs)

    def typical_log_densities(self, cells: Floats, out: Floats) -> None:
        _typical(Bernoulli(self.chances).entropy(), cells, out)

    def conditionals(self, cells: Floats, column: int) -> Univariates:
        return Univariates([Bernoulli(chance) for chance in self.chances[:, column]])


class ProductStack(Stack):
    """Components that are each a product over the same groups of columns."""

    def __init__(self, groups: Sequence[tuple[list[int], Stack]]) -> None:
        self.groups = groups
        self.groups_patterns = any(stack.groups_patterns for _, stack in groups)

    def log_densities(self, cells: Floats, out: Floats) -> None:
        self._add("log_densities", cells, out)

    def typical_log_densities(self, cells: Floats, out: Floats) -> None:
        self._add("typical_log_densities", cells, out)

    def conditionals(self, cells: Floats, column: int) -> Conditionals:
        columns, stack = next(group for group in self.groups if column in group[0])
        return stack.conditionals(cells[:, columns], columns.index(column))

    def suspects(self, cells: Floats) -> Flags:
        suspects = np.empty(cells.shape, bool)
        for columns, stack in self.groups:
            suspects[:, columns] = stack.suspects(cells[:, columns])
        return suspects

    def fill(self, cells: Floats, responsibilities: Floats) -> Floats:
        filled = np.empty(cells.shape)
        for columns, stack in self.groups:
            filled[:, columns] = stack.fill(cells[:, columns], responsibilities)
        return filled

    def draw(self, cells: Floats, components: Integers, rng: np.random.Generator) -> Floats:
        filled = np.empty(cells.shape)
        for columns, stack in self.groups:
            filled[:, columns] = stack.draw(cells[:, columns], components, rng)
        return filled

    def tail_probability(self, cells: Floats) -> Floats | None:
        columns, stack = self.groups[0]
        return stack.tail_probability(cells[:, columns]) if len(self.groups) == 1 else None

    def _add(self, term: str, cells: Floats, out: Floats) -> None:
        out[:], logs = 0, np.zeros(out.shape)
        for columns, stack in self.groups:
            if term == "log_densities" and isinstance(stack, LabelStack):
                stack.add_log_densities(cells[:, columns], out)
                continue
            getattr(stack, term)(cells[:, columns], logs)
            out += logs


def _typical(entropies: Floats, cells: Floats, out: Floats) -> None:
    """Gaussians give their log peak, which is a half less their entropy, so these do the same."""
    out[:, : len(cells)] = np.einsum("kc,rc->kr", 0.5 - entropies, 1.0 * (cells == cells))


def product_stack(
    positions: Sequence[Sequence[int]], components: Sequence[Sequence[Any]]
) -> Stack | None:
    """The stack of products, given each one's parts and the columns that those cover."""
    groups, normals, coins = [], {}, {}
    for columns, parts in zip(positions, zip(*components, strict=True), strict=True):
        if all(type(part) is Bernoulli for part in parts):
            coins[columns[0]] = [part.p for part in parts]
        elif (stack := stack_of(parts)) is None:
            return None
        elif isinstance(stack, DiagonalStack):
            normals[tuple(columns)] = stack
        else:
            groups.append((list(columns), stack))
    # One call serves all the coins, and another all the normals.
    if coins:
        groups.append((list(coins), CoinStack(np.array(list(coins.values())).T)))
    if normals:
        means = np.hstack([stack.means for stack in normals.values()])
        variances = np.hstack([stack.variances for stack in normals.values()])
        groups.append(([at for group in normals for at in group], DiagonalStack(means, variances)))
    return ProductStack(groups)


def stack_of(components: Sequence[Any]) -> Stack | None:
    """These distributions as one stack, if their kind has one."""
    first = components[0]
    if isinstance(first, Univariate):
        return None if first._shape else _bell_stack(components) or NumberStack(components)
    if any(type(part) is not type(first) for part in components):
        return None
    if isinstance(first, Joint):
        return first._stack(components)
    if isinstance(first, CountVector):
        return CountVectorStack(components)
    if isinstance(first, Categorical):
        return LabelStack(np.array([part._values for part in components]))
    return None


def _bell_stack(parts: Sequence[Any]) -> Stack | None:
    """The compiled stack of normals or of Student's, unless a squared scale would overflow."""
    kinds = {type(part) for part in parts}
    if kinds not in ({Normal}, {StudentT}):
        return None
    *df, centres, scales = np.array([list(part.parameters.values()) for part in parts]).T
    if not np.all((scales > 1e-150) & (scales < 1e150)):
        return None
    normals = DiagonalStack(centres[:, None].copy(), scales[:, None] ** 2)
    return StudentStack(normals, np.minimum(df[0], AS_NORMAL)) if df else normals
