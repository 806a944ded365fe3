"""A robot as a scene, with one node for each link."""

import math
import re
from collections.abc import Collection, Mapping
from xml.etree.ElementTree import Element, SubElement

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.formats import xml_tree
from softcg.formats.model_file import ModelFile
from softcg.formats.salvage import note_fault, noting_faults, raise_faults, sparing_the_rest
from softcg.formats.urdf.links import Bodies, Body
from softcg.formats.urdf.packages import Packages
from softcg.formats.urdf.templates import expanded, is_fragment, is_template
from softcg.formats.urdf.values import Values
from softcg.scene.joints import KINDS, KINDS_WITH_A_VALUE, JointKind, Mimic
from softcg.scene.scene import Scene

MAX_CHAIN = 2000  # a joint moves all that hangs from it, so a chain takes time by the square of its length

# ROS's way to name a variable of the environment, with a default. A model must not read the environment.
_OPTENV = re.compile(r"\$\(optenv\s+\w+([^()]*)\)")


@noting_faults()
def read(file: ModelFile, xacro_args: Mapping[str, str] | None = None) -> Scene:
    values, robot = Values(file), xml_tree.parse(file)
    if robot.tag != "robot":
        raise values.error(robot, f"this is not URDF: its root is <{robot.tag}>, not <robot>")
    if xacro_args or file.path.suffix.lower() == ".xacro" or is_template(robot):
        robot = expanded(file, xacro_args or {})
    for element in robot.iter():
        element.attrib = {key: _OPTENV.sub(lambda found: found[1].strip(), text) for key, text in element.items()}
    links = values.by_name(robot.findall("link") + _soft_bodies(robot))
    mounts = _mounts(values, links, robot.findall("joint"))
    parents = _parents(values, links, mounts)
    order = in_order(links, parents)
    placed = set(order)
    if lost := [name for name in links if name not in placed]:
        reason = "hangs from a missing link, or from a loop: a robot must be a tree"
        error = values.error(links[lost[0]], f"the link '{lost[0]}' {reason}")
        note_fault(error, f"{len(lost)} of {len(links)} links are left out")
    if not order:
        raise_faults()
        hint = "; this looks like a part of a template, so load the file that includes it" if is_fragment(file) else ""
        raise values.error(robot, f"the robot has no links{hint}")
    _check_depth(values, links, order, parents)
    scene = Scene(up="z")
    node_ids: dict[str, int] = {}
    for name in order:
        pose = None
        with sparing_the_rest(f"the link '{name}' is put at its parent's origin"):
            pose = values.origin(mounts[name]) if name in mounts else None
        node_ids[name] = scene.add(name=name, transform=pose, parent=node_ids.get(parents.get(name, ""))).id
    moved = {joint: node_ids[child] for child, joint in mounts.items() if child in node_ids}
    joints = values.by_name(list(moved))
    add_joints(values, joints, {name: moved[joint] for name, joint in joints.items()}, scene)

    bodies = _bodies(values, robot, {name: link for name, link in links.items() if name in placed})
    if not bodies and not joints:
        raise_faults()
    for name, (mesh, materials) in bodies.items():
        node = scene[node_ids[name]]
        node.mesh = mesh
        node.material = materials
    return scene


def _soft_bodies(robot: Element) -> list[Element]:
    """Bullet's <deformable>, as a link that shows its mesh at rest."""
    bodies = robot.findall("deformable") + robot.findall("reduced_deformable")
    for visual in (visual for body in bodies for visual in body.findall("visual[@filename]")):
        mesh = xml_tree.Element("mesh", visual.attrib)
        mesh.line = xml_tree.line_of(visual) or 0
        SubElement(visual, "geometry").append(mesh)
    return bodies


def _mounts(values: Values, links: dict[str, Element], joints: list[Element]) -> dict[str, Element]:
    """The joint that each link hangs from."""
    mounts: dict[str, Element] = {}
    for joint in joints:
        with sparing_the_rest("the joint is left out"):
            child = link_of(values, joint, "child", links)
            if mounts.setdefault(child, joint) is not joint:
                first = mounts[child].get("name")
                raise values.error(joint, f"the link '{child}' hangs from '{first}' already: a robot must be a tree")
    return mounts


def _parents(values: Values, links: dict[str, Element], mounts: dict[str, Element]) -> dict[str, str]:
    """A link whose parent is missing has "", which is no link's name. Gazebo's "world" need not be declared."""
    parents = dict.fromkeys(mounts, "")
    known = {*links, "world"}
    for child, joint in mounts.items():
        with sparing_the_rest("the joint is left out"):
            parents[child] = link_of(values, joint, "parent", known)
    return {child: parent for child, parent in parents.items() if parent in links or not parent}


def _check_depth(values: Values, links: dict[str, Element], order: list[str], parents: dict[str, str]) -> None:
    depths: dict[str, int] = {}
    for name in order:
        depths[name] = depths[parents[name]] + 1 if name in parents else 1
        if depths[name] > MAX_CHAIN:
            raise values.error(links[name], f"the link '{name}' ends a chain beyond the limit of {MAX_CHAIN:,} links")


