// Shaders to edit, the presets to start from, and what is wrong with them. Their text only ever becomes text.

import { recall, remember } from "./memory.js";
import { element } from "./shared/dom.js";

const count = (number) => number.toLocaleString("en");

/** A plain textarea, so that Tab, undo and screen readers work as they do everywhere, beside its line numbers. */
class Editor {
  constructor({ name, label, most_characters }, type) {
    Object.assign(this, { name, label, most: most_characters });
    const plain = { wrap: "off", spellcheck: "false", autocapitalize: "off", autocomplete: "off", autocorrect: "off" };
    this.input = element("textarea", { id: `${name}-source`, ...plain, oninput: () => type(name, this.input.value) });
    this.lines = element("div", { class: "lines", "aria-hidden": "true" });
    this.size = element("span", { class: "muted number" });
    const heading = element("div", { class: "heading" }, element("label", { for: this.input.id }, label), this.size);
    this.node = element("div", { class: "editor" }, heading, element("div", { class: "sheet" }, this.lines, this.input));
  }

  show(text) {
    if (text === this.shown) return;
    if (this.input.value !== text) this.input.value = text;
    this.shown = text;
    this.input.rows = Math.min(text.split("\n").length, this.most);
    this.lines.replaceChildren(...Array.from({ length: this.input.rows }, (_, index) => element("div", {}, index + 1)));
    const length = [...text].length;
    this.size.textContent = `${count(length)} of ${count(this.most)} characters`;
    this.size.classList.toggle("over", length > this.most);
  }

  mark(faults) {
    this.input.setAttribute("aria-invalid", faults.length > 0);
    const lines = faults.map((each) => each.line);
    [...this.lines.children].forEach((node, index) => node.classList.toggle("faulty", lines.includes(index + 1)));
  }

  goTo(line) {
    const start = this.input.value.split("\n").slice(0, (line ?? 1) - 1).reduce((sum, text) => sum + text.length + 1, 0);
    this.input.setSelectionRange(start, start);
    this.input.focus({ preventScroll: true });
    (this.lines.children[line - 1] ?? this.node).scrollIntoView({ block: "nearest" });
  }
}

export class Editors {
  #drafts; // by preset, so that a look at another loses nothing

  /** bench has values(), type(name, text) and load(values). */
  constructor({ name: lesson, controls, presets }, bench) {
    const sources = controls.filter((each) => each.kind === "source");
    this.editors = sources.map((each) => new Editor(each, bench.type));
    const defaults = Object.fromEntries(sources.map((each) => [each.name, each.default]));
    this.presets = new Map(Object.entries(presets).map(([name, values]) => [name, { ...defaults, ...values }]));
    [this.preset, this.#drafts] = recall(`${lesson} drafts`) ?? [Object.keys(presets)[0], {}];
    const choose = (name) => {
      this.#drafts[this.preset] = Object.fromEntries(sources.map((each) => [each.name, bench.values()[each.name]]));
      this.preset = name;
      remember(`${lesson} drafts`, [name, this.#drafts]);
      bench.load(this.#drafts[name] ?? this.original);
    };
    this.buttons = [...this.presets.keys()].map((name) => element("button", { onclick: () => choose(name) }, name));
    const group = element("div", { class: "segmented", role: "group", "aria-label": "Start from" }, this.buttons);
    const start = element("div", { class: "presets" }, element("span", { class: "muted" }, "Start from"), group);
    this.node = element("div", { class: "editors" }, start, this.editors.map((each) => each.node));
    this.faults = element("div", { class: "faults", role: "status" });
  }

  /** The chosen preset, before any edits. */
  get original() {
    return this.presets.get(this.preset);
  }

  follow(values) {
    for (const each of this.editors) each.show(values[each.name]);
    for (const each of this.buttons) each.setAttribute("aria-pressed", each.textContent === this.preset);
  }

  /** Whether these values have the text that is in the editors now. */
  hold(values) {
    return this.editors.every((each) => each.shown === values[each.name]);
  }

  report(faults) {
    for (const each of this.editors) each.mark(faults.filter((fault) => fault.source === each.name));
    this.faults.replaceChildren(
      ...faults.map(({ text, source, line }) => {
        const editor = this.editors.find((each) => each.name === source);
        const link = editor && element("button", { onclick: () => editor.goTo(line) }, editor.label, line && `, line ${line}`);
        return element("p", {}, link ?? element("b", {}, "Error"), " ", text);
      }),
    );
  }
}
