"""Every example in the manual runs, and prints what the page says that it does."""

import itertools
import re
import runpy
import shlex
import shutil
import subprocess
import tomllib
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import likely as lk
from likely.cli.main import run

EXAMPLES = SimpleNamespace(**runpy.run_path(Path(__file__).with_name("doc_examples.py")))
ROOT, FENCE, SHELL = EXAMPLES.ROOT, EXAMPLES.FENCE, EXAMPLES.SHELL
examples, text_of = EXAMPLES.examples, EXAMPLES.text_of
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def pages_with(*languages):
    pages = [page for page in PAGES if examples(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def _folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("_folder")
@pages_with("python")
def test_python_examples_run(page):
    EXAMPLES.run_python(page)


@pytest.mark.usefixtures("_folder")
@pages_with(*SHELL)
def test_shell_examples_run(page, capfd):
    for code, shown in examples(page, *SHELL):
        for words in EXAMPLES.commands_in(code):
            assert words[0] in PROGRAMS, f"Nothing checks this line: {shlex.join(words)}"
            PROGRAMS[words[0]](words[1:])
        EXAMPLES.assert_shown(capfd.readouterr().out, shown)


@pytest.mark.usefixtures("_folder")
def test_the_readmes_picture_can_be_drawn_again():
    Path("docs").mkdir()
    runpy.run_path("examples/picture.py")
    assert imread("docs/penguins.png").shape == imread(ROOT / "docs/penguins.png").shape


@pytest.mark.usefixtures("_folder")
def test_the_manuals_own_family_does_all_that_the_page_says():
    names = EXAMPLES.run_python(ROOT / "docs" / "bayes.md")
    gumbel, floods = names["gumbel"], names["floods"]  # at a location of 50
    rivers = {"flood": np.r_[floods, floods + 100], "river": ["Tay"] * 200 + ["Dee"] * 200}
    models = [
        lk.fit(floods, gumbel(scale=10)),
        lk.fit(floods, gumbel(), weights=np.arange(200) % 3),
        lk.fit(lk.censored(np.minimum(floods, 60), observed=floods <= 60), gumbel()),
        lk.fit(
            floods, gumbel(), prior={"location": lk.Normal(0, 100), "scale": lk.LogNormal(2, 1)}
        ),
        lk.fit(rivers, gumbel(), by="river").groups["Tay"],
    ]
    assert [round(model.parameters["location"]) for model in models] == [50] * len(models)

    lk.fit(rivers["flood"], lk.mixture(gumbel(), 2)).save("floods.likely")
    parts = lk.load("floods.likely").distribution.components
    assert sorted(round(part.location) for part in parts) == [50, 150]
    assert lk.rank(floods, [lk.normal(), gumbel()]).table["family"][0] == "gumbel"
    line = lk.fit(rivers, lk.regression("flood", ["river"], family=gumbel()))
    assert round(line.parameters["river[Tay]"]) == -100


def likely_command(words):
    words = [word.lstrip("/") for word in words]  # a shared disk is this folder
    for before, word in itertools.pairwise(words):
        if before != "-o" and word in INPUTS and not any(Path().glob(word)):
            Path(word).parent.mkdir(parents=True, exist_ok=True)
            INPUTS[word](word.replace("*", "1"))
    with ExitStack() as stack:
        if "--scheduler" in words:
            from distributed import LocalCluster

            here = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
            cluster = LocalCluster(n_workers=1, processes=False, **here)
            words[words.index("--scheduler") + 1] = stack.enter_context(cluster).scheduler_address
        with pytest.raises(SystemExit) as stop:
            run(words)
    assert not stop.value.code, words


def make_command(words):
    """A dry run, since one target is these tests and another the benchmarks."""
    subprocess.run(["make", "--dry-run", *words], cwd=ROOT, check=True, capture_output=True)


def pip_command(words):
    extras = tomllib.loads(text_of(ROOT / "pyproject.toml"))["project"]["optional-dependencies"]
    assert words[0] == "install"
    assert words[1:] in [["."], *([f".[{extra}]"] for extra in extras)]


def write_birds(path):
    pd.read_csv("examples/penguins.csv")[::3].to_csv(path, index=False)


def write_model(path):
    lk.fit("examples/penguins.csv", lk.table(3)).save(path)


def table_writer(**makers):
    def write(path):
        rng = np.random.default_rng(0)
        table = {name: make(rng, 20) for name, make in makers.items()}
        pd.DataFrame(table).to_csv(path, index=False)

    return write


def skulls(count):
    rng = np.random.default_rng(0)
    return rng.uniform(10, 90, (6, 2)) + rng.normal(size=(count, 6, 2))


def write_skulls(path):
    shape, landmark = np.indices((20, 6)).reshape(2, -1)
    x, y = skulls(20).reshape(-1, 2).T
    pd.DataFrame({"shape": shape, "landmark": landmark, "x": x, "y": y}).to_csv(path, index=False)


def write_broken_skull(path):
    points = "".join(f"{x} {y}\n" for x, y in skulls(1)[0, :5])
    Path(path).write_text(f"LM=6\n{points}-1 -1\n")


def write_bones(path):
    import trimesh

    ball, rng = trimesh.creation.icosphere(0), np.random.default_rng(0)
    Path(path).mkdir()
    for at in range(6):
        ball.copy().apply_scale(rng.uniform(0.9, 1.1, 3)).export(f"{path}/{at}.ply")


def positive(rng, n):
    return rng.gamma(4, 200, n)


def flags(rng, n):
    return rng.integers(2, size=n)


PROGRAMS = {"likely": likely_command, "make": make_command, "pip": pip_command}
# The files that examples take the reader to have.
INPUTS = {
    **dict.fromkeys(["birds.csv", "today.csv"], write_birds),
    "data/logs/*.csv": write_birds,
    **dict.fromkeys(["model.likely", "penguins.likely"], write_model),
    "hours.csv": table_writer(hours=positive),
    "parts.csv": table_writer(hours=positive, failed=flags),
    "stars.csv": table_writer(mass=positive, radius=positive, mass_error=flags),
    "people.csv": table_writer(sex=lambda rng, n: rng.choice(["f", "m"], n)),
    "skulls.csv": write_skulls,
    "broken.tps": write_broken_skull,
    "bones/": write_bones,
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_block_escapes_these_checks(page):
    kinds = [kind for *_, kind, _ in FENCE.findall(text_of(page))]
    assert set(kinds) <= {"python", "text", *SHELL}
    assert ("text", "text") not in itertools.pairwise(["text", *kinds]), "Output of nothing"
    prose = FENCE.sub("", text_of(page))
    assert not re.findall(r"```|~~~|\n\n {4}\S.*", prose)
    for command in re.findall(r"`pip (install [^`]*)`", prose):
        pip_command(shlex.split(command))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", FENCE.sub("", text_of(page)))
    broken = []
    for name, anchor in links:
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append((name, anchor))
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text_of(page)), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
