"""Animations as clips. A channel drives any numbers of any of a node's transforms, so their product is sampled."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.formats.collada.document import ColladaDocument, Sources
from softcg.formats.collada.poses import TRANSFORMS, step_matrix
from softcg.formats.ragged import spans
from softcg.formats.rigging import Rigging, factored
from softcg.formats.salvage import attempt, blaming, leaving_out, note_fault
from softcg.formats.text import quoted
from softcg.geometry.portable import compose, sin_cos_each
from softcg.geometry.quaternions import rotation_rows
from softcg.geometry.rows import unit_rows
from softcg.geometry.vectors import FloatArray
from softcg.scene.clips import Track
from softcg.scene.node import Node
from softcg.scene.scene import Scene

# Between two keys, a curve is sampled this often in a second, but at most this many times.
SAMPLE_RATE, MOST_SAMPLES = 120, 32
# An angle is also sampled whenever it has changed by this much, up to a hundred turns.
DEGREES, MOST_TURNING_SAMPLES = 3, 12_000
JUMP_SECONDS = 1e-4  # how long a step takes, among keys that are joined by lines

# What small steps cost, in characters that could be read in the same time.
_LOOKUP_COST, _SAMPLE_COST, _SLOW_SAMPLE_COST, _NODE_COST = 20, 4, 1000, 2000

_TARGET = re.compile(r"(.*?)(?:\.([A-Z]|ANGLE)|\((\d{1,9})\)(?:\((\d{1,9})\))?)?", re.DOTALL)
_MEMBERS = {"X": 0, "Y": 1, "Z": 2, "ANGLE": 3}
_CURVED = ("BEZIER", "HERMITE")


class Curve(NamedTuple):
    times: FloatArray
    values: FloatArray  # (keys, width)
    kinds: NDArray[np.str_]  # for the span after each key: STEP, LINEAR or BEZIER
    handles: FloatArray  # (2, keys, width, 2): the time and the value of the control points before and after each key

    def __call__(self, times: FloatArray) -> FloatArray:
        first = (np.searchsorted(self.times, times, side="right") - 1).clip(0)
        second = np.minimum(first + 1, len(self.times) - 1)
        start, end, kinds = self.times[first], self.times[second], self.kinds[first]
        is_between = (times > start) & (end > start) & (kinds != "STEP")
        shares = np.where(is_between, (times - start) / (end - start), 0)[:, None]
        values = self.values[first] + shares * (self.values[second] - self.values[first])
        if (bent := is_between & (kinds == "BEZIER")).any():
            leaving, arriving = self.handles[1, first[bent]], self.handles[0, second[bent]]
            start, end = start[bent, None], end[bent, None]
            clock = start, leaving[..., 0].clip(start, end), arriving[..., 0].clip(start, end), end
            low = np.zeros(leaving.shape[:2])
            for bit in range(1, 33):  # time is a cubic of the parameter too, and is solved by bisection
                low += (_bezier(*clock, low + 0.5**bit) <= times[bent, None]) * 0.5**bit
            ends = self.values[first[bent]], self.values[second[bent]]
            values[bent] = _bezier(ends[0], leaving[..., 1], arriving[..., 1], ends[1], low)
        return np.asarray(values)


class Channel(NamedTuple):
    element: Element
    owner: Element  # a <node> or a <morph>
    target: Element  # one of the node's transforms, or its <visibility>; the morph itself for its weights
    first: int  # the place of the curve's first number among the target's
    curve: Curve


class Placement(NamedTuple):
    """One of the scene's nodes for a <node>, and the change of unit and up axis that precedes its transforms."""

    node: Node
    frame: FloatArray


class Morphing(NamedTuple):
    """A node that draws a <morph>, and the places of that one's targets among its own."""

    node: Node
    columns: range


