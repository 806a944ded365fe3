import { call } from "./shared/calls.js";
import { Viewer } from "./viewer.js";

const viewer = new Viewer(document.querySelector(".whole-page"), call);
viewer.addEventListener("model", () => {
  document.title = `${viewer.model.name} · softcg`;
  viewer.stage.canvas.focus({ focusVisible: false });
});
