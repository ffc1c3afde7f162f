"""Comparing tables and models."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import likely as lk
from likely.cli.main import run


def messy(rng, count):
    x = rng.normal(size=count)
    return {
        "x": x,
        "near": x + 0.1 * rng.normal(size=count),
        "skewed": np.where(rng.random(count) < 0.2, np.nan, np.exp(2 * x + rng.normal(size=count))),
        "count": rng.poisson(0.3, count),
        "kind": np.array(list("abcdefgh"))[np.minimum(rng.geometric(0.5, count) - 1 + (x > 1), 7)],
    }


def drifted(*arguments, **options):
    found = lk.compare(*arguments, **options)
    return {
        name: note
        for name, drift, note in zip(found["column"], found["drift"], found["note"], strict=True)
        if drift
    }


def by_column(found, field):
    return dict(zip(found["column"], found[field], strict=True))


@pytest.mark.parametrize(
    ("count", "first", "trials", "most"),
    [(100, 50, 300, 22), (1030, 30, 100, 9), (100_000, 50_000, 8, 2)],
)
def test_two_random_parts_of_one_table_seldom_raise_an_alarm(count, first, trials, most):
    rng, alarms = np.random.default_rng(0), 0
    table = messy(rng, count)
    for _ in range(trials):
        parts = np.split(rng.permutation(count), [first])
        a, b = ({name: column[part] for name, column in table.items()} for part in parts)
        alarms += bool(drifted(a, b, min_distance=0))
    assert alarms <= most


@pytest.mark.parametrize("form", [lambda x: x, lambda x: 1.0 * (x + 2 * x[..., :1] > 2)])
def test_the_joint_p_value_allows_for_all_the_pairs_of_a_small_table(form):
    pairs = form(np.random.default_rng(8).normal(size=(120, 2, 50, 10)))
    assert sum(by_column(lk.compare(a, b), "p_value")["(joint)"] < 0.05 for a, b in pairs) <= 8


def test_a_small_shift_in_one_of_ten_columns_is_found():
    rng = np.random.default_rng(1)
    pairs = (rng.normal(size=(2, 2000, 10)) for _ in range(40))
    assert sum("x3" in drifted(a, b + 0.2 * np.eye(10)[3]) for a, b in pairs) >= 37


def test_a_correlation_that_turns_is_found_in_the_joint_row_alone():
    rng, found = np.random.default_rng(2), []
    for _ in range(20):
        sides = rng.normal(size=(2, 2000, 10))
        sides[..., 1] = [[0.3], [-0.3]] * sides[..., 0] + 0.91**0.5 * sides[..., 1]
        found.append(drifted(*sides))
    assert all("x0 and x1" in one["(joint)"] for one in found)
    assert sum(map(len, found)) <= 22


def test_the_joint_row_sees_labels_and_curves_but_not_shifts():
    rng = np.random.default_rng(3)
    a, b = messy(rng, 2000), messy(rng, 2000)
    assert drifted(a, b | {"kind": rng.permutation(b["kind"])}).keys() == {"(joint)"}
    assert drifted(a, b | {"x": 3 * b["x"] + 9}).keys() == {"x"}
    curve = {"x": a["x"], "y": a["x"] ** 2}
    assert drifted(curve, curve | {"y": b["x"] ** 2}).keys() == {"(joint)"}


def test_distances_between_large_samples_approach_the_closed_form():
    rng = np.random.default_rng(4)
    a, b = rng.normal(size=(2, 100_000, 4))
    squares = 1 - np.exp([0, -1 / 8, -np.log(1.25) / 2, -np.inf])
    found = by_column(lk.compare(a, b * [1, 1, 2, 1] + [0, 1, 0, 99]), "distance")
    np.testing.assert_allclose([found[f"x{at}"] for at in range(4)], np.sqrt(squares), atol=0.01)


def test_a_sure_but_tiny_change_is_no_drift():
    a, b = np.random.default_rng(5).normal(size=(2, 200_000))
    found = lk.compare(a, b + 0.03)
    assert (found["p_value"][0] < 1e-6, found["drift"][0]) == (True, False)


def test_new_labels_empty_cells_codes_and_lone_columns_are_noticed():
    rng = np.random.default_rng(6)
    a, b = messy(rng, 2000), messy(rng, 2000)
    b["kind"][:25], b["x"][:60], b["skewed"][-40:] = "z", np.nan, -999
    b["extra"] = b.pop("near")
    a["id"], b["id"] = ([f"{side}{row}" for row in range(2000)] for side in "ab")
    a["blank"] = b["blank"] = [None] * 2000
    found = drifted(a, b)
    assert found.keys() - {"(joint)"} == {"kind", "x", "skewed", "near", "extra"}
    assert (found["kind"], found["x"]) == ("new labels 'z'", "empty cells 0.0% to 3.0%")
    assert (found["near"], found["extra"]) == ("only in the first", "only in the second")
    assert drifted(a, b, columns=["X", "count"]).keys() == {"x"}


def test_weight_three_equals_three_copies():
    rng, weights = np.random.default_rng(7), np.arange(300) % 4
    a, b = messy(rng, 300), messy(rng, 300)
    copies = lk.compare(*({k: np.repeat(v, weights) for k, v in side.items()} for side in (a, b)))
    for found in (
        lk.compare(a, b, weights=(weights, weights)),
        lk.compare(a | {"n": weights}, b | {"n": weights}, weights="n"),
    ):
        for name in "distance", "p_value":
            np.testing.assert_allclose(found[name], copies[name], atol=1e-9)


def test_a_model_is_held_to_no_more_than_its_rows_could_tell():
    truth, alarms = lk.MultivariateNormal([0, 5], [[1, 0.6], [0.6, 4]], ["x", "y"]), 0
    for seed in range(30):
        model = lk.fit(dict(zip("xy", truth.sample(100, seed).T, strict=True)), lk.normal())
        alarms += bool(drifted(model, truth.sample(3000, seed + 99)))
    assert alarms <= 3
    model = lk.fit(dict(zip("xy", truth.sample(5000, 0).T, strict=True)), lk.normal())
    x, y = truth.sample(5000, 1).T
    assert not drifted(model, {"y": np.round(y), "x": np.r_[x[:4000], [np.nan] * 1000], "id": x})
    assert drifted({"x": x + 0.3, "y": y}, model).keys() == {"x"}
    assert drifted(model, {"x": -x, "y": y}).keys() == {"(joint)"}
    assert drifted(model, {"x": x}).keys() == {"y"}


def test_a_model_of_labels_notices_a_new_one(penguins):
    model, table = (
        lk.fit(penguins, lk.categorical(), columns=["species", "island"]),
        pd.read_csv(penguins),
    )
    assert not drifted(model, table)
    assert "'Emperor'" in drifted(model, table.replace("Gentoo", "Emperor"))["species"]


@pytest.mark.parametrize("kind", [pd, pl])
def test_the_answer_is_in_the_callers_kind(kind, penguins):
    found = lk.compare(penguins, kind.read_csv(penguins))
    assert isinstance(found, kind.DataFrame)
    assert (found["distance"].max(), found["drift"].any()) == (0, False)


@pytest.mark.parametrize(
    ("b", "options", "message"),
    [
        ({"x": []}, {}, "no rows"),
        (lk.Normal(0, 1), {}, "lk.match"),
        (np.eye(2), {}, "by position"),
        ([1], {"level": 5}, "between 0 and 1"),
        ([1], {"min_distance": -1}, "min_distance"),
        ([1], {"weights": [1, 2, 3]}, "a pair"),
        ({"x": [1]}, {"columns": "y"}, "no column 'y'"),
        ({"x": [1]}, {"ignore": "y"}, "no column 'y'"),
        ({"x": [1]}, {"ignore": "x"}, "ignore fewer"),
        (None, {}, "two sides"),
        ({"x": [1]}, {"over": "x"}, "two sides"),
        ({"x": [1]}, {"every": "month"}, "two sides"),
        (None, {"over": "x"}, "besides 'x'"),
    ],
)
def test_bad_input_is_refused(b, options, message):
    with pytest.raises(lk.DataError, match=message):
        lk.compare({"x": [1, 2, 3]}, b, **options)


def test_the_command_exits_with_one_only_on_request_and_on_drift(penguins, tmp_path, capsys):
    def status(*arguments):
        with pytest.raises(SystemExit) as stop:
            run(["compare", *map(str, arguments)])
        return stop.value.code, capsys.readouterr().out

    table, new, model = pd.read_csv(penguins), tmp_path / "new.csv", tmp_path / "model"
    table.assign(body_mass_g=table.body_mass_g + 900).to_csv(new, index=False)
    lk.fit(penguins, lk.kernel_density(), columns="body_mass_g").save(model)
    code, printed = status(penguins, new)
    assert (code, printed.splitlines()[0]) == (0, "column,distance,p_value,drift,note")
    assert status(penguins, penguins, "--fail-on-drift", "--missing", "?")[0] == 0
    assert status(model, penguins, "--fail-on-drift")[0] == 0
    code, printed = status(model, new, "--fail-on-drift", "--json")
    assert (code, json.loads(printed)["drift"]) == (1, True)
    assert status(penguins, tmp_path / "absent.csv", "--fail-on-drift")[0] == 2
