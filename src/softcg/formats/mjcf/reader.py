"""A MuJoCo model as a scene, with one node for each body. MuJoCo's compiler works out its defaults and frames."""

import math
import os
import re
import shutil
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from softcg.extras import import_extra
from softcg.formats import isolation
from softcg.formats.allowance import CORNERS, DEFORMATIONS, Allowance
from softcg.formats.mjcf import shapes
from softcg.formats.mjcf.gathering import Bundle
from softcg.formats.model_file import ModelFile
from softcg.geometry import primitives
from softcg.geometry.merging import Piece, merge
from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import compose
from softcg.geometry.poses import invert_affine
from softcg.geometry.quaternions import from_quaternion
from softcg.geometry.transforms import rotation, translation
from softcg.geometry.vectors import FloatArray
from softcg.scene.camera import Camera
from softcg.scene.deformation import Skin
from softcg.scene.material import Material
from softcg.scene.rig import Mount
from softcg.scene.scene import Scene
from softcg.scene.texture import Texture

FREE, BALL, SLIDE, HINGE = range(4)  # mjtJoint
SHOWN_GROUPS = 3  # as in MuJoCo's viewer; collision shapes are usually in the next
COLOR_ROLE, RGBA_ROLE = 1, 8  # mjtTextureRole
_UNSET_RGBA = (0.5, 0.5, 0.5, 1.0)
_KEPT = ("body_", "jnt_", "geom_", "cam_", "mesh_", "skin_", "flex_", "hfield_", "mat_", "tex_", "name_", "qpos0")


def read(file: ModelFile) -> Scene:
    if not find_spec("mujoco"):  # to import it here would load OpenGL
        _import_mujoco()
    bundle = Bundle(file)
    model, _ = isolation.convert(file, "MuJoCo", partial(_compile, bundle.files, bundle.places), bundle.text)
    scene, bodies, paint = Scene(up="z"), list[int](), cache(partial(_material, model))
    for body in range(len(model.body_pos)):
        bodies.append(_add_body(scene, model, body, bodies[model.body_parentid[body]] if body else None))
    allowance = Allowance(lambda: bundle.size, lambda problem: file.error(f"it {problem}"))
    _add_geoms(scene, model, bodies, paint, allowance)
    for skin in np.flatnonzero(model.skin_group < SHOWN_GROUPS).tolist():
        allowance.spend(DEFORMATIONS, int(model.skin_vertnum[skin]) * int(model.skin_bonenum[skin]))
        material = paint(model.skin_matid[skin], tuple(model.skin_rgba[skin]), model.skin_texcoordadr[skin] >= 0)
        scene.add(shapes.skin(model, skin), material, name=_name(model, "skin", skin)).skin = _skin(model, skin, bodies)
    for flex in np.flatnonzero(model.flex_group < SHOWN_GROUPS).tolist():
        material = paint(model.flex_matid[flex], tuple(model.flex_rgba[flex]), False)
        scene.add(_flex(model, flex), material, name=_name(model, "flex", flex))
    if not (scene.joints or any(node.mesh for node in scene)):
        raise file.error(f"there is nothing to draw: floors are left out, and so are groups from {SHOWN_GROUPS} on")
    for index, body in enumerate(model.cam_bodyid):
        lens = {"ortho_height" if model.cam_projection[index] else "fov_y": model.cam_fovy[index]}
        pose = compose(
            invert_affine(scene.tree.world_from_model(scene.tree.entries[bodies[body]])), model.world_from_camera[index]
        )
        scene.tree.rig.mounts.append(Mount(bodies[body], Camera.from_pose(pose, **lens), _name(model, "cam", index)))
    return scene


def _import_mujoco() -> Any:
    return import_extra("mujoco", "mujoco", "Reading MJCF files")


