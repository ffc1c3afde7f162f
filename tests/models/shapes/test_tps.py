import random

import numpy as np
import pytest

import likely as lk
from likely.models.shapes.data.tps import read_tps, write_tps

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
        read_tps(path).shapes()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_accented_names_are_kept(encoding, tmp_path):
    (path := tmp_path / "school.tps").write_text(SCHOOL.replace("fish", "é…"), encoding)
    file = read_tps(path)
    assert file.names == [f"é… {at}" for at in range(4)]
    assert file.shapes()[2].tolist() == [[0, 0], [2, 1], [0.5, 1.5], [1, 1.25]]


def test_a_name_cannot_add_lines_to_the_file(tmp_path):
    write_tps(np.ones((1, 3, 2)), ["a\nSCALE=9"], tmp_path / "one.tps")
    file = read_tps(tmp_path / "one.tps")
    assert (file.shapes()[0].tolist(), file.names) == ([[1, 1]] * 3, ["a\\nSCALE=9"])


def test_a_specimen_in_pixels_is_refused_only_where_size_counts(tmp_path):
    (whole := tmp_path / "whole.tps").write_text(SCHOOL)
    (path := tmp_path / "school.tps").write_text(SCHOOL.replace("SCALE=0.5\n", "", 1))
    sized = lk.fit(whole, lk.shapes(scale=False))
    for use in (lambda data: lk.fit(data, sized.family), sized.score, sized.update):
        with pytest.raises(lk.DataError, match="SCALE line, but not 'fish 0'"):
            use(path)
    means = [lk.fit(own, lk.shapes()).distribution.mean for own in (path, whole)]
    np.testing.assert_allclose(*(mean / np.linalg.norm(mean) for mean in means), atol=1e-9)


def test_a_file_in_pixels_is_refused_by_a_model_of_measured_sizes(tmp_path):
    (whole := tmp_path / "whole.tps").write_text(SCHOOL)
    (pixels := tmp_path / "pixels.tps").write_text(SCHOOL.replace("SCALE=0.5\n", ""))
    lk.fit(whole, lk.shapes(scale=False)).update(whole).save(tmp_path / "m.likely")
    sized = lk.load(tmp_path / "m.likely")
    merged = lk.fit(np.array(read_tps(whole).shapes()), sized.family).merge(sized)
    for use in (sized.score, sized.update, sized.impute, sized.align, merged.score):
        with pytest.raises(lk.DataError, match="model's shapes had a SCALE line, but not 'fish 0'"):
            use(pixels)
    sized.write(sized.sample(2, seed=0), tmp_path / "made.tps")
    assert sized.align(tmp_path / "made.tps").shape == (2, 4, 2)
    for model in (lk.fit(pixels, sized.family), lk.fit(whole, lk.shapes())):
        assert model.align(pixels).shape == (4, 4, 2)
