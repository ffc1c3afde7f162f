"""Each parameter's prior against its posterior."""

import itertools
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from likely.core.model import Model
from likely.distributions.composite.label_mixture import VectorMixture
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.delta import Delta
from likely.distributions.discrete.finite import Finite
from likely.distributions.discrete.labelled import Labelled
from likely.distributions.empirical.samples import Samples
from likely.distributions.gaussian.inverse_wishart import InverseWishart
from likely.distributions.gaussian.normal_inverse_gamma import NormalInverseGamma
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.plots.canvas import BLUE, GREY, INK, ORANGE, Key, Panel
from likely.plots.columns import column_panel, curve_points, density_axes, peak
from likely.plots.spans import Span, span_of
from likely.plots.subject import Part, Subject

MOST_PANELS = 12
_PRIOR, _POSTERIOR = Key("prior", ORANGE, "dashes"), Key("posterior", BLUE)
_ESTIMATE = Key("estimate", INK)

Named = Iterator[tuple[str, Any]]


def scalars(distribution: Any, name: str = "") -> Named:
    """The marginal of each single number or label in a draw, with its name."""
    if isinstance(distribution, Delta) and (distribution.names or distribution._shape):
        for key in distribution.names or range(distribution._shape[0]):
            yield from scalars(distribution.marginal(key), _within(name, key))
    elif isinstance(distribution, Delta) and not isinstance(distribution.value, int | float):
        return
    elif isinstance(distribution, Univariate) and distribution._shape:
        for at in np.ndindex(distribution._shape):
            yield _within(name or "x", ", ".join(map(str, at))), distribution._take(at)
    elif isinstance(distribution, Univariate | Categorical):
        yield name or (distribution._over or "x")[0], distribution
    elif isinstance(distribution, list):
        for place, own in enumerate(distribution):
            yield from scalars(own, _within(name, place))
    elif keys := distribution._pieces:
        for key in keys:
            yield from scalars(distribution.marginal(key), _within(name, key))
    else:  # a matrix has no marginals to ask for
        large = isinstance(distribution, InverseWishart) and distribution.dimension >= 30
        draws = distribution.sample(300 if large else 2000, 0)
        if isinstance(draws, dict):
            yield from scalars(Samples(draws), name)
            return
        for at in np.ndindex(draws.shape[1:]):
            own = Samples(draws[(..., *at)].reshape(-1, 1)).marginal(0)
            yield _within(name or "x", ", ".join(map(str, at))) if at else name or "x", own


def scalar_panel(name: str, distribution: Any) -> Panel:
    labels = {0: distribution.labels} if isinstance(distribution, Categorical) else {}
    return column_panel(Subject([name], labels, [Part(1.0, distribution)]), 0)


def posterior_panels(model: Model) -> list[Panel]:
    """A panel for each parameter that was not fixed, if there is a prior or a posterior."""
    if model.method not in ("bayes", "map"):
        return []
    prior, posterior = model._fit.prior_and_posterior()
    estimates = dict(scalars(model.posterior)) if model.method == "map" else {}
    names = list(model.parameters)
    if isinstance(prior, Mapping):  # it may be of a variance, where the model reports a std
        stated = [n for key in prior for n in (key if isinstance(key, tuple) else [key])]
        names = stated if model.method == "bayes" else [n for n in names if n in stated] or names

    def panels() -> Iterator[Panel]:
        for name in names:
            before = _prior_of(prior, posterior, name)
            priors = dict(itertools.islice(scalars(before, name), MOST_PANELS)) if before else {}
            for scalar, after in scalars(posterior.marginal(name), name):
                if isinstance(after, Delta) and scalar not in priors:
                    continue
                words = f"What is believed about {scalar}"
                if isinstance(after, Categorical) or (after.discrete and _is_count(after)):
                    panel = scalar_panel(scalar, after)
                    yield panel._replace(kind="posterior", title="Posterior", description=words)
                else:
                    draw = partial(
                        _compared, scalar, priors.get(scalar), after, estimates.get(scalar)
                    )
                    yield Panel(draw, words, "posterior")

    return list(itertools.islice(panels(), MOST_PANELS))


def _compared(name: str, prior: Any, posterior: Any, estimate: Any, ax: Any) -> Iterator[Key]:
    known = not isinstance(posterior, Delta)
    prior = None if prior is None or prior.discrete else prior
    draws = posterior.sample(4000, 0).astype(float)
    span = span_of([draws], None, linear=True)
    if prior is not None:  # it gets room too, unless that would make a needle of the posterior
        of_prior = span_of([earlier := prior.sample(4000, 0)], None, linear=True)
        width = span.high - span.low
        both = max(of_prior.high, span.high) - min(of_prior.low, span.low)
        reach = 2 * width if known and both > 8 * width else np.inf
        span = Span(
            max(min(of_prior.low, span.low), span.low - reach),
            min(max(of_prior.high, span.high), span.high + reach),
        )
    top = 0.0
    if known and posterior.discrete:  # draws
        edges = span_of([draws], None, linear=True).grid(37)
        bars = np.diff(posterior.cdf(edges)) / np.diff(edges)
        ax.stairs(bars, edges, fill=True, color=BLUE, alpha=0.2, linewidth=0)
        ax.stairs(bars, edges, color=BLUE, linewidth=1.5)
        top = bars.max()
    elif known:
        x = curve_points(span, [posterior], [draws])
        ax.plot(x, curve := posterior.pdf(x), color=BLUE, linewidth=1.8)
        ax.fill_between(x, curve, color=BLUE, alpha=0.2, linewidth=0)
        top = peak(x, curve, [draws])
    if prior is not None:
        x = curve_points(span, [prior], [])
        ax.plot(x, curve := prior.pdf(x), color=ORANGE, linewidth=1.8, dashes=(3, 1.5))
        top = max(top, min(peak(x, curve, [earlier]), 4 * top or np.inf))
        yield _PRIOR
    yield from [_POSTERIOR] * known
    if estimate is not None:
        ax.axvline(estimate.value, color=INK if top else GREY, linewidth=1.2)
        yield _ESTIMATE
    density_axes(ax, name, span, top)


def _prior_of(prior: Any, posterior: Any, name: str) -> Any:
    """The prior of one parameter, or None if none was stated."""
    if isinstance(prior, Mapping):
        joint = (stated for key, stated in prior.items() if isinstance(key, tuple) and name in key)
        if name in prior or (prior := next(joint, None)) is None:
            return prior and prior[name]
    if prior is None:
        return None
    if isinstance(prior, Univariate) or (
        posterior._over and isinstance(prior, Labelled | VectorMixture)
    ):
        return prior if name == (posterior._over or [name])[0] else None
    if isinstance(prior, NormalInverseGamma) and name not in ("mean", "variance"):
        # It serves a log-normal too, and every coefficient of a regression.
        name = "std" if name in ("std", "log_std", "scale") else "mean"
    try:
        return prior.marginal(name)
    except DataError:
        return None


def _is_count(distribution: Any) -> bool:
    return not isinstance(distribution, Delta) and (
        not isinstance(distribution, Finite) or not (distribution._terms[0] % 1).any()
    )


def _within(name: str, key: Any) -> str:
    return f"{name}[{key}]" if name else str(key) if isinstance(key, str) else f"x[{key}]"
