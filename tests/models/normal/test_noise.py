import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import likely as lk

MEANS = np.array([[0.0, 0.0], [7.0, 4.0]])
COVARIANCES = np.array([[[1, 0.6], [0.6, 1]], [[1.5, -0.5], [-0.5, 0.7]]])


def measured(rows, clusters=2, seed=0, empty=0.0):
    rng = np.random.default_rng(seed)
    own = (rng.random(rows) < 0.4) * (clusters - 1)
    true = np.einsum("rab,rb->ra", np.linalg.cholesky(COVARIANCES)[own], rng.normal(size=(rows, 2)))
    true += MEANS[own]
    noise = rng.uniform(0.4, 1.6, (rows, 2))
    cells = true + noise * rng.normal(size=(rows, 2))
    cells[rng.random(cells.shape) < empty] = np.nan
    return cells, noise, true


def density(cells, noise, mean, covariance):
    """Row by row, with an empty cell's row and column taken from the identity."""
    seen, eye = ~np.isnan(cells), np.eye(cells.shape[1])
    total = np.where(seen[:, :, None] & seen[:, None], covariance + noise[:, None] ** 2 * eye, eye)
    gaps = np.nan_to_num(cells - mean)
    squares = np.einsum("ra,rab,rb->r", gaps, np.linalg.inv(total), gaps)
    return np.exp(-squares / 2) / np.sqrt(np.linalg.det(total) * (2 * np.pi) ** seen.sum(axis=1))


def covariance_of(part):
    return part.covariance if np.ndim(part.mean) else np.array([[part.variance]])


@pytest.mark.parametrize("components", [2, "auto"])
def test_clusters_as_wide_as_their_noise_have_their_true_covariances(components):
    cells, noise, _ = measured(12_000)
    found = lk.fit(cells, lk.mixture(components=components), noise=noise).distribution
    assert np.array([c.covariance for c in found.components]) == pytest.approx(
        COVARIANCES, abs=0.12
    )


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("covariance", ["full", "diagonal", "isotropic"])
def test_the_likelihood_is_that_of_the_measurements(covariance, shared, width):
    cells, noise, _ = (array[:, :width] for array in measured(500, empty=0.1))
    family = lk.mixture(lk.normal(covariance), 2, shared_covariance=shared)
    model = lk.fit(cells, family, noise=noise)
    pairs = list(zip(model.distribution.weights, model.distribution.components, strict=True))

    def logs(stretch):
        return np.log(
            sum(w * density(cells, noise, c.mean, stretch * covariance_of(c)) for w, c in pairs)
        )

    assert model.log_likelihood == pytest.approx(logs(1).sum())
    assert model.score(cells, noise=noise)["log_density"] == pytest.approx(logs(1), abs=1e-9)
    assert logs(0.995).sum() < model.log_likelihood > logs(1.005).sum()


def test_one_normal_reaches_an_optimisers_peak():
    cells, noise, _ = measured(300, 1, empty=0.15)
    weights = np.random.default_rng(1).random(300) * 3
    model = lk.fit(cells, lk.normal(), noise=noise, weights=weights)

    def loss(p):
        root = np.array([[p[2], 0], [p[3], p[4]]])
        return -weights @ np.log(density(cells, noise, p[:2], root @ root.T))

    best = optimize.minimize(loss, [0, 0, 1, 0, 1])
    assert model.log_likelihood == pytest.approx(-best.fun)
    assert model.parameters["mean"] == pytest.approx(best.x[:2], abs=1e-4)


@pytest.mark.parametrize("useless", [30, 900])
def test_rows_with_enormous_noise_count_for_nothing(useless):
    cells, noise, _ = measured(3000)
    rest = lk.fit(cells[useless:], lk.mixture(), noise=noise[useless:]).distribution
    noise[:useless] = 1e6
    cells[:useless] += 1e6 * np.random.default_rng(1).normal(size=(useless, 2))
    found = lk.fit(cells, lk.mixture(), noise=noise).distribution
    for part, expected in zip(found.components, rest.components, strict=True):
        assert part.covariance == pytest.approx(expected.covariance, abs=0.01)


