"""The Python and the command line that draw the viewer's picture again, pixel for pixel."""

import json
import shlex
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from softcg.scene.joints import JointKey
from softcg.viewer.scene_view import SceneView, Size, ViewState

PICTURE = "picture.png"
_LINE_LENGTH = 84


def where_to_run(scene_view: SceneView) -> str | None:
    """A browser does not say where a dropped file came from, so its path is relative."""
    if scene_view.source is None or (path := PurePath(scene_view.source["path"])).is_absolute():
        return None
    return f"Run this in the folder that holds {_literal(path.parts[0])}."


def python_for(scene_view: SceneView, size: Size) -> str:
    view, lines = scene_view.view, ["import softcg as cg", ""]
    if scene_view.source is not None:
        options = dict(scene_view.source)
        lines += [f"# {where}"] if (where := where_to_run(scene_view)) else []
        lines.append(_call("scene = cg.load", [_literal(options.pop("path"))], options))
    if view.up != scene_view.as_given.up:
        lines.append(f"scene.up = {_literal(view.up)}")
    lines += [f"scene[{node_id}].visible = {node_id not in view.hidden}" for node_id in _toggled(scene_view)]
    if joints := _moved_joints(scene_view):
        pairs = (f"    {_literal(key)}: {_literal(value)}," for key, value in joints.items())
        lines += ["scene.set_joints({", *pairs, "})"]
    if view.camera is None:
        lines.append(_call("camera = cg.Camera.orbit", [], scene_view.orbit_keywords()))
    camera = "camera" if view.camera is None else f"camera={view.camera}"
    lines.append(_call("frame = cg.render", ["scene", camera], {"size": size} | view.render_keywords()))
    return "\n".join([*lines, f'frame.save("{PICTURE}")'])


def command_for(scene_view: SceneView, size: Size) -> str | None:
    """For a POSIX shell. A scene that came from no file has none."""
    if scene_view.source is None:
        return None
    view, source = scene_view.view, dict(scene_view.source)
    path = source.pop("path")
    xacro_args = [("xacro_args", f"{name}={value}") for name, value in source.pop("xacro_args", {}).items()]
    options = [*source.items(), *xacro_args, ("size", f"{size[0]}x{size[1]}")]
    unset = ViewState(up=scene_view.as_given.up)
    for name in ViewState._fields:
        if name not in ("hidden", "joints") and getattr(view, name) != getattr(unset, name):
            options.append(("outputs" if name == "output" else name, getattr(view, name)))
    options += [("hide" if node_id in view.hidden else "show", node_id) for node_id in _toggled(scene_view)]
    options += [("joint", f"{key}={_literal(value)}") for key, value in _moved_joints(scene_view).items()]

    words = ["softcg", "view", f"./{path}" if path.startswith("-") else path, "-o", PICTURE]
    for name, value in options:
        words.append("--" + name.replace("_", "-"))
        if isinstance(value, tuple):
            words.append(",".join(map(_literal, value)))
        elif value is not True:
            words.append(value if isinstance(value, str) else _literal(value))
    return shlex.join(words)


def _toggled(scene_view: SceneView) -> list[int]:
    return sorted(each for each in scene_view.view.hidden ^ scene_view.as_given.hidden if each in scene_view.scene)


def _moved_joints(scene_view: SceneView) -> dict[JointKey, float]:
    return {
        key: joint.value
        for key, joint in scene_view.scene.joints.items()
        if joint.is_settable and joint.value != scene_view.as_given.joints.get(joint.node_id)
    }


def _call(start: str, positional: list[str], keywords: Mapping[str, Any]) -> str:
    parts = [*positional, *(f"{name}={_literal(value)}" for name, value in keywords.items())]
    line = f"{start}({', '.join(parts)})"
    return line if len(line) <= _LINE_LENGTH else "\n".join([f"{start}(", *(f"    {each}," for each in parts), ")"])


def _literal(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))})"
    if isinstance(value, str):  # JSON's double quotes are Python's too, for text that needs no other escapes
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    return repr(value).removesuffix(".0")
