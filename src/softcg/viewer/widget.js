// The notebook's end of widget.py. A widget is one module, so the page's modules arrive as text and are linked here.

function linker(sources) {
  const urls = new Map();
  const link = (name) => {
    if (!urls.has(name)) {
      const folder = name.slice(0, name.lastIndexOf("/") + 1);
      const text = sources[name].replace(/ from "\.\/(.+?)"/g, (_, path) => ` from "${link(folder + path)}"`);
      urls.set(name, URL.createObjectURL(new Blob([text], { type: "text/javascript" })));
    }
    return urls.get(name);
  };
  return link;
}

async function render({ model, el }) {
  const sources = model.get("_sources");
  const link = linker(sources);
  const { Viewer } = await import(link("viewer.js"));
  const { reply } = await import(link("shared/calls.js"));
  const { element } = await import(link("shared/dom.js"));

  const waiting = new Map();
  async function call(name, request = {}, files = []) {
    const buffers = await Promise.all(files.map((file) => file.arrayBuffer()));
    const id = Math.random(); // every view of this widget hears every reply
    const answered = new Promise((resolve) => waiting.set(id, resolve));
    model.send({ id, name, request }, undefined, buffers);
    return reply(...(await answered));
  }
  function receive(message, buffers) {
    if (message.refresh) viewer.load();
    waiting.get(message.id)?.([message.reply, buffers?.[0]]);
    waiting.delete(message.id);
  }
  model.on("msg:custom", receive);

  // A shadow root keeps the notebook's styles and ours apart. The attributes keep its shortcuts and menu out.
  const host = element("div", { "data-lm-suppress-shortcuts": "true", "data-jp-suppress-context-menu": true });
  const root = element("div", { class: "embedded" });
  const styles = Object.keys(sources).filter((name) => name.endsWith(".css"));
  styles.sort((a, b) => b.startsWith("shared/") - a.startsWith("shared/"));
  host.attachShadow({ mode: "open" }).append(...styles.map((name) => element("style", {}, sources[name])), root);
  host.style.colorScheme = { true: "light", false: "dark" }[document.body.dataset.jpThemeLight] ?? "";
  const resize = () => (host.style.height = `${model.get("height")}px`);
  model.on("change:height", resize);
  resize();
  el.append(host);

  const viewer = new Viewer(root, call);
  return () => {
    model.off("msg:custom", receive);
    viewer.close();
  };
}

export default { render };
