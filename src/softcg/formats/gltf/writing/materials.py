"""Materials as glTF's metallic-roughness model and its extensions, with their images, samplers and transforms."""

import math

import numpy as np

from softcg.formats import submeshes
from softcg.formats.export import texture_png
from softcg.formats.gltf.own_extras import MATERIAL_FIELDS, as_extras
from softcg.formats.gltf.writing.document import GlbBuilder, Json, named
from softcg.formats.submeshes import Submesh
from softcg.images.colors import linear_color
from softcg.scene.material import Material
from softcg.scene.texture import Texture

_WRAPS = {"repeat": 10497, "clamp": 33071, "mirror": 33648}
_FILTERS = {"nearest": 9728, "bilinear": 9729, "trilinear": 9987}


class TextureWriter:
    def __init__(self, document: GlbBuilder) -> None:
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


_DEFAULTS = vars(Material())
_FLAT_NORMALS = Texture([[(0.5, 0.5, 1.0)]])


class MaterialWriter:
    def __init__(self, document: GlbBuilder) -> None:
        self._document = document
        self._textures = TextureWriter(document)
        self._indices: dict[tuple[Material, Submesh], int] = {}

    def index(self, material: Material, part: Submesh) -> int:
        if (material, part) not in self._indices:
            self._indices[material, part] = self._document.share("materials", self._entry(material, part))
        return self._indices[material, part]

    def _entry(self, material: Material, part: Submesh) -> Json:
        mode = submeshes.alpha_mode(material, part)
        glow = submeshes.glow(material, has_its_map=submeshes.usable(material.emissive_texture, part) is not None)
        entry = _given(
            pbrMetallicRoughness=_given(
                baseColorFactor=linear_color(submeshes.base_color(material, part)),
                baseColorTexture=self._info(material.texture, part),
                metallicFactor=material.metallic,
                roughnessFactor=material.pbr_roughness(),
                metallicRoughnessTexture=self._info(material.metallic_roughness_texture, part),
            ),
            normalTexture=self._normal_info(material, part),
            occlusionTexture=self._info(material.occlusion_texture, part, strength=material.occlusion_strength),
            emissiveFactor=linear_color(glow)[:3],
            emissiveTexture=self._info(material.emissive_texture, part),
            alphaMode=mode.upper(),
            alphaCutoff=material.alpha_cutoff if mode == "mask" else None,
            doubleSided=material.double_sided,
        )
        if material.unlit:
            self._document.extend(entry, "KHR_materials_unlit", {})
        for name, extension in self._extensions(material, part).items():
            if extension:
                self._document.extend(entry, f"KHR_materials_{name}", extension)
        own = _given(**{name: _unless(getattr(material, name), _DEFAULTS[name]) for name in MATERIAL_FIELDS})
        return named(material.name) | entry | as_extras(own)

    def _extensions(self, material: Material, part: Submesh) -> dict[str, Json]:
        """An extension that has nothing but defaults is empty."""
        ior = material.ior
        if 0 < ior < 1:
            self._document.export.lose("an ior below 1")
            ior = 1.0
        return {
            "emissive_strength": _given(emissiveStrength=_unless(material.emissive_strength, 1)),
            "ior": _given(ior=_unless(ior, 1.5)),
            "specular": _given(
                specularFactor=_unless(material.specular_strength, 1),
                specularTexture=self._info(material.specular_strength_texture, part),
                specularColorFactor=_unless(material.specular_tint, (1, 1, 1)),
                specularColorTexture=self._info(material.specular_tint_texture, part),
            ),
            "clearcoat": _given(
                clearcoatFactor=_unless(material.clearcoat, 0),
                clearcoatTexture=self._info(material.clearcoat_texture, part),
                clearcoatRoughnessFactor=_unless(material.clearcoat_roughness, 0),
                clearcoatRoughnessTexture=self._info(material.clearcoat_roughness_texture, part),
                clearcoatNormalTexture=self._info(
                    material.clearcoat_normal_texture, part, scale=material.clearcoat_normal_scale
                ),
            ),
            "sheen": _given(
                sheenColorFactor=_unless(linear_color(material.sheen)[:3], (0, 0, 0)),
                sheenColorTexture=self._info(material.sheen_texture, part),
                sheenRoughnessFactor=_unless(material.sheen_roughness, 0),
                sheenRoughnessTexture=self._info(material.sheen_roughness_texture, part),
            ),
            "transmission": _given(
                transmissionFactor=_unless(material.transmission, 0),
                transmissionTexture=self._info(material.transmission_texture, part),
            ),
            "volume": self._volume(material, part),
            "dispersion": _given(dispersion=_unless(material.dispersion, 0)),
            "anisotropy": _given(
                anisotropyStrength=_unless(material.anisotropy_strength, 0),
                anisotropyRotation=_unless(math.radians(material.anisotropy_rotation), 0),
                anisotropyTexture=self._info(material.anisotropy_texture, part),
            ),
            "iridescence": _given(
                iridescenceFactor=_unless(material.iridescence, 0),
                iridescenceTexture=self._info(material.iridescence_texture, part),
                iridescenceIor=_unless(material.iridescence_ior, 1.3),
                iridescenceThicknessMinimum=_unless(material.iridescence_thickness_minimum, 100),
                iridescenceThicknessMaximum=_unless(material.iridescence_thickness_maximum, 400),
                iridescenceThicknessTexture=self._info(material.iridescence_thickness_texture, part),
            ),
        }

    def _volume(self, material: Material, part: Submesh) -> Json:
        """Only a thickness above 0 makes a solid, so one that was left to be measured is that of the mesh's box."""
        thickness = material.thickness
        if thickness is None and material.transmission:
            sides = np.ptp(part.mesh.bounds, axis=0)
            thickness = float(max(sides.min(), sides.max() * 1e-6))
        return _given(
            thicknessFactor=None if material.thin_walled else _unless(thickness, 0),
            thicknessTexture=self._info(material.thickness_texture, part),
            attenuationColor=_unless(linear_color(material.attenuation_color)[:3], (1, 1, 1)),
            attenuationDistance=material.attenuation_distance,
        )

    def _normal_info(self, material: Material, part: Submesh) -> Json | None:
        info = self._info(material.normal_texture, part, scale=material.normal_scale)
        turned = material.clearcoat_normal_texture or material.anisotropy_texture
        needs_tangents = (turned or material.anisotropy_strength) and part.mesh.tangents is None
        if info is None and needs_tangents:  # glTF derives them only for this map
            return self._info(Texture(_FLAT_NORMALS, uv_set=turned.uv_set if turned else 0), part, scale=0)
        return info

    def _info(self, texture: Texture | None, part: Submesh, **factors: float) -> Json | None:
        texture = submeshes.usable(texture, part)
        return None if texture is None else self._textures.info(texture) | factors


def _given(**properties: object) -> Json:
    return {name: value for name, value in properties.items() if value is not None}


def _unless(value: object, default: object) -> object:
    return None if value == default else value
