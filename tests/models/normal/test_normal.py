import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

import likely as lk

NIST = ["numacc1", "numacc2", "numacc3", "numacc4", "lew", "michelso", "mavro"]
GAPPY = {"x": [1, 2, 3, 4, 5, 6], "y": [2, 3, 5, 6, None, None]}


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_means_and_deviations(shared, references, name):
    certified = references[f"nist_{name}"]["certified"]
    found = lk.fit(shared / f"nist_{name}.csv", lk.normal(unbiased=True)).distribution
    assert found.mean == pytest.approx(certified["mean"], rel=1e-14)
    # Rounding the decimal data to doubles already costs these digits.
    assert found.std == pytest.approx(
        certified["sd"], rel=1e-14 + 1e-16 * abs(found.mean / found.std)
    )


def test_multivariate_references(shared, references):
    cases = [
        (name, key) for name, own in references.items() for key in own if key.startswith("mvn")
    ]
    assert len(cases) == 9
    for name, key in cases:
        reference = references[name][key]
        rows = pd.read_csv(shared / f"{name}.csv")[reference["input"]]
        model = lk.fit(rows if key == "mvn_missing" else rows.dropna(), lk.normal())
        np.testing.assert_allclose(model.parameters["mean"], reference["mean"], rtol=1e-9)
        np.testing.assert_allclose(
            model.parameters["covariance"], reference["covariance"], rtol=1e-8
        )
        assert model.log_likelihood == pytest.approx(reference["loglik"], rel=1e-11)
        assert model.rows == reference["n"]


def test_small_integers_do_not_wrap():
    found = lk.fit(np.array([200, 250, 240, 210, 255], np.uint8), lk.normal()).distribution
    assert (found.mean, found.variance) == pytest.approx((231, 484))


def test_empty_cells_are_integrated_out():
    model = lk.fit(GAPPY, lk.normal())
    np.testing.assert_allclose(model.parameters["mean"], [3.5, 5.4], rtol=1e-9)
    expected = [[35 / 12, 49 / 12], [49 / 12, 173 / 30]]
    np.testing.assert_allclose(model.parameters["covariance"], expected, rtol=1e-9)
    assert model.log_likelihood == pytest.approx(-11.409245, abs=1e-6)
    np.testing.assert_allclose(model.impute(GAPPY)["y"], [2, 3, 5, 6, 7.5, 8.9])
    last = model.predict(GAPPY, "y", level=0.9)
    assert last["upper"][-1] == pytest.approx(8.9 + stats.norm.ppf(0.95) * 0.05**0.5)


def test_independent_columns_use_their_own_cells():
    diagonal = lk.fit(GAPPY, lk.normal("diagonal"))
    np.testing.assert_allclose(diagonal.parameters["covariance"], np.diag([35 / 12, 2.5]))
    np.testing.assert_allclose(diagonal.standard_errors["mean"] ** 2, [35 / 72, 2.5 / 4])
    isotropic = lk.fit(GAPPY, lk.normal("isotropic"))
    np.testing.assert_allclose(isotropic.parameters["covariance"], 2.75 * np.eye(2))
    assert isotropic.log_likelihood == pytest.approx(-5 * np.log(2 * np.pi * 2.75) - 5)


@pytest.mark.parametrize("empty", [0, 0.3])
def test_vector_standard_errors_match_the_scatter_of_fits(empty):
    rng, truth = np.random.default_rng(0), lk.MultivariateNormal([0, 5], [[1, 1.2], [1.2, 4]])
    models = []
    for _ in range(300):
        rows = truth.sample(200, rng)
        rows[rng.random(rows.shape) < empty] = np.nan
        models.append(lk.fit(rows, lk.normal()))
    for name in ("mean", "covariance"):
        scatter = np.std([model.parameters[name] for model in models], axis=0)
        stated = np.mean([model.standard_errors[name] for model in models], axis=0)
        np.testing.assert_allclose(stated, scatter, rtol=0.12)
    errors = np.concatenate([own.ravel() for own in models[0].standard_errors.values()])
    np.testing.assert_allclose(np.sqrt(models[0].parameter_covariance.diagonal()), errors)


@pytest.mark.parametrize("family", [lk.normal(), lk.student_t()])
@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    ("third", "message"),
    [
        (lambda a, b: 0 * a + 0.7, "All values are equal in column 'c'|'c' is constant"),
        (lambda a, b: a, "'c' duplicates 'a'"),
        (lambda a, b: 0.1 * a - 3 * b, "'c' is a linear function of 'a', 'b'"),
        (lambda a, b: a * np.nan, "every cell of column 'c' is empty"),
    ],
)
def test_a_degenerate_column_is_named(family, gaps, third, message):
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    rows = pd.DataFrame({"a": a, "b": b, "c": third(a, b)})
    rows.loc[:3, "b"] = np.nan if gaps else rows.loc[:3, "b"]
    with pytest.raises(lk.DataError, match=message):
        lk.fit(rows, family, columns=["a", "b", "c"])


def test_map_is_the_joint_mode():
    prior = lk.NormalInverseGamma(0, 1, 1, 1)
    found = lk.fit([1, 2, 6], lk.normal(), method="map", prior=prior).distribution
    assert (found.mean, found.variance) == pytest.approx((2.25, 2.84375))


def test_one_point_needs_a_prior():
    with pytest.raises(lk.DataError, match=r"only one value.*prior"):
        lk.fit([4.0], lk.normal())
    with pytest.raises(lk.DataError, match=r"improper.*prior="):
        lk.fit([4.0], lk.normal(), method="bayes")
    prior = lk.NormalInverseGamma(0, 1, 1, 1)
    assert lk.fit([4.0], lk.normal(), method="map", prior=prior).parameters["mean"] == 2
    assert lk.fit([4.0], lk.normal(), prior=prior).distribution.df == 3


