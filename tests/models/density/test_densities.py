"""Fitting histograms and kernel densities."""

import pickle

import numpy as np
import pytest
from scipy import special

import likely as lk

PAIR = lk.MultivariateNormal([1, 2], [[2, 1], [1, 1]])
GRID = [np.linspace(-7, 9, 9), [-4, 0, 1, 2, 3, 8]]


def rows_of(width, gaps=False, count=240):
    rows = PAIR.sample(count, seed=0)[:, :width]
    if gaps:
        rows[np.random.default_rng(1).random(rows.shape) < 0.15] = np.nan
    return rows


def density(model, rows):
    return model.distribution.logpdf(rows if rows.shape[1] > 1 else rows[:, 0])


every = pytest.mark.parametrize(
    ("family", "width", "gaps"),
    [
        (family, width, gaps)
        for family in (lk.histogram(), lk.kernel_density(), lk.kernel_density(bounds=(-4.6, None)))
        for width, gaps in ((1, True), (2, False), (2, True))
    ],
    ids=str,
)


@every
def test_weight_three_equals_three_copies_in_any_batches(family, width, gaps):
    rows, weights = rows_of(width, gaps), np.arange(240) % 4
    copies = np.repeat(rows, weights, axis=0)
    pieces = lk.batches(lambda: iter([copies[:100], copies[100:]]))
    a, b = lk.fit(rows, family, weights=weights), lk.fit(pieces, family)
    np.testing.assert_allclose(density(a, copies), density(b, copies), atol=1e-6)
    assert a.bic == pytest.approx(b.bic)
    assert b.log_likelihood == pytest.approx(np.nansum(density(b, copies)))


@every
def test_a_saved_or_pickled_model_does_all_that_it_did(family, width, gaps, tmp_path):
    rows = rows_of(width, gaps)
    model = lk.fit(rows[:200], family)
    model.save(tmp_path / "model")
    for copy in lk.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert (copy.distribution, str(copy)) == (model.distribution, str(model))
        assert copy.update(rows[200:]).distribution == model.update(rows[200:]).distribution
        assert copy.merge(model).rows == 2 * model.rows


@every
def test_rows_are_scored_filled_and_predicted(family, width, gaps):
    model = lk.fit(rows_of(width, gaps), family)
    fresh = np.column_stack(list(model.sample(1000, seed=1).values()))
    assert np.mean(model.score(fresh)["tail_probability"] < 0.2) == pytest.approx(0.19, abs=0.05)
    odd = model.score([[40.0, 2.0][:width]])
    assert (odd["outlier"][0], odd["reason"][0]) == (True, "x0")
    for draw in False, True:
        assert np.isfinite(model.impute(rows_of(width, True), draw)).all()
    if width > 1:
        given = model.distribution.condition({0: 1.5}).marginal(0)
        found = np.ravel(list(model.predict([[1.5, 0]], 1).values()))
        np.testing.assert_allclose(found, [given.mean, *given.interval(0.9)], rtol=1e-6)


def test_predictions_from_many_points_are_those_of_conditioning():
    model = lk.fit(rows_of(2, count=30_000), lk.kernel_density())
    given = model.distribution.condition({0: 3}).marginal(0)
    found = np.ravel(list(model.predict([[3, 0]], 1).values()))
    np.testing.assert_allclose(found, [given.mean, *given.interval(0.9)], rtol=1e-6)


@pytest.mark.parametrize("family", [lk.histogram(), lk.histogram(7), lk.kernel_density()], ids=str)
@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e12, 0), (1, 1e7)])
@pytest.mark.parametrize("width", [1, 2])
def test_units_and_origin_change_the_model_by_just_that_much(family, unit, origin, width):
    rows = rows_of(width)
    moved = lk.fit(rows * unit + origin, family)
    expected = density(lk.fit(rows, family), rows) - width * np.log(unit)
    np.testing.assert_allclose(density(moved, rows * unit + origin), expected, atol=1e-6)


