"""A USD stage as a scene."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from softcg import arguments
from softcg.errors import Error
from softcg.extras import import_extra
from softcg.formats import isolation
from softcg.formats.gltf.nodes import LONGER_SIDE
from softcg.formats.model_file import ModelFile, note, note_lookup, note_unread
from softcg.formats.salvage import blaming, leaving_out, note_fault, salvaging
from softcg.formats.usd.materials import UsdMaterials
from softcg.formats.usd.meshes import UsdMesh, choose_levels, mesh_of
from softcg.formats.usd.records import Asset, Gprim, Lamp, Lens, Prim, Stage
from softcg.geometry.space import Space
from softcg.geometry.transforms import scaling
from softcg.images.colors import srgb_from_linear
from softcg.images.radiance import radiance_pixels
from softcg.scene.camera import Camera
from softcg.scene.clips import Track
from softcg.scene.deformation import Skin
from softcg.scene.environment import Environment
from softcg.scene.lights import DirectionalLight, Light, PointLight, SpotLight
from softcg.scene.material import Material
from softcg.scene.node import Node
from softcg.scene.rig import Mount
from softcg.scene.scene import Scene


@salvaging
def read(file: ModelFile) -> Scene:
    import_extra("pxr", "usd", "Reading USD files")  # only the empty package; its libraries stay out of this process
    request = partial(_in_child, file.folder / file.path.name, file.asset_folder)
    stage, _ = isolation.convert(file, "USD", request, file.read_bytes())
    for path in stage.references.found:
        file.images.add_file(note(path))
    for place, found in stage.references.lookups.items():
        note_lookup(place, found)
    for path in stage.references.unread:
        note_unread(path)
    for problem, remedy in stage.faults:
        note_fault(file.error(problem), remedy)
    return _Builder(file, stage).scene


def _in_child(path: Path, root: Path, copy: Path) -> Stage:
    os.environ.update(
        PXR_WORK_THREAD_LIMIT="1",  # each thread would count against the limit on memory
        USD_SHADE_MATERIAL_BINDING_API_CHECK="allowMissingAPI",  # as in files from before 2022
        TMPDIR=str(copy.parent.resolve()),  # where USD leaves the report of a crash
    )
    sys.setrecursionlimit(4000)  # so that the limit on nesting is met first
    from softcg.formats.usd.stage import read_stage

    return read_stage(ModelFile(path, root), copy)


class _Builder:
    def __init__(self, file: ModelFile, stage: Stage) -> None:
        self.scene = Scene()
        self._file, self._materials = file, UsdMaterials(file)
        gprims = dict.fromkeys(prim.content for prim in stage.prims if isinstance(prim.content, Gprim))
        self._levels = choose_levels(file, gprims)
        self._models: dict[Gprim, tuple[UsdMesh, list[Material]]] = {}
        self._has_dome = False
        self._nodes: dict[Prim | None, Node | None] = {None: None}
        if stage.metres not in (None, 1):
            self._nodes[None] = self.scene.add(transform=scaling(stage.metres))
        tracks = []
        for prim in stage.prims:
            with leaving_out("it"), blaming(lambda message, name=prim.name: file.error(f"{name} {message}")):  # type: ignore[misc]
                self._add(prim)
                node = self._nodes[prim]
                assert node is not None
                tracks += [Track(node, *keys, "step" if keys.channel == "visible" else "linear") for keys in prim.keys]
            if prim not in self._nodes:
                self._nodes[prim] = self.scene.add(None, None, prim.transform, prim.name, self._nodes[prim.parent])
        for prim in stage.prims:
            self._add_skin(prim)
        if tracks:
            self.scene.add_clip(tracks)
        self.scene.space = Space("z" if stage.up == "z" else "y", "m" if stage.metres else None, is_nominal=True)

    def _add(self, prim: Prim) -> None:
        content, parent = prim.content, self._nodes[prim.parent]
        if isinstance(content, Gprim):
            if content not in self._models:
                model = mesh_of(self._file, content, self._levels.get(content, 0))
                self._models[content] = model, self._materials.of(content)
            model, materials = self._models[content]
            if prim.instances is None:
                node = self.scene.add(model.mesh, materials, prim.transform, prim.name, parent)
                if model.morph_targets is not None:
                    node.morph_targets = model.morph_targets
                    node.weights = np.zeros(len(model.morph_targets)) if prim.weights is None else prim.weights
            else:
                tints = (
                    None if prim.tints is None else srgb_from_linear(np.nan_to_num(prim.tints).clip(0, 1)).clip(0, 1)
                )
                node = self.scene.add_instances(
                    model.mesh, prim.instances, materials, tints, name=prim.name, parent=parent
                )
        else:
            light = _light(content) if isinstance(content, Lamp) and content.kind != "dome" else None
            node = self.scene.add(light, None, prim.transform, prim.name, parent)
        self._nodes[prim], node.visible = node, prim.visible
        if isinstance(content, Lens):
            self.scene.tree.rig.mounts.append(Mount(node.id, _camera(content), None))
        elif isinstance(content, Lamp) and content.kind == "dome":
            self._add_dome(prim.name, content)

    def _add_skin(self, prim: Prim) -> None:
        node, model = self._nodes[prim], self._models.get(prim.content) if isinstance(prim.content, Gprim) else None
        if prim.joints and node is not None and model and model[0].influences and prim.joint_from_model is not None:
            joints = [joint for each in prim.joints if (joint := self._nodes.get(each)) is not None]
            with leaving_out("its skin"), blaming(lambda message: self._file.error(f"{prim.name} {message}")):
                node.skin = Skin(joints, prim.joint_from_model, *model[0].influences)

    def _add_dome(self, name: str, dome: Lamp) -> None:
        if self._has_dome:
            note_fault(self._file.error(f"{name} is a second dome light"), "it is left out")
        elif (radiance := np.ones((4, 8, 3)) if dome.image is None else self._panorama(dome.image)) is not None:
            strength = dome.color.max()
            self.scene.environment = Environment(radiance * (dome.color / (strength or 1)), strength, dome.rotation)
            self._has_dome = True

    def _panorama(self, asset: Asset) -> np.ndarray | None:
        try:
            if asset.data is not None:
                with tempfile.TemporaryDirectory(prefix="softcg-") as folder:
                    suffix = next((each for each in (".hdr", ".exr") if asset.reference.lower().endswith(each)), "")
                    (copy := Path(folder, "panorama" + suffix)).write_bytes(asset.data)
                    return radiance_pixels("the panorama", copy)
            if path := self._file.find_asset(asset.reference, asset.beside):
                return radiance_pixels("the panorama", path)
            self._file.warn_missing("panorama", asset.reference)
        except Error as error:
            self._file.warn(f"the panorama '{asset.reference}' is left out: {error}")
        return None


def _light(lamp: Lamp) -> Light:
    intensity = float(lamp.color.max())
    color = srgb_from_linear(lamp.color / (intensity or 1)).clip(0, 1)
    light: DirectionalLight | PointLight
    if lamp.kind == "distant":
        light = DirectionalLight(color=color, intensity=intensity, softness=min(lamp.softness, 20))
    elif lamp.kind == "spot":
        light = SpotLight(color=color, intensity=intensity, inner_angle=lamp.cone[0], outer_angle=lamp.cone[1])
    else:
        light = PointLight(color=color, intensity=intensity)
    light.casts_shadows = lamp.casts_shadows
    return light


def _camera(lens: Lens) -> Camera:
    width, height = (arguments.positive("its aperture", each) for each in lens.aperture)
    across, down = (max(round(LONGER_SIDE * each / max(width, height)), 1) for each in (width, height))
    near, far = lens.clipping
    return Camera.from_blender(
        np.eye(4),
        (across, down),
        1.0 if lens.focal_length is None else lens.focal_length,
        sensor_width=width,
        sensor_fit="HORIZONTAL",
        shift_x=lens.offset[0] / width,
        shift_y=lens.offset[1] / width,
        ortho_scale=width if lens.focal_length is None else None,
        near=near if near > 0 else None,
        far=far if far < np.inf else None,
    )
