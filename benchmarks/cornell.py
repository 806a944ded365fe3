"""Mitsuba's Cornell box, for both renderers."""

import tempfile
from pathlib import Path

import numpy as np

import softcg as cg

BOUNCES = 6
REFERENCES = Path(tempfile.gettempdir()) / "softcg-references"  # delete it when a scene or the light transport changes


def cached(name, make, *arguments):
    path = REFERENCES / f"{name}.npy"
    if not path.exists():
        REFERENCES.mkdir(exist_ok=True)
        np.save(path, make(*arguments))
    return np.load(path)


def srgb(linear):
    linear = np.clip(linear, 0, 1)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def linear(levels):
    return np.where(levels <= 10, levels / 255 / 12.92, ((levels / 255 + 0.055) / 1.055) ** 2.4)


def their_box(mitsuba, side):
    box = mitsuba.cornell_box()
    box["integrator"]["max_depth"] = BOUNCES + 2
    box["sensor"]["film"] |= {"width": side, "height": side, "rfilter": {"type": "box"}}
    return box


def our_box(box):
    """The scene and the camera that a description of Mitsuba's holds."""
    square = cg.Mesh([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], [(0, 1, 2), (0, 2, 3)])
    meshes, scene = {"rectangle": square, "cube": cg.modeling.box(2)}, cg.Scene()
    scene.environment = None
    scene.add(cg.AmbientLight(intensity=0))  # in place of the default lamps
    for shape in box.values():
        if isinstance(shape, dict) and shape["type"] in meshes:
            color = srgb(np.array(box[shape["bsdf"]["id"]]["reflectance"]["value"]))
            material = cg.Material(color, double_sided=False, specular_strength=0)
            if "emitter" in shape:
                radiance = np.array(shape["emitter"]["radiance"]["value"])
                material.emissive, material.emissive_strength = srgb(radiance / radiance.max()), radiance.max()
            scene.add(meshes[shape["type"]], material, np.array(shape["to_world"].matrix))
    eye = np.array(box["sensor"]["to_world"].matrix)[:3, 3]
    return scene, cg.Camera.look_at(eye, (0, 0, 0), fov_y=box["sensor"]["fov"])


def trace(scene, camera, side, samples, **options):
    options = {"method": "raytrace", "bounces": BOUNCES, "tone_mapping": None, "background": "black", **options}
    return cg.render(scene, camera, side, samples=samples, progress=False, **options).color[..., :3]
