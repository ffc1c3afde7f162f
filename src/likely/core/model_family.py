"""Families that read something other than rows, and so have a model of their own."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from likely.core.estimator import Estimator, Fit
from likely.core.family import Family
from likely.core.model import Model
from likely.core.request import ChosenColumns, Request
from likely.core.schema import Schema
from likely.errors import DataError


class ModelFamily(Family):
    """A family that makes and restores its own kind of `Model`, and so has no estimator."""

    @abstractmethod
    def fitted(self, data: Any, columns: Any, weights: Any, others: Mapping[str, Any]) -> Model:
        """`lk.fit` for this family. `others` are its other arguments, with None for a default."""

    @abstractmethod
    def restored(self, schema: Schema, fit: Fit) -> Model:
        """The model of a file's parts, or a ValueError if they do not belong together."""

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        raise DataError(f"There is no mixture of {self.name}. Give lk.{self.name}() on its own.")
