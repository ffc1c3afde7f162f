"""The families of one column of numbers, exact and censored."""

import numpy as np
import pytest
from scipy import optimize, stats

import likely as lk

R_NAMES = {"sd": "std", "meanlog": "log_mean", "sdlog": "log_std", "lambda": "rate", "mu": "mean"}


def test_every_reference_fit_is_matched(shared, references):
    checked = 0
    for name, methods in references.items():
        for method, reference in methods.items():
            kind, _, family = method.partition("_")
            if kind not in ("fit", "censored"):
                continue
            path = shared / f"{name}.csv"
            data = path if kind == "fit" else lk.censored("left", "right", data=path)
            model = lk.fit(data, getattr(lk, family)())
            for key, estimate in reference["estimate"].items():
                error, ours = reference["se"][key], R_NAMES.get(key, key)
                assert model.parameters[ours] == pytest.approx(estimate, abs=error / 1e4)
                assert model.standard_errors[ours] == pytest.approx(error, rel=1e-4)
            assert model.log_likelihood == pytest.approx(reference["loglik"], abs=1e-8)
            assert model.rows == reference["n"]
            checked += 1
    assert checked == 20


@pytest.mark.parametrize(
    "family", ["gamma", "weibull", "beta", "normal", "lognormal", "laplace", "uniform", "student_t"]
)
def test_constant_data_are_refused(family):
    with pytest.raises(lk.DataError, match=r"All values are equal.*0\.7"):
        lk.fit([0.7] * 7, getattr(lk, family)())


def test_a_very_large_weibull_shape():
    model = lk.fit([4990, 4997, 5001, 5003, 5006, 5008], lk.weibull())
    assert model.parameters == pytest.approx(
        {"shape": 1082.794902835, "scale": 5003.6083428}, rel=1e-8
    )
    assert model.log_likelihood == pytest.approx(-18.78912146)


def test_underdispersed_counts_give_the_poisson_limit():
    model = lk.fit([3, 4, 4, 5, 4, 3, 5, 4], lk.negative_binomial())
    assert model.parameters == {"size": np.inf, "mean": 4}
    assert model.log_likelihood == pytest.approx(-13.509298189575)
    assert "Poisson limit" in str(model)
    low, high = model.intervals()["size"]
    assert 0 < low < high == np.inf


def test_light_tails_give_the_normal_limit():
    x = np.linspace(0, 1, 50)
    model = lk.fit(x, lk.student_t())
    assert model.parameters == pytest.approx({"df": np.inf, "location": 0.5, "scale": x.std()})
    assert "normal limit" in str(model)


def test_values_that_end_abruptly_give_the_uniform_limit():
    model = lk.fit(np.sqrt(np.linspace(0.01, 4, 50)), lk.generalized_pareto())
    assert model.parameters == {"shape": -1, "scale": 2}


def test_mostly_tied_values_have_no_student_fit():
    with pytest.raises(lk.DataError, match=r"collapses onto the value 7.*tied"):
        lk.fit([7] * 8 + [2, 40], lk.student_t())


