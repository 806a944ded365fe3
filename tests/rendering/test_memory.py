"""Memory stays flat. The garbage collector is off, so nothing may wait for it."""

import gc
import mmap
import threading
import tracemalloc
import weakref
from pathlib import Path

import pytest
from shapes import ALL_OUTPUTS, corner_camera, noise, scene_of, sphere, still_life

import softcg as cg


@pytest.fixture(autouse=True)
def _without_the_collector():
    cg.render(still_life(), size=8, outputs=ALL_OUTPUTS)  # loading the kernels does leave garbage
    gc.disable()
    yield
    gc.enable()


def resident_bytes():
    statm = Path("/proc/self/statm")
    if not statm.exists():
        pytest.skip("this system does not report resident memory in /proc")
    return int(statm.read_text().split()[1]) * mmap.PAGESIZE


def allocated_by(step, turns):
    """The bytes that Python and NumPy still hold after `turns` more calls, once their caches are warm."""
    tracemalloc.start()
    try:
        for turn in range(20):
            step(turn)
        before = tracemalloc.get_traced_memory()[0]
        for turn in range(turns):
            step(turn)
        return tracemalloc.get_traced_memory()[0] - before
    finally:
        tracemalloc.stop()


def test_thousands_of_renders():
    scene = still_life()

    def step(turn):
        scene["box"].transform = cg.rotation_y(turn)
        cg.render(scene, cg.Camera.orbit((0, 0, 0), 6, turn, size=(70, 20)), outputs=ALL_OUTPUTS, threads=2)

    for turn in range(200):
        step(turn)
    before, threads = resident_bytes(), threading.active_count()
    for turn in range(2000):
        step(turn)
    assert resident_bytes() - before < 2_000_000  # one frame is over 100 KB
    assert threading.active_count() == threads


def test_building_and_dropping_scenes():
    camera = corner_camera((16, 12))

    def step(turn):
        mesh = sphere(16, with_normals=False)
        cg.render(scene_of(mesh, cg.Material(texture=noise(64, 64, turn))), camera, outputs=ALL_OUTPUTS)

    assert allocated_by(step, 100) < 200_000  # one scene is over 150 KB


def test_editing_one_scene():
    scene, camera, ball = cg.Scene(), corner_camera((16, 12)), sphere(16)
    body = scene.add(ball)

    def step(turn):
        body.mesh = ball.with_vertices(ball.vertices * (1 + turn / 1000))
        body.material.texture = noise(64, 64, turn)
        visitor = scene.add(sphere(8))
        cg.render(scene, camera)
        scene.remove(visitor)

    assert allocated_by(step, 100) < 200_000


def test_a_dropped_scene_frees_its_meshes_and_textures_at_once():
    scene = still_life()
    frame = cg.render(scene, size=32, outputs=ALL_OUTPUTS)
    held = (scene, scene["ball"].mesh, scene["ball"].mesh.vertices, scene["ball"].material.texture, frame)
    watched = [weakref.ref(each) for each in held]
    del scene, frame, held
    assert [each() for each in watched] == [None] * 5
