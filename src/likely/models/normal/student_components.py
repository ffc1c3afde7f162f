"""Student t distributions of several columns, as the components of a mixture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.gaussian.multivariate_student_t import MultivariateStudentT
from likely.distributions.numerics.saddle_point import log_gamma_ratio
from likely.distributions.rows.student import StudentStack
from likely.distributions.scalar.student_t import AS_NORMAL, StudentT
from likely.errors import DataError
from likely.inference.em.components import Components, Current, Each, Sums
from likely.inference.transforms import BEND, INVERSE
from likely.kernels.patterns import observed_cells
from likely.kernels.student import rescale_shares
from likely.kernels.tiles import scratch
from likely.models.normal.components import FullComponents
from likely.registry import saveable

_FIRST_DF = 5.0
_LONGEST_STEP = 0.5
_FAR = 30  # in scales
_WARY_DF = 20.0


@saveable
@dataclass(frozen=True)
class StudentComponents(Components):
    """The parameters are those of `gaussians`, then the coordinate of df, unless `df` fixes it."""

    gaussians: FullComponents
    df: float | None

    groups_patterns = True

    def __post_init__(self) -> None:
        own = self.gaussians
        self.__dict__.update(width=own.width, size=own.size + 1, least_rows=own.least_rows)
        self.__dict__["dependent"] = own.dependent

    def free_parameters(self, count: int) -> int:
        return self.gaussians.free_parameters(count) + count * (self.df is None)

    def at(self, parameters: Floats, sizes: Floats) -> Current:
        return _CurrentStudents(self, parameters, sizes)

    def initialise(self, block: Block, responsibilities: Floats, counts: Floats) -> Floats:
        return self._with_df(self.gaussians.initialise(block, responsibilities, counts), _FIRST_DF)

    def coordinates(self, block: Block) -> Floats:
        return self.gaussians.coordinates(block)

    def broad(self, means: Floats, variances: Floats) -> Floats:
        return self._with_df(self.gaussians.broad(means, variances), _FIRST_DF)

    def distributions(self, parameters: Floats, sizes: Floats) -> list[Distribution]:
        normals: list[Any] = self.gaussians.distributions(parameters[:, :-1], sizes)
        dfs = [self.df or INVERSE.to_parameter(u) for u in parameters[:, -1]]
        if self.width == 1:
            return [StudentT(df, n.mean, n.std) for df, n in zip(dfs, normals, strict=True)]
        pairs = zip(dfs, normals, strict=True)
        return [MultivariateStudentT(df, n.mean, n._spread, n.names) for df, n in pairs]

    def parameters(self, distributions: Sequence[Any]) -> Floats:
        if not all(isinstance(one, MultivariateStudentT | StudentT) for one in distributions):
            raise DataError(f"start must be of Student t distributions, not {distributions[0]}.")
        normals = [
            MultivariateNormal(
                one.location, one.scale**2 if isinstance(one, StudentT) else one.scale
            )
            for one in distributions
        ]
        return self._with_df(self.gaussians.parameters(normals), [one.df for one in distributions])

    def off_boundary(self, block: Block, parameters: Floats) -> tuple["StudentComponents", Floats]:
        """With heavy enough tails that a far row in `block` cannot wreck a scale in one step."""
        width, far = self.width, np.ones(len(block), dtype=bool)
        for own in parameters:
            scales = np.sqrt(own[width : -1 : width + 1])
            far &= (abs(block.cells - own[:width]) > _FAR * scales).any(axis=1)
        if self.df is None and far.any():
            parameters = np.maximum(parameters, self._with_df(parameters[:, :-1], _WARY_DF))
        return self, parameters

    def allows(self, parameters: Floats) -> bool:
        return self.gaussians.allows(parameters)

    def _with_df(self, parameters: Floats, df: Any) -> Floats:
        coordinates = np.log1p(BEND / np.broadcast_to(self.df or df, len(parameters)))
        return np.column_stack([parameters, coordinates])


class _CurrentStudents(Current):
    def __init__(self, kind: StudentComponents, parameters: Floats, sizes: Floats) -> None:
        self.kind, self.gaussians = kind, kind.gaussians.at(parameters[:, :-1], sizes)
        self.coordinates = np.clip(parameters[:, -1], 0, 8, out=parameters[:, -1])
        self.etas = np.expm1(self.coordinates) / BEND
        self.stack = StudentStack(self.gaussians.stack, 1 / np.maximum(self.etas, 1 / AS_NORMAL))
        self.collapsed = self.gaussians.collapsed

    def log_densities(self, block: Block, out: Floats) -> None:
        self.stack.log_densities(block.cells, out)

    def summarise(self, block: Block, responsibilities: Floats) -> Each:
        return self.e_step(block, np.empty_like(responsibilities))(responsibilities)

    def e_step(self, block: Block, out: Floats) -> Callable[[Floats], Each]:
        distances = scratch(len(out), len(block), "student sums")
        self.stack.log_densities_and_distances(block.cells, out, distances)
        return partial(self._summarised, block, distances)

    def _summarised(self, block: Block, rescaled: Floats, responsibilities: Floats) -> Each:
        """`rescaled` comes as the squared distances, and is overwritten."""
        rows, width = block.cells.shape
        sums = np.zeros((len(responsibilities), 4 + width))
        observed = observed_cells(block.cells)
        rescale_shares(rescaled, rows, observed, self.etas, responsibilities, sums)
        if observed[:rows].min() == width:
            sums[:, -1] = responsibilities[:, :rows].sum(axis=1)
        else:
            counts = observed[:rows].astype(np.intp)
            sums[:, 3:] = [np.bincount(counts, own[:rows], width + 1) for own in responsibilities]
        return Each((self.gaussians.summarise(block, responsibilities, rescaled), Sums(sums)))

    def m_step(self, summary: Each, counts: Floats, step: Floats, gradient: Floats) -> None:
        moments, (sums,) = summary
        # Dividing the scatter by the rescaled weight has the same peak, and gets there far sooner.
        self.gaussians.m_step(
            moments, sums[:, 0].reshape(counts.shape), step[:, :-1], gradient[:, :-1]
        )
        step[:, -1] = gradient[:, -1] = 0
        if self.kind.df is None:
            stretch, nudge = self.etas + 1 / BEND, 1e-4 * (self.etas + 0.1)
            etas = np.maximum(self.etas, nudge * 1.001) + nudge * np.array([[-1], [0], [1]])
            halves = np.arange(self.kind.width + 1) / 2
            peaks = (log_gamma_ratio(0.5 / etas[:, :, None], halves) * sums[:, 3:]).sum(axis=2)
            slope = (sums[:, 1] + (peaks[2] - peaks[0]) / (2 * nudge)) * stretch
            bend = (
                sums[:, 2] + (peaks[2] - 2 * peaks[1] + peaks[0]) / nudge**2
            ) * stretch**2 + slope
            newton = slope / np.maximum(abs(bend), abs(slope) / _LONGEST_STEP + 1e-300)
            step[:, -1] = np.maximum(newton, -self.coordinates)
            gradient[:, -1] = slope * (step[:, -1] != 0)

    def recalled(self, sizes: Floats) -> Each:
        """Earlier rows hold df in place with about the information that typical ones have."""
        sums, stretch = np.zeros((len(sizes), 4 + self.kind.width)), self.etas + 1 / BEND
        sums[:, 0], sums[:, 2] = sizes, -sizes * 0.15 * self.kind.width / stretch**2
        return Each((self.gaussians.recalled(sizes), Sums(sums)))
