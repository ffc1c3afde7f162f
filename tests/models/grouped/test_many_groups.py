"""Groups by the thousand, groups that cannot be fitted, and the tables that compare groups."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import likely as lk
from likely.cli.main import run

RNG = np.random.default_rng(0)
CODES = RNG.permutation(np.arange(40).repeat(25))
FRAME = pd.DataFrame(
    {
        "group": CODES * 7919 - 1000,
        "x": 1e6 + RNG.gamma(3, 1 + CODES % 3),
        "count": RNG.poisson(1 + CODES % 4),
        "years": RNG.uniform(0.5, 2, 1000),
        "tries": RNG.integers(20, 30, 1000),
        "won": RNG.random(1000) < 0.3,
        "weight": RNG.integers(0, 4, 1000) / 2,
    }
)
FRAME.loc[::17, "x"] = np.nan
FAMILIES = [
    (lk.normal(), "x"),
    (lk.normal(unbiased=True), "x"),
    (lk.lognormal(), "x"),
    (lk.gamma(), "years"),
    (lk.rayleigh(), "years"),
    (lk.uniform(), "x"),
    (lk.exponential(), "x"),
    (lk.poisson(exposure="years"), "count"),
    (lk.binomial("tries"), "count"),
    (lk.bernoulli(), "won"),
    (lk.weibull(), "years"),
]
TRIAL = {"arm": list("ABC"), "bought": [30, 45, 41], "shown": [1000, 1010, 990]}


@pytest.mark.parametrize(("family", "column"), FAMILIES, ids=repr)
def test_many_groups_are_fitted_and_asked_as_each_would_be_alone(family, column):
    model = lk.fit(FRAME, family, columns=column, by="group", weights="weight")
    table, scores, told = model.groups.table(0.9), model.score(FRAME), model.predict(FRAME, column)
    assert table["group"].tolist() == sorted(set(FRAME["group"]))
    for at in (0, 23):
        rows = FRAME[FRAME["group"] == table["group"][at]]
        alone = lk.fit(rows, family, columns=column, weights="weight")
        assert table["rows"][at] == alone.rows
        assert model.groups[table["group"][at]].log_likelihood == pytest.approx(
            alone.log_likelihood
        )
        for name, ends in alone.intervals(0.9).items():
            found = [table[name + ending][at] for ending in ("", "_lower", "_upper")]
            assert found == pytest.approx([alone.parameters[name], *ends], rel=1e-9)
        for mine, theirs in ((scores, alone.score(rows)), (told, alone.predict(rows, column))):
            for name in {"tail_probability", "prediction", "lower", "upper"} & set(theirs):
                assert mine.loc[rows.index, name].tolist() == pytest.approx(theirs[name].tolist())


def test_a_row_with_no_label_gets_the_mixture_of_many_groups():
    model = lk.fit(FRAME, lk.poisson(exposure="years"), columns="count", by="group")
    totals = FRAME.groupby("group").sum()
    means = (totals["count"] / totals["years"]).to_numpy() * 3
    rows = {"group": [None], "count": [5], "years": [3]}
    assert model.score(rows)["log_density"][0] == pytest.approx(
        np.log(stats.poisson.pmf(5, means).mean())
    )
    below = stats.poisson.cdf(np.arange(50)[:, None], means).mean(axis=1)
    told = [column[0] for column in model.predict(rows, "count").values()]
    assert told == pytest.approx([means.mean(), *below.searchsorted([0.05, 0.95])])
    assert len(model.sample(9, seed=0)["count"]) == 9


@pytest.mark.parametrize("kind", [int, float, str])
def test_twenty_thousand_groups_match_a_groupby_across_batches(kind):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"g": rng.integers(-5, 20_000, 100_000), "n": rng.poisson(3, 100_000)})
    means = frame.groupby("g")["n"].mean()
    frame["g"] = frame["g"].astype(kind)
    pieces = lk.batches(lambda: (frame[:40_000], frame[40_000:99_000], frame[99_000:]))
    table = lk.fit(pieces, lk.normal(), by="g", prior=lk.NormalInverseGamma(0, 1e-12, 1, 1))
    assert [int(label) for label in table.groups] == means.index.tolist()
    for label in means.index[::2000]:
        assert table.groups[kind(label)].parameters["mean"] == pytest.approx(means[label], abs=1e-9)


def test_questions_take_memory_linear_in_the_groups():
    rows = {"g": np.arange(4000).repeat(2), "x": np.arange(8000.0)}
    model = lk.fit(rows, lk.normal(), by="g")
    model.score({"g": [0], "x": [0.0]})
    tracemalloc.start()
    drawn = model.sample(50, seed=0)
    model.predict(rows, "x")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 4000  # a byte for each pair of groups
    assert abs(drawn["x"] - 2 * drawn["g"]).max() < 4


@pytest.mark.parametrize("family", [lk.normal(), lk.weibull()])
def test_a_group_that_cannot_be_fitted_is_named_and_the_rest_go_on(family, tmp_path):
    rows = {"g": list("aaabccc"), "x": [1, 2, 3, 4, 5, 7, 8]}
    with pytest.warns(lk.ConvergenceWarning, match="Group 'b' could not be fitted"):
        model = lk.fit(rows, family, by="g")
    model.save(tmp_path / "model")
    model = lk.load(tmp_path / "model")
    assert (list(model.groups), list(model.groups.unfitted), model.rows) == (["a", "c"], ["b"], 6)
    assert "Group 'b'" in repr(model)
    told = model.predict({"g": ["b", None]}, "x")["prediction"]
    assert told[0] == told[1]
    assert model.impute(rows | {"x": [None] * 7})["g"].tolist() == rows["g"]


def test_later_rows_complete_a_group_or_say_what_it_lacks():
    rows, more = {"g": list("aab"), "x": [1, 2, 4]}, {"g": ["b", "b"], "x": [5, 9]}
    with pytest.warns(lk.ConvergenceWarning):
        summed, other = (lk.fit(rows, family, by="g") for family in (lk.normal(), lk.weibull()))
    assert summed.update(more).groups["b"].parameters["mean"] == 6
    with pytest.warns(lk.ConvergenceWarning, match="'b' lacks its first rows"):
        other.update(more)


def test_an_impossible_value_is_still_an_error_that_names_its_row():
    rows = {"g": ["a", None, "b", "a"], "n": [1, -5, 2, -3]}
    with pytest.raises(lk.DataError, match="-3 in row 3"):
        lk.fit(rows, lk.poisson(), by="g")


def test_groups_are_a_mapping():
    groups = lk.fit(TRIAL, lk.binomial("shown"), by="arm").groups
    assert (len(groups), "B" in groups, groups.get("Z")) == (3, True, None)
    assert list(groups | {"Z": 1}) == [*dict(groups), "Z"]
    with pytest.raises(KeyError):
        groups["Z"]


@pytest.mark.parametrize("lowest", [False, True])
def test_the_best_arm_matches_quadrature(lowest):
    best = lk.fit(TRIAL, lk.binomial("shown"), by="arm", prior=lk.Beta(1, 1)).groups.best(
        lowest=lowest
    )
    counts = zip(*TRIAL.values(), strict=True)
    arms = {arm: stats.beta(1 + won, 1 + shown - won) for arm, won, shown in counts}
    x = np.linspace(0, 0.12, 4001)
    beaten = {arm: own.sf(x) if lowest else own.cdf(x) for arm, own in arms.items()}
    wins = {
        arm: own.pdf(x) * np.prod([beaten[other] for other in arms if other != arm], axis=0)
        for arm, own in arms.items()
    }
    top = integrate.simpson(x * sum(wins.values()), x=x)
    assert best["arm"][0] == ("A" if lowest else "B")
    for arm, mean, chance, loss in zip(*best.values(), strict=True):
        assert mean == pytest.approx(arms[arm].mean())
        assert chance == pytest.approx(integrate.simpson(wins[arm], x=x), abs=3e-4)
        assert loss == pytest.approx(abs(top - mean), rel=3e-3)


def test_any_family_or_parameter_can_be_compared():
    rng = np.random.default_rng(2)
    x, slope = rng.uniform(1, 2, 200), np.repeat([1, 1.2], 100)
    rows = {"g": slope, "x": x, "y": slope * x + rng.normal(0, 0.3, 200)}
    lines = lk.fit(rows, lk.regression("y"), by="g")
    first, second = (stats.linregress(x[slope == s], rows["y"][slope == s]) for s in (1, 1.2))
    z = abs(first.slope - second.slope) / np.hypot(first.stderr, second.stderr)
    assert lines.groups.best("x")["probability"][0] == pytest.approx(stats.norm.cdf(z), abs=3e-3)
    with pytest.raises(lk.DataError, match="Name a parameter"):
        lines.groups.best()
    best = lk.fit(rows, lk.weibull(), by="g", columns="y").groups.best()
    assert best["g"][0] == 1.2
    assert best["mean"][0] == pytest.approx(rows["y"][100:].mean(), rel=0.01)


def test_the_command_line_answers_a_test_of_three_arms(tmp_path, capsys):
    pd.DataFrame(TRIAL).to_csv(data := tmp_path / "trial.csv", index=False)
    options = f"--family binomial --trials shown --by arm --prior pooled -o {tmp_path / 'model'}"

    def printed(*arguments):
        with pytest.raises(SystemExit, match="0"):
            run([*map(str, arguments)])
        return capsys.readouterr().out

    assert "(a new one)" in printed("fit", data, *options.split())
    assert printed("show", tmp_path / "model", "--best").splitlines()[1].startswith("B,")
    table = json.loads(printed("show", tmp_path / "model", "--groups", "--json"))
    assert table["p_raw"] == pytest.approx(np.divide(TRIAL["bought"], TRIAL["shown"]))
