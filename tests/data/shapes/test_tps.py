import random

import numpy as np
import pytest

import likely as lk
from likely.data.shapes.files import read_tps, write_tps

SPECIMEN = "LM=3\n0 0\n4 {0}\n1 3\nCURVES=1\nPOINTS=1\n2 2,5\nID=fish {0}\nSCALE=0.5\n"
SCHOOL = "".join(map(SPECIMEN.format, range(4)))
SLIPS = ["", "\n", "=", "-1", "nan", "inf", "1e308", "9" * 5000, "LM3=", "LM=0\n", "\0", " ", "NA"]


def test_a_damaged_file_is_refused_or_gives_a_finite_model(tmp_path):
    rng, path, refused = random.Random(0), tmp_path / "school.tps", 0
    for _ in range(300):
        at = rng.randrange(len(SCHOOL))
        path.write_text(SCHOOL[:at] + rng.choice(SLIPS) + SCHOOL[at + rng.choice([0, 1, 9, 999]) :])
        try:
            assert np.isfinite(lk.fit(path, lk.shapes()).distribution.mean).all()
        except lk.DataError:
            refused += 1
    assert 100 < refused < 300


@pytest.mark.parametrize("scale", ["0", "-1", "nan", "inf"])
def test_a_scale_that_would_lose_or_mirror_a_shape_is_refused(scale, tmp_path):
    (path := tmp_path / "school.tps").write_text(SCHOOL.replace("=0.5", f"={scale}", 1))
    with pytest.raises(lk.DataError, match=f"'fish 0'.*SCALE={scale}"):
        read_tps(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_accented_names_are_kept(encoding, tmp_path):
    (path := tmp_path / "school.tps").write_text(SCHOOL.replace("fish", "é…"), encoding)
    shapes, names = read_tps(path)
    assert names == [f"é… {at}" for at in range(4)]
    assert shapes[2].tolist() == [[0, 0], [2, 1], [0.5, 1.5], [1, 1.25]]


def test_a_name_cannot_add_lines_to_the_file(tmp_path):
    write_tps(np.ones((1, 3, 2)), ["a\nSCALE=9"], tmp_path / "one.tps")
    shapes, names = read_tps(tmp_path / "one.tps")
    assert (shapes[0].tolist(), names) == ([[1, 1]] * 3, ["a\\nSCALE=9"])
