"""A log-likelihood of the user's own."""

import pickle
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy

import likely as lk

TIME = np.linspace(0, 4, 30)
TABLE = {"time": TIME, "level": np.exp(-0.7 * TIME) + np.random.default_rng(0).normal(0, 0.1, 30)}
PRIOR = {"rate": lk.Gamma(2, 1), "noise": lk.LogNormal(-2, 1)}
VALUES = np.array([1.0, 2, 6, 3, 4])
BROAD = {"mean": lk.Normal(0, 5), "std": lk.LogNormal(0, 1)}


def decay(data, rate, noise):
    return lk.Normal(np.exp(-rate * data["time"]), noise).logpdf(data["level"])


def bell(x, mean, std):
    return -(((x - mean) / std) ** 2) / 2 - np.log(std * np.sqrt(2 * np.pi))


def bells(x, mean, std):
    return bell(x, mean[:, None], std[:, None])


FORMS = [
    lk.custom(bell),
    lk.custom(lambda x, mean, std: bell(x, mean, std).sum()),
    lk.custom(bells, vectorized=True),
    lk.custom(lambda x, mean, std: bells(x, mean, std).sum(axis=1), vectorized=True),
]


@pytest.fixture(scope="module")
def model():
    return lk.fit(TABLE, lk.custom(decay), prior=PRIOR)


def test_the_posterior_and_the_evidence_match_a_grid(model):
    rate, noise = np.meshgrid(np.linspace(0.3, 1.3, 300), np.linspace(0.03, 0.25, 300))
    logs = scipy.stats.norm(np.exp(-rate[..., None] * TIME), noise[..., None]).logpdf(
        TABLE["level"]
    )
    mass = np.exp(logs.sum(axis=2)) * PRIOR["rate"].pdf(rate) * PRIOR["noise"].pdf(noise)
    assert model.log_evidence == pytest.approx(np.log(mass.sum() * 0.22 / 299**2), abs=0.03)
    ends = np.interp([0.05, 0.95], mass.sum(axis=0).cumsum() / mass.sum(), rate[0])
    assert model.posterior.marginal("rate").interval(0.9) == pytest.approx(ends, abs=0.01)
    assert model.intervals(0.9)["rate"] == pytest.approx(ends, abs=0.01)
    assert model.interval_of(lambda p: 1 / p["rate"], 0.9) == pytest.approx(
        1 / ends[::-1], abs=0.02
    )
    assert model.log_likelihood == pytest.approx(decay(TABLE, **model.parameters).sum())
    assert "effective sample size" in str(model)


@pytest.mark.parametrize("family", FORMS)
def test_maximum_likelihood_is_the_normals_in_every_form(family):
    weights = [3, 1, 0, 2, 0.5]
    found = lk.fit(VALUES, family, prior=BROAD, method="ml", weights=weights)
    exact = lk.fit(VALUES, lk.normal(), weights=weights)
    assert found.parameters == pytest.approx(exact.parameters, rel=1e-5)
    assert found.standard_errors == pytest.approx(exact.standard_errors, rel=1e-3)
    assert found.intervals()["std"] == pytest.approx(exact.intervals()["std"], rel=1e-3)
    assert (found.bic, found.rows, found.log_evidence) == (pytest.approx(exact.bic), 4, None)


@pytest.mark.parametrize(("origin", "unit"), [(1e9, 1), (0, 1e-9), (-1e4, 1e7)])
def test_maximum_likelihood_needs_only_the_ranges_from_a_prior(origin, unit):
    found = lk.fit(origin + unit * VALUES, FORMS[2], prior=BROAD, method="ml")
    assert (found.parameters["mean"] - origin) / unit == pytest.approx(VALUES.mean(), rel=1e-4)
    assert found.parameters["std"] / unit == pytest.approx(VALUES.std(), rel=1e-4)


def test_map_is_the_mode_in_the_priors_own_variables():
    prior = lk.NormalInverseGamma(0, 1, 2, 1)
    family = lk.custom(lambda x, mean, variance: bell(x, mean, variance**0.5))
    found = lk.fit([1, 2, 6], family, prior=prior, method="map").parameters
    assert found == pytest.approx({"mean": 2.25, "variance": 11.375 / 5}, rel=1e-5)


