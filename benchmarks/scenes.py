"""The scenes that softcg and llvmpipe both draw."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import softcg as cg


class Case(NamedTuple):
    name: str
    size: tuple[int, int]
    build_mesh: Callable[[], cg.Mesh]
    textured: bool


def torus(around: int, across: int) -> cg.Mesh:
    s, t = np.meshgrid(np.linspace(0, 1, around + 1), np.linspace(0, 1, across + 1), indexing="ij")
    s, t = s.ravel(), t.ravel()
    ring = np.column_stack([np.cos(2 * np.pi * s), np.sin(2 * np.pi * s), 0 * s])
    normals = ring * np.cos(2 * np.pi * t)[:, None] + np.outer(np.sin(2 * np.pi * t), (0, 0, 1))
    first = np.arange(len(s)).reshape(around + 1, across + 1)[:-1, :-1].reshape(-1, 1)
    faces = (first + np.array([0, across + 1, across + 2, 0, across + 2, 1])).reshape(-1, 3)
    return cg.Mesh(0.7 * ring + 0.3 * normals, faces, normals, uvs=np.column_stack([4 * s, 2 * t]))


def heap_of_tori(count: int = 60) -> cg.Mesh:
    """One mesh, so that llvmpipe needs only one draw call."""
    one = torus(24, 12)
    offsets = np.random.default_rng(0).uniform(-1, 1, (count, 1, 3)) * (1.8, 1, 0.5)
    return cg.Mesh(
        (0.6 * one.vertices + offsets).reshape(-1, 3),
        (one.faces + np.arange(count)[:, None, None] * len(one.vertices)).reshape(-1, 3),
        np.tile(one.normals, (count, 1)),
        np.tile(one.uvs, (count, 1)),
    )


def patchwork() -> np.ndarray:
    """1024x1024, in 32x32 squares of random colour."""
    return np.random.default_rng(1).integers(60, 255, (32, 32, 3), np.uint8).repeat(32, 0).repeat(32, 1)


def scene_for(case: Case) -> cg.Scene:
    look = {"texture": patchwork(), "color": "white"} if case.textured else {"color": "#e6b478"}
    scene = cg.Scene()
    scene.add(case.build_mesh(), cg.Material(**look, specular=0.48, shininess=32, double_sided=False))
    scene.add(cg.AmbientLight(intensity=0.1))
    scene.add(cg.DirectionalLight((-0.3, -0.5, -0.8), intensity=0.7))
    return scene


def camera_at(frame: int) -> cg.Camera:
    """It sways, so that no frame repeats the one before."""
    return cg.Camera.orbit((0, 0, 0), 3.2, 8 * np.sin(frame * 0.37), -28.6, fov_y=40, near=0.1, far=10)


CASES = [
    Case("2k triangles, 256x256", (256, 256), lambda: torus(48, 24), False),
    Case("70k triangles, 512x512", (512, 512), lambda: torus(264, 132), False),
    Case("1M triangles, 1920x1080", (1920, 1080), lambda: torus(1000, 500), False),
    Case("2k triangles, trilinear texture, 1920x1080", (1920, 1080), lambda: torus(48, 24), True),
    Case("60 overlapping textured objects, 1920x1080", (1920, 1080), heap_of_tori, True),
]
