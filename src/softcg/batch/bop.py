"""The BOP format for 6D pose (Hodan et al., 2018): lengths in millimetres, and OpenCV's camera.

A worker writes a scene's folder. Objects are numbered only when all scenes are known, so the driver then adds
scene_gt.json and the models.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.arguments import derived
from softcg.batch.encodings import Encoding
from softcg.batch.folder import SHAPES
from softcg.batch.views import DraftFiles
from softcg.errors import ArgumentError, FormatError, warn
from softcg.formats import submeshes
from softcg.formats.export import Export, printed
from softcg.geometry.mesh import Mesh, bounds_of
from softcg.geometry.portable import compose, transform_points
from softcg.geometry.poses import invert_affine
from softcg.geometry.rows import norms
from softcg.geometry.space import MILLIMETRES, Space, change_of_up
from softcg.geometry.transforms import scaling, translation
from softcg.geometry.vectors import FloatArray, cross, dot
from softcg.images.exact import encode_mask
from softcg.rendering.frame import Frame
from softcg.scene.material import Material
from softcg.scene.scene import Scene
from softcg.vision.alone import Alone, windows_on
from softcg.vision.amodal_masks import Patch
from softcg.vision.objects import PosedView, SceneObject

DELTA = 15  # millimetres by which a surface may be behind the depth picture, and count as visible

Json = dict[str, Any]

_first_sent: dict[tuple[Path, str], str] = {}  # the first scene with which this worker has sent each shape in a run


def file_name(encoding: Encoding, index: int) -> str:
    return f"{'rgb' if encoding.output == 'color' else encoding.output}/{index:06d}{encoding.suffix}"


def as_stored(encoding: Encoding, values: NDArray[Any]) -> NDArray[Any]:
    """Its loaders expect three channels."""
    return values[..., :3] if encoding == ("color", ".png") else values


class _Model(NamedTuple):
    """An object's shape in BOP's frame for it: in millimetres, Z up, and around the middle of its box."""

    shape: str  # a digest, which is the same for all copies of one class and size
    bop_from_object: FloatArray
    world_from_bop: FloatArray  # rigid, into a world in millimetres


class SceneWriter:
    def __init__(self, scene: Scene, objects: list[SceneObject], files: DraftFiles, least_visible: float) -> None:
        self._millimetres, self._files, self._least = MILLIMETRES[scene.unit or "m"], files, least_visible
        self._models = {each: _model_of(each, scene.up, self._millimetres) for each in objects}
        self._cameras: Json = {}
        self._infos: Json = {}
        self._seen: dict[str, SceneObject] = {}  # by shape

    def add_view(self, index: int, shot: PosedView, frame: Frame, depth_scale: float) -> list[Json]:
        """Writes the masks, and gives the poses."""
        if shot.camera.optics or shot.camera.orthographic:
            raise ArgumentError(f"BOP has only pinhole cameras, and camera {index} is {shot.camera.kind}")
        lens, camera_from_world = shot.camera.intrinsics(shot.size), shot.camera.opencv_from_world.copy()
        camera_from_world[:3, 3] *= self._millimetres
        step = self._millimetres / depth_scale
        self._cameras[str(index)] = {
            "cam_K": lens.ravel().tolist(),
            "depth_scale": step,
            **_pose(camera_from_world, "w2c"),
        }
        labels, infos = list[Json](), self._infos.setdefault(str(index), [])
        with windows_on(shot) as windows:
            in_view = list(windows.on_large_canvas(list(self._models)))
        for thing, alone in in_view:
            if (masks := self._masks_of(alone.trimmed(), frame, lens, depth_scale)) is None:
                continue
            mask, visible, info = masks
            if info["visib_fract"] < self._least:
                continue
            for folder, patch in (("mask", mask), ("mask_visib", visible)):
                name = f"{folder}/{index:06d}_{len(labels):06d}.png"
                self._files.write(name, encode_mask(patch.mask, patch.left, patch.top, shot.size))
            model = self._models[thing]
            pose = _pose(compose(camera_from_world, model.world_from_bop), "m2c")
            labels.append({"label": thing.label, "name": thing.name, "node": thing.id, "shape": model.shape, **pose})
            infos.append(info)
            self._seen.setdefault(model.shape, thing)
        if "object_coordinates" in frame:
            self._into_model_frames(frame)
        return labels

    def _masks_of(
        self, alone: Alone, frame: Frame, lens: FloatArray, depth_scale: float
    ) -> tuple[Patch, Patch, Json] | None:
        """Its silhouette in the picture, the visible part, and its entry in scene_gt_info. None if out of view."""
        left, top, depth, _ = alone.within(frame.size)
        mask, whole = Patch(left, top, depth > 0), alone.silhouette()
        if not mask.mask.any():
            return None
        # The test is on distances along the rays, against the depth as it is stored.
        stored = np.rint(frame.depth[mask.window].astype(np.float64) * depth_scale) * (self._millimetres / depth_scale)
        gaps, is_valid = depth * np.float64(self._millimetres) - stored, stored > 0
        x = (np.arange(left, left + depth.shape[1]) - lens[0, 2]) / lens[0, 0]
        y = (np.arange(top, top + depth.shape[0])[:, None] - lens[1, 2]) / lens[1, 1]
        is_hidden = is_valid & (gaps * np.sqrt(x * x + (y * y + 1)) > DELTA)
        visible = mask._replace(mask=mask.mask & ~is_hidden).trimmed()
        total, valid, seen = (int(np.count_nonzero(each)) for each in (whole.mask, mask.mask & is_valid, visible.mask))
        boxes = {"bbox_obj": _box(whole if seen else visible), "bbox_visib": _box(visible)}
        counts = {"px_count_all": total, "px_count_valid": valid, "px_count_visib": seen}
        return mask, visible, boxes | counts | {"visib_fract": seen / total}

    def _into_model_frames(self, frame: Frame) -> None:
        is_labelled = np.zeros(frame.instance.shape, bool)
        for thing, model in self._models.items():
            own = np.isin(frame.instance, [part.node for part in thing.parts])
            frame.object_coordinates[own] = transform_points(model.bop_from_object, frame.object_coordinates[own])
            is_labelled |= own
        frame.object_coordinates[~is_labelled] = np.nan

    def finish(self) -> None:
        self._files.write("scene_camera.json", _by_line(self._cameras))
        self._files.write("scene_gt_info.json", _by_line(self._infos))
        name, run = self._files.name, self._files.folder.parent
        new = {shape: thing for shape, thing in self._seen.items() if name <= _first_sent.get((run, shape), name)}
        for shape, thing in new.items():
            self._files.write(f"{SHAPES}/{shape}.ply", _ply(thing, self._models[thing], name), is_recorded=False)
        _first_sent.update({(run, shape): name for shape in new})


def _model_of(thing: SceneObject, up: str, millimetres: float) -> _Model:
    """A pose in BOP is rigid, so whatever else the node does goes into the model."""
    if not all(isinstance(part.mesh, Mesh) and len(part.mesh.faces) for part in thing.parts):
        raise ArgumentError(f"a BOP model is made of faces, and node {thing.id} ({thing.label!r}) has a part with none")
    first = thing.parts[0]
    own_up = Space(first.mesh.space.up).through(first.object_from_model).up if isinstance(first.mesh, Mesh) else None
    rigid, stretch = _rigid_and_stretch(thing)
    turn = change_of_up(own_up or up, "z")
    upright = compose(scaling(millimetres), compose(turn, stretch))
    poses = [compose(upright, part.object_from_model) for part in thing.parts]
    meshes = [part.mesh for part in thing.parts if isinstance(part.mesh, Mesh)]
    placed = [transform_points(pose, mesh.drawn_vertices) for pose, mesh in zip(poses, meshes, strict=True)]
    middle, digest = bounds_of(np.concatenate(placed)).mean(axis=0), _shape_digest(thing, upright)
    rigid[:3, 3] *= millimetres
    return _Model(digest, compose(translation(-middle), upright), compose(rigid, compose(turn.T, translation(middle))))


def _shape_digest(thing: SceneObject, upright: FloatArray) -> str:
    """Poses in single precision must not make another shape of it. Two classes may differ only in their colours."""
    parts = (_rounded(each.object_from_model, 7) + _digest_of(each.mesh) for each in thing.parts)
    return hashlib.sha256(b"".join([repr(thing.label).encode(), _rounded(upright[:3, :3], 4), *parts])).hexdigest()[:16]


def _rounded(values: FloatArray, digits: int) -> bytes:
    """To so many digits of the largest. The odd factor keeps round numbers from lying halfway between two steps."""
    largest = float(np.abs(values[np.isfinite(values)]).max(initial=0)) * np.pi / 3 or 1.0
    return f"{largest:.{digits}g}".encode() + ((values / largest).round(digits) + 0.0).tobytes()


def _rigid_and_stretch(thing: SceneObject) -> tuple[FloatArray, FloatArray]:
    """Their product is its world_from_model. By Gram and Schmidt; a mirror goes into the stretch."""
    x, y, z = thing.world_from_model[:3, :3].T
    if dot(x.tolist(), cross(y.tolist(), z.tolist())) == 0:
        raise ArgumentError(f"node {thing.id} ({thing.label!r}) is scaled flat, so it has no pose")
    normal = np.cross(x, y)
    axes = np.array([x, np.cross(normal, x), normal])
    rigid = thing.world_from_model.copy()
    rigid[:3, :3] = (axes / norms(axes)[:, None]).T
    return rigid, compose(invert_affine(rigid), thing.world_from_model)


def _digest_of(mesh: Any) -> bytes:
    """The vertices of a skin differ in their last digits from one place to another."""
    return derived(mesh, _digest_of, lambda: hashlib.sha256(_rounded(mesh.vertices, 6) + mesh.faces.tobytes()).digest())


def _pose(matrix: FloatArray, kind: str) -> Json:
    return {f"cam_R_{kind}": matrix[:3, :3].ravel().tolist(), f"cam_t_{kind}": matrix[:3, 3].tolist()}


def _box(patch: Patch) -> list[int]:
    """As BOP's toolkit has it: the width runs from the first pixel to the last, and so is one short."""
    return [-1] * 4 if patch.box is None else [*patch.box[:2], patch.box[2] - 1, patch.box[3] - 1]