@pytest.mark.parametrize(
    ("family", "peer", "fixed", "shapes"),
    [
        (lk.weibull(), stats.weibull_min, {"floc": 0}, [(0.05,), (0.7,), (60,)]),
        (lk.gamma(), stats.gamma, {"floc": 0}, [(0.02,), (3,), (1e5,)]),
        (lk.beta(), stats.beta, {"floc": 0, "fscale": 1}, [(0.3, 0.4), (200, 3), (1, 1e5)]),
        (lk.student_t(), stats.t, {}, [(0.5,), (3,), (40,)]),
        (lk.generalized_pareto(), stats.genpareto, {"floc": 0}, [(-0.4,), (0,), (2,)]),
        (lk.laplace(), stats.laplace, {}, [()]),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
@pytest.mark.parametrize("rows", [30, 2001])
def test_the_likelihood_is_at_least_scipys_in_any_units(family, peer, fixed, shapes, rows):
    for shape in shapes:
        x = peer.rvs(*shape, size=rows, random_state=rows)
        model = lk.fit(x, family)
        theirs = peer.logpdf(x, *peer.fit(x, **fixed)).sum()
        assert model.log_likelihood >= theirs - 1e-10 * abs(theirs)  # SciPy's rounding at 1e5
        for unit in () if family == lk.beta() else (1e-100, 1e100):
            moved = lk.fit(x * unit, family).log_likelihood + rows * np.log(unit)
            assert moved == pytest.approx(model.log_likelihood, abs=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_median_of_many_values_is_exact(weighted):
    rng = np.random.default_rng(0)
    x, weights = rng.exponential(size=400_000), rng.integers(1, 4, 400_000) if weighted else None
    found = lk.fit(x, lk.laplace(), weights=weights).parameters["location"]
    assert found == pytest.approx(np.median(np.repeat(x, weights) if weighted else x), rel=1e-15)


@pytest.mark.parametrize(
    ("family", "free"),
    [
        (lk.gamma(rate=2), "shape"),
        (lk.beta(a=3), "b"),
        (lk.weibull(scale=0.4), "shape"),
        (lk.student_t(location=0, scale=0.1), "df"),
        (lk.lognormal(log_mean=0), "log_std"),
        (lk.generalized_pareto(shape=-0.3), "scale"),
    ],
    ids=str,
)
def test_a_fixed_parameter_stays_and_the_other_is_best(family, free):
    x = lk.Beta(2, 5).sample(100, seed=0)
    model = lk.fit(x, family)
    assert {name: model.parameters[name] for name in family.fixed} == family.fixed
    for factor in (0.999, 1.001):
        nudged = model.parameters | {free: model.parameters[free] * factor}
        assert family.kind(**nudged).to_scipy().logpdf(x).sum() < model.log_likelihood


@pytest.mark.parametrize(
    ("family", "truth"),
    [
        (lk.weibull(), lk.Weibull(1.5, 10)),
        (lk.gamma(), lk.Gamma(3, 0.3)),
        (lk.exponential(), lk.Exponential(0.1)),
        (lk.student_t(), lk.StudentT(3, 10, 3)),
        (lk.generalized_pareto(), lk.GeneralizedPareto(0.2, 8)),
        (lk.laplace(), lk.Laplace(10, 3)),
        (lk.normal(), lk.Normal(10, 4)),
    ],
    ids=str,
)
def test_censored_and_truncated_rows_maximise_their_likelihood(family, truth):
    rng = np.random.default_rng(0)
    x, entry = truth.sample(500, rng), rng.uniform(0, 4, 500)
    x, entry = x[x > entry], entry[x > entry]
    lower, upper = x.copy(), x.copy()
    lower[::3], upper[::3] = np.maximum(np.floor(x[::3]), entry[::3]), np.ceil(x[::3])
    lower[x > 15], upper[x > 15] = 15, np.inf

    def depth(values):
        peer, exact = type(truth)(*abs(values)).to_scipy(), lower == upper
        between = np.log(peer.sf(lower[~exact]) - peer.sf(upper[~exact])).sum()
        return peer.logsf(entry).sum() - peer.logpdf(lower[exact]).sum() - between

    model = lk.fit(lk.censored(lower, upper, truncated_below=entry), family)
    best = optimize.minimize(depth, list(truth.parameters.values()), method="Nelder-Mead")
    assert model.log_likelihood == pytest.approx(-depth(np.array(list(model.parameters.values()))))
    assert model.log_likelihood >= -best.fun - 1e-6
    for name, (low, high) in model.intervals(0.999).items():
        assert low < truth.parameters[name] < high


def test_a_censored_uniform_reaches_past_the_censoring():
    data = lk.censored([1, 2, 3, 4], observed=[1, 1, 1, 0])
    # The likelihood (b - 4) / b⁴ peaks at 16 / 3.
    assert lk.fit(data, lk.uniform(low=0)).parameters["high"] == pytest.approx(16 / 3, rel=1e-6)


def test_right_censoring_keeps_the_exponentials_prior_conjugate():
    data = lk.censored([2, 3, 5], observed=[True, True, False], truncated_below=1)
    assert lk.fit(data, lk.exponential(), prior=lk.Gamma(1, 1)).posterior == lk.Gamma(3, 8)


def test_exact_and_censored_rows_update_each_other():
    x = lk.LogNormal(1, 0.5).sample(4000, seed=0)
    late = lk.censored(np.minimum(x[2000:], 4), observed=x[2000:] < 4)
    seen = (x < 4) | (np.arange(4000) < 2000)
    whole = lk.fit(lk.censored(np.where(seen, x, 4), observed=seen), lk.lognormal())
    for model in (
        lk.fit(x[:2000], lk.lognormal()).update(late),
        lk.fit(late, lk.lognormal()).update(x[:2000]),
    ):
        assert model.parameters == pytest.approx(whole.parameters, abs=1e-3)


def test_the_interval_of_a_quantile_is_the_delta_methods():
    model = lk.fit(lk.Normal(10, 2).sample(5000, seed=0), lk.normal())
    mean, std = model.parameters.values()
    z = stats.norm.ppf(0.1)
    expected = stats.norm.interval(0.95, mean + z * std, std * np.sqrt((1 + z * z / 2) / 5000))
    assert model.interval_of(lambda d: d.quantile(0.1)) == pytest.approx(expected, abs=1e-3)
    low, high = lk.fit([1, 2, 4], lk.normal()).interval_of(lambda d: d.sf(8))
    assert 0 < low < high < 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: lk.fit([1, -2, 3], lk.gamma()),
            "has -2 in row 1, but lk.gamma.. needs values above 0",
        ),
        (lambda: lk.fit([1, 0, 3], lk.weibull()), "has 0 in row 1"),
        (lambda: lk.fit([0.5, 1], lk.beta()), "has 1 in row 1.*between 0 and 1"),
        (lambda: lk.fit([1, 2.5], lk.mixture(lk.poisson())), "has 2.5 in row 1.*whole counts"),
        (lambda: lk.fit([1, 7], lk.uniform(high=5)), "has 7 in row 1"),
        (lambda: lk.fit([1, 2], lk.gamma()).update([-1]), "has -1 in row 0"),
        (lambda: lk.fit({"a": [1, 2], "b": [2, 3]}, lk.gamma()), "one column.*columns="),
        (lambda: lk.fit([1, 2], lk.gamma(), prior=lk.Gamma(1, 1)), "cannot take a prior"),
        (lambda: lk.fit([1, 2], lk.poisson(), prior=lk.Beta(1, 1)), "must be a Gamma.*not a Beta"),
        (lambda: lk.fit([1, 2], lk.poisson(), method="ml", prior=lk.Gamma(1, 1)), "uses no prior"),
        (lambda: lk.fit([1, 2], lk.gamma(), max_iterations=3), "takes no max_iterations"),
        (lambda: lk.weibull(shape=-1), "shape must be"),
        (
            lambda: lk.fit(lk.censored([1, 2], observed=[0, 0]), lk.weibull()),
            "censored on the right",
        ),
        (lambda: lk.fit(lk.censored([1, 5], [2, 4]), lk.weibull()), "row 1.*lower bound is above"),
        (lambda: lk.fit(lk.censored([1, 2], [4, 5]), lk.normal()), "within every row's bounds"),
        (lambda: lk.fit(lk.censored([1, 5], truncated_below=2), lk.gamma()), "row 0.*truncation"),
        (lambda: lk.fit(lk.censored([1, 5], observed=[1, 0]), lk.poisson()), "cannot fit censored"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(lk.DataError, match=message):
        call()
