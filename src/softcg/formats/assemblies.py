"""A limit on formats whose nodes can use other nodes many times over."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from softcg.errors import FormatError

T = TypeVar("T", bound=Hashable)

MAX_NODES = 1_000_000
MAX_DEPTH = 256


def check_assembly(
    tops: Iterable[T], children: Callable[[T], Iterable[T]], error: Callable[[T, str], FormatError]
) -> None:
    """Raise unless the tree below `tops` is fit to be expanded by recursion.

    Thirty nodes that each use the next one twice make a billion, so they are counted before any is made.
    """
    measured: dict[T, tuple[int, int]] = {}
    ancestors: set[T] = set()
    too_many = f"expands to more than {MAX_NODES:,} nodes"

    def measure(node: T) -> tuple[int, int]:
        """How many nodes it stands for, and how many levels."""
        if node in ancestors:
            raise error(node, "contains itself; nodes must not form a cycle")
        count, levels = measured.get(node, (0, 1))
        if len(ancestors) + levels > MAX_DEPTH:
            raise error(node, f"leads to nodes that are nested more than {MAX_DEPTH} deep")
        if not count:
            count = 1
            ancestors.add(node)
            for child in children(node):
                child_count, child_levels = measure(child)
                count, levels = count + child_count, max(levels, child_levels + 1)
            ancestors.remove(node)
            measured[node] = count, levels
        return count, levels

    total = 0
    for top in tops:
        total += measure(top)[0]
        if total > MAX_NODES:
            raise error(top, too_many)
