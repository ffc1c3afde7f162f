"""The sampler, on posteriors that are known exactly."""

import numpy as np
import pytest
import scipy

import likely as lk

LOG_ROOT = np.log(2 * np.pi) / 2


def of_density(function, prior, seed=0):
    """The fit of a vectorised log-likelihood that needs no data."""
    family = lk.custom(lambda _, **values: function(**values), vectorized=True)
    return lk.fit([0.0], family, prior=prior, seed=seed)


def assert_recovers(found, means, stds):
    assert np.all(abs(found.mean - means) < 0.1 * stds)
    np.testing.assert_allclose(found.std, stds, rtol=0.1)


def in_pieces(rows, family, prior, pieces):
    first, *rest = np.array_split(rows, pieces)
    model = lk.fit(first, family, prior=prior)
    for piece in rest:
        model = model.update(piece)
    return model


@pytest.mark.parametrize("pieces", [1, 10])
@pytest.mark.parametrize("size", [1, 3, 10])
def test_a_linear_model_has_its_exact_posterior_and_evidence(size, pieces):
    rng = np.random.default_rng(size)
    x = rng.normal(size=(60, size)) + rng.normal(size=(60, 1))
    y = x @ rng.normal(size=size) + rng.normal(size=60)

    def log_likelihood(rows, slopes):
        return -((rows[:, -1] - slopes @ rows[:, :-1].T) ** 2) / 2 - LOG_ROOT

    prior = {"slopes": lk.Normal(np.zeros(size), 3)}
    model = in_pieces(np.c_[x, y], lk.custom(log_likelihood, vectorized=True), prior, pieces)
    covariance = np.linalg.inv(x.T @ x + np.eye(size) / 9)
    assert_recovers(
        model.posterior.marginal("slopes"), covariance @ x.T @ y, covariance.diagonal() ** 0.5
    )
    evidence = scipy.stats.multivariate_normal(cov=9 * x @ x.T + np.eye(60)).logpdf(y)
    assert abs(model.log_evidence - evidence) < min(0.15, 5 * model.log_evidence_error)
    assert model.effective_size > 3000
    assert "Laplace" in str(model)


@pytest.mark.parametrize("pieces", [1, 10])
def test_skewed_shares_have_their_dirichlet_posterior(pieces):
    rows = np.array([0, 5, 1, 2, 5, 5, 2, 5, 1, 2, 5, 5])
    family = lk.custom(lambda rows, shares: np.log(shares[:, rows]), vectorized=True)
    model = in_pieces(rows, family, {"shares": lk.Dirichlet([0.5] * 7)}, pieces)
    counts = 0.5 + np.bincount(rows, minlength=7)
    exact, log_gamma = scipy.stats.dirichlet(counts), scipy.special.gammaln
    assert_recovers(model.posterior.marginal("shares"), exact.mean(), exact.var() ** 0.5)
    evidence = (log_gamma(counts) - log_gamma(0.5)).sum() - log_gamma(15.5) + log_gamma(3.5)
    assert model.log_evidence == pytest.approx(evidence, abs=0.15)


@pytest.mark.parametrize(
    ("rows", "prior"),
    [([3, 4, 5, 1], lk.Gamma(0.001, 0.001)), ([3000] * 50, lk.Gamma(20, 10))],
    ids=["vague", "in conflict"],
)
def test_an_awkward_prior_still_gives_the_exact_answer(rows, prior):
    family = lk.custom(lambda y, rate: lk.Poisson(rate[:, None]).logpdf(y), vectorized=True)
    model, exact = (
        lk.fit(rows, family, prior={"rate": prior}),
        lk.fit(rows, lk.poisson(), prior=prior),
    )
    assert_recovers(model.posterior.marginal("rate"), exact.posterior.mean, exact.posterior.std)
    assert model.log_evidence == pytest.approx(exact.log_evidence, abs=0.15)


@pytest.mark.parametrize(("size", "width"), [(1, 0.5), (2, 0.05), (5, 0.2)])
def test_two_separate_modes_keep_their_shares(size, width):
    def log_likelihood(x):
        broad, narrow = lk.Normal(-4, 0.5).logpdf(x), lk.Normal(4, width).logpdf(x)
        return np.logaddexp(np.log(0.7) + broad.sum(axis=1), np.log(0.3) + narrow.sum(axis=1))

    model = of_density(log_likelihood, {"x": lk.Uniform(np.full(size, -10), 10)})
    assert model.posterior.probability(lambda p: p["x"][0] > 0) == pytest.approx(0.3, abs=0.05)
    assert model.log_evidence == pytest.approx(-size * np.log(20), abs=0.15)
    assert "tempering" in str(model)


def test_an_update_revives_a_mode_that_earlier_rows_had_ruled_out():
    def log_likelihood(rows, x):
        return lk.Normal(x[:, None] ** 2, 0.5).logpdf(9) + rows * np.sign(x[:, None])

    model = lk.fit([15.0], lk.custom(log_likelihood, True), prior={"x": lk.Normal(0, 3)})
    assert model.posterior.marginal("x").cdf(0) < 1e-6
    assert model.update([-15.0]).posterior.marginal("x").cdf(0) == pytest.approx(0.5, abs=0.05)


