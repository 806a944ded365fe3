"""A walk over the composed stage, which lists its prims: transforms, instancers, cameras and lights."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdLux, UsdShade, UsdSkel

from softcg.formats.allowance import Limit
from softcg.formats.model_file import ModelFile, noting_references
from softcg.formats.usd.animation import Deformations, Timeline, matrices
from softcg.formats.usd.gprims import KINDS, Gprims
from softcg.formats.usd.layers import PRIMS, Layers, check_depth
from softcg.formats.usd.records import Gprim, Lamp, Lens, Prim, Stage
from softcg.formats.usd.shading import Surfaces
from softcg.geometry.portable import compose, sin_cos
from softcg.geometry.vectors import FloatArray

INSTANCES = Limit("instances", 1_000_000, at_most=10_000_000)
MAX_MOVING_INSTANCES = 1000  # of one instancer. Each is a node, since a clip cannot move the rows of an array.

# A prototype may lie below an over or a class, which is how it is kept from being drawn on its own.
_DEFINED = Usd.TraverseInstanceProxies(Usd.PrimIsActive & Usd.PrimHasDefiningSpecifier)
_NOT_DRAWN = (UsdShade.NodeGraph, UsdShade.Shader, UsdGeom.Subset, UsdSkel.Animation, UsdSkel.BlendShape)
_AREA_LIGHTS = ("SphereLight", "RectLight", "DiskLight", "CylinderLight")


def read_stage(file: ModelFile, copy: Path) -> Stage:
    with noting_references() as references, np.errstate(all="ignore"):
        layers = Layers(file, copy)
        stage = layers.compose()
        metres = UsdGeom.GetStageMetersPerUnit(stage) if UsdGeom.StageHasAuthoredMetersPerUnit(stage) else None
        if metres is not None and not 0 < metres < math.inf:
            layers.report.note("metersPerUnit", f"is {metres:g}")
            metres = None
        walk = _Walk(stage, layers, metres or 1.0)
        prims = walk.prims(("default", "render"))
        if not any(isinstance(prim.content, Gprim) for prim in prims):
            prims = walk.prims(("default", "proxy"))
        return Stage(prims, walk.up, metres, layers.report.faults(), references)


class _Walk:
    def __init__(self, stage: Any, layers: Layers, metres: float) -> None:
        self.up = "z" if str(UsdGeom.GetStageUpAxis(stage)).lower() == "z" else "y"
        self._stage, self._layers, self._report, self._metres = stage, layers, layers.report, metres
        self._time = Timeline(stage, self._report)
        self._gprims = Gprims(Surfaces(layers, self._time.start), self._report, self._time.start)
        self._deformations = Deformations(self._time, self._report)
        self._counts: dict[Any, int] = {}
        self._instancers: set[Any] = set()  # those that the walk is within
        self._purposes: tuple[str, ...] = ()
        self._walked = 0

    def prims(self, purposes: tuple[str, ...]) -> list[Prim]:
        self._purposes, self._walked, prims = purposes, 0, list[Prim]()
        self._expect(self._count(self._stage.GetPseudoRoot(), 0))
        for prim in _children(self._stage.GetPseudoRoot()):
            self._visit(prim, None, prims, "default", 0)
        self._deformations.tie_skins()
        return prims

    def _count(self, prim: Any, depth: int) -> int:
        """Before the walk, since instances within instances multiply."""
        check_depth(depth)
        prim = prim.GetPrototype() or prim.GetPrimInPrototype() or prim
        if prim not in self._counts:
            self._counts[prim] = 1 + sum([self._count(child, depth + 1) for child in _children(prim)])
        return self._counts[prim]

    def _expect(self, count: int) -> None:
        self._walked += count
        self._report.allowance.check(PRIMS, self._walked)

    def _visit(self, prim: Any, parent: Prim | None, prims: list[Prim], purpose: str, depth: int) -> None:
        check_depth(depth)
        node, path, start = Prim(prim.GetName(), parent, np.eye(4)), prim.GetPath(), self._time.start
        count = len(prims)
        with self._report.sparing_the_rest(path, "it is left out, with all below it"):
            if imageable := UsdGeom.Imageable(prim):
                if imageable.GetPurposeAttr().HasAuthoredValue():
                    purpose = imageable.GetPurposeAttr().Get()
                node.visible = imageable.GetVisibilityAttr().Get(start) != "invisible"
                node.keys += self._time.visibility(imageable.GetVisibilityAttr())
            if xformable := UsdGeom.Xformable(prim):
                node.transform = matrices(xformable.GetLocalTransformation(start))
                node.keys += self._time.transform(xformable)
                if xformable.GetResetXformStack():
                    node.parent, node.visible = None, imageable.ComputeVisibility(start) != "invisible"
            prims.append(node)
        if len(prims) == count:
            return
        with self._report.sparing_the_rest(path):
            if prim.IsA(UsdSkel.Root):
                self._deformations.add_root(prim)
            elif prim.IsA(UsdSkel.Skeleton):
                joints = self._deformations.joints(prim, node)
                self._expect(len(joints))
                prims += joints
            elif prim.IsA(UsdGeom.Camera):
                node.content = self._lens(prim)
            elif purpose in self._purposes:
                self._add_content(prim, node, prims, purpose, depth)
        if not prim.IsA(UsdGeom.PointInstancer):  # whose children are only its prototypes
            for child in _children(prim):
                self._visit(child, node, prims, purpose, depth + 1)

    def _add_content(self, prim: Any, node: Prim, prims: list[Prim], purpose: str, depth: int) -> None:
        kind = prim.GetTypeName()
        if kind in KINDS:
            deforms = self._deformations.deforms(prim)
            node.content, node.surfaces = self._gprims.read(prim, is_shared=not deforms)
            if node.content and deforms:
                self._deformations.add(prim, node, node.content)
            self._note_animation(prim, ("size", "radius", "height", "primvars:displayColor", "primvars:displayOpacity"))
        elif kind == "PointInstancer":
            if prim in self._instancers:
                raise ValueError("it is within one of its own prototypes")
            self._instancers.add(prim)
            try:
                self._add_instances(prim, node, prims, purpose, depth)
            finally:
                self._instancers.remove(prim)
        elif kind in ("DistantLight", "DomeLight", "DomeLight_1", *_AREA_LIGHTS):
            if (
                not kind.startswith("Dome")
                or UsdGeom.Imageable(prim).ComputeVisibility(self._time.start) != "invisible"
            ):
                node.content = self._lamp(prim, kind)
        elif prim.IsA(UsdGeom.Gprim) or prim.HasAPI(UsdLux.LightAPI):
            self._report.note(prim.GetPath(), f"is a {kind}, which softcg cannot draw")

    def _note_animation(self, prim: Any, names: tuple[str, ...]) -> None:
        for attribute in filter(None, map(prim.GetAttribute, names)):
            if attribute.ValueMightBeTimeVarying():
                first, *others = (attribute.Get(code) for code in [self._time.start, *attribute.GetTimeSamples()])
                if any(each != first for each in others):
                    self._report.note(attribute.GetPath(), "is animated", "it keeps its first value")

    # Point instancers.

    def _add_instances(self, prim: Any, node: Prim, prims: list[Prim], purpose: str, depth: int) -> None:
        instancer, start = UsdGeom.PointInstancer(prim), self._time.start
        choices = np.array(instancer.GetProtoIndicesAttr().Get(start) or (), np.intp)
        if not len(choices):
            return
        self._report.allowance.check(INSTANCES, len(choices))
        prototypes = [self._stage.GetPrimAtPath(path) for path in instancer.GetPrototypesRel().GetForwardedTargets()]
        if choices.min() < 0 or choices.max() >= len(prototypes) or not all(prototypes):
            raise ValueError("it names a prototype that does not exist")

        def poses_at(code: float) -> FloatArray:
            found = instancer.ComputeInstanceTransformsAtTime(
                code, code, instancer.ExcludeProtoXform, instancer.IgnoreMask
            )
            if len(found) != len(choices):
                raise ValueError("its positions, orientations and scales are not one for each instance")
            return matrices(found)

        poses, shown = poses_at(start), np.flatnonzero(instancer.ComputeMaskAtTime(start) or np.ones(len(choices)))
        motion = ("positions", "orientations", "orientationsf", "scales")
        codes = self._time.within(code for name in motion for code in prim.GetAttribute(name).GetTimeSamples())
        is_steady = len(choices) <= MAX_MOVING_INSTANCES and all(
            np.array_equal(instancer.GetProtoIndicesAttr().Get(code), choices) for code in codes
        )
        moves = len(codes) > 1 and is_steady
        self._note_animation(prim, ("protoIndices", "invisibleIds", *(() if moves else motion)))
        holders = {}
        if moves:
            self._expect(len(shown))
            paths = np.array([poses_at(code) for code in codes])
            for row in shown:
                keys = self._time.poses(prim.GetPath(), codes, paths[:, row])
                holders[row] = Prim(f"{node.name}[{row}]", node, poses[row], keys=keys)
            prims += holders.values()
        colors = UsdGeom.PrimvarsAPI(prim).GetPrimvar("displayColor")
        is_tinted = colors and colors.HasAuthoredValue() and colors.GetInterpolation() != "constant"
        tints = np.array(colors.ComputeFlattened(start), np.float64).reshape(len(choices), 3) if is_tinted else None
        for number in np.unique(choices[shown]):
            rows = shown[choices[shown] == number]
            for part in self._flattened(prototypes[number], purpose, depth + 1):
                assert part.instances is not None
                count = len(part.instances)
                self._report.allowance.spend(INSTANCES, len(rows) * count)
                self._expect(len(rows) if moves else 1)
                for group in rows[:, None] if moves else [rows]:
                    placed = part.instances if moves else _products(poses[group], part.instances)
                    own = None if part.tints is None else np.tile(part.tints, (len(group), 1))
                    if own is None and tints is not None and _takes_tints(part):
                        own = tints[group].repeat(count, axis=0)
                    prims.append(replace(part, parent=holders.get(group[0], node), instances=placed, tints=own))

    def _flattened(self, prototype: Any, purpose: str, depth: int) -> list[Prim]:
        """Each gprim of a prototype, with all its poses there as its instances."""
        self._expect(self._count(prototype, depth))
        within: list[Prim] = []
        self._visit(prototype, None, within, purpose, depth)
        if any(each.keys or each.joint_from_model is not None or isinstance(each.content, Lamp) for each in within):
            self._report.note(
                prototype.GetPath(), "is a prototype with animation, a skin or lights", "they are left out"
            )
        placed: dict[Prim | None, FloatArray] = {None: np.eye(4)}
        parts = []
        for each in within:
            if each.visible and each.parent in placed:
                pose = placed[each] = compose(placed[each.parent], each.transform)
                if isinstance(each.content, Gprim):
                    poses = pose[None] if each.instances is None else compose(pose, each.instances)
                    parts.append(Prim(each.name, None, np.eye(4), True, each.content, each.surfaces, poses, each.tints))
        return parts

    # Cameras and lights.

    def _lens(self, prim: Any) -> Lens:
        camera, metres = UsdGeom.Camera(prim).GetCamera(self._time.start), self._metres
        self._note_animation(prim, ("focalLength", "horizontalAperture", "verticalAperture"))
        unit = Gf.Camera.APERTURE_UNIT * metres
        return Lens(
            camera.focalLength * unit if camera.projection == Gf.Camera.Perspective else None,
            (camera.horizontalAperture * unit, camera.verticalAperture * unit),
            (camera.horizontalApertureOffset * unit, camera.verticalApertureOffset * unit),
            (camera.clippingRange.min * metres, camera.clippingRange.max * metres),
        )

    def _lamp(self, prim: Any, kind: str) -> Lamp:
        """UsdLux gives a luminance, at which 1 is white. From afar, a light is that times its size as it is seen."""

        def get(name: str, default: Any = None) -> Any:
            new, old = prim.GetAttribute(f"inputs:{name}"), prim.GetAttribute(name)  # without the prefix until 2021
            attribute = old if old and old.HasAuthoredValue() and not (new and new.HasAuthoredValue()) else new
            value = attribute.Get(self._time.start) if attribute else None
            return default if value is None else value

        self._note_animation(prim, ("inputs:intensity", "inputs:exposure", "inputs:color"))
        color = np.array(get("color"), np.float64).reshape(3) * get("intensity") * 2.0 ** get("exposure")
        if get("enableColorTemperature"):
            color *= UsdLux.BlackbodyTemperatureAsRgb(get("colorTemperature"))
        world = matrices(UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(self._time.start))
        lamp = Lamp("point", np.asarray_chkfinite(color).clip(0), casts_shadows=bool(get("shadow:enable", True)))
        if kind.startswith("Dome"):
            turn = math.atan2(world[1, 0] if self.up == "z" else -world[2, 0], world[0, 0])
            # The middle of USD's panorama is at the front of the scene, and that of softcg's is seen from there.
            return lamp._replace(
                kind="dome", image=self._layers.asset(get("texture:file")), rotation=180 + math.degrees(turn)
            )
        if kind == "DistantLight":
            radius = min(max(get("angle") / 2, 0), 90)
            size = sin_cos(radius)[0] ** 2 if radius and not get("normalize") else 1 / math.pi
            return lamp._replace(kind="distant", color=lamp.color * size, softness=radius)
        x, y, _ = np.sqrt((world[:3, :3] ** 2).sum(axis=0))
        if kind == "RectLight":
            seen, of_whole = get("width") * get("height"), 1.0
        elif kind == "CylinderLight":
            seen, of_whole = 2 * get("radius") * get("length"), 1 / math.pi
        else:
            seen, of_whole = math.pi * get("radius") ** 2, 1.0 if kind == "DiskLight" else 1 / 4
        area = (of_whole if get("normalize") else abs(seen) * x * y) * self._metres**2
        lamp = lamp._replace(color=lamp.color * area / math.pi)
        is_flat, outer = kind in ("RectLight", "DiskLight"), get("shaping:cone:angle", 180)
        if outer < (90 if is_flat else 180):
            return lamp._replace(
                kind="spot", cone=(outer * (1 - min(max(get("shaping:cone:softness", 0), 0), 1)), outer)
            )
        return lamp._replace(kind="spot") if is_flat else lamp


def _children(prim: Any) -> list[Any]:
    defined = (each for each in prim.GetFilteredChildren(_DEFINED) if each.GetSpecifier() == Sdf.SpecifierDef)
    return [each for each in defined if not any(map(each.IsA, _NOT_DRAWN))]


def _products(outer: FloatArray, inner: FloatArray) -> FloatArray:
    return compose(outer[:, None], inner[None]).reshape(-1, 4, 4)


def _takes_tints(part: Prim) -> bool:
    """An instancer's displayColor stands in for a prototype's own."""
    assert isinstance(part.content, Gprim)
    reads = all(("diffuseColor", "displayColor") in surface.inputs for surface in part.surfaces)
    return reads and "color" not in part.content.primvars
