"""`combine`: Rubin's rules over fits to several imputations."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.core.asking import checked_level
from likely.core.model import Model
from likely.core.summary import estimates, with_errors
from likely.core.uncertainty import Intervals, flattened
from likely.core.uncertainty import like as shaped_like
from likely.distributions.composite.mixture import Mixture
from likely.errors import DataError, listed
from likely.outlines import Outline, as_html, as_text


@dataclass(frozen=True, eq=False, repr=False)
class Combined:
    """The pooled estimates of several fits, made by `lk.combine`. Each dict is by parameter.

    Attributes:
        parameters: the mean of the fits' estimates.
        standard_errors: from the variance within the fits, and that between them.
        degrees_of_freedom: Barnard and Rubin's, which allow for few rows and few imputations.
        missing_information: the fraction of each estimate's variance that the gaps cause.
        imputations: how many fits there were.
    """

    parameters: dict[str, Any]
    standard_errors: dict[str, Any]
    degrees_of_freedom: dict[str, Any]
    missing_information: dict[str, Any]
    imputations: int
    _ratios: Mapping[str, str]

    def intervals(self, level: float = 0.95) -> Intervals:
        """The lower and upper end for each of `parameters`, by Student's t."""
        df, centre = flattened(self.degrees_of_freedom), flattened(self.parameters)
        reach = scipy.special.stdtrit(df, (1 + checked_level(level)) / 2)
        reach = np.where(df > 0, reach, np.inf) * flattened(self.standard_errors)
        low, high = (_shaped(end, self.parameters) for end in (centre - reach, centre + reach))
        return {name: (low[name], high[name]) for name in self.parameters}

    def _outline(self) -> Outline:
        columns = with_errors(self.parameters, self.standard_errors, self.intervals())
        table = estimates(columns, self._ratios)
        return [f"Combined from {self.imputations:,} imputations", "", *table]

    def __repr__(self) -> str:
        return as_text(self._outline())

    def _repr_html_(self) -> str:
        return as_html(self._outline())


def combine(models: Iterable[Model] | Mapping[Any, Model]) -> Combined:
    """Pool fits of one family to several imputations of one table, by Rubin's rules.

    >>> from likely import fit, normal
    >>> fits = [fit([1, 2, 3, filled], normal()) for filled in (2, 6)]
    >>> combine(fits).parameters["mean"]
    2.5
    """
    fits = _checked(models)
    count, like = len(fits), fits[0].parameters
    errors = np.array([flattened(model.standard_errors) for model in fits])
    values = np.array([flattened(model.parameters) for model in fits])
    mean = values[0] + (values - values[0]).mean(axis=0)  # exact, where the fits agree
    # Roots are added by hypot, since a variance can overflow where its root does not.
    within = np.hypot.reduce(errors, axis=0) / np.sqrt(count)
    between = np.hypot.reduce(values - mean, axis=0) * np.sqrt((1 + 1 / count) / (count - 1))
    total = np.hypot(within, between)
    missed = (between / np.where(total > 0, total, 1)) ** 2
    complete = np.mean([_complete_df(model) for model in fits])
    observed = (complete + 1) / (complete + 3) * complete * (1 - missed)
    df = observed / (1 + observed * missed**2 / (count - 1))
    information = np.where(total > 0, missed + (1 - missed) * 2 / (df + 3), 0)
    return Combined(
        _shaped(mean, like),
        _shaped(total, like),
        _shaped(df, like),
        _shaped(information, like),
        count,
        fits[0]._fit.estimator.ratios,
    )


def _complete_df(model: Model) -> float:
    """The degrees of freedom that the fit would have, had no cell been missing."""
    fit = model._fit
    return fit.uncertainty.residual_df or max(model.total_weight - fit.free_parameters, 1)


def _checked(models: Any) -> list[Model]:
    given = models.values() if isinstance(models, Mapping) else models
    fits = list(given) if isinstance(given, Iterable) else [given]
    for model in fits:
        if not isinstance(model, Model):
            raise DataError(
                f"combine takes a list of models, one fitted to each imputation, not {model!r:.60}."
            )
    if len(fits) < 2:
        raise DataError(
            f"combine needs fits to two or more imputations, and got {len(fits)}. Make each with "
            "impute(data, draw=True). If they were fitted with by=, give model.groups."
        )
    first = fits[0]
    if first._schema.by:
        raise DataError("Combine one group at a time, as in [fit.groups[label] for fit in fits].")
    if "components" in first.parameters and isinstance(first.distribution, Mixture):
        raise DataError(
            "Mixtures and table models cannot be combined, since their components do not "
            "correspond from one fit to the next. Fit the analysis, such as lk.regression(), to "
            "each imputation."
        )
    for at, model in enumerate(fits):
        for what, mine, theirs in (
            ("families", [repr(first.family)], [repr(model.family)]),
            ("columns", first.columns, model.columns),
            ("parameters", list(_places(first.parameters)), list(_places(model.parameters))),
        ):
            if mine != theirs:
                odd = sorted(set(mine) ^ set(theirs)) or theirs
                raise DataError(
                    f"The {what} of models 0 and {at} differ, in {listed(odd)}. Fit the same "
                    "family to the same columns, with the same labels, in every imputation."
                )
    return fits


def _places(parameters: Mapping[str, Any]) -> Iterator[str]:
    """A name for each parameter, or for each of its labels."""
    for name, value in parameters.items():
        if isinstance(value, Mapping):
            yield from (f"{name}[{label}]" for label in value)
        else:
            yield name + (str(np.shape(value)) if np.ndim(value) else "")


def _shaped(flat: Floats, like: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `flattened`, for parameters such as `like`."""
    sizes = [len(one) if isinstance(one, Mapping) else np.size(one) for one in like.values()]
    parts = np.split(flat, np.cumsum(sizes)[:-1])
    return {
        name: shaped_like(one, part if isinstance(one, Mapping) or np.ndim(one) else part.item())
        for (name, one), part in zip(like.items(), parts, strict=True)
    }
