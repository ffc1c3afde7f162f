"""What holds for every figure."""

import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import likely as lk

DISTRIBUTIONS = [
    lk.StudentT(1),
    lk.Beta(0.5, 0.5),
    lk.Uniform(2, 5),
    lk.LogNormal(0, 3),
    lk.Poisson(1e6),
    lk.Delta(2.5),
    lk.Delta({"a": 1, "b": [1, 2]}),
    lk.Normal([0, 1], 2),
    lk.Gamma(5, 2).truncate(1, 3),
    lk.Categorical({(1, 2): 0.5, "a": 0.5}),
    lk.Dirichlet([1, 2]),
    lk.Multinomial(0, [0.5, 0.5]),
    lk.ProbabilityTable({"a": [1, 2], "b": ["x", "y"]}, [[0.1, 0.2], [0.3, 0.4]]),
    lk.MultivariateNormal([0, 0], [[1, 1], [1, 1]]),
    lk.NormalInverseGamma(0, 1, 3, 2),
    lk.NormalInverseWishart([0], 1, 4, [[1]]),
    lk.Samples({"a": [1.5, 2, 4]}),
    lk.Product({"n": lk.Poisson(3), "sky": lk.Categorical({"sun": 0.7, "fog": 0.3})}),
    lk.Mixture([0.5, 0.5], [lk.Delta(1), lk.Delta(2.5)]),
]


def shows_something(figure):
    return figure.axes and all(ax.has_data() and np.isfinite(ax.axis()).all() for ax in figure.axes)


def test_every_kind_of_model_is_drawn_over_its_data(saved, kind_of_model):
    model, data = saved(kind_of_model)
    assert shows_something(model.plot(data))


@pytest.mark.parametrize(
    "name", ["table", "groups", "regression", "regression_priors", "multinomial", "custom"]
)
def test_a_model_is_drawn_without_data(saved, name):
    model = saved(name)[0]
    assert shows_something(model.plot())
    assert name == "custom" or shows_something(model.distribution.plot(ax=pyplot.subplots()[1]))


@pytest.mark.parametrize("distribution", DISTRIBUTIONS, ids=lambda own: own._kind)
def test_every_kind_of_distribution_is_drawn(distribution):
    assert shows_something(distribution.plot())


def test_given_axes_are_used_and_no_figure_is_made(saved):
    model, data = saved("gamma")
    figure, (first, second, unused) = pyplot.subplots(1, 3)
    assert model.plot(data, [first, second]) is figure
    assert pyplot.get_fignums() == [figure.number]
    assert (first.get_ylabel(), second.get_title()) == ("density", "Q–Q plot")
    assert not unused.has_data()


def test_labels_are_drawn_as_they_are_written(rng):
    labels = ["$x_{$", r"\frac $a$", "_hidden"]
    data = {"$a$ {": rng.normal(size=30), "_b\\": labels * 10, "$$": labels[:2] * 15}
    figure, file = lk.fit(data, lk.table(1), by="_b\\").plot(data), io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    assert {*labels, "$a$ {", "$$"} <= set(ElementTree.fromstring(file.getvalue()).itertext())


def test_a_wide_table_shows_its_most_related_pair_first_in_a_few_panels(rng):
    data = rng.normal(size=(300, 40))
    data[:, 31] += 2 * data[:, 17]
    figure = lk.fit(data, lk.normal()).plot(data)
    assert len(figure.axes) == 12
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("x17", "x31")
    assert "columns=" in figure.get_supxlabel()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"kind": "posterior"}, "needs a prior"),
        ({"kind": "qq"}, "needs data"),
        ({"kind": "pie"}, "The choices are 'fit'"),
        ({"columns": "nope"}, "no column 'nope'"),
        ({"weights": "w"}, "none were given"),
        ({"ax": "left"}, "must be Matplotlib Axes"),
        ({"data": [np.nan, np.nan]}, "no values to show"),
    ],
)
def test_a_plot_that_cannot_be_made_is_refused_and_leaves_no_figure(saved, arguments, words):
    with pytest.raises(lk.DataError, match=words):
        saved("gamma")[0].plot(**arguments)
    assert pyplot.get_fignums() == []
