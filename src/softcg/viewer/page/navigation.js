// Orbit, pan, zoom and pick, by mouse, touch and keyboard.

const DEGREES_PER_HEIGHT = 260; // for a drag from the top of the picture to the bottom
const CLICK_SLACK = 4; // pixels that a click may wander
const KEY_DEGREES = 5,
  KEY_PIXELS = 24,
  KEY_ZOOM = 1.15;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function navigate(viewer) {
  const { canvas } = viewer.stage;
  const pointers = new Map();
  let travelled = 0;

  const isReady = () => viewer.stage.axes && viewer.view.target;
  const on = (name, listener) => canvas.addEventListener(name, (e) => isReady() && listener(e), { passive: false });
  // A move starts from what is on show, which may be the view through one of the model's own cameras.
  const start = () => ({ ...viewer.view, ...(viewer.view.camera !== null && viewer.stage.axes.orbit), camera: null });
  const move = (changes) => viewer.change({ ...start(), ...changes }, { moving: true });

  /** From the middle of the picture, in CSS pixels. */
  function place({ clientX, clientY }) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    return [clientX - left - width / 2, clientY - top - height / 2];
  }

  function pick({ clientX, clientY }) {
    const { left, top } = canvas.getBoundingClientRect();
    return viewer.pick([clientX - left, clientY - top]);
  }

  function orbit(across, down) {
    const { azimuth, elevation } = start();
    const turned = azimuth - across;
    move({
      azimuth: turned - 360 * Math.round(turned / 360),
      elevation: Math.min(Math.max(elevation + down, -90), 90),
    });
  }

  /** Divides distances by `zoom`, and keeps what was at the place `from` under the place `to`. */
  function slide(from, to, zoom = 1) {
    const { target, distance, fov_y } = start();
    const { right, up } = viewer.stage.axes;
    const unitsPerPixel = (2 * distance * Math.tan((fov_y * Math.PI) / 360)) / canvas.clientHeight;
    const [x, y] = [0, 1].map((axis) => (from[axis] - to[axis] / zoom) * unitsPerPixel);
    const next = distance / zoom;
    if (next < 1e-30 || next > 1e30) return;
    move({ target: target.map((each, axis) => each + x * right[axis] - y * up[axis]), distance: next });
  }

  function fingers() {
    const [[ax, ay], [bx, by]] = pointers.values();
    return { middle: [(ax + bx) / 2, (ay + by) / 2], spread: Math.max(Math.hypot(ax - bx, ay - by), 1) };
  }

  on("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    travelled = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, place(event));
  });
  on("pointermove", (event) => {
    const [from, to] = [pointers.get(event.pointerId), place(event)];
    if (!from) return;
    travelled = Math.max(travelled, Math.hypot(to[0] - from[0], to[1] - from[1]));
    if (travelled <= CLICK_SLACK) return;
    const before = pointers.size > 1 && fingers();
    pointers.set(event.pointerId, to);
    if (before) {
      const after = fingers();
      slide(before.middle, after.middle, after.spread / before.spread);
    } else if (event.buttons > 1 || event.shiftKey) {
      slide(from, to);
    } else {
      orbit(...[0, 1].map((axis) => ((to[axis] - from[axis]) * DEGREES_PER_HEIGHT) / canvas.clientHeight));
    }
  });
  on("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && travelled <= CLICK_SLACK && event.button === 0) pick(event);
  });
  on("pointercancel", (event) => pointers.delete(event.pointerId));
  on("contextmenu", (event) => event.preventDefault());
  on("dblclick", async (event) => {
    const hit = await pick(event);
    if (hit) move({ target: hit.position });
  });
  on("wheel", (event) => {
    // In a notebook the wheel scrolls the page, until the picture is clicked.
    if (canvas.closest(".embedded") && !canvas.matches(":focus") && !event.ctrlKey) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 32 : 1) * (event.ctrlKey ? 5 : 1); // a touchpad's pinch sets Ctrl
    slide(place(event), place(event), Math.exp(-Math.min(Math.max(pixels, -300), 300) * 0.0015));
  });
  on("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS[event.key];
    if (arrow && event.shiftKey)
      slide(
        [0, 0],
        arrow.map((step) => step * KEY_PIXELS),
      );
    else if (arrow) orbit(...arrow.map((step) => step * KEY_DEGREES));
    else if (event.key === "+" || event.key === "=") slide([0, 0], [0, 0], KEY_ZOOM);
    else if (event.key === "-") slide([0, 0], [0, 0], 1 / KEY_ZOOM);
    else if (event.key.toLowerCase() === "f") viewer.fit();
    else if (event.key === "Enter") viewer.pick([canvas.clientWidth / 2, canvas.clientHeight / 2]);
    else if (event.key === " ") viewer.announce("play");
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
}