class Animations:
    def __init__(
        self,
        document: ColladaDocument,
        sources: Sources,
        rigging: Rigging,
        placements: Mapping[Element, list[Placement]],
        morphings: Mapping[Element, list[Morphing]],
    ) -> None:
        self._document = document
        self._sources = sources
        self._rigging = rigging
        self._placements = placements
        self._morphings = morphings
        self._channel = cache(lambda element: attempt("the channel", self._read_channel, element))
        self._sampled: dict[tuple[Element, ...], list[Track]] = {}
        self._sids = cache(self._index_sids)
        # Exporters name a morph's weights by their source, by its array, or by the controller and the source.
        self._weights: dict[str | None, Element] = {}
        for morph in morphings:
            source = document.follow(document.input(morph, "targets", "MORPH_WEIGHT"), "source", "source")
            self._weights |= {each.get(key): morph for each in source.iter() for key in ("id", "sid")}

    def add_clips(self, scene: Scene) -> None:
        """One for each <animation_clip>, and one of all the channels that are in none."""
        document = self._document
        loose = dict.fromkeys(document.root.iterfind("library_animations//channel"))
        for clip in document.root.iterfind("library_animation_clips/animation_clip"):
            found = (document.instantiated(each, "animation") for each in clip.iterfind("instance_animation"))
            channels = []
            for animation in (each for each in found if each is not None):
                inside = list(animation.iter())
                document.spend(clip, len(inside))
                channels += [each for each in inside if each.tag == "channel"]
            for channel in channels:
                loose.pop(channel, None)
            with leaving_out("the clip"):
                start, end = (self._seconds(clip, name) for name in ("start", "end"))
                self._add_clip(scene, channels, clip.get("name") or clip.get("id"), start, end)
        self._add_clip(scene, list(loose), None, 0, 0)

    def _seconds(self, clip: Element, name: str) -> float:
        with suppress(ValueError):
            if np.isfinite(seconds := float(clip.get(name, "0").replace(",", "."))):
                return seconds
        raise self._document.error(clip, f"needs a number for its {name}, not {quoted(clip.get(name, ''))}")

    def _add_clip(self, scene: Scene, elements: list[Element], name: str | None, start: float, end: float) -> None:
        poses: dict[Element, list[Channel]] = {}
        weights: dict[Node, list[tuple[Channel, range]]] = {}
        tracks: list[Track] = []
        for channel in filter(None, map(self._channel, elements)):
            if channel.owner.tag == "morph":
                self._document.spend(channel.element, _LOOKUP_COST * len(self._morphings[channel.owner]))
                for node, columns in self._morphings[channel.owner]:
                    weights.setdefault(node, []).append((channel, columns))
            else:
                poses.setdefault(channel.owner, []).append(channel)
        for element, channels in poses.items():
            with leaving_out("its animation"), blaming(partial(self._document.error, element)):
                # Clips are often parts of one long timeline.
                if (key := tuple(each.element for each in channels)) not in self._sampled:
                    self._sampled[key] = list(self._node_tracks(element, channels))
                tracks += self._sampled[key]
        for node, drivers in weights.items():
            with leaving_out("it"), blaming(partial(self._document.error, drivers[0][0].element)):
                tracks.append(self._weights_track(node, drivers))
        if tracks:
            end = end if end > start else max(float(track.times[-1]) for track in tracks)
            scene.add_clip([self._rigging.clipped(track, start, end) for track in tracks], name)

    def _read_channel(self, element: Element) -> Channel | None:
        """None for one of a node that is not in the scene."""
        document, address = self._document, element.get("target", "").strip()
        parts = _TARGET.fullmatch(address)
        assert parts is not None
        path, member, index, second_index = parts.groups()
        first = _MEMBERS.get(member, 16) if member else int(index or 0)
        if second_index:  # exporters give a matrix's column, and then its row
            first += 4 * int(second_index)
        if (target := self._weights.get(path.rpartition("/")[2])) is not None:
            owner, size = target, len(self._morphings[target][0].columns)
        else:
            owner, target = self._resolve(element, path)
            if owner not in self._placements:
                return None
            size = TRANSFORMS.get(target.tag, 1)
        curve = self._curve(document.follow(element, "source", "sampler"))
        if target.tag == "rotate" and path == address and curve.values.shape[1] == 1:
            first = _MEMBERS["ANGLE"]
        if first + curve.values.shape[1] > size:
            raise document.error(element, f"has more numbers than its target {quoted(address)}, which has {size}")
        return Channel(element, owner, target, first, curve)

    def _resolve(self, channel: Element, path: str) -> tuple[Element, Element]:
        """An id, and then the sids that lead down from it."""
        name, *sids = path.split("/")
        owner = target = self._document.find(name, "node", "visual_scene")
        for sid in sids:
            owner, target = (None, None) if target is None else self._sids(target).get(sid, (None, None))
        if owner is None or target is None or target.tag not in (*TRANSFORMS, "visibility", "param"):
            raise self._document.error(
                channel, f"animates {quoted(path)}, which is no transform, visibility or morph weight in the scene"
            )
        if target.tag == "param" and target.get("sid") != "visibility":
            raise self._document.error(channel, f"animates the parameter {quoted(path)}")
        return owner, target

    def _index_sids(self, top: Element) -> dict[str | None, tuple[Element, Element]]:
        """Each element below by its sid, with the node that it is in. The nearest wins."""
        found = [(top, top)]
        for owner, element in found:
            found += [(element if element.tag == "node" else owner, child) for child in element]
        self._document.spend(top, len(found))
        return {element.get("sid"): (owner, element) for owner, element in found[:0:-1]}

    def _curve(self, sampler: Element) -> Curve:
        document, links = self._document, {each.get("semantic"): each for each in sampler.iterfind("input")}
        times, values = (self._sources.table(document.input(sampler, ".", each), 1) for each in ("INPUT", "OUTPUT"))
        document.spend(sampler, len(links) + values.size)
        times = times[:, 0]
        if not len(times) or not len(values) or values.size % len(times):
            raise document.error(sampler, f"has {len(times)} times and {values.size} numbers")
        values = values.reshape(len(times), -1)
        if not (np.isfinite(times).all() and np.isfinite(values).all() and (np.diff(times) >= 0).all()):
            raise document.error(sampler, "needs finite numbers, and times that never decrease")
        names = self._sources.names(links["INTERPOLATION"]) if "INTERPOLATION" in links else []
        kinds = np.resize([name[:8].upper() for name in names] or ["LINEAR"], len(times))
        if others := set(kinds.tolist()) - {"STEP", "LINEAR", *_CURVED}:
            note_fault(document.error(sampler, f"has the interpolation {min(others)}"), "its keys are joined by lines")
        if {sampler.get("pre_behavior"), sampler.get("post_behavior")} - {None, "CONSTANT", "UNDEFINED"}:
            note_fault(document.error(sampler, "goes on beyond its keys"), "it holds the first and the last")
        is_curved, handles = np.isin(kinds, _CURVED), np.zeros((2, 0, 0, 2))
        if is_curved.any() and {"IN_TANGENT", "OUT_TANGENT"} <= links.keys():
            sides = ((links["IN_TANGENT"], -1), (links["OUT_TANGENT"], 1))
            handles = np.array([self._handles(*side, times, values, kinds == "HERMITE") for side in sides])
        kinds = np.where(kinds == "STEP", "STEP", np.where(is_curved & bool(handles.size), "BEZIER", "LINEAR"))
        return Curve(times, values, kinds, handles)

    def _handles(
        self, link: Element, side: int, times: FloatArray, values: FloatArray, is_hermite: NDArray[np.bool_]
    ) -> FloatArray:
        """Bezier's control points on one side of the keys. Hermite's tangents are three times as far from theirs."""
        given = self._sources.table(link, 1)
        if given.size not in (values.size, 2 * values.size) or not np.isfinite(given).all():
            raise self._document.error(link, f"needs one or two finite numbers for each of {values.size} values")
        given = given.reshape(*values.shape, -1)
        keys = np.stack(np.broadcast_arrays(times[:, None], values), axis=-1)
        is_tangent = (is_hermite if side > 0 else np.roll(is_hermite, 1))[:, None, None]
        # Version 1.4.0 has only the value, at a third of the way.
        handles = keys + (np.roll(keys, -side, axis=0) - keys) / 3
        columns = slice(2 - given.shape[2], 2)
        handles[..., columns] = np.where(is_tangent, keys[..., columns] + side * given / 3, given)
        return np.asarray(handles)

    def _times(self, channels: list[Channel], cost: int) -> FloatArray:
        """Those of the keys, and enough between them for lines to follow the curves."""
        found = []
        for element, _, target, first, (times, values, kinds, _) in channels:
            lengths = np.diff(times)
            counts = np.where(kinds[:-1] == "BEZIER", np.minimum(lengths * SAMPLE_RATE, MOST_SAMPLES), 1)
            if target.tag == "rotate" and first + values.shape[1] == TRANSFORMS["rotate"]:
                turning = np.minimum(abs(np.diff(values[:, -1])) / DEGREES, MOST_TURNING_SAMPLES)
                counts = np.maximum(counts, turning * (kinds[:-1] != "STEP"))
            sizes = np.ceil(counts).clip(1).astype(np.intp)
            self._document.spend(element, _SAMPLE_COST * int(sizes.sum()))
            between = times[:-1].repeat(sizes) + spans(0 * sizes, sizes) * (lengths / sizes).repeat(sizes)
            found += [between, times[-1:], times[1:][(kinds[:-1] == "STEP") | (lengths == 0)] - JUMP_SECONDS]
        times = np.unique(np.concatenate(found))
        cost += sum(each.curve.values.shape[1] for each in channels)
        self._document.spend(channels[0].element, _NODE_COST + cost * len(times))
        return times

    def _weights_track(self, node: Node, drivers: list[tuple[Channel, range]]) -> Track:
        times = self._times([channel for channel, _ in drivers], len(node.weights))
        weights = np.tile(node.weights, (len(times), 1))
        for channel, columns in drivers:
            _drive(weights[:, columns.start :], channel, times)
        return Track(node, "weights", times, weights)

    def _node_tracks(self, element: Element, channels: list[Channel]) -> Iterator[Track]:
        placements = self._placements[element]
        for channel in (each for each in channels if each.target.tag not in TRANSFORMS):
            track = Track(0, "visible", channel.curve.times, channel.curve.values != 0, "step")
            self._document.spend(element, len(placements) * (_NODE_COST + len(track.times)))
            yield from (track.on(node) for node, _ in placements)
        if not (channels := [each for each in channels if each.target.tag in TRANSFORMS]):
            return
        steps = [each for each in element if each.tag in TRANSFORMS]
        times = self._times(channels, _SAMPLE_COST * len(steps))
        self._document.spend(element, _LOOKUP_COST * len(steps) * len(channels))
        numbers = {step: np.tile(self._document.floats(step), (len(times), 1)) for step in steps}
        for channel in channels:
            if channel.target not in numbers:
                raise self._document.error(channel.element, "animates a transform that is not its node's own")
            _drive(numbers[channel.target], channel, times)
        # The last scale is kept apart: a matrix cannot say which axis is mirrored, or how one of no length is turned.
        last_scale = numbers.pop(steps[-1]) if steps[-1].tag == "scale" else 1
        own = np.tile(np.eye(4), (len(times), 1, 1))
        for step, values in numbers.items():
            if step.tag in ("lookat", "skew"):
                self._document.spend(step, _SLOW_SAMPLE_COST * len(times))
            own = compose(own, _matrices(step.tag, values))
        for node, frame in placements:
            self._document.spend(element, _NODE_COST + _SAMPLE_COST * len(times))
            translations, rotations, scales, is_sheared = factored(compose(frame, own))
            if is_sheared:
                note_fault(self._document.error(element, "is sheared while it moves"), "the shear is left out")
            yield Track(node, "translation", times, translations)
            yield Track(node, "rotation", times, rotations)
            yield Track(node, "scale", times, scales * last_scale)


