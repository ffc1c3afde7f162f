import base64
import html
import pickle
import re

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import likely as lk
from likely.plots.report import model_page


@pytest.fixture
def path(tmp_path):
    return tmp_path / "page.html"


def words(path):
    """What a reader sees, apart from the pictures."""
    body = path.read_text("utf-8").split("</head>")[1]
    return " ".join(
        html.unescape(re.sub(r"</?b>", "", re.sub(r"<(?!/?b>)[^>]*>", " ", body))).split()
    )


def pictures(path):
    found = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', path.read_text("utf-8"))
    return [base64.b64decode(own).decode() for own in found]


@pytest.mark.parametrize(
    ("name", "with_data", "heading"),
    [
        ("weibull", True, "How sure the estimates are"),
        ("mixture_labels", False, "Relations between columns"),
        ("multinomial", True, "The oddest rows"),
        ("groups", False, "The groups"),
        ("regression_tukey", True, "The line"),
        ("custom", True, "The oddest rows"),
        ("shapes", True, "The oddest shapes"),
    ],
)
def test_each_sort_of_model_has_a_page(saved, path, name, with_data, heading):
    model, data = saved(name)
    model.report(path, data if with_data else None)
    assert heading in words(path)
    assert pictures(path)
    assert pyplot.get_fignums() == []


def test_the_page_says_what_was_read_and_why_a_row_is_odd(path, rng):
    x = rng.normal(size=200).round(2)
    data = {"id": np.arange(200), "x": x, "y": (100 + 10 * x + rng.normal(size=200)).round(1)}
    data |= {"secret": [f"name {k}" for k in range(200)]}
    model = lk.fit(data)
    data["x"][41], data["y"][41], data["y"][:10] = 0, 125, np.nan
    model.report(path, data)
    text = words(path)
    assert "Left out (identifiers): id" in text
    assert "y numbers 5.0%" in text
    assert re.search(
        r"header\. Row 42 outlier [^.]*(y is 125|x is 0), where the model expects", text
    )
    assert "y rises strongly with x" in text
    assert "name 41" not in text


def test_a_streamed_file_gives_a_small_page_that_finds_its_oddest_row(path, rng):
    x = rng.normal(size=300_000)
    x[234_566] = 7.5
    batches = lk.batches(lambda: ({"x": part} for part in np.split(x, 10)))
    lk.fit({"x": [-1, 1]}, lk.normal()).report(path, batches)
    text = words(path)
    assert "header. Row 234,567 outlier under 1 in a billion x is 7.5" in text
    assert f"{np.count_nonzero(abs(x) > 3.2905267)} of 300,000 rows" in text
    assert path.stat().st_size < 200_000


def test_rows_of_no_weight_are_neither_empty_nor_odd(path):
    data = {"x": [0, 1, 2, np.nan, 99], "n": [30, 30, 30, 10, 0]}
    lk.fit(data, lk.normal(), weights="n").report(path, data, weights="n")
    assert "x numbers 10%" in words(path)
    assert "No row is an outlier" in words(path)


def test_a_wide_table_has_its_worst_columns_drawn(path, rng, monkeypatch):
    monkeypatch.setattr(model_page, "_MOST_DRAWN", 1)
    data = rng.normal(size=(500, 30))
    data[:, 22] = rng.random(500) < 0.5
    lk.fit(data, lk.normal()).report(path, data)
    assert re.findall(r'alt="How the values of (\w+)', path.read_text("utf-8")) == ["x22"]
    assert re.findall(r"(x\d+) numbers 0% \S+ to \S+ poor", words(path)) == ["x22"]


def test_the_page_is_the_same_whatever_the_users_style(saved, path):
    model = saved("binomial")[0]
    model.report(path)
    first = path.read_bytes()
    with matplotlib.rc_context({"axes.facecolor": "black", "font.size": 30}):
        model.report(path)
        assert matplotlib.rcParams["font.size"] == 30
    assert path.read_bytes() == first


def test_a_failure_leaves_the_old_page_whole(saved, path):
    path.write_text("old")
    with pytest.raises(lk.DataError, match="needs column 'x'"):
        saved("robust")[0].report(path, {"z": [1, 2]})
    assert [(own.name, own.read_text()) for own in path.parent.iterdir()] == [("page.html", "old")]


@pytest.mark.parametrize("name", ["data.csv", "model.likely"])
def test_a_page_never_replaces_a_table_or_a_model(saved, tmp_path, name):
    (tmp_path / name).write_text("kept")
    with pytest.raises(lk.DataError, match=r"page\.html"):
        saved("gamma")[0].report(tmp_path / name)
    assert (tmp_path / name).read_text() == "kept"


def test_a_comparison_puts_what_changed_first(path, rng):
    old = {"same": ["a", "b"] * 200, "moved": rng.normal(size=400), "gone": np.ones(400)}
    found = lk.compare(old, {"same": old["same"], "moved": old["moved"] + 1})
    found.report(path)
    assert "2 of 3 columns have changed" in words(path)
    assert re.findall(r"(\w+) (changed|steady) \d\.", words(path))[:3] == [
        ("gone", "changed"),
        ("moved", "changed"),
        ("same", "steady"),
    ]
    assert ">moved<" in pictures(path)[0]


def test_a_stored_comparison_holds_no_rows(rng):
    found = lk.compare(rng.normal(size=2000), rng.normal(size=2000))
    assert len(pickle.dumps(found)) < 2000
    assert list(pickle.loads(pickle.dumps(found))) == list(found)


def test_without_data_the_usual_values_are_the_models_own(path):
    lk.fit({"x": [90, 110]}, lk.normal()).report(path)
    assert "x numbers 87.2 to 113" in words(path)
