"""What is believed of each parameter: the prior against the posterior."""

import itertools
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from likely.core.model import Model
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.delta import Delta
from likely.distributions.discrete.finite import Finite
from likely.distributions.empirical.samples import Samples
from likely.distributions.gaussian.inverse_wishart import NormalInverseWishart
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


def scalars(belief: Any, name: str = "") -> Named:
    """The distribution of each single number or label in a draw from `belief`, with its name."""
    if isinstance(belief, Delta) and (belief.names or belief._shape):
        for key in belief.names or range(belief._shape[0]):
            yield from scalars(belief.marginal(key), _within(name, key))
    elif isinstance(belief, Delta) and not isinstance(belief.value, int | float):
        return
    elif isinstance(belief, Univariate) and belief._shape:
        for at in np.ndindex(belief._shape):
            yield _within(name or "x", ", ".join(map(str, at))), belief._take(at)
    elif isinstance(belief, Univariate | Categorical):
        yield name or (belief._over or "x")[0], belief
    elif keys := _keys(belief):
        for key in keys:
            yield from scalars(belief.marginal(key), _within(name, key))
    elif isinstance(belief, list):
        for place, own in enumerate(belief):
            yield from scalars(own, _within(name, place))
    else:  # a matrix has no marginals to ask for
        draws = belief.sample(2000 if getattr(belief, "dimension", 1) < 30 else 300, 0)
        if isinstance(draws, dict):
            yield from scalars(Samples(draws), name)
            return
        for at in np.ndindex(draws.shape[1:]):
            own = Samples(draws[(..., *at)].reshape(-1, 1)).marginal(0)
            yield _within(name or "x", ", ".join(map(str, at))) if at else name or "x", own


def scalar_panel(name: str, belief: Any) -> Panel:
    labels = {0: belief.labels} if isinstance(belief, Categorical) else {}
    return column_panel(Subject([name], labels, [Part(1.0, belief)]), 0)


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
            for own, after in scalars(posterior.marginal(name), name):
                if isinstance(after, Delta) and own not in priors:
                    continue
                words = f"What is believed about {own}"
                if isinstance(after, Categorical) or (after.discrete and _is_count(after)):
                    panel = scalar_panel(own, after)
                    yield panel._replace(kind="posterior", title="Posterior", description=words)
                else:
                    draw = partial(_compared, own, priors.get(own), after, estimates.get(own))
                    yield Panel(draw, words, "posterior")

    return list(itertools.islice(panels(), MOST_PANELS))


def _compared(name: str, prior: Any, posterior: Any, estimate: Any, ax: Any) -> Iterator[Key]:
    known = not isinstance(posterior, Delta)
    prior = None if prior is None or prior.discrete else prior
    draws = posterior.sample(4000, 0).astype(float)
    span = span_of([draws], None, linear=True)
    if prior is not None:  # it gets room too, unless that would make a needle of the posterior
        own = span_of([earlier := prior.sample(4000, 0)], None, linear=True)
        width, both = span.high - span.low, max(own.high, span.high) - min(own.low, span.low)
        reach = 2 * width if known and both > 8 * width else np.inf
        span = Span(
            max(min(own.low, span.low), span.low - reach),
            min(max(own.high, span.high), span.high + reach),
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
        joint = (own for key, own in prior.items() if isinstance(key, tuple) and name in key)
        if name in prior or (prior := next(joint, None)) is None:
            return prior and prior[name]
    if prior is None:
        return None
    if isinstance(prior, Univariate) or (posterior._over and hasattr(prior, "labels")):
        return prior if name == (posterior._over or [name])[0] else None
    if isinstance(prior, NormalInverseGamma) and name not in ("mean", "variance"):
        # It serves a log-normal too, and every coefficient of a regression.
        name = "std" if name in ("std", "log_std", "scale") else "mean"
    try:
        return prior.marginal(name)
    except DataError:
        return None


def _is_count(belief: Any) -> bool:
    return not isinstance(belief, Delta) and (
        not isinstance(belief, Finite) or not (belief._terms[0] % 1).any()
    )


def _keys(belief: Any) -> Any:
    """What `marginal` takes, to give each piece of a draw."""
    if isinstance(belief, NormalInverseWishart):
        return "mean", "covariance"
    if not hasattr(belief, "marginal"):
        return ()
    if hasattr(belief, "member"):
        return tuple(belief.parameters)
    if isinstance(belief, Samples):
        return belief.names or range(belief.values.shape[1] if belief.values.ndim == 2 else 0)
    if hasattr(belief, "spread"):
        return (*(belief.names or range(len(belief.location))), "variance")
    return getattr(belief, "labels", None) or belief._keys


def _within(name: str, key: Any) -> str:
    return f"{name}[{key}]" if name else str(key) if isinstance(key, str) else f"x[{key}]"
