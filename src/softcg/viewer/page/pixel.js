// Why the pixel that was clicked is what it is.

import { element } from "./shared/dom.js";
import { explanation } from "./shared/explanation.js";

export function pixelTab(viewer) {
  const tab = element("div", { class: "pixel" });
  const folded = (title, ...content) => element("details", {}, element("summary", {}, title), ...content);

  viewer.addEventListener("model", () => {
    tab.replaceChildren(element("p", { class: "muted" }, "Click the picture to see why a pixel looks as it does."));
  });
  viewer.addEventListener("pick", () => {
    const { reports } = viewer.picked;
    tab.replaceChildren(explanation(reports.pixel));
    if (reports.point) tab.append(folded("The point in each space", explanation(reports.point)));

    // Timing the stages takes several frames, so it waits until it is asked for.
    const stages = tab.appendChild(folded("The stages of the frame"));
    const measure = async () => {
      const { data } = await viewer.stage.during("Timing…", viewer.call("stages", viewer.request()));
      stages.append(explanation(data));
    };
    stages.addEventListener("toggle", () => viewer.attempt(measure), { once: true });
  });
  return tab;
}
