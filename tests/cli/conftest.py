import shlex
from pathlib import Path
from typing import NamedTuple

import pytest

from softcg.cli.program import run

# Lopsided, so that every change of view changes the picture.
WEDGE = "v 0 0 0\nv 3 0 0\nv 0 2 0\nv 0 0 1\nv 1 1 1\nf 1 3 2\nf 1 4 3\nf 1 2 4\nf 2 3 5\nf 3 4 5\nf 4 2 5\n"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def complaint(self):
        """The one line on stderr."""
        (line,) = self.err.splitlines()
        return line


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current folder, which holds only wedge.obj."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SOFTCG_TRACEBACK", raising=False)
    (tmp_path / "wedge.obj").write_text(WEDGE)
    return tmp_path


@pytest.fixture
def softcg(capsys):
    def command(line):
        return Result(run(shlex.split(line)), *capsys.readouterr())

    return command


@pytest.fixture
def examples():
    return Path(__file__).parents[2] / "examples"