def test_the_highest_of_many_peaks_is_found_unless_a_start_is_given():
    rows = {"t": TIME, "y": np.sin(11 * TIME)}
    family = lk.custom(lambda d, speed: -((d["y"] - np.sin(speed * d["t"])) ** 2) / 0.02)
    options = {"prior": {"speed": lk.Uniform(0, 20)}, "method": "ml"}
    assert lk.fit(rows, family, **options).parameters["speed"] == pytest.approx(11)
    assert lk.fit(rows, family, start={"speed": 3}, **options).parameters["speed"] < 6


def test_a_kink_and_an_edge_are_reached():
    family = lk.custom(lambda x, centre: -abs(x - centre))
    found = lk.fit(VALUES, family, prior={"centre": lk.Normal(0, 1)}, method="ml")
    assert found.parameters["centre"] == pytest.approx(3, abs=1e-5)
    assert 0.3 < found.standard_errors["centre"] < 2
    found = lk.fit(VALUES, family, prior={"centre": lk.Uniform(0, 1)}, method="ml")
    assert found.parameters["centre"] == pytest.approx(1, abs=1e-8)
    with pytest.raises(lk.DataError, match="on an edge"):
        found.intervals()


def test_a_search_that_is_cut_short_or_has_no_end_warns():
    with pytest.warns(lk.ConvergenceWarning):
        lk.fit(
            VALUES,
            FORMS[2],
            prior=BROAD,
            method="ml",
            start={"mean": 90, "std": 1},
            max_iterations=1,
        )
    with pytest.warns(lk.ConvergenceWarning):
        lk.fit([2, 2], FORMS[2], prior=BROAD | {"mean": lk.Delta(2)}, method="ml")


def test_a_likelihood_that_only_levels_off_has_not_converged():
    family = lk.custom(lambda x, slope: -np.logaddexp(0, -slope * x))
    with pytest.warns(lk.ConvergenceWarning):
        lk.fit(VALUES, family, prior={"slope": lk.Normal(0, 1)}, method="ml")


def test_parameters_that_the_rows_cannot_tell_apart_have_no_standard_errors():
    family = lk.custom(lambda x, a, b: -((x - a - b) ** 2))
    found = lk.fit(VALUES, family, prior=dict.fromkeys("ab", lk.Normal(0, 1)), method="ml")
    assert sum(found.parameters.values()) == pytest.approx(3.2)
    assert "no standard errors" in str(found)


@pytest.mark.parametrize("method", ["ml", "bayes"])
def test_a_line_through_timestamps_keeps_its_digits(method):
    rows = {"x": 1.7e9 + 100 * TIME, "y": TABLE["level"]}
    family = lk.custom(lambda d, a, b: bell(d["y"], a + b * d["x"], 0.1))
    found = lk.fit(
        rows, family, prior={"a": lk.Normal(0, 1e9), "b": lk.Normal(0, 1)}, method=method
    )
    error = 0.1 / (100 * TIME.std() * 30**0.5)
    assert found.parameters["b"] == pytest.approx(
        np.polyfit(100 * TIME, rows["y"], 1)[0], abs=error / 20
    )
    assert found.standard_errors["b"] == pytest.approx(error, rel=0.05)


def test_a_label_parameter_has_its_exact_probabilities(tmp_path):
    centres = {"low": 2.0, "high": 4.0}
    family = lk.custom(lambda x, kind, std: bell(x, centres[kind], std))
    prior = {"kind": lk.Categorical({"low": 0.8, "high": 0.2}), "std": lk.Delta(2)}
    found = lk.fit(VALUES, family, prior=prior)
    odds = 0.25 * np.exp((bell(VALUES, 4, 2) - bell(VALUES, 2, 2)).sum())
    assert found.posterior.marginal("kind").pdf("high") == pytest.approx(
        odds / (1 + odds), abs=0.03
    )
    assert found.posterior.probability(lambda p: p["kind"] == "low") == pytest.approx(
        found.parameters["kind"]["low"]
    )
    assert set(found.posterior.sample(50, seed=0)["kind"]) == {"low", "high"}
    found.save(tmp_path / "m")
    assert str(lk.load(tmp_path / "m")) == str(found)
    prior["std"] = BROAD["std"]
    best = lk.fit(VALUES, family, prior=prior, method="ml").parameters
    assert best == {"kind": "high", "std": pytest.approx(np.sqrt(18 / 5))}


