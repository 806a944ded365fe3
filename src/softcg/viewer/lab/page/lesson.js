// A lesson: its text, and a bench on which the controls, the pictures, the numbers and the code keep in step.

import { control } from "./controls.js";
import { Editors } from "./editors.js";
import { Stage } from "./stage.js";
import { highlighted, prose } from "./text.js";
import { call } from "./shared/calls.js";
import { element } from "./shared/dom.js";
import { explanation, table } from "./shared/explanation.js";
import { Frames } from "./shared/frames.js";

const TYPING_PAUSE_MS = 350;

export function lesson(outline, number) {
  const tasks = outline.exercises.map(prose);
  const exercises = tasks.length > 1 ? element("ol", {}, tasks.map((each) => element("li", {}, each))) : element("span", {}, tasks[0]);
  return element(
    "section",
    { id: outline.name, class: "lesson" },
    element("h2", {}, element("span", {}, number), outline.title),
    element("div", { class: "prose" }, outline.paragraphs.map((text) => element("p", {}, prose(text)))),
    element("div", { class: "exercise" }, element("b", {}, "Try this"), exercises),
    bench(outline),
  );
}

function bench(outline) {
  const defaults = Object.fromEntries(outline.controls.map((each) => [each.name, each.default]));
  const state = { values: defaults, probe: null };
  const load = (values, delay) => update({ values: { ...state.values, ...values } }, delay);
  const set = (name, value) => load({ [name]: value });
  const type = (name, text) => load({ [name]: text }, TYPING_PAUSE_MS);
  let pause = null; // the timer of a request that waits for typing to stop

  const stage = new Stage(outline, { values: () => state.values, set, probe: (probe) => update({ probe }) });
  const controls = outline.controls.map((each) => control(each, (value) => set(each.name, value))).filter(Boolean);
  const hasSources = outline.controls.some((each) => each.kind === "source");
  const editors = hasSources ? new Editors(outline, { values: () => state.values, type, load }) : null;
  const notice = element("p", { class: "notice", role: "status", hidden: true });
  const [numbers, found] = [element("div", { class: "numbers" }), element("div")];
  const code = element("code");
  const button = (text, onclick) => element("button", { class: "quiet", onclick }, text);
  const probed = element("div", { class: "probed", hidden: true }, found, button("Close", () => update({ probe: null })));
  const copy = button("Copy", async () => {
    const copied = navigator.clipboard.writeText(code.textContent);
    copy.textContent = await copied.then(() => "Copied", () => "Select the text to copy it");
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  });
  const reset = button("Reset", () => update({ values: { ...defaults, ...editors?.original }, probe: null }));
  const panel = element("div", { class: "controls" }, controls.map((each) => each.node));
  const live = editors
    ? [element("div", { class: "beside" }, element("div", { class: "outcome" }, stage.node, editors.faults), panel), editors.node]
    : [stage.node, panel];
  const node = element(
    "div",
    { class: editors ? "bench edited" : "bench", "data-pictures": outline.pictures.length, "aria-busy": "true" },
    element("div", { class: "live" }, live),
    element("div", { class: "hints" }, element("span", { class: "muted" }, stage.hint), reset),
    notice,
    probed,
    element("div", { class: "behind" }, numbers, element("div", { class: "listing" }, copy, element("pre", { tabindex: 0 }, code))),
  );

  function finish(message, hasFailed) {
    Object.assign(notice, { textContent: message, hidden: !message });
    notice.classList.toggle("failed", hasFailed);
    node.setAttribute("aria-busy", frames.busy || pause !== null);
  }

  /** The last good picture stays, as do its numbers and code. Faults in a text that has since changed are dropped. */
  function refuse(faults, request) {
    if (editors.hold(request.values)) {
      editors.report(faults);
      markOld(true);
    }
    finish("", false);
  }

  function markOld(isOld) {
    node.classList.toggle("old", isOld);
    stage.markOld(isOld);
  }

  const frames = new Frames({
    send: (request) => call("run", request),
    show({ data, warnings, bitmap }, request) {
      if (data.faults) return editors ? refuse(data.faults, request) : finish(data.faults[0].text, true);
      editors?.report([]);
      markOld(false);
      stage.show(bitmap, data.labels);
      numbers.replaceChildren(...data.tables.map(table));
      code.replaceChildren(...highlighted(data.code));
      probed.hidden = !data.explanation;
      found.replaceChildren(data.explanation ? explanation(data.explanation) : "");
      finish(warnings.map((text) => `softcg warns: ${text}.`).join(" "), false);
    },
    fail: (error, request) => (editors ? refuse([{ text: error.message }], request) : finish(error.message, true)),
  });

  function update(changes, delay) {
    Object.assign(state, changes);
    follow();
    node.setAttribute("aria-busy", "true");
    clearTimeout(pause);
    if (delay) pause = setTimeout(send, delay);
    else send();
  }

  function send() {
    pause = null;
    frames.request({ lesson: outline.name, ...state });
  }

  function follow() {
    for (const each of controls) each.show(state.values[each.name]);
    editors?.follow(state.values);
    stage.follow(state);
  }

  // The server draws one thing at a time, so a bench waits until the reader is near it.
  const watcher = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    update({});
  }, { rootMargin: "600px" });
  watcher.observe(node);
  follow();
  return node;
}