def test_even_noise_is_taken_from_the_variance():
    values = np.random.default_rng(0).normal(5, 2, 200)
    found = lk.fit(values, lk.normal(), noise=1.5).distribution
    assert (found.mean, found.variance) == pytest.approx((values.mean(), values.var() - 2.25))


@pytest.mark.parametrize("width", [1, 3])
def test_noise_that_explains_everything_leaves_almost_no_spread(width):
    cells = np.random.default_rng(0).normal(size=(200, width))
    model = lk.fit(cells, lk.normal(), noise=1.3)
    assert covariance_of(model.distribution).max() < 0.01


def test_an_exact_column_may_stand_beside_one_that_is_all_noise():
    cells = np.random.default_rng(0).normal(size=(200, 2))
    found = lk.fit(cells, lk.normal(), noise=[0, 1.3]).distribution.covariance
    assert found[0, 0] == pytest.approx(cells[:, 0].var(), rel=1e-3)
    assert found[1, 1] < 0.03


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_questions_allow_for_each_rows_noise(covariance):
    cells, noise, true = measured(5000)
    model = lk.fit(cells, lk.mixture(lk.normal(covariance), 2), noise=noise)
    told = model.predict(cells, 1, noise=noise)
    inside = (told["lower"] < true[:, 1]) & (true[:, 1] < told["upper"])
    assert inside.mean() == pytest.approx(0.9, abs=0.025)
    tails = model.score(cells, noise=noise)["tail_probability"]
    assert (tails < 0.05).mean() == pytest.approx(0.05, abs=0.012)
    cells[:, 1] = np.nan
    filled = model.impute(cells, noise=noise)
    assert filled[:, 1] == pytest.approx(told["prediction"])
    assert np.array_equal(filled[:, 0], cells[:, 0])
    drawn = model.impute(cells, draw=True, seed=0, noise=noise)[:, 1]
    assert np.mean((told["lower"] < drawn) & (drawn < told["upper"])) == pytest.approx(
        0.9, abs=0.02
    )
    scores = model.score([[0, -9.0], [0, -9.0]], noise=np.array([[0.1, 0.1], [0.1, 8]]))
    assert scores["outlier"].tolist() == [True, False]
    assert scores["reason"][0] == "x1"


def test_a_prediction_follows_the_formula():
    cells, noise, _ = measured(500, 1)
    model = lk.fit(cells, lk.normal(), noise=noise)
    mean, spread = model.parameters.values()
    gain = spread[0, 1] / (spread[0, 0] + noise[:, 0] ** 2)
    told = model.predict(cells, 1, noise=noise)
    assert told["prediction"] == pytest.approx(mean[1] + gain * (cells[:, 0] - mean[0]))
    std = np.sqrt(spread[1, 1] - gain * spread[0, 1])
    assert told["upper"] - told["prediction"] == pytest.approx(stats.norm.ppf(0.95) * std)


def test_noise_may_name_columns_and_survives_saving(tmp_path):
    cells, noise, _ = measured(300)
    frame = pd.DataFrame({"a": cells[:, 0], "error": noise[:, 0], "b": cells[:, 1]})
    named, noise[:, 1] = {"a": "error", "b": 0.5}, 0.5
    model = lk.fit(frame, lk.mixture(components=2), noise=named)
    plain = lk.fit(cells, lk.mixture(components=2), noise=noise)
    assert (model.columns, model.log_likelihood) == (
        ["a", "b"],
        pytest.approx(plain.log_likelihood),
    )
    model.save(tmp_path / "model")
    assert (
        lk.load(tmp_path / "model")
        .score(frame, noise=named)
        .equals(model.score(frame, noise=named))
    )


@pytest.mark.parametrize("family", [lk.normal(), lk.normal("diagonal"), lk.mixture(components=2)])
def test_updates_with_noise_end_near_the_fit_to_all_rows(family):
    cells, noise, _ = measured(6000, getattr(family, "components", 1))
    model = lk.fit(cells[:1000], family, noise=noise[:1000]).update(
        cells[1000:], noise=noise[1000:]
    )
    whole = lk.fit(cells, family, noise=noise)
    assert model.score(cells, noise=noise)["log_density"].sum() > whole.log_likelihood - 15


