"""Images, and a material's reference to one: its sampler, coordinate set and transform. A lost image is a warning."""

import math
from contextlib import suppress
from pathlib import Path

from softcg.errors import FormatError, MissingExtraError, holding_warnings, warn
from softcg.formats.gltf.buffers import Buffers, embedded_bytes, file_reference, is_embedded
from softcg.formats.gltf.json_object import JsonObject
from softcg.formats.gltf.ktx2 import Ktx2Codec, import_transcoder, is_ktx2
from softcg.formats.salvage import attempt
from softcg.geometry.portable import sin_cos
from softcg.processes import cached_property
from softcg.scene.texture import Filter, Magnify, Texture, Wrap

BASISU = "KHR_texture_basisu"


class Images:
    """Decodes each image once. It comes as a Texture, whose pixels other Textures can share."""

    def __init__(self, buffers: Buffers, root: JsonObject) -> None:
        self._buffers = buffers
        self._root = root
        self._images: dict[JsonObject, Texture | None] = {}
        self._by_source: dict[Path | memoryview, Texture] = {}  # exporters often list an image twice

    def read(self, image: JsonObject, has_fallback: bool = False) -> Texture | None:
        if image not in self._images:
            self._images[image] = self._read(image, has_fallback)
        return self._images[image]

    def decode_ahead(self) -> None:
        self._root.file.images.decode_ahead(self._sources())

    @cached_property
    def without_ktx2(self) -> MissingExtraError | None:
        """Why KTX2 images cannot be read, if so."""
        try:
            import_transcoder()
        except MissingExtraError as error:
            return error
        return None

    @cached_property
    def _ktx2(self) -> Ktx2Codec | None:
        if self.without_ktx2:
            self._root.file.warn(f"its KTX2 textures are left out. {self.without_ktx2}")
            return None
        return Ktx2Codec(self._root.file, self._sources())

    def _sources(self) -> list[Path | memoryview]:
        root = self._root
        sources: list[Path | memoryview | None] = []
        for image in root.sound_children("images"):
            with holding_warnings(), suppress(FormatError):  # `read` says what there is to say
                if view := image.follow_optional("bufferView", "bufferViews"):
                    sources.append(self._buffers.view(view))
                elif (data := embedded_bytes(image)) is not None:
                    sources.append(memoryview(data))
                else:
                    sources.append(root.file.peek(file_reference(image)))
        return list(filter(None, sources))

    def _read(self, image: JsonObject, has_fallback: bool) -> Texture | None:
        view = image.follow_optional("bufferView", "bufferViews")
        stored = self._buffers.view(view) if view else None
        if stored is None:
            image.text("uri")
        label = f"{image.file.path}: {image.place}" + (f" '{image.name}'" if image.name else "")
        try:
            source = _locate(image) if stored is None else stored
            if source is None or source in self._by_source:
                return None if source is None else self._by_source[source]
            if (is_basis := is_ktx2(source)) and self._ktx2 is None:
                return None
            name = str(source) if isinstance(source, Path) else label
            texture = image.file.images.decode(name, source, self._ktx2 if is_basis else None)
        except FormatError as error:
            warn(f"{error}; {'its fallback is used' if has_fallback else 'the texture is left out'}")
            return None
        self._by_source[source] = texture
        return texture


def note_image_files(root: JsonObject) -> None:
    """Those of other scenes and variants too."""
    for image in root.sound_children("images"):
        with suppress(FormatError):  # which matters only if the image is drawn
            if not is_embedded(image):
                root.file.mention(file_reference(image))


def _locate(image: JsonObject) -> Path | memoryview | None:
    if (data := embedded_bytes(image)) is not None:
        return memoryview(data)
    reference = file_reference(image)
    path = image.file.find_asset(reference)
    if path is None:
        image.file.warn_missing("image", reference)
    return path


UvSets = tuple[int, int]  # the n of the TEXCOORD_n that becomes a mesh's uvs, and of its uvs2

_NEAREST, _LINEAR, _REPEAT = 9728, 9729, 10497
_MIPMAPPED = range(9984, 9988)

_WRAPS: dict[int, Wrap] = {_REPEAT: "repeat", 33071: "clamp", 33648: "mirror"}
_MAGNIFY: dict[int, Magnify] = {_NEAREST: "nearest", _LINEAR: "bilinear"}
_MINIFY: dict[int, Filter] = {**_MAGNIFY, **dict.fromkeys(_MIPMAPPED, "trilinear")}


class GltfTextures:
    """References that mean the same give the same Texture."""

    def __init__(self, images: Images) -> None:
        self._images = images
        self._textures: dict[object, Texture] = {}

    def read(self, info: JsonObject, uv_sets: UvSets) -> Texture | None:
        """The texture that a textureInfo object means, or None after a warning."""
        texture = info.follow("index", "textures")
        image = self._image_of(texture)
        if image is None:
            return None
        sampler = (
            attempt("it", texture.follow_optional, "sampler", "samplers") or JsonObject(texture.file, {})
        ).lenient()
        transform, uv_set = image_from_uv(info), uv_sets.index(coordinate_set(info))
        key = (image, sampler, transform, uv_set)
        if key not in self._textures:
            self._textures[key] = Texture(
                image,
                wrap=(sampler.choice("wrapS", _WRAPS, _REPEAT), sampler.choice("wrapT", _WRAPS, _REPEAT)),
                filter=sampler.choice("minFilter", _MINIFY, _MIPMAPPED[-1]),
                magnify=sampler.choice("magFilter", _MAGNIFY, _LINEAR),
                transform=transform,
                uv_set=uv_set,
            )
        return self._textures[key]

    def _image_of(self, texture: JsonObject) -> Texture | None:
        """The ordinary image is the fallback for a KTX2 one."""
        ordinary = (texture.extension("EXT_texture_webp") or texture).follow_optional("source", "images")
        basis = attempt("it", texture.child("extensions").child(BASISU).follow_optional, "source", "images")
        is_passed_over = ordinary and basis and self._images.without_ktx2
        if basis and not is_passed_over and (image := self._images.read(basis, has_fallback=bool(ordinary))):
            return image
        if not (basis or ordinary):
            texture.warn("has no image that softcg can read, and is left out")
        return self._images.read(ordinary) if ordinary else None


def coordinate_set(info: JsonObject) -> int:
    """The n of the TEXCOORD_n that a textureInfo reads."""
    return _transform(info).integer("texCoord", info.integer("texCoord", 0))


def assign_uv_sets(wanted: list[int]) -> UvSets:
    """Room for the first two sets that are wanted. Sets 0 and 1 keep their places unless another needs it."""
    kept = list(dict.fromkeys(wanted))[:2]
    others = sorted(set(kept) - {0, 1}, reverse=True)
    first, second = (own if own in kept or not others else others.pop() for own in (0, 1))
    return first, second


def _transform(info: JsonObject) -> JsonObject:
    return info.child("extensions").child("KHR_texture_transform")


def image_from_uv(info: JsonObject) -> tuple[tuple[float, ...], ...]:
    """Scale, then turn, then move. The turn is counter-clockwise as the image is seen, with v down."""
    transform = _transform(info)
    scale_u, scale_v = transform.numbers("scale", (1, 1))
    sine, cosine = sin_cos(math.degrees(transform.number("rotation", 0)))
    offset_u, offset_v = transform.numbers("offset", (0, 0))
    return (cosine * scale_u, sine * scale_v, offset_u), (-sine * scale_u, cosine * scale_v, offset_v)
