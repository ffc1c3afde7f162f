"""Whether the relations between columns have changed, whatever each column did on its own."""

from collections.abc import Sequence

import numpy as np
import scipy

from likely.api.comparing.column_drift import Finding
from likely.api.comparing.evidence import Evidence, Layout
from likely.core.profile.correlations import FEWEST, LABEL, SCORE, SPREAD, Feature, features_of
from likely.models.table.profile.margins import label_counts

_LEAST_VARIANCE = 0.02  # ranks are noisier than a nearly perfect correlation suggests


def relation_drift(a: Evidence, b: Evidence, layout: Layout) -> Finding:
    """Every correlation between features of two columns is compared.

    The distance is Hellinger's, between normal pairs with the two correlations.
    """
    features = _features((a, b), layout)
    columns = np.array([at for at, _ in features])
    first, second = np.nonzero(columns[:, None] < columns)
    if not len(first):
        return Finding(0.0, 1.0)
    sides = np.array([side.correlations(features) for side in (a, b)])[..., first, second]
    usable = np.flatnonzero((sides[:, 0] >= FEWEST).all(axis=0))
    if not len(usable):
        return Finding(0.0, 1.0)
    sizes, r, variances = sides[..., usable].transpose(1, 0, 2)
    # A variance that is low by chance would raise an alarm. So none is taken to be below a normal
    # pair's, and as a small side can miss the rows that make one large, it borrows the other's.
    shared = (sizes * r).sum(axis=0) / sizes.sum(axis=0)
    variances = np.maximum(variances, np.maximum((1 - shared**2) ** 2, _LEAST_VARIANCE))
    variances += 4 / sizes  # two labels' correlation moves in jumps of one row
    noise = np.maximum(*((own / (sizes - 3)).sum(axis=0) for own in (variances, variances[::-1])))
    tails = 2 * scipy.special.stdtr(sizes.sum(axis=0) / 2, -abs(r[0] - r[1]) / np.sqrt(noise))
    p_values = np.minimum(tails * len(tails), 1)
    r = r.clip(-0.9999, 0.9999)
    overlaps = (1 - r**2).prod(axis=0) ** 0.25 / np.sqrt(1 - r.mean(axis=0) ** 2)
    best = np.where(tails <= max(tails.min(), 1e-6 / len(tails)), overlaps, np.inf).argmin()
    if (p_value := float(p_values.min())) == 1:
        return Finding(0.0, p_value)
    pair = " and ".join(_name(features[own[usable[best]]], layout) for own in (first, second))
    cause = f"correlation of {pair} {r[0, best]:.2f} to {r[1, best]:.2f}"
    distance = float(np.sqrt(max(1 - overlaps[best], 0)))
    return Finding(distance if p_value <= 0.5 else 0.0, p_value, (), cause)


def _features(sides: Sequence[Evidence], layout: Layout) -> list[Feature]:
    counts = {
        at: np.minimum(*(label_counts(side.margins[at], len(labels)) for side in sides))
        for at, labels in layout.labels.items()
    }
    return features_of(layout.steady, counts)


def _name(feature: Feature, layout: Layout) -> str:
    at, aspect = feature
    name = layout.names[at]
    if aspect in (SCORE, SPREAD):
        return name if aspect == SCORE else f"the spread of {name}"
    return f"{name}={layout.labels[at][aspect - LABEL]}"
