"""How a robot's links hang together, and how they move."""

import math
from collections.abc import Collection, Mapping
from xml.etree.ElementTree import Element

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.formats.urdf.values import Values
from softcg.scene.joint import KINDS, KINDS_WITH_A_VALUE, Mimic
from softcg.scene.scene import Scene


def link_of(values: Values, joint: Element, role: str, links: Collection[str]) -> str:
    """role: "parent" or "child"."""
    element = values.child(joint, role)
    name = values.text(element, "link")
    if name not in links:
        raise values.error(element, f"there is no link '{name}'{arguments.suggestion(name, links)}")
    return name


def in_order(values: Values, elements: Mapping[str, Element], before: Mapping[str, str], cycle: str) -> list[str]:
    """The names in the file's order, except that each comes after the one that `before` gives for it."""
    done: dict[str, None] = {}
    for start in elements:
        chain: dict[str, None] = {}
        name: str | None = start
        while name is not None and name not in done:
            if name in chain:
                raise values.error(elements[name], f"the {elements[name].tag} '{name}' {cycle}")
            chain[name] = None
            name = before.get(name)
        done.update(dict.fromkeys(reversed(chain)))
    return list(done)


def add_joints(values: Values, joints: Mapping[str, Element], node_ids: Mapping[str, int], scene: Scene) -> None:
    """node_ids: the node of each link."""
    mimics = {name: mimic for name, joint in joints.items() if (mimic := _mimic(values, joint, joints))}
    leaders = {name: str(mimic.leader) for name, mimic in mimics.items()}
    for name in in_order(values, joints, leaders, "mimics itself, through a cycle of joints"):
        joint = joints[name]
        try:
            kind = arguments.choice("type", values.text(joint, "type"), KINDS)
            scene.add_joint(
                name,
                node_ids[link_of(values, joint, "child", node_ids)],
                kind,
                axis=_axis(values, joint),
                limits=_limits(values, joint) if kind in ("revolute", "prismatic") else None,
                mimic=mimics.get(name),
            )
        except ArgumentError as error:
            raise values.error(joint, f"in the joint '{name}', {error}") from error


def _has_value(joint: Element) -> bool:
    return joint.get("type", "").strip() in KINDS_WITH_A_VALUE


def _axis(values: Values, joint: Element) -> list[float]:
    element = joint.find("axis")
    axis = [] if element is None else values.numbers(element, "xyz", 3, default="1 0 0")
    # Exporters give fixed joints an axis of (0, 0, 0).
    return axis if any(axis) or (axis and _has_value(joint)) else [1, 0, 0]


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
