// The controls of controls.py that stand beside the pictures. The others are in stage.js.

import { element } from "./shared/dom.js";

/** {name, node, show(value)}, or undefined for a control that is worked on the picture. */
export function control(given, set) {
  const made = { slider, choice, switch: checkbox }[given.kind]?.(given, set);
  return made && { name: given.name, ...made };
}

function slider({ label, low, high, step, unit, is_logarithmic }, set) {
  // The input counts notches, so that both ends are reached exactly on either scale.
  const scale = is_logarithmic ? Math.log10 : (value) => value;
  const notches = Math.round((scale(high) - scale(low)) / step);
  const valueAt = (notch) => {
    const place = scale(low) + (notch / notches) * (scale(high) - scale(low));
    return Number(is_logarithmic ? (10 ** place).toPrecision(2) : place.toFixed(6));
  };
  const output = element("output");
  const input = element("input", { type: "range", max: notches, "aria-label": label, oninput: () => set(valueAt(input.value)) });
  return {
    node: element("div", { class: "control" }, element("span", {}, label, output), input),
    show(value) {
      if (valueAt(input.value) !== value) input.value = ((scale(value) - scale(low)) / (scale(high) - scale(low))) * notches;
      input.ariaValueText = output.textContent = `${value}${unit}`;
    },
  };
}

function choice({ label, options }, set) {
  const buttons = options.map((option) => element("button", { onclick: () => set(option) }, option));
  const group = element("div", { class: "segmented", role: "group", "aria-label": label }, buttons);
  return {
    node: element("div", { class: "control choice" }, element("span", {}, label), group),
    show: (value) => buttons.forEach((button, index) => button.setAttribute("aria-pressed", options[index] === value)),
  };
}

function checkbox({ label }, set) {
  const input = element("input", { type: "checkbox", onchange: () => set(input.checked) });
  return { node: element("label", { class: "control switch" }, input, label), show: (value) => (input.checked = value) };
}
