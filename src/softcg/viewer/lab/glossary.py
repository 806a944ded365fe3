"""The field's words. Lessons explain each where it first comes, but a reader may start at any, or click a pixel."""

import re

GLOSSARY = {
    "@": "Python's sign for multiplying matrices. Between two vectors, it is their dot product.",
    "albedo": "The colour of the paint, before any light falls on it.",
    "ambient": "Light that is the same everywhere, and stands in for all that has bounced.",
    "antialiasing": "Smoothing an edge, by the average of several samples in each pixel.",
    "barycentric": "One of a point's three shares of a triangle's corners. They add up to 1.",
    "bias": "How far behind a shadow map's depth a point may be, and still count as lit.",
    "bin": "The list of the triangles that touch one square tile of the picture. Binning makes those lists.",
    "clip": "To cut off what is out of view. That is done in clip coordinates, just before dividing by w.",
    "cull": "To drop a triangle unseen, because it faces away.",
    "depth": "How far a point is in front of the eye, measured along the way that the camera looks.",
    "diffuse": "Light that a matte surface scatters equally in all directions.",
    "eye-dome lighting": "Darkening beside steps in depth, which gives a shape to points that have no normals.",
    "fragment": "The part of one triangle that lies in one pixel.",
    "genus": "How many handles a solid has: 0 for a ball, and 1 for a ring.",
    "knot": "A value of t at which one piece of a curve hands over to the next.",
    "linear": "In proportion to the amount of light, so that it can be added and multiplied. Compare sRGB.",
    "mesh": "A shape that is given as a list of vertices, and the faces between them.",
    "mipmap": "An image with copies of itself at a half, a quarter and so on of its size.",
    "node": "One part of a scene, such as a shape or a lamp, with the matrix that places it on its parent.",
    "normal": "The vector of length 1 that stands at right angles to a surface.",
    "NURBS": "A non-uniform rational B-spline: a curve or surface from control points, with knots and weights.",
    "rasteriser": "The stage that finds which pixels each triangle covers.",
    "sample": "A point within a pixel at which a triangle is looked for.",
    "shader": "A small program that runs for each vertex, or for each fragment.",
    "specular": "Light that a glossy surface sends near the mirror direction: the highlight.",
    "sRGB": "How screens and files count brightness. Its 0.5 looks half way to white, and is 0.214 of the light.",
    "texel": "One cell of a texture or a shadow map, as a pixel is one cell of the picture.",
    "texture": "An image that is laid on a surface.",
    "tone mapping": "Squeezing bright light into the range that a screen can show.",
    "uv": "Texture coordinates: a place in an image, from 0 to 1 each way.",
    "vertex": "A corner of a shape. The plural is vertices.",
    "w": "A point's fourth coordinate. It starts as 1, and perspective makes it the depth, to divide the others by.",
    "z-buffer": "The nearest depth so far at each pixel, by which what lies behind is left out.",
}


def is_in(word: str, text: str) -> bool:
    """In any of its forms, but not as part of a name in code."""
    forms = "vertex|vertices" if word == "vertex" else rf"{word}(e?s|[np]?ed|[np]?ing)?"
    return bool(re.search(rf"(?<![\w.])({forms})(?!\w)", text, re.IGNORECASE))


def words_in(*texts: str) -> list[tuple[str, str]]:
    """Those that are used, each with its meaning."""
    text = " ".join(texts)
    return [(word, meaning) for word, meaning in GLOSSARY.items() if is_in(word, text)]
