import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import likely as lk


@pytest.fixture
def model(command, penguins):
    assert command("fit", penguins, "--family", "mixture", "--components", 3, "-o", "m").code == 0
    return lk.load("m")


def table(outcome):
    assert outcome.code == 0, outcome.err
    return pd.read_csv(io.StringIO(outcome.out))


def test_fit_and_show_agree_with_python(command, penguins, model):
    expected = lk.fit(penguins, lk.mixture(components=3))
    assert command("show", "m").out == f"{expected}\n"
    facts = json.loads(command("show", "m", "--json").out)
    assert (facts["rows"], facts["columns"]) == (344, expected.columns)
    assert facts["log_likelihood"] == expected.log_likelihood


@pytest.mark.parametrize("question", ["score", "assign"])
def test_answers_follow_every_input_cell(command, penguins, model, question):
    outcome = command(question, "m", penguins)
    lines = zip(penguins.read_text().splitlines(), outcome.out.splitlines(), strict=True)
    assert all(answer.startswith(line + ",") for line, answer in lines)
    name, expected = next(iter(getattr(model, question)(penguins).items()))
    np.testing.assert_allclose(table(outcome)[name].to_numpy(), expected)


def test_predict_impute_and_sample(command, penguins, model):
    found = table(command("predict", "m", penguins, "body_mass_g", "--level", 0.5))
    np.testing.assert_allclose(
        found.upper.to_numpy(), model.predict(penguins, "body_mass_g", 0.5)["upper"]
    )
    assert command("impute", "m", penguins, "-o", "filled.parquet").code == 0
    np.testing.assert_allclose(
        pd.read_parquet("filled.parquet").body_mass_g, model.impute(penguins)["body_mass_g"]
    )
    drawn = table(command("sample", "m", "-n", 7, "--seed", 1, "--given", "body_mass_g=5500"))
    pd.testing.assert_frame_equal(
        drawn, pd.DataFrame(model.sample(7, {"body_mass_g": 5500}, 1)), check_dtype=False
    )
    assert "body_mass_g  " not in command("show", "m", "--given", "body_mass_g=5500").out


def test_a_prior_and_an_update(command):
    Path("first.csv").write_text("toss\n1\n1\n1\n")
    Path("more.csv").write_text("toss\n0\n1\n")
    assert (
        command(
            "fit", "first.csv", "--family", "bernoulli", "--prior", "Beta(2, 2)", "-o", "m"
        ).code
        == 0
    )
    assert command("update", "m", "more.csv", "-o", "m").code == 0
    assert lk.load("m").posterior == lk.Beta(6, 3)


def test_family_options_censoring_and_reading_options(command):
    Path("parts.csv").write_text("hours;failed;n\n2,5;1;3\n3,5;1;1\n4;0;?\n")
    fit = ["fit", "parts.csv", "--missing", "?", "--json", "--columns"]
    facts = json.loads(
        command(*fit, "hours", "--family", "exponential", "--observed", "failed").out
    )
    assert facts["parameters"] == pytest.approx({"rate": 0.2})
    facts = json.loads(command(*fit, "n", "--family", "poisson", "--exposure", "hours").out)
    assert facts["parameters"] == pytest.approx({"rate": 4 / 6})
    assert json.loads(command(*fit, "n", "--family", "normal(std=2)").out)["parameters"] == {
        "mean": 2,
        "std": 2,
    }


def test_rank(command, penguins):
    found = table(command("rank", penguins, "--columns", "bill_depth_mm"))
    assert (
        found.family.tolist() == lk.rank(penguins, columns="bill_depth_mm").table["family"].tolist()
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit nowhere.csv", "nowhere.csv"),
        ("fit empty.csv", "empty"),
        ("fit x.csv --family nromal", "Did you mean 'normal'"),
        ("fit x.csv --family gamma --covariance full", "takes no --covariance"),
        ("fit x.csv --family binomial", "needs --trials"),
        ("fit x.csv --components many", "components must be"),
        ("fit x.csv -o x.csv", "named like a table"),
        (
            "fit x.csv --family poisson --prior __import__('os').system('touch-it')",
            "Cannot read the prior",
        ),
        ("fit x.csv --family poisson --prior load('m')", "no family 'load'"),
        ("fit x.csv --family poisson --prior Gamma(1)", "Cannot read the prior"),
        ("score x.csv x.csv", "not a model file"),
        ("score m x.csv -o kept.csv", "needs column"),
        ("sample m -n 2 --given year", "column=value"),
        ("sample m -n 2 --given year=late", "not one"),
    ],
)
def test_bad_input_exits_2_with_one_message(command, model, words, message):
    Path("empty.csv").touch()
    Path("x.csv").write_text("x\n1\n2\n4\n")
    Path("kept.csv").write_text("kept")
    code, out, err = command(*words.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert Path("kept.csv").read_text() == "kept"


def test_pipes(penguins, model):
    likely = [sys.executable, "-m", "likely"]
    piped = subprocess.run(
        [*likely, "assign", "m", "-"], input=penguins.read_bytes(), capture_output=True
    )
    assert len(piped.stdout.splitlines()) == 345
    with subprocess.Popen([*likely, "sample", "m", "-n", "900000"], stdout=-1, stderr=-1) as closed:
        closed.stdout.readline()
        closed.stdout.close()
        assert b"Traceback" not in closed.stderr.read()


def test_a_model_keeps_its_rows_only_when_asked(command):
    Path("a.csv").write_text("x\n1\n2\n9\n")
    command("fit", "a.csv", "--family", "laplace", "-o", "bare")
    assert "--keep-rows" in command("update", "bare", "a.csv", "-o", "bare").err
    command("fit", "a.csv", "--family", "laplace", "-o", "m", "--keep-rows")
    for _ in range(2):
        assert command("update", "m", "a.csv", "-o", "m", "--keep-rows").code == 0
    assert lk.load("m").rows == 9


def test_censored_groups_each_get_their_own_fit(command):
    Path("a.csv").write_text("hours,failed,make\n2,1,a\n3,0,a\n4,1,b\n6,1,b\n10,0,b\n")
    words = "fit a.csv --family exponential --columns hours --observed failed --by make -o m"
    assert command(*words.split()).code == 0
    rates = {make: own.parameters["rate"] for make, own in lk.load("m").groups.items()}
    assert rates == pytest.approx({"a": 1 / 5, "b": 2 / 20})
