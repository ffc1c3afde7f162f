import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import likely as lk

NAMES = ["a", "b", "c"]
SPREAD = np.array([[1, 0.8, 0.5], [0.8, 1, 0.6], [0.5, 0.6, 1]])
TRUTH = lk.Mixture(
    [0.6, 0.4],
    [
        lk.MultivariateNormal([0, 0, 0], SPREAD, NAMES),
        lk.MultivariateNormal([2, -1, 1], 6 * SPREAD, NAMES),
    ],
)


@pytest.fixture(scope="module")
def model():
    return lk.fit(pd.DataFrame(TRUTH.sample(3000, seed=0), columns=NAMES), lk.mixture(components=2))


def gappy(model, n, share=0.3):
    rows = pd.DataFrame(model.sample(n, seed=1))
    return rows.mask(np.random.default_rng(2).random(rows.shape) < share).dropna(how="all")


def test_tail_probabilities_are_uniform_whichever_cells_are_empty(model):
    rows = gappy(model, 200_000)
    tails = model.score(rows).tail_probability
    for _, alike in tails.groupby(rows.isna() @ np.array([1, 2, 4])):
        assert stats.kstest(alike, "uniform").statistic < 0.02
    assert np.mean(tails < 0.001) == pytest.approx(0.001, rel=0.25)


def test_tail_probabilities_stay_uniform_where_every_row_has_its_own_pattern():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 14)) * np.geomspace(1e-3, 1e3, 14) * rng.choice([1, 2], (2000, 1))
    wide = lk.fit(rows, lk.mixture(components=2))
    assert (
        stats.kstest(wide.score(gappy(wide, 20_000)).tail_probability, "uniform").statistic < 0.02
    )


def test_one_normals_tail_is_chi_square():
    one = lk.fit(TRUTH.sample(100, seed=0), lk.normal())
    mean, covariance = one.parameters.values()
    tail = one.score([[np.nan, mean[1] + 7 * covariance[1, 1] ** 0.5, np.nan]])["tail_probability"]
    assert tail == pytest.approx([2 * stats.norm.sf(7)])


def test_an_outlier_gets_its_reason_and_what_was_expected(model):
    scores = model.score({"c": [0.1, 1], "b": [0.2, 30], "a": [0, 1], "extra": ["x", "y"]})
    assert scores["outlier"].tolist() == [False, True]
    assert scores["reason"].tolist() == [None, "b"]
    expected = model.distribution.condition({"a": 1, "c": 1}).marginal("b").mean
    np.testing.assert_allclose(scores["expected"], [np.nan, expected])


def test_absurdly_far_and_wholly_empty_rows_give_no_nan(model):
    rows = [[1e200, 0, 0], [np.nan] * 3]
    scores, groups = model.score(rows), model.assign(rows)
    assert scores["tail_probability"].tolist() == [0, 1]
    assert scores["log_density"] == pytest.approx([-np.inf, 0])
    assert groups["probability"][1] == pytest.approx(model.distribution.weights[0])


def test_assign_is_bayes_rule(model):
    rows, found = gappy(model, 20), model.distribution
    joint = found.weights * np.transpose([part.pdf(rows) for part in found.components])
    groups = model.assign(rows, probabilities=True)
    np.testing.assert_allclose(
        groups[["component_0", "component_1"]], joint / joint.sum(1)[:, None]
    )
    assert groups.component.tolist() == joint.argmax(axis=1).tolist()


def test_predictions_are_the_conditional_mixtures_and_ignore_the_column(model):
    rows = gappy(model, 30)
    found = model.predict(rows, "b", level=0.8)
    for index, row in rows.drop(columns="b").iterrows():
        given = model.distribution.condition(row.dropna().to_dict()).marginal("b")
        assert found.loc[index].tolist() == pytest.approx([given.mean, *given.interval(0.8)])
    pd.testing.assert_frame_equal(model.predict(rows.drop(columns="b"), "B", 0.8), found)
    pd.testing.assert_frame_equal(model.predict(rows.assign(b="?"), "b", 0.8), found)


def test_impute_fills_with_predictions_and_keeps_the_rest(model):
    rows = gappy(model, 200).assign(note="kept")
    before, filled = rows.copy(), model.impute(rows)
    pd.testing.assert_frame_equal(rows, before)
    pd.testing.assert_frame_equal(filled.mask(rows.isna()), rows)
    np.testing.assert_allclose(
        filled.a[rows.a.isna()], model.predict(rows, "a").prediction[rows.a.isna()]
    )
    np.testing.assert_allclose(model.impute(rows[NAMES].to_numpy()), filled[NAMES])


def test_draws_and_samples_follow_the_conditional(model):
    given = model.distribution.condition({"a": 2.5})
    drawn = model.impute(np.tile([2.5, np.nan, np.nan], (40_000, 1)), draw=True, seed=0)
    sampled = np.column_stack(list(model.sample(40_000, given={"a": 2.5}, seed=0).values()))
    for rows in (drawn, sampled):
        assert (rows[:, 0] == 2.5).all()
        np.testing.assert_allclose(np.cov(rows[:, 1:].T), given.covariance, atol=0.08)
        assert stats.kstest(rows[:, 1], given.marginal("b").cdf).statistic < 0.01


