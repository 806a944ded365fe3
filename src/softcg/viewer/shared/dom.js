// Building the page from nodes. Strings only ever become text, so a name from a model file cannot become markup.

/** element("button", {class: "primary", onclick}, "Save"). Whatever is null or false is left out. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (isGiven(value)) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter(isGiven));
  return node;
}

const isGiven = (value) => value !== null && value !== undefined && value !== false;
