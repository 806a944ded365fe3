// Prose, the meanings of its words, and Python, as nodes.

import { element } from "./shared/dom.js";

/** `Backquotes` mark code, and *stars* a new term. */
export function prose(text) {
  return text.split(/(`[^`]+`|\*[^*]+\*)/).map((piece, index) => {
    return index % 2 ? element(piece[0] === "`" ? "code" : "dfn", {}, piece.slice(1, -1)) : piece;
  });
}

/** The part of the glossary that something uses, folded away. */
export class Words {
  #summary = element("summary");
  #list = element("dl");
  node = element("details", { class: "words", hidden: true }, this.#summary, this.#list);

  show(words) {
    this.node.hidden = words.length === 0;
    this.#summary.textContent = `Words used here: ${words.map(([word]) => word).join(", ")}`;
    this.#list.replaceChildren(...words.flatMap(([word, meaning]) => [element("dt", {}, word), element("dd", {}, meaning)]));
  }
}

const TOKEN = /("""(?:\\.|[^\\"])*"""|"[^"\n]*"|#.*|\b(?:as|def|else|for|from|if|import|in|return|with)\b|\b(?:\d[\d.]*(?:e-?\d+)?|True|False|None)\b)/;

export function highlighted(python) {
  const kind = (token) => ({ '"': "string", "#": "comment" })[token[0]] ?? (/^[a-z]/.test(token) ? "keyword" : "constant");
  return python.split(TOKEN).map((piece, index) => (index % 2 ? element("span", { class: kind(piece) }, piece) : piece));
}
