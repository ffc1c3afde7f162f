"""prior="pooled", against the full hierarchical posterior and in simulations."""

import runpy
from pathlib import Path

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import likely as lk

QUALITY = runpy.run_path(Path(__file__).parents[3] / "benchmarks" / "pooling_quality.py")
RNG = np.random.default_rng(0)
CODES = RNG.permutation(np.arange(8).repeat([1, 2, 5, 10, 20, 40, 60, 100]))
SHIFTS = RNG.normal(0, 0.5, 8)[CODES]
FRAME = pd.DataFrame(
    {
        "g": np.array(list("abcdefgh"))[CODES],
        "x": 5 + SHIFTS + RNG.normal(size=238) / 2,
        "y": RNG.normal(SHIFTS),
        "n": RNG.poisson(3 * np.exp(SHIFTS)),
        "m": RNG.poisson(2, 238),
        "tries": RNG.integers(20, 30, 238),
        "answer": np.where(RNG.random(238) < special.expit(SHIFTS), "yes", "no"),
        "colour": np.array(["red", "green", "blue"])[RNG.binomial(2, special.expit(SHIFTS))],
    }
)
CONJUGATE = [
    (lk.normal(), ["x"]),
    (lk.normal(std=0.5), ["x"]),
    (lk.normal(mean=0), ["y"]),
    (lk.normal(), ["x", "y"]),
    (lk.lognormal(), ["x"]),
    (lk.exponential(), ["x"]),
    (lk.poisson(exposure="tries"), ["n"]),
    (lk.binomial("tries"), ["n"]),
    (lk.bernoulli(), ["answer"]),
    (lk.categorical(), ["colour"]),
    (lk.categorical(), ["colour", "answer"]),
    (lk.multinomial(), ["n", "m"]),
    (lk.histogram([0, 4.5, 5, 5.5, 9]), ["x"]),
]


def pooled(rows, family, columns=None, **options):
    return lk.fit(rows, family, columns=columns, by="g", prior="pooled", **options)


@pytest.mark.parametrize(("family", "columns"), CONJUGATE, ids=repr)
def test_every_conjugate_family_pools_updates_merges_and_saves(family, columns, tmp_path):
    whole, early = pooled(FRAME, family, columns), (FRAME.index < 100) & (FRAME["g"] != "d")
    first, second = pooled(FRAME[early], family, columns), pooled(FRAME[~early], family, columns)
    whole.save(tmp_path / "model")
    table = pd.DataFrame(whole.groups.table())
    for model in (first.update(FRAME[~early]), first.merge(second), lk.load(tmp_path / "model")):
        pd.testing.assert_frame_equal(pd.DataFrame(model.groups.table()), table, rtol=1e-6)
    whole.groups["a"].save(tmp_path / "group")
    np.testing.assert_equal(lk.load(tmp_path / "group").intervals(), whole.groups["a"].intervals())
    # The group of one row is the least sure, and the largest stays the closest to its own rows.
    name = next(n[:-4] for n in table if n.endswith("_raw") and table[n[:-4]].std() > 0)
    widths, pulls = (
        table[f"{name}_upper"] - table[f"{name}_lower"],
        table[name] - table[f"{name}_raw"],
    )
    assert widths[0] > 2 * widths[7]
    assert abs(pulls[7]) < widths[7] / 4
    new = FRAME[:3].assign(g="new")
    assert np.isfinite(whole.score(new)["log_density"]).all()
    assert set(whole.sample(5, given={"g": "new"}, seed=0)["g"]) == {"new"}
    filled = whole.impute(new.assign(**dict.fromkeys(columns)), draw=True, seed=0)
    assert filled[columns].notna().all(axis=None)
    assert filled["g"].tolist() == ["new"] * 3


def test_eight_schools_match_the_exact_posterior_and_do_not_collapse():
    """The maximum likelihood spread of these is 0."""
    effects, errors = np.array([[28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18.0]])
    model = pooled({"g": range(8), "y": effects}, lk.normal(std=1), weights=errors**-2)
    spread, centre = np.linspace(0.01, 200, 2000)[:, None, None], np.linspace(-80, 90, 300)[:, None]
    mass = stats.norm.pdf(effects, centre, np.hypot(errors, spread)).prod(axis=2, keepdims=True)
    mass *= stats.cauchy.pdf(spread, 0, np.mean(errors**-2) ** -0.5)
    mass /= mass.sum()
    kept = spread**2 / (spread**2 + errors**2)
    given = centre + kept * (effects - centre)
    means = (mass * given).sum(axis=(0, 1))
    variances = (mass * (kept * errors**2 + (given - means) ** 2)).sum(axis=(0, 1))
    posteriors = [group.posterior for group in model.groups.values()]
    assert [one.mean for one in posteriors] == pytest.approx(means, abs=0.02)
    assert [one.variance for one in posteriors] == pytest.approx(variances, rel=0.01)
    # The groups' errors are correlated through the centre, which the chances must allow for.
    rng = np.random.default_rng(0)
    at, across = np.unravel_index(rng.choice(mass.size, 50_000, p=mass.ravel()), mass.shape[:2])
    draws = rng.normal(given[at, across], np.sqrt(kept[at, 0]) * errors)
    best = pd.DataFrame(model.groups.best()).sort_values("g")
    assert best["probability"].tolist() == pytest.approx(
        np.bincount(draws.argmax(axis=1)) / 50_000, abs=0.05
    )


