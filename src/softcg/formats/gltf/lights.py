"""KHR_lights_punctual."""

import math

import numpy as np

from softcg.formats.gltf.entry import Entry
from softcg.images.colors import srgb_from_linear
from softcg.scene.lights import DirectionalLight, Light, PointLight, SpotLight

LIGHTS = "KHR_lights_punctual"

_KINDS = {"directional": DirectionalLight, "point": PointLight, "spot": SpotLight}


# Blender multiplies its watts by this many lumens, and expects an exposure that glTF has no way to state.
LUMENS_PER_WATT = 683
BLINDING = 300


def light_scale(root: Entry) -> float:
    lights = root.extension(LIGHTS)
    if lights is None or "Blender" not in root.child("asset").text("generator", ""):
        return 1.0
    return (
        1 / LUMENS_PER_WATT
        if any(each.number("intensity", 1) > BLINDING for each in lights.children("lights"))
        else 1.0
    )


def light_of(node: Entry, scale: float) -> Light | None:
    """At the node's origin and down its -Z, as softcg's lights are by default."""
    reference = node.extension(LIGHTS)
    if reference is None:
        return None
    light = reference.follow("light", f"extensions.{LIGHTS}.lights")
    kind = light.choice("type", _KINDS)
    color = srgb_from_linear(np.clip(light.numbers("color", (1, 1, 1)), 0, 1))
    # One lux makes a white matte surface 1 / pi bright, and one unit of intensity makes it 1.
    intensity = light.number("intensity", 1) * scale / math.pi
    reach = light.number("range", 0) or None
    with light.blamed():
        if kind is DirectionalLight:
            return DirectionalLight(color=color, intensity=intensity)
        if kind is PointLight:
            return PointLight(color=color, intensity=intensity, range=reach)
        outer = math.degrees(light.child("spot").number("outerConeAngle", math.pi / 4))
        inner = min(math.degrees(light.child("spot").number("innerConeAngle", 0)), outer)
        return SpotLight(color=color, intensity=intensity, outer_angle=outer, inner_angle=inner, range=reach)
