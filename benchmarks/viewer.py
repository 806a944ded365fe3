"""How many frames a second `softcg view` shows while a 100k-triangle model is orbited at 800x600, counted in Chromium.

The browser runs on the same cores as softcg. It needs the `test` extra, and `chromium` on the path.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from scenes import torus

import softcg as cg

SIZE = (800, 600)
SECONDS, ROUNDS = 4, 5

# With the button down, moves the pointer at each refresh of the screen, and counts the refreshes that show a new
# picture. The viewer shrinks its drafts when they are slow; those are counted apart.
ORBIT = """async ([seconds, width, height]) => {
    const canvas = document.querySelector("canvas"), context = canvas.getContext("bitmaprenderer");
    let isNew = false, full = 0, shrunk = 0;
    context.transferFromImageBitmap = function (bitmap) {
        isNew = true;
        ImageBitmapRenderingContext.prototype.transferFromImageBitmap.call(this, bitmap);
    };
    const start = await new Promise(requestAnimationFrame);
    let now = start;
    while (now - start < 1000 * seconds) {
        const turn = (now - start) / 500;
        const place = { clientX: 400 + 300 * Math.sin(turn), clientY: 350 + 80 * Math.cos(turn) };
        canvas.dispatchEvent(new PointerEvent("pointermove", { pointerId: 1, buttons: 1, ...place }));
        now = await new Promise(requestAnimationFrame);
        if (isNew && canvas.width === width && canvas.height === height) full++;
        else if (isNew) shrunk++;
        isNew = false;
    }
    return [full, shrunk].map((count) => (1000 * count) / (now - start));
}"""


def orbit(page: Page, seconds: float) -> list[float]:
    page.wait_for_selector('.stage[aria-busy="false"]', timeout=300_000)
    page.mouse.move(400, 430)
    page.mouse.down()
    rates = page.evaluate(ORBIT, [seconds, *SIZE])
    page.mouse.up()
    return rates


def measure(address: str) -> list[list[float]]:
    with sync_playwright() as playwright:
        program = os.environ.get("SOFTCG_CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1200, "height": 700})
        page.goto(address)
        page.locator("canvas").wait_for()
        box = page.locator("canvas").bounding_box()
        page.set_viewport_size({"width": 1200 + SIZE[0] - box["width"], "height": 700 + SIZE[1] - box["height"]})
        orbit(page, 2)  # to warm up
        return [orbit(page, SECONDS) for _ in range(ROUNDS)]


def main() -> None:
    mesh = torus(316, 159)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "torus.glb")
        cg.save(mesh, model)
        command = [sys.executable, "-m", "softcg", "view", str(model), "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                full, shrunk = zip(*measure(server.stdout.readline().split()[1]), strict=True)
            finally:
                server.terminate()
    print(f"{len(mesh.faces):,} triangles at {SIZE[0]}x{SIZE[1]}, median of {ROUNDS} drags of {SECONDS} s")
    print(f"full-size frames a second: {statistics.median(full):.1f} (from {min(full):.1f} to {max(full):.1f})")
    print(f"shrunken frames a second:  {statistics.median(shrunk):.1f}")


if __name__ == "__main__":
    main()
