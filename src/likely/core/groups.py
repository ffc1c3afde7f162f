"""`model.groups`: each group's own model, and tables that compare them."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from likely.arrays import Floats, Label
from likely.core.asking import checked_level
from likely.core.estimator import Fit
from likely.core.predictor import NamedArrays
from likely.errors import DataError

GroupModel = TypeVar("GroupModel")


class FitByGroup(Fit):
    """A fit with `by=`."""

    if TYPE_CHECKING:

        @property
        def unfitted(self) -> Mapping[Label, str]:
            """Why each group that has rows, but no fit, has none."""

        @property
        def newcomer(self) -> Fit | None:
            """If the groups are pooled, the fit of one that has no rows yet."""

    @property
    @abstractmethod
    def shares(self) -> Floats:
        """Each group's part of the weight."""

    def unpooled(self, label: Label) -> Fit | None:
        """If the groups are pooled, the fit of one to its own rows alone, where there is any."""
        return None

    @abstractmethod
    def table(self, by: str, level: float) -> NamedArrays: ...

    @abstractmethod
    def best(self, by: str, parameter: str | None, lowest: bool) -> NamedArrays: ...


class Groups(Mapping[Label, GroupModel], Generic[GroupModel]):
    """A read-only dict from each label to that group's model, which is made on request."""

    def __init__(self, fit: FitByGroup, by: str, model_of: Callable[[Fit], GroupModel]) -> None:
        self._fit, self._by, self._model_of = fit, by, model_of

    def table(self, level: float = 0.95) -> NamedArrays:
        """A dict of columns with a row for each group: its label, `rows`, and its parameters.

        Each parameter, say `p`, comes with `p_lower` and `p_upper`. If the groups are pooled,
        `p_raw` is the estimate from the group's own rows alone.
        """
        return self._fit.table(self._by, checked_level(level))

    def best(self, parameter: str | None = None, lowest: bool = False) -> NamedArrays:
        """A dict of columns with a row for each group, the likeliest to be the best first.

        `probability` is the chance that the group has the highest `mean`. `expected_loss` is how
        far its mean is expected to fall short of the highest.

        Args:
            parameter: compare this column of `table`, and not the mean.
            lowest: whether the lowest is the best.
        """
        return self._fit.best(self._by, parameter, lowest)

    @property
    def unfitted(self) -> dict[Label, str]:
        """The groups that could not be fitted, each with the reason."""
        return dict(self._fit.unfitted)

    @property
    def prior(self) -> Any:
        """What pooling learnt: the distribution of a new group's parameters."""
        if self._fit.newcomer is None:
            raise DataError("These groups share no prior. Fit them with prior='pooled'.")
        return self._fit.newcomer.prior_and_posterior()[1]

    def __getitem__(self, label: Label) -> GroupModel:
        return self._model_of(self._fit.groups[label])

    def __contains__(self, label: object) -> bool:
        return label in self._fit.groups

    def __iter__(self) -> Iterator[Label]:
        return iter(self._fit.groups)

    def __reversed__(self) -> Iterator[Label]:
        return reversed(list(self))

    def __len__(self) -> int:
        return len(self._fit.groups)

    def copy(self) -> dict[Label, GroupModel]:
        return dict(self)

    def __or__(self, other: Mapping[Label, Any]) -> dict[Label, Any]:
        return {**self, **other}

    def __ror__(self, other: Mapping[Label, Any]) -> dict[Label, Any]:
        return {**other, **self}

    def __repr__(self) -> str:
        return repr(self.copy())
