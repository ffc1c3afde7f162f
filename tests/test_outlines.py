"""The tables that a notebook shows."""

from xml.etree import ElementTree

import pytest

import likely as lk

MARKUP = "<img src=x> & $a$"


def rows(shown):
    """Parsing fails on any markup that was not escaped."""
    root = ElementTree.fromstring(shown._repr_html_())
    return [[cell.text or "" for cell in row] for row in root.iter("tr")]


@pytest.mark.parametrize(
    ("distribution", "row"),
    [
        (lk.Gamma(2, 0.5), ["rate", "0.5"]),
        (lk.Categorical({MARKUP: 0.25, "b": 0.75}), [MARKUP, "0.25"]),
        (lk.MultivariateNormal([1, 2], [[4, 1], [1, 9]], ["a", MARKUP]), [MARKUP, "1", "9"]),
        (lk.ProbabilityTable({"a": [MARKUP], "b": [1, 2]}, [[0.1, 0.9]]), [MARKUP, "2", "0.9"]),
        (lk.Product({MARKUP: lk.Normal(3, 2)}), [MARKUP, "3.0 ± 2.0"]),
        (lk.Mixture([0.2, 0.8], [lk.Poisson(1), lk.Poisson(2)]), ["Poisson(rate=2)", "80.0%"]),
        (lk.Categorical([0.001] * 1000), ["probabilities", "<array of shape (1000,)>"]),
    ],
    ids=lambda own: getattr(own, "_kind", ""),
)
def test_a_distribution_is_a_table(distribution, row):
    assert row in rows(distribution)


def test_a_model_is_a_table_of_its_estimates():
    found = rows(lk.fit({MARKUP: [1, 2, 6]}, lk.normal()))
    assert [row[:2] for row in found[:2]] == [["", "estimate"], ["mean", "3"]]


def test_a_ranking_is_a_table():
    found = rows(lk.rank([1, 2, 6], [lk.normal()]))
    assert [row[0] for row in found] == ["family", "normal"]


def test_a_comparison_is_a_table():
    found = rows(lk.compare({MARKUP: ["sun"] * 40}, {MARKUP: ["sun", "fog"] * 20}))
    assert (found[1][0], *found[1][3:]) == (MARKUP, "True", "new labels 'fog'")