def test_bayesian_draws_take_the_parameters_first():
    belief = lk.fit([1, 2, 6], lk.normal(std=1), method="bayes")
    means = [belief.impute(np.full(500, np.nan), draw=True, seed=s).mean() for s in range(300)]
    assert np.var(means) == pytest.approx(1 / 3 + 1 / 500, rel=0.25)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table, dict])
@pytest.mark.parametrize("count", [0, 3])
def test_answers_come_in_the_callers_kind(model, kind, count):
    rows = kind({name: np.array([0.5, 1, 40 * (name == "b")])[:count] for name in NAMES})
    for answers in (
        model.score(rows),
        model.assign(rows),
        model.predict(rows, "a"),
        model.impute(rows),
    ):
        assert type(answers) is type(rows)
    assert len(model.score(rows)["reason"]) == count


def test_unnamed_columns_go_by_position():
    rows = TRUTH.sample(50, seed=0)
    two = lk.fit(rows, lk.normal(), columns=[2, 0])
    expected = stats.multivariate_normal(*two.parameters.values()).logpdf(rows[:, [2, 0]])
    for data in (rows, rows[:, [2, 0]], pd.DataFrame(rows[:, [2, 0]], columns=["p", "q"])):
        np.testing.assert_allclose(two.score(data)["log_density"], expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.score({"a": [1], "b": [2], "cc": [3]}), "needs column 'c'.*Did you mean 'cc'"),
        (lambda m: m.score([[1, 2]]), "3 columns.*the data have 2"),
        (lambda m: m.score([[1, 2, np.inf]]), "infinite in row 0"),
        (lambda m: m.score([[1, 2, 3]], level=5), "between 0 and 1"),
        (lambda m: m.score([[1, 2, 3]], trials=5), "takes no trials"),
        (lambda m: m.predict([[1, 2, 3]], "bb"), "Did you mean 'b'"),
        (lambda m: m.sample(3, given={"d": 1}), "no column 'd'"),
        (lambda m: m.sample(-1), "0 or more"),
        (lambda m: m.merge(m), "cannot be merged"),
        (lambda m: lk.fit([1, 2], lk.normal()).assign([1]), "needs a model with components"),
    ],
)
def test_a_bad_question_is_named(model, call, message):
    with pytest.raises(lk.DataError, match=message):
        call(model)


@pytest.mark.parametrize("family", [lk.normal(), lk.mixture(components=2), lk.table()])
def test_many_rows_at_once_are_scored_as_a_few_at_a_time(family):
    rows = np.random.default_rng(0).standard_t(4, (70_000, 3))
    rows[::7, 1] = np.nan
    model = lk.fit(rows[:500], family)
    whole, parts = model.score(rows), [model.score(part) for part in np.split(rows, 5)]
    assert 50 < whole["outlier"].sum() == sum(reason is not None for reason in whole["reason"])
    for name, values in whole.items():
        expected = np.concatenate([part[name] for part in parts])
        same = np.testing.assert_allclose if values.dtype == float else np.testing.assert_equal
        same(values, expected)


def test_a_large_sample_is_normal_and_the_same_on_any_threads(monkeypatch):
    model = lk.fit(np.random.default_rng(0).normal(size=(50, 2)) @ [[1, 1], [0, 2]], lk.normal())
    draws = np.column_stack(list(model.sample(400_000, seed=1).values()))
    standard = model.distribution.whiten(draws)
    assert stats.kstest(standard.ravel(), "norm").pvalue > 0.01
    assert stats.kstest((standard**2).sum(axis=1), "chi2", (2,)).pvalue > 0.01
    assert abs(np.corrcoef(standard[8:, 0] ** 2, standard[:-8, 0] ** 2)[0, 1]) < 0.006
    assert len(np.unique(draws[:, 0])) == len(draws)
    monkeypatch.setenv("LIKELY_THREADS", "1")
    np.testing.assert_array_equal(model.sample(400_000, seed=1)["x1"], draws[:, 1])


@pytest.mark.parametrize(
    ("values", "family"),
    [
        (np.arange(1, 60) ** 1.5, None),
        (np.arange(1, 60) ** 1.5, lk.normal()),
        (np.arange(1, 60) ** 1.5, lk.kernel_density()),
        (list("aab") * 20, None),
        (list("aab") * 20, lk.categorical()),
    ],
)
def test_the_marginal_of_a_models_only_column_is_its_distribution(values, family):
    whole = lk.fit({"size": values}, family).distribution
    assert whole.marginal("size") == whole.marginal(0) == whole
    joint = whole.marginal(["size"])
    assert joint.names == ("size",)
    assert joint.logpdf([values[0]]) == pytest.approx(whole.logpdf(values[0]))
    with pytest.raises(lk.DataError, match=r"no variable 'sise'\. Did you mean 'size'"):
        whole.marginal("sise")
