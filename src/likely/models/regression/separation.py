"""Saying why the likelihood of a regression with a family has no single maximum."""

from contextlib import suppress

import numpy as np

from likely.arrays import Floats
from likely.core.collinearity import determined
from likely.errors import DataError, listed
from likely.models.regression.design import Layout
from likely.models.regression.terms import require_finite

_PRIOR = "a prior, such as prior=lk.Normal(0, 2.5) with method='map'"


def require_independent(layout: Layout, usual: Floats) -> None:
    """Refuse a term that the earlier ones determine. `usual` is Xᵀ W X."""
    reduced, own, _ = layout.eliminated(require_finite(usual))
    scales = np.sqrt(np.delete(usual.diagonal(), own))
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):  # the usual case, quickly
        if np.linalg.cholesky(reduced / scales / scales[:, None]).diagonal().min() > 1e-4:
            return
    if len(usual) > 1:
        covariance = usual[1:, 1:] - np.outer(usual[0, 1:] / usual[0, 0], usual[0, 1:])
        if found := determined(covariance):
            at, others = found
            names = layout.terms.names[1:]
            relation = f"is collinear with {listed(names[k] for k in others)}"
            raise DataError(
                f"Predictor {names[at]!r} {relation if others else 'is constant'}, so its "
                f"coefficient is not determined. Leave it out with predictors=, or give {_PRIOR}."
            )


def exact_fit(layout: Layout) -> DataError:
    return DataError(
        f"The predictors give {layout.terms.columns[layout.terms.target]!r} exactly in most rows, "
        "so the noise shrinks to nothing and the likelihood has no maximum. Leave out a predictor, "
        "or fix the family's spread."
    )


def undetermined(layout: Layout) -> DataError:
    return DataError(
        "The rows do not determine every coefficient, as when a predictor is constant among those "
        f"that tell the size of {layout.terms.columns[layout.terms.target]!r}. Leave out a "
        f"predictor, or give {_PRIOR}."
    )


def separated(layout: Layout, usual: Floats, step: Floats) -> DataError:
    """For a climb that runs away along `step`, which is (parts, terms)."""
    terms, means = layout.terms, usual[0] / usual[0, 0]
    target = terms.columns[terms.target]
    reach = np.ones(layout.count)  # how far a term moves a row's linear predictor
    numbers = layout.places[1:]
    reach[numbers] = np.sqrt(usual.diagonal()[numbers] / usual[0, 0] - means[numbers] ** 2)
    step = step[abs(step * reach).max(axis=1).argmax()]
    moves = abs(step * reach)
    keys = zip(terms.keys()[1:], moves[1:] > 0.02 * moves.max(), strict=False)
    columns = list(dict.fromkeys(at for (at, _), moved in keys if moved))
    if not columns:
        return DataError(
            f"There is perfect separation: an outcome of {target!r}, such as an event, is in no "
            f"row at all. So the likelihood has no maximum. Give {_PRIOR}."
        )
    cause = (
        f"{listed(terms.columns[at] for at in columns)} can tell {target!r} exactly in some rows"
    )
    remedy = "Leave out a predictor"
    if len(columns) == 1 and (at := columns[0]) in terms.labels:
        span = layout.spans[list(terms.labels).index(at)]
        own = abs(step[0] + np.r_[0, step[span.start : span.stop]])
        labels = [terms.labels[at][k] for k in np.flatnonzero(own > 0.02 * own.max())]
        cause = (
            f"where {terms.columns[at]!r} is {'one of ' * (len(labels) > 1)}{listed(labels)}, an "
            f"outcome of {target!r} never occurs"
        )
        remedy = "Join rare labels to others"
    return DataError(
        f"There is perfect separation: {cause}. So the likelihood has no maximum, and the "
        f"coefficients would be infinite. {remedy}, or give {_PRIOR}."
    )
