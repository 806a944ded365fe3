// A lesson's pictures, and what is done on them: orbiting, dragging handles, and picking a pixel to explain.

import { element } from "./shared/dom.js";

const DEGREES_PER_PIXEL = 0.5;
const LEAST_DRAG = { mouse: 4, other: 10 }; // in pixels; less is a click, or the wobble of a tap
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function place(node, x, y) {
  Object.assign(node.style, { left: `${100 * x}%`, top: `${100 * y}%` });
  return node;
}

/** begin() returns move(dx, dy), which gets the distance from where a drag began. An arrow key goes perKey() pixels. */
function draggable(node, begin, perKey, click) {
  let drag = null;
  // A touch may turn out to be a scroll or a pinch, and then what it has moved goes back.
  const cancel = () => {
    if (drag?.hasMoved) drag.move?.(0, 0);
    drag = null;
  };
  node.addEventListener("pointerdown", (event) => {
    event.stopPropagation();
    cancel();
    if (event.button !== 0 || !event.isPrimary) return;
    node.setPointerCapture(event.pointerId);
    drag = { from: event, move: begin?.(), hasMoved: false };
  });
  node.addEventListener("pointermove", (event) => {
    if (!drag) return;
    const [dx, dy] = [event.clientX - drag.from.clientX, event.clientY - drag.from.clientY];
    drag.hasMoved ||= Math.hypot(dx, dy) >= (LEAST_DRAG[event.pointerType] ?? LEAST_DRAG.other);
    if (drag.hasMoved) drag.move?.(dx, dy);
  });
  node.addEventListener("pointerup", (event) => {
    if (drag && !drag.hasMoved) click?.(event);
    drag = null;
  });
  node.addEventListener("pointercancel", cancel);
  node.addEventListener("keydown", (event) => {
    if (!begin || !(event.key in ARROWS) || event.target !== node) return;
    event.preventDefault();
    begin()(...ARROWS[event.key].map((step) => perKey() * step));
  });
}

export class Stage {
  #marker = element("span", { class: "marker" });
  #badge = element("span", { class: "badge" }, "Old picture: the last that worked");

  /** bench has values(), set(name, value) and probe({picture, pixel}). */
  constructor({ title, pictures, size, controls }, bench) {
    Object.assign(this, { size, bench });
    const [orbit, points] = ["orbit", "handles"].map((kind) => controls.find((each) => each.kind === kind));
    const [width, height] = size;
    this.panes = pictures.map(({ caption, explains }, picture) => {
      const canvas = element("canvas", { width, height, role: "img", "aria-label": caption || title });
      const labels = element("div", { class: "labels" });
      const kinds = ["pane", orbit && "orbits", explains && "explains", width < 300 && "enlarged"];
      const node = element("div", { class: kinds.filter(Boolean).join(" "), tabindex: orbit && 0 }, canvas, labels);
      const click = (event) => bench.probe({ picture, pixel: this.#pixelAt(canvas, event) });
      draggable(node, orbit && (() => this.#beginOrbit(orbit)), () => 10, explains ? click : null);
      return { node, canvas, labels, caption };
    });
    this.points = points;
    this.handles = (points?.labels ?? []).map((label, index) => {
      const handle = element("button", { class: "handle", "aria-label": `Move ${label}` }, label);
      draggable(handle, () => this.#beginMove(index), () => points.step / this.#unitsPerPixel());
      return this.panes[points.picture].node.appendChild(handle);
    });
    const figure = ({ node, caption }) => element("figure", {}, node, caption ? element("figcaption", {}, caption) : null);
    this.node = element("div", { class: "stage" }, this.panes.map(figure));
    const canExplain = pictures.some((each) => each.explains);
    const moved = points?.labels.length === 1 ? points.labels[0] : "points";
    const press = matchMedia("(pointer: coarse)").matches ? "Tap" : "Click";
    const hints = [orbit && "Drag to orbit.", points && `Drag the ${moved}.`, canExplain && `${press} to explain a pixel.`];
    this.hint = hints.filter(Boolean).join(" ");
  }

  /** The bitmap has the pictures side by side. */
  show(bitmap, labels) {
    this.panes.forEach((pane, index) => {
      const context = pane.canvas.getContext("2d");
      context.clearRect(0, 0, ...this.size);
      context.drawImage(bitmap, -index * this.size[0], 0);
      const own = labels.filter((label) => label.picture === index);
      pane.labels.replaceChildren(...own.map(({ text, x, y }) => place(element("span", {}, text), x, y)));
    });
    this.node.classList.add("drawn");
  }

  markOld(isOld) {
    if (isOld && this.node.classList.contains("drawn")) this.node.append(this.#badge);
    else this.#badge.remove();
  }

  /** Handles and the marker move at once, without waiting for a picture. */
  follow({ values, probe }) {
    this.handles.forEach((handle, index) => {
      const [[left, right], [bottom, top]] = this.points.shown;
      const [x, y] = values[this.points.name][index];
      place(handle, (x - left) / (right - left), (top - y) / (top - bottom));
    });
    if (!probe) return this.#marker.remove();
    const [x, y] = probe.pixel.map((at, axis) => (at + 0.5) / this.size[axis]);
    this.panes[probe.picture].node.append(place(this.#marker, x, y));
  }

  #pixelAt(canvas, { clientX, clientY }) {
    const box = canvas.getBoundingClientRect();
    const shares = [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
    return shares.map((share, axis) => clamp(Math.floor(share * this.size[axis]), 0, this.size[axis] - 1));
  }

  #beginOrbit({ name, lowest }) {
    const [azimuth, elevation] = this.bench.values()[name];
    return (dx, dy) => {
      const turned = Math.round(azimuth - dx * DEGREES_PER_PIXEL);
      const raised = Math.round(elevation + dy * DEGREES_PER_PIXEL);
      this.bench.set(name, [turned - 360 * Math.round(turned / 360), clamp(raised, lowest, 85)]);
    };
  }

  #unitsPerPixel() {
    const [left, right] = this.points.shown[0];
    return (right - left) / this.panes[this.points.picture].canvas.clientWidth;
  }

  #beginMove(index) {
    const { name, allowed, step } = this.points;
    const [points, perPixel] = [this.bench.values()[name], this.#unitsPerPixel()];
    const snapped = (place) => Number((step * Math.round(place / step)).toFixed(6));
    return (dx, dy) => {
      const moved = [dx, -dy].map((by, axis) => clamp(snapped(points[index][axis] + by * perPixel), ...allowed[axis]));
      this.bench.set(name, points.with(index, moved));
    };
  }
}
