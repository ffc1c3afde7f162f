import math

import numpy as np
import pandas as pd
import pytest

import likely as lk

ANSWERS = ["yes", "no", "no", "no"] * 5
WAYS = {
    "ml": {},
    "bayes": {"method": "bayes"},
    "map": {"method": "map", "prior": lk.Beta(2, 2)},
    "priors": {"prior": {"p": lk.Uniform(0.1, 0.9)}},
    "bhattacharyya": {"method": "bhattacharyya"},
}


@pytest.mark.parametrize(
    ("other", "event"),
    [("no", "yes"), ("N", "Y"), ("no", "Yes"), ("Nein", "Ja"), ("-", "+"), ("alive", "Dead")],
)
def test_the_event_is_the_label_for_yes_or_the_last_and_is_named(other, event):
    for rows in ([event, other, other, other], [other, other, other, event]):
        model = lk.fit(rows, lk.bernoulli())
        assert model.parameters == {"p": 0.25}
        assert model.distribution == lk.Categorical({other: 0.75, event: 0.25})
        assert f"p is the probability of {event!r}" in str(model)


def test_the_event_can_be_chosen_among_labels_or_numbers():
    assert lk.fit(ANSWERS, lk.bernoulli(event="no")).parameters == {"p": 0.75}
    assert lk.fit([1, 2, 2, 2], lk.bernoulli(event=1)).parameters == {"p": 0.25}
    unseen = lk.fit(["alive"] * 3, lk.bernoulli(event="dead"), prior=lk.Beta(1, 1))
    assert unseen.posterior == lk.Beta(1, 4)


@pytest.mark.parametrize("way", WAYS)
def test_labels_give_the_fit_of_their_zeros_and_ones(way, tmp_path):
    model = lk.fit(ANSWERS, lk.bernoulli(), **WAYS[way])
    coded = lk.fit([1, 0, 0, 0] * 5, lk.bernoulli(), **WAYS[way])
    for name in ("parameters", "standard_errors", "bic", "log_evidence", "effective_size"):
        assert getattr(model, name) == getattr(coded, name)
    assert model.interval_of(lambda at: at.pdf("yes")) == pytest.approx(
        coded.interval_of(lambda at: at.pdf(1))
    )
    model.save(path := tmp_path / "answers.likely")
    scores = lk.load(path).score(["yes", "no"])["log_density"]
    np.testing.assert_allclose(scores, coded.distribution.logpdf([1, 0]), rtol=1e-3)


def test_answers_are_labels():
    model = lk.fit({"smokes": ANSWERS}, lk.bernoulli())
    rows = pd.DataFrame({"smokes": ["yes", None]})
    assert model.types == {"smokes": "label"}
    assert model.score(rows)["log_density"][0] == pytest.approx(math.log(0.25))
    assert model.impute(rows)["smokes"].tolist() == ["yes", "no"]
    assert set(model.impute(rows.loc[[1] * 99], draw=True, seed=0)["smokes"]) == {"yes", "no"}
    told = model.predict(rows, "smokes", probabilities=True).iloc[1]
    assert (told["prediction"], told["yes"]) == ("no", pytest.approx(0.25))
    assert np.mean(model.sample(4000, seed=0)["smokes"] == "yes") == pytest.approx(0.25, abs=0.02)


def test_updates_and_merges_keep_the_event_though_a_part_lacks_a_label():
    first, rest = lk.fit(["No"] * 3, lk.bernoulli()), lk.fit(["Yes"], lk.bernoulli())
    for model in (first.update(["Yes"]), first.merge(rest), rest.update(["No"] * 3)):
        assert model.distribution == lk.Categorical({"No": 0.75, "Yes": 0.25})
    with pytest.raises(lk.DataError, match=r"'maybe' in row 1.*needs 'Yes' or 'No'"):
        first.update(["No", "maybe"])
    for other in (lk.fit(["Yes", "No"], lk.bernoulli(event="No")), lk.fit([0, 1], lk.bernoulli())):
        with pytest.raises(lk.DataError, match="cannot be merged"):
            other.merge(first)


def test_groups_share_the_event_and_are_saved_with_it(tmp_path):
    path = tmp_path / "trial.csv"
    path.write_text("arm,end\n" + "a,dead\n" + "a,alive\n" * 3 + "b,dead\n" * 2)
    lk.fit(path, lk.bernoulli(), by="arm").save(tmp_path / "trial.likely")
    model = lk.load(tmp_path / "trial.likely")
    assert model.parameters == {"a": {"p": 0.25}, "b": {"p": 1}}
    assert "event='dead'" in str(model)
    assert model.predict({"end": ["dead"]}, "arm")["probability"] == pytest.approx([2 / 3])
    assert model.impute({"arm": ["a", "b"], "end": [None, None]})["end"].tolist() == [
        "alive",
        "dead",
    ]
    assert set(model.sample(20, given={"arm": "b"}, seed=0)["end"]) == {"dead"}
    assert model.update({"arm": ["c"], "end": ["alive"]}).parameters["c"] == {"p": 0}


def test_a_mixture_takes_columns_with_labels_of_their_own():
    coins = [lk.Product([lk.Bernoulli(p)] * 3, list("abc")) for p in (0.1, 0.85)]
    cells = lk.Mixture([0.6, 0.4], coins).sample(300, seed=0).astype(int)
    coded = dict(zip("abc", cells.T, strict=True))
    worded = coded | {
        "a": np.array(["no", "yes"])[coded["a"]],
        "c": np.array(["N", "Y"])[coded["c"]],
    }
    family = lk.mixture(lk.bernoulli(), 2)
    model, expected = lk.fit(worded, family, columns=list("abc")), lk.fit(coded, family)
    np.testing.assert_allclose(
        model.score(worded)["log_density"], expected.score(coded)["log_density"]
    )
    assert model.predict({"a": ["yes"], "b": [1]}, "c")["prediction"] == ["Y"]
    again = lk.fit(worded, family, columns=list("abc"), start=model.distribution)
    assert again.log_likelihood == pytest.approx(expected.log_likelihood)


def test_true_and_false_stay_numbers_and_rows_without_weight_have_no_say():
    assert lk.fit(["true", "false"], lk.bernoulli()).distribution == lk.Bernoulli(0.5)
    model = lk.fit(["zzz", "b", "a"], lk.bernoulli(), weights=[0, 1, 3])
    assert model.distribution == lk.Categorical({"a": 0.75, "b": 0.25})


@pytest.mark.parametrize(
    ("rows", "event", "message"),
    [
        (["a", "b", "c"], None, r"has 3: \['a', 'b', 'c'\].*categorical"),
        (["a", "a"], None, "has 1.*event= and other="),
        (["a", "b"], "c", "no label of 'x0' called 'c'"),
    ],
)
def test_other_than_two_labels_are_refused(rows, event, message):
    with pytest.raises(lk.DataError, match=message):
        lk.fit(rows, lk.bernoulli(event))


def test_a_picture_has_the_panels_of_zeros_and_ones():
    worded, coded = (
        lk.fit(rows, lk.bernoulli(), prior=lk.Beta(2, 2)).plot(rows, kind="posterior")
        for rows in (["yes", "no"], [1, 0])
    )
    assert len(worded.axes[0].lines) == len(coded.axes[0].lines) > 1
