"""A USD stage as a scene."""

import math
import os
import sys
import tempfile
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import numpy as np

from softcg import arguments
from softcg.errors import Error
from softcg.extras import import_extra
from softcg.formats import isolation
from softcg.formats.gltf.nodes import LONGER_SIDE
from softcg.formats.model_file import ModelFile, note_all
from softcg.formats.rigging import turned
from softcg.formats.salvage import blaming, leaving_out, note_fault, raise_faults, salvaging
from softcg.formats.usd.materials import UsdMaterials
from softcg.formats.usd.meshes import UsdMesh, choose_levels, mesh_of
from softcg.formats.usd.records import Asset, Gprim, Lamp, Lens, Prim, Stage
from softcg.geometry.portable import sin_cos_each
from softcg.geometry.rows import dots
from softcg.geometry.space import Space
from softcg.geometry.transforms import scaling
from softcg.images.colors import srgb_from_linear
from softcg.images.radiance import radiance_pixels
from softcg.scene.camera import Camera
from softcg.scene.clips import Track
from softcg.scene.deformation import Skin
from softcg.scene.environment import Environment
from softcg.scene.lights import DirectionalLight, Light, PointLight, SpotLight
from softcg.scene.node import Node
from softcg.scene.posing import Pose
from softcg.scene.rig import Mount
from softcg.scene.scene import Scene

BRIGHTEST = 8  # beyond this much light, even a dark grey is white
_FAINT = 0.02  # lamps that add this share to a dome give no shading that can be seen
_PROBES = 16  # the light is measured at this many vertices of as many meshes


@salvaging
def read(file: ModelFile) -> Scene:
    import_extra("pxr", "usd", "Reading USD files")  # only the empty package; its libraries stay out of this process
    request = partial(_in_child, file.folder / file.path.name, file.asset_folder)
    stage, _ = isolation.convert(file, "USD", request, file.read_bytes())
    note_all(stage.references)
    for path in stage.references.found:
        file.images.add_file(path)
    for problem, remedy in stage.faults:
        note_fault(file.error(problem), remedy)
    if not any(isinstance(prim.content, Gprim) for prim in stage.prims):
        raise_faults()
        raise file.error("there is nothing to draw; if this is a part of an asset, load the layer that refers to it")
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
        self._models: dict[Gprim, UsdMesh] = {}
        self._dome: Environment | None = None
        self._nodes: dict[Prim, Node] = {}
        self._top = None if stage.metres in (None, 1) else self.scene.add(transform=scaling(stage.metres))
        for prim in stage.prims:
            with leaving_out("it"), self._blaming(prim):
                self._add(prim)
            if prim not in self._nodes:  # its children still need its pose
                self._nodes[prim] = self.scene.add(None, None, prim.transform, prim.name, self._above(prim))
        tracks = []
        for prim, node in self._nodes.items():
            with leaving_out("its skin"), self._blaming(prim):
                self._add_skin(prim, node)
            for channel, times, values in prim.keys:
                if channel != "weights" or len(node.weights):
                    tracks.append(Track(node, channel, times, values, "step" if channel == "visible" else "linear"))
        if tracks:
            self.scene.add_clip(tracks)
        self._expose()
        self.scene.space = Space("z" if stage.up == "z" else "y", "m" if stage.metres else None, is_nominal=True)

    def _blaming(self, prim: Prim) -> AbstractContextManager[None]:
        return blaming(lambda message: self._file.error(f"{prim.name} {message}"))

    def _above(self, prim: Prim) -> Node | None:
        return self._nodes[prim.parent] if prim.parent else self._top

    def _add(self, prim: Prim) -> None:
        content, parent = prim.content, self._above(prim)
        if isinstance(content, Gprim):
            if content not in self._models:
                self._models[content] = mesh_of(self._file, content, self._levels.get(content, 0))
            model, materials = self._models[content], [self._materials.of(each, content) for each in prim.surfaces]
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

    def _add_skin(self, prim: Prim, node: Node) -> None:
        model = self._models.get(prim.content) if isinstance(prim.content, Gprim) else None
        if prim.joints and model and model.influences and prim.joint_from_model is not None:
            node.skin = Skin([self._nodes[each] for each in prim.joints], prim.joint_from_model, *model.influences)

    def _add_dome(self, name: str, dome: Lamp) -> None:
        if self._dome:
            note_fault(self._file.error(f"{name} is a second dome light"), "it is left out")
        elif (radiance := np.ones((4, 8, 3)) if dome.image is None else self._panorama(dome.image)) is not None:
            strength = dome.color.max()
            self._dome = Environment(radiance * (dome.color / (strength or 1)), strength, dome.rotation)

    def _expose(self) -> None:
        """Stages are lit for many renderers and cameras, and some would come out as white or black outlines."""
        hidden = self.scene.tree.ids_below(node.id for node in self._nodes.values() if not node.visible)
        level = _level_of_lamps(self.scene, [n for n in self._nodes.values() if n.light and n.id not in hidden])
        dome = self._dome
        if dome and dome.panorama:
            radiance = dome.panorama.radiance
            ambient = dome.intensity * _mean_over_sphere(radiance.max(axis=2))
            if level <= _FAINT * ambient and (radiance == radiance[0, 0]).all():  # such as Blender's grey world
                self._file.warn("its dome light of one colour would show no shape, so the studio takes its place")
                dome = None
            else:
                level += ambient
        if BRIGHTEST < level < math.inf:
            for light in filter(None, (node.light for node in self._nodes.values())):
                light.intensity /= level
            dome = dome and Environment(dome, dome.intensity / level, dome.rotation)
            self._file.warn(f"its lights would burn the picture out, so their intensities are divided by {level:.4g}")
        self.scene.environment = dome or self.scene.environment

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


