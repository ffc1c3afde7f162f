"""`likely audit`."""

import csv
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def spoiled(penguins, tmp_path):
    return shutil.copy(penguins.with_name("spoiled-penguins.csv"), tmp_path / "birds.csv")


def test_the_spoiled_penguins_are_found_counted_and_left_as_they_were(command, spoiled):
    before = spoiled.read_bytes()
    code, out, err = command("audit", spoiled, "-o", "found.csv", "--fail-on", 7)
    rows = csv.DictReader(Path("found.csv").read_text().splitlines())
    assert {(int(one["row"]), one["column"], one["kind"]) for one in rows} >= {
        (20, "body_mass_g", "unit or decimal slip"),
        (57, "flipper_length_mm", "sentinel"),
        (101, "species", "misspelt label"),
        (160, "bill_length_mm", "unit or decimal slip"),
        (200, "bill_depth_mm", "at odds with the row"),
        (290, "body_mass_g", "not a number"),
        (344, "", "repeated row"),
    }
    assert "species: misspelt label (1)\n  row 101: 'Adelei' is close to 'Adelie'" in out
    assert (code, "Warning" in err, spoiled.read_bytes()) == (1, False, before)


def test_a_saved_model_checks_new_files_and_users_text_stays_text(command, penguins):
    command("fit", penguins, "--columns", "island", "--family", "categorical", "-o", "m.likely")
    Path("new.csv").write_text("island\nDream\n=1+\x1b[2J1\n")
    code, out, _ = command("audit", "new.csv", "--model", "m.likely", "--fail-on", 2)
    assert (code, "\x1b" in out) == (0, False)
    assert out.startswith("1 finding in 1 of 2 rows")
    assert command("audit", penguins, "--model", "m.likely", "--fail-on", 1)[:2] == (
        0,
        "No findings in 344 rows.\n",
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "birds.csv"], "would replace an input"),
        (["-o", "found.txt"], "Cannot tell the format"),
        (["--level", 2], "between 0 and 1"),
        (["--model", "m.likely", "--columns", "sex"], "are for a new fit"),
    ],
)
def test_bad_options_are_refused_before_any_work(command, spoiled, words, message):
    code, _, err = command("audit", spoiled, *words)
    assert (code, message in err) == (2, True)
