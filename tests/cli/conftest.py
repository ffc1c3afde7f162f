from typing import NamedTuple

import pytest

from likely.cli.main import run


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def command(capfd, tmp_path, monkeypatch):
    """Run `likely` with these words, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        with pytest.raises(SystemExit) as stop:
            run([str(word) for word in words])
        return Outcome(stop.value.code or 0, *capfd.readouterr())

    return call