@pytest.mark.parametrize("family", [lk.histogram(), lk.kernel_density()], ids=str)
def test_the_number_of_threads_changes_nothing(family, monkeypatch):
    x, found = np.random.default_rng(2).normal(size=300_000), []
    for threads in "1", "3":
        monkeypatch.setenv("LIKELY_THREADS", threads)
        found.append(lk.fit(x, family).distribution.logpdf(x))
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("family", [lk.histogram(8), lk.kernel_density()], ids=str)
def test_cells_that_are_empty_for_a_reason_are_integrated_out(family):
    rows, rng = rows_of(2, count=3000), np.random.default_rng(3)
    rows[(rows[:, 0] > 1) & (rng.random(3000) < 0.8), 1] = np.nan  # the rest have a mean of 1.6
    np.testing.assert_allclose(lk.fit(rows, family).distribution.mean, [1, 2], atol=0.09)


@pytest.mark.parametrize("bins", [1, 2, 12, "auto", [-7, -1, 0, 0.1, 2, 9]], ids=str)
def test_counts_are_numpys(bins):
    x = np.round(rows_of(1, count=3000)[:, 0], 1)  # many fall on edges
    found = lk.fit(x, lk.histogram(bins)).distribution
    counts, edges = np.histogram(x, found.edges if bins == "auto" else bins)
    np.testing.assert_array_equal(found.edges, edges)
    np.testing.assert_allclose(found.probabilities * len(x), counts)


@pytest.mark.parametrize("bins", [GRID, {"x1": GRID[1], 0: GRID[0]}])
def test_a_grid_is_numpys_however_its_rows_come(bins):
    rows, family = rows_of(2), lk.histogram(bins)
    first = lk.fit(rows[:90], family)
    for model in first.update(rows[90:]), first.merge(lk.fit(rows[90:], family)):
        np.testing.assert_allclose(
            model.distribution.probabilities * 240, np.histogramdd(rows, GRID)[0]
        )


@pytest.mark.parametrize("bins", ["auto", 10])
@pytest.mark.parametrize("later", [[-9, 14.5], [1e13, -1e200]])
def test_later_values_widen_automatic_bins(bins, later):
    x = rows_of(1)[:, 0]
    first = lk.fit(x, lk.histogram(bins))
    found = first.update(later).distribution
    assert len(found.edges) < 100
    np.testing.assert_allclose(
        found.probabilities * 242, np.histogram([*x, *later], found.edges)[0]
    )
    np.testing.assert_allclose(found.pdf(x) * 242, first.distribution.pdf(x) * 240)
    assert first.merge(lk.fit(later, lk.histogram(bins))).total_weight == pytest.approx(242)


@pytest.mark.parametrize("far", [1e13, 1e300])
def test_one_far_value_neither_exhausts_memory_nor_flattens_the_rest(far):
    x = np.r_[np.arange(99) / 100, far]
    found = lk.fit(x, lk.histogram()).distribution
    assert len(found.edges) < 100
    assert np.histogram(x, found.edges)[0].sum() == 100
    assert found.pdf(0.5) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("count", [3000, 300_000])
def test_rounded_values_make_no_comb(count):
    x = np.random.default_rng(4).integers(0, 30, count) / 10
    for family in lk.histogram(), lk.kernel_density():
        heights = lk.fit(x, family).distribution.pdf(np.linspace(0.5, 2.5, 99))
        np.testing.assert_allclose(heights, 1 / 3, rtol=0.25)


@pytest.mark.parametrize("prior", [2, lk.Dirichlet([2, 2, 2])], ids=str)
def test_a_prior_keeps_an_empty_bin_possible(prior, tmp_path):
    family = lk.histogram([0, 1, 2, 4])
    lk.fit([0.5, 3], family, prior=prior).merge(lk.fit([0.2], family, prior=prior)).save(
        tmp_path / "m"
    )
    model = lk.load(tmp_path / "m")
    assert model.posterior == lk.Dirichlet([4, 2, 3])
    assert model.distribution.pdf(1.5) == pytest.approx(2 / 9)
    assert model.log_evidence == pytest.approx(np.log(2 / 6 * 2 / 7 / 2 * 3 / 8))
    assert model.standard_errors["probabilities"][1] == pytest.approx(np.sqrt(2 * 7 / 810))
    assert "3 bins" in str(model)


def test_forgetting_multiplies_the_earlier_weights():
    x = rows_of(1)[:, 0]
    for family in lk.histogram(GRID[0]), lk.kernel_density():
        faded = lk.fit(x[:100], family).update(x[100:], forget=0.25)
        weighted = lk.fit(x, family, weights=[0.25] * 100 + [1] * 140)
        np.testing.assert_allclose(faded.distribution.pdf(x), weighted.distribution.pdf(x))


