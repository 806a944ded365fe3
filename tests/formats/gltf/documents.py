"""Small glTF files, written piece by piece."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

from softcg.formats.loading import load

TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
UVS = [[0, 0], [1, 0], [0, 1]]
# Red and green on top; blue, and a yellow that is fully clear, below.
PIXELS = np.array([[[255, 0, 0, 255], [0, 255, 0, 255]], [[0, 0, 255, 255], [255, 255, 0, 0]]], np.uint8)

COMPONENT_TYPES = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


def image_bytes(pixels=PIXELS, format="PNG"):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, format, lossless=True)
    return stream.getvalue()


def data_uri(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


def glb(*chunks):
    body = b"".join(struct.pack("<I4s", len(data), kind) + data for kind, data in chunks)
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


class Document:
    """Each method that adds an entry returns its index."""

    def __init__(self, folder):
        self.folder = folder
        self.json = {"asset": {"version": "2.0"}}
        self.binary = b""

    def add(self, table, **fields):
        self.json.setdefault(table, []).append(fields)
        return len(self.json[table]) - 1

    def view(self, data, **fields):
        index = self.add("bufferViews", buffer=0, byteOffset=len(self.binary), byteLength=len(data), **fields)
        self.binary += data + bytes(-len(data) % 4)
        return index

    def accessor(self, values, dtype="f4", **fields):
        rows = np.array(values, "<" + dtype).reshape(len(values), -1)
        layout = {"componentType": COMPONENT_TYPES[dtype], "type": TYPES[rows.shape[1]], "count": len(rows)}
        return self.add("accessors", bufferView=self.view(rows.tobytes()), **layout, **fields)

    def primitive(self, **given):
        """Upper-case names are attributes. Lists become accessors, and there is a triangle by default."""
        primitive = {"attributes": {}}
        for key, value in ({"POSITION": TRIANGLE} | given).items():
            if not isinstance(value, int | dict) and key != "targets":
                value = self.accessor(value, "u2" if key == "indices" else "f4")
            (primitive["attributes"] if key.isupper() else primitive)[key] = value
        return primitive

    def mesh(self, *primitives):
        return self.add("meshes", primitives=list(primitives) or [self.primitive()])

    def show(self, **primitive):
        """A node with a mesh of one primitive."""
        return self.add("nodes", mesh=self.mesh(self.primitive(**primitive)))

    def texture(self, image=None, **fields):
        image = image or {"bufferView": self.view(image_bytes()), "mimeType": "image/png"}
        return self.add("textures", source=self.add("images", **image), **fields)

    def textured_material(self, texture, alpha_mode="OPAQUE", **info):
        pbr = {"baseColorTexture": {"index": texture, **info}}
        return self.add("materials", pbrMetallicRoughness=pbr, alphaMode=alpha_mode)

    def gltf_json(self, uri=None):
        return {"buffers": [{"byteLength": len(self.binary), "uri": uri or data_uri(self.binary)}]} | self.json

    def glb_chunks(self):
        text = json.dumps({"buffers": [{"byteLength": len(self.binary)}]} | self.json).encode()
        return (b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", self.binary)

    def load_bytes(self, data, name="model.glb", **choices):
        (self.folder / name).write_bytes(data)
        return load(self.folder / name, **choices)

    def load_gltf(self, uri=None):
        return self.load_bytes(json.dumps(self.gltf_json(uri), ensure_ascii=False).encode(), "model.gltf")

    def load(self, **choices):
        return self.load_bytes(glb(*self.glb_chunks()), **choices)