def _by_line(rows: Json) -> bytes:
    return ("{\n" + ",\n".join(f' "{key}": {json.dumps(row)}' for key, row in rows.items()) + "\n}\n").encode()


def _ply(thing: SceneObject, model: _Model, scene_name: str) -> bytes:
    """ASCII, with normals, and with textures as the colours of vertices. A comment has its entry in models_info."""
    vertices, faces, count = [], [], 0
    for each in thing.parts:
        assert isinstance(each.mesh, Mesh)
        for part in submeshes.parts_of(each.mesh, Export(Path("model.ply")), derive_normals=True):
            if part.is_surface:
                part = part.with_vertex_colors().placed(compose(model.bop_from_object, each.object_from_model))
                colors = _colors(each.materials[part.material_id if len(each.materials) > 1 else 0], part)
                vertices.append(np.column_stack([part.vertices, part.normals, colors]))  # type: ignore[list-item]
                faces.append(part.corners + count)
                count += len(part.vertices)
    rows, corners = np.concatenate(vertices).round(6) + 0.0, np.concatenate(faces)
    low, high = bounds_of(rows[:, :3]).tolist()
    info = {"diameter": _diameter(rows[:, :3])} | {f"min_{axis}": low[i] for i, axis in enumerate("xyz")}
    info |= {f"size_{axis}": high[i] - low[i] for i, axis in enumerate("xyz")}
    header = ["ply", "format ascii 1.0", f"comment scene {scene_name}", f"comment info {json.dumps(info)}"]
    header += [f"element vertex {count}", *(f"property float {each}" for each in ("x", "y", "z", "nx", "ny", "nz"))]
    header += [*(f"property uchar {each}" for each in ("red", "green", "blue")), f"element face {len(corners)}"]
    header += ["property list uchar int vertex_indices", "end_header\n"]
    lines = (*printed("%.9g " * 6 + "%d %d %d\n", rows), *printed("3 %d %d %d\n", corners))
    return b"".join(["\n".join(header).encode(), *lines])


