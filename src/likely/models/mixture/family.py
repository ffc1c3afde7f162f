"""Mixtures of any family."""

from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Integral
from typing import Any

from likely.core.estimator import Estimator
from likely.core.family import Family, checked_family
from likely.core.mixable import Mixable
from likely.core.request import ChosenColumns, Request
from likely.errors import DataError
from likely.models.mixture.estimator import MixtureEstimator
from likely.models.normal.family import normal
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class mixture(Family):
    """A `Mixture` of another family.

    Args:
        family: of each component.
        components: how many, or "auto" to choose by BIC, or under a prior, by the evidence.
        shared_covariance: whether normal components all have the same covariance.
        background: whether a broad last component takes the junk. `assign` numbers it -1.

    >>> from likely import fit
    >>> model = fit([0, 1, 2, 3, 20, 21, 22, 23, 24, 25], mixture(components=2))
    >>> model.distribution.weights.round(2)
    array([0.6, 0.4])
    """

    family: Family = field(default=normal())
    components: Any = "auto"
    _: KW_ONLY
    shared_covariance: bool = False
    background: bool = False

    def __post_init__(self) -> None:
        checked_family(self.family)
        self.__dict__["components"] = checked_count(self.components)
        if self.shared_covariance and not isinstance(self.family, normal):
            raise DataError(f"shared_covariance is for normals, not for lk.{self.family.name}().")
        self.__dict__["reads"] = self.family.reads

    @property
    def side(self) -> dict[str, Any]:
        return self.family.side

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        part = self.family.bind(columns, Request(noisy=request.noisy, component=True))
        return part.within(self._of)

    def with_side(self, **side: Any) -> Family:
        return replace(self, family=self.family.with_side(**side))

    def declares_labels(self, column: str) -> bool:
        return self.family.declares_labels(column)

    def _of(self, part: Estimator) -> MixtureEstimator:
        if not isinstance(part, Mixable):
            raise DataError(f"There is no mixture of lk.{part.name}().")
        return MixtureEstimator(part, self.components, self.shared_covariance, self.background)


def checked_count(count: Any) -> int | str:
    if isinstance(count, Integral) and not isinstance(count, bool) and int(count) > 0:
        return int(count)
    if not (isinstance(count, str) and count == "auto"):
        raise DataError(f"components must be 'auto' or a whole number above 0, not {count!r}.")
    return count