def test_columns_of_labels_and_of_positions_can_be_used_as_such():
    rows = {"group": [0, 1, 0, 1], "arm": ["a", "a", "b", "b"], "y": [1.0, 5, 3, 7]}
    family = lk.custom(
        lambda d, m, lift: -((d["y"] - m[d["group"]] - lift * (d["arm"] == "b")) ** 2)
    )
    options = {"prior": {"m": lk.Normal([0, 0], 9), "lift": lk.Normal(0, 9)}, "method": "ml"}
    found = lk.fit(rows, family, **options)
    assert [*found.parameters["m"], found.parameters["lift"]] == pytest.approx([1, 5, 2])
    backward = lk.fit({name: own[::-1] for name, own in rows.items()}, family, **options)
    assert found.merge(backward).parameters["lift"] == pytest.approx(2)


def test_a_series_is_an_array():
    found = lk.fit(pd.Series(VALUES, name="x"), FORMS[0], prior=BROAD, method="ml")
    assert found.parameters["mean"] == pytest.approx(3.2)


def test_only_the_rows_whose_empty_cells_matter_are_left_out():
    gappy = {
        name: np.r_[own, [np.nan, 1][:: 1 if name == "time" else -1]] for name, own in TABLE.items()
    }
    gappy["unused"] = np.r_[np.nan, np.ones(31)]
    found, whole = (lk.fit(d, lk.custom(decay), prior=PRIOR, method="map") for d in (gappy, TABLE))
    assert found.parameters == pytest.approx(whole.parameters)
    assert found.rows == 30
    assert "2 rows left out" in str(found)


def test_an_update_sees_the_rows_in_order_as_one_table():
    walk = np.random.default_rng(0).normal(1, 1, 12).cumsum()
    family = lk.custom(lambda x, drift: bell(np.diff(x), drift, 1).sum())
    found = lk.fit(walk[:5], family, prior={"drift": lk.Normal(0, 1)}).update(walk[5:])
    assert found.parameters["drift"] == pytest.approx((walk[-1] - walk[0]) / 12, abs=0.02)


def test_forgetting_and_merging_match_the_conjugate_model():
    family, prior = lk.custom(lambda x, mean: bell(x, mean[:, None], 2), True), lk.Normal(0, 5)

    def through(family, prior):
        first, second = (lk.fit(own, family, prior=prior) for own in (VALUES, VALUES + 4))
        return (
            first.merge(second),
            first.update(VALUES + 4, forget=0.2),
            first.update([], forget=0.5),
        )

    pairs = zip(through(family, {"mean": prior}), through(lk.normal(std=2), prior), strict=True)
    for found, exact in pairs:
        assert found.parameters["mean"] == pytest.approx(exact.parameters["mean"], abs=0.08)
        assert found.standard_errors["mean"] == pytest.approx(
            exact.standard_errors["mean"], rel=0.05
        )
        assert found.log_evidence == (
            exact.log_evidence and pytest.approx(exact.log_evidence, abs=0.03)
        )


def test_a_file_holds_the_posterior_and_no_code(model, tmp_path):
    model.save(path := tmp_path / "decay.likely", rows=True)
    assert b"logpdf" not in path.read_bytes()
    assert all(name.endswith((".npy", ".json")) for name in zipfile.ZipFile(path).namelist())
    bare = lk.load(path)
    assert (bare.posterior, str(bare)) == (model.posterior, str(model))
    with pytest.raises(lk.DataError, match=r"lk.load\(path, family="):
        bare.update(TABLE)
    with pytest.raises(lk.DataError, match="not the function"):
        lk.load(path, family=lk.custom(lambda d, rate, noise: decay(d, rate, 2 * noise)))
    more = {"time": [1, 2], "level": [0.5, 0.2]}
    assert (
        lk.load(path, family=lk.custom(decay)).update(more).posterior
        == model.update(more).posterior
    )


