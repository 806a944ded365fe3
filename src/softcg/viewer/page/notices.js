// Errors and warnings, which stay until they are dismissed or another model is opened.

import { element } from "./shared/dom.js";
import { iconButton } from "./icons.js";

export class Notices {
  element = element("div", { class: "notices" });

  add(kind, message) {
    for (const old of this.element.querySelectorAll(".notice")) if (old.textContent === message) old.remove();
    const dismiss = iconButton("close", "Dismiss", () => notice.remove());
    const notice = element("div", { class: `notice ${kind}`, role: "alert" }, element("span", {}, message), dismiss);
    this.element.prepend(notice);
  }

  clear() {
    this.element.replaceChildren();
  }
}
