// A document tree with style rules, line breaking, tables and events that bubble. Each round edits a long document,
// lays out what changed, paints a screenful and clicks on it. The argument is the number of rounds.
"use strict";

const WORDS = ["a", "of", "the", "page", "line", "width", "margin", "heading", "paragraph", "measure", "is", "with"];
const CLASSES = ["", "", "", "note", "quote", "wide"];
const NARROW_LETTERS = "fijlrt";
const CHAPTERS = 40;
const SECTIONS_PER_CHAPTER = 20;
const EDITS_PER_ROUND = 8;
const CLICKS_PER_ROUND = 50;
const PAGE_WIDTH = 900;
const SCREEN_HEIGHT = 4000;

class Random {
  constructor(seed) { this.seed = seed; }
  below(n) {
    this.seed = (this.seed * 1664525 + 12345) & 0x3fffffff;
    return Math.floor(this.seed * n / 0x40000000);
  }
  between(low, high) { return low + this.below(high - low + 1); }
  chance(percent) { return this.below(100) < percent; }
  pick(items) { return items[this.below(items.length)]; }
}

class List {
  constructor() { this.items = []; }
  add(item) { this.items.push(item); }
  get(index) { return this.items[index]; }
  set(index, item) { this.items[index] = item; }
  size() { return this.items.length; }
  forEach(action) {
    for (const item of this.items) action(item);
  }
  find(test) {
    for (const item of this.items) {
      if (test(item)) return item;
    }
    return null;
  }
}

class Style {
  constructor(inherited) {
    this.fontSize = inherited === undefined ? 16 : inherited.fontSize;
    this.bold = inherited !== undefined && inherited.bold;
    this.color = inherited === undefined ? "black" : inherited.color;
    this.margin = 0;
    this.padding = 0;
  }
  lineHeight() { return Math.trunc(this.fontSize * 3 / 2); }
  widthOf(word) {
    let units = 0;
    for (let i = 0; i < word.length; i++) units += NARROW_LETTERS.includes(word.charAt(i)) ? 3 : 6;
    return Math.trunc(units * this.fontSize / (this.bold ? 9 : 10));
  }
}

class Rule {
  constructor(matches, apply) {
    this.matches = matches;
    this.apply = apply;
  }
}

function hasTag(tag) { return (element) => element.tag === tag; }

function hasClass(name) { return (element) => element.attributes.get("class") === name; }

function inside(outer, inner) { return (element) => inner(element) && element.closestAncestor(outer) !== null; }

function makeRules() {
  const rules = new List();
  rules.add(new Rule(hasTag("section"), (style) => { style.margin = 20; }));
  rules.add(new Rule(hasTag("p"), (style) => { style.margin = 8; }));
  rules.add(new Rule(hasTag("h2"), (style) => { style.fontSize = Math.trunc(style.fontSize * 3 / 2); }));
  rules.add(new Rule(hasTag("strong"), (style) => { style.bold = true; }));
  rules.add(new Rule(hasTag("a"), (style) => { style.color = "blue"; }));
  rules.add(new Rule(hasTag("ul"), (style) => { style.padding = 24; }));
  rules.add(new Rule(hasClass("note"), (style) => { style.fontSize = 13; }));
  rules.add(new Rule(hasClass("quote"), (style) => { style.padding = 40; }));
  rules.add(new Rule(inside(hasTag("tr"), hasTag("p")), (style) => { style.margin = 2; }));
  rules.add(new Rule(inside(hasClass("note"), hasTag("a")), (style) => { style.color = "purple"; }));
  return rules;
}

const RULES = makeRules();

class Node {
  constructor() { this.parent = null; }
  closestAncestor(test) {
    let element = this.parent;
    while (element !== null && !test(element)) element = element.parent;
    return element;
  }
  restyle() {}
}

class Text extends Node {
  constructor(content) {
    super();
    this.content = content;
  }
  placeWords(breaker) {
    for (const word of this.content.split(" ")) breaker.place(word, this.parent);
  }
}

