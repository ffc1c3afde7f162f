"""`lk.regression` under each loss."""

import json
import pickle

import numpy as np
import pytest
from scipy import optimize, stats

import likely as lk
from likely.cli.main import run

ROBUST = ["huber", "tukey", "student_t"]
each_loss = pytest.mark.parametrize("loss", ["squared", *ROBUST])


def cauchy(z):
    return np.log1p((z / 2.385) ** 2)


def values(named):
    return np.array(list(named.values()))


def messy(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    x, kind = rng.normal(5, 2, rows), rng.choice(["c", "a", "b"], rows)
    y = 1 + 2 * x + 3 * (kind == "b") + rng.normal(size=rows) + 15 * (np.arange(rows) % 11 == 1)
    x[6::29], y[7::31] = np.nan, np.nan
    return {"x": x, "y": y, "kind": kind}


@pytest.mark.parametrize("name", ["stackloss", "starsCYG", "hbk", "phones"])
@pytest.mark.parametrize(
    ("key", "loss"), [("ols", "squared"), ("rlm_huber", "huber"), ("lmrob_mm", "tukey")]
)
def test_the_answers_are_those_of_r(shared, references, name, key, loss):
    known, path = references[name][key], shared / f"{name}.csv"
    model = lk.fit(path, lk.regression(known["input"][0], known["input"][1:], loss))
    assert list(model.parameters) == [*known["terms"], "scale"]
    np.testing.assert_allclose(values(model.parameters), [*known["coefficients"], known["scale"]])
    # On hbk, lmrob's errors vary by 0.3% with its seed, as it may keep another start's residuals.
    slack = 3e-3 if (name, loss) == ("hbk", "tukey") else 1e-6
    np.testing.assert_allclose(values(model.standard_errors)[:-1], known["se"], rtol=slack)
    light = np.flatnonzero(model.score(path)["weight"] < 0.1) + 1
    assert light.tolist() == known.get("low_weight_rows", [])
    assert model.log_likelihood == pytest.approx(known.get("loglik", model.log_likelihood))


def test_the_biweight_line_ignores_the_four_giants(shared):
    path = shared / "starsCYG.csv"
    scores = lk.fit(path, lk.regression("log.light", loss="tukey")).score(path)
    assert np.flatnonzero(scores["outlier"]).tolist() == [10, 19, 29, 33]
    assert not scores["weight"][scores["outlier"]].any()


@pytest.mark.parametrize("width", [1, 2, 4, 5])
@pytest.mark.parametrize("loss", ["tukey", lambda z: 1 - np.exp(-((z / 2.985) ** 2))])
def test_a_cluster_of_forty_percent_at_high_leverage_is_ignored(width, loss):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(500, width))
        y = 1 + x.sum(axis=1) + rng.normal(size=500)
        x[:200, : width if seed % 2 else 1] += 10
        y[:200] += 100 + 10 * (width if seed % 2 else 1)
        model = lk.fit(np.column_stack([y, x]), lk.regression(0, loss=loss))
        np.testing.assert_allclose(values(model.parameters)[:-1], 1, atol=0.25)


@each_loss
def test_clean_rows_are_covered_and_seldom_flagged(loss):
    rng, covered, flagged = np.random.default_rng(1), [], []
    for _ in range(12):
        cells = rng.normal(size=(4000, 3))
        model = lk.fit(cells[:1000], lk.regression(0, loss=loss))
        found = model.predict(cells[1000:], 0)
        covered.append((found["lower"] < cells[1000:, 0]) & (cells[1000:, 0] < found["upper"]))
        flagged.append(model.score(cells[1000:])["outlier"])
        assert model.standard_errors["x1"] == pytest.approx(1000**-0.5, rel=0.2)
    assert np.mean(covered) == pytest.approx(0.9, abs=0.015)
    assert 0.0004 < np.mean(flagged) < 0.002


@pytest.mark.parametrize("df", [None, 3])
def test_student_t_is_the_maximum_of_its_likelihood(df):
    rng = np.random.default_rng(2)
    x = rng.normal(size=2000)
    y = 1 + 2 * x + rng.standard_t(3, 2000) / 2
    model = lk.fit({"x": x, "y": y}, lk.regression("y", loss="student_t", df=df))

    def cost(p):
        return -stats.t.logpdf(y, df or p[3], p[0] + p[1] * x, p[2]).sum()

    best = optimize.minimize(cost, [1, 2, 0.5, 3], method="Nelder-Mead", tol=1e-7)
    np.testing.assert_allclose(values(model.parameters), [*best.x[:3], df or best.x[3]], rtol=1e-4)
    assert model.log_likelihood == pytest.approx(-best.fun, abs=1e-6)
    expected = 0.5 * np.sqrt(6 / 4 / 2000)
    assert model.standard_errors["x"] == pytest.approx(expected, rel=0.1)
    low, high = model.intervals()["df"]
    assert low <= 3 <= high < 4