def test_a_model_of_an_importable_function_can_be_pickled():
    family = lk.custom(scipy.stats.norm.logpdf)
    found = lk.fit(VALUES, family, prior={"loc": lk.Normal(0, 1)}, method="ml")
    assert pickle.loads(pickle.dumps(found)).update([8]).parameters["loc"] == pytest.approx(4)


def test_rows_are_scored_and_other_questions_are_refused(model):
    scores = model.score({"time": [1, 1, 1], "level": [0.5, 3, None]}, level=0.05)
    assert scores["outlier"].tolist() == [False, True, False]
    draws = model.posterior.values
    density = scipy.stats.norm(np.exp(-draws["rate"]), draws["noise"]).pdf(0.5)
    assert scores["log_density"][0] == pytest.approx(
        np.log(model.posterior.weights @ density), abs=0.01
    )
    for ask in (lambda: model.sample(3), lambda: model.distribution, lambda: model.impute(TABLE)):
        with pytest.raises(lk.DataError, match="cannot make new rows"):
            ask()


@pytest.mark.parametrize("method", ["bayes", "ml"])
@pytest.mark.parametrize(
    ("function", "vectorized", "message"),
    [
        (lambda x, a: np.log(a) * x, False, r"NaN for row 0 .* at a=-\d"),
        (lambda x, a: np.log(a), True, r"NaN at a=-\d"),
        (lambda x, a: np.inf, False, r"\+inf at a=-?\d"),
        (lambda x, a: -np.inf, False, r"minus infinity .* a=-?\d"),
        (lambda x, a: x[1:] * a, False, r"a=-?\d.* shape \(4,\)"),
        (lambda x, a: x * a, True, r"a=-?\d.* leading axis"),
        (lambda x, a: None, False, r"a=-?\d.* returned None"),
        (lambda x, a: lk.Normal(0, a).logpdf(x), False, r"failed at a=-\d.* std must be"),
        (lambda x, b: 0.0, False, "cannot be called"),
    ],
)
def test_a_faulty_function_gets_an_error_with_the_values(function, vectorized, message, method):
    with pytest.raises(lk.DataError, match=message):
        lk.fit(VALUES, lk.custom(function, vectorized), prior={"a": lk.Normal(0, 1)}, method=method)


def test_overflow_far_out_in_a_prior_counts_as_impossible():
    family = lk.custom(lambda x, log_mean: lk.Normal(np.exp(log_mean), 0.1).logpdf(x))
    found = lk.fit(VALUES, family, prior={"log_mean": lk.Normal(0, 500)})
    assert found.parameters["log_mean"] == pytest.approx(np.log(3.2), abs=0.003)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a prior for each"),
        ({"prior": lk.Normal(0, 1)}, "must be a dict"),
        ({"prior": BROAD | {"std": 3}}, "prior of 'std' cannot be used"),
        ({"prior": BROAD, "max_iterations": 3}, "tunes itself"),
        ({"prior": BROAD, "method": "map", "start": {"mean": 1}}, "start must be"),
        ({"prior": BROAD, "method": "map", "start": {"mean": 1, "std": -1}}, "start is outside"),
    ],
)
def test_arguments_that_do_not_suit_are_refused(options, message):
    with pytest.raises(lk.DataError, match=message):
        lk.fit(VALUES, lk.custom(bell), **options)


@pytest.mark.filterwarnings("ignore")  # of ArviZ's own imports
def test_arviz_gets_equal_draws_from_the_posterior(model):
    pytest.importorskip("arviz")
    rates = model.posterior.to_arviz().posterior["rate"]
    assert rates.shape == (1, round(model.posterior.effective_size))
    assert float(rates.std()) == pytest.approx(model.standard_errors["rate"], rel=0.03)


def test_a_missing_extra_is_named(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "arviz", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[arviz\]"'):
        model.posterior.to_arviz()
