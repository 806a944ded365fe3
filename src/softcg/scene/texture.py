"""An image, and how it is laid over a surface."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.images.reading import Pixels, upright_pixels
from softcg.keywords import suggests_keywords

Wrap = Literal["repeat", "clamp", "mirror"]
Filter = Literal["nearest", "bilinear", "trilinear"]
Magnify = Literal["nearest", "bilinear"]


class Texture(arguments.Frozen):
    """An image of any size, with its sampling rules. It cannot change.

    image: an array (uint8, uint16, or floats from 0 to 1), a Pillow image or a path. Row 0 is the top.
        An Exif orientation applies. So does a colour profile, except in maps of plain data, such as normals.
    wrap: what lies outside 0 to 1; one mode, or a pair for u and v.
    filter: "trilinear" blends mipmaps, so that far surfaces do not shimmer; the others read the image itself.
    magnify: the filter where a texel is larger than a pixel, if it differs: "nearest" keeps pixel art sharp.
    transform: a 2x3 matrix that takes the mesh's (u, v, 1) to the image's (u, v).
    uv_set: 0 reads the mesh's `uvs`, and 1 its `uvs2`.
    """

    _instead = "make a new Texture and assign it to the material"

    image: Pixels
    wrap: tuple[Wrap, Wrap]
    filter: Filter
    magnify: Magnify
    transform: NDArray[np.float64]
    uv_set: int
    original: "Texture | None"  # the one whose image this shares
    _unconverted: "Texture | None" = None  # the stored levels, where a colour profile has changed them

    @suggests_keywords
    def __init__(
        self,
        image: object,
        wrap: Wrap | tuple[Wrap, Wrap] = "repeat",
        filter: Filter = "trilinear",
        *,
        magnify: Magnify | None = None,
        transform: ArrayLike = ((1, 0, 0), (0, 1, 0)),
        uv_set: int = 0,
    ) -> None:
        modes = wrap if isinstance(wrap, tuple | list) else (wrap, wrap)
        if len(modes) != 2:
            raise ArgumentError(f"wrap must be one mode, or a pair for u and v, not {wrap!r}")
        filter = arguments.choice("filter", filter, get_args(Filter))
        if magnify is None:
            magnify = "nearest" if filter == "nearest" else "bilinear"
        self._set(
            wrap=tuple(arguments.choice("wrap", mode, get_args(Wrap)) for mode in modes),
            filter=filter,
            magnify=arguments.choice("magnify", magnify, get_args(Magnify)),
            transform=arguments.array("transform", transform, (2, 3)),
            uv_set=arguments.choice("uv_set", uv_set, (0, 1)),
            original=image.original or image if isinstance(image, Texture) else None,
        )
        if isinstance(image, Texture):
            self._set(image=image.image, _unconverted=image._unconverted)
        else:
            colors, levels = upright_pixels("texture", image)
            self._set(image=colors, _unconverted=None if levels is colors else Texture(levels))

    def _as_data(self) -> "Texture":
        """For a map whose levels are numbers, which a colour profile must not change."""
        if self._unconverted is None:
            return self
        return Texture(
            self._unconverted,
            self.wrap,
            self.filter,
            magnify=self.magnify,
            transform=self.transform,
            uv_set=self.uv_set,
        )

    def __repr__(self) -> str:
        return f"<Texture: {self.image.shape[1]}x{self.image.shape[0]}, {self.filter}>"
