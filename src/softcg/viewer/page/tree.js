// The scene's nodes. Rows are made when their parent is unfolded, so a huge scene costs no more than a small one.

import { element } from "./shared/dom.js";
import { iconButton } from "./icons.js";

const ROWS_AT_ONCE = 200;
const UNFOLDED_ROWS = 40; // a scene with no more nodes starts with all of them in sight

const nameOf = (node) => node.name || `${node.kind} ${node.id}`;

export function treeTab(viewer) {
  const tab = element("div", { class: "tree" });
  let byId, below, rows, lists;

  function setVisible(id, visible) {
    const hidden = viewer.view.hidden.filter((each) => each !== id);
    viewer.change({ hidden: visible ? hidden : [...hidden, id] });
  }

  /** The list of a node's children. `reach(index)` makes the rows around that one, if they are not there yet. */
  function list(parent) {
    const nodes = below.get(parent) ?? [];
    const items = element("ul");
    const fill = (start, slot) => slot.replaceWith(...nodes.slice(start, start + ROWS_AT_ONCE).map(row));
    const slots = [];
    for (let start = 0; start < nodes.length; start += ROWS_AT_ONCE) {
      const label = `${start + 1} to ${Math.min(start + ROWS_AT_ONCE, nodes.length)}…`;
      const slot = element(
        "li",
        {},
        element("button", { class: "quiet muted", onclick: () => fill(start, slot) }, label),
      );
      slots.push(items.appendChild(slot));
    }
    const reach = (index) => {
      const page = Math.floor(index / ROWS_AT_ONCE);
      if (slots[page]?.parentNode) fill(page * ROWS_AT_ONCE, slots[page]);
    };
    lists.set(parent, { items, reach });
    reach(0);
    return items;
  }

  function unfold(id, open) {
    const item = rows.get(id);
    if (!lists.has(id)) item.append(list(id));
    lists.get(id).items.hidden = !open;
    item.querySelector("button").ariaExpanded = open;
  }

  function row(node) {
    const onchange = () => setVisible(node.id, box.checked);
    const box = element("input", { type: "checkbox", checked: !viewer.view.hidden.includes(node.id), onchange });
    const fold = iconButton("unfold", "Unfold", () => unfold(node.id, fold.ariaExpanded !== "true"));
    fold.disabled = !below.has(node.id);
    const label = element(
      "label",
      { title: `${nameOf(node)} (id ${node.id})` },
      box,
      element("span", {}, nameOf(node)),
    );
    const amount = node.triangles + node.splats;
    const count = amount > 0 && element("span", { class: "number muted" }, amount.toLocaleString("en"));
    const item = element("li", {}, element("div", { class: "node" }, fold, label, count));
    rows.set(node.id, item);
    if (below.has(node.id) && byId.size <= UNFOLDED_ROWS) unfold(node.id, true);
    return item;
  }

  function reveal(id) {
    const path = [];
    for (let node = byId.get(id); node; node = byId.get(node.parent)) path.unshift(node);
    for (const node of path) {
      if (node.parent !== null) unfold(node.parent, true);
      lists.get(node.parent).reach(below.get(node.parent).indexOf(node));
    }
    const line = rows.get(id)?.firstChild;
    if (line) line.ariaCurrent = true;
    line?.scrollIntoView({ block: "nearest" });
  }

  viewer.addEventListener("model", () => {
    const { nodes } = viewer.model;
    byId = new Map(nodes.map((node) => [node.id, node]));
    below = Map.groupBy(nodes, (node) => node.parent);
    [rows, lists] = [new Map(), new Map()];
    tab.replaceChildren(list(null));
    if (below.get(null)?.length === 1 && below.size > 1) unfold(below.get(null)[0].id, true);
  });
  viewer.addEventListener("pick", () => {
    tab.querySelector("[aria-current]")?.removeAttribute("aria-current");
    if (viewer.picked.hit) reveal(viewer.picked.hit.node);
  });
  return tab;
}
