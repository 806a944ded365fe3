"""Pieces of USD text, and what USD itself makes of a file."""

import io
import os
import zipfile

import numpy as np
from PIL import Image

os.environ.setdefault("PXR_WORK_THREAD_LIMIT", "1")  # other tests fork
os.environ.setdefault("USD_SHADE_MATERIAL_BINDING_API_CHECK", "allowMissingAPI")

from pxr import Usd, UsdGeom

SQUARE = "point3f[] points = [(0,0,0), (1,0,0), (1,1,0), (0,1,0)]; int[] faceVertexCounts = [4]\n"
SQUARE += "int[] faceVertexIndices = [0,1,2,3]\n"
ST = 'texCoord2f[] primvars:st = [(0,0), (1,0), (1,1), (0,1)] (interpolation = "vertex")\n'
PAIR = "point3f[] points = [(0,0,0), (1,0,0), (2,0,0), (0,1,0), (1,1,0), (2,1,0)]; int[] faceVertexCounts = [4,4]\n"
PAIR += "int[] faceVertexIndices = [0,1,4,3, 1,2,5,4]\n"


def usda(body, metadata=""):
    return f"#usda 1.0\n(\n{metadata}\n)\n{body}\n"


def prim(kind, name, body="", metadata="", specifier="def"):
    return f'{specifier} {kind} "{name}" (\n{metadata}\n)\n{{\n{body}\n}}\n'


def mesh(name="m", body="", shape=SQUARE, metadata="", scheme="none"):
    return prim(
        "Mesh", name, shape + (f'uniform token subdivisionScheme = "{scheme}"\n' if scheme else "") + body, metadata
    )


def moved(x, y=0, z=0):
    return f'double3 xformOp:translate = ({x}, {y}, {z}); uniform token[] xformOpOrder = ["xformOp:translate"]\n'


def material(inputs, nodes="", name="M"):
    surface = prim("Shader", "S", f'uniform token info:id = "UsdPreviewSurface"; token outputs:surface\n{inputs}')
    return prim("Material", name, f"token outputs:surface.connect = </{name}/S.outputs:surface>\n{surface}{nodes}")


def shader(kind, name, body):
    outputs = "float3 outputs:rgb; float outputs:r; float outputs:g; float outputs:b; float outputs:a"
    return prim("Shader", name, f'uniform token info:id = "{kind}"; {outputs}; float2 outputs:result\n{body}')


def png(*levels):
    Image.fromarray(np.full((2, 2, len(levels)), levels, np.uint8)).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def zipped(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def usd_points(path, code):
    """Where USD puts the points of every mesh."""
    stage, found = Usd.Stage.Open(str(path)), []
    for each in filter(UsdGeom.Mesh, stage.Traverse(Usd.TraverseInstanceProxies())):
        world = np.array(UsdGeom.Mesh(each).ComputeLocalToWorldTransform(code))
        found.append(np.array(UsdGeom.Mesh(each).GetPointsAttr().Get(code)) @ world[:3, :3] + world[3, :3])
    return np.concatenate(found)


def gap(points, others):
    """How far a point of either set can be from the other set."""
    distances = np.linalg.norm(np.array(points)[:, None] - others, axis=2)
    return max(distances.min(axis=0).max(), distances.min(axis=1).max())
