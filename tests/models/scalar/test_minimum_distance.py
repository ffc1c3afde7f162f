"""Fitting by the least Bhattacharyya distance."""

import numpy as np
import pytest

import likely as lk


def closest(x, family=None, **options):
    return lk.fit(x, family or lk.normal(), method="bhattacharyya", **options)


@pytest.mark.parametrize("count", [200, 5000])
@pytest.mark.parametrize(("centre", "spread"), [(30, 1), (1e3, 0), (0, 1e6), (1e200, 1e199)])
def test_a_normal_is_unmoved_by_a_tenth_of_gross_outliers(count, centre, spread):
    rng = np.random.default_rng(0)
    x = rng.normal(5, 2, count)
    found = closest(np.r_[x, rng.normal(centre, spread, count // 9)]).distribution
    assert (found.mean, found.std) == pytest.approx((x.mean(), x.std()), abs=2 / np.sqrt(count))


@pytest.mark.parametrize(
    ("family", "truth"),
    [
        (lk.normal(std=2), lk.Normal(3e8, 2)),
        (lk.lognormal(), lk.LogNormal(1, 2)),
        (lk.gamma(), lk.Gamma(0.3, 4e-9)),
        (lk.exponential(), lk.Exponential(3)),
        (lk.weibull(), lk.Weibull(1.7, 40)),
        (lk.beta(), lk.Beta(2, 5)),
        (lk.laplace(), lk.Laplace(1, 2)),
        (lk.student_t(), lk.StudentT(4, 10, 2)),
        (lk.generalized_pareto(), lk.GeneralizedPareto(0.2, 3)),
        (lk.poisson(), lk.Poisson(4)),
        (lk.bernoulli(), lk.Bernoulli(0.1)),
        (lk.binomial(12), lk.Binomial(12, 0.4)),
        (lk.negative_binomial(), lk.NegativeBinomial(3, 6)),
    ],
    ids=str,
)
def test_clean_data_give_nearly_the_maximum_likelihood_fit(family, truth):
    x = truth.sample(3000, seed=1)
    found, best = closest(x, family), lk.fit(x, family)
    for name, error in best.standard_errors.items():
        assert found.parameters[name] == pytest.approx(best.parameters[name], abs=1.5 * error)
        assert found.standard_errors[name] == pytest.approx(error, rel=0.3)


def test_a_uniform_ignores_values_far_outside_it():
    x = np.r_[lk.Uniform(2, 5).sample(2000, seed=2), [90] * 100]
    assert closest(x, lk.uniform()).parameters == pytest.approx({"low": 2, "high": 5}, abs=0.05)


def test_weights_rounding_and_saving_compose(tmp_path):
    x = np.round(lk.Normal(0.3, 1).sample(20_000, seed=3))
    values, counts = np.unique(x, return_counts=True)
    model = closest(values, weights=counts)
    assert model.parameters == closest([*x, None]).parameters
    assert model.parameters == pytest.approx({"mean": 0.3, "std": 1}, abs=0.02)
    model.save(tmp_path / "model")
    assert str(lk.load(tmp_path / "model")) == str(model)
    with pytest.raises(lk.DataError, match="cannot be updated"):
        model.update([1])


@pytest.mark.parametrize(
    ("data", "family", "options", "message"),
    [
        (np.eye(2), lk.normal(), {}, "one column"),
        ([1, 2], lk.mixture(), {}, "one column"),
        ([1, 1], lk.normal(), {}, "All values are equal"),
        ([1, -2], lk.gamma(), {}, "has -2 in row 1"),
        ([1, 2], lk.normal(), {"prior": lk.Normal(0, 1)}, "no prior"),
        (lk.censored([1, 2], [1, None]), lk.weibull(), {}, "censored"),
    ],
)
def test_what_cannot_work_is_refused(data, family, options, message):
    with pytest.raises(lk.DataError, match=message):
        closest(data, family, **options)
