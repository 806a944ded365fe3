"""The zip archive that holds a 3MF file's models and images, which it calls parts. A ZAE file is one too."""

import io
import posixpath
import zipfile
import zlib
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.errors import FormatError
from softcg.formats import xml_tree
from softcg.formats.model_file import ModelFile
from softcg.formats.salvage import fatal, leaving_out, note_fault
from softcg.formats.text import quoted

# Meshes shrink 5 to 20 times. Small files may do better, and are harmless.
MAX_RATIO = 100
ALWAYS_ALLOWED = 16 * 2**20
MAX_UNPACKED = 2 * 2**30

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)


class Package:
    def __init__(self, file: ModelFile) -> None:
        self.file = file
        data = file.read_bytes()
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE as error:
            raise file.error(
                f"a {file.path.suffix[1:].upper()} file is a zip archive, and this is none, or is cut short ({error})"
            ) from error
        self._entries = {part_key(entry.filename): entry for entry in self._archive.infolist()}
        self._limit = min(max(MAX_RATIO * len(data), ALWAYS_ALLOWED), MAX_UNPACKED)
        self._unpacked = 0

    def __contains__(self, name: str) -> bool:
        return part_key(name) in self._entries

    def names(self) -> list[str]:
        return list(self._entries)

    def root_model(self) -> str:
        """The name of the part that says what to build."""
        if "_rels/.rels" in self:
            for link in xml_tree.parse(self.file, self.read("_rels/.rels"), "_rels/.rels"):
                if link.get("Type", "").endswith("/3dmodel"):
                    return link.get("Target", "")
        return "/3D/3dmodel.model"

    def read(self, name: str) -> bytes:
        if name not in self:
            raise self.file.error(f"the archive has no part '{name}'")
        entry = self._entries[part_key(name)]
        self._unpacked += entry.file_size
        if self._unpacked > self._limit:
            raise fatal(
                self.file.error(
                    f"'{name}' is refused as a zip bomb: the archive would unpack to {self._unpacked:,} bytes, "
                    f"and the limit for its size is {self._limit:,}"
                )
            )
        # The other methods are not allowed in 3MF, and Python cannot stop them at the declared size.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self.file.error(f"'{name}' is compressed by a method other than Deflate")
        try:
            with self._archive.open(entry) as stream:
                return stream.read(entry.file_size)
        except _DAMAGE as error:
            raise self.file.error(f"'{name}' cannot be unpacked: {error}") from error


def part_key(name: str) -> str:
    """What all spellings of a part's name have in common."""
    return posixpath.normpath("/" + unquote(name).replace("\\", "/").lstrip("/")).lower()


# One XML model in the archive: its resources by id, and errors that point at them.

_ROWS = {"vertex": ("x", "y", "z"), "triangle": ("v1", "v2", "v3", "pid", "p1", "p2", "p3"), "tex2coord": ("u", "v")}
PRUSA_PAINT, BAMBU_PAINT = "slic3rpe:mmu_segmentation", "paint_color"
# Triangle sets only give names to faces, and slices repeat the mesh. Others are warned about where they are used.
_KNOWN_EXTENSIONS = (
    *("/core/", "/material/", "/production/", "/trianglesets/", "/slice/", "/booleanoperations/"),
    *("/beamlattice/", "/displacement/", "/volumetric/", "/implicit/"),
)


class ModelPart:
    def __init__(self, package: Package, name: str) -> None:
        self.package = package
        self.file = package.file
        self._name = name.lstrip("/")
        self.root = xml_tree.parse(self.file, package.read(name), self._name, _ROWS, (PRUSA_PAINT, BAMBU_PAINT))
        if self.root.tag != "model":
            raise self.error(self.root, "is not the root of a 3MF model")
        for prefix in self.root.get("requiredextensions", "").split():
            extension = self.root.get(f"xmlns:{prefix}", prefix)
            if not any(known in extension for known in _KNOWN_EXTENSIONS):
                raise self.error(self.root, f"requires the extension {extension}, which softcg cannot read")
        self._resources: dict[float, Element] = {}
        for element in self.root.iterfind("resources/*[@id]"):
            with leaving_out("it"):
                self._resources[self.integer(element, "id")] = element

    def error(self, element: Element, message: str) -> FormatError:
        return self.file.error(f"{self._name}, line {xml_tree.line_of(element)}: <{element.tag}> {message}")

    def resource(
        self, user: Element, number: float, tag: str | None = None, home: "ModelPart | None" = None
    ) -> Element:
        """The resource with this id, which `user` refers to. `home` is the part that holds it, if not this one."""
        found = (home or self)._resources.get(number)
        if found is None or tag not in (None, found.tag):
            raise self.error(user, f"refers to the {tag or 'resource'} {number:.15g}, which does not exist")
        return found

    def numbers(self, element: Element, attribute: str, default: str = "") -> NDArray[np.float64]:
        """An attribute that lists finite numbers."""
        text = element.get(attribute, default)
        try:
            return np.asarray_chkfinite(text.split(), np.float64)
        except ValueError as error:
            raise self.error(element, f"needs numbers for its {attribute}, not {quoted(text)}") from error

    def integer(self, element: Element, attribute: str, default: str = "") -> float:
        """A whole number, kept as a float like those in the tables of triangles."""
        values = self.numbers(element, attribute, default)
        if len(values) != 1 or not values[0].is_integer():
            text = quoted(element.get(attribute, ""))
            raise self.error(element, f"needs a whole number for its {attribute}, not {text}")
        return float(values[0])

    def indices(self, user: Element, values: NDArray[Any], count: int, kind: str) -> NDArray[np.intp]:
        """`values` as indices into `count` things."""
        if fault := self.index_fault(user, values, count, kind):
            raise fault
        return values.astype(np.intp)

    def sound_rows(self, user: Element, rows: NDArray[Any], count: int, kind: str, loss: str) -> NDArray[np.bool_]:
        """Which rows hold only indices into `count` things. loss: what becomes of the triangles of the others."""
        is_sound = np.asarray(_are_indices(rows, count).all(axis=1))
        if fault := self.index_fault(user, rows[~is_sound], count, kind):
            note_fault(fault, f"{np.count_nonzero(~is_sound)} of {len(rows)} triangles {loss}")
        return is_sound

    def index_fault(self, user: Element, values: NDArray[Any], count: int, kind: str) -> FormatError | None:
        wrong = values[~_are_indices(values, count)]
        if not len(wrong):
            return None
        problem = f"has the {kind} index {wrong[0]:.15g}" if np.isfinite(wrong[0]) else f"lacks a {kind} index"
        return self.error(user, f"{problem}; there are {count}, counted from 0")


def _are_indices(values: NDArray[Any], count: int) -> NDArray[np.bool_]:
    return np.asarray((values >= 0) & (values < count) & (values == np.floor(values)))
