"""The marks in each kind of panel are where the mathematics puts them."""

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy import stats

import likely as lk
from likely.data.block import Block
from likely.plots.relations import relations
from likely.plots.survival import surviving


@pytest.fixture
def ax():
    return pyplot.subplots()[1]


def test_the_density_lies_over_a_histogram_of_the_weighted_rows(ax, rng):
    x, weights = rng.gamma(3, 1, 200), rng.integers(1, 5, 200)
    lk.Gamma(3, 1).plot(x, ax, weights=weights)
    heights, edges, _ = ax.patches[0].get_data()
    assert_allclose(heights, np.histogram(x, edges, weights=weights, density=True)[0])
    assert_allclose(ax.lines[0].get_ydata(), stats.gamma(3).pdf(ax.lines[0].get_xdata()))


def test_many_rows_are_drawn_from_a_sample_that_stands_for_all(ax, rng):
    x = np.sort(rng.normal(size=200_000))
    lk.Normal(0, 1).plot(x, ax)
    heights, edges, _ = ax.patches[0].get_data()
    assert_allclose(np.cumsum(heights * np.diff(edges)), stats.norm.cdf(edges[1:]), atol=0.01)


def test_a_wild_value_is_left_off_the_scale_and_the_panel_says_so(ax, rng):
    lk.Normal(0, 1).plot([*rng.normal(size=99), 1e9], ax)
    assert ax.get_xlim()[1] < 10
    assert ax.get_title("right") == "1% off the scale"


def test_on_a_log_scale_a_lognormal_is_a_normal(ax):
    lk.LogNormal(1, 2).plot(ax=ax)
    x, y = ax.lines[0].get_data()
    assert ax.get_xscale() == "log"
    assert_allclose(y, stats.norm(1, 2).pdf(np.log(x)))


def test_the_qq_plot_pairs_sorted_values_with_quantiles(ax, rng):
    x = rng.normal(size=25)
    lk.fit(x, lk.normal()).plot(x, ax, kind="qq")
    expected = stats.norm(x.mean(), x.std()).ppf((np.arange(25) + 0.5) / 25)
    assert_allclose(ax.lines[-1].get_data(), [expected, np.sort(x)])


def test_counts_are_expected_at_each_rows_own_exposure(ax):
    data = {"n": [1, 3, 9, 11], "days": [1, 1, 5, 5]}
    lk.fit(data, lk.poisson("days")).plot(data, ax)
    counts, masses = ax.lines[0].get_data()
    assert_allclose(masses, (stats.poisson(2).pmf(counts) + stats.poisson(10).pmf(counts)) / 2)


def test_bars_of_labels_are_their_shares(ax):
    lk.Categorical({"a": 0.5, "b": 0.5}).plot(["a", "c", "c", "c"], ax)
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["a", "b", "c"]
    assert [bar.get_width() for bar in ax.patches] == [0.25, 0, 0.75]


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_ellipses_hold_their_stated_probability(ax, order):
    mean, covariance = np.array([1.0, 50]), np.array([[1, 2], [2, 9]])
    lk.Product([lk.MultivariateNormal(mean, covariance)], positions=[order]).plot(ax=ax)
    for line, level in zip(ax.lines, (0.9, 0.5), strict=True):
        moves = line.get_xydata()[:, order] - mean
        distances = np.einsum("pa,ab,pb->p", moves, np.linalg.inv(covariance), moves)
        assert_allclose(distances, stats.chi2(2).ppf(level))


def test_contours_hold_their_stated_probability(ax):
    lk.Product([lk.Normal(0, 1), lk.Normal(0, 1)]).plot(ax=ax)
    radii = [np.hypot(*path.vertices.T).mean() for path in ax.collections[-1].get_paths()]
    assert_allclose(radii, stats.chi(2).ppf([0.9, 0.5]), rtol=0.03)


def test_each_group_has_its_share_of_the_density(ax):
    data = {"x": [0, 2, 0, 2, 0, 2, 9, 13], "kind": ["near"] * 6 + ["far"] * 2}
    lk.fit(data, lk.normal(), by="kind").plot(data, ax)
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    x, y = ax.lines[legend.index("far") - 1].get_data()
    assert_allclose(y[y == y], stats.norm(11, 2).pdf(x[y == y]) / 4)


