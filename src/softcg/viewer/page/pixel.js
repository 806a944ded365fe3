// What lies under the pixel that was clicked.

import { element } from "./shared/dom.js";
import { nameOf } from "./tree.js";

export function pixelTab(viewer) {
  const tab = element("div", { class: "pixel" });
  viewer.addEventListener("model", () => {
    tab.replaceChildren(element("p", { class: "muted" }, "Click the picture to see why a pixel looks as it does."));
  });
  viewer.addEventListener("pick", () => {
    const { x, y, hit } = viewer.picked;
    const node = hit && viewer.model.nodes.find(({ id }) => id === hit.node);
    tab.replaceChildren(element("h2", {}, node ? nameOf(node) : "Background"), element("p", {}, `Pixel ${x}, ${y}`));
  });
  return tab;
}
