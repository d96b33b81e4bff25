// @ts-check
"use strict";

const search = /** @type {HTMLInputElement} */ (document.querySelector("input#search"));
const count = /** @type {HTMLOutputElement} */ (document.querySelector("output#count"));

/** @type {(parent: ParentNode, selector: string) => HTMLElement[]} */
const all = (parent, selector) => Array.from(parent.querySelectorAll(selector));

/** @type {(parent: ParentNode, selector: string) => string} */
const textOf = (parent, selector) => all(parent, selector).map((element) => element.innerText).join(" ");

// An entry is also found by the names of its box and its module. Read while all is shown.
const chapters = all(document, "article").map((chapter) => {
  const title = textOf(chapter, "h2");
  const sections = all(chapter, "section").map((section) => {
    const place = `${title} ${textOf(section, "h3")}`;
    const entries = all(section, ".entry").map((entry) => searchable(entry, `${place} ${entry.textContent}`));
    return { ...searchable(section, `${title} ${textOf(section, "header")}`), entries };
  });
  return { ...searchable(chapter, `${title} ${textOf(chapter, ".introduction")}`), sections };
});

/** @type {(element: HTMLElement, text: string) => { element: HTMLElement, text: string }} */
function searchable(element, text) {
  return { element, text: text.toLowerCase() };
}

/** @type {() => void} */
function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  /** @type {(item: { text: string }) => boolean} */
  const matches = (item) => words.every((word) => item.text.includes(word));
  let found = 0;
  for (const chapter of chapters) {
    const foundBefore = found;
    for (const section of chapter.sections) {
      for (const entry of section.entries) entry.element.hidden = !matches(entry);
      const within = section.entries.filter(matches).length || Number(matches(section));
      section.element.hidden = within === 0;
      found += within;
    }
    if (found === foundBefore && matches(chapter)) found += 1;
    chapter.element.hidden = found === foundBefore;
  }
  for (const link of all(document, "nav a")) {
    link.hidden = document.getElementById(link.getAttribute("href")?.slice(1) ?? "")?.hidden ?? false;
  }
  count.value = words.length === 0 ? "" : found === 1 ? "1 result" : `${found || "No"} results`;
}

search.addEventListener("input", () => {
  filter();
  scrollTo(0, 0);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
