"""ufbx's own evaluation of a file. Its binding can crash Python, so these are for the child process."""

import gc
import sys

import numpy as np
import ufbx

from softcg.formats.fbx import importer
from softcg.formats.fbx.importer import held

TIMES = (0, 0.25, 0.5, 0.75)


def posed_points(path):
    """For each time in the first clip, each mesh's control points in the world, by the name of its node."""
    scene, found = held(ufbx.load_file(str(path))), []
    stack = held(scene.anim_stacks[0])
    for time in TIMES:
        posed = held(ufbx.evaluate_scene(scene, stack.anim, stack.time_begin + time, evaluate_skinning=True))
        found.append({})
        for node in map(held, posed.nodes):
            if mesh := held(node.mesh):
                points, columns = np.array(held(mesh.skinned_position.values)), np.array(node.geometry_to_world)
                found[-1][node.name] = points @ columns[:3] + columns[3] if mesh.skinned_is_local else points
    return found


def lost_references(path):
    """The kinds of ufbx's objects that lose references to the importer, which has then missed a `held`."""
    scene = importer.load(path.read_bytes())
    elements = [held(each) for each in scene.elements]
    lists = [held(each).position_offsets for each in scene.blend_shapes] + [held(each).faces for each in scene.meshes]
    watched = elements + lists
    held(watched * 1000)
    before = [sys.getrefcount(each) for each in watched]
    importer.plain(scene, [])
    after = [sys.getrefcount(each) for each in watched]
    gc.collect()  # which crashes on any other that has been freed
    return {type(each).__name__ for each, old, new in zip(watched, before, after, strict=True) if new < old}