def test_a_curved_ridge_is_followed_into_its_tails():
    prior = {"a": lk.Normal(0, 1.5), "b": lk.Uniform(-5, 95)}
    model = of_density(lambda a, b: lk.Normal(a * a, 0.1).logpdf(b), prior)
    assert_recovers(model.posterior.marginal("a"), 0, 1.5)
    assert_recovers(model.posterior.marginal("b"), 2.25, np.hypot(2.25 * 2**0.5, 0.1))
    assert model.log_evidence == pytest.approx(-np.log(100), abs=0.15)


def test_a_posterior_piled_against_a_bound_is_right():
    model = of_density(lambda p: 200 * np.log1p(-p), {"p": lk.Beta(0.5, 0.5)})
    exact = scipy.stats.beta(0.5, 200.5)
    assert_recovers(model.posterior.marginal("p"), exact.mean(), exact.std())
    assert model.log_evidence == pytest.approx(
        scipy.special.betaln(0.5, 200.5) - np.log(np.pi), abs=0.15
    )


def test_a_posterior_piled_against_a_wall_of_the_likelihood_is_right():
    model = lk.fit([3, 9, 4, 7, 7, 2, 1, 5], lk.uniform(low=0), prior={"high": lk.Uniform(0, 500)})
    exact = scipy.stats.pareto(7, scale=9)
    assert_recovers(model.posterior.marginal("high"), exact.mean(), exact.std())
    assert model.log_evidence == pytest.approx(np.log(9.0**-7 / 7 / 500), abs=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_a_spike_inside_a_broad_mode_keeps_its_share(seed):
    def log_likelihood(x):
        broad, narrow = lk.Normal(0, 1).logpdf(x), lk.Normal(1, 0.05).logpdf(x)
        mixed = np.logaddexp(np.log(0.7) + broad.sum(axis=1), np.log(0.3) + narrow.sum(axis=1))
        return mixed - prior.logpdf(x).sum(axis=1)

    prior = lk.Normal(np.zeros(3), 3)
    model = of_density(log_likelihood, {"x": prior}, seed)
    near = model.posterior.probability(lambda p: abs(p["x"] - 1).max() < 0.2)
    assert near == pytest.approx(0.3, abs=0.03)
    assert model.log_evidence == pytest.approx(0, abs=0.05)


def test_a_sampler_that_cannot_mix_says_so(monkeypatch):
    monkeypatch.setattr("likely.inference.sampling.posterior.EFFECTIVE", 500)
    monkeypatch.setattr("likely.inference.sampling.tempering._MOST_SPELLS", 1)
    monkeypatch.setattr("likely.inference.sampling.tempering._MOST_MOVES", 3)
    with pytest.warns(lk.ConvergenceWarning, match="The sampler failed"):
        model = of_density(
            lambda x: lk.Normal(2, 1e-5).logpdf(np.linalg.norm(x, axis=1)),
            {"x": lk.Normal(np.zeros(2), 2)},
        )
    assert not model.converged
    assert "failed" in str(model)


def test_calibration_of_a_censored_weibull_gives_uniform_ranks():
    prior, rng = {"shape": lk.Gamma(6, 3), "scale": lk.LogNormal(2, 0.5)}, np.random.default_rng(1)
    ranks = []
    for seed in range(60):
        truth = {name: one.sample(1, rng)[0] for name, one in prior.items()}
        times, ends = lk.Weibull(**truth).sample(25, rng), rng.uniform(2, 15, 25)
        rows = lk.censored(np.minimum(times, ends), observed=times < ends)
        posterior = lk.fit(rows, lk.weibull(), prior=prior, seed=seed).posterior
        ranks.append([posterior.marginal(name).cdf(truth[name]) for name in prior])
    assert min(scipy.stats.kstest(own, "uniform").pvalue for own in np.transpose(ranks)) > 0.01


@pytest.mark.parametrize(
    "prior",
    [
        lk.Poisson(4),
        lk.Normal(1e9, 1e-2),
        lk.Normal(0, 1).truncate(high=-2),
        lk.Binomial(5, 0.4) * 0.5,
        lk.Mixture([0.3, 0.7], [lk.Normal(-5, 0.1), lk.Normal(5, 1)]),
        lk.MultivariateNormal([1, 2], [[2, 1.2], [1.2, 1]]),
        lk.Multinomial(6, [0.2, 0.3, 0.5]),
        lk.Dirichlet({"a": 2, "b": 3, "c": 1}),
        lk.InverseWishart(14, [[2, 0.5], [0.5, 1]]),
    ],
    ids=lambda prior: prior._kind,
)
def test_a_flat_likelihood_gives_back_any_prior(prior):
    model = of_density(lambda x: np.zeros(len(x)), {"x": prior})
    std = prior.std if hasattr(prior, "std") else np.sqrt(prior.covariance.diagonal())
    assert_recovers(model.posterior.marginal("x"), prior.mean, std)
    assert model.log_evidence == pytest.approx(0, abs=0.05)
