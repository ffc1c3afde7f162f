"""What an estimator gives in order to be the components of a mixture."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from likely.core.estimator import Estimator
from likely.core.request import Method
from likely.data.rows import Rows
from likely.inference.em.components import Components

if TYPE_CHECKING:
    from likely.data.survey import Survey


class Mixable(Estimator):
    """An estimator that `lk.mixture` can make components of."""

    mixture_methods: ClassVar[tuple[Method, ...]] = ("ml",)
    mixes_noise: ClassVar[bool] = False  # whether the rows may be noisy. See `measured`
    mixes_all_rows: ClassVar[bool] = False  # whether a mixture cannot start on a subsample
    heavy_tailed: ClassVar[bool] = False  # whether outliers are expected, and kept from the start
    without_errors: ClassVar[str] = ""  # why a mixture of these has no standard errors, if so

    @abstractmethod
    def components(self, found: "Survey", rows: Rows, method: Method, shared: bool) -> Components:
        """The components of a mixture of the surveyed rows. `shared` is of their covariance."""

    def measured(self, components: Components) -> Components:
        """These components, as those of the true values behind noisy rows."""
        return components

    def searched_width(self, width: int) -> int:
        """How many columns of a full covariance would need as many rows as these components."""
        return width

    @property
    def draws_like_rows(self) -> bool:
        """Whether draws from a fit can stand for its rows, which differ in no size of their own."""
        return not self.per_row
