"""Which extensions are read, which can be ignored, and what to say about the rest."""

import re

from softcg.formats.gltf.json_object import JsonObject
from softcg.formats.gltf.materials import MATERIAL_EXTENSIONS
from softcg.formats.salvage import attempt

VISIBILITY = "KHR_node_visibility"
SUPPORTED = MATERIAL_EXTENSIONS | frozenset(
    {
        "EXT_mesh_gpu_instancing",
        "EXT_meshopt_compression",
        "EXT_texture_webp",
        "KHR_animation_pointer",
        "KHR_draco_mesh_compression",
        "KHR_lights_punctual",
        "KHR_materials_variants",
        "KHR_meshopt_compression",
        "KHR_mesh_quantization",
        "KHR_texture_basisu",
        "KHR_texture_transform",
        VISIBILITY,
    }
)

# A file that does not require these holds the same picture in core glTF.
HARMLESS = frozenset(
    {
        "EXT_mesh_features",
        "EXT_structural_metadata",
        "EXT_texture_avif",
        "KHR_xmp",
        "KHR_xmp_json_ld",
        "MSFT_lod",
        "MSFT_texture_dds",
    }
)

# By their names, these refine the look, add behaviour or describe. Any other may change what the geometry's data means.
_KEEPS_THE_SHAPES = re.compile(
    r"_(materials?|textures?|lights?|techniques?|blend|animation|audio|physics|collision|implicit_shapes|interactivity"
    r"|node_(hover|select)ability|xmp|lod|(mesh|instance)_features|structural_metadata|packing|primitive_outline)(_|$)"
)


def check_extensions(root: JsonObject) -> None:
    required = set(root.texts("extensionsRequired")) - SUPPORTED
    if missing := {name for name in required if not _KEEPS_THE_SHAPES.search(name)}:
        raise root.error(f"requires {_listed(missing)}, which softcg cannot read; export it without that")
    if ignored := required | (set(attempt("it", root.texts, "extensionsUsed") or ()) - SUPPORTED - HARMLESS):
        root.warn(f"uses {_listed(ignored)}, which softcg ignores, so the picture may differ")


def _listed(names: set[str]) -> str:
    return f"the extension{'s' if len(names) > 1 else ''} {', '.join(sorted(names))}"
