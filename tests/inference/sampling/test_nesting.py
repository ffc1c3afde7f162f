"""Funnels and thin ridges, against quadrature over the one coordinate that shapes them."""

import numpy as np
import pytest
from scipy import special, stats

import likely as lk

SCHOOLS = {
    "effect": np.array([28.0, 8, -3, 7, -1, 1, 18, 12]),
    "error": np.array([15.0, 10, 16, 11, 9, 11, 10, 18]),
}
LOGS = np.linspace(-14, 6, 401)


def log_normal(x, mean, std):
    return -(((x - mean) / std) ** 2) / 2 - np.log(std * np.sqrt(2 * np.pi))


def assert_matches(model, name, log_masses):
    """`log_masses` is the likelihood times the prior density of the log of `name`, at `LOGS`."""
    assert model.converged
    evidence = special.logsumexp(log_masses) + np.log(LOGS[1] - LOGS[0])
    assert model.log_evidence == pytest.approx(evidence, abs=0.06)
    shares, levels = special.softmax(log_masses), np.array([0.02, 0.1, 0.5, 0.9])
    marks = np.exp(np.interp(levels, shares.cumsum() - shares / 2, LOGS))
    misses = model.posterior.marginal(name).cdf(marks) - levels
    assert (abs(misses) < 4 * np.sqrt(levels * (1 - levels) / 4000)).all()


def centred_schools(spread):
    def log_likelihood(_, mean, spread, effects):
        pooled = log_normal(effects, mean[:, None], spread[:, None])
        return (pooled + log_normal(SCHOOLS["effect"], effects, SCHOOLS["error"])).sum(axis=1)

    prior = {"mean": lk.Normal(0, 5), "spread": spread, "effects": lk.Uniform([-200] * 8, 200)}
    return lk.fit([0.0], lk.custom(log_likelihood, vectorized=True), prior=prior)


def test_the_centred_eight_schools_have_their_exact_posterior():
    model = centred_schools(lk.StudentT(1, 0, 5).truncate(low=0))
    logs = [
        stats.multivariate_normal(cov=np.diag(SCHOOLS["error"] ** 2 + spread**2) + 25).logpdf(
            SCHOOLS["effect"]
        )
        for spread in np.exp(LOGS)
    ]
    prior = stats.halfcauchy(scale=5).logpdf(np.exp(LOGS)) + LOGS - 8 * np.log(400)
    assert_matches(model, "spread", logs + prior)


def test_effects_with_a_kink_are_followed_into_the_neck():
    seen = np.array([0.4, 1.0, 0.4, -1.6, 1.1, 0.5])

    def log_likelihood(_, spread, effects):
        pooled = -abs(effects) / spread[:, None] - np.log(2 * spread[:, None])
        return (pooled + log_normal(seen, effects, 1) - log_normal(effects, 0, 50)).sum(axis=1)

    prior = {"spread": lk.Exponential(1), "effects": lk.Normal(np.zeros(6), 50)}
    model = lk.fit([0.0], lk.custom(log_likelihood, vectorized=True), prior=prior)
    effects = np.exp(LOGS)[:, None] * stats.laplace.ppf((np.arange(2000) + 0.5) / 2000)
    logs = sum(special.logsumexp(log_normal(one, effects, 1), axis=1, b=1 / 2000) for one in seen)
    assert_matches(model, "spread", logs - np.exp(LOGS) + LOGS)


def test_a_product_that_is_known_far_better_than_its_factors_is_right():
    family = lk.custom(lambda y, a, b: log_normal(y, (a * b)[:, None], 1e-4), vectorized=True)
    model = lk.fit([2.0], family, prior={"a": lk.Exponential(1), "b": lk.Normal(0, 3)})
    assert_matches(model, "a", log_normal(2, 0, 3 * np.exp(LOGS)) - np.exp(LOGS) + LOGS)
    assert model.effective_size > 3900


def test_a_neck_too_fine_for_floats_is_reported():
    def log_likelihood(_, spread, effects):
        return log_normal(effects, 1, spread[:, None]).sum(axis=1)

    prior = {"spread": lk.Gamma(0.03, 1), "effects": lk.Normal(np.zeros(3), 3)}
    with pytest.warns(lk.ConvergenceWarning, match="floats cannot tell"):
        assert not lk.fit([0.0], lk.custom(log_likelihood, vectorized=True), prior=prior).converged
