"""Options, progress and Ctrl-C."""

import subprocess
import sys

import numpy as np
import pytest
from shapes import cube, front_camera, scene_of, sphere, square, still_life

import softcg as cg
from softcg.kernel.arithmetic import lane_index, to_ints
from softcg.kernel.compiler import kernel
from softcg.kernel.memory import store
from softcg.raytrace import driver
from softcg.raytrace.sampler import mixed, sobol_pair


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounces": 2}, 'bounces needs method="raytrace"'),
        ({"aperture": 0.1, "method": "painter"}, 'aperture needs method="raytrace"'),
        ({"denoise": True}, 'denoise needs method="raytrace"'),
        ({"method": "raytrace", "denoise": True, "shading": "phong"}, 'denoise needs shading="pbr"'),
        ({"method": "raytrace", "regularize": False}, "only with bounces"),
        ({"sort_by": "nearest"}, 'sort_by needs method="painter"'),
        ({"samples": 64}, "samples must be"),
        ({"method": "raytrace", "samples": 0}, "samples must be"),
        ({"method": "raytrace", "bounces": -1}, "bounces must be"),
        ({"method": "raytrace", "focus_distance": 2}, "needs an aperture"),
        ({"method": "raytrace", "bounces": 1, "shading": "phong"}, 'needs shading="pbr"'),
        ({"method": "raytrace", "bounces": 1, "ambient_occlusion": True}, "leave one of them out"),
        ({"method": "raytrace", "wireframe": "only"}, 'use wireframe="over"'),
        ({"method": "raytrace", "shading": lambda fragments: fragments.albedo}, "shader of your own"),
        ({"method": "raytracer"}, "did you mean 'raytrace'"),
    ],
)
def test_options_that_cannot_work_are_refused_with_the_reason(options, message):
    with pytest.raises(cg.ArgumentError, match=f"(?i){message}"):
        cg.render(cube(), size=8, **options)


@pytest.mark.parametrize("outputs", ["color", "depth"])
def test_an_empty_picture_is_warned_of(outputs):
    with pytest.warns(cg.SoftcgWarning, match="the picture is empty"):
        cg.render(cube(), cg.Camera.look_at((0, 0, 5), (0, 0, 9)), 8, method="raytrace", outputs=outputs)


def test_the_progress_bar_shows_on_request(capsys):
    cg.render(cube(), front_camera(), method="raytrace")
    assert "Tracing" not in capsys.readouterr().err
    cg.render(cube(), front_camera(), method="raytrace", samples=40, progress=True)
    assert "8/8" in capsys.readouterr().err


ENDLESS = """
import os, signal, threading, softcg as cg
box, options = cg.modeling.box(), {"method": "raytrace", "bounces": 2}
before = cg.render(box, size=8, **options).color
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    cg.render(box, size=2000, samples=1_000_000, threads=3, **options)
except KeyboardInterrupt:
    print((cg.render(box, size=8, **options).color == before).all())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_render_that_would_take_weeks():
    done = subprocess.run([sys.executable, "-c", ENDLESS], capture_output=True, text=True, timeout=300)
    assert done.stdout == "True\n"


def test_pausing_after_every_wave_to_listen_for_ctrl_c_changes_no_byte(monkeypatch):
    options = {"size": 40, "method": "raytrace", "bounces": 3, "samples": 40}
    expected, trace_samples, finished = cg.render(still_life(), **options).color, driver.trace_samples, []

    def one_wave(job, left, top, end_sample, _waves):
        finished.append(trace_samples(job, left, top, end_sample, 1))
        return finished[-1]

    monkeypatch.setattr(driver, "trace_samples", one_wave)
    np.testing.assert_array_equal(cg.render(still_life(), **options).color, expected)
    assert finished.count(False) > finished.count(True) == 8


@pytest.mark.parametrize("options", [{"bounces": 3}, {"ground": True, "ambient_occlusion": True}], ids=str)
def test_rays_that_overflow_on_a_vast_face_meet_nothing(options):
    scene = scene_of(sphere(), cg.Material(emissive="red"))
    scene.add(cg.Mesh(square(1e300).vertices - (0, 0, 1e299), square().faces), cg.Material(emissive="white"))
    red, green, *_ = cg.render(scene, front_camera((9, 9), near=0.1), method="raytrace", **options).color[4, 4]
    assert red > 200 > green


def test_each_square_of_a_grid_gets_one_of_the_first_random_points():
    @kernel
    def points(seed, out):
        for first in range(0, 256, 16):
            u, v = sobol_pair(mixed(to_ints(seed), 0), lane_index() + first)
            store(out[0], first, u)
            store(out[1], first, v)

    out = np.empty((2, 256), np.float32)
    for seed in range(5):
        points(seed, out)
        for columns in (1, 4, 16, 256):
            assert (np.histogram2d(*out, (columns, 256 // columns), [(0, 1)] * 2)[0] == 1).all()