class Element extends Node {
  constructor(tag) {
    super();
    this.tag = tag;
    this.attributes = new Map();
    this.children = new List();
    this.listeners = new List();
    this.style = null;
  }
  append(child) {
    child.parent = this;
    this.children.add(child);
    return this;
  }
  restyle() {
    this.style = new Style(this.parent?.style);
    RULES.forEach((rule) => {
      if (rule.matches(this)) rule.apply(this.style);
    });
    this.children.forEach((child) => child.restyle());
  }
  dispatch(event) {
    this.listeners.forEach((listener) => listener(event));
    if (this.parent !== null && !event.stopped) this.parent.dispatch(event);
  }
}

class Inline extends Element {
  placeWords(breaker) { this.children.forEach((child) => child.placeWords(breaker)); }
}

// A block's place is relative to its parent, so one that only moves keeps its layout.
class Block extends Element {
  constructor(tag) {
    super(tag);
    this.x = 0;
    this.y = 0;
    this.width = 0;
    this.height = 0;
    this.dirty = true;
  }
  invalidate() {
    this.dirty = true;
    if (this.parent !== null) this.parent.invalidate();
  }
  replaceChild(index, child) {
    child.parent = this;
    this.children.set(index, child);
    child.restyle();
    this.invalidate();
  }
  restyle() {
    super.restyle();
    this.dirty = true;
  }
  layOut(x, y, width) {
    this.x = x;
    this.y = y;
    if (!this.dirty && width === this.width) return;
    this.width = width;
    this.height = this.layOutContent(this.style.padding, width - 2 * this.style.padding);
    this.dirty = false;
  }
  layOutContent(left, width) {
    let y = 0;
    this.children.forEach((child) => {
      child.layOut(left, y + child.style.margin, width);
      y = child.y + child.height;
    });
    return y;
  }
  contains(x, y) { return x >= this.x && x < this.x + this.width && y >= this.y && y < this.y + this.height; }
  elementAt(x, y) {
    const child = this.children.find((child) => child.contains(x, y));
    return child === null ? this : child.elementAt(x - child.x, y - child.y);
  }
  paint(screen, left, top) {
    this.children.forEach((child) => {
      if (screen.shows(top + child.y, child.height)) child.paint(screen, left + child.x, top + child.y);
    });
  }
}

class Row extends Block {
  layOutContent(left, width) {
    const cellWidth = Math.trunc(width / this.children.size());
    let height = 0;
    for (let i = 0; i < this.children.size(); i++) {
      const cell = this.children.get(i);
      cell.layOut(left + i * cellWidth, 0, cellWidth);
      height = Math.max(height, cell.height);
    }
    return height;
  }
}

class Paragraph extends Block {
  constructor(tag) {
    super(tag);
    this.lines = new List();
  }
  layOutContent(left, width) {
    const breaker = new LineBreaker(left, width);
    this.children.forEach((child) => child.placeWords(breaker));
    this.lines = breaker.lines;
    return breaker.line.bottom();
  }
  elementAt(x, y) {
    const line = this.lines.find((line) => y < line.bottom());
    const fragment = line.fragments.find((fragment) => x >= fragment.x && x < fragment.x + fragment.width);
    return fragment === null ? this : fragment.owner;
  }
  paint(screen, left, top) {
    this.lines.forEach((line) => {
      line.fragments.forEach((fragment) => screen.commands.add(fragment.toCommand(left, top)));
    });
  }
}

class Line {
  constructor(y) {
    this.y = y;
    this.height = 0;
    this.fragments = new List();
  }
  bottom() { return this.y + this.height; }
}

class Fragment {
  constructor(line, owner, word, x, width) {
    this.line = line;
    this.owner = owner;
    this.word = word;
    this.x = x;
    this.width = width;
  }
  toCommand(left, top) {
    return new DrawText(left + this.x, top + this.line.bottom(), this.word, this.owner.style.color);
  }
}

class LineBreaker {
  constructor(left, width) {
    this.left = left;
    this.width = width;
    this.lines = new List();
    this.startLine(0);
  }
  startLine(y) {
    this.used = 0;
    this.line = new Line(y);
    this.lines.add(this.line);
  }
  place(word, owner) {
    const width = owner.style.widthOf(word);
    if (this.used > 0 && this.used + width > this.width) this.startLine(this.line.bottom());
    this.line.fragments.add(new Fragment(this.line, owner, word, this.left + this.used, width));
    this.line.height = Math.max(this.line.height, owner.style.lineHeight());
    this.used += width + Math.trunc(owner.style.fontSize / 4);
  }
}

