// A slider for each joint. The view holds radians and metres; turns are shown in degrees.

import { element } from "./shared/dom.js";

export function jointsTab(viewer) {
  const tab = element("div", { class: "joints" });
  let updates = [];

  function slider({ node, name, slides, low, high }) {
    const oninput = () => {
      const value = Number(input.valueAsNumber.toPrecision(4));
      viewer.change({ joints: { ...viewer.view.joints, [node]: value } }, { moving: true });
    };
    const input = element("input", { type: "range", min: low, max: high, step: "any", "aria-label": name, oninput });
    const reading = element("span", { class: "number muted" });
    updates.push(({ [node]: value }) => {
      input.value = value;
      reading.textContent = slides ? `${value.toFixed(3)} m` : `${((value * 180) / Math.PI).toFixed(1)}°`;
    });
    return element(
      "div",
      {},
      element("div", { class: "spread" }, element("span", { title: name }, name), reading),
      input,
    );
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
