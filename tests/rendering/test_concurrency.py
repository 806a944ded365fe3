import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from shapes import ALL_OUTPUTS, assert_same_frames, corner_camera, soup, sphere, still_life

import softcg as cg


def busy_scene():
    """Enough triangles for every thread, and surfaces in the same place, so that the order of drawing shows."""
    scene, ball = still_life(), sphere(50, with_normals=False)
    for color in ("red", "green", "blue"):
        scene.add(ball, cg.Material(color), cg.translation(0.5, 0.5, 1))
    scene.add(soup(5, 10_000, spread=6, reach=0.2))
    return scene


@pytest.mark.parametrize("options", [{"samples": 1}, {"samples": 8}, {"wireframe": "only"}], ids=str)
def test_any_thread_count_gives_the_same_bytes(options):
    scene, camera = busy_scene(), corner_camera((270, 200))
    alone = cg.render(scene, camera, outputs=ALL_OUTPUTS, threads=1, **options)
    for threads in (2, 3, 7, 40, None):
        assert_same_frames(cg.render(scene, camera, outputs=ALL_OUTPUTS, threads=threads, **options), alone)


@pytest.mark.parametrize("shared", [True, False], ids=["one scene", "a scene each"])
def test_four_threads_render_at_once(shared):
    cameras = [cg.Camera.orbit((0, 0, 0), 6, 70 * k, size=(100 + 30 * k, 90)) for k in range(4)]
    reference = busy_scene()
    expected = [cg.render(reference, camera, outputs=ALL_OUTPUTS) for camera in cameras]
    # Never drawn before, so the threads also race to pack them.
    scenes = [busy_scene()] * 4 if shared else [busy_scene() for _ in range(4)]
    start = threading.Barrier(4)

    def draw(scene, camera):
        start.wait(timeout=60)
        return [cg.render(scene, camera, outputs=ALL_OUTPUTS, threads=1 + turn % 3) for turn in range(6)]

    with ThreadPoolExecutor(4) as pool:
        for frames, wanted in zip(pool.map(draw, scenes, cameras), expected, strict=True):
            for frame in frames:
                assert_same_frames(frame, wanted)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_started_after_a_first_render_give_the_same_bytes(method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {method}")
    script = Path(__file__).with_name("workers.py")
    result = subprocess.run([sys.executable, script, method], capture_output=True, text=True, timeout=400)
    assert result.returncode == 0, result.stderr
