"""Colours and textures, as the formats that predate glTF write them."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg.errors import Error
from softcg.formats.model_file import ModelFile
from softcg.geometry.vectors import FloatArray
from softcg.images import channels
from softcg.images.reading import Pixels
from softcg.scene.texture import Texture

# For the faces that have no colour, where others have one.
UNPAINTED_GREY = 0.8


def color_fractions(channels: NDArray[Any], full: float | None = None) -> NDArray[np.float32]:
    """(n, 4) colours from 0 to 1, out of three or four channels in which NaN means "not given".

    full: the value of a full channel. Without it, the values show whether that is 1 or 255.
    """
    colors = np.ones((len(channels), 4), np.float32)
    colors[:, : channels.shape[1]] = channels
    rgb, alpha = colors[:, :3], colors[:, 3]
    rgb /= full or _full_value(rgb)
    if channels.shape[1] == 4:
        alpha /= full or _full_value(alpha)
    rgb[np.isnan(rgb)] = UNPAINTED_GREY
    alpha[np.isnan(alpha)] = 1
    if not alpha.any():  # scanners leave the channel at zero; nobody saves an invisible model
        alpha[:] = 1
    return np.clip(colors, 0, 1, out=colors)


def _full_value(values: NDArray[np.float32]) -> int:
    return 255 if (values >= 2).any() else 1  # fractions that were computed can overshoot 1 a little


def top_left_uvs(uvs: NDArray[Any]) -> NDArray[np.float32]:
    """Texture coordinates whose origin was the bottom left."""
    return np.column_stack([uvs[:, 0], 1.0 - uvs[:, 1]]).astype(np.float32)


def top_left_transform(rows: ArrayLike) -> FloatArray:
    """A 2x3 transform of such coordinates, as one of those that `top_left_uvs` gives."""
    (a, b, x), (c, d, y) = np.asarray(rows, np.float64)
    return np.array([(a, 0 - b, b + x), (0 - c, d, 1 - d - y)])  # "0 -" leaves no -0.0 to be saved


class TextureFiles:
    """The images that one model refers to. Each is read, or warned about, only once."""

    def __init__(self, file: ModelFile) -> None:
        self._file = file
        self._textures: dict[Path | str | bytes, Texture | None] = {}

    def get(self, reference: str, beside: Path | None = None) -> Texture | None:
        return self.at(reference, self._file.find_asset(reference, beside))

    def at(self, reference: str, path: Path | None) -> Texture | None:
        """The same, for a reader that has looked for the file itself."""
        key = path or reference
        if key not in self._textures:
            self._textures[key] = self._read(reference, path)
        return self._textures[key]

    def embedded(self, reference: str, data: bytes) -> Texture | None:
        """An image in the model's own file or archive."""
        if data not in self._textures:
            self._textures[data] = self._read(reference, data)
        return self._textures[data]

    def _read(self, reference: str, source: Path | bytes | None) -> Texture | None:
        if source is None:
            self._file.warn_missing("texture", reference)
            return None
        name = str(source) if isinstance(source, Path) else "the embedded image"
        try:
            texture = self._file.images.decode(name, source)
        except Error as error:
            self._file.warn(f"the texture '{reference}' is left out: {error}")
            return None
        # Many BMP and TGA writers leave the fourth channel at zero; nobody saves an invisible image.
        if texture.image[..., 3].any():
            return texture
        return self._file.images.derive([texture], lambda: texture.image[..., :3])


# DAE, FBX and 3DS have an image for each quantity, where a Material packs several in one.


class PackedMaps:
    """An image that is made from others is made once, however many materials use it."""

    def __init__(self, file: ModelFile) -> None:
        self._file = file
        self._made: dict[Hashable, tuple[Texture, list[Texture]]] = {}  # with its sources, whose ids are in its key

    def with_opacity(
        self, color: Texture | None, mask: Texture, index: int | None, factor: float = 1, clear: bool = False
    ) -> Texture:
        """The colour map, or white. Its alpha is a channel of the mask, or its grey level, times `factor`.

        clear: the product says how transparent the surface is, not how opaque.
        """
        if color and not (np.array_equal(color.transform, mask.transform) and color.uv_set == mask.uv_set):
            self._file.warn("an opacity map is placed as its material's colour map is, and its own place is left out")

        def make() -> Pixels:
            levels = channels.channel(mask.image, index)
            rgb = [None if color is None else color.image[..., each] for each in range(3)]
            return channels.pack([*rgb, _scaled(levels, factor, clear)])

        return self._once(("opacity", index, factor, clear), [color, mask], make)

    def metallic_roughness(self, metal: Texture | None, rough: Texture | None) -> Texture:
        def make() -> Pixels:
            green = None if rough is None else channels.channel(rough.image, None)
            return channels.pack([None, green, None if metal is None else channels.channel(metal.image, None), None])

        return self._once("metal", [metal, rough], make)

    def as_alpha(self, levels: Texture) -> Texture:
        """A grey image, for a field of which only the alpha is read."""
        return self.with_opacity(None, levels, None)

    def inverted(self, gloss: Texture | None) -> Texture | None:
        """A map of glossiness as one of roughness."""
        return gloss and self._once("inverted", [gloss], lambda: ~gloss.image[..., :3])

    def normals(self, bump: Texture | None) -> Texture | None:
        """A bump map is meant for heights, but many exporters put their normal maps there."""
        if bump is None or channels.looks_like_normals(bump.image):
            return bump
        repeats = bump.wrap[0] == "repeat"
        return self._once(repeats, [bump], lambda: channels.normal_map(channels.channel(bump.image, None), repeats))

    def _once(self, recipe: Hashable, sources: list[Texture | None], make: Callable[[], Pixels]) -> Texture:
        key, given = (recipe, *(each and id(each.image) for each in sources)), [each for each in sources if each]
        if key not in self._made:
            self._made[key] = self._file.images.derive(given, make), given
        like = given[0]
        return Texture(
            self._made[key][0],
            like.wrap,
            like.filter,
            magnify=like.magnify,
            transform=like.transform,
            uv_set=like.uv_set,
        )


def _scaled(levels: NDArray[Any], factor: float, inverted: bool) -> NDArray[Any]:
    full = np.iinfo(levels.dtype).max
    table = np.clip(np.rint(np.arange(full + 1) * factor), 0, full).astype(levels.dtype)
    return np.asarray((table.dtype.type(full) - table if inverted else table)[levels])
