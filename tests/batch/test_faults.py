"""Real worker processes, and real drivers that are killed."""

import re
import signal
import sys
from pathlib import Path

import psutil
import pytest

import softcg as cg

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="memory limits and signals as Linux has them"),
]

COMMAND = ("-m", "softcg", "batch", "models", "-o", "out", "--views", "2", "--size", "64", "--workers", "1")
SETTINGS = {"views": 2, "size": 64}

LIST_LATE_KERNELS = """
import sys, softcg as cg
from softcg.batch import driver, worker
from softcg.kernel import cache

def run_here(jobs, orders, _):
    load = cache.load
    cache.load = lambda level, name: print(name) or load(level, name)
    for index, job in enumerate(jobs):
        yield job, worker.do_job(job, orders.file.with_name(str(index)), orders.read_plan(), orders)

driver.run_here = run_here
print(cg.render_batch("models", "out", views=4, elevation=0, size=16, cull="back", method=sys.argv[1]).rendered)
"""


@pytest.mark.parametrize("method", ["zbuffer", "raytrace"])
def test_no_kernel_is_left_to_compile_on_the_time_of_a_crowded_or_a_vanishing_model(start, method):
    Path("models").mkdir()
    Path("models/one-sided.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    crowd, box = cg.Scene(), cg.modeling.box()
    for index in range(700):
        crowd.add(box, transform=cg.translation(0, 0, index / 100))
    cg.save(crowd, "models/crowd.glb")
    assert start("-c", LIST_LATE_KERNELS, method).communicate()[0] == "2\n"


def test_no_model_can_stop_the_others(wedges, armed, request):
    wedges(*(f"models/{name}.obj" for name in ("a", "crash", "greedy", "hang", "killed", "quits", "z")))
    Path("models/broken.glb").write_bytes(b"glTF\2\0\0\0 and no more")

    report = cg.render_batch("models", "out", workers=2, timeout=10, memory_limit="2GB", **SETTINGS)

    assert report[1:] == (2, 0, 6)
    errors = {entry.model: entry.error for entry in cg.read_manifest("out")}
    assert errors.pop("broken.glb").startswith("broken.glb: ")
    assert errors == {
        "a.obj": None,
        "crash.obj": "the worker died of signal 11 (Segmentation fault)",
        "greedy.obj": "out of memory: the limit is 2,048 MiB",
        "hang.obj": "timed out after 10 seconds",
        "killed.obj": "the worker died of signal 9 (Killed), which may mean that the machine ran out of memory",
        "quits.obj": "the worker died with exit status 3: some library's last words",
        "z.obj": None,
    }
    assert sorted(path.name for path in Path("out").glob("*.obj")) == ["a.obj", "z.obj"]
    assert not list(Path("out/.softcg").glob("drafts*"))
    assert not psutil.pid_exists(int(Path("models/hanging").read_text()))

    armed.unlink()
    request.getfixturevalue("in_process")
    assert cg.render_batch("models", "out", workers=1, **SETTINGS)[1:] == (5, 2, 1)


def test_after_kill_9_the_same_command_ends_with_the_bytes_of_an_unbroken_run(
    wedges, armed, start, hung_worker, wait_until, wait_for_the_end_of, contents, in_process
):
    wedges("models/a.obj", "models/b/c.obj", "models/hang.obj", "models/z.obj")
    driver = start(*COMMAND)
    worker = hung_worker()
    wait_until(lambda: len(list(cg.read_manifest("out"))) == 2)

    with pytest.raises(cg.SaveError, match="another run is writing"):
        cg.render_batch("models", "out", overwrite=True, views=3)

    driver.kill()
    wait_for_the_end_of(worker)
    assert sorted(path.name for path in Path("out").rglob("*.obj")) == ["a.obj", "c.obj"]
    # What a kill at other moments leaves: half of a draft, and a folder whose line is cut short.
    (drafts,) = Path("out/.softcg").glob("drafts-*")
    (drafts / "half").mkdir()
    (drafts / "half/color_000.png").write_bytes(b"\x89PNG")
    Path("out/manifest.jsonl").write_bytes(Path("out/manifest.jsonl").read_bytes()[:-20])
    made = {path: path.stat().st_mtime_ns for path in Path("out").rglob("*.obj/*")}

    armed.unlink()
    again = start(*COMMAND)
    assert again.communicate() == (f"2 rendered, 2 kept, 0 failed; see {Path('out/index.html')}\n", "")
    assert again.returncode == 0
    assert {path: path.stat().st_mtime_ns for path in made} == made
    assert len(Path("out/manifest.jsonl").read_text().splitlines()) == len(list(cg.read_manifest("out"))) == 4
    cg.render_batch("models", "unbroken", workers=2, **SETTINGS)
    assert contents("out") == contents("unbroken")


def test_ctrl_c_stops_the_workers_and_leaves_an_index(
    wedges, armed, start, hung_worker, wait_until, wait_for_the_end_of
):
    wedges("models/a.obj", "models/hang.obj")
    driver = start(*COMMAND)
    worker = hung_worker()
    wait_until(lambda: list(cg.read_manifest("out")))
    driver.send_signal(signal.SIGINT)
    assert driver.wait(120) == -signal.SIGINT
    wait_for_the_end_of(worker)
    assert [entry.model for entry in cg.read_manifest("out")] == ["a.obj"]
    assert "a.obj" in Path("out/index.html").read_text()


def test_a_full_disk_stops_the_run_and_the_same_command_finishes_it(wedges, start, contents, in_process):
    import resource

    wedges("models/a.obj", "models/z.obj")
    # Its many names make a record that is too large for the room that is left.
    Path("models/m.obj").write_text(
        "v 0 0 0\nv 1 0 0\nv 0 1 0\n" + "".join(f"o {n:0200}\nf 1 2 3\n" for n in range(200))
    )
    cg.render_batch("models", "unbroken", **SETTINGS)

    driver = start(*COMMAND, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)))
    assert re.fullmatch(r"softcg: error: cannot write to .*out: File too large; .*\n", driver.communicate()[1])
    assert driver.returncode == 1
    assert [(entry.model, entry.status) for entry in cg.read_manifest("out")] == [("a.obj", "ok")]
    assert not Path("out/m.obj").exists()

    assert cg.render_batch("models", "out", **SETTINGS)[1:] == (2, 1, 0)
    assert contents("out") == contents("unbroken")


def test_a_worker_that_cannot_start_is_no_fault_of_a_model(wedges, monkeypatch):
    wedges("models/a.obj")
    monkeypatch.setattr("softcg.batch.jobs.__version__", "99")
    with pytest.raises(cg.Error, match=r"a worker could not start: it has softcg .*started with 99"):
        cg.render_batch("models", "out", **SETTINGS)
    assert list(cg.read_manifest("out")) == []
