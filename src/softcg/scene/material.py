"""What a surface is made of."""

import copy
import math
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.images.colors import Rgba, linear_from_srgb, parse_color, srgb_from_linear
from softcg.keywords import suggests_keywords
from softcg.scene.editable import Editable, Field, between, optional
from softcg.scene.texture import Texture

AlphaMode = Literal["opaque", "mask", "blend"]

MAX_LINE_WIDTH = 256.0
LARGEST = 1e15  # of a factor whose square the shaders take in float32
DEFAULT_ROUGHNESS = 0.5
MATTE_ROUGHNESS = 0.9

# Neither so light that it fades into a white page, nor so dark that it sinks into a black one.
PLAIN_SURFACE = parse_color("color", (180 / 255, 191 / 255, 207 / 255))
PLAIN_UNLIT_STROKE = parse_color("color", (95 / 255, 132 / 255, 184 / 255))


def check_width(name: str, value: object) -> float:
    """The width of a line or the side of a point, in pixels."""
    return arguments.positive(name, value, MAX_LINE_WIDTH)


def _as_texture(_: str, value: object) -> Texture:
    return value if isinstance(value, Texture) else Texture(value)


def _texture() -> Field[Texture | None]:
    return Field(optional(_as_texture))


def _data_texture() -> Field[Texture | None]:
    return Field(optional(lambda name, value: _as_texture(name, value)._as_data()))


def _alpha_mode(name: str, value: object) -> AlphaMode | None:
    modes: tuple[AlphaMode | None, ...] = (None, *get_args(AlphaMode))
    return arguments.choice(name, value, modes)


def _multipliers(name: str, value: object) -> tuple[float, float, float]:
    red, green, blue = (arguments.number(name, each, 0) for each in arguments.array(name, value, (3,)).tolist())
    return red, green, blue


