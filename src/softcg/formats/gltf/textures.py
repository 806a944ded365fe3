"""A material's reference to a texture: its image, sampler, coordinate set and transform."""

import math

from softcg.formats.gltf.entry import Entry
from softcg.formats.gltf.images import Images
from softcg.geometry.portable import sin_cos
from softcg.scene.metallic_roughness import without_alpha
from softcg.scene.texture import Filter, Magnify, Texture, Wrap

_NEAREST, _LINEAR, _REPEAT = 9728, 9729, 10497
_MIPMAPPED = range(9984, 9988)

_WRAPS: dict[int, Wrap] = {_REPEAT: "repeat", 33071: "clamp", 33648: "mirror"}
_MAGNIFY: dict[int, Magnify] = {_NEAREST: "nearest", _LINEAR: "bilinear"}
_MINIFY: dict[int, Filter] = {**_MAGNIFY, **dict.fromkeys(_MIPMAPPED, "trilinear")}


class Textures:
    def __init__(self, images: Images) -> None:
        self._images = images
        self._opaque: dict[Texture, Texture] = {}

    def read(self, info: Entry, opaque: bool) -> Texture | None:
        """The texture that a textureInfo object means, or None after a warning."""
        texture = info.follow("index", "textures")
        source = (texture.extension("EXT_texture_webp") or texture).follow_optional("source", "images")
        if source is None:
            texture.warn("has no image that softcg can read, and is left out")
            return None
        image = self._images.read(source)
        if image is None:
            return None
        if opaque and image not in self._opaque:
            self._opaque[image] = without_alpha(image)
        sampler = texture.follow_optional("sampler", "samplers") or Entry(texture.file, {})
        return Texture(
            self._opaque[image] if opaque else image,
            wrap=(sampler.choice("wrapS", _WRAPS, _REPEAT), sampler.choice("wrapT", _WRAPS, _REPEAT)),
            filter=sampler.choice("minFilter", _MINIFY, _MIPMAPPED[-1]),
            magnify=sampler.choice("magFilter", _MAGNIFY, _LINEAR),
            transform=_image_from_uv(_transform(info)),
        )


def uv_attribute(info: Entry) -> str:
    """The name of the vertex attribute that holds a textureInfo's coordinates."""
    return f"TEXCOORD_{_transform(info).integer('texCoord', info.integer('texCoord', 0))}"


def _transform(info: Entry) -> Entry:
    return info.child("extensions").child("KHR_texture_transform")


def _image_from_uv(transform: Entry) -> list[list[float]]:
    """Scale, then turn, then move. The turn is counter-clockwise as the image is seen, with v down."""
    scale_u, scale_v = transform.numbers("scale", (1, 1))
    sine, cosine = sin_cos(math.degrees(transform.number("rotation", 0)))
    offset_u, offset_v = transform.numbers("offset", (0, 0))
    return [[cosine * scale_u, sine * scale_v, offset_u], [-sine * scale_u, cosine * scale_v, offset_v]]
