// Files and folders that are dropped or chosen, as [name, File] pairs for `Viewer.open`.

import { element } from "./shared/dom.js";

export function chooseFiles(viewer) {
  const input = element("input", { type: "file", multiple: true });
  input.onchange = () => input.files.length && viewer.open([...input.files].map((file) => [file.name, file]));
  input.click();
}

export function acceptDrops(viewer) {
  const on = (name, listener) =>
    viewer.element.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      viewer.element.classList.toggle("dropping", name === "dragover");
      listener?.(event.dataTransfer);
    });
  on("dragover");
  on("dragleave");
  on("drop", ({ items }) => {
    // The items are gone after the first await.
    const dropped = [...items].filter(({ kind }) => kind === "file").map((i) => i.webkitGetAsEntry() ?? i.getAsFile());
    viewer.attempt(async () => {
      const files = [];
      for (const each of dropped) await collect(each, files, viewer.limits.files);
      await viewer.open(files);
    });
  });
}

async function collect(entry, files, most) {
  if (entry instanceof File) {
    files.push([entry.name, entry]);
  } else if (entry.isFile) {
    files.push([entry.fullPath.slice(1), await new Promise(entry.file.bind(entry))]);
  } else if (!entry.name.startsWith(".")) {
    const reader = entry.createReader();
    for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length;) {
      for (const each of batch) await collect(each, files, most);
    }
  }
  if (files.length > most) throw new Error(`At most ${most} files can be dropped. Give softcg the path instead.`);
}