def _level_of_lamps(scene: Scene, lamps: list[Node]) -> float:
    """The median brightness, at some of the vertices, of a white surface that faces every lamp in the open."""
    probes = [np.zeros((0, 3))]
    placed = list(Pose(scene.tree, deform=False).placed_meshes()) if lamps else []
    for mesh, poses in placed[:: len(placed) // _PROBES + 1]:
        vertices, pose = mesh.vertices[:: len(mesh.vertices) // _PROBES + 1], poses[len(poses) // 2]
        probes.append(turned(pose, vertices) + pose[:3, 3])
    points = np.concatenate(probes)
    levels = np.zeros(len(points))
    for node in lamps:
        assert node.light is not None
        away = points - node.world_from_model[:3, 3]
        levels += node.light.intensity / (dots(away, away) if isinstance(node.light, PointLight) else 1)
    levels = levels[np.isfinite(levels)]
    return float(np.median(levels)) if len(levels) else 0


def _mean_over_sphere(panorama: np.ndarray) -> float:
    widths, _ = sin_cos_each((np.arange(len(panorama)) + 0.5) * 180 / len(panorama))
    return float(np.average(panorama.mean(axis=1, dtype=np.float64), weights=widths))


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
    pose, focal_length, (near, far) = np.eye(4), lens.focal_length, lens.clipping
    depths = {"near": near if near > 0 else None, "far": far if far < math.inf else None}
    if any(lens.offset):  # which ties the camera to the shape of its picture
        return Camera.from_blender(
            pose,
            (across, down),
            focal_length or 1.0,
            sensor_width=width,
            sensor_fit="HORIZONTAL",
            shift_x=lens.offset[0] / width,
            shift_y=lens.offset[1] / width,
            ortho_scale=width if focal_length is None else None,
            near=depths["near"],
            far=depths["far"],
        )
    if focal_length is None:
        return Camera.from_pose(pose, ortho_height=height, size=(across, down), **depths)
    fov_y = 2 * math.degrees(math.atan2(height / 2, focal_length))
    return Camera.from_pose(pose, fov_y=fov_y, size=(across, down), **depths)
