"""The mixtures that the table model averages."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from likely.arrays import Floats, Integers
from likely.distributions.composite.mixture import Mixture
from likely.distributions.rows.answers import RowWise
from likely.models.mixture.fitted_mixture import FittedMixture
from likely.models.mixture.posterior import drawn_table
from likely.models.table.beliefs import TableBeliefs
from likely.models.table.latent import LatentMixture, Tails
from likely.registry import saveable

# A cluster of fewer rows is likelier to be a few faulty ones than a kind of its own.
FEWEST_ROWS = 6


@saveable
@dataclass(frozen=True)
class Ensemble:
    """Mixtures of several sizes, each with a weight. The first is the best.

    Attributes:
        uncounted: how many of the best's clusters, its last, have too few rows to be groups.
        fallback: the weight of the components that answer for rows which are unlike any cluster.
        sketch: once it has been updated, many small clusters that stand for its rows.
    """

    members: tuple[FittedMixture, ...]
    weights: tuple[float, ...]
    uncounted: int = 0
    tails: Tails = field(default_factory=Tails)
    fallback: float = 0.0
    sketch: FittedMixture | None = None

    def checks(self) -> dict[str, bool]:
        kinds = [member.kind for member in (*self.members, self.sketch) if member]
        layouts = {kind.layout if isinstance(kind, TableBeliefs) else None for kind in kinds}
        return {
            "members": len(layouts) == 1
            and None not in layouts
            and all(0 < member.weight < 1e200 for member in self.members),
            "weights": len(self.weights) == len(self.members)
            and all(0 < w <= 1 for w in self.weights),
            "fallback": 0 <= self.fallback < 1,
            "uncounted": bool(self.members) and self.uncounted < self.members[0].count,
        }

    @property
    def best(self) -> FittedMixture:
        return self.members[0]

    @property
    def group_count(self) -> int:
        return self.best.count - self.uncounted

    @cached_property
    def groups(self) -> LatentMixture:
        return LatentMixture.of(self.best).take(slice(self.group_count)).with_tails(self.tails)

    @cached_property
    def mixture(self) -> LatentMixture:
        """The average, which begins with the groups. It has no background."""
        parts, weights = list[LatentMixture](), list[Floats]()
        for member, weight in zip(self.members, self.weights, strict=True):
            shares = member.weights[: member.count] / member.weights[: member.count].sum()
            chosen = np.flatnonzero(shares * member.weight >= FEWEST_ROWS)
            chosen = chosen if parts else np.arange(self.group_count)
            if len(chosen):
                parts.append(LatentMixture.of(member).take(chosen))
                weights.append(weight * shares[chosen])
        average = LatentMixture.pooled(parts, np.concatenate(weights)).with_tails(self.tails)
        return average.with_fallback(self.fallback) if self.fallback else average

    @cached_property
    def membership(self) -> Integers:
        """The group of each of the average's components: that which its rows would mostly be in."""
        judge, rng = RowWise(self.groups.distribution), np.random.default_rng(0)
        joined = [
            judge.responsibilities(part._draw_cells(32, rng)).sum(axis=0).argmax()
            for part in self.mixture.components[self.group_count :]
        ]
        return np.array([*range(self.group_count), *joined])

    @cached_property
    def with_background(self) -> Mixture:
        """The groups, and then the background's components."""
        best = self.best
        if not best.backgrounds:
            return self.groups.distribution
        background = LatentMixture.of(best).take(slice(best.count, None))
        # Its tails must outlast the groups', or the wildest rows would be theirs.
        background = replace(background, df=np.r_[background.df[:-1], 1])
        weights = np.r_[best.weights[: self.group_count], best.weights[best.count :]]
        return LatentMixture.pooled([self.groups, background], weights).distribution

    @property
    def free_parameters(self) -> int:
        return (
            self.best.kind.free_parameters(self.group_count)
            + self.group_count
            + self.best.backgrounds
            - 1
        )

    def faded(self, forget: float) -> "Ensemble":
        members = tuple(member.faded(forget) for member in self.members)
        return replace(self, members=members, sketch=self.sketch and self.sketch.faded(forget))

    def drawn(self, rng: np.random.Generator) -> "Ensemble":
        """One member, at one draw from its posterior."""
        weights: Floats = np.array(self.weights)
        member = self.members[chosen := rng.choice(len(weights), p=weights / weights.sum())]
        table = drawn_table(member, rng)
        # So much weight leaves no doubt about the parameters but what the draw has added.
        sure = replace(member, table=table, weight=1e12)
        return replace(
            self, members=(sure,), weights=(1.0,), uncounted=self.uncounted * (not chosen)
        )