def _bodies(values: Values, robot: Element, links: dict[str, Element]) -> dict[str, Body]:
    """What the links look like; or what they collide with, where the whole robot has nothing else to show."""
    packages = Packages(values.file, [element.get("filename", "").strip() for element in robot.iter()])
    bodies = Bodies(values, packages, robot)
    for tag in ("visual", "collision"):
        if found := {name: body for name, link in links.items() if (body := bodies.of(link, tag))}:
            if tag == "collision" and robot.find("link/visual") is not None:
                values.file.warn("no visual could be read, so the collision geometry is drawn")
            packages.mention_the_rest()
            return found
    return {}


# How a robot's links hang together, and how they move.


def link_of(values: Values, joint: Element, role: str, links: Collection[str]) -> str:
    """role: "parent" or "child"."""
    element = values.child(joint, role)
    name = values.text(element, "link")
    if name not in links:
        raise values.error(element, f"there is no link '{name}'{arguments.suggestion(name, links)}")
    return name


def in_order(names: Collection[str], before: Mapping[str, str]) -> list[str]:
    """The names in the file's order, except that each comes after the one that `before` gives for it.

    Those that lead back to a cycle, or to a name that is not among them, are left out.
    """
    is_sound: dict[str, bool] = {}
    for start in names:
        chain: dict[str, None] = {}
        name: str | None = start
        while name is not None and name in names and name not in is_sound and name not in chain:
            chain[name] = None
            name = before.get(name)
        is_sound.update(dict.fromkeys(reversed(chain), name is None or is_sound.get(name, False)))
    return [name for name, sound in is_sound.items() if sound]


def add_joints(values: Values, joints: Mapping[str, Element], node_ids: Mapping[str, int], scene: Scene) -> None:
    """node_ids: the node that each joint moves."""
    mimics = {}
    for name, joint in joints.items():
        with sparing_the_rest("<mimic> is ignored"):
            if mimic := _mimic(values, joint, joints):
                mimics[name] = mimic
    order = dict.fromkeys(in_order(joints, {name: str(mimic.leader) for name, mimic in mimics.items()}))
    for name in [name for name in joints if name not in order]:
        values.warn(joints[name], f"the joint '{name}' follows a cycle of mimics; <mimic> is ignored")
        del mimics[name]
        order[name] = None
    for name in order:
        joint = joints[name]
        kind, axis, limits = _kind(values, joint), [1.0, 0.0, 0.0], None
        with sparing_the_rest("the axis is taken to be x"):
            axis = _axis(values, joint) or axis
        with sparing_the_rest("the limits are left out"):
            limits = _limits(values, joint) if kind in ("revolute", "prismatic") else None
        try:
            scene.add_joint(name, node_ids[name], kind, axis=axis, limits=limits, mimic=mimics.get(name))
        except ArgumentError as error:
            raise values.error(joint, f"in the joint '{name}', {error}") from error


def _kind(values: Values, joint: Element) -> JointKind:
    kind = joint.get("type", "").strip()
    try:
        # Bullet's ball joint has three degrees of freedom, so no one value: it is posed by its node's transform.
        return "floating" if kind == "spherical" else arguments.choice("type", kind, KINDS)
    except ArgumentError as error:
        values.warn(joint, f"in the joint '{joint.get('name')}', {error}; it is taken to be fixed")
        return "fixed"


def _has_value(joint: Element) -> bool:
    return joint.get("type", "").strip() in KINDS_WITH_A_VALUE


def _axis(values: Values, joint: Element) -> list[float] | None:
    element = joint.find("axis")
    if element is None:
        return None
    axis = values.numbers(element, "xyz", 3, default="1 0 0")
    if not any(axis) and _has_value(joint):  # exporters give fixed joints an axis of (0, 0, 0)
        raise values.error(element, "the axis must have a direction")
    return axis if any(axis) else None


def _limits(values: Values, joint: Element) -> tuple[float, float] | None:
    limit = joint.find("limit")
    if limit is None or not limit.attrib.keys() & {"lower", "upper"}:
        return None
    lower, upper = (values.number(limit, end, default="0", largest=math.inf) for end in ("lower", "upper"))
    return (lower, upper) if lower <= upper else None  # Bullet's way to say "unlimited"


def _mimic(values: Values, joint: Element, joints: Mapping[str, Element]) -> Mimic | None:
    mimic = joint.find("mimic")
    if mimic is None or not _has_value(joint):
        return None
    leader = values.text(mimic, "joint")
    if leader not in joints or not _has_value(joints[leader]):
        values.warn(mimic, f"<mimic> is ignored, because there is no moving joint '{leader}'")
        return None
    return Mimic(leader, values.number(mimic, "multiplier", default="1"), values.number(mimic, "offset", default="0"))
