"""Scenes for MuJoCo. Each takes a Renderer class, so that both draw them. Run this to save MuJoCo's own results."""

import functools
import os
import pickle
import sys
import warnings
from pathlib import Path
from unittest import mock

os.environ["MUJOCO_GL"] = "egl" if __name__ == "__main__" else "disable"
os.environ.setdefault("EGL_PLATFORM", "surfaceless")

import gymnasium
import mujoco
import numpy as np
from dm_control import suite

SIZE = 120, 160
FLAGS, SHOWN, GEOMS = mujoco.mjtRndFlag, mujoco.mjtVisFlag, mujoco.mjtGeom
HILLS = " ".join(f"{np.sin(row) * np.cos(column * 1.3):.3f}" for row in range(7) for column in range(9))
YARD = f"""
<mujoco>
  <visual><map fogstart="0.4" fogend="2" haze="0.2"/><rgba fog=".6 .5 .4 1" haze=".7 .8 .9 1"/></visual>
  <statistic extent="3"/>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1=".3 .5 .9" rgb2=".9 .9 .8" width="64" height="64"/>
    <texture name="flat" type="2d" builtin="checker" rgb1=".2 .3 .4" rgb2=".7 .7 .6" width="64" height="64"/>
    <texture name="cube" builtin="checker" mark="cross" markrgb="1 1 1" rgb1="1 .3 0" width="63" height="63"/>
    <material name="floor" texture="flat" texrepeat="1 1" texuniform="true" reflectance=".3"/>
    <material name="flat" texture="flat" texrepeat="2 3"/>
    <material name="cube" texture="cube" specular="1" shininess=".8"/>
    <material name="glow" rgba="0 .8 .4 1" emission=".6"/>
    <mesh name="gem" vertex="0 0 .4  .3 0 0  0 .3 0  -.3 0 0  0 -.2 0  0 0 -.3"/>
    <hfield name="hills" nrow="7" ncol="9" size=".6 .4 .3 .05" elevation="{HILLS}"/>
  </asset>
  <worldbody>
    <light pos="1 -1 4" dir="-.2 .3 -1" diffuse=".6 .5 .4" attenuation="1 .02 0"/>
    <light type="directional" pos="-3 0 4" dir=".7 .2 -1" diffuse=".2 .2 .4" ambient=".1 .05 0"/>
    <camera name="plain" pos="0 -3.2 1.6" xyaxes="1 0 0 0 .35 1"/>
    <camera name="parallel" pos="0 -3.2 2.4" xyaxes="1 0 0 0 .6 1" projection="orthographic" fovy="3"/>
    <camera name="calibrated" pos="0 -3.2 1.6" xyaxes="1 0 0 0 .35 1" resolution="160 120" sensorsize=".004 .003"
            focalpixel="150 170" principalpixel="12 -7"/>
    <geom name="floor" type="plane" size="0 0 .1" material="floor"/>
    <geom type="hfield" hfield="hills" pos="-1 1 .1" rgba=".4 .7 .3 1"/>
    <geom name="ball" type="sphere" size=".25" pos="-1.2 -.2 .3" material="cube"/>
    <geom type="capsule" size=".15 .2" pos="-.6 -.2 .4" euler="20 30 0" material="flat"/>
    <geom type="ellipsoid" size=".2 .3 .4" pos="0 .3 .45" material="glow"/>
    <geom type="cylinder" size=".2 .25" pos=".6 -.2 .4" euler="40 0 0" material="flat"/>
    <geom type="mesh" mesh="gem" pos="1.2 0 .4" rgba=".9 .8 .1 1"/>
    <geom type="box" size=".3 .05 .2" pos="0 -1 .3" rgba=".2 .4 1 .4"/>
    <site name="hook" pos="0 .5 1.6" size=".06" rgba="1 0 0 1"/>
    <body name="crate" pos=".8 .8 .8" euler="10 20 30">
      <joint name="swing" pos="0 0 .2" axis="0 1 0"/>
      <geom type="box" size=".25 .2 .2" material="cube"/>
      <site name="eye" pos="0 0 .25" type="box" size=".05 .05 .05"/>
    </body>
    <flexcomp name="cloth" type="grid" count="4 4 1" spacing=".15 .15 .1" pos="-.9 .4 1.1" euler="50 0 0" dim="2"
              radius=".02" rgba=".8 .2 .7 1"><edge equality="true"/></flexcomp>
    <flexcomp name="jelly" type="grid" count="3 3 3" spacing=".12 .12 .12" pos="1 -1 .3" dim="3" rgba="0 .7 .7 1">
      <edge equality="true"/></flexcomp>
  </worldbody>
  <tendon><spatial width=".02" rgba="1 1 0 1"><site site="hook"/><site site="eye"/></spatial></tendon>
</mujoco>
"""


