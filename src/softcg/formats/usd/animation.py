"""Time samples as keys: of transforms, of visibility, and of UsdSkel's joints and blend shapes."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdSkel

from softcg.formats.allowance import DEFORMATIONS, KEYS
from softcg.formats.rigging import factored
from softcg.formats.usd.layers import Report
from softcg.formats.usd.records import Gprim, Keys, Prim
from softcg.geometry.factors import Factors
from softcg.geometry.quaternions import from_quaternion, slerp
from softcg.geometry.vectors import FloatArray

MAX_ADDED_KEYS = 2000  # for one prim
MAX_POINT_SAMPLES = 2000  # a track has a weight for each, at each

# USD interpolates each xformOp, and a track the pose that they make. So keys are added between samples that are further
# apart than frames are, until the two agree.
_FRAME, _FINEST = 1 / 20, 1 / 200  # seconds
_TOLERANCE = 1e-3
_PROBE = 0.382  # of a gap. At its middle, two whole turns would look like none.


def matrices(value: Any) -> FloatArray:
    """One matrix or many. USD's are for row vectors."""
    found = np.swapaxes(np.array(value, np.float64), -1, -2)
    if not np.isfinite(found).all():
        raise ValueError("its transform is not finite")
    found[..., 3, :] = (0, 0, 0, 1)
    return found


class Timeline:
    """The clip runs from the stage's first time code, which is also the rest pose."""

    def __init__(self, stage: Any, report: Report) -> None:
        self.start, self._end = stage.GetStartTimeCode(), stage.GetEndTimeCode()
        self._rate, self._report = stage.GetTimeCodesPerSecond(), report
        if not (0 < self._rate < math.inf and math.isfinite(self.start)):
            raise ValueError(f"its time starts at {self.start:g}, with {self._rate:g} codes a second")
        if not self._end > self.start:
            self._end = math.inf

    def within(self, samples: Iterable[float]) -> list[float]:
        return sorted({min(max(each, self.start), self._end) for each in samples})

    def keys(self, channel: str, codes: list[float], values: Any) -> list[Keys]:
        """Nothing, if nothing changes."""
        values = np.array(values, np.float64)
        self.spend(values.size)
        if not np.isfinite(values).all():
            raise ValueError("its keys are not finite")
        return [Keys(channel, self._seconds(codes), values)] if len(codes) and (values != values[0]).any() else []

    def spend(self, numbers: int) -> None:
        self._report.allowance.spend(KEYS, numbers)

    def visibility(self, attribute: Any) -> list[Keys]:
        codes = self.within(attribute.GetTimeSamples())
        return self.keys("visible", codes, [[attribute.Get(code) != "invisible"] for code in codes])

    def transform(self, xformable: Any) -> list[Keys]:
        ops = xformable.GetOrderedXformOps()
        samples = list(xformable.GetTimeSamples())
        for spline in (op.GetAttr().GetSpline() for op in ops if op.GetAttr().HasSpline()):
            samples += [*spline.GetKnots().keys(), self.start, self._end if self._end < math.inf else self.start]
        if len(codes := self.within(samples)) < 2:
            return []
        place = xformable.GetPath()
        return self.poses(place, *self._filled(place, codes, lambda at: xformable.GetLocalTransformation(ops, at)))

    def poses(self, place: object, codes: list[float], poses: FloatArray) -> list[Keys]:
        self.spend(10 * len(poses))
        if (poses == poses[0]).all():
            return []
        *factors, is_sheared = factored(poses)
        if is_sheared:
            self._report.note(place, "shears as it moves", "the shear is left out of the clip")
        times, channels = self._seconds(codes), ("translation", "rotation", "scale")
        counts = [len(times) if (values != values[0]).any() else 1 for values in factors]
        return [Keys(c, times[:n], values[:n]) for c, values, n in zip(channels, factors, counts, strict=True)]

    def _seconds(self, codes: list[float]) -> FloatArray:
        return np.asarray((np.array(codes) - self.start) / self._rate)

    def _filled(
        self, place: object, codes: list[float], pose_at: Callable[[float], Any]
    ) -> tuple[list[float], FloatArray]:
        poses = {code: matrices(pose_at(code)) for code in codes}
        gaps = deque((a, b) for a, b in pairwise(codes) if b - a > _FRAME * self._rate)
        while gaps and len(poses) < len(codes) + MAX_ADDED_KEYS:
            a, b = gaps.popleft()
            true = matrices(pose_at(probe := a + _PROBE * (b - a)))
            if b - a > _FINEST * self._rate and not _lies_between(poses[a], true, poses[b]):
                poses[probe] = true
                gaps += [(a, probe), (probe, b)]
        if gaps:
            self._report.note(place, f"needs over {MAX_ADDED_KEYS:,} keys between its own", "its motion is rough")
        return sorted(poses), np.array([poses[code] for code in sorted(poses)])


