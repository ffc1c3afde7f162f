import datetime
import enum
import json
import sys
import typing
import zipfile

import numpy as np
import pandas as pd
import pytest

import likely as lk
from likely.api import field_types
from likely.api import loading as storage
from likely.core import migrations
from likely.models.mixture.fitted_mixture import FittedMixture


@pytest.fixture
def saved(penguins, tmp_path):
    lk.fit(penguins, lk.mixture(components=2)).save(tmp_path / "birds.likely")
    return tmp_path / "birds.likely"


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    index = json.loads(members["model.json"])
    change(index, members)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members | {"model.json": json.dumps(index)}).items():
            archive.writestr(name, content)
    return path


def test_a_loaded_mixture_scores_alike_and_saves_the_same_bytes(saved, penguins, tmp_path):
    loaded = lk.load(saved)
    np.testing.assert_equal(loaded.score(penguins), lk.fit(penguins, loaded.family).score(penguins))
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize(
    "labels", [[True, False], [1.5, 2], [datetime.date(2020, 1, d) for d in (1, 2)]]
)
def test_labels_keep_their_types(labels, tmp_path):
    model = lk.fit(labels, lk.categorical())
    model.save(tmp_path / "model")
    assert repr(lk.load(tmp_path / "model").distribution) == repr(model.distribution)


DAYS = pd.to_datetime(["2020-01-01", "2020-06-01"] * 6)


@pytest.mark.parametrize(
    "labels",
    [
        pd.cut(np.arange(12), 3),
        pd.cut(np.arange(12), [-np.inf, 5, np.inf], right=False),
        pd.cut(DAYS.tz_localize("Europe/Paris"), 2),
        pd.cut(DAYS - DAYS[0], 2),
        DAYS.as_unit("ns") + pd.Timedelta(5, "ns"),
        DAYS.to_period("W"),
        DAYS - DAYS[0],
        DAYS.to_numpy("datetime64[D]"),
        DAYS.to_numpy("datetime64[ns]"),
    ],
)
def test_groups_of_intervals_and_times_are_found_again_after_loading(labels, tmp_path):
    rows = {"group": labels, "x": np.arange(12.0) ** 2}
    model = lk.fit(rows, lk.normal(), by="group")
    model.save(tmp_path / "model")
    loaded = lk.load(tmp_path / "model")
    assert set(loaded.groups) == set(labels)
    np.testing.assert_equal(loaded.score(rows), model.score(rows))


def test_pandas_labels_without_pandas_say_how_to_get_it(tmp_path, monkeypatch):
    lk.fit(pd.Series(pd.cut([1, 2, 3], 2)), lk.categorical()).save(tmp_path / "model")
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(lk.DataError, match="pip install pandas"):
        lk.load(tmp_path / "model")


def test_a_label_of_the_users_own_class_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(lk.DataError, match=r"a Side.*no code"):
        lk.fit(list(enum.Enum("Side", "LEFT RIGHT")), lk.categorical()).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_any_damage_is_refused_or_harmless(saved):
    whole, expected, rng = saved.read_bytes(), lk.load(saved).distribution, np.random.default_rng(0)
    for at in rng.integers(len(whole), size=150):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :]):
            saved.write_bytes(content)
            try:
                outcome = lk.load(saved).distribution == expected
            except lk.DataError as error:
                outcome = "damaged" in str(error)
            assert outcome


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index, members: index.update(version=99), "version 99.*Upgrade"),
        (lambda index, members: index.update(version=0), "damaged"),
        (lambda index, members: index["fit"].update(kind="eval"), "damaged"),
        (lambda index, members: index["schema"]["fields"]["names"].pop(), "columns do not match"),
        (lambda index, members: members.pop("1.npy"), "damaged"),
        (lambda index, members: members.update({"4.npy": members["0.npy"]}), "damaged"),
        (lambda index, members: members.update(extra=bytes(10**7)), "far more than its size"),
    ],
)
def test_an_altered_file_is_refused(saved, change, message):
    with pytest.raises(lk.DataError, match=message):
        lk.load(rewritten(saved, change))


def failing(error):
    def fail(*_):
        raise error

    return fail


@pytest.mark.parametrize("error", [TypeError, AttributeError, ValueError, KeyError])
def test_a_fault_of_ours_is_not_blamed_on_a_file_that_is_as_saved(saved, error, monkeypatch):
    monkeypatch.setattr(FittedMixture, "checks", failing(error("our own")))
    with pytest.raises(lk.DataError, match=r"just as it was saved.*our own") as caught:
        lk.load(saved)
    assert "damaged" not in str(caught.value)


@pytest.mark.parametrize(
    ("step", "error", "raised"),
    [
        ("mistyped", TypeError, RuntimeError),
        ("kind_called", AttributeError, RuntimeError),
        ("kind_called", ImportError, ImportError),
        ("_assembled", MemoryError, MemoryError),
        ("_assembled", NameError, NameError),
        ("_members", MemoryError, MemoryError),
    ],
)
def test_a_fault_of_the_installation_is_not_blamed_on_any_file(
    saved, step, error, raised, monkeypatch
):
    monkeypatch.setattr(storage, step, failing(error()))
    with pytest.raises(raised):
        lk.load(rewritten(saved, lambda index, members: None))


def test_a_failing_disk_is_named(saved, monkeypatch):
    monkeypatch.setattr(zipfile.ZipExtFile, "read", failing(OSError(5, "Input/output error")))
    with pytest.raises(lk.DataError, match=r"Cannot read.*Input/output error"):
        lk.load(saved)


def test_a_fields_type_may_be_an_alias():
    from typing_extensions import TypeAliasType

    item = typing.TypeVar("item")
    count = TypeAliasType("count", int)
    several = TypeAliasType("several", tuple[item, ...], type_params=(item,))
    kind = typing.NamedTuple("kind", [("one", count | None), ("many", several[count])])  # noqa: UP014
    assert field_types.mistyped(kind, {"one": 1, "many": (1, 2)}) == []
    assert field_types.mistyped(kind, {"one": "1", "many": (1, 0.5)}) == ["one", "many"]


def test_only_an_earlier_versions_names_are_migrated(tmp_path, monkeypatch):
    def aged(index, members):
        fit = index["fit"]
        fit["kind"], fit["fields"]["sums"] = "Old", fit["fields"].pop("seen")
        fit["fields"]["sums"]["kind"] = "Older"

    model = lk.fit(["Old", "kind", "sums", "Old"], lk.categorical())
    model.save(path := tmp_path / "model")
    renames = {"Old": "ExactFit", "Older": "Outcomes"}, {"Old": {"sums": "seen"}}
    monkeypatch.setattr(migrations, "MIGRATIONS", [migrations.Migration(*renames)])
    with pytest.raises(lk.DataError, match="damaged"):
        lk.load(rewritten(path, aged))
    loaded = lk.load(rewritten(path, lambda index, members: index.update(version=1)))
    assert loaded.distribution == model.distribution


def test_a_failed_save_leaves_the_old_file_whole(saved, monkeypatch):
    before, model = saved.read_bytes(), lk.load(saved)

    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
