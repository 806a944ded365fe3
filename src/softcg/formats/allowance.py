"""Bounds on what a small file can make a reader build, by using the same data again and again."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from softcg.errors import FormatError
from softcg.formats.salvage import fatal

Blame = Callable[[str], FormatError]  # names the part of the file that has a problem, such as "repeats ..."


@dataclass(eq=False)
class Limit:
    """Stored data takes at least a byte for each thing, so only those beyond the file's bytes count."""

    things: str
    beyond_bytes: int
    at_most: float = math.inf


CORNERS = Limit("corners in copies of meshes", 30_000_000)
DEFORMATIONS = Limit("morph offsets and joint weights", 50_000_000)
DEFORMED_VERTICES = Limit("vertices in nodes that deform", 50_000_000)
KEYS = Limit("numbers in animation keys", 50_000_000)
TRACKS = Limit("animation tracks", 1_000_000)


class Allowance:
    """What one model has asked for. Its size is a function, since it grows as buffers or layers are read."""

    def __init__(self, size: Callable[[], int], blame: Blame) -> None:
        self._size, self._blame = size, blame
        self._spent: Counter[Limit] = Counter()

    def spend(self, limit: Limit, count: int, blame: Blame | None = None) -> None:
        self._spent[limit] += count
        self.check(limit, self._spent[limit], blame)

    def check(self, limit: Limit, count: int, blame: Blame | None = None) -> None:
        if count > min(self._size() + limit.beyond_bytes, limit.at_most):
            passed = limit.at_most if count > limit.at_most else limit.beyond_bytes
            problem = f"repeats the file's data beyond the limit of {passed:,} {limit.things}"
            raise fatal((blame or self._blame)(problem))
