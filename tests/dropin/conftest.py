import pickle
import subprocess
import sys

import pytest

from softcg.processes import child_environment


@pytest.fixture(scope="session")
def peer_results(tmp_path_factory):
    """What a file of scenes saves when it is run. OpenGL stays out of this process."""

    def run(module, *arguments):
        saved = tmp_path_factory.mktemp("peer") / "results"
        done = subprocess.run([sys.executable, module.__file__, saved, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return pickle.loads(saved.read_bytes())

    return run


@pytest.fixture
def run_program(tmp_path):
    def run(text, *arguments, **variables):
        (tmp_path / "program.py").write_text(text)
        command, environment = [sys.executable, "program.py", *arguments], child_environment() | variables
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=500)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
