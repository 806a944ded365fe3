"""Clips against USD's own evaluation, and the samples against their glTF twins."""

import numpy as np
import pytest
from formats.usd.stages import PAIR, gap, mesh, moved, prim, usd_points, usda
from PIL import Image
from pxr import Usd, UsdSkel

import softcg as cg


def ops(*lines):
    names = [
        line.split()[1].removesuffix(".timeSamples").removesuffix(".spline") if " " in line else line for line in lines
    ]
    order = ", ".join(f'"{name}"' for name in names)
    return "\n".join(line for line in lines if " " in line) + f"\nuniform token[] xformOpOrder = [{order}]\n"


MOTIONS = {
    "two turns": ops("float xformOp:rotateY.timeSamples = {10: 0, 70: 720}"),
    "pivot": ops(
        "float3 xformOp:translate:pivot = (3, 1, 0)",
        "float3 xformOp:rotateZXY.timeSamples = {0: (0,0,0), 40: (90,200,-30), 100: (0,0,0)}",
        "!invert!xformOp:translate:pivot",
    ),
    "through nothing": ops(
        "float xformOp:rotateZ = 40", "float3 xformOp:scale.timeSamples = {10: (0,0,0), 30: (1,2,1), 70: (1,-2,1)}"
    ),
    "spline": ops("double xformOp:rotateZ.spline = {\n10: 0; post curve (20, 0),\n70: 120; pre (20, 0),\n}"),
    "reset": ops("!resetXformStack!", "double3 xformOp:translate.timeSamples = {10: (0,0,0), 70: (1,2,3)}"),
}


@pytest.mark.parametrize("name", MOTIONS)
def test_transforms_move_as_in_usd(write, in_process, name):
    metadata = "startTimeCode = 10; endTimeCode = 70; timeCodesPerSecond = 30"
    path = write("a.usda", usda(prim("Xform", "X", moved(4) + mesh(body=MOTIONS[name])), metadata))
    scene = cg.load(path)
    assert scene.clips[0].duration == 2
    assert gap(scene.points(), usd_points(path, 10)) < 1e-9
    for code in np.random.default_rng(0).uniform(10, 70, 25):
        assert np.abs(scene.points((code - 10) / 30) - usd_points(path, code)).max() < 0.01


def test_visibility_steps_and_points_blend(stage):
    shape = "point3f[] points.timeSamples = {0: [(0,0,0), (1,0,0), (0,1,0)], 24: [(0,0,0), (3,0,0), (0,1,0)]}\n"
    shape += "int[] faceVertexCounts = [3]; int[] faceVertexIndices = [0,1,2]\n"
    blink = 'token visibility.timeSamples = {0: "invisible", 18: "inherited"}\n'
    scene = stage(mesh(shape=shape) + mesh("b", blink + moved(0, 5)))
    assert scene.at(0.5).bounds[1].tolist() == [2, 1, 0]
    assert scene.at(0.75).bounds[1].tolist() == [2.5, 6, 0]


def test_what_a_clip_cannot_hold_is_named(stage):
    growing = "point3f[] points.timeSamples = {0: [(0,0,0)], 9: [(0,0,0), (1,0,0)]}"
    with pytest.warns(cg.SoftcgWarning, match="/p has points that cannot be matched"):
        assert not stage(prim("Points", "p", growing)).clips
    with pytest.warns(cg.SoftcgWarning, match=r"/s\.radius is animated"):
        stage(prim("Sphere", "s", "double radius.timeSamples = {0: 1, 9: 2}"))


def shift(x, y, z):
    return f"((1,0,0,0), (0,1,0,0), (0,0,1,0), ({x},{y},{z},1))"


def rigged(scheme):
    binding = 'apiSchemas = ["SkelBindingAPI"]'
    skin = f"""rel skel:skeleton = </R/S>; uniform token[] skel:joints = ["a/b", "a"]
    matrix4d primvars:skel:geomBindTransform = {shift(0, 0, 1)}
    int[] primvars:skel:jointIndices = [1,0, 1,0, 1,0, 1,0, 1,0, 1,0] (elementSize = 2; interpolation = "vertex")
    float[] primvars:skel:jointWeights = [1,0, .5,.5, 0,1, 1,0, .2,.8, 0,1] (elementSize = 2; interpolation = "vertex")
    uniform token[] skel:blendShapes = ["lift", "swell"]; rel skel:blendShapeTargets = [</R/Lift>, </R/Swell>]
    {moved(0, 9)}"""
    rigid = (
        "rel skel:skeleton = </R/S>; int[] primvars:skel:jointIndices = [1]; float[] primvars:skel:jointWeights = [1]"
    )
    skeleton = f"""uniform token[] joints = ["a", "a/b"]; rel skel:animationSource = </R/A>
    uniform matrix4d[] bindTransforms = [{shift(0, 0, 0)}, {shift(1, 0, 0)}]
    uniform matrix4d[] restTransforms = [{shift(0, 2, 0)}, {shift(1, 0, 0)}]
    {moved(0, 0, 3)}"""
    motion = """uniform token[] joints = ["a/b"]; float3[] translations = [(1,0,0)]; half3[] scales = [(1,2,1)]
    quatf[] rotations.timeSamples = {0: [(1,0,0,0)], 24: [(0.6,0,0.8,0)]}
    uniform token[] blendShapes = ["swell", "other", "lift"]
    float[] blendShapeWeights.timeSamples = {0: [0, 1, 0.25], 24: [1, 1, 1]}"""
    lift = "uniform vector3f[] offsets = [(0,0,2)]; uniform int[] pointIndices = [4]"
    swell = f"uniform vector3f[] offsets = {[(0, 1, 0)] * 6}\n"
    swell += f"uniform vector3f[] inbetweens:half = {[(1, 0, 0)] * 6} (weight = 0.5)"
    body = mesh("m", skin, PAIR, binding, scheme) + mesh("rigid", rigid, metadata=binding)
    body += prim("Skeleton", "S", skeleton, binding) + prim("SkelAnimation", "A", motion)
    body += prim("BlendShape", "Lift", lift) + prim("BlendShape", "Swell", swell)
    return usda(prim("SkelRoot", "R", moved(5) + body), "startTimeCode = 0; endTimeCode = 24")