@dataclass(eq=False, repr=False)
class Material(Editable):
    """The look of a surface, after glTF's model. Every field can be set later.

    Colours are sRGB. A texture may be given as an array, a Pillow image or a path, and multiplies its
    factor; the comments say which of its channels count. Colour textures are sRGB, and the rest are plain data.
    """

    # None leaves the texture and the mesh's colours as they are, and gives a plain mesh a neutral colour.
    color: Field[Rgba | None] = Field(optional(parse_color))
    texture: Field[Texture | None] = _texture()
    double_sided: Field[bool] = Field(arguments.flag, True)
    _: KW_ONLY
    name: Field[str | None] = Field(optional(lambda _, value: str(value)))
    unlit: Field[bool] = Field(arguments.flag, False)

    # None blends if the colour, the texture or the mesh's colours have any alpha below 1.
    alpha_mode: Field[AlphaMode | None] = Field(_alpha_mode)
    alpha_cutoff: Field[float] = Field(between(0), 0.5)

    metallic: Field[float] = Field(between(0, 1), 0.0)
    roughness: Field[float | None] = Field(optional(between(0, 1)))  # None: see `pbr_roughness`
    metallic_roughness_texture: Field[Texture | None] = _data_texture()  # blue and green

    normal_texture: Field[Texture | None] = _data_texture()  # in tangent space, with green up
    normal_scale: Field[float] = Field(arguments.number, 1.0)
    occlusion_texture: Field[Texture | None] = _data_texture()  # red
    occlusion_strength: Field[float] = Field(between(0, 1), 1.0)

    emissive: Field[Rgba | None] = Field(optional(parse_color))  # None: white with a texture, or else black
    emissive_strength: Field[float] = Field(between(0), 1.0)
    emissive_texture: Field[Texture | None] = _texture()

    # How a surface that is not metal reflects. An `ior` of 0 stands for infinity, as in glTF.
    ior: Field[float] = Field(between(0), 1.5)
    specular_strength: Field[float] = Field(between(0, 1), 1.0)
    specular_strength_texture: Field[Texture | None] = _data_texture()  # alpha
    specular_tint: Field[tuple[float, float, float]] = Field(_multipliers, (1, 1, 1))  # linear; may exceed 1
    specular_tint_texture: Field[Texture | None] = _texture()

    clearcoat: Field[float] = Field(between(0, 1), 0.0)
    clearcoat_texture: Field[Texture | None] = _data_texture()  # red
    clearcoat_roughness: Field[float] = Field(between(0, 1), 0.0)
    clearcoat_roughness_texture: Field[Texture | None] = _data_texture()  # green
    clearcoat_normal_texture: Field[Texture | None] = _data_texture()
    clearcoat_normal_scale: Field[float] = Field(arguments.number, 1.0)

    sheen: Field[Rgba] = Field(parse_color, 0.0)
    sheen_texture: Field[Texture | None] = _texture()
    sheen_roughness: Field[float] = Field(between(0, 1), 0.0)
    sheen_roughness_texture: Field[Texture | None] = _data_texture()  # alpha

    transmission: Field[float] = Field(between(0, 1), 0.0)
    transmission_texture: Field[Texture | None] = _data_texture()  # red
    thin_walled: Field[bool] = Field(arguments.flag, False)  # a sheet, which bends no rays, and not a solid's outside

    # The inside of solid glass. White light has `attenuation_color` once it has gone `attenuation_distance`.
    thickness: Field[float | None] = Field(optional(between(0, LARGEST)))  # in the mesh's units; None measures it
    thickness_texture: Field[Texture | None] = _data_texture()  # green
    attenuation_color: Field[Rgba] = Field(parse_color, 1.0)
    attenuation_distance: Field[float | None] = Field(optional(arguments.positive))  # None: nothing is absorbed
    dispersion: Field[float] = Field(between(0, LARGEST), 0.0)  # 20 over the Abbe number

    # Brushing, which stretches highlights along the tangent, turned counter-clockwise by some degrees.
    anisotropy_strength: Field[float] = Field(between(0, 1), 0.0)
    anisotropy_rotation: Field[float] = Field(arguments.number, 0.0)
    anisotropy_texture: Field[Texture | None] = _data_texture()  # red and green are a direction, and blue a strength

    # A thin film, in nanometres. It has the maximum thickness, unless a map chooses between the two.
    iridescence: Field[float] = Field(between(0, 1), 0.0)
    iridescence_texture: Field[Texture | None] = _data_texture()  # red
    iridescence_ior: Field[float] = Field(between(1, LARGEST), 1.3)
    iridescence_thickness_minimum: Field[float] = Field(between(0, LARGEST), 100.0)
    iridescence_thickness_maximum: Field[float] = Field(between(0, LARGEST), 400.0)
    iridescence_thickness_texture: Field[Texture | None] = _data_texture()  # green

    # The colour and the exponent of Phong's highlight. None: made to resemble `metallic` and `roughness`.
    specular: Field[Rgba | None] = Field(optional(parse_color))
    shininess: Field[float | None] = Field(optional(between(0, 1e5)))

    # In pixels. Points of no given size grow as a cloud gets sparser.
    line_width: Field[float] = Field(check_width, 1.5)
    point_size: Field[float | None] = Field(optional(check_width))
    # In the mesh's units, so that points grow as they come near. `point_size` is then their least.
    point_extent: Field[float | None] = Field(optional(arguments.positive))

    def pbr_roughness(self) -> float:
        """`roughness`; or, without one, whatever leaves a map as it is or resembles the Phong settings."""
        if self.roughness is not None:
            return self.roughness
        if self.metallic_roughness_texture is not None:
            return 1.0
        if self.specular is not None and not any(self.specular[:3]):
            return MATTE_ROUGHNESS
        if self.shininess is None:
            return DEFAULT_ROUGHNESS
        # A GGX lobe of roughness r is as wide as a Phong lobe of exponent 1 / (2 r^4).
        return math.sqrt(math.sqrt(1 / max(2 * self.shininess, 1)))

    def __repr__(self) -> str:
        plain = vars(PLAIN)
        return f"Material({', '.join(f'{k}={v!r}' for k, v in vars(self).items() if v != plain[k])})"


def tinted(materials: tuple[Material, ...], tint: ArrayLike) -> tuple[Material, ...]:
    """Copies that look as these do on an instance of some sRGB colour."""
    copies = tuple(map(copy.copy, materials))
    for each in copies:
        pair = np.array([each.color or (1, 1, 1, 1), tint])
        each.color = (*srgb_from_linear(linear_from_srgb(pair[:, :3]).prod(axis=0)).clip(0, 1), pair[:, 3].prod())
    return copies


Material.__init__ = suggests_keywords(Material.__init__)  # type: ignore[method-assign]
PLAIN = Material()  # to copy and to compare with, never to edit
