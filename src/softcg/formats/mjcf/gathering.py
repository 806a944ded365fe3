"""An MJCF model as documents that name no path of its author's, so that MuJoCo opens only what softcg has allowed."""

from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, tostring

from softcg.formats import xml_tree
from softcg.formats.image_allowance import size_in_bytes
from softcg.formats.model_file import ModelFile, search

MAX_DOCUMENTS = 1000
MAX_NESTING = 32

_FOLDER_SETTINGS = ("assetdir", "meshdir", "texturedir", "strippath")


class Bundle:
    """A model with its includes in place, and all that it names."""

    def __init__(self, file: ModelFile) -> None:
        self._file, self._count = file, 0
        self._homes: dict[Element, ModelFile] = {}
        self.files: dict[str, Path | bytes] = {}  # by the names that the documents now use
        self.places: list[str] = []  # where each line came from; no two documents use the same line
        self.text = self._document(file, 0)
        self.size = len(self.text) + sum(map(size_in_bytes, set(self.files.values())))

    def _document(self, file: ModelFile, depth: int) -> bytes:
        root = self._parsed(file, depth, {file.path.resolve()})
        if root.tag != "mujoco":
            raise file.error(f"this is not MJCF: its root is <{root.tag}>, not <mujoco>")
        root[:] = [each for each in root if each.tag != "custom"]  # users' data, and the only text
        folders: dict[str, str] = {}
        for compiler in root.iter("compiler"):
            given = {name: compiler.attrib.pop(name) for name in _FOLDER_SETTINGS if name in compiler.attrib}
            folders |= dict.fromkeys(
                ("meshdir", "texturedir") if "assetdir" in given else (), given.get("assetdir", "")
            )
            folders |= given
        for element in root.iter():
            for name in [each for each in element.attrib if each.startswith("file")]:
                if element.get(name):
                    self._gather(file, element, name, folders, depth)
        margin = b"\n" * len(self.places)
        for element in root.iter():
            element.text, element.tail = "\n", None
            self.places.append(f"line {xml_tree.line_of(element)} of {self._homes[element].path.name}")
        return margin + tostring(root, "unicode").encode()

    def _parsed(self, file: ModelFile, depth: int, included: set[Path], main: ModelFile | None = None) -> Element:
        self._count += 1
        if self._count > MAX_DOCUMENTS or depth > MAX_NESTING:
            raise file.error(f"this is past the limit of {MAX_DOCUMENTS:,} included files, {MAX_NESTING} deep")
        root, main = xml_tree.parse(file), main or file
        self._homes |= dict.fromkeys(root.iter(), file)
        for parent in [each for each in root.iter() if any(map(_is_include, each))]:
            children = []
            for child in parent:
                if not _is_include(child):
                    children.append(child)
                    continue
                path = self._find(child, child.get("file", ""), [main.folder, file.folder])
                if path in included:
                    raise file.error(f"'{child.get('file')}' is included twice", xml_tree.line_of(child))
                included.add(path)
                children += self._parsed(self._file.part(path), depth + 1, included, main)
            parent[:] = children
        return root

    def _gather(self, main: ModelFile, element: Element, name: str, folders: dict[str, str], depth: int) -> None:
        written = element.attrib[name].replace("\\", "/")
        base = PureWindowsPath(written).name
        folder = (
            "" if element.tag == "model" else folders.get("texturedir" if element.tag == "texture" else "meshdir", "")
        )
        starts = [main.folder / folder.replace("\\", "/"), self._homes[element].folder]
        path = self._find(element, base if folders.get("strippath") == "true" else written, starts)
        content = self._document(self._file.part(path), depth + 1) if element.tag == "model" else path
        # An asset with no name takes its file's. A model's assets count from its folder.
        element.set(name, f"{len(self.files)}.xml" if element.tag == "model" else f"{len(self.files)}/{base}")
        self.files[element.attrib[name]] = content

    def _find(self, element: Element, reference: str, starts: list[Path]) -> Path:
        found, refusal = search([reference.replace("\\", "/")], starts, self._file.asset_folder)
        if found is None:
            reason = f"is refused, because {refusal}" if refusal else f"was not found under {self._file.asset_folder}"
            raise self._homes[element].error(
                f"the <{element.tag}> file '{reference}' {reason}", xml_tree.line_of(element)
            )
        return found


def _is_include(element: Element) -> bool:
    return element.tag.lower() == "include"
