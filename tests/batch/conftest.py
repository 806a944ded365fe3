import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil
import pytest

from softcg.batch import worker

# Lopsided, so that every change of view changes the picture.
WEDGE = "v 0 0 0\nv {} 0 0\nv 0 2 0\nv 0 0 1\nv 1 1 1\nf 1 3 2\nf 1 4 3\nf 1 2 4\nf 2 3 5\nf 3 4 5\nf 4 2 5\n"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def wedges():
    """Writes models, each of another shape."""

    def write(*paths, length=3):
        for extra, path in enumerate(map(Path, paths)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(WEDGE.format(length + extra))

    return write


@pytest.fixture
def contents():
    """The bytes of a dataset's files, but for the two that hold times."""

    def read(folder):
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        found = {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
        return {name: data for name, data in found.items() if name not in ("manifest.jsonl", "index.html")}

    return read


@pytest.fixture
def in_process(monkeypatch):
    """The worker's code runs in this process, for tests that are not about processes: each takes a second to start."""

    def run_here(jobs, orders, _):
        for job in jobs:
            yield job, worker.do_job(job, orders.file.with_name(uuid.uuid4().hex), orders.read_plan(), orders)

    monkeypatch.setattr("softcg.batch.driver.run_here", run_here)


@pytest.fixture
def armed(monkeypatch):
    """Models in models/ do to their workers what their names say, until the file that this gives is removed."""
    monkeypatch.syspath_prepend(Path(__file__).with_name("saboteur"))
    Path("models").mkdir(exist_ok=True)
    Path("models/armed").touch()
    return Path("models/armed")


@pytest.fixture
def start():
    """Starts Python with some arguments. Whatever is left of it after the test is killed."""
    started = []

    def popen(*arguments, **options):
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        started.append(subprocess.Popen([sys.executable, *arguments], env=environment, text=True, **options))
        return started[-1]

    yield popen
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def wait_until():
    def wait(condition, seconds=900):  # long enough to wait while others compile every kernel
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait


@pytest.fixture
def hung_worker(wait_until):
    """Waits for a worker to take hang.obj, and gives its process."""

    def wait():
        wait_until(Path("models/hanging").exists)
        return psutil.Process(int(Path("models/hanging").read_text()))

    return wait


@pytest.fixture
def wait_for_the_end_of(wait_until):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return lambda process: wait_until(lambda: has_ended(process), 120)
