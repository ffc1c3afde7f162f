"""A chain of links, fitted to one sample of rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts
from likely.models.table.chain.link import ChainLink, Drawer, Layout, Lessons
from likely.models.table.chain.variables import ChainVariable, variables_of
from likely.models.table.ruled import Ruled
from likely.registry import saveable
from likely.threads import ordered_map


@saveable
@dataclass(frozen=True)
class Chain:
    """Each variable given those before it. It stands for rows of this total `weight`."""

    variables: tuple[ChainVariable, ...]
    links: tuple[ChainLink, ...]
    weight: float

    @classmethod
    def of(cls, cells: Floats, ruled: Ruled, weight: float) -> Self:
        """From rows that count equally, in random order."""
        found = list(variables_of(cells, ruled))
        if not found:
            return cls((), (), weight)
        variables, classes = zip(*found, strict=True)
        lessons = Lessons([own.pieces for own in variables], np.array(classes, np.uint16))
        return cls(variables, tuple(ordered_map(lessons.link, range(len(variables)))), weight)

    def checks(self) -> Verdicts:
        variables = self.variables
        return {
            "variables": all(
                own.part != "span" or own.base in {v.column for v in variables[:at]} - {own.column}
                for at, own in enumerate(variables)
            ),
            "links": len(self.links) == len(variables)
            and all(link.suits(self.layout, at) for at, link in enumerate(self.links)),
            "weight": 0 <= self.weight < np.inf,
        }

    def __getstate__(self) -> dict[str, object]:
        return {"variables": self.variables, "links": self.links, "weight": self.weight}

    @cached_property
    def layout(self) -> Layout:
        return Layout([own.pieces for own in self.variables])

    @cached_property
    def drawers(self) -> list[Drawer]:
        return [Drawer(link, self.layout, at) for at, link in enumerate(self.links)]