def _drive(numbers: FloatArray, channel: Channel, times: FloatArray) -> None:
    numbers[:, channel.first : channel.first + channel.curve.values.shape[1]] = channel.curve(times)


def _bezier(a: FloatArray, b: FloatArray, c: FloatArray, d: FloatArray, s: FloatArray) -> FloatArray:
    rest = 1 - s
    return rest * rest * (rest * a + 3 * s * b) + s * s * (3 * rest * c + s * d)


def _matrices(kind: str, values: FloatArray) -> FloatArray:
    """`step_matrix` of each row."""
    matrices = np.tile(np.eye(4), (len(values), 1, 1))
    match kind:
        case "matrix":
            matrices[:, :3] = values.reshape(-1, 4, 4)[:, :3]
        case "translate":
            matrices[:, :3, 3] = values
        case "scale":
            matrices[:, :3, :3] *= values[:, None]
        case "rotate":
            sine, cosine = sin_cos_each(values[:, 3] / 2 * values[:, :3].any(axis=1))
            x, y, z = unit_rows(values[:, :3]).T * sine
            matrices[:, :3, :3] = np.moveaxis(np.array(rotation_rows(x, y, z, cosine)), -1, 0)
        case _:
            matrices[:] = [step_matrix(kind, row) for row in values]
    return matrices
