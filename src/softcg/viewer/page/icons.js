import { element } from "./shared/dom.js";

// Strokes on a grid of 20.
const PATHS = {
  cube: "M10 2l7 4v8l-7 4-7-4V6zM3 6l7 4 7-4M10 10v8",
  file: "M5 2.5h6l4 4v11H5zM11 2.5v4h4",
  folder: "M2.5 15.5v-11h5l2 2h8v9z",
  code: "M7 5.5L2.5 10 7 14.5M13 5.5l4.5 4.5-4.5 4.5",
  save: "M10 3v9M6 8.5l4 4 4-4M4 16.5h12",
  panel: "M2.5 4h15v12h-15zM12.5 4v12",
  fit: "M3 7V3h4M13 3h4v4M17 13v4h-4M7 17H3v-4M8 8h4v4H8z",
  play: "M6.5 4.5v11l9-5.5z",
  pause: "M7 5v10M13 5v10",
  close: "M5.5 5.5l9 9M14.5 5.5l-9 9",
  unfold: "M8 6l4 4-4 4",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("class", `icon ${name}`);
  svg.ariaHidden = true;
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}

export function iconButton(name, label, onclick) {
  return element("button", { class: "quiet square", title: label, "aria-label": label, onclick }, icon(name));
}