@pytest.mark.parametrize(
    ("loss", "function"),
    [
        ("huber", lambda z: np.where(abs(z) < 1.345, z * z, 2.69 * abs(z) - 1.345**2)),
        ("tukey", lambda z: 1 - np.maximum(1 - (z / 4.685061) ** 2, 0) ** 3),
    ],
)
def test_a_users_loss_gives_the_built_in_answer(loss, function):
    own, built_in = (lk.fit(messy(), lk.regression("y", loss=one)) for one in (function, loss))
    assert own.parameters == pytest.approx(built_in.parameters, rel=1e-5)
    assert own.standard_errors == pytest.approx(built_in.standard_errors, rel=0.03)
    weights = built_in.score(messy())["weight"]
    np.testing.assert_allclose(own.score(messy())["weight"], weights, atol=3e-3)


@pytest.mark.parametrize("loss", [*ROBUST, cauchy])
@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (0.1, 1e4), (1e-30, 0)])
def test_an_exact_fit_is_reported_with_only_its_outlier(loss, unit, origin, tmp_path):
    x = np.arange(10.0)
    data = {"x": x * unit + origin, "y": np.where(x == 6, 90, 3 * x - 2) * unit}
    lk.fit(data, lk.regression("y", loss=loss)).save(tmp_path / "model")
    model = lk.load(tmp_path / "model")
    expected = [-2 * unit - 3 * origin, 3, 0]
    np.testing.assert_allclose(values(model.parameters)[:3], expected, rtol=1e-9)
    assert "exact fit" in str(model)
    assert "nan" not in str(model)
    scores = model.score(data)
    assert np.flatnonzero(scores["outlier"]).tolist() == [6]
    np.testing.assert_array_equal(scores["weight"], x != 6)
    np.testing.assert_allclose(model.predict(data, "y")["upper"], (3 * x - 2) * unit, rtol=1e-9)


@each_loss
def test_rows_all_on_a_line_or_a_constant_target_are_exact(loss):
    x = np.random.default_rng(3).normal(size=30)
    for y, slope in ((0.1 + 0.7 * x, 0.7), (0.1 + 0 * x, 0)):
        model = lk.fit({"x": x, "y": y}, lk.regression("y", loss=loss))
        assert values(model.parameters)[:3] == pytest.approx([0.1, slope, 0], abs=1e-14)
        assert not model.score({"x": x, "y": y})["outlier"].any()
        assert "exact fit" in str(model)


@pytest.mark.parametrize("loss", ROBUST)
def test_absurd_cells_are_outliers_like_any_other(loss):
    cells = np.random.default_rng(4).normal(size=(300, 3))
    cells[0, 0], cells[1, 0] = 1e200, -1e30
    if loss == "tukey":
        cells[2] = 1e200, -1e200, -1e200
    model = lk.fit(cells, lk.regression(0, loss=loss))
    assert abs(values(model.parameters)[:3]).max() < 0.25
    assert 0.03 < model.standard_errors["x1"] < 0.1
    assert model.score(cells)["outlier"][:2].all()


def test_the_biweight_finds_rare_labels():
    rng = np.random.default_rng(5)
    kind = np.r_[np.arange(25).repeat(5), rng.integers(25, 30, 10_000)]
    x, effects = rng.normal(size=len(kind)), 50 * rng.normal(size=30)
    y = effects[kind] + x + rng.normal(size=len(kind)) + 300 * (np.arange(len(kind)) % 5 == 0)
    data = {"kind": np.array([f"k{k:02}" for k in kind]), "x": x, "y": y}
    found = values(lk.fit(data, lk.regression("y", loss="tukey")).parameters)
    np.testing.assert_allclose(found[0] + np.r_[0, found[1:30]], effects, atol=2)


@each_loss
def test_weights_batches_and_units_compose(loss):
    data, family, weights = messy(), lk.regression("y", loss=loss), np.arange(120) % 4
    weighted = lk.fit(data | {"w": weights}, family, weights="w")
    copies = lk.fit({name: np.repeat(column, weights) for name, column in data.items()}, family)
    assert weighted.parameters == pytest.approx(copies.parameters, rel=1e-7)
    assert weighted.standard_errors == pytest.approx(copies.standard_errors, rel=1e-6)
    assert weighted.bic == pytest.approx(copies.bic)
    model = lk.fit(data, family)
    pieces = [{name: column[at : at + 40] for name, column in data.items()} for at in (0, 40, 80)]
    assert lk.fit(lk.batches(lambda: iter(pieces)), family).parameters == model.parameters
    assert (model.rows, "8 rows with empty cells were left out" in str(model)) == (112, True)
    moved = lk.fit(data | {"x": (data["x"] + 1e4) * 1e-20, "y": data["y"] * 1e30}, family)
    assert moved.parameters["x"] == pytest.approx(model.parameters["x"] * 1e50, rel=1e-7)
    assert moved.parameters["scale"] == pytest.approx(model.parameters["scale"] * 1e30, rel=1e-7)


