// The dialog with the Python and the command line that reproduce the picture.

import { element } from "./shared/dom.js";
import { iconButton } from "./icons.js";

export function codeDialog(viewer) {
  const listings = element("div");
  const heading = element("h2", {}, "Draw this picture again");
  const close = iconButton("close", "Close", () => dialog.close());
  const dialog = element(
    "dialog",
    { "aria-label": "Code" },
    element("div", { class: "spread" }, heading, close),
    listings,
  );

  function listing(title, kind, text) {
    const code = element("pre", { class: kind, tabindex: 0 }, text);
    const button = element("button", { "aria-label": `Copy ${title}`, onclick: copy }, "Copy");
    async function copy() {
      try {
        await navigator.clipboard.writeText(text);
        button.textContent = "Copied";
      } catch {
        // A notebook that is served without HTTPS has no clipboard.
        getSelection().selectAllChildren(code);
        button.textContent = "Press Ctrl+C";
      }
    }
    return element("section", {}, element("div", { class: "spread" }, element("h3", {}, title), button), code);
  }

  const open = () =>
    viewer.attempt(async () => {
      const { python, command, where } = (await viewer.call("code", viewer.request())).data;
      listings.replaceChildren(listing("Python", "python", python));
      if (command) listings.append(listing("Command line", "command", command));
      if (where) listings.prepend(element("p", { class: "muted" }, where));
      dialog.showModal();
    });
  return { element: dialog, open };
}