def _compile(files: dict[str, Path | bytes], places: list[str], path: Path) -> SimpleNamespace:
    """The model's arrays. This runs in a child process, in an empty folder."""
    os.environ["MUJOCO_GL"] = "disable"
    mujoco = _import_mujoco()
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copyfile(content, name) if isinstance(content, Path) else Path(name).write_bytes(content)
    try:
        model = mujoco.MjSpec.from_string(path.read_text("utf-8")).compile()
    except ValueError as error:
        raise ValueError(re.sub(r"line (\d+)", lambda found: places[int(found[1]) - 1], str(error))) from None
    data = mujoco.MjData(model)
    for step in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight, mujoco.mj_flex):
        step(model, data)
    cameras = np.tile(np.eye(4), (model.ncam, 1, 1))
    cameras[:, :3, :3], cameras[:, :3, 3] = data.cam_xmat.reshape(-1, 3, 3), data.cam_xpos
    arrays = {name: np.array(getattr(model, name)) for name in dir(model) if name.startswith(_KEPT)}
    return SimpleNamespace(
        **arrays, names=model.names, flex_points=np.array(data.flexvert_xpos), world_from_camera=cameras
    )


def _name(model: Any, kind: str, index: Any) -> str | None:
    start = getattr(model, f"name_{kind}adr")[index]
    return model.names[start : model.names.index(0, start)].decode(errors="replace") or None


def _pose(position: Any, wxyz: Any) -> FloatArray:
    return compose(translation(position), from_quaternion(np.roll(wxyz, -1)))


def _add_body(scene: Scene, model: Any, body: int, parent: int | None) -> int:
    """A node has one joint, at its origin, so a body may need unnamed nodes above its own. Values are MuJoCo's qpos."""
    pose, anchor, name = _pose(model.body_pos[body], model.body_quat[body]), np.zeros(3), _name(model, "body", body)
    for joint in range(model.body_jntadr[body], model.body_jntadr[body] + model.body_jntnum[body]):
        kind, axis, rest = model.jnt_type[joint], model.jnt_axis[joint], float(model.qpos0[model.jnt_qposadr[joint]])
        own = anchor if kind in (FREE, SLIDE) else model.jnt_pos[joint]
        back = {HINGE: rotation(-math.degrees(rest), axis), SLIDE: translation(-rest * axis)}.get(kind, np.eye(4))
        parent = scene.add(transform=compose(pose, compose(translation(own - anchor), back)), parent=parent).id
        pose, anchor, label = np.eye(4), own, _name(model, "jnt", joint) or f"#{joint}"
        if kind in (FREE, BALL):
            scene.add_joint(label, parent, "floating")
            continue
        limits = tuple(model.jnt_range[joint]) if model.jnt_limited[joint] else None
        turning = "revolute" if limits else "continuous"
        scene.add_joint(label, parent, "prismatic" if kind == SLIDE else turning, axis=axis, limits=limits)  # type: ignore[arg-type]
        scene.set_joints({label: rest})
    if parent is not None and model.body_jntnum[body] and not anchor.any():
        scene[parent].name = name
        return parent
    return scene.add(name=name, transform=compose(pose, translation(-anchor)), parent=parent).id


class _Geom(NamedTuple):
    """All that decides its part of a body's mesh. Bodies whose geoms agree share one."""

    shape: tuple[Any, ...]  # the arguments of `_shape`
    body_from_geom: bytes
    material_id: int


def _add_geoms(scene: Scene, model: Any, bodies: list[int], paint: Any, allowance: Allowance) -> None:
    by_body: dict[int, tuple[list[_Geom], dict[Material, int]]] = {}
    for geom in np.flatnonzero(model.geom_group < SHOWN_GROUPS):
        kind, data_id, size = model.geom_type[geom], model.geom_dataid[geom], model.geom_size[geom]
        if _is_floor(model, kind, data_id):
            continue
        has_uvs = data_id < 0 or (kind != shapes.HFIELD and model.mesh_texcoordadr[data_id] >= 0)
        material = paint(model.geom_matid[geom], tuple(model.geom_rgba[geom]), has_uvs)
        pose = _pose(model.geom_pos[geom], model.geom_quat[geom]) * ((*size, 1) if kind == shapes.ELLIPSOID else 1)
        if material.color[3] > 0:
            geoms, ids = by_body.setdefault(model.geom_bodyid[geom], ([], {}))
            geoms.append(_Geom((kind, data_id, *size), pose.tobytes(), ids.setdefault(material, len(ids))))
    shape_of = cache(partial(_shape, model, allowance))

    def piece(geom: _Geom) -> Piece:
        allowance.spend(CORNERS, (mesh := shape_of(*geom.shape)).faces.size)
        return Piece(mesh, np.frombuffer(geom.body_from_geom).reshape(4, 4), [geom.material_id])

    mesh_of = cache(lambda *geoms: merge([piece(each) for each in geoms]))
    for body, (geoms, ids) in by_body.items():
        node = scene[bodies[body]]
        node.mesh = mesh_of(*geoms)
        node.material = list(ids)


