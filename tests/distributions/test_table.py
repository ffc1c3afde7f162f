"""Probability tables and their events."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.event import Event
from likely.distributions.discrete.table import ProbabilityTable
from likely.distributions.divergence.information import mutual_information
from likely.distributions.label_codes import check_cell_count
from likely.errors import DataError

DICE = ProbabilityTable({"red": range(1, 7), "blue": range(1, 7)}, np.full((6, 6), 1 / 36))
A = ProbabilityTable({"A": [0, 1]}, [0.4, 0.6])
A_AND_B = A.extend("B", [0, 1, 2], "A", [[0.5, 0.5, 0], [0.1, 0.9, 0]])


def test_a_rare_disease_needs_two_positive_tests():
    d = Categorical({"ill": 1e-4, "well": 1 - 1e-4}).to_table("health")
    for test in "first", "second":
        d = d.extend(test, ["+", "-"], "health", [[0.99, 0.01], [0.01, 0.99]])
    assert d.probability({"health": "ill"}, {"first": "+"}) == pytest.approx(0.0098039, abs=1e-7)
    assert d.condition({"first": "+", "second": "+"}).pdf(["ill"]) == pytest.approx(0.495)
    assert d.independent("first", "second", given="health")
    assert not d.independent("first", "second")


def test_events_combine_as_sets():
    six, seven = Event(red=6), Event(lambda roll: roll["red"] + roll["blue"] == 7)
    events = [six | {"blue": 6}, six & seven, ~seven, {"red": [1, 2], "blue": 1} | six, {"red": []}]
    assert_allclose([36 * DICE.probability(one) for one in events], [11, 1, 30, 8, 0])
    assert DICE.probability(six, given=seven) == pytest.approx(1 / 6)
    assert DICE.condition({"red": [1, 2]}).marginal("red").mean == pytest.approx(1.5)


def test_the_chain_rule_follows_the_order_of_the_given_variables():
    rng = np.random.default_rng(0)
    d = ProbabilityTable({"a": [0, 1], "b": [0, 1, 2], "c": [0, 1]}, np.full((2, 3, 2), 1 / 12))
    conditional = rng.dirichlet([1, 1], size=(2, 2, 3))
    longer = d.extend("n", ["no", "yes"], ["c", "a", "b"], conditional)
    assert_allclose(longer.marginal(["c", "a", "b", "n"]).probabilities, conditional / 12)
    assert d.extend("n", [0, 1], [], [0.3, 0.7]).independent(["a", "b"], "n")


def test_possible_evidence_beside_an_impossible_label_is_answered():
    assert_allclose(A_AND_B.condition({"B": 0}).probabilities, [10 / 13, 3 / 13])


@pytest.mark.parametrize("name", ["titanic", "ucb_admissions"])
def test_tables_of_counts_match_the_references(name, shared, references):
    expected = references[name]["table"]
    names = expected["input"][:-1]
    counts = pd.read_csv(shared / f"{name}.csv").groupby(names)["Freq"].sum()
    variables = dict(zip(names, map(list, counts.index.levels), strict=True))
    d = ProbabilityTable(variables, np.reshape(counts.values / counts.sum(), counts.index.levshape))
    for variable, probabilities in expected["marginals"].items():
        assert d.marginal(variable).probabilities == pytest.approx(probabilities)
    asked = expected["conditional"]
    answer = d.condition(asked["given"]).marginal(asked["target"])
    assert answer.probabilities == pytest.approx(asked["probabilities"])
    for variable, entropy in expected["entropy"].items():
        assert (d if variable == "joint" else d.marginal(variable)).entropy() == pytest.approx(
            entropy
        )
    for pair, information in expected["mutual_information"].items():
        assert mutual_information(d, *pair.split(",")) == pytest.approx(information)


HUGE = {name: range(1000) for name in "abc"}


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: A_AND_B.condition({"B": 2}), "probability 0"),
        (lambda: A_AND_B.probability({"A": 0}, given={"B": 2}), "probability 0"),
        (lambda: DICE.probability({"bleu": 1}), "Did you mean 'blue'"),
        (lambda: DICE.probability({"red": 7}), "no label of 'red'"),
        (lambda: DICE.condition({"red": {1: 0.5}}), "leave out 2"),
        (lambda: DICE.condition({"red": 1}, noise=0.1), "noise is for numbers"),
        (lambda: Event(red=1) or Event(red=2), "Combine events"),
        (lambda: ProbabilityTable({"a": [0, 1]}, [0.2, 0.3, 0.5]), r"shape \(2,\)"),
        (lambda: ProbabilityTable({"a": [0, 1]}, [0.2, 0.3]), "sum to 1"),
        (lambda: ProbabilityTable({"a": [0, 0]}, [0.5, 0.5]), "different"),
        (lambda: A.extend("B", [0, 1], "A", [[0.5, 0.1], [0.5, 0.9]]), "last axis"),
        (lambda: ProbabilityTable(HUGE, np.broadcast_to(1e-9, [1000] * 3)), "1,000,000,000 cells"),
        (lambda: DICE.extend("many", range(10**7), [], []), "360,000,000 cells"),
        (lambda: check_cell_count(HUGE), "100,000,000"),
    ],
)
def test_a_bad_table_or_question_names_its_cause(ask, message):
    with pytest.raises(DataError, match=message):
        ask()