def _colors(material: Material, part: submeshes.Submesh) -> FloatArray:
    colors, texture = submeshes.tinted_colors(material, part)[:, :3], submeshes.usable(material.texture, part)
    if texture and (uvs := submeshes.bottom_left_uvs(texture, part)) is not None:
        size, within = np.array(texture.image.shape[1::-1]), np.where((uvs < 0) | (uvs > 1), uvs % 1, uvs)
        x, y = (within * size).astype(int).clip(0, size - 1).T
        colors = colors * texture.image[::-1][y, x, :3] / np.iinfo(texture.image.dtype).max
    return np.asarray(np.rint(colors * 255))


def _diameter(points: FloatArray) -> float:
    """The greatest distance between two points. They are tried from the outermost, until no pair can be further."""
    points = np.unique(points, axis=0)
    points = points[np.argsort(-norms(points), kind="stable")]
    radii, longest, step = norms(points), 0.0, 1 + (1 << 18) // len(points)
    for first in range(0, len(points), step):
        partners = points[first : np.count_nonzero(radii + radii[first] > longest)]
        if not len(partners):
            break
        longest = max(longest, float(norms(points[first : first + step, None] - partners).max()))
    return longest


# The driver's part.


def keep_shapes(draft: Path, store: Path) -> None:
    """Of each shape, the copy from the first scene, so that its colours do not depend on the order of the work."""
    if (draft / SHAPES).is_dir():
        store.mkdir(exist_ok=True)
        for path in (draft / SHAPES).iterdir():
            kept = store / path.name
            if kept.exists() and _comment(kept, "scene") < _comment(path, "scene"):
                path.unlink()
            else:
                path.replace(kept)
        (draft / SHAPES).rmdir()