def _is_floor(model: Any, kind: int, data_id: int) -> bool:
    """Beside one, the model would be a speck. A flat height field is terrain that a program has yet to fill in."""
    if kind != shapes.HFIELD:
        return bool(kind == shapes.PLANE)
    heights = model.hfield_data[model.hfield_adr[data_id] :][: model.hfield_nrow[data_id] * model.hfield_ncol[data_id]]
    return not heights.any()


def _shape(model: Any, allowance: Allowance, kind: int, data_id: int, x: float, y: float, z: float) -> Mesh:
    match kind:
        case shapes.SPHERE | shapes.ELLIPSOID:
            return primitives.sphere(x if kind == shapes.SPHERE else 1.0, axis="z")
        case shapes.CAPSULE | shapes.CYLINDER:
            return (primitives.capsule if kind == shapes.CAPSULE else primitives.cylinder)(x, 2 * y, axis="z")
        case shapes.BOX:
            return primitives.box((2 * x, 2 * y, 2 * z), axis="z")
        case shapes.HFIELD:  # a small image can ask for many cells
            allowance.check(CORNERS, 6 * int(model.hfield_nrow[data_id]) * int(model.hfield_ncol[data_id]))
            return shapes.height_field(model, data_id)
    return shapes.mesh(model, data_id)


def _material(model: Any, index: int, rgba: tuple[float, ...], has_uvs: bool) -> Material:
    """A cube map, or a texture with no coordinates to lay it by, gives only its mean colour."""
    color = np.clip(model.mat_rgba[index] if index >= 0 and rgba == _UNSET_RGBA else rgba, 0, 1)
    if index < 0:
        return Material(color)
    texture, image = None, model.mat_texid[index, [COLOR_ROLE, RGBA_ROLE]].max()
    if image >= 0 and has_uvs and not model.tex_type[image]:
        texture = Texture(
            shapes.texture_pixels(model, image), transform=np.eye(2, 3) * model.mat_texrepeat[index, :, None]
        )
    elif image >= 0:
        color[:3] *= shapes.texture_pixels(model, image)[..., :3].mean(axis=(0, 1)) / 255
    metallic, roughness = (min(float(each[index]), 1.0) for each in (model.mat_metallic, model.mat_roughness))
    return Material(
        color,
        texture,
        name=_name(model, "mat", index),
        metallic=max(metallic, 0),
        roughness=None if roughness < 0 else roughness,
    )


def _skin(model: Any, index: int, bodies: list[int]) -> Skin:
    bones = range(model.skin_boneadr[index], model.skin_boneadr[index] + model.skin_bonenum[index])
    weights = np.zeros((model.skin_vertnum[index], len(bones)))
    for column, bone in enumerate(bones):
        own = slice(model.skin_bonevertadr[bone], model.skin_bonevertadr[bone] + model.skin_bonevertnum[bone])
        weights[model.skin_bonevertid[own], column] = model.skin_bonevertweight[own]
    indices = np.argsort(-weights, axis=1, kind="stable")[:, : np.count_nonzero(weights, axis=1).max()]
    binds = [invert_affine(_pose(model.skin_bonebindpos[each], model.skin_bonebindquat[each])) for each in bones]
    joints = [bodies[model.skin_bonebodyid[each]] for each in bones]
    return Skin(joints, binds, indices, np.take_along_axis(weights, indices, axis=1))


def _flex(model: Any, index: int) -> Mesh:
    """At rest: a cable's edges, a cloth's elements, or a solid's shell."""
    points, dimension = (
        model.flex_points[model.flex_vertadr[index] :][: model.flex_vertnum[index]],
        model.flex_dim[index],
    )
    if dimension == 3:
        return Mesh(
            points, model.flex_shell[model.flex_shelldataadr[index] :][: 3 * model.flex_shellnum[index]].reshape(-1, 3)
        )
    corners = model.flex_elem[model.flex_elemdataadr[index] :][: (dimension + 1) * model.flex_elemnum[index]]
    return Mesh(points, corners.reshape(-1, 3)) if dimension == 2 else Mesh(points, lines=corners.reshape(-1, 2))
