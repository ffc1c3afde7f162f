"""Files made by damaging the fixtures. Kernels check no bounds, so the loader must."""

import io
import json
import os
import runpy
import struct
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

import likely as lk

SAVED = runpy.run_path(Path(__file__).with_name("saved_cases.py"))
CASES = list(SAVED["CASES"])
# Arrays whose first axis may have any length: components, held rows, modes, and error terms.
ANY_WIDTH = {"LowRankNormal.loadings"}  # another rank is another sound distribution
ANY_LENGTH = {"Member.table", "Block.cells", "Errors.moves", "Errors.noise", "PeakFit.root"}
ANY_LENGTH |= {"ShapeDistribution.root", "ShapeDistribution.shares", "KernelDensity.points"}
ANY_LENGTH |= {"FittedMixture.table"}  # which version 1 calls Member


def npy(array):
    np.lib.format.write_array(content := io.BytesIO(), np.array(array, order="C"), (1, 0))
    return content.getvalue()


class Fixture:
    def __init__(self, name, folder, source=None):
        source = source or SAVED["folder_of"](name)
        self.path = folder / "damaged.likely"
        with zipfile.ZipFile(source / f"{name}.likely") as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.index = json.loads(self.members.pop("model.json"))
        self.places = list(self._places(self.index["schema"])) + list(
            self._places(self.index["fit"])
        )

    def _places(self, node, field=""):
        """Each value's container, its key there, and the field that it is part of."""
        if isinstance(node, dict) and "kind" in node:
            for key, value in node["fields"].items():
                yield node["fields"], key, f"{node['kind']}.{key}"
                yield from self._places(value, f"{node['kind']}.{key}")
        elif isinstance(node, dict):
            yield from self._places(node.get("pairs"), field)
        elif isinstance(node, list):
            for at, value in enumerate(node):
                yield node, at, field
                yield from self._places(value, field)

    def value(self, place):
        value = place[0][place[1]]
        if isinstance(value, dict) and "array" in value:
            return np.load(io.BytesIO(self.members[f"{value['array']}.npy"]))
        return value

    def first(self, field):
        return next(place for place in self.places if place[2] == field)

    def written(self, place, new):
        (holder, key, _), members = place, dict(self.members)
        if isinstance(new, np.ndarray):
            members["new.npy"], new = npy(new), {"array": "new"}
        old, holder[key] = holder[key], new
        members["model.json"], holder[key] = json.dumps(self.index), old
        return packed(self.path, members)


