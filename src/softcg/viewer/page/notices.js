// Errors and warnings, which stay until they are dismissed or another model is opened.

import { element } from "./shared/dom.js";
import { iconButton } from "./icons.js";

/** A message without the file that it starts with, its quoted names, its paths and its numbers. */
const sortOf = (message) => message.replace(/^.*?: |'.*?'|".*?"|\S*(\d|\w[./]\w)\S*/g, "");

export class Notices {
  element = element("div", { class: "notices" });

  /** more: messages of the same sort, which stay folded under the first. */
  add(kind, message, more = []) {
    for (const old of this.element.querySelectorAll(".notice")) if (old.textContent === message) old.remove();
    const dismiss = iconButton("close", "Dismiss", () => notice.remove());
    const summary = element("summary", {}, `And ${more.length} more like it`);
    const folded = more.length > 0 && element("details", {}, summary, more.map((each) => element("p", {}, each)));
    const text = element("div", {}, message, folded);
    const notice = element("div", { class: `notice ${kind}`, role: "alert" }, text, dismiss);
    this.element.prepend(notice);
  }

  addAll(kind, messages) {
    for (const [first, ...more] of [...Map.groupBy(messages, sortOf).values()].reverse()) this.add(kind, first, more);
  }

  clear() {
    this.element.replaceChildren();
  }
}