@pytest.mark.parametrize("name", ["faithful", "galaxies"])
def test_bandwidths_are_the_references(name, shared, references):
    for column, expected in references[name]["bandwidth"]["columns"].items():
        for rule, key in ("auto", "sj_ste"), ("sheather_jones", "sj_ste"), ("silverman", "nrd0"):
            model = lk.fit(shared / f"{name}.csv", lk.kernel_density(rule), columns=column)
            assert model.distribution.bandwidth == pytest.approx(expected[key], rel=3e-5)


def test_scotts_rule_follows_the_spread():
    found = lk.fit(np.array([1, 2, 4, 7, 11]) * 1e-4, lk.kernel_density("scott")).distribution
    assert (found.bandwidth, found.pdf(4e-4)) == pytest.approx((2.944068911308e-4, 824.7427020131))
    rows = rows_of(2)
    found = lk.fit(rows, lk.kernel_density("scott")).distribution
    np.testing.assert_allclose(found.bandwidth, np.cov(rows.T) * 240 ** (-1 / 3))


def test_a_pile_of_zeros_leaves_the_bandwidth_alone():
    x = rows_of(1)[:, 0]
    clean, piled = (lk.fit(own, lk.kernel_density()) for own in (x, [*x, *[0] * 400]))
    assert piled.parameters == pytest.approx(clean.parameters)


def test_one_wild_row_leaves_the_bandwidth_alone():
    rows = rows_of(2)
    clean, wild = (lk.fit(own, lk.kernel_density()) for own in (rows, [*rows, [1e12, -1e12]]))
    np.testing.assert_allclose(wild.parameters["bandwidth"], clean.parameters["bandwidth"], 0.35)


@pytest.mark.parametrize(
    ("family", "count"), [(lk.histogram(), 200_000), (lk.kernel_density(), 20_000)], ids=str
)
def test_distances_between_large_samples_approach_the_closed_form(family, count):
    a, b = (
        lk.fit(one.sample(count, seed), family)
        for seed, one in enumerate([lk.Normal(0, 1), lk.Normal(1, 2)])
    )
    assert lk.bhattacharyya(a.distribution, b.distribution) == pytest.approx(
        1 / 20 + np.log(1.25) / 2, abs=0.008
    )


def test_a_bound_keeps_the_density_up_to_it():
    x = -special.log1p(-(np.arange(2000) + 0.5) / 2000)
    assert lk.fit(x, lk.kernel_density(bounds=(0, None))).distribution.pdf(0) > 0.9


@pytest.mark.parametrize(
    ("data", "family", "options", "message"),
    [
        (np.eye(30), lk.histogram(), {}, r"too large to hold.*lk\.mixture"),
        (np.eye(6), lk.histogram(100), {}, r"too large to hold.*lk\.mixture"),
        ([1, 2], lk.histogram(10**12), {}, "too large to hold"),
        ([1, 7], lk.histogram([0, 5]), {}, "has 7 in row 1"),
        ([3, 3], lk.histogram(), {}, "All values are equal"),
        ([np.nan], lk.histogram([0, 1]), {}, "no usable rows"),
        ([1, 2, 4], lk.histogram(5), {"prior": lk.Dirichlet([1, 1])}, "2 counts, but there are 5"),
        ([3, 3], lk.kernel_density(), {}, "All values are equal"),
        ([np.nan], lk.kernel_density(1), {}, "no usable rows"),
        ([1, -2], lk.kernel_density(bounds=(0, None)), {}, "has -2 in row 1"),
        ([1, 2], lk.kernel_density(), {"weights": [0.5, 0.5]}, "frequencies"),
        ([1, 2], lk.kernel_density(), {"prior": 1}, "cannot take a prior"),
        ([[1, 2], [2, 4], [4, 8]], lk.kernel_density(), {}, "line or a plane"),
        ([1, 2, 4], lk.mixture(lk.histogram()), {}, "no mixture of"),
    ],
)
def test_what_cannot_work_is_refused(data, family, options, message):
    with pytest.raises(lk.DataError, match=message):
        lk.fit(data, family, **options)
