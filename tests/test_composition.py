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
PAGE = Path(__file__).parent.parent / "docs" / "what-works.md"

METHODS = "ml", "map", "bayes", "priors", "bhattacharyya"
SLOW = "priors", "bhattacharyya"  # these meet each trouble and each step, but not each pair
TROUBLES = "weights", "empty cells", "noise", "censored", "by"
STEPS = "update", "merge", "errors", "save"
READERS = "sources", "dask"
COLUMNS = *TROUBLES, *STEPS, *READERS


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


def works(name, method, usual):
    """The columns that work by this method, and the pairs of them that are refused together.

    Only the `usual` method meets every source.
    """
    plain = Trial(name, method, "plain")
    if not passes(plain, "fit"):
        return None
    found, refused = {step for step in STEPS + READERS * usual if passes(plain, step)}, []
    # A mixture's errors take hundreds of refits.
    costly = ["errors"] * (CASES[name].family.name == "mixture")
    steps = [] if method in SLOW else [step for step in STEPS if step not in costly]
    first, *others = rows_of(name).values()
    others = [] if "lifetime" in name else others  # predictors may stand beside censored values
    for trouble in TROUBLES:
        if trouble == "censored" and (others or first.dtype.kind not in "fi"):
            continue
        if passes(trial := Trial(name, method, trouble), "fit"):
            found.add(trouble)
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
    assert [passes(trial, step) for step in ("fit", *STEPS)] == [conjugate] * (1 + len(STEPS))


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
