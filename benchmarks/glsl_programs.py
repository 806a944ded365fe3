"""Times twelve tutorial-style shader programs on softcg.gl and on PyOpenGL with llvmpipe, and compares the pictures.

Both sides run each script unchanged in a child process, under the same headless mock of glfw and on a fixed clock.
"""

import argparse
import json
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ["shadow_map", "skybox", "ray_marching"]
TUTORIALS = [
    *("textures", "lights", "normal_mapping", "instancing", "post_processing"),
    *("bloom", "deferred_shading", "outlines", "particles"),
]
PROGRAMS = {name: ROOT / "examples/opengl" / f"{name}.py" for name in EXAMPLES} | {
    name: ROOT / "tests/gl/programs/tutorials" / f"{name}.py" for name in TUTORIALS
}
SIDES = ("llvmpipe", "softcg")
FPS, WARM_UP_FRAMES = 25, 3
AGREEING_SHARE, LEVELS = 0.98, 8
GLFW_CONSTANTS = {
    "FALSE": 0,
    "TRUE": 1,
    "PRESS": 1,
    "KEY_ESCAPE": 256,
    "RESIZABLE": 0x20003,
    "CONTEXT_VERSION_MAJOR": 0x22002,
    "CONTEXT_VERSION_MINOR": 0x22003,
    "OPENGL_FORWARD_COMPAT": 0x22006,
    "OPENGL_PROFILE": 0x22008,
    "OPENGL_CORE_PROFILE": 0x32001,
}
GLFW_IGNORED = [
    *("window_hint", "make_context_current", "swap_interval", "poll_events", "destroy_window", "terminate"),
    *("set_key_callback", "set_framebuffer_size_callback", "set_window_should_close"),
]


