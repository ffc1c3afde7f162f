"""A family of one number from nothing but its distribution, its ranges and a rough fit."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from likely.arrays import Flags, Floats
from likely.core.request import SEARCH_OPTIONS
from likely.data.block import Block
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.inference.optimisation.newton import Derivatives
from likely.inference.transforms import transform_between
from likely.models.scalar import censoring
from likely.models.scalar.estimator import OneNumber
from likely.models.scalar.family import Iterated


class ScalarFamily(Iterated):
    """The base of your own family of one number. See the manual's page on extending.

    A subclass gives `distribution`, `ranges` and `rough_fit`, and may give `information`. Its
    constructor takes each parameter as a keyword, which fixes it.

    Attributes:
        distribution: a subclass of `Univariate`, whose support is the same at any parameters.
        ranges: the open range of each of its parameters, in their order.
    """

    distribution: ClassVar[type[Univariate]]
    ranges: ClassVar[Mapping[str, tuple[float, float]]]

    def __init_subclass__(cls) -> None:
        if "ranges" not in vars(cls):
            return
        cls.kind = cls.distribution
        cls.transforms = {name: transform_between(*ends) for name, ends in cls.ranges.items()}
        cls._read_support()
        cls.__annotations__ = dict.fromkeys(cls.ranges, float | None)
        for name in cls.ranges:
            setattr(cls, name, None)
        dataclass(frozen=True, eq=False, repr=False)(cls)

    @abstractmethod
    def rough_fit(self, values: Floats, weights: Floats) -> Univariate:
        """A distribution near the fit to these values, such as by their moments."""

    def guess(self, block: Block) -> Univariate:
        return self.build(**self.rough_fit(block.cells[:, 0], block.row_weights).parameters)

    def summarise_at(self, block: Block, current: Univariate) -> Derivatives:
        """By differences. With a formula for the information, the climb is Fisher scoring."""
        if not len(block):
            size = len(self.free)
            return Derivatives(0.0, 0, 0.0, np.zeros(size), np.zeros((size, size)))
        derivatives = censoring.derivatives_by_differences(self, block, self.coordinates(current))
        if (known := self.transformed_fisher(current)) is None:
            return derivatives
        return derivatives._replace(hessian=-derivatives.weight * self.of_free(known))

    def row_information(self, at: Univariate, typical: Block) -> Floats:
        return OneNumber.row_information(self, at, typical)

    def outside(self, block: Block) -> Flags | None:
        beyond = super().outside(block)
        if not self.whole:
            return beyond
        return (np.floor(block.cells) < block.cells) | (False if beyond is None else beyond)

    def _any_values(self) -> dict[str, float]:
        return {name: transform.to_parameter(0) for name, transform in self.transforms.items()}

    @classmethod
    def _read_support(cls) -> None:
        """Which values can be fitted. An end can be only if its density is always finite."""
        some = [
            cls.kind(
                **{name: transform.to_parameter(u) for name, transform in cls.transforms.items()}
            )
            for u in (-0.7, 0.7)
        ]
        low, high = some[0].support
        if (low, high) != tuple(some[1].support):
            raise DataError(
                f"The support of {cls.kind.__name__} moves with its parameters, so its likelihood "
                "has no slope to climb. Fit it with lk.custom."
            )
        has_low, has_high = (
            math.isinf(end) or all(np.isfinite(at.logpdf(end)) for at in some)
            for end in (low, high)
        )
        cls.lowest = low if has_low else math.nextafter(low, high)
        cls.highest = high if has_high else math.nextafter(high, low)
        limits = []
        if math.isfinite(low):
            limits.append(f"of {low:g} or more" if has_low else f"above {low:g}")
        if math.isfinite(high):
            limits.append(f"of {high:g} or less" if has_high else f"below {high:g}")
        cls.whole = some[0].discrete
        cls.needs = f"{'whole numbers' if cls.whole else 'values'} {' and '.join(limits)}".strip()
        if cls.whole:
            cls.takes, cls.vets_itself, cls.ranked_as = SEARCH_OPTIONS, False, "mass"
