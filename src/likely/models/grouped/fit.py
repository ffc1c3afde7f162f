"""`by=`: a fit for each group of rows, joined into one model that also classifies."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.checks import Verdicts, all_equal
from likely.core.estimator import Fit, Record, Wrapper
from likely.core.request import Request
from likely.core.support import COLUMN_BLOCK
from likely.data.block import Block, joined
from likely.data.cells.labels import in_order
from likely.data.rows import Rows
from likely.data.spool import Spool
from likely.distributions.composite.mixture import Mixture
from likely.distributions.composite.product import Product
from likely.distributions.discrete.categorical import Categorical
from likely.errors import DataError
from likely.models.grouped.predictor import ExactGroups, GroupedPredictor, without_group
from likely.registry import saveable

_MOST_GROUPS = 10_000


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class ByGroup(Wrapper):
    """`inner` for each label of the last column."""

    takes = property(lambda self: self.inner.takes)

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        return {**self.inner.known_labels(columns[:-1]), columns[-1]: ()}

    def fit(self, rows: Rows, request: Request) -> Fit:
        return GroupedFit(self, rows.names, {}, request._replace(start=None)).joined_by(
            rows, 1, request
        )


@saveable
@dataclass(frozen=True)
class GroupedFit(Fit):
    """`request` is kept for a group that first appears in an update."""

    estimator: ByGroup
    names: tuple[str, ...]
    groups: dict[Label, Fit] = field()
    request: Request

    @cached_property
    def method(self) -> Any:
        return self.request.method

    @cached_property
    def shares(self) -> Floats:
        weights = np.array([fit.record.weight for fit in self.groups.values()])
        return weights / weights.sum()

    @cached_property
    def distribution(self) -> Mixture:
        """Each component is a group, with its label for certain."""
        parts = []
        for label, fit in self.groups.items():
            certain = Categorical({other: float(other == label) for other in self.groups})
            weights, own = zip(*fit.distribution._leaves, strict=True)
            own = tuple(Product([self._with_all_labels(part), certain], self.names) for part in own)
            parts.append(Mixture(weights, own) if own[1:] else own[0])
        return Mixture(self.shares, parts)

    def checks(self) -> Verdicts:
        fits, width = self.groups.values(), len(self.names) - 1
        alike = all_equal(frozenset(fit.labels) for fit in fits)
        return {
            "names": self.estimator.spans(width),
            "groups": fits and alike and all(fit.width == width for fit in fits),
        }

    def _with_all_labels(self, part: Any) -> Any:
        """One group's distribution, with 0 for the labels that only other groups have."""
        if isinstance(part, Categorical):
            return Categorical(dict.fromkeys(self.labels[0], 0.0) | part.probabilities)
        return part

    @property
    def parameters(self) -> dict[Any, Any]:
        return {label: fit.parameters for label, fit in self.groups.items()}

    @property
    def record(self) -> Record:
        rows, weights, passes, converged, *_ = zip(
            *(fit.record for fit in self.groups.values()), strict=True
        )
        said = [
            f"Group {label!r}: {w}"
            for label, fit in self.groups.items()
            if (w := fit.record.warning)
        ]
        return Record(sum(rows), sum(weights), max(passes), all(converged), " ".join(said))

    @property
    def log_likelihood(self) -> float:
        of_labels = self.record.weight * float(self.shares @ np.log(self.shares))
        return of_labels + sum(fit.log_likelihood for fit in self.groups.values())

    @property
    def free_parameters(self) -> float:
        return sum(fit.free_parameters + 1 for fit in self.groups.values()) - 1

    @property
    def uncertainty(self) -> Any:
        raise DataError("Each group has its own standard errors, in model.groups[label].")

    @property
    def posterior(self) -> Any:
        raise DataError("Each group has its own posterior, in model.groups[label].")

    @cached_property
    def labels(self) -> Mapping[int, tuple[Label, ...]]:
        """Every label of any group, and then the groups' own."""
        found: dict[int, dict[Label, None]] = {}
        for fit in self.groups.values():
            for at, labels in fit.labels.items():
                found.setdefault(at, {}).update(dict.fromkeys(labels))
        return {at: tuple(own) for at, own in found.items()} | {self.width - 1: tuple(self.groups)}

    @property
    def types(self) -> Mapping[int, str]:
        return next(iter(self.groups.values())).types

    @property
    def rules(self) -> Sequence[object]:
        return next(iter(self.groups.values())).rules

    @property
    def width(self) -> int:
        (width,) = {fit.width for fit in self.groups.values()}
        return width + 1

    def predictor(self, names: tuple[str, ...]) -> GroupedPredictor:
        groups = [fit.predictor(names[:-1]) for fit in self.groups.values()]
        if all(group.mixes_exactly for group in groups):
            return ExactGroups(groups, self.shares, names, self.labels, self._distributions)
        return GroupedPredictor(groups, self.shares, names, self.labels)

    def _distributions(self) -> tuple[Mixture, Mixture]:
        parts = [fit.distribution for fit in self.groups.values()]
        return self.distribution, Mixture(self.shares, parts)

    def at_posterior_draw(self, rng: np.random.Generator) -> Fit:
        return replace(
            self, groups={label: fit.at_posterior_draw(rng) for label, fit in self.groups.items()}
        )

    def without_rows(self) -> Fit:
        return replace(
            self, groups={label: fit.without_rows() for label, fit in self.groups.items()}
        )

    def faded(self, forget: float) -> Fit:
        return replace(
            self, groups={label: fit.faded(forget) for label, fit in self.groups.items()}
        )

    def update(self, rows: Rows, forget: float) -> Fit:
        return self.joined_by(rows, forget, self.request)

    def merge(self, other: Any) -> Fit:
        both = {
            label: fit.merge(other.groups[label])
            for label, fit in self.groups.items()
            if label in other.groups
        }
        return self._of(self.groups | other.groups | both)

    def joined_by(self, rows: Rows, forget: float, request: Request) -> "GroupedFit":
        """With these rows too. The source is read once, and set aside in groups."""
        parted = Spool(lambda: map(_parted, rows.blocks(COLUMN_BLOCK)), _bytes)
        counts: dict[int, int] = {}
        usable: set[int] = set()
        for pieces in parted:
            usable |= {
                code
                for code, own in pieces.items()
                if rows.censored
                or any(not np.isnan(part).all() for part in (own.cells[0], own.cells))
            }
            counts |= {code: counts.get(code, 0) + len(piece) for code, piece in pieces.items()}
            if len(counts) > _MOST_GROUPS:
                raise DataError(f"Column {rows.names[-1]!r} has over {_MOST_GROUPS:,} groups.")
        groups = {}
        for code in sorted(usable):
            label = rows.labels[len(rows.names) - 1][code]
            own: Any = _GroupRows(rows, parted, code, counts[code])
            try:
                earlier = self.groups.get(label)
                groups[label] = (
                    earlier.update(own, forget)
                    if earlier
                    else self.estimator.inner.fit(own, request)
                )
            except DataError as error:
                raise DataError(f"In group {label!r}: {error}") from None
        idle = {label: fit for label, fit in self.groups.items() if forget and label not in groups}
        groups |= {label: fit if forget == 1 else fit.faded(forget) for label, fit in idle.items()}
        if not groups:
            raise DataError(f"There are no usable rows: none has a label in {rows.names[-1]!r}.")
        return self._of(groups)

    def _of(self, groups: dict[Label, Fit]) -> "GroupedFit":
        return replace(self, groups={label: groups[label] for label in in_order(groups)})