def _lies_between(start: FloatArray, pose: FloatArray, end: FloatArray) -> bool:
    shifts, turns, scales, _ = factored(np.array([start, pose, end]))
    shift, scale = (each[0] + _PROBE * (each[2] - each[0]) for each in (shifts, scales))
    played = Factors(shift, from_quaternion(slerp(turns[0], turns[2], _PROBE))[:3, :3], scale).matrix()
    wanted = Factors(shifts[1], from_quaternion(turns[1])[:3, :3], scales[1]).matrix()
    error = np.abs(played - wanted)
    reach = np.abs(shifts - shifts[0]).max()
    return bool(error[:, :3].max() <= _TOLERANCE * np.abs(scales).max() and error[:, 3].max() <= _TOLERANCE * reach)


class Deformations:
    """Skeletons become nodes. Blend shapes become morph targets, and so do points that have time samples."""

    def __init__(self, timeline: Timeline, report: Report) -> None:
        self._time, self._report = timeline, report
        self._cache = UsdSkel.Cache()
        self._bindings: dict[Any, tuple[Any, Any]] = {}  # by path: a skinning query, and its skeleton's query
        self._joints: dict[Any, list[Prim]] = {}
        self._skinned: list[tuple[Prim, Any]] = []

    def add_root(self, prim: Any) -> None:
        root, everything = UsdSkel.Root(prim), Usd.TraverseInstanceProxies()
        self._cache.Populate(root, everything)
        for binding in self._cache.ComputeSkelBindings(root, everything):
            skeleton = self._cache.GetSkelQuery(binding.GetSkeleton())
            for skinning in binding.GetSkinningTargets() if skeleton else ():
                self._bindings[skinning.GetPrim().GetPath()] = skinning, skeleton

    def deforms(self, prim: Any) -> bool:
        points = prim.GetAttribute("points")
        return prim.GetPath() in self._bindings or bool(points and points.ValueMightBeTimeVarying())

    def joints(self, prim: Any, node: Prim) -> list[Prim]:
        query = self._cache.GetSkelQuery(UsdSkel.Skeleton(prim))
        if not query:
            raise ValueError("its joints are not listed parents first")
        if not (names := query.GetJointOrder()):
            return []
        motion = query.GetAnimQuery()
        codes = self._time.within([self._time.start, *(motion.GetJointTransformTimeSamples() if motion else ())])
        found = [query.ComputeJointLocalTransforms(code) for code in codes]
        if not all(found):
            raise ValueError("it has neither restTransforms nor an animation for every joint")
        poses = np.array([matrices(each) for each in found])
        joints: list[Prim] = []
        for index, (name, parent) in enumerate(zip(names, query.GetTopology().GetParentIndices(), strict=True)):
            joint = Prim(name.rpartition("/")[2], joints[parent] if parent >= 0 else node, poses[0, index])
            joint.keys = self._time.poses(prim.GetPath(), codes, poses[:, index])
            joints.append(joint)
        self._joints[prim.GetPath()] = joints
        return joints

    def add(self, prim: Any, node: Prim, gprim: Gprim) -> None:
        if prim.GetPath() not in self._bindings:
            self._add_point_samples(prim, node, gprim)
            return
        skinning, skeleton = self._bindings[prim.GetPath()]
        if skinning.HasBlendShapes():
            with self._report.sparing_the_rest(prim.GetPath(), "its blend shapes are left out"):
                self._add_blend_shapes(prim, node, gprim, skinning, skeleton.GetAnimQuery())
        if skinning.HasJointInfluences():
            with self._report.sparing_the_rest(prim.GetPath(), "its skin is left out"):
                self._add_skin(node, gprim, skinning, skeleton)

    def tie_skins(self) -> None:
        """After the walk, because a skeleton may come after its mesh."""
        for node, skeleton in self._skinned:
            node.joints = self._joints.get(skeleton, [])

    def _spend(self, count: int) -> None:
        self._report.allowance.spend(DEFORMATIONS, count)

    def _add_skin(self, node: Prim, gprim: Gprim, skinning: Any, skeleton: Any) -> None:
        count, start = len(gprim.points), self._time.start
        self._spend(count * skinning.GetNumInfluencesPerComponent())
        found, binds = skinning.ComputeVaryingJointInfluences(count, start), skeleton.GetJointWorldBindTransforms()
        if not found or not binds:
            raise ValueError("it needs joint weights for every point, and bindTransforms for every joint")
        indices, weights = (np.array(each).reshape(count, -1) for each in found)
        names = {name: index for index, name in enumerate(skeleton.GetJointOrder())}
        order = np.array([names.get(name, -1) for name in skinning.GetJointOrder() or names])
        weights = np.nan_to_num(weights, posinf=0).clip(0)
        used = np.where(weights > 0, indices, indices.clip(0, len(order) - 1))
        if used.min() < 0 or used.max() >= len(order) or (order[used[weights > 0]] < 0).any():
            raise ValueError("a point is tied to a joint that its skeleton lacks")
        bound = skinning.GetGeomBindTransform(start)
        node.joint_from_model = matrices([bound * each.GetInverse() for each in binds])
        gprim.influences = order[used].clip(0), weights
        self._skinned.append((node, skeleton.GetPrim().GetPath()))
        if skinning.GetSkinningMethod() == "dualQuaternion":
            self._report.note(gprim.path, "asks for dual quaternion skinning", "it is blended linearly")

    def _add_blend_shapes(self, prim: Any, node: Prim, gprim: Gprim, skinning: Any, motion: Any) -> None:
        """A target for each shape, and for each of its in-betweens."""
        query = UsdSkel.BlendShapeQuery(UsdSkel.BindingAPI(prim))
        chosen, shapes = query.ComputeBlendShapePointIndices(), query.ComputeSubShapePointOffsets()
        targets = [index for index, each in enumerate(shapes) if len(each)]
        self._spend(len(targets) * len(gprim.points))
        offsets, normals = np.zeros((2, len(targets), len(gprim.points), 3), np.float32)
        for row, index in enumerate(targets):
            owner = query.GetBlendShapeIndex(index)
            points = np.array(chosen[owner]) if len(chosen[owner]) else slice(None)
            offsets[row, points] = shapes[index]
            if turned := (query.GetInbetween(index) or query.GetBlendShape(owner)).GetNormalOffsetsAttr():
                normals[row, points] = turned.Get() or 0
        samples = self._time.within([self._time.start, *(motion.GetBlendShapeWeightTimeSamples() if motion else ())])
        if any(query.GetInbetween(index) for index in targets):  # which come and go between the samples
            samples = np.interp(np.arange(8 * len(samples) - 7) / 8, np.arange(len(samples)), samples).tolist()
        self._time.spend(len(samples) * len(shapes))
        weights = np.zeros((len(samples), len(shapes)))
        for row, code in enumerate(samples) if motion else ():
            given = dict(zip(motion.GetBlendShapeOrder(), motion.ComputeBlendShapeWeights(code) or (), strict=False))
            shares, _, indices = query.ComputeSubShapeWeights([given.get(n, 0) for n in skinning.GetBlendShapeOrder()])
            weights[row, list(indices)] = shares
        if targets:
            node.keys += self._time.keys("weights", samples, weights[:, targets])
            node.weights, gprim.offsets = weights[0, targets], np.nan_to_num(offsets, posinf=0, neginf=0)
            gprim.normal_offsets = np.nan_to_num(normals) if normals.any() else None

    def _add_point_samples(self, prim: Any, node: Prim, gprim: Gprim) -> None:
        attribute = UsdGeom.PointBased(prim).GetPointsAttr()
        codes, count = self._time.within(attribute.GetTimeSamples()), len(gprim.points)
        corners = prim.GetAttribute("faceVertexIndices")
        if len(codes) > MAX_POINT_SAMPLES or len(codes) * count > DEFORMATIONS.beyond_bytes:
            self._report.note(gprim.path, "has too many samples of its points", "it keeps its first shape")
        elif any(
            len(attribute.Get(code) or ()) != count or (corners and corners.Get(code) != corners.Get(self._time.start))
            for code in codes
        ):
            self._report.note(gprim.path, "has points that cannot be matched over time", "it keeps its first shape")
        elif len(codes) > 1:
            self._spend(len(codes) * count)
            offsets = np.array([np.array(attribute.Get(code)) - gprim.points for code in codes], np.float32)
            gprim.offsets = np.nan_to_num(offsets, posinf=0, neginf=0)
            gprim.primvars.pop("normals", None)  # they are derived from each shape
            node.keys += self._time.keys("weights", codes, np.eye(len(codes)))