def test_the_prior_is_drawn_against_the_posterior(ax):
    lk.fit([1, 1, 1], lk.bernoulli(), prior=lk.Beta(2, 2)).plot(ax=ax, kind="posterior")
    for line, known in zip(ax.lines, (stats.beta(5, 2), stats.beta(2, 2)), strict=True):
        assert_allclose(line.get_ydata(), known.pdf(line.get_xdata()))


def test_the_likelihood_peaks_at_the_data_however_far_the_prior_pulls(ax):
    model = lk.fit([-1, 0, 1, 4], lk.normal(std=1), prior=lk.Normal(20, 0.1))
    model.plot(ax=ax, kind="likelihood")
    x, y = ax.lines[0].get_data()
    assert x[0] < 0 < 2 < x[-1]
    assert_allclose(y, np.exp(-2 * (x - 1) ** 2), rtol=0.01)


def test_the_likelihood_surface_is_cut_at_the_likelihood_ratio_regions(ax, rng):
    x = 3 * rng.weibull(2, 30)
    model = lk.fit(x, lk.weibull())
    model.plot(x, ax, kind="likelihood")
    shapes, scales = ax.collections[0].get_paths()[0].vertices.T
    logs = stats.weibull_min.logpdf(x[:, None], shapes, 0, scales).sum(axis=0)
    assert_allclose(2 * (model.log_likelihood - logs), stats.chi2(2).ppf(0.5), atol=0.06)
    other = model.plot(x + 1, kind="likelihood").axes[0]
    assert "normal approximation" in [text.get_text() for text in other.texts]


def test_a_robust_line_has_its_outlier_ringed(ax, rng):
    x = np.arange(30.0)
    y = 3 * x + rng.normal(0, 0.1, 30)
    y[6] = 80
    data = {"x": x, "y": y}
    lk.fit(data, lk.regression("y", loss="tukey")).plot(data, ax)
    assert_allclose(ax.lines[0].get_ydata(), 3 * ax.lines[0].get_xdata(), atol=0.2)
    assert_allclose(ax.collections[-1].get_offsets(), [[6, 80]])


def test_the_survival_of_right_censored_rows_is_kaplan_and_meiers(ax, rng):
    times, seen = rng.exponential(size=60).round(1) + 0.1, rng.random(60) < 0.7
    data = lk.censored(times, observed=seen)
    lk.fit(data, lk.weibull()).plot(data, ax)
    x, y = ax.lines[0].get_data()
    known = stats.ecdf(stats.CensoredData.right_censored(times, ~seen)).sf
    assert_allclose(y, known.evaluate(x), atol=1e-4)


def test_survival_allows_for_late_entry():
    # At each death, 2, 3, 2 and 1 rows are being watched.
    rows = Block(np.c_[[1.0, 3, 4, 5]], side={"entry": np.array([0, 0, 2, 2.0])})
    cuts, lasting = surviving(rows)
    assert_allclose(lasting[np.isin(cuts, [1, 3, 4, 5])], [1 / 2, 1 / 3, 1 / 6, 0], atol=1e-4)


def test_strengths_are_spearmans_and_cramers(rng):
    x = rng.normal(size=3000)
    y, a, b = -np.exp(x + rng.normal(size=3000)), np.digitize(x, [0, 1]), x + rng.random(3000) > 1
    found = relations(Block(np.c_[x, y, a, b]), range(4), {2, 3}).strengths
    assert found[0, 1] == pytest.approx(stats.spearmanr(x, y).statistic)
    table = stats.contingency.crosstab(a, b).count
    assert found[2, 3] == pytest.approx(stats.contingency.association(table), abs=0.002)
    between = stats.kruskal(*(y[a == k] for k in range(3))).statistic / 2999
    assert found[1, 2] == pytest.approx(between**0.5, abs=0.002)


def test_a_region_of_two_coefficients_allows_for_doubt_about_the_others(ax, rng):
    x = rng.normal(size=400)
    z, y = x + 0.2 * rng.normal(size=400), rng.normal(size=400)
    lk.fit({"x": x, "z": z, "y": y}, lk.regression("y")).plot(ax=ax, kind="likelihood")
    terms = np.c_[np.ones(400), x, z]
    error = np.sqrt(np.linalg.lstsq(terms, y)[1][0] / 397 * np.linalg.inv(terms.T @ terms)[1, 1])
    reach = np.ptp(ax.collections[0].get_paths()[0].vertices[:, 1]) / 2
    assert reach == pytest.approx(error * stats.chi(2).ppf(0.5), rel=0.03)
