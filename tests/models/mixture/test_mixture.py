import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.mixture import GaussianMixture

import likely as lk

MCLUST = {
    "V": {},
    "VVV": {},
    "E": {"shared_covariance": True},
    "EEE": {"shared_covariance": True},
    "VVI": {"family": lk.normal("diagonal")},
    "VII": {"family": lk.normal("isotropic")},
}


def clusters(rows, width=3, count=3, seed=0, apart=4):
    rng = np.random.default_rng(seed)
    roots = np.eye(width) + rng.normal(size=(count, width, width)) / (2 * np.sqrt(width))
    means = rng.normal(size=(count, width)) * apart
    parts = [lk.MultivariateNormal(m, r @ r.T) for m, r in zip(means, roots, strict=True)]
    truth = lk.Mixture(np.full(count, 1 / count), parts)
    return truth.sample(rows, rng), truth


def by_mean(model):
    """Weights, means and variances of one column's components, lowest first."""
    found = model.distribution
    rows = [(w, c.mean, c.variance) for w, c in zip(found.weights, found.components, strict=True)]
    return np.array(sorted(rows, key=lambda row: row[1])).T


def test_the_best_sound_likelihood_is_reached_nine_times_in_ten(shared, references):
    reached = {}
    for name in ("galaxies", "faithful", "iris", "penguins"):
        reference = references[name]["mclust"]
        rows = pd.read_csv(shared / f"{name}.csv")[reference["input"]].to_numpy(float)
        for kind, counts in reference["models"].items():
            for count in (2, 3, 4):
                best, case = counts[str(count)]["best_conservative"], (name, kind, count)
                if best is not None and case != ("iris", "VVV", 4):
                    family = lk.mixture(components=count, **MCLUST[kind])
                    models = [lk.fit(rows, family, seed=seed) for seed in range(10)]
                    reached[case] = np.mean([m.log_likelihood > best - 0.05 for m in models])
                    free = (models[0].bic + 2 * models[0].log_likelihood) / np.log(reference["n"])
                    assert free == pytest.approx(counts[str(count)]["n_parameters"])
    assert len(reached) == 38
    assert np.mean(list(reached.values())) >= 0.9


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("full", MCLUST["VVV"]),
        ("tied", MCLUST["EEE"]),
        ("diag", MCLUST["VVI"]),
        ("spherical", MCLUST["VII"]),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_plain_steps_are_those_of_scikit_learn(kind, options):
    rows, truth = clusters(3000, apart=1)
    means = np.array([component.mean for component in truth.components])
    start = lk.Mixture(truth.weights, [lk.MultivariateNormal(m, np.eye(3)) for m in means])
    model = lk.fit(rows, lk.mixture(**options), start=start, max_iterations=5, tolerance=0)
    ones = {"full": np.eye(3)[None].repeat(3, 0), "tied": np.eye(3), "diag": np.ones((3, 3))}
    peer = GaussianMixture(
        3, covariance_type=kind, tol=0, reg_covar=0, max_iter=5, weights_init=truth.weights,
        means_init=means, precisions_init=ones.get(kind, np.ones(3)),
    ).fit(rows)  # fmt: skip
    assert model.iterations == 5
    assert model.log_likelihood == pytest.approx(peer.score(rows) * 3000, rel=1e-11)
    np.testing.assert_allclose(model.distribution.logpdf(rows), peer.score_samples(rows), rtol=1e-9)


@pytest.mark.parametrize("covariance", ["full", "diagonal", "isotropic"])
def test_single_precision_far_from_zero(covariance):
    x = np.array([30000, 30001, 30002, 50000, 50002, 50004], np.float32)
    found = by_mean(lk.fit(x, lk.mixture(lk.normal(covariance), 2)))
    np.testing.assert_allclose(found, [[0.5, 0.5], [30001, 50002], [2 / 3, 8 / 3]], rtol=1e-9)


def test_columns_in_very_different_units():
    rows = np.random.default_rng(3).normal(size=(200, 2))
    rows[100:, 0] += 12
    model = lk.fit(rows * [1e-5, 1e4], lk.mixture(components=2))
    means = sorted(component.mean[0] for component in model.distribution.components)
    assert means == pytest.approx([2.29227e-7, 1.201569e-4], rel=1e-5)
    assert model.log_likelihood == pytest.approx(-248.107725, abs=1e-6)


@pytest.mark.parametrize(("unit", "origin"), [(1e-100, 0), (1e100, 0), (1, 1e8)])
@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_a_change_of_units_changes_the_model_by_just_that(unit, origin, covariance):
    rows, _ = clusters(400)
    rows[::7, 1] = np.nan
    family = lk.mixture(lk.normal(covariance), 3)
    plain, moved = lk.fit(rows, family), lk.fit(rows * unit + origin, family)
    expected = plain.log_likelihood - np.isfinite(rows).sum() * np.log(unit)
    assert moved.log_likelihood == pytest.approx(expected, abs=1e-4)


