"""Each family with each feature is right by an invariant, or is refused with a reason.

The tables in docs/what-works.md must say which. `python tests/test_composition.py` rewrites them.
"""

import re
import runpy
from pathlib import Path

import pytest

import likely as lk

SHARED = runpy.run_path(Path(__file__).with_name("composition_cases.py"))
CASES, Trial, rows_of = SHARED["CASES"], SHARED["Trial"], SHARED["rows_of"]
Questions = runpy.run_path(Path(__file__).with_name("composition_questions.py"))["Questions"]
PAGE = Path(__file__).parent.parent / "docs" / "what-works.md"

METHODS = "ml", "map", "bayes", "priors", "bhattacharyya"
SLOW = "priors", "bhattacharyya"  # these meet each trouble and each step, but not each pair
TROUBLES = "weights", "empty cells", "noise", "censored", "by"
STEPS = "update", "merge", "errors", "save"
READERS = "sources", "dask"
COLUMNS = *TROUBLES, *STEPS, *READERS
QUESTIONS = "records", "audit", "predict", "columns", "draw", "sample", "gaps", "combine"


def passes(trial, step):
    """Whether the step's invariant holds. A refusal is False, and any other failure is raised."""
    try:
        getattr(trial, f"check_{step}")()
    except lk.DataError as refusal:
        assert len(str(refusal).split()) > 7, "a refusal must give its reason"  # noqa: PT017
        return False
    except Exception as failure:
        failure.add_note(f"{trial.name}: {trial.method}, {trial.trouble}, {step}")
        raise
    return True


def troubles_of(name):
    first, *others = rows_of(name).values()
    others = [] if "lifetime" in name else others  # predictors may stand beside censored values
    has_limits = not others and first.dtype.kind in "fi"
    return [trouble for trouble in TROUBLES if trouble != "censored" or has_limits]


def check_questions(trial):
    """Each question is answered rightly, but for those that the docs say the family refuses."""
    family, questions = CASES[trial.name].family.name, Questions(trial)
    refused = {"predict", "columns", "draw", "sample"} if family == "custom" else set()
    if family != "table":
        refused.add("gaps")
    if family == "mixture" or not passes(trial, "errors"):
        refused.add("combine")
    found = {question for question in QUESTIONS if not passes(questions, question)}
    assert found == refused, trial.trouble


def works(name, method, usual):
    """The columns that work by this method, and the pairs of them that are refused together.

    Only the `usual` method meets every source and every question.
    """
    plain = Trial(name, method, "plain")
    if not passes(plain, "fit"):
        return None
    found, refused = {step for step in STEPS + READERS * usual if passes(plain, step)}, []
    # A mixture's errors take hundreds of refits.
    costly = ["errors"] * (CASES[name].family.name == "mixture")
    steps = [] if method in SLOW else [step for step in STEPS if step not in costly]
    for trouble in troubles_of(name):
        if passes(trial := Trial(name, method, trouble), "fit"):
            found.add(trouble)
            if usual:
                check_questions(trial)
            for step in steps + ["impute"] * (trouble == "empty cells"):
                if not passes(trial, step) and step in (*found, "impute"):
                    refused.append((trouble, step))
    return found, refused


def lines_of(name):
    """The family's row of the first table, and then its rows of the table of refused pairs."""
    by_method, pairs = {}, {}
    for method in METHODS:
        if result := works(name, method, usual=not by_method):
            by_method[method], refused = result
            for pair in refused:
                pairs.setdefault(pair, []).append(method)

    def cell(column):
        methods = [method for method, found in by_method.items() if column in found]
        lacking = [method for method in by_method if method not in methods]
        if not methods:
            return "–"
        if column in READERS or not lacking:
            return "✓"
        return f"not {lacking[0]}" if len(lacking) == 1 < len(methods) else ", ".join(methods)

    rows = [(name, ", ".join(by_method), *map(cell, COLUMNS))]
    for (trouble, step), methods in pairs.items():
        lacking = "standard errors" if step == "errors" else f"`{step}`"
        rows.append((name, ", ".join(methods), trouble, lacking))
    return [f"| {' | '.join(cells)} |".replace("bhattacharyya", "B") for cells in rows]


@pytest.mark.parametrize("name", CASES)
def test_every_feature_and_every_pair_is_right_or_refused_as_the_docs_say(name):
    page = PAGE.read_text(encoding="utf-8").splitlines()
    assert lines_of(name) == [line for line in page if line.startswith(f"| {name} |")]


@pytest.mark.parametrize("name", CASES)
def test_groups_are_pooled_in_just_the_families_that_the_docs_list(name):
    page = PAGE.with_name("groups.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| (.+?) \| `[A-Z]\w+` \|", page, re.MULTILINE)
    conjugate = name.split(",")[0] in re.findall("`.+?`", " ".join(listed))
    trial = Trial(name, "bayes", "pooled")
    steps = "fit", "pooling", *STEPS
    assert [passes(trial, step) for step in steps] == [conjugate] * len(steps)
    if conjugate:
        check_questions(trial)


@pytest.mark.parametrize("family", [lk.categorical(), lk.table()])
@pytest.mark.parametrize(
    ("given", "shares"),
    [
        ({"a": ["q", "r"]}, [0, 1 / 4, 0, 1 / 4, 2 / 4]),
        ({"a": {"p": 0, "q": 1, "r": 0.25}}, [0, 2 / 5, 0, 2 / 5, 1 / 5]),
        ({"group": ["left"]}, [3 / 4, 1 / 4, 0, 0, 0]),
        ({"group": {"left": 0.2, "right": 0.6}, "a": "q"}, [0, 1 / 4, 0, 3 / 4, 0]),
    ],
)
def test_groups_are_drawn_by_bayes_rule_where_a_label_is_left_open(family, given, shares):
    rows = {"a": list("pppq" * 50 + "pqrr" * 50), "group": ["left"] * 200 + ["right"] * 200}
    rows["b"] = ["s"] * 100 + ["t"] * 200 + ["s"] * 100
    drawn = lk.fit(rows, family, by="group").sample(4000, given, seed=0)
    pairs = [("left", "p"), ("left", "q"), ("right", "p"), ("right", "q"), ("right", "r")]
    found = [((drawn["group"] == group) & (drawn["a"] == a)).mean() for group, a in pairs]
    assert found == pytest.approx(shares, abs=0.04)


def test_every_family_is_among_the_cases():
    assert {case.family.name for case in CASES.values()} >= set(lk.FAMILIES) - {"shapes"}


if __name__ == "__main__":
    lines = PAGE.read_text(encoding="utf-8").splitlines()
    every = list(map(lines_of, CASES))
    tables = [own[0] for own in every], [line for own in every for line in own[1:]]
    starts = [at + 1 for at, line in enumerate(lines) if line.startswith("| --- |")]
    for start, table in reversed(list(zip(starts, tables, strict=False))):
        lines[start : lines.index("", start)] = table
    PAGE.write_text("\n".join(lines) + "\n", encoding="utf-8")