def test_the_predictive_is_a_normalised_student_t():
    found = lk.fit([1, 2, 6], lk.normal(), prior=lk.NormalInverseGamma(0, 1, 2, 1)).distribution
    assert (found.df, found.location, found.scale**2) == pytest.approx((7, 2.25, 4.0625))
    assert found.logpdf(10) == pytest.approx(-6.19660884561)


def test_the_reference_prior_gives_students_interval():
    x = [4.1, 5.2, 3.9, 6.0, 5.5]
    model = lk.fit(x, lk.normal(), method="bayes")
    assert model.intervals(0.9)["mean"] == pytest.approx(
        stats.t.interval(0.9, 4, np.mean(x), stats.sem(x))
    )
    assert model.log_evidence is None


def test_a_known_std_takes_a_normal_prior():
    model = lk.fit([1, 2, 6], lk.normal(std=2), prior=lk.Normal(0, 2))
    assert (model.posterior.mean, model.posterior.std) == pytest.approx((2.25, 1))
    assert model.distribution.variance == pytest.approx(5)
    evidence = stats.multivariate_normal(np.zeros(3), 4 * np.eye(3) + 4).logpdf([1, 2, 6])
    assert model.log_evidence == pytest.approx(evidence)
    assert model.standard_errors == pytest.approx({"mean": 1, "std": 0})


def test_a_known_mean_takes_an_inverse_gamma_prior():
    model = lk.fit([1, 2, 6], lk.normal(mean=0), prior=lk.InverseGamma(2, 1))
    assert model.posterior == lk.InverseGamma(3.5, 21.5)
    root_mean = integrate.quad(lambda v: v**0.5 * stats.invgamma(3.5, scale=21.5).pdf(v), 0, np.inf)
    assert model.parameters["std"] == pytest.approx(root_mean[0])


def test_map_with_empty_cells_maximises_the_posterior():
    prior = lk.NormalInverseWishart([0, 0], 1, 4, np.eye(2))
    rows = np.array(list(GAPPY.values()), dtype=float).T

    def depth(v):
        root = np.array([[v[2], 0], [v[3], v[4]]])
        covariance = root @ root.T
        return -(
            stats.multivariate_normal(v[:2], covariance).logpdf([*rows[:4], [0, 0]]).sum()
            + stats.norm(v[0], abs(v[2])).logpdf(rows[4:, 0]).sum()
            + stats.invwishart(4, np.eye(2)).logpdf(covariance)
        )

    best = optimize.minimize(depth, [3, 4, 1, 1, 1]).x
    found = lk.fit(rows, lk.normal(), method="map", prior=prior).parameters
    np.testing.assert_allclose(found["mean"], best[:2], rtol=1e-5)
    assert found["covariance"][0, 1] == pytest.approx(best[2] * best[3], rel=1e-4)


@pytest.mark.parametrize("method", ["bayes", "map"])
def test_a_column_that_is_half_empty_is_as_uncertain_as_its_own_cells_make_it(method):
    rows = np.random.default_rng(0).normal(size=(400, 2))
    rows[:200, 1] = np.nan
    model, own = lk.fit(rows, lk.normal(), method=method), rows[200:, 1]
    errors = model.standard_errors
    assert errors["mean"] == pytest.approx([rows[:, 0].std() / 20, own.std() / 200**0.5], rel=0.04)
    assert errors["covariance"][1, 1] == pytest.approx(own.var() * (2 / 200) ** 0.5, rel=0.06)
    prior = lk.NormalInverseWishart([0, 0], 1, 4, np.eye(2))
    assert lk.fit(rows, lk.normal(), method=method, prior=prior).log_evidence is None


def test_the_posterior_with_empty_cells_is_near_the_sampled_one():
    rows = np.random.default_rng(1).normal(size=(100, 2)) @ [[1, 0.6], [0, 1]]
    rows[:50, 1], rows[-20:, 0] = np.nan, np.nan
    prior = lk.NormalInverseWishart([0, 0], 1, 4, np.eye(2))
    exact = lk.fit(rows, lk.normal(), prior={("mean", "covariance"): prior})
    first = lk.fit(rows[60:70], lk.normal(), prior=prior)
    updated = first.update(np.delete(rows, np.s_[60:70], axis=0))
    for model in (lk.fit(rows, lk.normal(), prior=prior), updated):
        for name, error in exact.standard_errors.items():
            assert (abs(model.parameters[name] - exact.parameters[name]) < error / 5).all()
            np.testing.assert_allclose(model.posterior.marginal(name).std, error, rtol=0.1)


@pytest.mark.parametrize("empty_first", [False, True])
@pytest.mark.parametrize("by", [None, 2])
def test_infinity_is_named_wherever_it_lies_among_several_columns(empty_first, by):
    rows = np.random.default_rng(0).normal(size=(300_000, 3))
    rows[:, 2] = rows[:, 2] > 0
    rows[0, 0], rows[-1, 1] = np.nan if empty_first else 0, -np.inf
    with pytest.raises(lk.DataError, match=r"'x1' is infinite in row 299,?999"):
        lk.fit(rows, lk.normal(), by=by)
    with pytest.raises(lk.DataError, match="'x1' is infinite in row 0"):
        lk.fit(rows[1:50], lk.normal(), by=by).update(rows[-1:])