@pytest.mark.parametrize("loss", ["squared", "huber", "tukey"])
def test_the_number_of_threads_changes_nothing(loss, monkeypatch):
    data, found = messy(70_000), []
    for threads in "13":
        monkeypatch.setenv("LIKELY_THREADS", threads)
        found.append(lk.fit(data, lk.regression("y", loss=loss)).parameters)
    assert found[0] == found[1]


@pytest.mark.parametrize("loss", ["squared", *ROBUST, cauchy])
def test_a_saved_or_pickled_model_does_all_that_it_did(loss, tmp_path):
    data = messy()
    model = lk.fit(data, lk.regression("y", ["kind", "x"], loss))
    model.save(tmp_path / "model")
    loaded = lk.load(tmp_path / "model")
    for copy in (loaded, pickle.loads(pickle.dumps(model))):
        assert str(copy) == str(model)
        np.testing.assert_equal(copy.score(data), model.score(data))
        np.testing.assert_equal(copy.impute(data, True, 1), model.impute(data, True, 1))
    np.testing.assert_equal(loaded.distribution.logpdf(data), model.score(data)["log_density"])
    drawn = loaded.sample(4000, {"x": 4, "kind": "b"}, seed=0)["y"]
    given = loaded.distribution.condition({"x": 4, "kind": "b"}).marginal("y")
    assert stats.kstest(drawn, given.cdf).pvalue > 0.001


@each_loss
def test_degenerate_predictors_are_refused_with_the_cause(loss):
    a, b, y = np.random.default_rng(6).normal(size=(3, 40))
    for data, cause in [
        ({"a": a, "b": b, "c": a - 2 * b + 1e6, "y": y}, "'c' is collinear with 'a', 'b'"),
        ({"a": a, "b": 0 * a + 0.7, "y": y}, "'b' is constant"),
        ({"a": a > 0, "b": np.where(a > 0, "p", "q"), "y": y}, r"'b\[q\]' is collinear with"),
        ({"a": a[:2], "b": b[:2], "y": y[:2]}, "3 coefficients needs more rows"),
        ({"name": [f"n{k}" for k in range(40)], "y": y}, "'name' has 40 labels"),
        ({"a": [1, None, 3], "y": [None, 2, None]}, "empty cell"),
        ({"scale": a, "y": y}, "cannot be called 'scale'"),
    ]:
        with pytest.raises(lk.DataError, match=cause):
            lk.fit(data, lk.regression("y", loss=loss))


def test_what_has_no_meaning_is_refused():
    model = lk.fit(messy(), lk.regression("y", loss="huber"))
    for call, cause in [
        (lambda: lk.regression("y", loss="hubber"), "Did you mean 'huber'"),
        (lambda: lk.regression("y", df=3), "df is for"),
        (lambda: lk.regression([1.5, 2]), "names or positions"),
        (lambda: lk.regression("y", loss=lambda z: z), "same for z and -z"),
        (lambda: lk.fit(messy(), lk.regression("y", ["x", "y"])), "also be a predictor"),
        (lambda: lk.fit(messy(), lk.regression("y"), prior=lk.Beta(1, 1)), "NormalInverseGamma"),
        (lambda: lk.fit(messy(), model.family, method="bayes"), "cannot take"),
        (lambda: lk.fit(messy(), lk.mixture(model.family)), "no mixture"),
        (lambda: model.update(messy()), "cannot be updated"),
        (lambda: model.predict(messy(), "x"), "predicts 'y'"),
        (lambda: model.predict({"x": [1], "kind": ["d"]}, "y"), "no label of 'kind' called 'd'"),
    ]:
        with pytest.raises(lk.DataError, match=cause):
            call()


def test_a_fit_that_is_cut_short_says_so():
    with pytest.warns(lk.ConvergenceWarning, match="2 passes"):
        assert not lk.fit(messy(), lk.regression("y", loss="huber"), max_iterations=2).converged


def test_the_command_line_fits_scores_and_predicts(penguins, tmp_path, capsys):
    def output(*arguments):
        with pytest.raises(SystemExit, match="0"):
            run(list(map(str, arguments)))
        return capsys.readouterr().out

    path, predictors = tmp_path / "model", ["species", "flipper_length_mm"]
    options = "--target", "body_mass_g", "--predictors", ",".join(predictors), "--loss", "tukey"
    found = json.loads(output("fit", penguins, *options, "-o", path, "--json"))
    expected = lk.fit(penguins, lk.regression("body_mass_g", predictors, "tukey"))
    assert found["parameters"] == expected.parameters
    assert output("score", path, penguins).splitlines()[0].endswith(",weight")
    assert "nan" not in output("predict", path, penguins, "body_mass_g")
    given = "--given", "species=Gentoo", "--given", "flipper_length_mm=220"
    assert "body_mass_g" in output("show", path, *given)
    assert "body_mass_g" in output("show", path, *given[:2])
