import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likely as lk
from likely.cli.main import run

RNG = np.random.default_rng(0)
CODES = RNG.choice(3, 900, p=[0.2, 0.5, 0.3])
X = RNG.normal(size=900) + 3 * CODES + 6 * (RNG.random(900) < 0.4)
FRAME = pd.DataFrame(
    {
        "group": np.array(["c", "a", "b"])[CODES],
        "x": X,
        "y": X * (CODES - 1) + RNG.normal(size=900),
        "size": RNG.gamma(4, 1 + 2 * CODES),
        "count": RNG.poisson(2 + 4 * CODES),
        "colour": np.array(["red", "green", "blue", "grey"])[RNG.integers(2, size=900) + CODES],
        "side": RNG.choice(["left", "right"], 900),
    }
)
CASES = {
    "normal": (lk.normal(), ["x", "y"], {}),
    "column": (lk.normal(), ["x"], {}),
    "diagonal": (lk.normal("diagonal"), ["x", "y"], {}),
    "bayes": (lk.normal(), ["x", "y"], {"method": "bayes"}),
    "noise": (lk.normal(), ["x", "y"], {"noise": 0.3}),
    "student": (lk.student_t(5), ["x", "y"], {}),
    "gamma": (lk.gamma(), ["size"], {}),
    "weibull": (lk.weibull(), ["size"], {}),
    "poisson": (lk.poisson(), ["count"], {}),
    "prior": (lk.poisson(), ["count"], {"prior": lk.Gamma(2, 1)}),
    "label": (lk.categorical(), ["colour"], {}),
    "labels": (lk.categorical(), ["colour", "side"], {}),
    "mixture": (lk.mixture(components=2), ["x", "y"], {}),
    "background": (lk.mixture(components=2, background=True), ["x", "y"], {}),
    "regression": (lk.regression("y"), ["x", "y"], {}),
    "huber": (lk.regression("y", loss="huber"), ["x", "side", "y"], {}),
    "robust": (lk.robust(), ["size", "y"], {}),
    "density": (lk.kernel_density(), ["x"], {}),
    "histogram": (lk.histogram(), ["x"], {}),
    "table": (lk.table(), ["x", "size", "colour"], {}),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    family, columns, options = CASES[request.param]
    frame = FRAME[["group", *columns]]
    model = lk.fit(frame, family, by="group", **options)
    alone = {g: lk.fit(rows[columns], family, **options) for g, rows in frame.groupby("group")}
    # The table model reads its columns from all the rows, so that its groups share their scales.
    return model, model.groups if request.param == "table" else alone, frame


def test_groups_equal_separate_fits(case):
    model, alone, frame = case
    assert list(model.groups) == ["a", "b", "c"]
    for label, group in model.groups.items():
        assert group.log_likelihood == pytest.approx(alone[label].log_likelihood)
        assert f"group = {label}" in repr(model)
        assert repr(group)
    shares = frame["group"].map(frame["group"].value_counts(normalize=True))
    total = np.log(shares).sum() + sum(own.log_likelihood for own in alone.values())
    assert model.log_likelihood == pytest.approx(total)


def test_predict_classifies_by_bayes_rule(case):
    model, alone, frame = case
    rows = frame.drop(columns="group")
    joint = np.zeros((len(frame), 3))
    for at, own in enumerate(alone.values()):
        known = np.ones(len(frame), bool)
        if own.family == lk.categorical():
            known = frame["colour"].isin(frame["colour"][frame["group"] == "abc"[at]]).to_numpy()
        joint[known, at] = own.rows * np.exp(own.score(rows[known])["log_density"])
    told = model.predict(rows, "group", probabilities=True)
    assert told[["a", "b", "c"]].to_numpy() == pytest.approx(joint / joint.sum(axis=1)[:, None])
    assert model.score(rows)["log_density"].to_numpy() == pytest.approx(
        np.log(joint.sum(axis=1) / 900)
    )


def test_a_labelled_row_is_answered_by_its_own_group(case):
    model, alone, frame = case
    own, last = frame["group"] == "b", frame.columns[-1]
    tails = alone["b"].score(frame[own])["tail_probability"].to_numpy()
    assert model.score(frame)["tail_probability"][own].to_numpy() == pytest.approx(tails, abs=0.02)
    told = alone["b"].predict(frame[own], last)["prediction"].tolist()
    assert model.predict(frame, last)["prediction"][own].tolist() == pytest.approx(told)


@pytest.mark.parametrize("draw", [False, True])
def test_impute_fills_labels_and_cells(case, draw):
    model, _, frame = case
    gappy = frame.copy()
    gappy.iloc[::3, 0] = None
    gappy[frame.columns[-1]] = gappy[frame.columns[-1]].mask(np.arange(900) % 4 == 0)
    filled = model.impute(gappy, draw=draw, seed=0 if draw else None)
    assert not filled.isna().any(axis=None)
    assert ((filled == frame) | gappy.isna()).all(axis=None)


def test_samples_follow_the_groups(case):
    model, _, frame = case
    last = frame.columns[-1]
    given = {"x": 1.0} if model.family.name == "regression" else {}
    given |= {"side": "left"} if given and "side" in frame else {}
    drawn = pd.DataFrame(model.sample(3000, given=given, seed=0))
    assert given or np.mean(drawn["group"] == "a") == pytest.approx(0.5, abs=0.04)
    chosen = model.sample(3000, given=given | {"group": "b"}, seed=0)
    assert set(chosen["group"]) == {"b"}
    if model.types[last] == "number" and not given:
        real = model.groups["b"].sample(3000, seed=1)[last]
        assert np.mean(chosen[last]) == pytest.approx(real.mean(), abs=0.1 * real.std())


def test_saved_and_pickled_models_answer_alike(case, tmp_path):
    model, _, frame = case
    model.save(tmp_path / "model")
    for copy in (lk.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert repr(copy) == repr(model)
        assert copy.score(frame).equals(model.score(frame))


@pytest.mark.parametrize(
    "name", ["normal", "bayes", "gamma", "prior", "label", "labels", "regression"]
)
def test_updates_and_merges_are_exact_even_with_a_new_group(name):
    family, columns, options = CASES[name]
    frame = FRAME[["group", *columns]]
    early = (np.arange(900) < 400) & (frame["group"] != "a")
    whole, first, second = (
        lk.fit(rows, family, by="group", **options) for rows in (frame, frame[early], frame[~early])
    )
    for model in (first.update(frame[~early]), first.merge(second)):
        expected = whole.score(frame)["log_density"].to_numpy()
        assert model.score(frame)["log_density"].to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("name", ["mixture", "table"])
def test_mixtures_of_groups_update(name):
    family, columns, _ = CASES[name]
    frame = FRAME[["group", *columns]]
    model = lk.fit(frame[:500], family, by="group").update(frame[500:])
    whole = lk.fit(frame, family, by="group")
    assert model.score(frame)["log_density"].sum() > whole.log_likelihood - 60


@pytest.mark.parametrize("family", [lk.normal(), lk.mixture(components=2), lk.robust()])
def test_the_source_is_read_once(family):
    finished = []

    def batches():
        yield from (FRAME[["group", "x", "y"]][first : first + 100] for first in range(0, 900, 100))
        finished.append(True)

    model = lk.fit(lk.batches(batches), family, by="group", columns=["x", "y"])
    assert (model.rows, len(finished)) == (900, 1)


def test_rows_with_no_label_or_no_weight_are_in_no_group():
    frame = FRAME[["group", "x"]].assign(w=np.where(CODES == 0, 0, 2))
    frame.loc[:99, "group"] = None
    model = lk.fit(frame, lk.normal(), by="group", weights="w")
    assert list(model.groups) == ["a", "b"]
    assert model.total_weight == frame["w"][100:].sum()
    with pytest.raises(lk.DataError, match="none has a label"):
        lk.fit(frame[:50], lk.normal(), by="group", columns=["x"])


def test_an_update_may_bring_a_group_only_empty_cells():
    model = lk.fit(FRAME, lk.normal(), by="group", columns=["x"])
    assert model.update({"group": ["a", "b", "z"], "x": [np.nan, 1, np.nan]}).rows == 901
    assert model.update({"group": [None], "x": [1.0]}).rows == 900


def test_a_row_of_unknown_group_mixes_the_groups_predictions():
    model = lk.fit(FRAME, lk.regression("y"), by="group", columns=["x", "y"])
    rows = {"x": [4.0]}
    means = [own.predict(rows, "y")["prediction"][0] for own in model.groups.values()]
    told = model.predict(rows, "y")
    assert told["prediction"][0] == pytest.approx(
        np.dot(means, np.bincount(CODES)[[1, 2, 0]] / 900)
    )
    assert told["lower"][0] < min(means) < max(means) < told["upper"][0]


def test_blended_intervals_are_those_of_the_mixture():
    model = lk.fit(FRAME, lk.regression("y"), by="group", columns=["x", "y"])
    told, rows = model.predict({"x": [4.0]}, "y"), {"x": [4.0]}
    below = 0
    for own in model.groups.values():
        mean, _, upper = own.predict(rows, "y").values()
        scale = (upper - mean) / stats.t.ppf(0.95, own.rows - 2)
        below += (
            own.rows
            / 900
            * stats.t.cdf(np.r_[told["lower"], told["upper"]], own.rows - 2, mean, scale)
        )
    assert below == pytest.approx([0.05, 0.95], abs=1e-4)


def test_a_label_that_only_other_groups_have_is_an_outlier():
    model = lk.fit(FRAME, lk.categorical(), by="group", columns=["colour"])
    scores = model.score({"group": ["b", "b"], "colour": ["red", "grey"]})
    assert scores["outlier"].tolist() == [True, False]
    assert (scores["reason"][0], scores["expected"][0]) == ("group", "c")
    counts = FRAME["colour"].value_counts(normalize=True)
    told = model.predict({"group": [None]}, "colour", probabilities=True)
    assert [told[colour][0] for colour in counts.index] == pytest.approx(counts.tolist())


def test_a_row_of_unknown_group_may_have_noise():
    model = lk.fit(FRAME, lk.normal(), by="group", columns=["x", "y"], noise=0.5)
    rows = FRAME[["x", "y"]][:50]
    exact, blurred = (model.predict(rows, "y", noise=noise) for noise in (None, 1e-9))
    assert blurred.to_numpy() == pytest.approx(exact.to_numpy(), abs=1e-4)


def test_forgetting_fades_the_groups_that_an_update_lacks():
    model, rows = lk.fit(FRAME, lk.normal(), by="group", columns=["x"]), FRAME[CODES == 1]
    assert model.update(rows, forget=0.5).total_weight == 450 + len(rows)
    assert list(model.update(rows, forget=0).groups) == ["a"]


def test_a_wrong_label_is_the_reason():
    model = lk.fit(FRAME, lk.poisson(), by="group", columns=["count"])
    scores = model.score({"group": ["c", "c"], "count": [12, 90]})
    assert scores["reason"].tolist() == ["group", "count"]
    assert scores["expected"][0] == "b"


def test_the_joint_distribution_conditions_on_either():
    model = lk.fit(FRAME, lk.normal(), by="group", columns=["x"])
    groups = FRAME.groupby("group")["x"]
    joint = groups.size() * stats.norm.pdf(5, groups.mean(), groups.std(ddof=0))
    found = model.distribution.condition({"x": 5}).marginal("group")
    assert found.pdf("a") == pytest.approx(joint["a"] / joint.sum())


def test_faults_name_the_group():
    with pytest.raises(lk.DataError, match="In group 'b'"):
        lk.fit({"g": list("bbbc"), "x": [1, 1, 1, 4]}, lk.normal(), by="g")
    with pytest.raises(lk.DataError, match="'z'"):
        lk.fit(FRAME, lk.normal(), by="group", columns=["x"]).score({"group": ["z"], "x": [1]})


def test_groups_with_different_labels_are_still_one_distribution():
    rows = {"pet": ["cat", "dog", "cat", "eel"], "home": ["flat", "flat", "boat", "boat"]}
    model = lk.fit(rows, lk.categorical(), by="home")
    assert model.distribution.marginal("pet").pdf(["cat", "dog", "eel"]).tolist() == [
        0.5,
        0.25,
        0.25,
    ]
    assert model.assign({"pet": ["eel", "dog"]})["component"].tolist() == [0, 1]


def test_a_column_may_be_constant_or_empty_within_one_group_of_the_table_model():
    rng = np.random.default_rng(0)
    kind = np.repeat(["idle", "busy"], 60)
    load = np.where(kind == "idle", 0, rng.normal(50, 5, 120))
    fan = np.where(kind == "idle", np.nan, rng.normal(900, 30, 120))
    model = lk.fit(
        {"load": load, "fan": fan, "heat": rng.normal(size=120), "kind": kind}, by="kind"
    )
    told = model.predict({"load": [0, 1, 48], "fan": [None, None, 910], "heat": [0, 0, 0]}, "kind")
    assert told["prediction"].tolist() == ["idle", "idle", "busy"]
    assert (
        abs(model.predict({"kind": "idle", "heat": 0, "fan": None}, "load")["prediction"][0]) < 0.5
    )


def test_a_likelihood_of_ones_own_scores_by_group():
    rows = {"x": [1.0, 12, 3, 14], "g": ["a", "b"] * 2}
    family = lk.custom(lambda data, centre: lk.Normal(centre, 1).logpdf(data["x"]))
    model = lk.fit(rows, family, by="g", prior={"centre": lk.Uniform(-50, 50)}, method="map")
    expected = np.log(0.5) - 0.5 - np.log(2 * np.pi) / 2  # each is 1 from its group's mean
    assert model.score(rows)["log_density"] == pytest.approx([expected] * 4, abs=1e-4)


def test_censored_rows_are_fitted_updated_and_merged_in_groups(tmp_path, capsys):
    """An exponential's rate is its events over its time at risk."""
    rows = {"arm": list("aaabb"), "time": [2, 3, 5, 1, 3], "died": [1, 1, 0, 1, 0]}
    data = lk.censored("time", observed="died", data=rows)
    model = lk.fit(data, lk.exponential(), by="arm")
    for joined, count in ((model, 5), (model.update(data), 10), (model.merge(model), 10)):
        rates = [own["rate"] for own in joined.parameters.values()]
        assert (joined.rows, rates) == (count, pytest.approx([2 / 10, 1 / 4], rel=1e-5))
    assert model.plot(data).axes
    pd.DataFrame(rows).to_csv(path := tmp_path / "trial.csv", index=False)
    options = "--family exponential --columns time --observed died --by arm --json"
    with pytest.raises(SystemExit, match="0"):
        run(["fit", str(path), *options.split()])
    assert json.loads(capsys.readouterr().out)["parameters"]["b"]["rate"] == pytest.approx(1 / 4)
