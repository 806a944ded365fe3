// Shows what explain_pixel, explain_point or explain_frame found. Its stylesheet is explanation.css.

import { element } from "./dom.js";

/** A node for `found.report().as_json()`. */
export function explanation({ title, summary, tables }) {
  const heading = element("p", { class: "summary" }, element("strong", {}, title), " ", withSwatch(summary));
  return element("div", { class: "explanation" }, heading, tables.map(table));
}

/** A node for one Table of explain/report.py. */
export function table({ caption, columns, rows, note }) {
  const head = element("tr", {}, columns.map((name) => element("th", { scope: "col" }, name)));
  const row = ([name, ...cells]) => element("tr", {}, element("th", { scope: "row" }, name), cells.map(cell));
  const grid = element("table", {}, columns.length > 0 && element("thead", {}, head), element("tbody", {}, rows.map(row)));
  return element(
    "figure",
    { class: "facts" },
    element("figcaption", {}, caption),
    element("div", { class: "scroller" }, grid),
    note ? element("p", { class: "muted" }, note) : null,
  );
}

function cell(text) {
  const kind = text.includes("\n") ? "matrix" : /^[-(#\d]/.test(text) ? "number" : text.startsWith("won:") && "won";
  return element("td", { class: kind }, kind === "matrix" ? element("pre", {}, text) : withSwatch(text));
}

/** Text that starts with a colour gets a patch of it. */
function withSwatch(text) {
  const [color] = text.match(/^#[0-9a-f]{6}([0-9a-f]{2})?\b/) ?? [];
  if (!color) return text;
  const swatch = element("span", { class: "swatch" });
  swatch.style.background = color;
  return [swatch, text];
}
