"""A regression's options, and what its estimators share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from likely.arrays import Label
from likely.core.estimator import Estimator
from likely.core.options import Options
from likely.models.regression.terms import Terms


@dataclass(frozen=True, eq=False, repr=False)
class LineOptions(Options):
    """The arguments of `lk.regression`."""

    target: str | int
    predictors: Sequence[str | int] | str | int | None = None
    loss: str | Callable[[Any], Any] = "squared"
    df: float | None = None
    cutoff: float | None = None
    # A file holds no code, so a user's loss is kept here, and `loss` becomes "own".
    function: Any = field(default=None, kw_only=True, metadata={"saved": False})


@dataclass(frozen=True, eq=False, repr=False)
class OnTerms(Estimator):
    terms: Terms

    name = "regression"

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        return {columns[at]: () for at in self.terms.labels}

    def __repr__(self) -> str:
        return f"regression(target={self.terms.columns[self.terms.target]!r})"

    def spans(self, width: int) -> bool:
        return width == len(self.terms.columns)
