"""The normal family, which hands its work to the form that suits the columns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from likely.data.rows import Rows
from likely.data.table import Table
from likely.errors import DataError, unknown
from likely.families.base import Family, Fit, Settings
from likely.families.normals.number import NormalNumber

if TYPE_CHECKING:
    from likely.data.survey import Survey
    from likely.inference.components import Components

_COVARIANCES = ("full", "diagonal", "isotropic")


@dataclass(frozen=True, eq=False, repr=False)
class normal(Family):
    """A `Normal` for one column, or a `MultivariateNormal` for several.

    Args:
        covariance: "full", "diagonal" (independent columns) or "isotropic" (one variance too).
        unbiased: divide the scatter by the total weight less 1, and not by the total weight.
        mean: fixes the mean of one column.
        std: fixes its standard deviation.

    >>> from likely import fit
    >>> fit([1, 3, 5], normal(unbiased=True)).distribution
    Normal(mean=3, std=2)
    """

    covariance: str = "full"
    unbiased: bool = False
    mean: float | None = None
    std: float | None = None

    one_column, takes = False, frozenset({"noise"})

    _of_one_column = property(lambda self: self._number)

    def __post_init__(self) -> None:
        if self.covariance not in _COVARIANCES:
            raise unknown("covariance", self.covariance, _COVARIANCES)
        self.__dict__["_number"] = NormalNumber(self.mean, self.std, self.unbiased)

    def for_columns(self, names: tuple[str, ...], named: bool) -> Family:
        if len(names) == 1:
            return self.__dict__["_number"]
        self._require_free()
        if self.covariance == "full":
            from likely.families.normals.vector import NormalVector

            return NormalVector(names if named else None, self.unbiased)
        from likely.families.normals.columns import NormalColumns

        return NormalColumns(
            names if named else None, self.covariance == "isotropic", self.unbiased
        )

    def for_mixture(self, table: Table, names: tuple[str, ...]) -> Family:
        return self

    def fit(self, rows: Rows, settings: Settings) -> Fit:
        return self.for_columns(rows.names, rows.named).fit(rows, settings)

    def as_components(self, found: "Survey", rows: Rows, shared: bool) -> "Components":
        from likely.families.mixtures.gaussians import DiagonalComponents, FullComponents
        from likely.families.mixtures.scales import scales_of

        if self.unbiased:
            raise DataError("unbiased=True is for one normal. A mixture has no unbiased form.")
        width = len(found.columns.each)
        if width == 1 and not shared and (self.mean, self.std) != (None, None):
            return self.__dict__["_number"].as_components(found, rows, shared)
        self._require_free()
        scales, names = scales_of(found, rows.names), rows.names if rows.named else None
        if width > 1 and self.covariance == "full":
            return FullComponents(scales.lowered(found, rows), names, shared)
        return DiagonalComponents(scales, names, shared, self.covariance == "isotropic")

    def _require_free(self) -> None:
        if (self.mean, self.std) != (None, None):
            raise DataError(
                "mean= and std= fix one column's own parameter. Choose it with columns=."
            )
