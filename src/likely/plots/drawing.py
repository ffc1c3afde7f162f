"""The contract for a model that draws its own fit, since it has no distribution of whole rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from likely.core.predictor import Predictor
from likely.data.block import Block
from likely.plots.canvas import Panel


class Drawing(ABC):
    """Named by a distribution's `_drawing`. `rows` may have the side value "outlier"."""

    @abstractmethod
    def __init__(self, predictor: Predictor, rows: Block | None) -> None: ...

    @staticmethod
    @abstractmethod
    def predictor_of(distribution: Any) -> Predictor:
        """That of a distribution that is known, and has no fit behind it."""

    @abstractmethod
    def panels(self, columns: Sequence[int] | None = None) -> list[Panel]:
        """Those of `kind="fit"`."""

    @abstractmethod
    def residual_panel(self) -> list[Panel]:
        """That of `kind="qq"`, if there is one."""
