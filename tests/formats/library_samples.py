"""Small texts, with many features each, in the formats that a library reads for us in a child process."""

from formats.exchange import test_fbx_animation
from formats.urdf import test_xacro
from formats.usd import test_looks, test_motion
from formats.usd.stages import PAIR, ST, material, mesh, moved, prim, shader, usda

MJCF = """<mujoco>
<asset>
<texture name="t" type="2d" builtin="checker" rgb1="1 0 0" width="4" height="4"/>
<material name="m" texture="t" texrepeat="2 3" metallic="0.5" roughness="0.5"/>
<mesh name="gem" vertex="0 0 1 1 0 0 0 1 0 0 0 0" scale="1 2 1"/>
<hfield name="hill" nrow="2" ncol="2" size="1 1 1 1" elevation="0 1 0 0"/>
</asset>
<worldbody>
<geom type="hfield" hfield="hill"/>
<body name="upper" pos="0 0 2" euler="10 20 30">
<joint name="a" pos="0.1 0 0.2" axis="0 1 1" ref="20" range="-90 45"/>
<joint name="b" type="slide" axis="1 0 0" ref="0.3"/>
<geom type="capsule" size="0.1 0.5" material="m"/>
<geom type="ellipsoid" size="0.1 0.2 0.3" rgba="1 0 1 0.5"/>
<body name="lower" pos="0.5 0 0">
<joint type="ball"/>
<geom type="mesh" mesh="gem"/>
<geom type="box" size="0.1 0.2 0.3"/>
<camera name="eye" pos="0 1 0" fovy="30"/>
</body>
</body>
</worldbody>
<deformable>
<skin vertex="0 0 0 1 0 0 0 1 0" face="0 1 2" texcoord="0 0 1 0 0 1">
<bone body="upper" bindpos="0 0 1" bindquat="1 0 0 0" vertid="0 1 2" vertweight="1 1 0.5"/>
</skin>
</deformable>
</mujoco>
"""

XACRO = test_xacro.template(
    '<xacro:arg name="prefix" default="left_"/><xacro:property name="scale" value="2"/><link name="base"/>',
    test_xacro.SEGMENTS,
    """<xacro:segments parent="base" todo="${[xacro.dotify(dict(name='A', limit=1.5, xyz=[0, 1, 2]))]}">""",
    '<origin xyz="0 0 1"/></xacro:segments>\n',
)


def rigged_fbx():
    file = test_fbx_animation.bending(UnitScaleFactor=100)
    node = file.node("face", Lcl_Rotation=(10, 20, 30), GeometricScaling=(1, 2, 1), RotationOrder=2)
    slider = file.slider(file.square(node), {50: (0, 0, 1), 100: (1, 0, 1)}, percent=25)
    file.animate(file.clip("smile"), slider, "DeformPercent", [0, 1], [0, 100], test_fbx_animation.CUBIC)
    paint = file.add("Material", "paint", "", node, 'ShadingModel: "phong"\n', DiffuseColor=(1, 0, 0), Shininess=9)
    file.texture(paint, "Bump", test_fbx_animation.grey(9), Scaling=(1, 2, 1), Rotation=(0, 0, 30))
    return str(file)


def staged_usda():
    placed = test_looks.transform("X", "R", "float inputs:rotation = 30; float2 inputs:scale = (2, 3)")
    image = f"asset inputs:file = @a.png@; float4 inputs:scale = (1, 0.5, 1, 1)\n{test_looks.THROUGH}"
    numbers = "float inputs:ior = 1.5; float inputs:opacity = 0.5; color3f inputs:emissiveColor = (2, 0, 0)\n"
    numbers += "normal3f inputs:normal.connect = </M/T.outputs:rgb>; float inputs:roughness = 0.5\n"
    look = material(test_looks.DIFFUSE + numbers, test_looks.READER + placed + shader("UsdUVTexture", "T", image))
    creases = "int[] creaseIndices = [1,4]; int[] creaseLengths = [2]; float[] creaseSharpnesses = [2]\n"
    creases += "int[] cornerIndices = [0]; float[] cornerSharpnesses = [3]; int[] holeIndices = [1]\n"
    creases += 'color3f[] primvars:displayColor = [(1,0,0), (0,1,0)] (interpolation = "uniform")\n'
    creases += "int[] primvars:displayColor:indices = [1, 0]\n"
    subset = prim("GeomSubset", "s", f"int[] indices = [0]\n{test_looks.BOUND}")
    copies = "int[] protoIndices = [0, 0]; rel prototypes = </I/c>; float3[] scales = [(1,1,1), (2,1,1)]\n"
    copies += "point3f[] positions.timeSamples = {0: [(0,0,0), (2,0,0)], 24: [(0,0,0), (6,0,0)]}\n"
    points = "point3f[] points = [(0,0,0), (1,0,0), (1,1,0), (0,1,1)]; float[] widths = [0.1]\n"
    lens = "float focalLength = 35; float2 clippingRange = (2, 500); float horizontalApertureOffset = 3\n"
    lamp = "float inputs:intensity = 2; float inputs:shaping:cone:angle = 20; color3f inputs:color = (1, 0.5, 0)\n"
    lamp += "float inputs:exposure = 1; bool inputs:enableColorTemperature = 1; float inputs:colorTemperature = 4000\n"
    prims = [
        mesh("m", ST + test_looks.BOUND + test_motion.MOTIONS["reset"]),
        mesh("smooth", creases + subset, PAIR, scheme="catmullClark"),
        prim("PointInstancer", "I", copies + prim("Capsule", "c", "double radius = 1; double height = 2")),
        prim("Points", "p", points),
        prim("BasisCurves", "b", points + "int[] curveVertexCounts = [4]"),
        prim("Camera", "C", lens + moved(1, 2, 9)),
        prim("SphereLight", "L", lamp + moved(0, 3)),
        prim("DomeLight", "D", "float inputs:intensity = 0.01"),
    ]
    return usda(look + "".join(prims), "metersPerUnit = 0.01; endTimeCode = 24; timeCodesPerSecond = 24")


TEXTS = {
    "a.mjcf": MJCF,
    "a.xacro": XACRO,
    "rigged.fbx": rigged_fbx(),
    "rigged.usda": test_motion.rigged("none"),
    "staged.usda": staged_usda(),
}
