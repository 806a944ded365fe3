// The picture: drafts while the view moves, and the real thing once it rests.

import { element } from "./shared/dom.js";
import { Frames } from "./shared/frames.js";
import { iconButton } from "./icons.js";

const REST_MS = 160;
// Only rays can be interrupted, so any other slow picture waits for a longer pause: half of its own time, up to this.
const LONGEST_REST_MS = 900;
// Drafts shrink when they take longer than the first of these, and grow back when they beat the second.
const SLOW_DRAFT_MS = 60,
  QUICK_DRAFT_MS = 30;
const LEAST_DRAFT_SCALE = 0.2;
const NOTICEABLE_MS = 400;

export class Stage {
  axes = null; // the camera's right, up and back in the picture on show, and an orbit like it if it is the model's

  #viewer;
  #frames;
  #timer;
  #whenResized;
  #draftScale = 1;
  #draftTimes = [];
  #finalMs = 0;
  #traced = null; // the draft, with the rows that have been traced so far
  #status = element("output", { class: "status" });
  #remark = element("p", { class: "remark", role: "status", hidden: true });
  #marker = element("div", { class: "marker", hidden: true });
  #compass = element("div", { class: "compass" });

  constructor(viewer) {
    this.#viewer = viewer;
    this.canvas = element("canvas", {
      tabindex: 0,
      role: "application",
      "aria-label": "The model. Arrow keys orbit, with Shift they pan, plus and minus zoom, F fits, and Enter picks.",
    });
    const tools = element(
      "div",
      { class: "tools" },
      iconButton("fit", "Fit the view (F)", () => viewer.fit()),
    );
    const overlays = [this.#marker, this.#compass, tools, this.#status, this.#remark];
    this.element = element("main", { class: "stage" }, this.canvas, overlays);
    this.#frames = new Frames({
      send: (request) => this.wait(viewer.call("top" in request ? "refine" : "frame", request)),
      show: (reply, request) => this.#show(reply, request),
      fail: (error) => this.#fail(error),
    });
    this.#buildCompass();

    const resizes = new ResizeObserver(() => {
      this.draw({ moving: true });
      clearTimeout(this.#whenResized);
      this.#whenResized = setTimeout(() => viewer.resized(), REST_MS / 2);
    });
    resizes.observe(this.element);
    viewer.addEventListener("close", () => resizes.disconnect());
  }

  /** In pixels: one for each of the screen's at rest, and at most one for each CSS pixel in a draft. */
  size(scale = Math.min(devicePixelRatio, 2)) {
    const { side, pixels } = this.#viewer.limits;
    const [width, height] = [this.element.clientWidth || 1, this.element.clientHeight || 1];
    const allowed = Math.min(scale, side / Math.max(width, height), Math.sqrt(pixels / (width * height)));
    return [width, height].map((length) => Math.max(1, Math.floor(length * allowed)));
  }

