"""Any prior on the built-in families, and SciPy's families."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy

import likely as lk

POSITIVE, REAL = lk.LogNormal(0.5, 1), lk.Normal(0, 5)
WEIBULL = {"shape": lk.Gamma(2, 1), "scale": lk.LogNormal(1, 1)}
CASES = [
    (lk.normal(), lk.Normal(3, 2), {"mean": REAL, "std": POSITIVE}),
    (lk.lognormal(log_std=0.5), lk.LogNormal(1, 0.5), {"log_mean": lk.Laplace(0, 3)}),
    (lk.exponential(), lk.Exponential(0.3), {"rate": POSITIVE}),
    (lk.gamma(), lk.Gamma(2.5, 4), {"shape": POSITIVE, "rate": POSITIVE}),
    (lk.beta(), lk.Beta(2, 5), {"a": POSITIVE, "b": POSITIVE}),
    (lk.laplace(), lk.Laplace(1, 2), {"location": REAL, "scale": POSITIVE}),
    (lk.uniform(), lk.Uniform(-1, 3), {"low": REAL, "high": REAL}),
    (lk.weibull(), lk.Weibull(1.7, 4), WEIBULL),
    (lk.student_t(df=4), lk.StudentT(4, 1, 2), {"location": REAL, "scale": POSITIVE}),
    (
        lk.generalized_pareto(),
        lk.GeneralizedPareto(0.2, 3),
        {"shape": lk.Normal(0, 0.3), "scale": POSITIVE},
    ),
    (lk.bernoulli(), lk.Bernoulli(0.3), {"p": lk.Uniform(0.1, 0.9)}),
    (lk.binomial(12), lk.Binomial(12, 0.4), {"p": lk.Uniform(0.1, 0.9)}),
    (lk.poisson(), lk.Poisson(4), {"rate": POSITIVE}),
    (lk.negative_binomial(), lk.NegativeBinomial(3, 6), {"size": POSITIVE, "mean": POSITIVE}),
]
each_case = pytest.mark.parametrize(
    ("family", "truth", "prior"), CASES, ids=[str(c[0]) for c in CASES]
)


@each_case
def test_the_posterior_and_the_prediction_match_a_grid(family, truth, prior):
    rows = truth.sample(30, seed=1)
    model = lk.fit(rows, family, prior=prior)
    axes = []
    for name, own in prior.items():
        drawn = model.posterior.values[name]
        low, high = np.clip([drawn.min(), drawn.max()], *own.support)
        axes.append(np.linspace(low, high, 151)[:-1] + (high - low) / 300)
    grid = {name: own.ravel() for name, own in zip(prior, np.meshgrid(*axes), strict=True)}
    at = type(truth)(**truth.parameters | grid)
    mass = np.exp(
        at.logpdf(rows[:, None]).sum(axis=0) + sum(prior[k].logpdf(grid[k]) for k in grid)
    )
    cell = np.prod([axis[1] - axis[0] for axis in axes])
    assert model.log_evidence == pytest.approx(np.log(mass.sum() * cell), abs=0.1)
    for name, own in grid.items():
        assert (
            abs(model.parameters[name] - mass @ own / mass.sum())
            < 0.1 * model.standard_errors[name]
        )
    expected = at.pdf(rows[:5, None]) @ mass / mass.sum()
    np.testing.assert_allclose(model.distribution.pdf(rows[:5]), expected, rtol=0.03)


@each_case
def test_many_rows_have_the_distributions_own_likelihood(family, truth, prior):
    rows = truth.sample(1200, seed=2)
    model = lk.fit(rows, family, prior=prior, method="map")
    assert model.log_likelihood == pytest.approx(model.distribution.logpdf(rows).sum())
    assert 0 <= lk.fit(rows, family).log_likelihood - model.log_likelihood + 1e-6 < 0.5


def test_a_conjugate_prior_in_a_dict_keeps_its_exact_path():
    assert lk.fit([1, 1, 0], lk.bernoulli(), prior={"p": lk.Beta(2, 2)}).posterior == lk.Beta(4, 3)
    model = lk.fit(
        lk.censored([2, 3], observed=[1, 0]), lk.exponential(), prior={"rate": lk.Gamma(1, 1)}
    )
    assert (model.posterior, model.log_evidence_error) == (lk.Gamma(2, 6), 0)


def test_a_conjugate_prior_is_sampled_where_censoring_breaks_it():
    model = lk.fit(lk.censored([1, 0], [2, 3]), lk.exponential(), prior=lk.Gamma(1, 1))
    # The integral of exp(-r) (exp(-r) - exp(-2r)) (1 - exp(-3r)).
    assert model.log_evidence == pytest.approx(np.log(1 / 2 - 1 / 3 - 1 / 5 + 1 / 6), abs=0.03)
    rows = lk.censored([1, 2, 6], observed=[1, 1, 1])
    model = lk.fit(rows, lk.normal(), prior=lk.NormalInverseGamma(0, 1, 2, 1))
    assert model.distribution.logpdf(10) == pytest.approx(-6.19660884561, abs=0.1)
    assert model.posterior.marginal("variance").mean == pytest.approx(4.55, rel=0.05)


def test_features_compose_on_a_censored_weibull(tmp_path, monkeypatch):
    times = lk.Weibull(1.7, 4).sample(40, seed=3)
    seen, weights = times < 5, np.arange(40) % 3
    times = np.minimum(times, 5)
    model = lk.fit(lk.censored(times, observed=seen), lk.weibull(), prior=WEIBULL, weights=weights)
    copies = np.repeat(times, weights)
    monkeypatch.setenv("LIKELY_THREADS", "1")
    again = lk.fit(lk.censored(times, observed=seen), lk.weibull(), prior=WEIBULL, weights=weights)
    assert again.posterior == model.posterior
    pieces = lk.batches(lambda: iter([copies[copies < 5], [None]]))
    first = lk.fit(pieces, lk.weibull(), prior=WEIBULL)
    first.save(tmp_path / "m", rows=True)
    late = copies[copies == 5]
    updated = lk.load(tmp_path / "m").update(lk.censored(late, np.full(len(late), np.inf)))
    assert updated.log_evidence == pytest.approx(model.log_evidence, abs=0.03)
    assert updated.parameters == pytest.approx(model.parameters, rel=0.02)
    assert pickle.loads(pickle.dumps(model)).intervals() == model.intervals()
    low, high = model.interval_of(lambda d: d.quantile(0.1))
    assert low < model.distribution.quantile(0.1) < high
    assert model.impute([None, 1]) == pytest.approx([model.distribution.mean, 1])
    assert model.impute([None, 1], draw=True, seed=0)[0] > 0
    np.testing.assert_allclose(model.score(times)["log_density"], model.distribution.logpdf(times))
    assert model.predict([1.0], 0)["upper"] == pytest.approx(model.distribution.quantile(0.95))
    assert model.sample(4000, seed=0)["x0"].mean() == pytest.approx(
        model.distribution.mean, rel=0.05
    )


def test_side_values_reach_the_likelihood_and_the_questions():
    rows = {"events": [2, 7, 30], "years": [1, 2, 9]}
    exact = lk.fit(rows, lk.poisson("years"), prior=lk.Gamma(1, 0.5))
    model = lk.fit(rows, lk.poisson("years"), prior={"rate": lk.Exponential(0.5)})
    assert model.update(rows).log_evidence == pytest.approx(
        exact.update(rows).log_evidence, abs=0.03
    )
    np.testing.assert_allclose(*(m.score(rows)["log_density"] for m in (model, exact)), atol=0.02)


def test_a_normal_of_several_columns_takes_priors_and_empty_cells():
    rows = lk.MultivariateNormal([1, 2], [[2, 0.6], [0.6, 1]]).sample(25, seed=0)
    prior = lk.NormalInverseWishart([0, 0], 1, 5, np.eye(2))
    exact = lk.fit(rows, lk.normal(), prior=prior)
    model = lk.fit(rows, lk.normal(), prior={("mean", "covariance"): prior})
    assert model.log_evidence == pytest.approx(exact.log_evidence, abs=0.05)
    np.testing.assert_allclose(
        model.distribution.logpdf(rows), exact.distribution.logpdf(rows), atol=0.05
    )
    rows[:5, 0] = np.nan
    prior = {"mean": lk.Normal([0, 0], 9), "covariance": lk.Gamma([2, 2], 1)}
    model = lk.fit(rows, lk.normal("diagonal"), prior=prior, method="map")
    assert model.log_likelihood == pytest.approx(model.distribution.logpdf(rows).sum())


def test_a_prior_is_cut_to_its_parameters_range():
    cut = lk.fit([1, 2, 6], lk.weibull(scale=3), prior={"shape": lk.Normal(1, 2)})
    same = lk.fit([1, 2, 6], lk.weibull(scale=3), prior={"shape": lk.Normal(1, 2).truncate(0)})
    assert cut.log_evidence == same.log_evidence
    assert (cut.posterior.marginal("scale").mean, cut.standard_errors["scale"]) == (3, 0)


@pytest.mark.parametrize(
    ("family", "prior", "message"),
    [
        (lk.weibull(), {"shape": POSITIVE}, "lacks 'scale'"),
        (lk.weibull(), {"shap": POSITIVE}, "Did you mean 'shape'"),
        (lk.weibull(shape=2), WEIBULL, "is fixed"),
        (lk.weibull(), POSITIVE, r"Give prior=\{'shape'"),
        (lk.weibull(), WEIBULL | {"shape": lk.Uniform(-2, -1)}, "no probability"),
        (lk.weibull(), WEIBULL | {"shape": lk.Dirichlet([1, 1])}, "of one number"),
        (lk.beta(), {"a": POSITIVE, "b": POSITIVE}, "row 0"),
        (lk.uniform(low=0), {"high": lk.Uniform(0, 5)}, "minus infinity .* high="),
    ],
)
def test_priors_that_do_not_suit_are_refused(family, prior, message):
    with pytest.raises(lk.DataError, match=message):
        lk.fit([1, 2, 6], family, prior=prior)


def test_the_command_line_takes_a_dict_of_priors(penguins):
    prior = "{'shape': Gamma(2, 0.2), 'scale': LogNormal(8, 1)}"
    arguments = ["fit", penguins, "--columns", "body_mass_g", "--family", "weibull", "--json"]
    ran = subprocess.run(
        [sys.executable, "-m", "likely", *arguments, "--prior", prior],
        capture_output=True,
        check=True,
    )
    facts = json.loads(ran.stdout)
    best = lk.fit(penguins, lk.weibull(), columns="body_mass_g").parameters
    assert facts["parameters"] == pytest.approx(best, rel=0.01)
    assert facts["effective_size"] > 3000


@pytest.mark.parametrize(
    ("name", "shapes", "fixed"),
    [
        ("gumbel_r", (), {}),
        ("genextreme", (-0.2,), {}),
        ("fisk", (3,), {"loc": 0}),
        ("skewnorm", (3,), {}),
    ],
)
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_scipy_family_fits_at_least_as_well_as_scipy_in_any_units(name, shapes, fixed, unit):
    source = getattr(scipy.stats, name)
    rows = source.rvs(*shapes, size=100, random_state=0)
    theirs = source.fit(rows, **{f"f{key}": value for key, value in fixed.items()})
    model = lk.fit(rows * unit, lk.from_scipy(source, **fixed))
    gain = model.log_likelihood + 100 * np.log(unit) - source.logpdf(rows, *theirs).sum()
    assert -1e-8 < gain < 1e-3


def test_a_scipy_family_is_its_built_in_twin(tmp_path):
    times = lk.Weibull(1.7, 4).sample(40, seed=3)
    rows = lk.censored(np.minimum(times, 5), observed=times < 5)
    family = lk.from_scipy("weibull_min", loc=0)
    model, twin = lk.fit(rows, family), lk.fit(rows, lk.weibull())
    assert model.standard_errors["c"] == pytest.approx(twin.standard_errors["shape"], rel=1e-3)
    model.save(tmp_path / "m", rows=True)
    loaded = pickle.loads(pickle.dumps(lk.load(tmp_path / "m")))
    assert loaded.update(rows).bic == pytest.approx(twin.update(rows).bic, abs=0.01)
    np.testing.assert_allclose(
        *(m.score(times)["tail_probability"] for m in (loaded, twin)), rtol=1e-3
    )
    model = lk.fit(rows, family, prior={"c": WEIBULL["shape"], "scale": WEIBULL["scale"]})
    twin = lk.fit(rows, lk.weibull(), prior=WEIBULL)
    assert model.log_evidence == pytest.approx(twin.log_evidence, abs=0.03)
    assert model.distribution.sf(6) == pytest.approx(twin.distribution.sf(6), rel=0.03)


def test_a_discrete_scipy_family_is_fitted():
    model = lk.fit([1, 2, 6, 3], lk.from_scipy(scipy.stats.geom))
    assert model.parameters == {"p": pytest.approx(1 / 3), "loc": 0}
    assert "from_scipy('geom', loc=0)" in str(model)
    with pytest.raises(lk.DataError, match="must be whole"):
        lk.fit([1, 2], lk.from_scipy("binom"))


def test_a_users_own_scipy_family_is_given_again_on_loading(tmp_path):
    class Falling(scipy.stats.rv_continuous):
        def _pdf(self, x, k):
            return k * np.exp(-k * x)

    family = lk.from_scipy(Falling(a=0, name="falling"), loc=0, scale=1)
    lk.fit([1, 2, 6], family).save(tmp_path / "m", rows=True)
    assert "falling" in str(lk.load(tmp_path / "m"))
    assert lk.load(tmp_path / "m", family=family).update([7]).parameters["k"] == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("family", "fixed", "message"),
    [
        ("gumbel", {}, "Did you mean"),
        (scipy.stats.norm(), {}, "no brackets"),
        ("norm", {"df": 1}, "'df'"),
    ],
)
def test_what_is_no_scipy_family_is_refused(family, fixed, message):
    with pytest.raises(lk.DataError, match=message):
        lk.from_scipy(family, **fixed)


def test_rounding_does_not_change_a_sampled_posteriors_draws():
    """Another processor rounds differently, as another order of the rows does."""
    values, prior = lk.Gamma(3, 1).sample(60, seed=0), {"shape": lk.Gamma(2, 1)}
    prior["rate"] = prior["shape"]
    first, *others = (
        lk.fit(np.roll(values, shift), lk.gamma(), prior=prior).sample(20, seed=0)["x0"]
        for shift in range(8)
    )
    np.testing.assert_allclose(others, [first] * 7, rtol=1e-5)