def test_skins_and_blend_shapes_move_as_usd_bakes_them(write, in_process):
    scene = cg.load(path := write("a.usda", rigged("none")))
    smooth = cg.load(write("b.usda", rigged("catmullClark")))
    usd = Usd.Stage.Open(str(path))
    usd.GetPrimAtPath("/R").GetAttribute("xformOp:translate").Set((5, 0, 0), 0)
    for code in (0, 5, 12, 19, 24):  # it bakes only where something has a sample
        usd.GetPrimAtPath("/R/S").GetAttribute("xformOp:translate").Set((0, 0, 3), code)
    assert UsdSkel.BakeSkinning(usd.Traverse())
    usd.Export(str(baked := path.with_name("baked.usda")))
    for code in (0, 5, 12, 19, 24):
        wanted = usd_points(baked, code)
        np.testing.assert_allclose(scene.points(code / 24), wanted, atol=1e-5)
        # The corners of a sheet stay in place when it is subdivided, with their weights and offsets.
        np.testing.assert_allclose(smooth.points(code / 24)[[0, 2, 3, 5]], wanted[[0, 2, 3, 5]], atol=1e-5)


@pytest.fixture
def samples(corpus):
    return corpus.parent / "samples" / "usd"


def twin(corpus, name):
    return cg.load(next((corpus / "gltf" / name).glob("*/*.gl[bt]*")))


@pytest.mark.parametrize(
    "file", ["BoxAnimated.usdz", "RiggedFigure.usdz", "TextureCoordinateTest/TextureCoordinateTest.usda"]
)
def test_a_sample_agrees_with_its_gltf_twin(corpus, samples, file):
    scene, other = cg.load(samples / file), twin(corpus, (samples / file).stem)
    camera = cg.Camera.fit(other.swept_points())
    assert [clip.duration for clip in scene.clips] == pytest.approx([clip.duration for clip in other.clips], abs=1e-4)
    for time in (0, 0.4, 1.1, 2, 3.3) if other.clips else (None,):
        assert gap(scene.points(time), other.points(time)) < 1e-3  # a skeleton's scales are half floats
        first, second = (cg.render(each, camera, size=96, time=time).color.astype(int) for each in (scene, other))
        assert np.abs(first - second).mean() < 0.3


def test_the_interpolation_sample_agrees_with_its_twin_and_with_usd(corpus, samples):
    scene, other = cg.load(path := samples / "InterpolationTest.usdz"), twin(corpus, "InterpolationTest")
    for frame in (0, 3, 7, 10, 18, 25, 34, 39):
        assert gap(scene.points((frame + 0.3) / 24), usd_points(path, frame + 0.3)) < 0.005
        for clip in other.clips:
            if clip.name != "CubicSpline Rotation":  # the USDZ holds other rotations between its keys
                name = other[clip.tracks[0].node].name
                pose = scene.at(frame / 24)[name.replace(".", "_")].world_from_model
                np.testing.assert_allclose(pose, other.at(frame / 24, clip)[name].world_from_model, atol=1e-5)
    camera = cg.Camera.fit(other, azimuth=0, elevation=0)
    first = cg.render(scene, camera, size=96, time=0).color.astype(int)
    assert np.abs(first - cg.render(other, camera, size=96, time=0, clip=list(other.clips)).color).mean() < 0.3


def test_the_creased_pyramids_have_the_outlines_that_storm_draws(samples):
    scene = cg.load(samples / "SubdivisionSurfaces/Creases_SpinningPyramids.usda")
    picture = Image.open(samples / "SubdivisionSurfaces/media/Creases_SpinningPyramids_Storm.jpg")
    official = np.array(picture.crop((0, 66, 1704, 796)))  # within the camera's black bars
    covered = np.abs(official.astype(int) - official[10, 10]).max(axis=2) > 20
    drawn = cg.render(scene, scene.cameras[0], size=(1704, 730), outputs="depth").depth
    drawn = np.isfinite(drawn) & (drawn > 0)
    for columns in np.split(np.arange(1704), [560, 1180]):
        ours, theirs = drawn[4:-4, columns], covered[4:-4, columns]
        assert (ours & theirs).sum() / (ours | theirs).sum() > 0.96