def test_tight_clusters_far_apart_do_not_touch_the_floor():
    rng = np.random.default_rng(0)
    low, high = rng.normal(size=100), rng.normal(1e9, 2, size=100)
    found = by_mean(lk.fit(np.r_[low, high], lk.mixture(components=2)))
    np.testing.assert_allclose(found[2], [low.var(), high.var()], rtol=1e-6)


def test_a_collapse_is_reported_and_held_at_the_floor():
    with pytest.warns(lk.ConvergenceWarning, match="collapsed"):
        model = lk.fit([2] * 6 + [5, 6, 7, 8, 9], lk.mixture(components=2))
    weights, means, variances = by_mean(model)
    np.testing.assert_allclose(
        [*weights, *means, variances[1]], [6 / 11, 5 / 11, 2, 7, 2], rtol=0.01
    )
    assert 0 < variances[0] <= 1 / 12
    assert "collapsed" in str(model)


def test_a_sound_fit_beats_a_spike_on_repeated_values():
    rng = np.random.default_rng(1)
    x = np.r_[rng.normal(size=150), rng.normal(5, 1, 150), [2.5] * 8]
    for seed in range(5):
        assert by_mean(lk.fit(x, lk.mixture(components=2), seed=seed))[2].min() > 0.5


def test_slow_progress_is_not_taken_for_convergence():
    def quantiles(n):
        return stats.norm.ppf((np.arange(n) + 0.5) / n)

    model = lk.fit(np.r_[quantiles(400), 2 + quantiles(100)], lk.mixture(components=2))
    expected = [[0.81055, 0.18945], [0.01232, 2.05865], [1.00415, 0.93921]]
    np.testing.assert_allclose(by_mean(model), expected, atol=2e-5)
    assert model.log_likelihood == pytest.approx(-824.872108, abs=1e-6)
    assert model.converged


def test_stopping_short_is_reported():
    rows, truth = clusters(500, apart=0.5)
    with pytest.warns(lk.ConvergenceWarning, match="did not converge in 2 passes"):
        model = lk.fit(rows, lk.mixture(), start=truth, max_iterations=2)
    assert not model.converged
    assert model.log_likelihood == pytest.approx(model.distribution.logpdf(rows).sum())


@pytest.mark.parametrize("seed", range(5))
def test_weights_are_copies_and_zero_is_none(seed):
    x, weights = [0, 1, 2, 10, 11, 13, 500], [3, 1, 2, 1, 4, 1, 0]
    model = lk.fit(x, lk.mixture(components=2), weights=weights, seed=seed)
    np.testing.assert_allclose(by_mean(model), [[0.5, 0.5], [5 / 6, 67 / 6], [29 / 36] * 2])
    assert model.log_likelihood == pytest.approx(-24.047689914358)
    assert model.bic == pytest.approx(5 * np.log(12) + 2 * 24.047689914358)


@pytest.mark.parametrize("covariance", ["full", "diagonal", "isotropic"])
def test_with_empty_cells_the_fit_is_a_peak_of_the_observed_likelihood(covariance):
    rows, _ = clusters(150, 2, 2)
    rows[np.random.default_rng(0).random(rows.shape) < 0.25] = np.nan
    model = lk.fit(rows, lk.mixture(lk.normal(covariance), 2))

    def likelihood(shift, stretch):
        total = np.zeros(len(rows))
        for weight, part in zip(
            model.distribution.weights, model.distribution.components, strict=True
        ):
            for at, seen in enumerate(~np.isnan(rows)):
                spread = stretch * part.covariance[np.ix_(seen, seen)]
                own = (
                    stats.multivariate_normal(part.mean[seen] + shift, spread)
                    if seen.any()
                    else None
                )
                total[at] += weight * (own.pdf(rows[at, seen]) if own else 1)
        return np.log(total).sum()

    assert model.log_likelihood == pytest.approx(likelihood(0, 1))
    for nudge in ((1e-3, 1), (-1e-3, 1), (0, 1.001), (0, 0.999)):
        assert likelihood(*nudge) < model.log_likelihood


def test_batches_and_threads_change_nothing(monkeypatch):
    rows, _ = clusters(150_000)
    rows[::5, 0] = np.nan
    whole = lk.fit(rows, lk.mixture(components=3))
    monkeypatch.setenv("LIKELY_THREADS", "1")
    pieces = lk.batches(lambda: iter(np.array_split(rows, 37)))
    assert lk.fit(pieces, lk.mixture(components=3)).distribution == whole.distribution


