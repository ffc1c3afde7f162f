"""What the estimators of a regression with a family share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Flags, Label
from likely.core.family import Family
from likely.core.link import Link
from likely.core.request import SEARCH_OPTIONS
from likely.data.block import Block
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.models.regression.options import OnTerms

EVERY_COEFFICIENT = "coefficients"  # as a key of the priors
_LIMITS = SEARCH_OPTIONS - {"start"}


def named_priors(prior: Any) -> dict[Any, Any]:
    if isinstance(prior, Univariate):
        return {EVERY_COEFFICIENT: prior}
    from likely.models.likelihood.fitting import as_priors

    return as_priors(prior)


@dataclass(frozen=True, eq=False, repr=False)
class WithFamily(OnTerms):
    family: Family

    side = property(lambda self: self.family.side)
    needs = property(lambda self: self.link.needs)
    takes = property(lambda self: _LIMITS | {"censored"} if self.link.censors else _LIMITS)
    asks = property(lambda self: frozenset({"after"} if self.link.censors else ()))
    found_options = property(lambda self: {"family": self.family})
    per_row = False

    @cached_property
    def link(self) -> Link:
        return self.family.link.named_apart(self.terms.predictor_names)

    @property
    def ratios(self) -> Mapping[str, str]:
        parts, slopes = zip(self.link.parts, self.link.ratios, strict=True), self.terms.names[1:]
        return {part + name: ratio for part, ratio in parts if ratio for name in slopes}

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        outcomes = {columns[self.terms.target]: self.link.outcomes} if self.link.outcomes else {}
        return {**super().known_labels(columns), **outcomes}

    def outside(self, block: Block) -> Flags | None:
        refused = self.link.outside(self.terms.targets(block))
        if refused is None or not refused.any():
            return None
        return refused & (np.arange(block.cells.shape[1]) == self.terms.target)

    def checked_prior(self, prior: Any) -> Any:
        if prior is None:
            raise DataError(
                "A regression with a family has no reference prior. Give one, such as "
                "prior=lk.Normal(0, 2.5), which holds for every coefficient."
            )
        return named_priors(prior)

    def each_prior(self, given: Mapping[Any, Any]) -> dict[Any, Any]:
        """A prior keyed by a column is of its coefficients, and "coefficients" is of the rest."""
        from likely.inference.sampling.space import names_in
        from likely.models.likelihood.likelihood import ANY, within_ranges

        terms, named, found, used = self.terms, set(names_in(given)), {}, set()
        columns = ["intercept", *(terms.columns[at] for at, _ in terms.keys()[1:-1])]
        for part in self.link.parts:
            for name, column in zip(terms.names, columns, strict=True):
                keys = [k for k in (part + column, name, column, EVERY_COEFFICIENT) if k in given]
                used |= set(keys)
                if keys and part + name not in named:
                    found[part + name] = given[keys[0]]
        ranges = {part + name: ANY for part in self.link.parts for name in terms.names}
        ranges |= {name: own.bounds for name, own in self.link.shared.items()}
        found |= {key: own for key, own in given.items() if key in ranges or key not in used}
        return within_ranges(self, found, ranges)