def yard():
    model = mujoco.MjModel.from_xml_string(YARD)
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    return model, data


def outputs(kind, model, data, camera, option=None, edit=None):
    """Colour, depth and ids."""
    with kind(model, *SIZE) as renderer:
        renderer.update_scene(data, camera, option)
        if edit:
            edit(renderer.scene)
        color = renderer.render()
        renderer.enable_depth_rendering()
        depth = renderer.render()
        renderer.enable_segmentation_rendering()
        return color, depth, renderer.render()


def of_gymnasium(name, kind):
    with warnings.catch_warnings(action="ignore"):
        environment = gymnasium.make(name).unwrapped
    environment.reset(seed=0)
    return outputs(kind, environment.model, environment.data, 0 if environment.model.ncam else -1)


def of_dm_control(domain, task, kind):
    environment = suite.load(domain, task, {"random": 0})
    with mock.patch.object(type(environment.physics), "contexts", None):  # or a new terrain is sent to OpenGL
        environment.reset()
    return outputs(kind, environment.physics.model.ptr, environment.physics.data.ptr, 0)


def through(camera, kind):
    return outputs(kind, *yard(), camera)


def with_flag_flipped(flag, kind):
    def flip(scene):
        scene.flags[flag] ^= 1

    return outputs(kind, *yard(), "plain", edit=flip)


def with_option_flipped(flag, kind):
    option = mujoco.MjvOption()
    option.flags[flag] ^= 1
    return outputs(kind, *yard(), "plain", option)


def with_a_lamp_that_has_no_cone(kind):
    model, data = yard()
    model.light_cutoff[0], model.light_castshadow[0] = 180, False
    return outputs(kind, model, data, "plain")


def with_the_users_geoms(kind):
    def add(scene):
        names = "ARROW", "ARROW1", "ARROW2", "LINE", "CAPSULE", "LINEBOX", "TRIANGLE"
        for index, name in enumerate(names):
            shape, geom, start = getattr(GEOMS, f"mjGEOM_{name}"), scene.geoms[scene.ngeom], (index / 3 - 1, -1.3, 0.5)
            upright, color = np.array([1.0, 0, 0, 0, 0, -1, 0, 1, 0]), np.float32([1, index / 7, 0.2, 1])
            mujoco.mjv_initGeom(geom, shape, np.full(3, 0.15), np.array(start), upright, color)
            if index < 5:
                mujoco.mjv_connector(geom, shape, 3 if name == "LINE" else 0.04, start, np.add(start, (0.1, 0, 0.7)))
            geom.objid, geom.objtype, geom.segid = 100 + index, mujoco.mjtObj.mjOBJ_UNKNOWN, scene.ngeom
            scene.ngeom += 1

    return outputs(kind, *yard(), "plain", edit=add)


ENVIRONMENTS = [name for name, each in gymnasium.registry.items() if "mujoco" in str(each.entry_point)]
OF_THE_SUITES = {
    **{name: functools.partial(of_gymnasium, name) for name in ENVIRONMENTS if name.endswith("v5")},
    **{domain: functools.partial(of_dm_control, domain, task) for domain, task in suite.ALL_TASKS[::-1]},
    "escape": functools.partial(of_dm_control, "quadruped", "escape"),
}
OF_THE_YARD = {
    **{str(each): functools.partial(through, each) for each in (-1, "plain", "parallel", "calibrated")},
    **{
        name: functools.partial(with_flag_flipped, getattr(FLAGS, f"mjRND_{name}"))
        for name in ("SHADOW", "REFLECTION", "SKYBOX", "FOG", "HAZE", "ADDITIVE", "CULL_FACE")
    },
    **{
        name: functools.partial(with_option_flipped, getattr(SHOWN, f"mjVIS_{name}"))
        for name in ("TEXTURE", "JOINT", "CAMERA", "LIGHT", "TRANSPARENT", "FLEXSKIN", "CONVEXHULL")
    },
    "no cone": with_a_lamp_that_has_no_cone,
    "the user's geoms": with_the_users_geoms,
}
SCENES = OF_THE_SUITES | OF_THE_YARD

if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pickle.dumps({name: draw(mujoco.Renderer) for name, draw in SCENES.items()}))
