// The controls of lesson.py that stand beside the pictures. The others are in stage.js.

import { element } from "./shared/dom.js";

/** {node, show(values)}, or undefined for a control that is worked on the picture. */
export function control(given, set) {
  const made = { slider, choice, switch: checkbox }[given.kind]?.(given, set);
  return made && { node: made.node, show: (values) => made.show(values[given.name], values) };
}

/** Buttons that each set all the controls. One stays pressed for as long as they are as it set them. */
export function presetButtons(presets, defaults, load) {
  const all = new Map(Object.entries(presets).map(([name, values]) => [name, { ...defaults, ...values }]));
  const { node, show } = choice({ label: "Start from", options: [...all.keys()] }, (name) => load(all.get(name)));
  return { node, show: (values) => show([...all.keys()].find((name) => JSON.stringify(all.get(name)) === JSON.stringify(values))) };
}

function slider({ label, low, high, step, unit, is_logarithmic, needs }, set) {
  // The input counts notches, so that both ends are reached exactly on either scale.
  const scale = is_logarithmic ? Math.log10 : (value) => value;
  const notches = Math.round((scale(high) - scale(low)) / step);
  const valueAt = (notch) => {
    const place = scale(low) + (notch / notches) * (scale(high) - scale(low));
    return Number(is_logarithmic ? (10 ** place).toPrecision(2) : place.toFixed(6));
  };
  // A typed value may lie between the notches. One past an end stops there, and what is no number is put back.
  let shown;
  const accept = () => {
    const typed = Number.isInteger(step) ? Math.round(box.valueAsNumber) : box.valueAsNumber;
    const value = Number.isNaN(typed) ? shown : Math.min(Math.max(typed, low), high);
    shown = undefined;
    set(value);
  };
  const box = element("input", { type: "number", min: low, max: high, step: "any", "aria-label": `${label}, typed`, onchange: accept });
  const input = element("input", { type: "range", max: notches, "aria-label": label, oninput: () => set(valueAt(input.value)) });
  return {
    node: element("div", { class: "control" }, element("span", {}, label, element("span", { class: "value" }, box, unit)), input),
    show(value, values) {
      input.disabled = box.disabled = needs !== null && !needs[1].includes(values[needs[0]]);
      if (valueAt(input.value) !== value) input.value = ((scale(value) - scale(low)) / (scale(high) - scale(low))) * notches;
      if (value !== shown) box.value = Number(value.toPrecision(6));
      input.ariaValueText = `${value}${unit}`;
      shown = value;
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
