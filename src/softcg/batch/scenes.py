"""A worker's job in a dataset of scenes: make one, render and label its views, and fill its folder."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from softcg.batch import bop
from softcg.batch.encodings import fitted_depth_scale
from softcg.batch.plan import CameraView, Plan
from softcg.batch.views import DraftFiles, rendered_views, save_thumbnail, save_transforms
from softcg.errors import ArgumentError
from softcg.geometry.space import MILLIMETRES
from softcg.rendering.framing import given_camera
from softcg.scene.camera import Camera
from softcg.scene.scene import Scene, as_scene
from softcg.settings import DEFAULT_SIZE
from softcg.vision.annotations import annotate_picture, class_ids_of
from softcg.vision.coco import coco_record, is_kept
from softcg.vision.objects import PosedView, objects_of


def make_scene(name: str, plan: Plan) -> tuple[Scene, tuple[CameraView, ...]]:
    """Its name ends in its index."""
    assert plan.scenes
    made = plan.scenes.recipe.make(int(name.rpartition("/")[2]), plan.options["seed"])
    if not isinstance(made, tuple | list) or len(made) != 2:
        raise ArgumentError(f"make_scene must return a scene and its cameras, not {type(made).__name__}")
    scene = as_scene("the scene that make_scene returns", made[0]).at(plan.options["time"], plan.options["clip"])
    given = made[1] if isinstance(made[1], Iterable) and not isinstance(made[1], str) else [made[1]]
    cameras = [given_camera(scene, each) or Camera.fit(scene, plan.size or DEFAULT_SIZE) for each in given]
    if not cameras:
        raise ArgumentError("make_scene returned no cameras")
    return scene, tuple(CameraView(each, plan.size or each.size or DEFAULT_SIZE) for each in cameras)


def write_scene(scene: Scene, views: tuple[CameraView, ...], plan: Plan, threads: int, files: DraftFiles) -> None:
    assert plan.scenes
    objects, least = objects_of(scene.tree), plan.scenes.min_visible_fraction
    class_ids = class_ids_of(plan.scenes.classes, scene, objects)
    writer = bop.SceneWriter(scene, objects, files, least) if plan.scenes.format == "bop" else None
    still = plan._replace(options=plan.options | {"time": None, "clip": None})
    fixed_scale = MILLIMETRES[scene.unit or "m"] if plan.scenes.has_depth_in_mm else plan.depth_scale
    nodes = {each.id: [part.node for part in each.parts] for each in objects}
    frames: list[dict[str, Any]] = []
    for index, frame in enumerate(rendered_views(scene, views, still, threads, also=["instance"])):
        shot = PosedView(scene, frame.camera, frame.size, threads)
        scale = fixed_scale or fitted_depth_scale(float(np.max(frame.depth)) if "depth" in frame else 1.0)
        if not index:
            save_thumbnail(frame, files)
        if writer:
            labels = writer.add_view(index, shot, frame, scale)
        else:
            seen = annotate_picture(shot, objects, class_ids, frame.instance)
            labels = [
                {"label": each.label, **({"class_id": each.class_id} if plan.scenes.classes else {})}
                | {"name": each.name, "instances": nodes[each.id], **coco_record(each, seen.camera)}
                for each in seen
                if is_kept(each, least)
            ]
        names = {
            each: bop.file_name(each, index) if writer else each.file_name(index, len(views)) for each in plan.encodings
        }
        for each, name in names.items():
            values = frame[each.output]
            files.write(name, each.encode(bop.as_stored(each, values) if writer else values, scale))
        depth_scale = {"depth_scale": scale} if ("depth", ".png") in plan.encodings else {}
        frames.append({"files": names, **depth_scale, "objects": labels})
    save_transforms(views, frames, {"up": scene.up, "unit": scene.unit}, files)
    if writer:
        writer.finish()
