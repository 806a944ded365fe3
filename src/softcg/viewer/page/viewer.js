// The viewer: a model, the view of it (see view.py), and the parts of the page that show and change them.

import { element } from "./shared/dom.js";
import { codeDialog } from "./code.js";
import { acceptDrops, chooseFiles } from "./files.js";
import { icon, iconButton } from "./icons.js";
import { navigate } from "./navigation.js";
import { Notices } from "./notices.js";
import { panel } from "./panel.js";
import { Stage } from "./stage.js";
import { timeline } from "./timeline.js";

/** Events: "model" when another is shown, "view" when the view changes, "pick" after a click, and "close". */
export class Viewer extends EventTarget {
  model = null;
  view = null;
  picked = null;

  /** call: as in shared/calls.js. A notebook has its own. */
  constructor(root, call) {
    super();
    this.call = call;
    this.notices = new Notices();
    this.stage = new Stage(this);
    this.stage.element.append(this.#invitation(), timeline(this), this.notices.element);
    this.element = element("div", { class: "viewer empty" }, this.#header(), this.stage.element, panel(this));
    root.append(this.element);
    navigate(this);
    acceptDrops(this);
    this.load();
  }

  /** Shows the model that Python has now. */
  load() {
    return this.attempt(async () => this.#show(await this.call("describe")));
  }

  /** files: [name, File] pairs, of which one is a model. If it is broken, the old one stays. */
  open(files) {
    return this.attempt(async () => {
      const bytes = files.reduce((sum, [, file]) => sum + file.size, 0);
      const most = this.limits.bytes - 2 ** 20; // the rest is for the names
      if (bytes > most) throw new Error(`At most ${most / 2 ** 20} MB can be dropped. Give softcg the path instead.`);
      const listing = files.map(([name, file]) => [name, file.size]);
      const reply = await this.stage.during(
        "Opening…",
        this.call(
          "open",
          { files: listing },
          files.map(([, f]) => f),
        ),
      );
      this.notices.clear();
      await this.#show(reply);
    });
  }

  /** moving: more changes are on their way, so a draft will do for now. */
  change(changes, { moving = false } = {}) {
    const view = { ...this.view, ...changes };
    // What `render` would refuse gives way.
    if (view.shading === "unlit") Object.assign(view, { shadows: false, ambient_occlusion: false });
    if (view.method === "raytrace" && view.wireframe === "only") view.wireframe = "over";
    this.view = view;
    this.announce("view");
    this.stage.draw({ moving });
  }

  /** What every call about the present picture is told. */
  request(more = {}) {
    return { model: this.model.id, view: this.view, size: this.stage.size(), ...more };
  }

  fit(changes = {}) {
    return this.attempt(async () => {
      this.view = { ...this.view, ...changes, camera: null };
      this.change((await this.call("fit", this.request())).data);
    });
  }

  /** across, down: from 0 to 1 over the picture. Resolves to the hit, if there is one. */
  pick(across, down) {
    return this.attempt(async () => {
      const request = this.request();
      const [x, y] = [across, down].map((share, axis) => Math.floor(share * request.size[axis]));
      const { data } = await this.call("pick", { ...request, x, y });
      if (request.model !== this.model.id) return null;
      this.picked = data;
      if (request.view === this.view) this.stage.mark(across, down);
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

  async #show({ data: { model, limits, suffixes }, warnings }) {
    Object.assign(this, { limits, suffixes });
    for (const warning of warnings) this.notices.add("warning", warning);
    this.announce("ready");
    if (!model) return;
    Object.assign(this, { model, view: model.view, picked: null });
    this.element.classList.remove("empty");
    this.announce("model");
    this.announce("view");
    const { target, distance } = this.view;
    if (target === null || distance === null) {
      const unplaced = { ...this.view, target: null, distance: null };
      const { data } = await this.call("fit", this.request({ view: unplaced }));
      this.view = { ...this.view, target: target ?? data.target, distance: distance ?? data.distance };
    }
    this.change({});
  }

  #header() {
    const name = element("h1", {}, "softcg");
    const counts = element("span", { class: "counts muted" });
    this.addEventListener("model", () => {
      const triangles = this.model.nodes.reduce((sum, node) => sum + node.triangles, 0);
      const amounts = [[this.model.splats, "splat"], [triangles, "triangle"]];
      const [count, noun] = amounts.find(([amount]) => amount) ?? [this.model.vertices, "point"];
      name.textContent = name.title = this.model.name;
      counts.textContent = `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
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
      element("div", { class: "title" }, name, counts),
      action("open", "Open", () => chooseFiles(this), "quiet"),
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
      element("button", { class: "primary", onclick: () => chooseFiles(this) }, "Choose files"),
      kinds,
    );
    this.addEventListener("ready", () => {
      kinds.textContent = this.suffixes.map((suffix) => suffix.slice(1).toUpperCase()).join(" · ");
      card.hidden = false;
    });
    return card;
  }
}
