"""What a user gets on importing the package: its names, their types, and word of the extras."""

import ast
import graphlib
import importlib
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import likely as lk

PACKAGE = Path(lk.__file__).parent
PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


def test_the_stub_and_the_lazy_names_agree():
    stub = ast.parse((PACKAGE / "__init__.pyi").read_text()).body
    imports = [(n.module, a) for n in stub if isinstance(n, ast.ImportFrom) for a in n.names]
    # Only `name as name` tells a type checker that a stub exports it.
    assert sorted(alias.asname or "" for _, alias in imports) == lk.__all__
    for module, alias in imports:
        assert getattr(lk, alias.name) is getattr(importlib.import_module(module), alias.name)
    constants = {node.target.id for node in stub if isinstance(node, ast.AnnAssign)}
    assert set(dir(lk)) == {*lk.__all__, *constants}
    assert all(getattr(lk, name) for name in constants)
    assert lk.__version__ == PROJECT["version"]
    assert (PACKAGE / "py.typed").exists()


def test_importing_loads_no_heavy_library():
    code = "import sys, likely; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert {"numba", "scipy", "matplotlib", "sklearn", "duckdb"}.isdisjoint(loaded.stdout.split())


@pytest.mark.parametrize(
    ("module", "extra", "use"),
    [
        ("sklearn", "sklearn", lambda: importlib.import_module("likely.sklearn")),
        ("arviz", "arviz", lambda: lk.Samples([1, 2]).to_arviz()),
    ],
)
def test_a_missing_extra_is_named(module, extra, use, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "likely.sklearn", raising=False)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{extra}\]"') as caught:
        use()
    assert isinstance(caught.value, lk.DataError)


def test_each_extra_that_the_code_asks_for_is_declared():
    source = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    asked = set(re.findall(r'optional\("[\w.]+", "(\w+)"', source))
    assert asked == set(PROJECT["optional-dependencies"]) - {"dev", "benchmark"}


def _imports(node):
    """The names that `node` imports, apart from what is loaded only in order to draw."""
    if isinstance(node, ast.ImportFrom):
        yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif not (isinstance(node, ast.FunctionDef) and node.name in ("plot", "report", "_drawing")):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child)


def test_no_modules_import_each_other_in_a_circle():
    imports = {}
    for path in PACKAGE.rglob("*.py"):
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        imports[name.removesuffix(".__init__")] = set(_imports(ast.parse(path.read_bytes())))
    assert "likely.core.estimator" in imports["likely.core.model"]
    graphlib.TopologicalSorter(imports).prepare()  # raises CycleError, with the circle
