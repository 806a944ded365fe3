"""Textured things on a wooden table, with a metal ball and a glass one, for measuring the path tracer's noise."""

import numpy as np

import softcg as cg


def wood(side=256):
    down, across = np.mgrid[:side, :side] / side
    rings = np.sin(70 * down + 4 * np.sin(7 * across) + 9 * np.floor(down * 6)) * 0.5 + 0.5
    seams = np.where(down * 6 % 1 < 0.04, 0.5, 1)
    return (0.7 + 0.3 * rings[..., None]) * seams[..., None] * (0.75, 0.55, 0.35)


def patches(seed, count):
    return np.random.default_rng(seed).uniform(0.2, 0.9, (count, count, 3)).repeat(32, 0).repeat(32, 1)


def tabletop():
    """The scene, under the default environment and lamps, and its camera."""
    scene, shapes, at = cg.Scene(), cg.modeling, cg.translation
    scene.add(shapes.box((6, 0.1, 6)), cg.Material(texture=wood(), roughness=0.5), at(0, -0.05, 0))
    carton = at(-0.55, 0.35, -0.3) @ cg.rotation_y(25)
    scene.add(shapes.box((0.6, 0.7, 0.35)), cg.Material(texture=patches(1, 4)), carton)
    scene.add(shapes.cylinder(0.22, 0.6), cg.Material(texture=patches(2, 8), roughness=0.3), at(0.3, 0.3, -0.45))
    scene.add(shapes.teapot(), cg.Material("white", roughness=0.2), at(0, 0, 0.2) @ cg.scaling(0.11))
    scene.add(shapes.sphere(0.18), cg.Material("gold", metallic=1, roughness=0.1), at(-0.55, 0.18, 0.45))
    scene.add(shapes.sphere(0.18), cg.Material("white", transmission=1, roughness=0), at(0.6, 0.18, 0.4))
    return scene, cg.Camera.look_at((0.2, 1.7, 2.2), (0, 0.15, 0), fov_y=38)
