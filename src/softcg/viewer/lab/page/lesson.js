// A lesson: its text, and a bench on which the controls, the pictures, the numbers and the code keep in step.

import { control, presetButtons } from "./controls.js";
import { Editors } from "./editors.js";
import { recall, remember } from "./memory.js";
import { Stage } from "./stage.js";
import { Words, highlighted, prose } from "./text.js";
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
    element("h1", {}, element("span", {}, number), outline.title),
    element("div", { class: "prose" }, outline.paragraphs.map((text) => element("p", {}, prose(text)))),
    element("div", { class: "exercise" }, element("b", {}, "Try this"), exercises),
    bench(outline),
  );
}

/**
 * The script on the page is that of the last picture, which may be behind the controls. So this asks for a new one.
 * The clipboard gets a promise of it, since a browser lets a page write there only just after the click.
 */
async function copyScript(name, values) {
  const text = call("script", { lesson: name, values }).then(({ data }) => new Blob([data.code], { type: "text/plain" }));
  await Promise.all([text, navigator.clipboard.write([new ClipboardItem({ "text/plain": text })])]);
}

function bench(outline) {
  const defaults = Object.fromEntries(outline.controls.map((each) => [each.name, each.default]));
  const state = recall(outline.name) ?? { values: defaults, probe: null };
  const load = (values, delay) => update({ values: { ...state.values, ...values } }, delay);
  const set = (name, value) => load({ [name]: value });
  const type = (name, text) => load({ [name]: text }, TYPING_PAUSE_MS);
  let pause = null; // the timer of a request that waits for typing to stop

  const stage = new Stage(outline, { values: () => state.values, set, probe: (probe) => update({ probe }) });
  const controls = outline.controls.map((each) => control(each, (value) => set(each.name, value))).filter(Boolean);
  const hasSources = outline.controls.some((each) => each.kind === "source");
  const editors = hasSources ? new Editors(outline, { values: () => state.values, type, load }) : null;
  if (!editors && Object.keys(outline.presets).length) controls.unshift(presetButtons(outline.presets, defaults, load));
  const [words, probedWords] = [new Words(), new Words()];
  const notice = element("p", { class: "notice", role: "status", hidden: true });
  const [numbers, found] = [element("div", { class: "numbers" }), element("div")];
  const code = element("code");
  const button = (text, onclick) => element("button", { class: "quiet", onclick }, text);
  const probed = element("div", { class: "probed", hidden: true }, found, probedWords.node, button("Close", () => update({ probe: null })));
  const copy = button("Copy", async () => {
    copy.textContent = "Copying…";
    copy.textContent = await copyScript(outline.name, state.values).then(() => "Copied", () => "Not copied");
    setTimeout(() => (copy.textContent = "Copy"), 2500);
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
    words.node,
    element("div", { class: "behind" }, numbers, element("div", { class: "listing" }, copy, element("pre", { tabindex: 0 }, code))),
  );

  function finish(message, hasFailed) {
    Object.assign(notice, { textContent: message, hidden: !message });
    notice.classList.toggle("failed", hasFailed);
    node.setAttribute("aria-busy", frames.busy || pause !== null);
  }

  /** The last good picture stays, as do its numbers. Faults in a text that has since changed are dropped. */
  function refuse(faults, request) {
    if (!editors || editors.hold(request.values)) {
      editors?.report(faults);
      markOld(true);
    }
    finish(editors ? "" : faults[0].text, !editors);
  }

  function markOld(isOld) {
    node.classList.toggle("old", isOld);
    stage.markOld(isOld);
  }

  const frames = new Frames({
    send: (request) => call("run", request),
    show({ data, warnings, bitmap }, request) {
      code.replaceChildren(...highlighted(data.code));
      if (data.faults) return refuse(data.faults, request);
      editors?.report([]);
      markOld(false);
      stage.show(bitmap, data.labels);
      numbers.replaceChildren(...data.tables.map(table));
      words.show(data.words);
      probedWords.show(data.explanation?.words ?? []);
      probed.hidden = !data.explanation;
      found.replaceChildren(data.explanation ? explanation(data.explanation) : "");
      finish(warnings.map((text) => `softcg warns: ${text}.`).join(" "), false);
    },
    fail: (error, request) => refuse([{ text: error.message }], request),
  });

  function update(changes, delay) {
    remember(outline.name, Object.assign(state, changes));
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
    for (const each of controls) each.show(state.values);
    editors?.follow(state.values);
    stage.follow(state);
  }

  update({});
  return node;
}
