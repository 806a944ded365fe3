// Prose and Python as nodes.

import { element } from "./shared/dom.js";

/** `Backquotes` mark code, and *stars* a new term. */
export function prose(text) {
  return text.split(/(`[^`]+`|\*[^*]+\*)/).map((piece, index) => {
    return index % 2 ? element(piece[0] === "`" ? "code" : "dfn", {}, piece.slice(1, -1)) : piece;
  });
}

const TOKEN = /("""(?:\\.|[^\\"])*"""|"[^"\n]*"|#.*|\b(?:as|def|else|for|from|if|import|in|return|with)\b|\b(?:\d[\d.]*(?:e-?\d+)?|True|False|None)\b)/;

export function highlighted(python) {
  const kind = (token) => ({ '"': "string", "#": "comment" })[token[0]] ?? (/^[a-z]/.test(token) ? "keyword" : "constant");
  return python.split(TOKEN).map((piece, index) => (index % 2 ? element("span", { class: kind(piece) }, piece) : piece));
}
