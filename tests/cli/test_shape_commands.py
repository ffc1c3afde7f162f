"""Shapes in TPS files, long tables and meshes, from the command line."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh

import likely as lk


def tps(shapes):
    return "".join(
        f"LM={len(shape)}\r\n"
        + "".join(f"{x} {y}\r\n" for x, y in shape)
        + f"ID=s{at}\r\nSCALE=2\r\n"
        for at, shape in enumerate(shapes.tolist())
    )


def test_a_tps_file_is_fitted_scored_filled_and_sampled(command):
    rng = np.random.default_rng(0)
    shapes = rng.uniform(10, 90, (6, 2)) + rng.normal(size=(12, 6, 2))
    Path("all.tps").write_text(tps(shapes))
    fitted = command("fit", "all.tps", "-o", "m.likely", "--json")
    assert json.loads(fitted.out)["rows"] == 12
    model = lk.fit(2 * shapes, lk.shapes())
    assert lk.load("m.likely").distribution.mean == pytest.approx(model.distribution.mean)
    assert "12 shapes of 6 landmarks" in command("show", "m.likely").out
    assert command("score", "m.likely", "all.tps").out.splitlines()[1].startswith("s0,")
    stray = shapes[:1].copy()
    stray[0, 3] += 30
    Path("stray.tps").write_text(tps(stray))
    header, row = command("score", "m.likely", "stray.tps").out.splitlines()
    assert header.endswith("reason,expected_x,expected_y")
    assert [float(x) for x in row.split(",")[-2:]] == pytest.approx(2 * shapes[0, 3], abs=8)
    gappy = shapes[:1].copy()
    gappy[0, 3] = -1
    Path("gappy.tps").write_text(tps(gappy))
    filled = command("impute", "m.likely", "gappy.tps").out.splitlines()[4].split(",")
    assert [float(x) for x in filled[2:4]] == pytest.approx(2 * shapes[0, 3], abs=8)
    for name in ("new.tps", "new.csv"):
        assert command("sample", "m.likely", "-n", 4, "--given", "0=1,2", "-o", name).code == 0
        assert command("update", "m.likely", name, "-o", "more.likely").code == 0
        assert lk.load("more.likely").rows == 16
    assert "0,0,1" in command("show", "m.likely", "--given", "0=1,2").out
    np.save("all.npy", shapes)
    assert "12 shapes" in command("fit", "all.npy", "--keep-size").out
    assert command("assign", "m.likely", "all.tps").code == 2
    Path("bad.tps").write_text("LM=3\n1 2\n3 4\nID=jaw\n")
    assert "Shape 'jaw'" in command("fit", "bad.tps").err


def test_attributes_come_from_a_file(command):
    rng = np.random.default_rng(0)
    shapes = rng.uniform(10, 90, (6, 2)) + rng.normal(size=(20, 6, 2))
    shapes[::2, 0] += 10
    Path("all.tps").write_text(tps(shapes))
    rows = "".join(f"s{at},{'fm'[at % 2]}\n" for at in reversed(range(20)))
    Path("who.csv").write_text("shape,sex\n" + rows)
    assert command("fit", "all.tps", "--attributes", "who.csv", "-o", "m.likely").code == 0
    lines = command("predict", "m.likely", "all.tps", "sex").out.splitlines()[1:]
    assert [line.split(",")[1] for line in lines] == ["f", "m"] * 10


@pytest.mark.parametrize("kind", ["ply", "obj", "off"])
def test_meshes_are_read_and_written_with_their_faces(command, kind):
    ball, rng = trimesh.creation.icosphere(1), np.random.default_rng(0)
    Path("bones").mkdir()
    for at in range(6):
        vertices = ball.vertices * rng.uniform(0.9, 1.1, 3) + at
        trimesh.Trimesh(vertices, ball.faces, process=False).export(f"bones/{at}.{kind}")
    assert command("fit", "bones", "--family", "shapes", "-o", "m.likely").code == 0
    assert command("sample", "m.likely", "-n", 2, "--seed", 1, "-o", "new").code == 0
    mesh = trimesh.load("new/1.ply", process=False)
    assert (mesh.faces == ball.faces).all()
    assert mesh.vertices == pytest.approx(lk.load("m.likely").sample(2, seed=1)[1], abs=1e-6)


@pytest.fixture
def jaws(command):
    shapes = np.random.default_rng(0).normal([[0, 0], [90, 0], [90, 50], [0, 70]], 0.1, (8, 4, 2))
    lk.fit(2 * shapes, lk.shapes()).save("m.likely")
    return shapes


def test_a_filled_tps_file_keeps_every_other_line(command, jaws):
    lines = "LM=3|0 0|90,0 0.00|-1 -1|CURVES=1|POINTS=1|0 70|IMAGE=é.jpg|COMMENT=a=b|SCALE=2|"
    Path("a.tps").write_bytes(lines.replace("|", "\r\n").encode("cp1252"))
    long = command("impute", "m.likely", "a.tps").out.splitlines()
    assert long[:2] == ["shape,landmark,x,y,IMAGE,COMMENT,SCALE", "é.jpg,0,0.0,0.0,é.jpg,a=b,2.0"]
    assert command("impute", "m.likely", "a.tps", "-o", "a.tps").code == 0
    after = Path("a.tps").read_bytes().decode("cp1252").split("\r\n")
    assert list(map(float, after[3].split())) == pytest.approx([90, 50], abs=0.5)
    assert "|".join([*after[:3], "-1 -1", *after[4:]]) == lines


def test_a_filled_long_table_keeps_its_cells_and_gains_the_rows_that_it_lacked(command, jaws):
    text = "by,shape,landmark,x,y\nAl,s,3,0,70.00\nAl,s,0,0,0\nBo,s,1,90,0\n"
    Path("a.csv").write_text(text)
    assert "would replace an input" in command("score", "m.likely", "a.csv", "-o", "a.csv").err
    assert command("impute", "m.likely", "a.csv", "-o", "a.csv").code == 0
    new = Path("a.csv").read_text().removeprefix(text).split(",")
    assert new[:3] == ["", "s", "2"]
    assert list(map(float, new[3:])) == pytest.approx([90, 50], abs=0.5)


def test_neither_attributes_nor_meshes_are_replaced(command, jaws):
    Path("all.tps").write_text(tps(jaws))
    Path("who.txt").write_text("age\n" + "".join(f"{age}\n" for age in range(8)))
    Path("bones").mkdir()
    Path("bones/a.ply").touch()
    for words in (
        "fit all.tps --attributes who.txt -o who.txt",
        "fit all.tps -o all.tps",
        "fit bones -o bones/a.ply",
        "impute m.likely bones -o bones",
    ):
        assert "would replace an input" in command(*words.split()).err
