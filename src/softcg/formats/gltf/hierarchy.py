"""Which nodes are shown, and under which parents."""

from collections.abc import Iterator

from softcg.formats.gltf.entry import Entry
from softcg.scene.rig import index_of


def shown_nodes(root: Entry, key: str | int | None) -> list[tuple[Entry, Entry | None]]:
    """Each node of a scene with its parent, depth first. With no scenes, all nodes are shown."""
    nodes = root.children("nodes")
    children = {node: node.follow_each("children", "nodes") for node in nodes}
    parents = _parents(children)
    tops = [node for node in nodes if node not in parents]
    _refuse_cycles(parents, reached=set(_depth_first(tops, children)))
    if scene := _chosen_scene(root, key):
        tops = list(dict.fromkeys(scene.follow_each("nodes", "nodes")))
        for node in tops:
            if node in parents:
                raise scene.error(f"lists {node.place} as a root, but it is a child of {parents[node].place}")
    return [(node, parents.get(node)) for node in _depth_first(tops, children)]


def _chosen_scene(root: Entry, key: str | int | None) -> Entry | None:
    scenes = root.children("scenes")
    if key is not None:
        return scenes[index_of("scene", key, [scene.name for scene in scenes])]
    return root.follow_optional("scene", "scenes") or next(iter(scenes), None)


def _parents(children: dict[Entry, list[Entry]]) -> dict[Entry, Entry]:
    parents: dict[Entry, Entry] = {}
    for parent, below in children.items():
        for child in below:
            if child in parents:
                raise child.error(
                    f"is a child of both {parents[child].place} and {parent.place}; "
                    "nodes must form trees, with one parent each and no cycle"
                )
            parents[child] = parent
    return parents


def _refuse_cycles(parents: dict[Entry, Entry], reached: set[Entry]) -> None:
    """With one parent each, a node that no root leads to is on a cycle or hangs from one."""
    node = next((node for node in parents if node not in reached), None)
    if node is None:
        return
    for _ in parents:  # enough steps up to be on the cycle itself
        node = parents[node]
    raise node.error("is its own ancestor; nodes must not form a cycle")


def _depth_first(tops: list[Entry], children: dict[Entry, list[Entry]]) -> Iterator[Entry]:
    waiting = tops[::-1]
    while waiting:
        node = waiting.pop()
        yield node
        waiting.extend(reversed(children[node]))