class MockWindow:
    """The one window of a script that has no display. It closes after some frames, and keeps the last."""

    def __init__(self, side: str, frames: int, fps: float) -> None:
        self.side, self.frames, self.fps = side, frames, fps
        self.ends: list[float] = []  # when each frame was finished
        self.contexts = ExitStack()

    def install(self) -> None:
        """From now on, `glfw` and `glfw.GLFW` are this window's, and `OpenGL` is its side's."""
        if self.side == "softcg":
            import softcg.gl

            softcg.gl.install()
            self.new_context = softcg.gl.Context
        else:
            # Older releases of llvmpipe stop at 4.5, and would refuse a shader that only says 460.
            os.environ.update(MESA_GL_VERSION_OVERRIDE="4.6COMPAT", MESA_GLSL_VERSION_OVERRIDE="460")
            import mesa

            self.new_context = mesa.mesa_context

        calls = dict.fromkeys(GLFW_IGNORED, lambda *_: None) | {
            "init": lambda: True,
            "create_window": self.open,
            "get_framebuffer_size": lambda _: self.size,
            "get_key": lambda *_: 0,
            "get_time": lambda: len(self.ends) / self.fps,
            "swap_buffers": lambda _: self.end_frame(),
            "window_should_close": lambda _: len(self.ends) >= self.frames,
        }
        glfw, c_style = ModuleType("glfw"), ModuleType("glfw.GLFW")
        vars(glfw).update(calls, **GLFW_CONSTANTS, GLFW=c_style)
        vars(c_style).update({"glfw" + name.title().replace("_", ""): call for name, call in calls.items()})
        vars(c_style).update({f"GLFW_{name}": value for name, value in GLFW_CONSTANTS.items()})
        sys.modules.update({"glfw": glfw, "glfw.GLFW": c_style})

    def open(self, width: int, height: int, *_: object) -> "MockWindow":
        from OpenGL import GL

        self.size = width, height
        self.contexts.enter_context(self.new_context(self.size))
        self.renderer = ", ".join(GL.glGetString(name).decode() for name in (GL.GL_RENDERER, GL.GL_VERSION))
        return self

    def end_frame(self) -> None:
        from OpenGL import GL

        GL.glFinish()
        self.ends.append(time.time())  # the one clock that is sure to be the parent's too
        if len(self.ends) == self.frames:
            GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, 0)
            pixels = GL.glReadPixels(0, 0, *self.size, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
            self.picture = np.frombuffer(pixels, np.uint8).reshape(*self.size[::-1], 4)[::-1, :, :3]


def run_here(side: str, name: str, frames: str, fps: str, out: str) -> None:
    window, script = MockWindow(side, int(frames), float(fps)), PROGRAMS[name]
    window.install()
    sys.argv, sys.path[0] = [str(script)], str(script.parent)
    with window.contexts:
        runpy.run_path(str(script), run_name="__main__")
    np.savez(out, picture=window.picture, facts=json.dumps([window.renderer, window.ends]))


class Run(NamedTuple):
    renderer: str
    first_frame: float  # seconds from the start of the process
    milliseconds: list[float]  # of each frame after the warm-up
    picture: np.ndarray  # the last frame


def run(side: str, name: str, frames: int, fps: float = FPS) -> Run:
    """One program on one side, in a new process. Frame N is at (N - 1) / fps seconds, as under `softcg gl -o`."""
    with tempfile.TemporaryDirectory() as folder:
        out, start = Path(folder, "run.npz"), time.time()
        subprocess.run([sys.executable, __file__, "--child", side, name, str(frames), str(fps), out], check=True)
        with np.load(out) as saved:
            renderer, ends = json.loads(saved["facts"].item())
            return Run(renderer, ends[0] - start, list(np.diff(ends[WARM_UP_FRAMES - 1 :]) * 1000), saved["picture"])


def measure(name: str, sides: list[str], frames: int, rounds: int) -> dict[str, list[Run]]:
    """The sides take turns, so that a noisy spell falls on both. A side that fails is left out."""
    runs: dict[str, list[Run]] = {side: [] for side in sides}
    for _ in range(rounds):
        for side in list(runs):
            try:
                runs[side].append(run(side, name, WARM_UP_FRAMES + frames))
            except subprocess.CalledProcessError:
                del runs[side]
    return runs


def start_up(runs: list[Run]) -> str:
    """The first run, which may have had to compile, and the median of the later ones."""
    first, *later = (each.first_frame for each in runs)
    return f"{first:.2f}" + (f", then {statistics.median(later):.2f}" if later else "")


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PROGRAMS, metavar="NAME", help=", ".join(PROGRAMS))
    parser.add_argument("--frames", type=int, default=10, help="timed frames in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--side", choices=SIDES, help="run this side alone")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="for the last frames, and 8 times their difference")
    parser.add_argument("--child", nargs=5, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        run_here(*options.child)
        return
    if min(options.frames, options.rounds) < 1:
        parser.error("--frames and --rounds must be at least 1")

    sides = [options.side] if options.side else list(SIDES)
    headings = ["Program", "llvmpipe, ms", "softcg, ms", "Ratio", "Pixels that agree"]
    headings += [f"First frame on {side}, s" for side in SIDES]
    print_row(*headings)
    print_row(*["---"] * len(headings))
    ratios, problems, renderers = [], [], {}
    for name in options.only or PROGRAMS:
        runs = measure(name, sides, options.frames, options.rounds)
        problems += [f"{name} failed on {side}." for side in sides if side not in runs]
        renderers |= {side: each[0].renderer for side, each in runs.items()}
        medians = {side: np.median([one.milliseconds for one in each]) for side, each in runs.items()}
        pictures = {side: each[-1].picture for side, each in runs.items()}
        comparison = ["", ""]
        if len(runs) == len(SIDES):
            difference = np.abs(pictures["llvmpipe"].astype(int) - pictures["softcg"])
            pictures["difference"] = np.minimum(difference * 8, 255).astype(np.uint8)
            share = np.mean(difference.max(axis=-1) <= LEVELS)
            ratios.append(medians["llvmpipe"] / medians["softcg"])
            comparison = [f"{ratios[-1]:.2f}x", f"{share:.2%}"]
            if share < AGREEING_SHARE:
                problems.append(f"The pictures of {name} differ, so its times are not comparable.")
        times = [f"{medians[side]:.2f}" if side in runs else "" for side in SIDES]
        print_row(name, *times, *comparison, *(start_up(runs[side]) if side in runs else "" for side in SIDES))
        if options.save:
            options.save.mkdir(parents=True, exist_ok=True)
            for label, picture in pictures.items():
                Image.fromarray(picture).save(options.save / f"{name}-{label}.png")
    print("", *renderers.values(), sep="\n")
    if ratios:
        print(f"Geometric mean of {len(ratios)}: {statistics.geometric_mean(ratios):.2f}x (above 1, softcg is faster)")
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
