"""Which extensions are read, which can be ignored, and what to say about the rest."""

from softcg.formats.gltf.entry import Entry
from softcg.formats.gltf.material_fields import MATERIAL_EXTENSIONS

VOLUME = "KHR_materials_volume"
SUPPORTED = MATERIAL_EXTENSIONS | frozenset(
    {
        "EXT_mesh_gpu_instancing",
        "EXT_meshopt_compression",
        "EXT_texture_webp",
        "KHR_draco_mesh_compression",
        "KHR_lights_punctual",
        "KHR_materials_variants",
        "KHR_meshopt_compression",
        "KHR_mesh_quantization",
        "KHR_texture_transform",
    }
)

# A file that does not require these holds the same picture in core glTF.
HARMLESS = frozenset(
    {
        "EXT_mesh_features",
        "EXT_structural_metadata",
        "EXT_texture_avif",
        "KHR_texture_basisu",
        "KHR_xmp",
        "KHR_xmp_json_ld",
        "MSFT_lod",
        "MSFT_texture_dds",
    }
)


def check_extensions(root: Entry) -> None:
    if missing := set(root.texts("extensionsRequired")) - SUPPORTED:
        raise root.error(f"requires {_listed(missing)}, which softcg cannot read; export it without that")
    ignored = set(root.texts("extensionsUsed")) - SUPPORTED - HARMLESS
    if VOLUME in ignored and not any(map(_absorbs, root.children("materials"))):
        ignored.remove(VOLUME)
    if ignored:
        root.warn(f"uses {_listed(ignored)}, which softcg ignores, so the picture may differ")


def _absorbs(material: Entry) -> bool:
    """All that is read of a volume is that it has one."""
    volume = material.extension(VOLUME)
    return volume is not None and "attenuationDistance" in volume


def _listed(names: set[str]) -> str:
    return f"the extension{'s' if len(names) > 1 else ''} {', '.join(sorted(names))}"