def test_noise_is_refused_beside_a_fixed_parameter():
    with pytest.raises(lk.DataError, match="no fixed mean"):
        lk.fit(measured(50)[0][:, 0], lk.normal(mean=0), noise=1)


@pytest.mark.parametrize(
    ("family", "noise", "message"),
    [
        (lk.normal(), -1, "0 or more"),
        (lk.normal(), np.inf, "inf"),
        (lk.normal(), np.ones((50, 3)), "2 columns"),
        (lk.normal(), np.ones((49, 2)), "49"),
        (lk.normal(), np.full((50, 2), np.nan), "noise"),
        (lk.student_t(), 1, "cannot take noise"),
    ],
)
def test_unusable_noise_is_refused(family, noise, message):
    with pytest.raises(lk.DataError, match=message):
        lk.fit(measured(50)[0], family, noise=noise)


SCHOOLS = np.array([28, 8, -3, 7, -1, 1, 18, 12.0]), np.array([15, 10, 16, 11, 9, 11, 10, 18.0])


def test_the_mean_of_noisy_values_has_the_error_of_a_meta_analysis():
    values, noise = SCHOOLS[0] * 3, SCHOOLS[1]
    model = lk.fit(values, lk.normal(), noise=noise)
    precisions = 1 / (model.distribution.variance + noise**2)
    of_variance = (2 / (precisions**2).sum()) ** 0.5
    expected = {"mean": precisions.sum() ** -0.5, "std": of_variance / 2 / model.distribution.std}
    assert model.standard_errors == pytest.approx(expected)
    low, high = lk.fit(SCHOOLS[0], lk.normal(), noise=noise).intervals()["std"]
    assert low < 1e-9
    assert 5 < high < 30


@pytest.mark.parametrize("covariance", ["full", "diagonal", "isotropic"])
def test_equal_noise_gives_the_errors_of_the_measurements_own_normal(covariance):
    rows = np.random.default_rng(0).normal(size=(200, 3)) @ (np.eye(3) + 0.5)
    rows[:40, 1] = np.nan
    plain = lk.fit(rows, lk.normal(covariance)).standard_errors
    for name, found in lk.fit(rows, lk.normal(covariance), noise=0.5).standard_errors.items():
        np.testing.assert_allclose(found, plain[name], rtol=1e-3)


def test_a_prior_with_noise_gives_the_posterior_that_a_grid_does():
    values, noise = SCHOOLS
    mean, std = np.meshgrid(np.linspace(-25, 35, 301), np.linspace(0.05, 80, 800))
    rows = stats.norm.logpdf(values, mean[..., None], np.hypot(std[..., None], noise)).sum(axis=2)
    heights = np.exp(rows) * stats.norm.pdf(mean, 0, 5) * stats.halfcauchy.pdf(std, 0, 5)
    prior = {"mean": lk.Normal(0, 5), "std": lk.StudentT(1, 0, 5)}
    model = lk.fit(values, lk.normal(), noise=noise, prior=prior)
    expected = {"mean": np.average(mean, weights=heights), "std": np.average(std, weights=heights)}
    assert model.parameters == pytest.approx(expected, abs=0.2)
    assert model.log_evidence == pytest.approx(np.log(heights.sum() * 0.2 * 0.1), abs=0.03)
    with pytest.raises(lk.DataError, match="reference prior has no posterior"):
        lk.fit(values, lk.normal(), noise=noise, method="bayes")


def test_a_student_t_with_noise_is_their_convolution():
    model = lk.fit([1, 2, 6, 4], lk.normal(), method="bayes")
    true, seen = model.distribution.to_scipy(), [0.0, 9.0, 60.0]
    offsets = np.linspace(-16, 16, 2001)
    shares = stats.norm.pdf(offsets, 0, 2) * (offsets[1] - offsets[0])
    scores = model.score(seen, noise=2)
    exact = np.array([shares @ true.pdf(x - offsets) for x in seen])
    np.testing.assert_allclose(np.exp(scores["log_density"]), exact, rtol=1e-5)
    far = 2 * shares @ true.sf(60 - offsets)
    assert scores["tail_probability"][2] == pytest.approx(far, rel=1e-3)