class _GroupRows:
    """One group's rows, which a family reads as it would a whole source's."""

    unchecked = remote = False

    def __init__(self, rows: Rows, parted: Spool[dict[int, Block]], code: int, count: int) -> None:
        self._parted, self._code, self.count = parted, code, count
        self.names, self.named, self.censored = rows.names[:-1], rows.named, rows.censored
        self.side_names = rows.side_names
        self.labels = {at: own for at, own in rows.labels.items() if at < len(self.names)}

    def place(self, row: int) -> str:
        return f"row {row} of the group"

    def blocks(self, size: int) -> Iterator[Block]:
        held: list[Block] = []
        offset = 0
        for pieces in self._parted:
            held += [pieces[self._code]] if self._code in pieces else []
            total = sum(map(len, held))
            if total >= size or (total and offset + total == self.count):
                whole = replace(joined(held), labels=self.labels)
                stop = total if offset + total == self.count else total - total % size
                for first in range(0, stop, size):
                    yield replace(
                        whole.take(slice(first, min(first + size, stop))), offset=offset + first
                    )
                held, offset = [whole.take(slice(stop, None))], offset + stop


def _parted(block: Block) -> dict[int, Block]:
    """The rows of each label's code. A row with no label belongs to no group."""
    block = block.counted()
    places = (np.fmax(block.cells[:, -1], -1) + 1).astype(np.intp)
    sizes = np.bincount(places).tolist()
    order = places.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")  # by radix
    pieces = zip(sizes, itertools.accumulate(sizes), strict=True)
    return {
        code: without_group(block.take(order[stop - size : stop]))
        for code, (size, stop) in enumerate(pieces, -1)
        if size and code >= 0
    }


def _bytes(pieces: dict[int, Block]) -> int:
    return sum(2 * piece.cells.nbytes for piece in pieces.values())
