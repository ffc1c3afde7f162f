"""A regression with a dict of priors."""

import pickle

import numpy as np
import pytest
import scipy

import likely as lk

RNG = np.random.default_rng(0)
X, ARM = RNG.normal(5, 1, 20), np.array(["b", "a"] * 10)
ROWS = {"x": X, "arm": ARM, "y": 1 + 2 * X - (ARM == "b") + RNG.normal(0, 0.5, 20)}
DESIGN = np.c_[np.ones(20), X, ARM == "b"]
PRIOR = {**dict.fromkeys(["intercept", "x", "arm"], lk.Normal(0, 3)), "scale": lk.Delta(0.5)}


def test_a_known_scale_gives_the_normal_posterior_and_prediction(tmp_path):
    first, rest = ({k: v[part] for k, v in ROWS.items()} for part in (slice(8), slice(8, None)))
    lk.fit(first, lk.regression("y"), prior=PRIOR).save(tmp_path / "m")
    model = pickle.loads(pickle.dumps(lk.load(tmp_path / "m").update(rest)))
    covariance = np.linalg.inv(DESIGN.T @ DESIGN / 0.25 + np.eye(3) / 9)
    mean = covariance @ DESIGN.T @ ROWS["y"] / 0.25
    assert list(model.parameters) == ["intercept", "x", "arm[b]", "scale"]
    assert all(abs([*model.parameters.values()][:3] - mean) < 0.1 * covariance.diagonal() ** 0.5)
    evidence = scipy.stats.multivariate_normal(cov=9 * DESIGN @ DESIGN.T + 0.25 * np.eye(20))
    assert model.log_evidence == pytest.approx(evidence.logpdf(ROWS["y"]), abs=0.03)
    terms = np.array([1, 9, 1])
    exact = scipy.stats.norm(terms @ mean, (0.25 + terms @ covariance @ terms) ** 0.5)
    new, given = {"x": [9], "arm": ["b"], "y": [19]}, {"x": 9, "arm": "b"}
    found = model.predict(new, "y")
    assert [*found["lower"], *found["upper"]] == pytest.approx(exact.interval(0.9), abs=0.05)
    assert model.score(new)["log_density"] == pytest.approx(exact.logpdf(19), abs=0.1)
    assert model.distribution.logpdf(new) == pytest.approx(model.score(new)["log_density"])
    assert model.distribution.condition(given).marginal("y").std == pytest.approx(exact.std(), 0.03)
    assert model.sample(4000, given, seed=0)["y"].std() == pytest.approx(exact.std(), rel=0.05)
    assert model.impute(new | {"y": [None]})["y"] == pytest.approx(exact.mean(), abs=0.05)
    assert model.impute(new | {"x": [None], "y": [10]})["x"] == pytest.approx(5, abs=0.2)
    assert np.isfinite(model.impute(new | {"x": [None]}, draw=True, seed=0)["x"]).all()
    assert model.interval_of(lambda line: line.parameters["x"]) == pytest.approx(
        model.intervals()["x"], abs=0.01
    )
    with pytest.raises(lk.DataError, match="no coefficient for 'c'"):
        model.update(new | {"arm": ["c"]})


def test_student_noise_takes_priors_and_resists_an_outlier():
    rows = ROWS | {"y": np.r_[ROWS["y"][:-2], None, 90]}
    prior = PRIOR | {"scale": lk.LogNormal(0, 1), "df": lk.Gamma(2, 0.1)}
    for method in ("map", "bayes"):
        model = lk.fit(rows, lk.regression("y", loss="student_t"), prior=prior, method=method)
        assert model.parameters["x"] == pytest.approx(2, abs=0.4)
        assert model.score(rows, level=0.02)["outlier"].tolist() == [False] * 19 + [True]
        assert np.isfinite(model.predict({"x": [None], "arm": ["a"]}, "y")["upper"]).all()
        assert "1 row left out" in str(model)


def test_a_loss_that_is_no_likelihood_takes_no_prior():
    with pytest.raises(lk.DataError, match="cannot take a prior"):
        lk.fit(ROWS, lk.regression("y", loss="huber"), prior=PRIOR)
