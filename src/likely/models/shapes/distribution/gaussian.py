"""The arrays of a distribution of shapes, which conditioning reads and replaces."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Self

from likely.arrays import Floats, Integers, Label
from likely.distributions.base import Distribution
from likely.distributions.parameters import read_only
from likely.models.shapes.distribution.attributes import ShapeAttribute


class ShapeGaussian(Distribution):
    """The fields of `ShapeDistribution`, which describes them."""

    residual: Floats
    landmarks: tuple[Label, ...] | None
    scale: bool
    attributes: Mapping[str, ShapeAttribute]
    _mean: Floats
    _shares: Floats | None
    # The root at some landmarks. A question about a few points never pays for all of them.
    _root_at: Callable[[Any], Floats]

    @property
    def mean(self) -> Floats:
        return self._mean

    @property
    def mode(self) -> Floats:
        return self._mean

    @cached_property
    def root(self) -> Floats:
        root = read_only(self._root_at(slice(None)))
        self.__dict__["_root_at"] = lambda at: root[:, at]  # lets go of the earlier distribution
        return root

    def _at(self, at: Integers) -> tuple[Floats, Floats, Floats]:
        return self.mean[at], self._root_at(at), self.residual[at]

    def _with(self, **changes: Any) -> Self:
        new = object.__new__(type(self))
        kept = "_mean", "_root_at", "residual", "landmarks", "scale", "attributes"
        new.__dict__.update({name: self.__dict__[name] for name in kept}, _shares=None)
        new.__dict__.update(changes)
        read_only(new.mean), read_only(new.residual)
        return new
