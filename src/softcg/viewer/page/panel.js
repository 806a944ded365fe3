// The tabs beside the picture.

import { element } from "./shared/dom.js";
import { jointsTab } from "./joints.js";
import { pixelTab } from "./pixel.js";
import { settingsTab } from "./settings.js";
import { treeTab } from "./tree.js";

export function panel(viewer) {
  const tabs = {
    Picture: settingsTab(viewer),
    Scene: treeTab(viewer),
    Joints: jointsTab(viewer),
    Pixel: pixelTab(viewer),
  };
  const buttons = {};
  let current;

  function select(chosen) {
    current = chosen;
    for (const [name, content] of Object.entries(tabs)) {
      content.hidden = name !== chosen;
      buttons[name].ariaSelected = name === chosen;
    }
    tabs.Pixel.scrollTop = 0; // its summary is at the top
  }

  for (const [name, content] of Object.entries(tabs)) {
    buttons[name] = element("button", { role: "tab", onclick: () => select(name) }, name);
    Object.assign(content, { role: "tabpanel", ariaLabel: name });
  }
  select("Picture");
  viewer.addEventListener("model", () => {
    buttons.Joints.hidden = !viewer.model.joints.length;
    if (buttons[current].hidden) select("Picture");
  });
  // Someone who is looking at the tree wants to see the node there.
  viewer.addEventListener("pick", () => current === "Scene" || select("Pixel"));
  return element("aside", {}, element("nav", { role: "tablist" }, Object.values(buttons)), Object.values(tabs));
}
