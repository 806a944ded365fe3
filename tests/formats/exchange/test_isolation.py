import subprocess
import sys

import pytest
from formats.exchange import misbehaviour

from softcg import FormatError
from softcg.formats import isolation
from softcg.formats.model_file import ModelFile


@pytest.fixture
def convert(write):
    return lambda function: isolation.convert(ModelFile(write("a.FBX", "")), "Library", function, b"data")


def test_the_library_sees_only_the_model_and_prints_nothing(convert, capfd):
    assert convert(misbehaviour.chatter) == ((b"data", ["model.fbx"]), "out err")
    assert capfd.readouterr() == ("", "")


def test_a_crash_is_an_error(convert):
    with pytest.raises(FormatError, match=r"a\.FBX: Library crashed"):
        convert(misbehaviour.crash)


def test_a_hang_is_an_error(convert, monkeypatch):
    monkeypatch.setattr(isolation, "BASE_SECONDS", 1)
    with pytest.raises(FormatError, match="Library was stopped"):
        convert(misbehaviour.hang)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_memory_is_limited(convert):
    with pytest.raises(FormatError, match="MemoryError"):
        convert(misbehaviour.hoard)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_further_files_bring_more_memory(convert):
    assert convert(misbehaviour.limits_around_a_further_file)[0] == 10**6 * isolation.MEMORY_PER_BYTE


def test_further_files_bring_more_time(tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "BASE_SECONDS", 0.1)
    monkeypatch.setattr(isolation, "SECONDS_PER_MEGABYTE", 0.2)
    monkeypatch.chdir(tmp_path)
    isolation.allow_for(10**6)
    with subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]) as child:
        with pytest.raises(subprocess.TimeoutExpired) as caught:
            isolation._wait(child, None, 0, tmp_path / "further")
        child.kill()
    assert caught.value.timeout == pytest.approx(0.3)