def _comment(path: Path, key: str) -> str:
    with path.open("rb") as file:
        found = re.search(f"comment {key} (.*)\n", file.read(1024).decode(errors="replace"))
    return found[1] if found else "~"


def summaries(
    scenes: Callable[[], Iterable[tuple[str, list[Json]]]], classes: tuple[str, ...] | None, store: Path
) -> Iterator[tuple[str, Iterable[bytes]]]:
    """The name and the chunks of each file. `scenes` gives each one's name and its frames."""
    shapes: dict[str, dict[str, None]] = {}
    for _, frames in scenes():
        for label in (each for frame in frames for each in frame["objects"]):
            shapes.setdefault(label["label"], {})[label["shape"]] = None
    # A model has one shape. The other shapes of a class are further objects, after all the classes.
    ids, extra = dict[tuple[str, str], int](), len(classes or shapes)
    for number, name in enumerate(classes or sorted(shapes), 1):
        first, *others = shapes.get(name, [""])
        ids |= {(name, first): number} if first else {}
        ids |= {(name, shape): extra + at for at, shape in enumerate(others, 1)}
        extra += len(others)
        if others:
            warn(f"the class {name!r} has {1 + len(others):,} shapes or sizes, and each is an object of its own in BOP")

    infos = {}
    for (name, shape), number in sorted(ids.items(), key=lambda pair: pair[1]):
        if not (path := store / f"{shape}.ply").is_file():
            raise FormatError(f"{path}, the model of {name!r}, is lost; delete the folder of a scene that shows it")
        infos[str(number)] = json.loads(_comment(path, "info")) | {"name": name}
        yield f"models/obj_{number:06d}.ply", [path.read_bytes()]
    yield "models/models_info.json", [_by_line(infos)]

    for at, (name, frames) in enumerate(scenes()):
        poses = {
            str(index): [
                {key: each[key] for key in ("cam_R_m2c", "cam_t_m2c")} | {"obj_id": ids[each["label"], each["shape"]]}
                for each in frame["objects"]
            ]
            for index, frame in enumerate(frames)
        }
        yield f"{name}/scene_gt.json", [_by_line(poses)]
        if not at:
            ((fx, _, cx), (_, fy, cy), _), frame = frames[0]["K"], frames[0]
            sensor = {
                "cx": cx,
                "cy": cy,
                "depth_scale": MILLIMETRES[frame["unit"] or "m"] / frame["depth_scale"],
                "fx": fx,
                "fy": fy,
            }
            yield "camera.json", [_by_line(sensor | {"height": frame["h"], "width": frame["w"]})]