def packed(path, members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def is_refused(path):
    try:
        lk.load(path)
    except lk.DataError as error:
        # With bounds checked, as they are in tests, this is how a kernel would have overrun.
        return "damaged" in str(error) and str(error.__cause__) != "index is out of bounds"
    return False


@pytest.mark.parametrize("name", CASES)
def test_an_array_of_any_other_shape_is_refused(name, tmp_path):
    file, accepted = Fixture(name, tmp_path), []
    for field, place in {place[2]: place for place in file.places}.items():
        if isinstance(array := file.value(place), np.ndarray) and array.size:
            axes = range(field in ANY_LENGTH, array.ndim - (field in ANY_WIDTH))
            others = [np.delete(array, -1, axis) for axis in axes]
            others += [np.concatenate([array, array.take([-1], axis)], axis) for axis in axes]
            accepted += [(field, a.shape) for a in others if not is_refused(file.written(place, a))]
    assert is_refused(file.written(file.first("Schema.names"), [f"x{at}" for at in range(9)]))
    assert accepted == []


@pytest.mark.parametrize(
    ("name", "field", "change"),
    [
        ("table", "Column.labels", lambda _: ["a"]),
        ("table", "LabelComponents.labels", lambda _: [["high", "high"]]),
        ("table", "Member.junk", lambda _: 99),
        ("table", "TableFit.members", lambda _: []),
        ("mixture", "Member.table", lambda table: table * [1, 1, 1, 1, 99, 99, 1]),
        ("mixture", "Member.weight", lambda weight: -weight),
        ("mixture_labels", "LabelCounts.declared", lambda labels: [[], labels[1]]),
        ("mixture_poisson", "RateComponents.width", lambda _: 2),
        ("categorical_bayes", "LabelCounts.declared", lambda _: [["low", "other"]]),
        ("custom_priors", "Block.cells", lambda cells: cells + 1),
        ("shapes_attributes", "ShapeMeasure.labels", lambda _: ["one"]),
        ("shapes", "ShapesFit.faces", lambda _: np.array([[0, 1, 5]])),
        ("normal_gaps", "Scatter.gaps", lambda _: {"pairs": [["101", 1.0]]}),
        ("normal_gaps", "Schema.names", lambda _: ["x", "x"]),
        ("normal", "Schema.names", lambda _: ["x7"]),
        ("negative_binomial", "Tally.values", lambda values: values - 1),
        ("histogram", "Bins.edges", lambda edges: edges * 2),
        ("regression", "Terms.target", lambda _: 3),
        ("regression_tukey", "Terms.predictors", lambda _: [-1]),
        ("laplace", "Held.parts", lambda parts: [[parts[0][0], [1.0, 1.0]]]),
        ("groups", "Schema.by", lambda _: None),
        ("priors", "weibull.shape", lambda _: None),
        ("scipy", "ScipyFamily.called", lambda _: "describe"),
        ("table_typed", "Dependency.outcomes", lambda codes: codes + 1),
        ("table_typed", "Dependency.keys", lambda codes: codes - 1),
        ("table_typed", "Dependency.mutual", lambda _: True),
        ("table_typed", "FittedMixture.weight", lambda _: 0.0),
        ("table_typed", "DateSpelling.pattern", lambda _: "%d%d"),
        ("table_chained", "Chain.weight", lambda _: 0.0),
        ("regression_labels", "LinkedFit.usual", lambda usual: usual + 1e6 * np.eye(2)[::-1]),
        ("regression_pooled", "PooledLineFit.usual", lambda usual: usual + 1e6 * np.eye(2)[::-1]),
        ("regression_pooled", "Intercepts.keys", lambda keys: keys[:, None]),
    ],
)
def test_codes_and_counts_that_disagree_are_refused(name, field, change, tmp_path):
    file = Fixture(name, tmp_path)
    place = file.first(field)
    assert not is_refused(file.written(place, file.value(place)))
    assert is_refused(file.written(place, change(file.value(place))))


@pytest.mark.parametrize(
    ("name", "field", "change"),
    [
        ("custom", "LogDensityRanks.knots", lambda knots: knots[::-1]),
        ("custom", "LogDensityRanks.weights", lambda weights: weights[1:]),
        ("custom", "RowDigest.count", lambda _: 0),
        ("scipy", "Block.cells", lambda _: np.empty((0, 2))),
        ("rate_priors", "RowDigest.summary", lambda _: None),
        ("regression_priors", "Triangle.keys", lambda keys: keys[::-1]),
        ("vector_priors", "Block.cells", lambda _: np.empty((0, 3))),
        ("laplace", "Laplace.location", lambda _: np.zeros(2)),
    ],
)
def test_what_stands_for_the_rows_must_agree_too(name, field, change, tmp_path):
    SAVED["opened"](name).save(tmp_path / f"{name}.likely")
    file = Fixture(name, tmp_path, source=tmp_path)
    place = file.first(field)
    assert not is_refused(file.written(place, file.value(place)))
    assert is_refused(file.written(place, change(file.value(place))))


def spoilt(value, rng):
    if isinstance(value, np.ndarray) and value.size and rng.random() < 0.8:
        value = value.astype(float)
        value.flat[rng.integers(value.size)] = rng.choice([np.nan, np.inf, -1000, 0])
        return value
    if isinstance(value, list) and rng.random() < 0.8:
        return [value[:-1], value[::-1], value + value[-1:]][rng.integers(3)]
    choices = [None, "z", -1, 0, 3, 0.5, {"float": "nan"}, [], np.ones(3), True]
    return choices[rng.integers(len(choices))]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in CASES if "priors" not in name])
def test_a_file_with_any_value_changed_is_refused_or_answers(name, tmp_path):
    file, rng, refused = Fixture(name, tmp_path), np.random.default_rng(0), 0
    for at in rng.integers(len(file.places), size=10):
        place = file.places[at]
        try:
            model = lk.load(file.written(place, spoilt(file.value(place), rng)))
            str(model), model.score(SAVED["exact"](name)), model.sample(2, seed=0)
        except lk.DataError as error:
            refused += str(error.__cause__) != "index is out of bounds"
    assert refused


def understated(path):
    """The zip, with its first member said to unpack to 100 bytes."""
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 100)
    path.write_bytes(content)
    return path


def claiming(file, shape):
    """The model, with an array whose header gives this shape, and which has no numbers."""
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(content := io.BytesIO(), header)
    index = {"model.json": json.dumps(file.index)}
    return packed(file.path, file.members | index | {"0.npy": content.getvalue()})


PADDING = np.random.default_rng(0).bytes(2**17)
OVERSIZED = {
    "long": lambda file: claiming(file, (10**9, 1)),
    "wide": lambda file: claiming(file, (0, 10**9)),
    "nested": lambda file: packed(file.path, {"model.json": "[" * 10**5}),
    "padded": lambda file: packed(
        file.path, {"model.json": "[" + "[]," * 2**22, "pad": PADDING}, zipfile.ZIP_DEFLATED
    ),
    "deflated": lambda file: understated(
        packed(file.path, {"model.json": bytes(2**23)}, zipfile.ZIP_DEFLATED)
    ),
    "bzip2": lambda file: understated(
        packed(file.path, {"model.json": bytes(2**23)}, zipfile.ZIP_BZIP2)
    ),
}


@pytest.mark.parametrize("way", OVERSIZED)
def test_a_file_that_asks_for_much_memory_gets_little(way, tmp_path):
    SAVED["opened"]("scipy")  # so that loading modules is not counted
    path = OVERSIZED[way](Fixture("scipy", tmp_path))
    tracemalloc.start()
    try:
        assert is_refused(path)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


def test_a_pipe_is_refused_without_waiting_on_it(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(lk.DataError, match="not a file"):
        lk.load(tmp_path / "pipe")
