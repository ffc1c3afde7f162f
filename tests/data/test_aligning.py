"""pandas objects in another order are matched by their labels."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likely as lk

FRAME = pd.DataFrame(
    {
        "x": [1.0, 2, 4, 9, 7],
        "y": [3.0, 9, 1, 4, 20],
        "w": [1.0, 2, 3, 4, 5],
        "seen": [1, 1, 1, 0, 0],
    },
    index=list("abcde"),
)
BACK = FRAME[::-1]
NUMBERED = pd.DataFrame(FRAME[["x", "y"]].to_numpy())


def mean(model):
    return model.distribution.mean


@pytest.mark.parametrize("data", [FRAME.x, FRAME[["x"]], {"x": FRAME.x}], ids=type)
def test_weights_follow_the_index(data):
    model = lk.fit(data, lk.normal(), weights=BACK.w)
    assert mean(model) == pytest.approx(88 / 15)
    assert mean(model.update(data, BACK.w)) == pytest.approx(88 / 15)


def test_weights_may_be_of_the_frame_before_it_was_filtered():
    assert mean(lk.fit(FRAME.x[:2], lk.normal(), weights=BACK.w)) == pytest.approx(5 / 3)


def test_without_two_indexes_rows_are_matched_in_order():
    for data, weights in ((FRAME.x.to_numpy(), BACK.w), (FRAME.x, BACK.w.to_numpy())):
        assert mean(lk.fit(data, lk.normal(), weights=weights)) == pytest.approx(50 / 15)


@pytest.mark.parametrize(("index", "fault"), [(range(5), "lacks 'a'"), (list("aacde"), "repeats")])
def test_an_index_that_cannot_be_matched_is_refused(index, fault):
    with pytest.raises(lk.DataError, match=f"index of weights .* {fault}.*to_numpy"):
        lk.fit(FRAME.x, lk.normal(), weights=FRAME.w.set_axis(index))


@pytest.mark.parametrize(
    "fit",
    [
        lambda o: lk.fit(FRAME.x, lk.binomial(o.w + 5)),
        lambda o: lk.fit(FRAME.x, lk.poisson(exposure=o.w)),
        lambda o: lk.fit(FRAME.x, lk.normal(), noise=o.w / 3),
        lambda o: lk.fit(FRAME[["x", "y"]], lk.normal(), noise={"y": o.w}),
        lambda o: lk.fit(FRAME[["x", "y"]], lk.normal(), noise=o[["x", "y"]] / 9),
        lambda o: lk.fit(lk.censored(FRAME.x, observed=o.seen), lk.normal()),
        lambda o: lk.fit(lk.censored(FRAME.x, o.x + o.w, truncated_below=o.x / 2), lk.normal()),
        lambda o: lk.fit(lk.censored("x", o.x + o.w, data=FRAME), lk.normal(), weights=o.w),
        lambda o: lk.fit({"x": FRAME.x, "y": o.y}, lk.normal()),
    ],
)
def test_every_value_for_a_row_follows_the_index(fit):
    assert fit(BACK).log_likelihood == fit(FRAME).log_likelihood


def test_noise_is_matched_to_columns_by_name():
    model = lk.fit(data := FRAME[["x", "y"]], lk.normal())
    expected = model.score(data, noise={"x": 1, "y": 5}).log_density
    each = pd.DataFrame({"Y": 5, "X": 1}, FRAME.index)
    for noise in (each, each.iloc[0], each.iloc[:, ::-1].add_suffix("_error")):
        pd.testing.assert_series_equal(model.score(data, noise=noise).log_density, expected)


@pytest.mark.parametrize("fitted", [[0, 1], [1, 0]])
@pytest.mark.parametrize("asked", [[0, 1], [1, 0]])
def test_numbered_columns_are_matched_by_their_numbers(fitted, asked):
    model, data = lk.fit(NUMBERED[fitted], lk.normal()), NUMBERED[asked]
    plain = lk.fit(NUMBERED.to_numpy(), lk.normal())
    expected = plain.score(NUMBERED.to_numpy(), noise=NUMBERED.to_numpy() / 4)["log_density"]
    np.testing.assert_allclose(model.score(data, noise=data / 4).log_density, expected)
    gappy = pd.DataFrame({0: [np.nan], 1: [20.0]})[asked]
    assert model.impute(gappy).loc[0, 0] == pytest.approx(plain.impute([[np.nan, 20]])[0, 0])
    assert not lk.compare(NUMBERED[fitted], data)["distance"].max() > 0


def test_a_distribution_reads_a_row_or_a_frame_by_its_labels():
    for data in (NUMBERED, FRAME[["x", "y"]]):
        normal, back = lk.fit(data, lk.normal()).distribution, data.iloc[:, ::-1]
        expected = stats.multivariate_normal(data.mean(), data.cov(ddof=0)).logpdf(data)
        np.testing.assert_allclose(normal.logpdf(back), expected)
        assert normal.logpdf(back.iloc[0]) == pytest.approx(expected[0])
    shares = pd.Series({"b": 0.9, "a": 0.1})
    assert lk.Dirichlet({"a": 2, "b": 1}).pdf(shares) == pytest.approx(2 * 0.1)


def test_a_number_that_names_one_column_and_places_another_is_refused():
    with pytest.raises(lk.DataError, match="name or a position"):
        lk.fit(NUMBERED[[1, 0]], lk.normal(), columns=0)
    assert mean(lk.fit(NUMBERED[[1, 0]], lk.normal(), columns="0")) == pytest.approx(4.6)


def test_one_column_cannot_stand_for_two_that_differ_by_case():
    both = FRAME[["x", "y"]].set_axis(["T", "t"], axis=1)
    model = lk.fit(both, lk.normal())
    with pytest.raises(lk.DataError, match="needs column 'T'"):
        model.score(both[["t"]])
    line = np.polyval(np.polyfit(FRAME.y, FRAME.x, 1), FRAME.y)
    np.testing.assert_allclose(model.predict(both[["t"]], "T").prediction, line)
    assert list(lk.compare(both, both, columns="t")["column"]) == ["t"]


def test_the_weights_and_attributes_of_named_shapes_follow_the_index():
    points = np.random.default_rng(0).normal([[0, 0], [9, 0], [0, 9]], size=(5, 3, 2))
    long = pd.DataFrame(points.reshape(-1, 2), columns=["x", "y"])
    long = long.assign(shape=FRAME.index.repeat(3), landmark=[0, 1, 2] * 5)
    found = lk.fit(long, lk.shapes(attributes=BACK[["y"]]), weights=BACK.w).distribution
    plain = lk.shapes(attributes={"y": FRAME.y.to_numpy()})
    expected = lk.fit(points, plain, weights=FRAME.w.to_numpy()).distribution
    np.testing.assert_allclose(found.mean, expected.mean)
    assert found.marginal("y").mean == pytest.approx(expected.marginal("y").mean)


@pytest.mark.parametrize("names", [["x", "y"], [0, 1]])
def test_a_list_of_pandas_rows_is_read_by_their_labels(names):
    frame = FRAME[["x", "y"]].set_axis(names, axis=1)
    rows = [frame.iloc[at, :: 1 if at % 2 else -1] for at in range(len(frame))]
    model = lk.fit(frame, lk.normal())
    expected = stats.multivariate_normal(frame.mean(), frame.cov(ddof=0)).logpdf(frame)
    np.testing.assert_allclose(model.score(rows)["log_density"], expected)


def test_values_in_place_of_a_name_are_refused_in_few_words():
    with pytest.raises(lk.DataError, match="name or position, not a Series"):
        lk.fit(FRAME, lk.normal(), by=FRAME["w"])
