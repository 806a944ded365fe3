"""Textures as glTF's images, samplers and texture transforms."""

import math

import numpy as np

from softcg.formats.export import texture_png
from softcg.formats.gltf.writing.document import Document, Json
from softcg.scene.texture import Texture

_WRAPS = {"repeat": 10497, "clamp": 33071, "mirror": 33648}
_FILTERS = {"nearest": 9728, "bilinear": 9729, "trilinear": 9987}


class Textures:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._images: dict[int, int] = {}  # by the identity of the pixels, which textures share

    def info(self, texture: Texture) -> Json:
        """A textureInfo object."""
        sampler = {
            "magFilter": _FILTERS[texture.magnify],
            "minFilter": _FILTERS[texture.filter],
            "wrapS": _WRAPS[texture.wrap[0]],
            "wrapT": _WRAPS[texture.wrap[1]],
        }
        entry = {"source": self._image(texture), "sampler": self._document.share("samplers", sampler)}
        info = {"index": self._document.share("textures", entry), "texCoord": texture.uv_set}
        if not np.array_equal(texture.transform, np.eye(2, 3)):
            self._document.extend(info, "KHR_texture_transform", self._transform(texture))
        return info

    def _image(self, texture: Texture) -> int:
        if id(texture.image) not in self._images:
            entry = {"bufferView": self._document.add_view(texture_png(texture.image)), "mimeType": "image/png"}
            self._images[id(texture.image)] = self._document.add("images", entry)
        return self._images[id(texture.image)]

    def _transform(self, texture: Texture) -> Json:
        """Scale, then turn, then move: the columns are (cos, -sin) * scale_u and (sin, cos) * scale_v."""
        (a, b, offset_u), (c, d, offset_v) = texture.transform.tolist()
        angle = math.atan2(-c, a) if a or c else math.atan2(b, d)
        sine, cosine = math.sin(angle), math.cos(angle)
        if abs(b * cosine - d * sine) > 1e-6 * math.hypot(b, d):
            self._document.export.lose("the shear of texture transforms")
        return {"offset": [offset_u, offset_v], "rotation": angle, "scale": [math.hypot(a, c), b * sine + d * cosine]}
