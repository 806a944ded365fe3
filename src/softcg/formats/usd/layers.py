"""A stage that is composed only of layers which the model may reach.

USD would open whatever a layer names. So it is only given copies, in the child's own folder. Opening one layer opens no
other, and before any is composed, every path in it is replaced by that of another such copy, or by one that is nowhere.
"""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from pxr import Ar, Sdf, Tf, Usd

from softcg.errors import FormatError
from softcg.formats import isolation
from softcg.formats.allowance import Allowance, Limit
from softcg.formats.assemblies import MAX_DEPTH, MAX_NODES, MAX_REPEATED_NODES
from softcg.formats.decoding import decode
from softcg.formats.model_file import ModelFile, search, spellings_of
from softcg.formats.salvage import FatalFormatError
from softcg.formats.threemf.package import ALWAYS_ALLOWED, MAX_RATIO, MAX_UNPACKED, Package, part_key
from softcg.formats.usd.records import Asset

LAYERS = Limit("layers", 100_000, at_most=100_000)
PRIMS = Limit("prims", MAX_REPEATED_NODES, at_most=MAX_NODES)

_LISTS = ("explicitItems", "addedItems", "prependedItems", "appendedItems", "deletedItems", "orderedItems")
_CLIP_TIMING = ("primPath", "active", "times", "interpolateMissingClipValues")
_COPY = re.compile(r"[^\s@'\"<]*?(layer-\d+\.usd)c?")
# What USD raises, and what arrays of the wrong type or length do.
_DAMAGE = (Tf.ErrorException, FormatError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


class Report:
    """What was left out, and how much the stage has asked for."""

    def __init__(self, size: int) -> None:
        self.size = size  # of the files on the disk
        self._places: dict[tuple[str, str], dict[str, None]] = {}
        self.allowance = Allowance(lambda: self.size, lambda problem: FormatError(f"the stage {problem}"))

    def note(self, place: object, problem: str, remedy: str = "it is left out") -> None:
        self._places.setdefault((problem, remedy), {})[str(place)] = None

    def faults(self) -> list[tuple[str, str]]:
        return [
            (
                f"{next(iter(places))} {problem}",
                remedy + (f" (and so for {len(places) - 1:,} more)" * (len(places) > 1)),
            )
            for (problem, remedy), places in self._places.items()
        ]

    @contextmanager
    def sparing_the_rest(self, place: object, remedy: str = "it is left out") -> Iterator[None]:
        try:
            yield
        except FatalFormatError:
            raise
        except _DAMAGE as error:
            self.note(place, f"cannot be used: {_reason(error)}", remedy)


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise FatalFormatError(f"its prims and references are nested more than {MAX_DEPTH} deep")


class _Place(NamedTuple):
    """A file on the disk, or a member of it if it is a USDZ."""

    path: Path
    archive: Package | None = None
    member: str = ""


class Layers:
    def __init__(self, file: ModelFile, copy: Path) -> None:
        self.report = Report(copy.stat().st_size)
        self._file = file
        self._folder = copy.parent.resolve()
        self._copies: dict[object, str] = {}  # by place, or for one that is left out by its reference
        self._names: dict[str, str] = {}  # of the copies, as the model spells them
        self._failures: dict[str, str] = {}
        self._layers: dict[str, Any] = {}  # USD finds a layer among the open ones, so it sees them as they are edited
        self._archives: dict[_Place, Package] = {}
        self._waiting: list[tuple[Any, _Place, dict[str, Any]]] = []
        self._references: list[tuple[str, _Place]] = []
        self._members: dict[_Place, bytes] = {}
        self._unpacked = 0
        self._sizes: dict[object, int] = {}
        top = _Place(file.folder / file.path.name)
        self._copies[top] = self._root = self._new_name(file.path.name)
        try:
            self._open(self._root, top, copy.read_bytes(), {})
        except _DAMAGE as error:
            raise FormatError(self._in_own_words(_reason(error))) from error
        while self._waiting:
            self._vet(*self._waiting.pop())

    def compose(self) -> Any:
        root = self._layers[self._root]
        self._size(root, root, Sdf.Path.absoluteRootPath, 0)
        stage = Usd.Stage.Open(root)
        for error in map(str, stage.GetCompositionErrors()):
            if failed := [name for name in _COPY.findall(error) if self._copy(name) in self._failures]:
                self._note_failure(self._copy(failed[0]))
            else:
                self.report.note("composition fails:", self._in_own_words(error), "that arc is left out")
        return stage

    def asset(self, value: Any) -> Asset | None:
        """What the value of an attribute stood for, before its layer was vetted."""
        if not isinstance(value, Sdf.AssetPath) or not value.path:
            return None
        reference, home = self._references[int(value.path)]
        member = self._member(reference, home, by_name=True)
        return Asset(reference, home.path, member and self._unpack(member))

    # Finding and copying.

    def _copy(self, name: str) -> str:
        return (self._folder / name).as_posix()

    def _new_name(self, reference: str) -> str:
        self.report.allowance.check(LAYERS, len(self._names) + 1)
        name = self._copy(f"layer-{len(self._names)}.usd")
        self._names[name] = reference
        return name

    def _in_own_words(self, message: str) -> str:
        line = " ".join(message[:2000].split())
        return _COPY.sub(lambda found: self._names.get(self._copy(found[1]), ""), line)[:280]

    def _note_failure(self, name: str) -> None:
        self.report.note(f"the layer '{self._names[name]}'", self._in_own_words(self._failures[name]))

    def _redirect(self, reference: str, home: _Place, variables: dict[str, Any]) -> str:
        """The copy to use for a layer. Any failure is only told if the layer is needed: a variant may not be."""
        if not reference:  # the same layer stack
            return ""
        reference = _evaluated(reference, variables)
        outer, inner = Ar.SplitPackageRelativePathOuter(reference.partition(":SDF_FORMAT_ARGS:")[0])
        place, refusal = self._find(outer, home)
        key = (place, inner) if place and inner else place or (reference, refusal)
        if key not in self._copies:
            name = self._copies[key] = self._new_name(reference)
            try:
                if place is None:
                    self._failures[name] = refusal
                else:
                    self._open(name, place, self._read(place), variables, inner)
            except FatalFormatError:
                raise
            except (*_DAMAGE, OSError) as error:
                name = self._copies[key] = self._new_name(reference)  # the first may be there, and not vetted
                self._failures[name] = f"cannot be read: {_reason(error)}"
        return self._copies[key]

    def _find(self, reference: str, home: _Place) -> tuple[_Place | None, str]:
        # Assets have layers of one name in many folders, so only a path from another machine is tried by its name.
        is_foreign = bool(PureWindowsPath(reference).anchor) or "://" in reference
        if member := self._member(reference, home, is_foreign):
            return member, ""
        root = self._file.asset_folder
        found, refusal = search(spellings_of(reference)[: 1 + is_foreign], [home.path.parent, self._file.folder], root)
        why = f"is refused, because {refusal}" if refusal else f"was not found under {root}"
        return _Place(found) if found else None, why

    def _member(self, reference: str, home: _Place, by_name: bool) -> _Place | None:
        for spelling in spellings_of(reference)[: 1 + by_name] if home.archive else ():
            for start in (posixpath.dirname(home.member), ""):
                if home.archive and (name := posixpath.join(start, spelling)) in home.archive:
                    return home._replace(member=part_key(name))
        return None

    def _read(self, place: _Place) -> bytes:
        if place.archive:
            return self._unpack(place)
        size = place.path.stat().st_size
        isolation.allow_for(size)
        self.report.size += size
        return place.path.read_bytes()

    def _unpack(self, place: _Place) -> bytes:
        if place not in self._members:
            assert place.archive
            self._members[place] = place.archive.read(place.member)
            self._unpacked += len(self._members[place])  # archives within archives share one limit
            if self._unpacked > (limit := min(max(MAX_RATIO * self.report.size, ALWAYS_ALLOWED), MAX_UNPACKED)):
                raise FatalFormatError(f"it is refused as a zip bomb: it unpacks to more than {limit:,} bytes")
        return self._members[place]

    def _open(self, name: str, place: _Place, data: bytes, variables: dict[str, Any], inner: str = "") -> None:
        for depth in range(MAX_DEPTH + 2):
            check_depth(depth)
            if not data.startswith(b"PK"):
                break
            if place not in self._archives:
                self._archives[place] = Package(_InMemory(self._names[name], data))
            member, inner = Ar.SplitPackageRelativePathOuter(inner)
            first = next((each for each in self._archives[place].names() if ".usd" in each), "a .usd layer")
            place = _Place(place.path, self._archives[place], member or first)
            data = self._unpack(place)
        if data.startswith(b"PXR-USDC"):
            # A crate can hold prims that no parent lists. USD would find them, and `_vet` would not.
            Path(name + "c").write_bytes(data)
            crate, layer = Sdf.Layer.FindOrOpen(name + "c"), Sdf.Layer.CreateNew(name, {"format": "usda"})
            if not (crate and Sdf.CopySpec(crate, "/", layer, "/")):
                raise FormatError("it is damaged")
        elif (text := decode(data).lstrip()).startswith(b"#usda"):
            Path(name).write_bytes(text)
            layer = Sdf.Layer.FindOrOpen(name)
        else:
            raise FormatError("it is no USD layer: those begin with #usda or PXR-USDC, or are zip archives")
        self._layers[name] = layer
        self._waiting.append((layer, place, {**layer.expressionVariables, **variables}))

    # Replacing paths. An error here is never spared, since it would leave some as they were.

    def _vet(self, layer: Any, home: _Place, variables: dict[str, Any]) -> None:
        def redirect(reference: str) -> str:
            return self._redirect(reference, home, variables)

        offsets = zip(
            list(layer.subLayerPaths), [each * Sdf.LayerOffset() for each in layer.subLayerOffsets], strict=True
        )
        sublayers = {redirect(path): offset for path, offset in offsets if path}
        layer.subLayerPaths = list(sublayers)
        for index, offset in enumerate(sublayers.values()):
            layer.subLayerOffsets[index] = offset
        waiting = [layer.pseudoRoot]
        while waiting:
            spec = waiting.pop()
            waiting += [*spec.nameChildren, *(each for choices in _variants(spec) for each in choices)]
            for key, kind in (("references", Sdf.Reference), ("payload", Sdf.Payload)):
                if spec.HasInfo(key):
                    old = spec.GetInfo(key)
                    new = type(old)()
                    for name in _LISTS[:1] if old.isExplicit else _LISTS[1:]:
                        arcs = (kind(redirect(a.assetPath), a.primPath, a.layerOffset) for a in getattr(old, name))
                        setattr(new, name, list({repr(arc): arc for arc in arcs}.values()))
                    spec.SetInfo(key, new)
            if spec.HasInfo("clips"):
                clips = {name: self._clips(spec, each, redirect) for name, each in spec.GetInfo("clips").items()}
                spec.SetInfo("clips", clips)
            for attribute in spec.attributes:
                if str(attribute.typeName) in ("asset", "asset[]"):  # the scalarType of an unknown type can crash
                    self._number(attribute, home, variables)

    def _clips(self, spec: Any, given: Any, redirect: Any) -> dict[str, Any]:
        def clip(value: Any) -> Any:
            if (name := redirect(getattr(value, "path", ""))) in self._failures:
                self._note_failure(name)
            return Sdf.AssetPath(name)

        given = given if isinstance(given, dict) else {}
        kept = {key: given[key] for key in _CLIP_TIMING if key in given}
        if isinstance(given.get("assetPaths"), Sdf.AssetPathArray):
            kept["assetPaths"] = Sdf.AssetPathArray([clip(each) for each in given["assetPaths"]])
        elif "templateAssetPath" in given:
            self.report.note(spec.path, "names its value clips by a template", "they are left out")
        if "manifestAssetPath" in given:
            kept["manifestAssetPath"] = clip(given["manifestAssetPath"])
        return kept

    def _number(self, attribute: Any, home: _Place, variables: dict[str, Any]) -> None:
        """USD looks for an asset whenever its attribute is read, and does not say which layer named it."""
        value, layer, path = attribute.default, attribute.layer, attribute.path
        if times := layer.ListTimeSamplesForPath(path):
            value = layer.QueryTimeSample(path, times[0])
            attribute.ClearInfo("timeSamples")
        if attribute.typeName.isArray:
            attribute.ClearDefaultValue()
        elif isinstance(value, Sdf.AssetPath) and value.path:
            attribute.default = Sdf.AssetPath(str(len(self._references)))
            self._references.append((_evaluated(value.path, variables), home))

    # Counting. Thirty prims that each refer to the next one twice make a billion, and USD would try to.

    def _size(self, stack: Any, layer: Any, path: Any, depth: int) -> int:
        """About how many prims and arcs a layer and its sublayers give at a path. stack: the layer at their top."""
        key = stack, layer, path
        if key not in self._sizes:
            self._sizes[key] = 0  # USD cuts a cycle
            check_depth(depth)
            spec, below = layer.GetPrimAtPath(path), filter(None, map(self._layers.get, layer.subLayerPaths))
            size = self._spec_size(stack, spec, depth) if spec else 0
            self._sizes[key] = size + sum(self._size(stack, each, path, depth + 1) for each in below)
            self.report.allowance.check(PRIMS, self._sizes[key])
        return self._sizes[key]

    def _spec_size(self, stack: Any, spec: Any, depth: int) -> int:
        check_depth(depth)
        size = sum([self._spec_size(stack, child, depth + 1) for child in spec.nameChildren])
        if spec.path == Sdf.Path.absoluteRootPath:
            return 1 + size
        for choices in _variants(spec):
            size += max([self._spec_size(stack, each, depth + 1) for each in choices], default=0)
        targets = [(stack, path) for path in _items(spec, "inheritPaths") + _items(spec, "specializes")]
        for arc in _items(spec, "references") + _items(spec, "payload"):
            if layer := self._layers.get(arc.assetPath) if arc.assetPath else stack:
                targets.append((layer, arc.primPath or layer.GetDefaultPrimAsPath()))
        size += sum([self._size(layer, layer, path, depth + 1) for layer, path in targets if path])
        return 1 if spec.instanceable else 1 + size  # USD composes all instances of a prototype once


class _InMemory(ModelFile):
    def __init__(self, name: str, data: bytes) -> None:
        super().__init__(Path(name))
        self._data = data

    def read_bytes(self) -> bytes:
        return self._data

    def error(self, message: str, line: int | None = None) -> FormatError:
        return FormatError(message)


def _variants(spec: Any) -> list[list[Any]]:
    return [[variant.primSpec for variant in each.variantList] for each in spec.variantSets.values()]


def _items(spec: Any, key: str) -> list[Any]:
    return list(spec.GetInfo(key).GetAddedOrExplicitItems()) if spec.HasInfo(key) else []


def _evaluated(reference: str, variables: dict[str, Any]) -> str:
    if not Sdf.VariableExpression.IsExpression(reference):
        return reference
    return str(Sdf.VariableExpression(reference).Evaluate(variables).value or reference)


def _reason(error: Exception) -> str:
    """Without the places in USD's own source."""
    return str(error.args[0].commentary if isinstance(error, Tf.ErrorException) else error).strip()
