// Files and folders that are dropped or chosen, as [name, File] pairs for `Viewer.open`.

import { element } from "./shared/dom.js";

export function chooseFiles(viewer, { folder = false } = {}) {
  const input = element("input", { type: "file", multiple: true, webkitdirectory: folder });
  input.onchange = () =>
    viewer.attempt(async () => {
      await viewer.loaded;
      const named = [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);
      const files = named.filter(([name]) => !name.split("/").slice(1, -1).some(isHidden));
      checkCount(files, viewer.limits.files);
      return files.length > 0 && viewer.open(files);
    });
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
      await viewer.loaded;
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
  } else if (!isHidden(entry.name)) {
    const reader = entry.createReader();
    for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length;) {
      for (const each of batch) await collect(each, files, most);
    }
  }
  checkCount(files, most);
}

const isHidden = (folder) => folder.startsWith("."); // such as .git

function checkCount(files, most) {
  if (files.length > most) throw new Error(`At most ${most} files can be opened. Give softcg the path instead.`);
}