class DrawText {
  constructor(x, y, text, color) {
    this.x = x;
    this.y = y;
    this.text = text;
    this.color = color;
  }
  digest() { return Math.abs(this.x + this.y) + this.text.length + this.color.length; }
}

class Screen {
  constructor() { this.commands = new List(); }
  shows(top, height) { return top < SCREEN_HEIGHT && top + height > 0; }
}

class Click {
  constructor() { this.stopped = false; }
}

class Author {
  constructor(random) {
    this.random = random;
    this.linksFollowed = 0;
  }
  text(most) {
    const words = [];
    for (let left = this.random.between(1, most); left > 0; left--) words.push(this.random.pick(WORDS));
    return new Text(words.join(" "));
  }
  link() {
    const link = new Inline("a").append(this.text(3));
    link.attributes.set("href", `#section${this.random.below(100)}`);
    link.listeners.add((event) => {
      if (link.attributes.has("href")) this.linksFollowed++;
      event.stopped = true;
    });
    return link;
  }
  paragraph(runs) {
    const paragraph = new Paragraph("p");
    for (let i = 0; i < runs; i++) {
      paragraph.append(this.text(14));
      if (this.random.chance(50)) {
        paragraph.append(this.random.chance(50) ? this.link() : new Inline("strong").append(this.text(3)));
      }
    }
    return paragraph;
  }
  bullets(depth) {
    const list = new Block("ul");
    for (let left = this.random.between(2, 4); left > 0; left--) {
      const item = new Block("li").append(this.paragraph(1));
      if (depth > 0 && this.random.chance(30)) item.append(this.bullets(depth - 1));
      list.append(item);
    }
    return list;
  }
  table() {
    const table = new Block("table");
    const columns = this.random.between(2, 4);
    for (let left = this.random.between(2, 4); left > 0; left--) {
      const row = new Row("tr");
      for (let j = 0; j < columns; j++) row.append(this.paragraph(1));
      table.append(row);
    }
    return table;
  }
  section() {
    const section = new Block("section").append(new Paragraph("h2").append(this.text(5)));
    section.attributes.set("class", this.random.pick(CLASSES));
    for (let left = this.random.between(3, 7); left > 0; left--) {
      const kind = this.random.below(10);
      if (kind < 7) {
        section.append(this.paragraph(this.random.between(2, 6)));
      } else {
        section.append(kind < 9 ? this.bullets(2) : this.table());
      }
    }
    return section;
  }
  edit(body) {
    const chapter = body.children.get(this.random.below(CHAPTERS));
    const index = this.random.below(SECTIONS_PER_CHAPTER);
    if (this.random.chance(60)) {
      chapter.replaceChild(index, this.section());
    } else {
      const section = chapter.children.get(index);
      section.attributes.set("class", this.random.pick(CLASSES));
      section.restyle();
      section.invalidate();
    }
  }
}

function main(rounds) {
  const random = new Random(41);
  const author = new Author(random);
  const body = new Block("body");
  for (let i = 0; i < CHAPTERS; i++) {
    const chapter = new Block("article");
    for (let j = 0; j < SECTIONS_PER_CHAPTER; j++) chapter.append(author.section());
    body.append(chapter);
  }
  let plainClicks = 0;
  body.listeners.add((event) => { plainClicks++; });
  body.restyle();
  body.layOut(0, 0, PAGE_WIDTH);

  let checksum = 0;
  for (let round = 0; round < rounds; round++) {
    for (let i = 0; i < EDITS_PER_ROUND; i++) author.edit(body);
    body.layOut(0, 0, PAGE_WIDTH);
    const scroll = random.below(body.height - SCREEN_HEIGHT);
    const screen = new Screen();
    body.paint(screen, 0, -scroll);
    screen.commands.forEach((command) => { checksum = (checksum * 31 + command.digest()) % 1000003; });
    for (let i = 0; i < CLICKS_PER_ROUND; i++) {
      body.elementAt(random.below(PAGE_WIDTH), scroll + random.below(SCREEN_HEIGHT)).dispatch(new Click());
    }
  }
  console.log(`height ${body.height}`);
  console.log(`links followed ${author.linksFollowed}`);
  console.log(`plain clicks ${plainClicks}`);
  console.log(`checksum ${checksum}`);
}

main(Number(process.argv[2]));
