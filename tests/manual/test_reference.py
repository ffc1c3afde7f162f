"""The reference, the limits and the translation table agree with the code."""

import dataclasses
import importlib
import inspect
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import typer

import likely as lk
import likely.sklearn
from likely.cli.main import app

DOCS = Path(__file__).parents[2] / "docs"
NAMES, MEMBERS = (DOCS / "reference.md").read_text(encoding="utf-8").split("\n## Members\n")
# These have no underscore because other modules use them, but are not for users.
INTERNAL = {"called", "function", "after"}


def listed(text):
    """{name: its arguments, or ""} for the code in the first column of the tables."""
    cells = " ".join(re.findall(r"^\| (`.*?) \|", text, re.M))
    return dict(re.findall(r"`(?:lk\.)?(\w+)(\(.*?\))?`", cells))


SECTIONS = {
    tuple(getattr(lk, name) for name in part.split("\n")[0].split(", ")): listed(part)
    for part in MEMBERS.split("\n### ")[1:]
}


def arguments(function):
    found = inspect.signature(function.__init__ if isinstance(function, type) else function)
    shown = [
        one.replace(annotation=one.empty)
        for one in found.parameters.values()
        if one.name != "self" and not (one.name in INTERNAL and one.kind is one.KEYWORD_ONLY)
    ]
    return str(inspect.Signature(shown)).replace("'", '"')


def members(kind):
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    found = {*dir(kind), *(field.name for field in fields)} - INTERNAL
    if kind is lk.Ranking:
        found = found - set(dir(Sequence)) | set(vars(lk.rank([1.5, 2.1, 4.7], [lk.normal()])))
    return {name for name in found if not name.startswith("_")}


def test_the_reference_has_every_name_with_its_arguments():
    names = listed(NAMES)
    assert set(names) == {*lk.__all__, "FAMILIES", "DISTRIBUTIONS", "__version__"}
    given = {name: shown for name, shown in names.items() if shown}
    assert given == {name: arguments(getattr(lk, name)) for name in given}
    assert set(given) >= {*lk.FAMILIES, *lk.DISTRIBUTIONS}


def test_the_manual_has_every_command_and_estimator():
    page = (DOCS / "command-line.md").read_text(encoding="utf-8")
    assert set(re.findall(r"`likely ([a-z]+)", page)) == set(typer.main.get_command(app).commands)
    assert [name for name in likely.sklearn.__all__ if f"`{name}`" not in NAMES] == []


def test_the_reference_has_every_member():
    missing = []
    for name in [
        "Model",
        "Ranking",
        "Combined",
        "Distribution",
        "Univariate",
        "Joint",
        *lk.DISTRIBUTIONS,
    ]:
        kind = getattr(lk, name)
        known = {m for kinds, own in SECTIONS.items() if issubclass(kind, kinds) for m in own}
        known |= set(re.findall(r"\w+", listed(NAMES)[name]))
        missing += [f"{name}.{member}" for member in members(kind) - known]
    assert missing == []


@pytest.mark.parametrize("kinds", SECTIONS, ids=lambda kinds: kinds[0].__name__)
def test_no_member_in_the_reference_is_stale(kinds):
    # An abstract class leaves some members to be fields or properties of the others.
    heirs = [kind for name in lk.DISTRIBUTIONS if issubclass(kind := getattr(lk, name), kinds)]
    for name, shown in SECTIONS[kinds].items():
        owners = [kind for kind in (*kinds, *heirs) if name in members(kind)]
        assert owners, f"There is no {name}."
        assert not shown or shown == arguments(getattr(owners[0], name)), name


LIMITS = {
    "Cells of a `ProbabilityTable`": "distributions.label_codes.MOST_CELLS",
    "Cells of a histogram": "models.density.edges.MOST_SLOTS",
    "Groups under": "models.grouped.base._MOST_JOINED",
    "Labels of a regression": "models.regression.terms._MOST_LABELS",
    "Columns of a normal": "models.normal.errors._MOST_COLUMNS",
    "Patterns of empty": "models.normal.errors.MOST_PATTERNS",
    "Different weights": "models.likelihood.calling._MOST_WEIGHTS",
    "Pairs of values": "distributions.composite.arithmetic._MOST_PAIRS",
    "The same, for a sum": "distributions.composite.arithmetic._MOST_CONVOLVED_PAIRS",
    "Reflections": "distributions.empirical.bounds._MOST_IMAGES",
    "Times its size": "api.loading._MOST_EXPANSION",
    "Components under": "inference.em.choice.MOST_COMPONENTS",
    "Rows that choose a mixture": "models.mixture.estimator._ROWS_FOR_CHOICE",
    "Rows that choose the table": "models.table.search.SEARCHED_ROWS",
    "Labels of a column in the table": "models.table.reading.columns.MOST_LABELS",
    "Ordered values": "models.table.columns.bodies.MOST_LEVELS",
    "Piles of a column": "models.table.reading.numbers.MOST_PILES",
    "Patterns with equally": "distributions.rows.tail_probability._MOST_PATTERNS",
    "Equal automatic bins": "models.density.edges._MOST_EQUAL",
    "Rows in the `log_likelihood`": "models.density.kernel_density._MOST_SCORED",
    "Labels of a column in the `(joint)`": "core.profile.correlations.MOST_LABELS",
    "Periods of `lk.compare`": "api.comparing.periods.MOST_PERIODS",
    "Passes of a mixture": "inference.optimisation.ascent.DEFAULT_PASSES",
}


def test_the_stated_limits_are_the_codes():
    page = (DOCS / "limits.md").read_text(encoding="utf-8")
    for start, path in LIMITS.items():
        module, name = path.rsplit(".", 1)
        value = getattr(importlib.import_module(f"likely.{module}"), name)
        assert re.search(rf"^\| {re.escape(start)}[^|]*\| {value:,} \|", page, re.M), path


POINTS = [0, 0.5, 1, 2]
TRANSLATIONS = re.findall(
    r"^\| `(lk\.[A-Z].*?)` \| `(.*?)` \| (?:`(.*?)` )?\|",
    (DOCS / "translation.md").read_text(encoding="utf-8"),
    re.M,
)


def test_each_distribution_translates_to_scipy():
    assert len(TRANSLATIONS) >= 16
    for ours, theirs, _ in TRANSLATIONS:
        pair = [eval(code, {"lk": lk, "np": np, "stats": scipy.stats}) for code in (ours, theirs)]
        assert pair[0].cdf(POINTS) == pytest.approx(pair[1].cdf(POINTS)), ours


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_each_distribution_translates_to_r():
    rows = [(eval(ours), r) for ours, _, r in TRANSLATIONS if r]
    points = [1 if ours.discrete else 1.5 if ours.pdf(1.5) else 0.5 for ours, _ in rows]
    script = "".join(f"x = {x}; cat({r}, '');" for x, (_, r) in zip(points, rows, strict=True))
    found = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True)
    expected = [ours.pdf(x) for x, (ours, _) in zip(points, rows, strict=True)]
    assert [float(word) for word in found.stdout.split()] == pytest.approx(expected)
