"""What every summary of rows can do."""

from typing import Any, Protocol, Self, runtime_checkable


@runtime_checkable
class Summary(Protocol):
    def merge(self, other: Any) -> Self:
        """The summary of these rows and those of another of the same kind."""

    def scaled(self, factor: float) -> Self:
        """The same rows with their weights multiplied."""


@runtime_checkable
class Statistics(Summary, Protocol):
    """A summary that a whole fit follows from."""

    @property
    def weight(self) -> float: ...

    @property
    def cells(self) -> float:
        """The number of rows."""
