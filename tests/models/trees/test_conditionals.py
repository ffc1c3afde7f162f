"""Conditional distributions by trees, on tables whose true conditionals are known."""

import numpy as np
import pytest
import scipy

from likely.models.trees import Sample, Variable, fit_conditionals
from likely.models.trees.classes import calibrate

X, SIDE, WAVE, CLAIM, NOISE = range(5)
VARIABLES = Variable(), Variable(3), Variable(), Variable(piles=(0.0,)), Variable()


def table(count, seed):
    rng = np.random.default_rng(seed)
    x, side = rng.uniform(-2, 2, count), rng.integers(3, size=count)
    wave = np.sin(2 * x) * (side - 1) + spread_at(x) * rng.normal(size=count)
    claim = (rng.random(count) < scipy.special.expit(2 * x)) * rng.lognormal(side, 0.3)
    return np.c_[x, side, wave, claim, rng.normal(size=count)]


def spread_at(x):
    return np.where(x > 0, 0.4, 0.1)


def fitted(cells, variables=VARIABLES, weights=None, **options):
    rng = np.random.default_rng(0)
    return fit_conditionals(Sample.of(cells, weights, rng), variables, rng, **options).conditionals


def asked(model, cells, column, known=None):
    if known is not None:
        cells = np.where(np.isin(np.arange(cells.shape[1]), known), cells, np.nan)
    return model.given(model.read(cells), column)


def rms(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.fixture(scope="module")
def model():
    return fitted(table(5000, 0))


NEW = table(3000, 1)


def test_the_mean_and_the_spread_follow_the_row(model):
    wave, x = asked(model, NEW, WAVE).numbers(), NEW[:, X]
    assert rms(wave.mean() - np.sin(2 * x) * (NEW[:, SIDE] - 1)) < 0.14  # of 0.6
    lower, upper = wave.interval(0.9)
    for rows in x < -0.2, x > 0.2:
        assert np.median((upper - lower)[rows] / spread_at(x[rows])) == pytest.approx(3.29, rel=0.2)
        assert 0.86 < np.mean(((lower < NEW[:, WAVE]) & (NEW[:, WAVE] < upper))[rows]) < 0.95


def test_a_pile_has_its_probability_and_the_body_the_rest(model):
    claim, chance = asked(model, NEW, CLAIM).numbers(), scipy.special.expit(2 * NEW[:, X])
    assert rms(claim.probabilities[0] - (1 - chance)) < 0.06
    assert rms(claim.mean() - chance * np.exp(NEW[:, SIDE] + 0.045)) < 0.35
    drawn = claim.draw(np.random.default_rng(0))
    assert scipy.stats.ks_2samp(drawn, NEW[:, CLAIM]).statistic < 0.04


@pytest.mark.parametrize("p", [0.001, 0.3, 0.9])
def test_a_quantile_is_the_least_value_whose_cdf_reaches_it(model, p):
    claim = asked(model, NEW, CLAIM).numbers()
    quantiles = claim.quantile(p)
    assert (claim.cdf(quantiles + 1e-6) > p - 1e-7).all()
    assert (claim.cdf(quantiles - 1e-6) < p + 1e-7).all()


@pytest.mark.parametrize("known", [[], [X], [SIDE], [NOISE], [X, CLAIM]])
def test_intervals_hold_whichever_cells_are_known(model, known):
    lower, upper = asked(model, NEW, WAVE, known).numbers().interval(0.9)
    assert 0.84 < np.mean((lower < NEW[:, WAVE]) & (NEW[:, WAVE] < upper)) < 0.96


def test_a_label_from_one_known_cell_follows_bayes_rule(model):
    rows = NEW[NEW[:, CLAIM] > 0]
    odds = scipy.stats.norm.pdf(np.log(rows[:, [CLAIM]]), np.arange(3), 0.3)
    found = asked(model, rows, SIDE, [CLAIM]).probabilities()
    assert rms(found - odds / odds.sum(axis=1, keepdims=True)) < 0.1


def test_a_cell_has_no_say_in_its_own_answer(model):
    for column in WAVE, CLAIM:
        others = [at for at in range(5) if at != column]
        answers = (asked(model, NEW, column, known).numbers().mean() for known in (None, others))
        np.testing.assert_array_equal(*answers)


def test_noise_is_neither_predicted_nor_important(model):
    assert rms(asked(model, NEW, NOISE).numbers().mean()) < 0.08
    wave, claim = (model.columns[at].importance for at in (WAVE, CLAIM))
    assert max(wave[NOISE], claim[NOISE]) < 0.02 < 0.1 < min(claim[[X, SIDE]])
    assert wave.sum() == pytest.approx(1 - 0.085 / NEW[:, WAVE].var(), abs=0.06)


def test_a_noisy_copy_of_a_hundred_labels_is_learnt():
    rng = np.random.default_rng(0)
    first, other = rng.integers(100, size=(2, 4000))
    cells = np.c_[first, np.where(rng.random(4000) < 0.9, first * 37 % 100, other)] * 1.0
    model = fitted(cells[:3000], [Variable(100)] * 2, given={1: [0]})
    guesses = asked(model, cells[3000:], 1).probabilities().argmax(axis=1)
    assert np.mean(guesses == first[3000:] * 37 % 100) > 0.98


def test_only_the_given_columns_are_fitted_and_read():
    model = fitted(table(1000, 0), given={WAVE: [X, NOISE]}, hides=False)
    assert [at in model for at in range(5)] == [False, False, True, False, False]
    answers = (asked(model, NEW, WAVE, known).numbers().mean() for known in (None, [X, NOISE]))
    np.testing.assert_array_equal(*answers)


@pytest.mark.parametrize("columns", [[X, WAVE], [SIDE, CLAIM]])
def test_weights_are_copies_and_the_order_of_rows_is_nothing(columns):
    cells, counts = table(600, 0)[:, columns], np.arange(600) % 3
    variables, copies = [VARIABLES[at] for at in columns], cells.repeat(counts, axis=0)[::-1]
    models = fitted(cells, variables, counts * 1.0), fitted(copies, variables)
    np.testing.assert_allclose(*(asked(model, cells, 1).numbers().mean() for model in models))


def test_copies_of_rows_do_not_narrow_the_intervals():
    model = fitted(table(1000, 0).repeat(5, axis=0), given={WAVE: range(5)})
    lower, upper = asked(model, NEW, WAVE).numbers().interval(0.9)
    assert np.mean((lower < NEW[:, WAVE]) & (NEW[:, WAVE] < upper)) > 0.85


def test_updates_close_most_of_the_gap_to_a_fresh_fit(model):
    first, *later = np.split(table(5000, 0), 10)
    updated, rng = (start := fitted(first, given={WAVE: range(5)})), np.random.default_rng(0)
    for cells in later:
        updated = updated.updated(Sample.of(cells, None, rng), rng).conditionals
    before, after, fresh = (
        np.mean((asked(trees, NEW, WAVE).numbers().mean() - NEW[:, WAVE]) ** 2)
        for trees in (start, updated, model)
    )
    assert after - fresh < (before - fresh) / 2


@pytest.mark.parametrize("far", [3.0, 7.0, 12.0])
def test_a_rare_class_is_calibrated_to_its_share(far):
    x, codes = np.zeros((1, 3000)), np.zeros(3000)
    x[0, :24], codes[:10] = far, 1
    (intercept,), (slope,), _ = calibrate(x, codes, np.ones(3000))
    assert 1 / (1 + np.exp(-intercept - slope * far)) == pytest.approx(10 / 24, abs=0.04)
