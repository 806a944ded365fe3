"""Why one pixel shows what it does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentTypeError
from softcg.explain.findings import SPLAT, Contender, Winner
from softcg.explain.report import Explanation, Report, Table, hex_color, number, vector
from softcg.images.colors import srgb_from_linear
from softcg.images.outputs import OUTPUTS, SHADED
from softcg.rendering.frame import Frame
from softcg.rendering.render import render
from softcg.scene.camera import Camera
from softcg.scene.posing import Pose
from softcg.scene.scene import Scene, as_scene

MOST_ROWS = 12
_ONLY_FOR_RAYS = ("method", "samples", "bounces", "regularize", "denoise", "aperture", "focus_distance", "seed")


@dataclass(frozen=True, eq=False)
class PixelExplanation(Explanation):
    pixel: tuple[int, int]
    color: NDArray[np.uint8]  # RGBA, as in the picture: of all its samples, blended, over the background
    contenders: tuple[Contender, ...]  # at its centre, from front to back
    winner: Winner | None
    is_traced: bool
    output: str  # the one that is explained
    value: NDArray[Any]  # of that output
    overlays: tuple[str, ...]  # "ground" and "edges", if they change the colour

    def report(self) -> Report:
        summary = self._value_text()
        if self.winner:
            summary += f", from {_primitive(self.winner)} of {_node(self.winner)}"
        elif "ground" in self.overlays:
            summary += ", from the shadow that the invisible ground catches"
        else:
            summary += "; nothing that covers its centre is drawn" if self.contenders else "; nothing covers its centre"
        if "edges" in self.overlays:
            summary += "; a feature edge is drawn over it"
        return Report(f"Pixel {self.pixel}", summary, list(self._tables()))

    def _value_text(self) -> str:
        if self.output == "color":
            return hex_color(self.color.tolist())
        if self.value.ndim:
            return f"{self.output} {vector(self.value)}"
        return f"{self.output} {self.value:{'.6g' if self.value.dtype.kind == 'f' else 'd'}}"

    def _tables(self) -> Iterator[Table]:
        if self.winner:
            yield Table("The winner", (), list(_facts(self.winner)))
        if self.contenders:
            rows = [
                (_node(each), _primitive(each, ""), f"{each.depth:.6g}", f"{each.verdict}: {each.reason}")
                for each in sorted(self.contenders, key=lambda each: each.verdict != "won")[:MOST_ROWS]
            ]
            more = f"And {len(self.contenders) - len(rows):,} more." if len(rows) < len(self.contenders) else ""
            yield Table("What covers its centre", ("node", "triangle", "depth", "outcome"), rows, more)
        if self.winner and self.winner.light_terms and self.output in SHADED:
            terms = [*self.winner.light_terms, ("sum", "", sum(term.color for term in self.winner.light_terms))]
            lines = [(source, kind, vector(color, 3), _swatch(color)) for source, kind, color in terms]
            note = "Any tone mapping, blending, antialiasing and eye-dome lighting come after the sum."
            if self.is_traced:
                note = (
                    "These are the z-buffer's terms. Rays add mirrors, glass and bounces, and cast their own shadows."
                )
            yield Table("Its light", ("source", "term", "linear RGB", "sRGB"), lines, note)


def explain_pixel(
    scene: object,
    pixel: Sequence[int],
    camera: Camera | str | int | None = None,
    size: int | tuple[int, int] | None = None,
    **options: Any,
) -> PixelExplanation:
    """Why the pixel (x, y) of `render(scene, camera, size, **options)` is what it is. (0, 0) is the top left.

    It lists the triangles that cover the pixel's centre, with why each won or lost, and gives the winner's
    barycentrics, texel and light terms. `outputs` is the name of one, whose value it gives.
    """
    # The engines are imported only when there is something to draw.
    from softcg.explain.capture import capturing
    from softcg.explain.light_terms import light_terms
    from softcg.explain.pixel_history import contenders_at
    from softcg.explain.texels import texel_at

    output = options.pop("outputs", "color")
    if not isinstance(output, str):
        raise ArgumentTypeError(f"outputs must be one name for explain_pixel, not {output!r}")
    outputs = [*(name for name in OUTPUTS if name != "radiance"), output]
    if arguments.numeric("pixel", pixel).shape != (2,):
        raise ArgumentTypeError(f"pixel must be (x, y), not {pixel!r}")
    source, winner = as_scene("scene", scene), None
    with capturing(source, camera, size, options | {"outputs": outputs}) as capture:
        frame, world = capture.frame, source.at(options.get("time"), options.get("clip"))
        x = arguments.integer("the pixel's x", pixel[0], 0, frame.size[0] - 1)
        y = arguments.integer("the pixel's y", pixel[1], 0, frame.size[1] - 1)
        has_splats = bool(Pose(world.tree).placed_splats())
        is_traced = not (capture.was_used or has_splats)
        # A ray stops at its first hit, so only the rasterizer knows what else is there. It cannot bend its view.
        if is_traced and not frame.camera.optics:
            capture.render(frame.camera, frame.size, {k: v for k, v in options.items() if k not in _ONLY_FOR_RAYS})

        if node := int(frame.instance[y, x]):
            surface = (frame[name][y, x].copy() for name in ("barycentric", "position", "normal", "uv", "albedo"))
            triangle = SPLAT if world[node].splats else int(frame.triangle[y, x])
            winner = Winner(node, world[node].name, triangle, float(frame.depth[y, x]), *surface)
        if capture.was_used:
            contenders, primitive = contenders_at(capture, world, frame.camera, (x, y), winner)
        else:
            reason = "half of the light gets this far through the splats" if has_splats else "the pixel's ray meets it"
            contenders, primitive = [Contender(*winner[:4], "won", reason)] if winner else [], None
        if winner and primitive is not None:
            terms = () if callable(options.get("shading")) else tuple(light_terms(capture, world, (x, y), primitive))
            winner = winner._replace(texel=texel_at(capture, (x, y), primitive), light_terms=terms)
    overlays = tuple(_overlays(source, frame, (x, y), options)) if output in SHADED else ()
    color, value = frame.color[y, x].copy(), np.array(frame[output][y, x])
    return PixelExplanation((x, y), color, tuple(contenders), winner, is_traced, output, value, overlays)


def _overlays(scene: Scene, frame: Frame, pixel: tuple[int, int], options: dict[str, Any]) -> Iterator[str]:
    """They show in no output but colour, so the picture is drawn without each."""
    x, y = pixel
    is_lit = options.get("shading") != "unlit"
    without: dict[str, Any] = {"ground": {"ground": False, "shadows": is_lit}, "edges": {"edges": False}}
    for name, changes in without.items():
        if options.get(name) and not (name == "ground" and frame.instance[y, x]):
            plain = render(scene, frame.camera, frame.size, **options | changes)
            if not np.array_equal(plain.color[y, x], frame.color[y, x]):
                yield name


def _facts(winner: Winner) -> Iterator[tuple[str, str]]:
    yield "barycentrics", vector(winner.barycentric)
    yield "position", vector(winner.position)
    yield "normal", vector(winner.normal, 3)
    if texel := winner.texel:
        across, down = (number(each, 2) for each in texel.footprint)
        yield "uv", vector(winner.uv)
        yield "texel", f"{vector(texel.position, 2)} of {texel.image_size[0]}x{texel.image_size[1]}"
        yield "texels per pixel", f"{across} across, {down} down"
        yield "filtered texel", _swatch(texel.color[:3])
    yield "albedo", hex_color(np.rint(winner.albedo * 255).astype(int).tolist())


def _swatch(linear: ArrayLike) -> str:
    return hex_color(np.rint(srgb_from_linear(np.clip(linear, 0, 1)) * 255).astype(int).tolist())


def _node(found: Contender | Winner) -> str:
    return f"node {found.instance}" if found.name is None else repr(found.name)


def _primitive(found: Contender | Winner, noun: str = "triangle ") -> str:
    return {SPLAT: "a splat", -1: "a line or point"}.get(found.triangle, f"{noun}{found.triangle}")
