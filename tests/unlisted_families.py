"""Cases for the exported families of one number that a test does not list by hand."""

from typing import Any, NamedTuple

import numpy as np

import likely as lk
from likely.models.scalar.family import ExactNumber, NumberFamily


class Unlisted(NamedTuple):
    """`priors` has a broad one for each parameter, and `exact` is whether updates are."""

    family: Any
    truth: Any
    priors: Any
    exact: bool


def unlisted(families):
    names = {family.name for family in families if family}
    kinds = [getattr(lk, name) for name in lk.FAMILIES if name not in names]
    found = [kind() for kind in kinds if isinstance(kind, type) and issubclass(kind, NumberFamily)]
    return [
        Unlisted(
            family,
            family.located(np.full(len(family.free), 0.7)),
            dict.fromkeys(family.free, lk.Normal(0, 30)),
            isinstance(family, ExactNumber),
        )
        for family in found
    ]
