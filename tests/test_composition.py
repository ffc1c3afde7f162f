"""Each family with each feature is right by an invariant, or is refused with a reason.

The table in docs/what-works.md must say which. `python tests/test_composition.py` rewrites it.
"""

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
    """The columns that work by this method. Only the `usual` method meets every source."""
    plain = Trial(name, method, "plain")
    if not passes(plain, "fit"):
        return None
    found = {step for step in STEPS + READERS * usual if passes(plain, step)}
    # A mixture's errors take hundreds of refits.
    costly = ["errors"] * (CASES[name].family.name == "mixture")
    first, *others = rows_of(name).values()
    for trouble in TROUBLES:
        if trouble == "censored" and (others or first.dtype.kind not in "fi"):
            continue
        if passes(trial := Trial(name, method, trouble), "fit"):
            found.add(trouble)
            steps = [] if method in SLOW else [step for step in STEPS if step not in costly]
            for step in steps + ["impute"] * (trouble == "empty cells"):
                passes(trial, step)
    return found


def row_of(name):
    by_method = {}
    for method in METHODS:
        if (found := works(name, method, usual=not by_method)) is not None:
            by_method[method] = found

    def cell(column):
        methods = [method for method, found in by_method.items() if column in found]
        lacking = [method for method in by_method if method not in methods]
        if not methods:
            return "–"
        if column in READERS or not lacking:
            return "✓"
        return f"not {lacking[0]}" if len(lacking) == 1 < len(methods) else ", ".join(methods)

    cells = name, ", ".join(by_method), *map(cell, COLUMNS)
    return f"| {' | '.join(cells)} |".replace("bhattacharyya", "B")


@pytest.mark.parametrize("name", CASES)
def test_every_feature_is_right_or_refused_as_the_docs_say(name):
    assert row_of(name) in PAGE.read_text(encoding="utf-8").splitlines()


def test_every_family_is_among_the_cases():
    assert {case.family.name for case in CASES.values()} >= set(lk.FAMILIES) - {"shapes"}


if __name__ == "__main__":
    lines = PAGE.read_text(encoding="utf-8").splitlines()
    first = next(at for at, line in enumerate(lines) if line.startswith("| --- |")) + 1
    lines[first : lines.index("", first)] = map(row_of, CASES)
    PAGE.write_text("\n".join(lines) + "\n", encoding="utf-8")
