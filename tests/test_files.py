import os

import pytest

from likely.errors import DataError
from likely.files import replacing


def write(path, text, failure=None):
    with replacing(path) as temporary:
        temporary.write_text(text)
        if failure:
            raise failure


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    target = tmp_path / "out.csv"
    target.write_text("old")
    with pytest.raises(failure):
        write(target, "new", failure)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_new_file_has_the_usual_permissions_and_an_old_one_keeps_its_own(tmp_path):
    usual, target = tmp_path / "usual", tmp_path / "target"
    usual.write_text("")
    write(target, "new")
    assert target.stat().st_mode == usual.stat().st_mode
    target.chmod(0o600)
    write(target, "newer")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("newer", 0o600)


def test_a_link_still_points_at_the_replaced_file(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    link.symlink_to(real)
    write(link, "new")
    assert link.is_symlink()
    assert real.read_text() == "new"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with replacing(pipe) as given:
        assert given == pipe
    assert pipe.is_fifo()


def test_a_missing_folder_or_a_folder_as_target_is_named(tmp_path):
    with pytest.raises(DataError, match=r"no folder .*absent"):
        write(tmp_path / "absent" / "out.csv", "")
    with pytest.raises(DataError, match="is a folder"):
        write(tmp_path, "")
