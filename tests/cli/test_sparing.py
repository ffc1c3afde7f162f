"""What the commands must not harm: their inputs, and the terminal."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import likely as lk
from likely.cli import main

TABLE = "x,y\n1,2\n2,\n4,5\n8,3\n"


@pytest.fixture
def folder(command):
    for name in ("a.csv", "b.csv", "d.txt"):
        Path(name).write_text(TABLE)
    lk.fit("a.csv", lk.normal()).save("m")
    links = {"to-a": "a.csv", "to-a.html": "a.csv", "to-a.parquet": "a.csv", "to-m.csv": "m"}
    for link, target in links.items():
        os.symlink(target, link)
    os.link("a.csv", "twin.jsonl")
    return lambda: {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "words",
    [
        "compare a.csv b.csv -o b.csv",
        "compare a.csv b.csv -o to-a.html",
        "compare m *.csv -o ./a.csv",
        "fit d.txt -o d.txt",
        "fit *.txt -o d.txt",
        "fit a.csv -o to-a",
        "update m d.txt -o d.txt",
        "rank a.csv --columns x -o a.csv",
        "report m a.csv -o to-a.html",
        "report m -o m",
        "sample m -n 1 -o to-m.csv",
        "score m a.csv -o to-m.csv",
        "score m a.csv -o to-a.parquet",
        "score m to-a.parquet -o to-a.parquet",
        "assign m a.csv -o twin.jsonl",
        "impute m [ab].csv -o a.csv",
        "predict m [ab].csv y -o b.csv",
        "fit - -o d.txt",
    ],
)
def test_no_command_replaces_an_input_with_something_else(command, folder, monkeypatch, words):
    before = folder()
    with open("d.txt") as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        outcome = command(*words.split())
    assert outcome.code == 2
    assert "would replace an input" in outcome.err
    assert folder() == before


@pytest.mark.usefixtures("folder")
def test_a_table_or_a_model_may_take_its_own_place(command):
    assert command("score", "m", "to-a", "-o", "a.csv").code == 0
    assert Path("a.csv").read_text().startswith("x,y,log_density")
    assert command("update", "m", "b.csv", "-o", "m").code == 0
    assert command("fit", "b.csv", "--family", "normal", "-o", "d.txt").code == 0
    assert (lk.load("m").rows, lk.load("d.txt").rows) == (8, 4)


@pytest.mark.usefixtures("folder")
def test_a_pattern_is_not_expanded_before_it_arrives_on_windows(monkeypatch, capfd):
    windows = type(os)("os")
    vars(windows).update(vars(os), name="nt")
    monkeypatch.setattr("typer.core.os", windows)
    monkeypatch.setattr(sys, "argv", ["likely", "fit", "[ab].csv", "--family", "normal"])
    with pytest.raises(SystemExit):
        main.run()
    assert "8 rows" in capfd.readouterr().out


CODE = "\x1b]0;title\x07\x9b"


@pytest.fixture
def coded(command):
    """A table with an escape code in its name, its columns' names and its labels."""
    numbers = np.random.default_rng(0).gamma(3, size=(40, 2))
    frame = pd.DataFrame(numbers, columns=["x", "y"]).assign(k=["a" + CODE, "b" + CODE] * 20)
    frame.add_suffix(CODE).to_csv(name := f"d{CODE}.csv", index=False)
    model = lk.fit(name, lk.regression("x" + CODE))
    model.save("m")
    return name, model


@pytest.mark.parametrize(
    "words",
    ["show m", "score m DATA", "impute m DATA", "compare DATA DATA", "show DATA", "fit DATA DATA"],
)
def test_no_escape_code_reaches_a_terminal(command, coded, monkeypatch, words):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    _, out, err = command(*words.replace("DATA", coded[0]).split())
    assert r"\x1b]0;title" in out + err
    assert "\x1b]" not in out + err
    assert "\x9b" not in out + err


def test_a_pipe_gets_the_cells_as_they_are(command, coded):
    assert f"a{CODE}" in command("score", "m", coded[0]).out


def test_what_python_prints_holds_no_escape_code(coded):
    name, model = coded
    with pytest.raises(lk.DataError) as refusal:
        lk.fit(name, lk.normal(), columns="k" + CODE)
    for shown in (model, model.distribution, lk.read(name), refusal.value):
        assert r"\x1b]0;title" in str(shown)
        assert "\x1b" not in str(shown)
