// The viewer: a model, the view of it (see scene_view.py), and the parts of the page that show and change them.

import { element } from "./shared/dom.js";
import { codeDialog } from "./code.js";
import { acceptDrops, chooseFiles } from "./files.js";
import { icon, iconButton } from "./icons.js";
import { navigate } from "./navigation.js";
import { Notices } from "./notices.js";
import { panel } from "./panel.js";
import { isShaded } from "./settings.js";
import { Stage } from "./stage.js";
import { timeline } from "./timeline.js";

// These change what has to fit in the picture, or end a time in which nothing could be fitted.
const SHAPING = ["clip", "ground", "orthographic", "fov_y", "camera"];
const placeOf = ({ target, distance }) => String([target, distance]);

/** Events: "model" when another is shown, "view" when the view changes, "pick" after a click, and "close". */
export class Viewer extends EventTarget {
  model = null;
  view = null;
  picked = null;
  #lastFit = null;
  #stageSize = null;
  #isUnfitted = false; // the last refit failed, as it does while all is hidden

  /** call: as in shared/calls.js. A notebook has its own. */
  constructor(root, call) {
    super();
    this.call = call;
    this.notices = new Notices();
    this.stage = new Stage(this);
    this.timeline = timeline(this);
    this.stage.element.append(this.#invitation(), this.timeline, this.notices.element);
    this.element = element("div", { class: "viewer empty" }, this.#header(), this.stage.element, panel(this));
    root.append(this.element);
    navigate(this);
    acceptDrops(this);
    this.loaded = this.load(); // until then there are no limits
  }

  /** Shows the model that Python has now. */
  load() {
    return this.attempt(async () => this.#show(await this.call("describe")));
  }

  /** files: [name, File] pairs, of which one or more are models. */
  open(files) {
    return this.attempt(() => {
      const bytes = files.reduce((sum, [, file]) => sum + file.size, 0);
      const most = this.limits.bytes - 2 ** 20; // the rest is for the names
      if (bytes > most) throw new Error(`At most ${most / 2 ** 20} MB can be dropped. Give softcg the path instead.`);
      const listing = files.map(([name, file]) => [name, file.size]);
      return this.#replace("open", { files: listing }, files.map(([, file]) => file));
    });
  }

  /** moving: more changes are on their way, so a draft will do for now. refit: as after a change of SHAPING. */
  change(changes, { moving = false, refit = false } = {}) {
    const view = { ...this.view, ...changes };
    // What `render` would refuse gives way.
    if (view.shading === "unlit") Object.assign(view, { shadows: false, ambient_occlusion: false });
    if (view.method === "raytrace" && view.wireframe === "only") view.wireframe = "over";
    if (view.background === "environment" && !isShaded(view)) view.background = null;
    const isReshaped = SHAPING.some((name) => view[name] !== this.view[name]);
    this.view = view;
    this.announce("view");
    this.stage.draw({ moving });
    if (refit || isReshaped || this.#isUnfitted) this.#refit();
  }

  /** What every call about the present picture is told. */
  request(more = {}) {
    return { model: this.model.id, view: this.view, size: this.stage.size(), ...more };
  }

  /** The changes take effect only if there is something to fit. */
  fit(changes = {}) {
    return this.attempt(async () => {
      const { model } = this;
      const view = { ...this.view, ...changes, camera: null };
      const fit = await this.#fitOf(view).catch((error) => {
        this.change({}); // Python's scene has taken the changes, and has to give them back
        throw error;
      });
      if (model === this.model) this.change({ ...changes, ...(this.#lastFit = fit), camera: null });
    });
  }

  /** The first layout is no resize: a reload keeps the camera. */
  resized() {
    if (!this.model) return;
    const before = this.#stageSize;
    this.#stageSize = String(this.stage.size());
    if (this.#stageSize !== before) this.#refit();
  }

  /** place: in CSS pixels from the picture's top left. Resolves to the hit, if there is one. */
  pick(place) {
    return this.attempt(async () => {
      const request = this.request();
      const [x, y] = this.stage.pixelAt(place);
      const { data } = await this.stage.wait(this.call("pick", { ...request, x, y }));
      if (request.model !== this.model.id) return null;
      this.picked = data;
      if (request.view === this.view) this.stage.mark(place);
      this.announce("pick");
      return data.hit;
    });
  }

  save() {
    return this.attempt(async () => {
      const { picture } = await this.stage.during("Saving…", this.call("save", this.request()));
      const href = URL.createObjectURL(new Blob([picture], { type: "image/png" }));
      element("a", { href, download: `${this.model.name.replace(/\.[^.]*$/, "")}.png` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    });
  }

  async attempt(work) {
    try {
      return await work();
    } catch (error) {
      this.notices.add("error", error.message);
    }
  }

  announce(name) {
    this.dispatchEvent(new Event(name));
  }

  close() {
    this.announce("close");
  }

  /** A view that has been neither panned nor zoomed stays fitted. */
  async #refit() {
    const isFitted = () => this.#lastFit && placeOf(this.view) === placeOf(this.#lastFit);
    if (!isFitted() || this.view.camera !== null) return;
    const { model } = this;
    const fit = await this.#fitOf(this.view).catch(() => null); // the picture says what is wrong
    this.#isUnfitted = !fit;
    if (fit && model === this.model && isFitted()) this.change((this.#lastFit = fit), { moving: true });
  }

  async #fitOf(view) {
    return (await this.call("fit", this.request({ view, covered: this.stage.shareFrom(this.timeline) }))).data;
  }

  /** If the new model cannot be shown, the old one stays. */
  #replace(name, request, files) {
    return this.attempt(async () => {
      const reply = await this.stage.during("Opening…", this.call(name, request, files));
      this.notices.clear();
      this.stage.clear();
      await this.#show(reply);
    });
  }

  async #show({ data: { model, models, limits, suffixes }, warnings }) {
    Object.assign(this, { models, limits, suffixes });
    this.notices.addAll("warning", warnings);
    this.announce("ready");
    if (!model) return;
    Object.assign(this, { model, view: model.view, picked: null });
    this.#lastFit = model.fit;
    this.element.classList.remove("empty");
    this.announce("model");
    this.announce("view");
    this.#stageSize = String(this.stage.size());
    const { target, distance } = this.view;
    if (target === null || distance === null) {
      const fit = (this.#lastFit = await this.#fitOf({ ...this.view, target: null, distance: null }));
      this.view = { ...this.view, target: target ?? fit.target, distance: distance ?? fit.distance };
    }
    this.change({});
  }

  #header() {
    const name = element("h1", {}, "softcg");
    const counts = element("span", { class: "counts muted" });
    const onchange = () => this.#replace("choose", { path: others.value }).then(() => (others.value = this.model.path));
    const others = element("select", { "aria-label": "Model", hidden: true, onchange });
    this.addEventListener("model", () => {
      const total = (kind) => this.model.nodes.reduce((sum, node) => sum + node[kind], 0);
      const amounts = [[total("splats"), "splat"], [total("triangles"), "triangle"]];
      const [count, noun] = amounts.find(([amount]) => amount) ?? [this.model.vertices, "point"];
      name.textContent = name.title = this.model.name;
      counts.textContent = `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
      others.replaceChildren(...this.models.map((path) => new Option(path, path)));
      others.value = this.model.path;
      [name.hidden, others.hidden] = [this.models.length > 0, !this.models.length];
      if (this.models.length) counts.prepend(`one of ${this.models.length} models · `);
    });
    const dialog = codeDialog(this);
    const action = (symbol, label, onclick, kind) =>
      element("button", { class: kind, onclick, "aria-label": label }, icon(symbol), element("span", {}, label));
    const toggle = iconButton("panel", "Show or hide the controls", () => this.element.classList.toggle("no-panel"));
    toggle.classList.add("needs-model");
    return element(
      "header",
      {},
      icon("cube"),
      element("div", { class: "title" }, name, others, counts),
      action("file", "Open", () => chooseFiles(this), "quiet"),
      action("folder", "Open folder", () => chooseFiles(this, { folder: true }), "quiet"),
      action("code", "Code", dialog.open, "quiet needs-model"),
      action("save", "Save", () => this.save(), "primary needs-model"),
      toggle,
      dialog.element,
    );
  }

  #invitation() {
    const kinds = element("p", { class: "muted" });
    const card = element(
      "div",
      { class: "invitation", hidden: true },
      icon("cube"),
      element("h2", {}, "Drop a model here"),
      element("p", {}, "Bring its materials and textures along, or drop its whole folder."),
      element(
        "div",
        { class: "spread" },
        element("button", { class: "primary", onclick: () => chooseFiles(this) }, "Choose files"),
        element("button", { onclick: () => chooseFiles(this, { folder: true }) }, "Choose a folder"),
      ),
      kinds,
    );
    this.addEventListener("ready", () => {
      kinds.textContent = this.suffixes.map((suffix) => suffix.slice(1).toUpperCase()).join(" · ");
      card.hidden = false;
    });
    return card;
  }
}
