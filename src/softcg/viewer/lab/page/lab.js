// One chapter at a time. The address names a chapter or a lesson, so that either can be linked to.

import { lesson } from "./lesson.js";
import { call } from "./shared/calls.js";
import { element } from "./shared/dom.js";

const [nav, main] = ["nav", "main"].map((tag) => document.querySelector(tag));
const articles = new Map(); // kept, so that controls stay as they were left

function article(chapters, index) {
  const { title, lead, lessons } = chapters[index];
  const link = (to, text) => (to ? element("a", { href: `#${to.name}` }, element("small", {}, text), to.title) : element("span"));
  return element(
    "article",
    {},
    element("p", { class: "eyebrow" }, `Chapter ${index + 1}`),
    element("h1", {}, title),
    element("p", { class: "lead" }, lead),
    lessons.map((each, place) => lesson(each, `${index + 1}.${place + 1}`)),
    element("footer", {}, link(chapters[index - 1], "Previous"), link(chapters[index + 1], "Next")),
  );
}

function entry({ name, title, lessons }, index, isOpen) {
  return element(
    "div",
    { class: "entry" },
    element("a", { href: `#${name}`, "aria-current": isOpen && "page" }, element("b", {}, index + 1), element("span", {}, title)),
    element("div", { class: "lessons" }, lessons.map((each) => element("a", { href: `#${each.name}` }, each.title))),
  );
}

function turnTo(chapters) {
  const name = location.hash.slice(1);
  const holds = (chapter) => [chapter, ...chapter.lessons].some((each) => each.name === name);
  const index = Math.max(chapters.findIndex(holds), 0);
  if (!articles.has(index)) articles.set(index, article(chapters, index));
  if (main.firstChild !== articles.get(index)) {
    main.replaceChildren(articles.get(index));
    nav.replaceChildren(...chapters.map((chapter, at) => entry(chapter, at, at === index)));
  }
  document.title = `${chapters[index].title} · softcg lab`;
  const section = document.getElementById(name);
  if (section) section.scrollIntoView();
  else scrollTo(0, 0);
}

try {
  const { chapters } = (await call("contents")).data;
  addEventListener("hashchange", () => turnTo(chapters));
  turnTo(chapters);
} catch (error) {
  main.replaceChildren(element("p", { class: "notice failed", role: "alert" }, error.message));
}
