"""Two distributions of the same things, with their variables and labels put in the same order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from likely.arrays import Label
from likely.distributions.base import Distribution
from likely.distributions.composite.label_mixture import LabelMixture
from likely.distributions.composite.mixture import Mixture
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.delta import Delta
from likely.distributions.discrete.labelled import Labelled
from likely.distributions.discrete.multinomial import CountVector
from likely.distributions.discrete.table import ProbabilityTable
from likely.distributions.empirical.histogram import counted
from likely.distributions.joint import Joint
from likely.distributions.label_codes import MOST_CELLS, check_cell_count
from likely.distributions.univariate import Univariate, check_operand
from likely.errors import DataError, listed


def aligned(p: Any, q: Any) -> tuple[Any, Any]:
    """`p` and `q` in their simplest forms, ready to compare point by point."""
    p, q = counted(p, q)
    for given in p, q:
        if not isinstance(given, Distribution):
            raise DataError(f"This needs two distributions, not a {type(given).__name__}.")
    if isinstance(p, Joint) and isinstance(q, Joint):
        q = p._in_order(q)
    p, q = _simplest(p), _simplest(q)
    match p, q:
        case Univariate(), Univariate():
            for given in p, q:
                check_operand("Each distribution", given)
            _check_measures(p, q)
            return p, q
        case Categorical(), Categorical():
            return _tables(p.to_table("label"), q.to_table("label"))
        case Joint(), Joint():
            return _joints(p, q)
    if _family(p) != _family(q):
        raise DataError(f"A {p._kind} and a {q._kind} describe different things.")
    return p, _relabelled(q, p.labels) if isinstance(p._leaves[0][1], Labelled) else q


def _simplest(one: Any) -> Any:
    if isinstance(one, Mixture) and len(one._live) == 1:
        return _simplest(one._live[0][1])
    if isinstance(one, Joint) and one.dimension == 1:
        one = one._variable(0)
    return Categorical(one.probabilities) if isinstance(one, LabelMixture) else one


def _family(one: Any) -> object:
    one = one._leaves[0][1]
    return "counts" if isinstance(one, CountVector) else type(one)


def _check_measures(p: Univariate, q: Univariate) -> None:
    if p.discrete != q.discrete:
        mass, density = (p, q) if p.discrete else (q, p)
        raise DataError(f"The density of {density} cannot be compared with the mass of {mass}.")


def _joints(p: Joint, q: Joint) -> tuple[Joint, Joint]:
    if differing := p._labels.keys() ^ q._labels.keys():
        raise DataError(
            f"{p._keys[min(differing)]!r} is a label in one, but a number in the other."
        )
    numbers = [at for at in range(p.dimension) if at not in p._labels]
    if not numbers and np.prod([*map(len, p._labels.values())], dtype=float) < MOST_CELLS / 100:
        return _tables(p.to_table(), q.to_table())
    if isinstance(p, ProbabilityTable) and isinstance(q, ProbabilityTable):
        return _tables(p, q)
    for at in numbers:
        pair: list[Any] = [p._variable(at), q._variable(at)]
        if not any(isinstance(one, Delta) for one in pair):  # as of a singular normal
            _check_measures(*pair)
    return p, q


def _tables(p: ProbabilityTable, q: ProbabilityTable) -> tuple[ProbabilityTable, ProbabilityTable]:
    """Both over all the labels that either has."""
    variables = {
        name: list(dict.fromkeys(p._labels[at] + q._labels[at])) for at, name in enumerate(p.names)
    }
    check_cell_count(variables)

    def padded(table: ProbabilityTable) -> ProbabilityTable:
        codes = [{label: code for code, label in enumerate(one)} for one in variables.values()]
        places = [[codes[at][label] for label in labels] for at, labels in table._labels.items()]
        probabilities = np.zeros([len(labels) for labels in codes])
        probabilities[np.ix_(*places)] = table.probabilities
        return ProbabilityTable(variables, probabilities)

    return padded(p), padded(q)


def _relabelled(one: Any, labels: Sequence[Label]) -> Any:
    """A Dirichlet, a multinomial or a mixture of them, with its labels in this order."""
    if set(one.labels) != set(labels):
        raise DataError(f"The labels differ: {listed(labels)}; {listed(one.labels)}.")
    if isinstance(one, Mixture):
        return Mixture(one.weights, [_relabelled(part, labels) for part in one.components])
    values = {label: one._values[one._position(label)] for label in labels}
    return replace(one, **{one._field: values})
