"""Whatever is typed, the answer is right or there is one clear message."""

import inspect
import json
import random

import numpy as np
import pandas as pd
import pytest

import likely as lk
from likely.cli.parsing import constructed

ARGUMENTS = [
    *("0", "1", "2", "-1", ".5", "inf", "-inf", "1e308", "9" * 400, "None", "True", "'a'", "1j"),
    *("[]", "{}", "[.5, .5]", "[0, 1, 2]", "[[1, 0], [0, 1]]", "[[1], [1, 2]]", "['a', 'a']"),
    *("{'a': 1, 'b': 2}", "{'a': [0, 1]}", "Normal(0, 1)", "[Normal(0, 1), Poisson(1)]", "gamma()"),
]


def outcome(text):
    try:
        return constructed(text, "prior")
    except lk.DataError as error:
        return str(error)


@pytest.mark.parametrize("name", [*lk.DISTRIBUTIONS, *lk.FAMILIES])
def test_a_constructor_takes_any_arguments_or_refuses_them(name):
    rng, made = random.Random(0), getattr(lk, name)
    for _ in range(60):
        given = rng.choices(ARGUMENTS, k=len(inspect.signature(made).parameters))
        found = outcome(f"{name}({', '.join(given)})")
        assert isinstance(found, str | lk.Distribution | lk.Family)


def test_a_mistyped_prior_is_refused_or_is_what_python_would_make():
    rng, made = random.Random(0), 0
    names = {"inf": np.inf, "lk": lk} | {name: getattr(lk, name) for name in lk.DISTRIBUTIONS}
    for _ in range(1500):
        text = list(
            "{'a': Gamma(2, rate=1e-3), ('b', 'c'): lk.MultivariateNormal((0, -1), (1, 2))}"
        )
        text[rng.randrange(len(text))] = rng.choice(["", *"()[]{},:'=*-+.0 ej\0\n"])
        if not isinstance(found := outcome("".join(text)), str):
            assert found == eval("".join(text).strip(), names)
            made += 1
    assert 50 < made < 1000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Beta(a=1, b=2, a=3)", "twice"),
        ("{'p': Beta(1, 1), 'p': Beta(9, 1)}", "twice"),
        ("Beta(**{'a': 1, 'b': 1})", "keywords"),
        ("Beta(1, 9**9**9)", "only numbers"),
        ("Beta(1, 1).mean", "only numbers"),
        ("load('model')", "no family"),
        ("mixture(shared_covariance=...)", "only numbers"),
        ("[" * 5000, "Cannot read"),
        ("-" * 90_000 + "1", "Cannot read"),
        ("1" * 200_000, "too long"),
    ],
    ids=lambda value: value[:30],
)
def test_a_prior_that_is_no_plain_call_is_refused(text, message):
    assert message in outcome(text)


@pytest.fixture
def banded(command):
    """A model with an awkward name, in which the mean of y is 1 in one band and 11 in the other."""
    rows = {"a=b": [0, 1, 0, 1] * 2, "y": [0, 0, 2, 2, 10, 10, 12, 12]}
    rows["band"] = pd.cut(rows["y"], [-1, 5, 20])
    lk.fit(rows, lk.normal(), by="band").save("banded.likely")
    return "banded.likely"


def test_an_interval_and_a_name_with_an_equals_sign_can_be_given(command, banded):
    found = command("show", banded, "--given", "band=(5, 20]", "--given", "a=b=1", "--json")
    assert json.loads(found.out)["given"] == {"band": "(5, 20]", "a=b": 1}
    drawn = command("sample", banded, "-n", 200, "--given", "band=(5, 20]", "-o", "new.csv")
    assert (drawn.code, pd.read_csv("new.csv")["y"].mean()) == (0, pytest.approx(11, abs=0.5))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--given y=1 --given y=2", "twice"),
        ("--given y=nan", "is not one"),
        ("--given y=1e999", "is not one"),
        ("--given y=", "is not one"),
        ("--given y", "column=value"),
        ("--given =1", "no column"),
        ("--given band=7", "band"),
        ("--seed -1", "--seed"),
    ],
)
def test_a_bad_value_exits_with_two_and_says_why(command, banded, words, message):
    found = command("sample", banded, "-n", 1, *words.split())
    assert (found.code, found.out) == (2, "")
    assert message in found.err
