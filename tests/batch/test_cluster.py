"""A real Dask scheduler and workers, as processes on the loopback interface."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import softcg as cg

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="signals as Linux has them")]

SETTINGS = {"views": 2, "size": 48, "outputs": ("color", "depth")}


@pytest.fixture
def cluster(armed, start, wait_until):
    """The address of a scheduler that has two workers, and its process."""
    pytest.importorskip("distributed")
    here = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    common = (*here, "--scheduler-file", "scheduler.json")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    scheduler = start("-m", "dask", "scheduler", "--port", "0", *common, **quiet)
    for _ in range(2):
        start("-m", "dask", "worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".", *common, **quiet)
    wait_until(lambda: Path("scheduler.json").exists() and Path("scheduler.json").read_text().endswith("}"))
    return json.loads(Path("scheduler.json").read_text())["address"], scheduler


def test_a_cluster_that_loses_a_worker_midway_makes_the_same_bytes(
    cluster, wedges, armed, hung_worker, wait_until, wait_for_the_end_of, contents, in_process
):
    import dask
    import distributed

    address, scheduler = cluster
    wedges(*(f"models/{number}.obj" for number in range(6)), "models/hang.obj", "models/z.obj", "other/crash.obj")
    Path("other/armed").touch()
    entries = []
    with ThreadPoolExecutor(1) as thread:
        options = {"scheduler": address, "on_model": entries.append, **SETTINGS}
        run = thread.submit(cg.render_batch, ["models", "other"], "out", **options)
        renderer = hung_worker()
        wait_until(lambda: entries)
        armed.unlink()
        renderer.parent().kill()
        assert run.result()[1:] == (8, 0, 1)
    wait_for_the_end_of(renderer)

    assert [(entry.model, entry.error) for entry in entries if entry.error] == [
        ("crash.obj", "the worker died of signal 11 (Segmentation fault)")
    ]
    cg.render_batch("models", "local", **SETTINGS)
    assert contents("out") == contents("local")

    with distributed.Client(address, set_as_default=False) as client:
        assert len(client.nthreads()) == 1  # the crash took no Dask worker with it
        assert cg.render_batch("models/0.obj", "more", scheduler=client, views=1, size=8).rendered == 1
        wait_until(lambda: not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))

    armed.touch()
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "5s"})  # or it tries again for 30
    with impatient, pytest.raises(cg.Error, match="the cluster failed"):
        cg.render_batch(
            ["models/0.obj", "models/hang.obj"], "cut", scheduler=address, on_model=lambda _: scheduler.kill(), views=1
        )


def test_a_cluster_makes_the_same_scenes(cluster, contents, in_process):
    def make_scene(index, rng):
        return cg.modeling.box(1), cg.Camera.orbit((0, 0, 0), 4, rng.uniform(0, 360), 20)

    assert cg.render_dataset(make_scene, 4, "out", format="bop", size=24, scheduler=cluster[0])[1:] == (4, 0, 0)
    cg.render_dataset(make_scene, 4, "here", format="bop", size=24)
    assert contents("out") == contents("here")


def test_a_bad_address_is_refused_before_the_folder_is_made(wedges):
    pytest.importorskip("distributed")
    wedges("a.obj")
    with pytest.raises(cg.ArgumentTypeError, match="scheduler must be an address"):
        cg.render_batch("a.obj", "out", scheduler=8786)
    assert not Path("out").exists()


def test_without_dask_the_error_says_what_to_install(wedges, monkeypatch):
    wedges("a.obj")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(cg.MissingExtraError, match='pip install "distributed>='):
        cg.render_batch("a.obj", "out", scheduler="tcp://127.0.0.1:8786")
