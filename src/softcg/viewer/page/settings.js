// How the picture is drawn.

import { element } from "./shared/dom.js";

export const isShaded = ({ output }) => output === "color" || output === "radiance";

/** A number to type. What is no number, or outside `limits`, gives way to the last one that was shown. */
export function numberField(label, decimals, choose, limits = {}) {
  const onchange = () => (input.checkValidity() ? choose(input.valueAsNumber) : (input.value = input.defaultValue));
  const input = element("input", { type: "number", step: "any", required: true, "aria-label": label, onchange, ...limits });
  const show = (value) => (input.value = input.defaultValue = Number(value.toFixed(decimals)));
  return { element: input, show };
}

export function settingsTab(viewer) {
  const tab = element("div", { class: "settings" });
  let updates, shown;

  const row = (label, control) => element("div", { class: "row" }, element("span", {}, label), control);
  const group = (title, ...rows) => element("section", {}, element("h3", {}, title), ...rows);

  /** options: the value for each label. isOff(view, value) says where `render` would refuse it. */
  function segmented(label, name, options, { isOff = () => false, choose = (c) => viewer.change(c) } = {}) {
    const buttons = options.map(([text, value]) => {
      const button = element("button", { onclick: () => choose({ [name]: value }) }, text);
      updates.push((view) =>
        Object.assign(button, { ariaPressed: view[name] === value, disabled: isOff(view, value) }),
      );
      return button;
    });
    return row(label, element("div", { class: "segmented", role: "group", "aria-label": label }, buttons));
  }

  function menu(label, name, options, isOff = () => false) {
    const onchange = () => viewer.change({ [name]: options[select.selectedIndex][1] });
    const select = element(
      "select",
      { "aria-label": label, onchange },
      options.map(([text]) => new Option(text)),
    );
    updates.push((view) => {
      select.selectedIndex = options.findIndex(([, value]) => value === view[name]);
      options.forEach(([, value], index) => (select[index].disabled = isOff(view, value)));
    });
    return row(label, select);
  }

  function toggle(label, name, isOff = () => false) {
    const box = element("input", { type: "checkbox", onchange: () => viewer.change({ [name]: box.checked }) });
    updates.push((view) => Object.assign(box, { checked: view[name], disabled: isOff(view) }));
    return element("label", { class: "toggle" }, box, label);
  }

  function fieldOfView() {
    const typed = numberField("Field of view", 2, (fov_y) => viewer.change({ fov_y }), { min: 1, max: 150 });
    updates.push((view) => {
      typed.show(view.fov_y);
      typed.element.disabled = view.orthographic || view.camera !== null;
    });
    return row("Field of view", element("span", { class: "unit muted" }, typed.element, "°"));
  }

  viewer.addEventListener("model", () => {
    const { outputs, cameras } = viewer.model;
    const { entries } = Object;
    const isUnlit = (view) => view.shading === "unlit";
    const ownCameras = cameras.map((name, index) => [name || `Camera ${index}`, index]);
    [updates, shown] = [[], null];
    tab.replaceChildren(
      group(
        "Render",
        segmented("Method", "method", entries({ "Z-buffer": "zbuffer", Raytrace: "raytrace", Painter: "painter" })),
        menu(
          "Shading",
          "shading",
          entries({ PBR: "pbr", Phong: "phong", Gouraud: "gouraud", Flat: "flat", Unlit: "unlit" }),
        ),
        menu(
          "Output",
          "output",
          outputs.map((name) => [name, name]),
        ),
        segmented(
          "Samples",
          "samples",
          [1, 4, 16].map((count) => [String(count), count]),
        ),
      ),
      group(
        "Faces",
        segmented("Wireframe", "wireframe", entries({ Off: null, Over: "over", Only: "only" }), {
          isOff: (view, value) => value === "only" && view.method === "raytrace",
        }),
        toggle("Edges", "edges"),
        segmented("Cull", "cull", entries({ Auto: null, Back: "back", Front: "front", None: "none" })),
      ),
      group(
        "Light",
        toggle("Shadows", "shadows", isUnlit),
        toggle("Ground", "ground"),
        toggle("Ambient occlusion", "ambient_occlusion", isUnlit),
        menu(
          "Background",
          "background",
          entries({ Transparent: null, White: "white", Black: "black", Environment: "environment" }),
          (view, value) => value === "environment" && !isShaded(view),
        ),
      ),
      group(
        "Camera",
        cameras.length > 0 && menu("Camera", "camera", [["Orbit", null], ...ownCameras]),
        segmented("Projection", "orthographic", entries({ Perspective: false, Orthographic: true }), {
          isOff: (view) => view.camera !== null,
        }),
        fieldOfView(),
        segmented("Up", "up", entries({ X: "x", Y: "y", Z: "z", "−X": "-x", "−Y": "-y", "−Z": "-z" }), {
          choose: (changes) => viewer.fit(changes),
        }),
      ),
    );
  });
  viewer.addEventListener("view", () => {
    // Touching the controls at each step of a drag would have the browser lay them out again.
    const { target, distance, azimuth, elevation, time, joints, ...settings } = viewer.view;
    if (JSON.stringify(settings) === shown) return;
    shown = JSON.stringify(settings);
    updates.forEach((update) => update(viewer.view));
  });
  return tab;
}
