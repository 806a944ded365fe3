"""Deep transparency hands control back to Python, where Ctrl-C is seen, and keeps no memory."""

import numpy as np
import pytest

import softcg as cg
from softcg.raster import pipeline, worlds

CAMERA = cg.Camera.look_at((0, 1, 0.01), (0, 0, 0))


def layers(count):
    scene, poses = cg.Scene(), np.tile(np.eye(4), (count, 1, 1))
    poses[:, 1, 3] = np.arange(count) / (10 * count)
    scene.add_instances(cg.modeling.plane(9), poses, cg.Material((1, 0, 0, 0.02), unlit=True))
    return scene


def counting(monkeypatch, module, name):
    calls, kernel = [], getattr(module, name)

    class Counted:
        __getattr__ = staticmethod(kernel.__getattribute__)

        def __call__(self, *arguments):
            calls.append(kernel(*arguments))
            return calls[-1]

    monkeypatch.setattr(module, name, Counted())
    return calls


def test_a_deep_frame_pauses_and_loses_no_tile(monkeypatch):
    calls = counting(monkeypatch, pipeline, "draw_tiles")
    alpha = cg.render(layers(40), CAMERA, 400, samples=1, threads=1).color[..., 3]
    assert calls[-2:] == [False, True]
    assert alpha == pytest.approx(255 * (1 - 0.98**40), abs=1)


def test_many_views_pause_and_lose_no_view(monkeypatch):
    calls = counting(monkeypatch, worlds, "draw_worlds")
    frames = cg.render_views(layers(10), [CAMERA] * 150, 64, samples=1, threads=1)
    assert 0 < calls[0] < 150
    assert all(np.array_equal(each.color, frames[0].color) for each in frames)


def test_a_swollen_fragment_list_is_not_kept(monkeypatch):
    monkeypatch.setattr(pipeline, "_idle", [])
    for count, kept in ((3, 1), (300, 0)):
        cg.render(layers(count), CAMERA, 64, samples=1, threads=1)
        assert len(pipeline._idle) == kept
