// One lesson at a time, so that nothing above it grows as its pictures come. The address names a lesson or a chapter.

import { lesson } from "./lesson.js";
import { recall, remember } from "./memory.js";
import { call } from "./shared/calls.js";
import { element } from "./shared/dom.js";

const [nav, main] = ["nav", "main"].map((tag) => document.querySelector(tag));
const articles = new Map(); // by lesson, so that one which was drawn need not be drawn again

function article(course, index) {
  const { outline, chapter, number } = course[index];
  const link = (to, text) => (to ? element("a", { href: `#${to.outline.name}` }, element("small", {}, text), to.outline.title) : element("span"));
  return element(
    "article",
    {},
    element("p", { class: "eyebrow" }, `Chapter ${chapter.number} · ${chapter.title}`),
    outline === chapter.lessons[0] && element("p", { class: "lead" }, chapter.lead),
    lesson(outline, number),
    element("footer", {}, link(course[index - 1], "Previous"), link(course[index + 1], "Next")),
  );
}

function entry({ name, title, number, lessons }, open) {
  const link = (each, at) => {
    return element("a", { href: `#${each.name}`, "aria-current": each === open && "page" }, element("b", {}, `${number}.${at + 1}`), each.title);
  };
  return element(
    "div",
    { class: "entry" },
    element("a", { href: `#${name}`, "aria-current": lessons.includes(open) && "true" }, element("b", {}, number), title),
    element("div", { class: "lessons" }, lessons.map(link)),
  );
}

function turnTo(chapters, course) {
  const name = location.hash.slice(1);
  const index = Math.max(course.findIndex(({ outline, chapter }) => name === outline.name || name === chapter.name), 0);
  const { outline, number } = course[index];
  if (!articles.has(index)) articles.set(index, article(course, index));
  main.replaceChildren(articles.get(index));
  nav.replaceChildren(...chapters.map((each) => entry(each, outline)));
  document.title = `${number} ${outline.title} · softcg lab`;

  // Each entry of the history has its own place. Until its numbers and code have come, a lesson is too short for that.
  if (!history.state) history.replaceState(`place ${Math.random()}`, "");
  const { top, height } = recall(history.state) ?? { top: 0, height: 0 };
  main.style.setProperty("--height-before", `${height}px`);
  scrollTo(0, top);
}

try {
  const chapters = (await call("contents")).data.chapters.map((each, index) => ({ ...each, number: index + 1 }));
  const course = chapters.flatMap((chapter) => {
    return chapter.lessons.map((outline, at) => ({ outline, chapter, number: `${chapter.number}.${at + 1}` }));
  });
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => turnTo(chapters, course));
  addEventListener("scroll", () => history.state && remember(history.state, { top: scrollY, height: main.offsetHeight }));
  nav.addEventListener("click", (event) => event.target.closest("a") && nav.togglePopover(false));
  turnTo(chapters, course);
} catch (error) {
  main.replaceChildren(element("p", { class: "notice failed", role: "alert" }, error.message));
}