def test_shares_match_the_exact_posterior():
    won, tries = np.array([[2, 0, 9, 14, 3, 40, 11, 25], [2, 5, 20, 60, 30, 90, 25, 100]])
    table = pooled({"g": range(8), "won": won}, lk.binomial(tries)).groups.table(0.9)
    count, share = np.exp(np.arange(-4, 16, 0.1))[:, None, None], np.arange(0.005, 1, 0.01)[:, None]
    a, b = count * share, count * (1 - share)
    mass = stats.betabinom.pmf(won, tries, a, b).prod(axis=2, keepdims=True)
    mass *= np.sqrt(count / share / (1 - share)) / (1 + count)
    mass /= mass.sum()
    means = (mass * (a + won) / (count + tries)).sum(axis=(0, 1))
    assert table["p"] == pytest.approx(means, abs=0.01)
    low, high = (
        (mass * stats.beta.cdf(table[end], a + won, b + tries - won)).sum(axis=(0, 1))
        for end in ("p_lower", "p_upper")
    )
    assert high - low == pytest.approx(0.9, abs=0.03)
    assert low[2:] == pytest.approx(0.05, abs=0.01)  # the two tiny groups' tails are less even


@pytest.mark.parametrize(
    ("simulation", "groups", "repeats"),
    [*((name, 200, 6) for name in ("shares", "rates", "means")), ("rates", 8, 250)],
)
def test_intervals_cover_and_the_error_beats_no_and_complete_pooling(simulation, groups, repeats):
    coverage, error, *others = QUALITY["measured"](QUALITY[simulation], groups, repeats)
    assert 0.87 <= coverage <= 0.94
    assert error < min(others)


def test_a_new_group_gets_the_prediction_of_the_prior():
    rng = np.random.default_rng(1)
    codes = np.arange(400).repeat(10)
    model = pooled({"g": codes, "n": rng.poisson(rng.gamma(4, 2, 400)[codes])}, lk.poisson())
    prior = model.groups.prior
    assert (prior.shape, prior.rate) == pytest.approx((4, 0.5), rel=0.15)
    counts = stats.nbinom(prior.shape, prior.rate / (1 + prior.rate))
    told = [column[0] for column in model.predict({"g": ["new"]}, "n").values()]
    assert told == pytest.approx([counts.mean(), *counts.interval(0.9)])


def test_a_change_of_units_changes_the_answers_by_just_that_much():
    usual = pooled(FRAME, lk.normal(), "x").groups.table()
    moved = pooled(FRAME.assign(x=1e-9 * (FRAME["x"] + 1e4)), lk.normal(), "x").groups.table()
    assert moved["mean_upper"] * 1e9 - 1e4 == pytest.approx(usual["mean_upper"])
    assert moved["std"] * 1e9 == pytest.approx(usual["std"])


@pytest.mark.parametrize(
    ("family", "groups", "values"),
    [
        (lk.bernoulli(), "aabbc", [0, 0, 0, 0, 0]),
        (lk.poisson(), "aabbc", [0, 0, 0, 0, 0]),
        (lk.bernoulli(), "aabbc", [1, 1, 0, 0, 1]),
        (lk.poisson(), "aaaaa", [1, 3, 0, 2, 1]),
        (lk.normal(), "abcde", [1, 3, 0, 2, 7]),
        (lk.normal(), "aabbc", [1, 1, 3, 3, 7]),
    ],
)
def test_extreme_groups_get_proper_answers(family, groups, values):
    model = pooled({"g": list(groups), "y": values}, family)
    _, _, estimate, lower, upper, *_ = model.groups.table().values()
    assert (np.isfinite(upper) & (lower <= estimate) & (estimate <= upper)).all()
    assert max(estimate) <= max(*values, 0.5)
    assert model.groups.best()["probability"].sum() == pytest.approx(1)


def test_censored_waits_are_pooled_as_their_events_are():
    rows = FRAME.assign(died=FRAME["answer"] == "yes")
    waits = pooled(lk.censored("x", observed="died", data=rows), lk.exponential())
    events = pooled(rows, lk.poisson(exposure="x"), "died")
    assert waits.groups.table()["rate_upper"] == pytest.approx(events.groups.table()["rate_upper"])


def test_the_plot_shows_raw_and_pooled_values():
    model = pooled(FRAME, lk.bernoulli(), "answer")
    model.plot(ax=(ax := matplotlib.figure.Figure().subplots()))
    shrunk, raw = (sorted(line.get_xdata()) for line in ax.lines)
    assert raw == pytest.approx(sorted(FRAME["answer"].eq("yes").groupby(FRAME["g"]).mean()))
    assert shrunk == pytest.approx(sorted(own["p"] for own in model.parameters.values()))


def test_what_cannot_be_pooled_is_refused_with_the_reason():
    model = pooled(FRAME, lk.normal(), "x")
    for attempt, reason in [
        (lambda: pooled(FRAME, lk.weibull(), "x"), "conjugate prior"),
        (lambda: pooled(FRAME, lk.histogram(), "x"), "same bins"),
        (lambda: pooled(FRAME, lk.normal(), "x", method="ml"), "uses no prior"),
        (lambda: pooled(FRAME.assign(x=1), lk.normal(), "x"), "All values are equal"),
        (lambda: lk.fit(FRAME["x"], lk.normal(), prior="pooled"), "by="),
        (lambda: lk.fit(FRAME["x"], lk.normal(), prior="pool"), "'pooled'"),
        (lambda: model.groups["a"].update(FRAME), "all the others"),
        (
            lambda: model.merge(
                lk.fit(FRAME[CODES > 1], lk.normal(), columns="x", by="g", method="bayes")
            ),
            "Only one",
        ),
    ]:
        with pytest.raises(lk.DataError, match=reason):
            attempt()