def test_memory_does_not_grow_as_rows_times_components():
    rows, truth = clusters(200_000, 2, 100)
    lk.fit(rows[:3000], lk.mixture(), start=truth, max_iterations=1, tolerance=0)
    tracemalloc.start()
    lk.fit(rows, lk.mixture(), start=truth, max_iterations=1, tolerance=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000 * 100 * 8 / 5


@pytest.mark.parametrize(("rows", "count"), [(300, 1), (600, 4), (20_000, 7)])
def test_bic_finds_the_number_of_components(rows, count):
    data, _ = clusters(rows, 3, count, apart=6)
    assert len(lk.fit(data, lk.mixture()).distribution.components) == count


def test_a_large_fit_finds_every_cluster_and_a_rare_one():
    rows, truth = clusters(60_000, 6, 12)
    rows[:15] = 80 + np.random.default_rng(0).normal(size=(15, 6))
    model = lk.fit(rows, lk.mixture(components=13))
    assert model.distribution.logpdf(rows[15:]).sum() > truth.logpdf(rows[15:]).sum()
    assert model.distribution.weights[-1] == pytest.approx(15 / 60_000)


def test_more_components_than_distinct_rows_is_refused():
    with pytest.raises(lk.DataError, match=r"4 components need .* only 3"):
        lk.fit([1, 1, 2, 2, 3, 3], lk.mixture(components=4))


PAIRS = [
    (lk.poisson(), lk.Poisson(2), lk.Poisson(11)),
    (lk.poisson(), lk.Poisson(1e14), lk.Poisson(1e14 + 6e7)),
    (lk.binomial(20), lk.Binomial(20, 0.2), lk.Binomial(20, 0.7)),
    (lk.negative_binomial(), lk.NegativeBinomial(5, 3), lk.NegativeBinomial(20, 40)),
    (lk.exponential(), lk.Exponential(1), lk.Exponential(0.02)),
    (lk.gamma(), lk.Gamma(3, 2), lk.Gamma(30, 3)),
    (lk.lognormal(), lk.LogNormal(0, 0.5), lk.LogNormal(2, 0.3)),
    (lk.weibull(), lk.Weibull(1.5, 1), lk.Weibull(6, 5)),
    (lk.beta(), lk.Beta(2, 9), lk.Beta(12, 4)),
    (lk.student_t(), lk.StudentT(4, 0, 1), lk.StudentT(6, 9, 1)),
    (lk.laplace(), lk.Laplace(0, 1), lk.Laplace(8, 0.5)),
    (lk.uniform(), lk.Uniform(0, 1), lk.Uniform(3, 5)),
    (lk.generalized_pareto(), lk.GeneralizedPareto(0.1, 1), lk.GeneralizedPareto(0.1, 60)),
    (lk.normal(std=1), lk.Normal(0, 1), lk.Normal(3, 1)),
    (lk.multinomial(), lk.Multinomial(9, [0.6, 0.3, 0.1]), lk.Multinomial(9, [0.1, 0.2, 0.7])),
    (lk.bernoulli(), *(lk.Product([lk.Bernoulli(p)] * 6) for p in (0.15, 0.8))),
    (lk.poisson(), *(lk.Product([lk.Poisson(rate)] * 3) for rate in (1, 4))),
    (
        lk.categorical(),
        *(
            lk.Product(dict.fromkeys("wxyz", lk.Categorical(dict(zip("abc", p, strict=True)))))
            for p in ([0.7, 0.2, 0.1], [0.1, 0.2, 0.7])
        ),
    ),
]


@pytest.mark.parametrize(("family", "first", "second"), PAIRS, ids=lambda value: str(value)[:20])
def test_any_family_mixes(family, first, second):
    truth = lk.Mixture([0.65, 0.35], [first, second])
    rows = truth.sample(3000, seed=0)
    model = lk.fit(rows, lk.mixture(family, 2))
    assert 0 < model.log_likelihood - truth.logpdf(rows).sum() < 20
    assert model.log_likelihood == pytest.approx(model.distribution.logpdf(rows).sum(), rel=1e-9)
    np.testing.assert_allclose(model.distribution.weights, [0.65, 0.35], atol=0.04)
    assert np.mean(model.score(rows, level=0.05)["outlier"]) < 0.07
    again = lk.fit(rows, lk.mixture(family), start=model.distribution)
    assert again.log_likelihood == pytest.approx(model.log_likelihood, abs=1e-4)


def test_a_poisson_mixture_allows_for_exposure():
    rng = np.random.default_rng(0)
    time = rng.uniform(1, 20, 4000)
    rows = {"count": rng.poisson(time * rng.choice([0.5, 4], 4000)), "time": time}
    model = lk.fit(rows, lk.mixture(lk.poisson("time")))
    assert sorted(c.rate for c in model.distribution.components) == pytest.approx(
        [0.5, 4], rel=0.03
    )
    assert model.score(rows)["log_density"].sum() == pytest.approx(model.log_likelihood)


def test_rows_that_were_simulated_with_the_fits_own_seed_are_subsampled_fairly():
    from likely.data.block import Block
    from likely.data.survey import survey

    flags = np.random.default_rng(0).random((20_000, 1)) < 0.4
    sample = survey(Block(flags * 1.0), 1, 2000, 0).sample(2000)
    assert np.average(sample.cells[:, 0], weights=sample.weights) == pytest.approx(0.4, abs=0.04)


def test_a_hundred_clusters_on_a_grid_are_all_found():
    centres = np.mgrid[:10, :10].reshape(2, -1).T * 8.0
    rows = centres.repeat(60, axis=0) + np.random.default_rng(0).normal(size=(6000, 2))
    found = lk.fit(rows, lk.mixture(components=100)).distribution
    means = np.array([part.mean for part in found.components])
    assert np.linalg.norm(centres[:, None] - means, axis=2).min(axis=1).max() < 1
