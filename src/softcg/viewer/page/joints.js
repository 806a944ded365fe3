// A slider and a number for each joint. The view holds radians and metres; turns are shown in degrees.

import { element } from "./shared/dom.js";
import { numberField } from "./settings.js";

const FARTHEST = 1e6; // that can be typed; a joint's own limits are not enforced

export function jointsTab(viewer) {
  const tab = element("div", { class: "joints" });
  let updates = [];

  function slider({ node, name, slides, low, high }) {
    const [unit, perUnit, decimals] = slides ? ["m", 1, 4] : ["°", Math.PI / 180, 2];
    const set = (value, options) => viewer.change({ joints: { ...viewer.view.joints, [node]: value } }, options);
    const oninput = () => set(Number(input.valueAsNumber.toPrecision(4)), { moving: true });
    const input = element("input", { type: "range", min: low, max: high, step: "any", "aria-label": name, oninput });
    const label = `${name}, in ${slides ? "metres" : "degrees"}`;
    const typed = numberField(label, decimals, (value) => set(value * perUnit), { min: -FARTHEST, max: FARTHEST });
    updates.push(({ [node]: value }) => {
      input.value = value;
      typed.show(value / perUnit);
    });
    const reading = element("span", { class: "unit muted" }, typed.element, unit);
    return element("div", {}, element("div", { class: "spread" }, element("span", { title: name }, name), reading), input);
  }

  let shown;
  viewer.addEventListener("model", () => {
    const reset = () => viewer.change({ joints: viewer.model.rest });
    [updates, shown] = [[], null];
    tab.replaceChildren(...viewer.model.joints.map(slider), element("button", { onclick: reset }, "Reset joints"));
  });
  viewer.addEventListener("view", () => {
    if (viewer.view.joints === shown) return;
    shown = viewer.view.joints;
    updates.forEach((update) => update(shown));
  });
  return tab;
}