  draw({ moving }) {
    const { view } = this.#viewer;
    if (!view?.target || !view.distance || !this.element.clientWidth) return;
    clearTimeout(this.#timer);
    this.#marker.hidden ||= true;
    if (this.element.ariaBusy !== "true") this.element.ariaBusy = true;
    if (moving || view.method === "raytrace" || this.#finalMs > 2 * REST_MS) {
      const matte = getComputedStyle(this.element)
        .backgroundColor.match(/[\d.]+/g)
        .slice(0, 3)
        .map(Number);
      this.#frames.request(this.#viewer.request({ size: this.size(this.#draftScale), matte }));
    } else {
      this.#frames.request(this.#viewer.request());
    }
  }

  /** The pixel of the picture at rest that is shown at a place, in CSS pixels from the top left. */
  pixelAt(place) {
    const { width, height } = this.canvas.getBoundingClientRect();
    // Multiplying first keeps a whole place whole. As a share, it could round down into the pixel before.
    return this.size().map((count, axis) =>
      Math.min(Math.max(Math.floor((place[axis] * count) / [width, height][axis]), 0), count - 1),
    );
  }

  /** The share of the height from the top of a control down. */
  shareFrom(control) {
    return control.offsetParent ? Math.min(1 - control.offsetTop / this.element.clientHeight, 0.5) : 0;
  }

  clear() {
    this.#paint(null);
    this.element.ariaBusy = true;
  }

  mark([x, y]) {
    Object.assign(this.#marker.style, { left: `${x}px`, top: `${y}px` });
    this.#marker.hidden = false;
  }

  /** Says `label` until `promise` settles. */
  async during(label, promise) {
    const note = element("p", { class: "remark" }, label);
    this.element.append(note);
    return promise.finally(() => note.remove());
  }

  /** Shows that a reply is late. */
  wait(reply) {
    const timer = setTimeout(() => this.element.classList.add("waiting"), NOTICEABLE_MS);
    return reply.finally(() => {
      clearTimeout(timer);
      this.element.classList.remove("waiting");
    });
  }

  #show({ data, bitmap, warnings }, request) {
    if (request.model !== this.#viewer.model.id) return;
    warnings = [...new Set([...(request.warnings ?? []), ...warnings])];
    if ("bottom" in data) return this.#showRows(bitmap, { ...request, warnings }, data.bottom);
    this.#traced = null;
    this.axes = data;
    this.#turnCompass();
    this.#status.value = `${bitmap.width} × ${bitmap.height} · ${Math.round(data.milliseconds)} ms`;
    this.#paint(bitmap);
    if (request.matte) {
      this.#adaptDrafts(data.milliseconds);
      this.#say("");
    } else {
      this.#finalMs = "top" in request ? 0 : data.milliseconds;
      this.#say(warnings.join("\n"));
    }
    if (this.#frames.busy) return;
    if (request.matte) {
      const isTraced = request.view.method === "raytrace";
      const pause = isTraced ? REST_MS : Math.min(Math.max(REST_MS, this.#finalMs / 2), LONGEST_REST_MS);
      this.#timer = setTimeout(() => this.#frames.request(this.#viewer.request(isTraced && { top: 0 })), pause);
    } else {
      this.element.ariaBusy = false;
    }
  }

  /** A ray-traced picture replaces its draft from the top down. Any newer request ends that. */
  #showRows(bitmap, request, bottom) {
    if (this.#frames.busy) return;
    const [width, height] = request.size;
    if (bitmap) {
      if (!this.#traced) {
        this.#traced = new OffscreenCanvas(width, height).getContext("2d");
        this.#traced.drawImage(this.canvas, 0, 0, width, height);
      }
      this.#traced.clearRect(0, request.top, width, bitmap.height);
      this.#traced.drawImage(bitmap, 0, request.top);
      const both = this.#traced.canvas.transferToImageBitmap();
      this.#traced.drawImage(both, 0, 0); // the transfer has emptied it
      this.#paint(both);
    }
    this.#status.value = `${width} × ${height} · ${Math.floor((100 * bottom) / height)}%`;
    this.#frames.request({ ...request, top: bottom });
  }

  #fail(error) {
    if (this.#frames.busy) return;
    this.#paint(null);
    this.#say(error.message);
    this.element.ariaBusy = false;
  }

  /** The canvas takes the bitmap over, with no copy. */
  #paint(bitmap) {
    if (bitmap && this.canvas.width !== bitmap.width) this.canvas.width = bitmap.width;
    if (bitmap && this.canvas.height !== bitmap.height) this.canvas.height = bitmap.height;
    this.canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
  }

  #say(text) {
    if (text === this.#remark.textContent) return;
    this.#remark.textContent = text;
    this.#remark.hidden = !text;
  }

  /** Goes by the quicker of two drafts, since a single slow one may only have been compiling. */
  #adaptDrafts(milliseconds) {
    if (this.#draftTimes.push(milliseconds) < 2) return;
    const time = Math.min(...this.#draftTimes.splice(0));
    if (time > SLOW_DRAFT_MS) this.#draftScale *= Math.max(0.5, Math.sqrt((0.8 * SLOW_DRAFT_MS) / time));
    if (time < QUICK_DRAFT_MS) this.#draftScale *= 1.25;
    this.#draftScale = Math.min(Math.max(this.#draftScale, LEAST_DRAFT_SCALE), 1);
  }

  #buildCompass() {
    // The azimuth and elevation from which each axis points at the eye, for each choice of up.
    const views = {
      x: [
        [0, 90],
        [-90, 0],
        [0, 0],
      ],
      y: [
        [90, 0],
        [0, 90],
        [0, 0],
      ],
      z: [
        [90, 0],
        [180, 0],
        [0, 90],
      ],
      "-x": [
        [0, -90],
        [90, 0],
        [0, 0],
      ],
      "-y": [
        [90, 0],
        [0, -90],
        [180, 0],
      ],
      "-z": [
        [90, 0],
        [0, 0],
        [0, -90],
      ],
    };
    [..."XYZ"].forEach((name, axis) => {
      const onclick = () => {
        const [azimuth, elevation] = views[this.#viewer.view.up][axis];
        this.#viewer.change({ azimuth, elevation, camera: null }, { refit: true });
      };
      const label = `Look from +${name}`;
      const tip = element("button", { onclick, title: label, "aria-label": label }, name);
      this.#compass.append(element("div", { class: `axis-${axis}` }, element("i"), tip));
    });
  }

  #turnCompass() {
    const { right, up, back } = this.axes;
    [...this.#compass.children].forEach(({ style }, axis) => {
      style.setProperty("--x", right[axis]);
      style.setProperty("--y", -up[axis]);
      style.zIndex = Math.round(10 + 10 * back[axis]);
    });
    this.#compass.classList.add("known");
  }
}
