"""What the forms of the normal give a mixture."""

from typing import TYPE_CHECKING

from likely.core.mixable import Mixable
from likely.core.request import Method
from likely.data.rows import Rows
from likely.inference.em.components import Components

if TYPE_CHECKING:
    from likely.data.survey import Survey


class MixableNormal(Mixable):
    """A normal whose means and spreads are all free."""

    mixes_noise = True

    if TYPE_CHECKING:

        @property
        def covariance(self) -> str: ...
        @property
        def unbiased(self) -> bool: ...

    def components(self, found: "Survey", rows: Rows, method: Method, shared: bool) -> Components:
        from likely.models.mixture.scales import scales_of
        from likely.models.normal.components import DiagonalComponents, FullComponents
        from likely.models.normal.variational import NormalBeliefs

        scales = scales_of(found, rows.names, constants=True)
        names = rows.names if rows.named else None
        if method != "ml":
            return NormalBeliefs.first(scales, names, scales.floor)
        if len(rows.names) > 1 and self.covariance == "full":
            return FullComponents(scales.lowered(found, rows), names, shared)
        return DiagonalComponents(scales, names, shared, self.covariance == "isotropic")

    def measured(self, components: Components) -> Components:
        from likely.models.normal.deconvolution import NoisyComponents

        return NoisyComponents(components)
