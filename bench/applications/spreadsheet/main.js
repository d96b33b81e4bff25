// A spreadsheet engine. It parses formulas, tracks which cells read which, and recalculates what an edit affects.
// Each round edits a large workbook, undoes some edits and reads a report. The argument is the number of rounds.
"use strict";

const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const SHEET_NAMES = ["North", "South", "East", "West"];
const LABELS = ["rent", "wages", "fuel", "travel", "stock", "tax"];
const ROWS = 1200;
const COLUMNS = 16;
const SECTION_ROWS = 24;
const EDITS_PER_ROUND = 400;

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
  isEmpty() { return this.items.length === 0; }
  removeLast() { return this.items.pop(); }
  remove(item) {
    const index = this.items.indexOf(item);
    if (index >= 0) this.items.splice(index, 1);
  }
  size() { return this.items.length; }
  forEach(action) {
    for (const item of this.items) action(item);
  }
  reduce(start, combine) {
    let result = start;
    for (const item of this.items) result = combine(result, item);
    return result;
  }
}

class CellError {
  constructor(code) { this.code = code; }
}

const DIVISION_ERROR = new CellError("#DIV/0!");
const VALUE_ERROR = new CellError("#VALUE!");

function isError(value) { return value instanceof CellError; }

function isNumber(value) { return typeof value === "number"; }

function sum(numbers) { return numbers.reduce(0, (total, x) => total + x); }

function makeFunctions() {
  const functions = new Map();
  functions.set("SUM", (numbers) => sum(numbers));
  functions.set("COUNT", (numbers) => numbers.size());
  functions.set("MAX", (numbers) => numbers.reduce(0, (most, x) => Math.max(most, x)));
  functions.set("AVERAGE", (numbers) => numbers.isEmpty() ? DIVISION_ERROR : sum(numbers) / numbers.size());
  return functions;
}

const FUNCTIONS = makeFunctions();

class Expression {
  visitCells(visit) {}
  // An operand of arithmetic: a blank counts as zero, and text is an error.
  number() {
    const value = this.evaluate();
    if (value === null) return 0;
    if (isNumber(value) || isError(value)) return value;
    return VALUE_ERROR;
  }
}

class Literal extends Expression {
  constructor(value) {
    super();
    this.value = value;
  }
  evaluate() { return this.value; }
}

class Reference extends Expression {
  constructor(cell) {
    super();
    this.cell = cell;
  }
  evaluate() { return this.cell.getValue(); }
  visitCells(visit) { visit(this.cell); }
}

class Binary extends Expression {
  constructor(operator, left, right) {
    super();
    this.operator = operator;
    this.left = left;
    this.right = right;
  }
  evaluate() {
    const a = this.left.number();
    if (isError(a)) return a;
    const b = this.right.number();
    if (isError(b)) return b;
    if (this.operator === "+") return a + b;
    if (this.operator === "-") return a - b;
    if (this.operator === "*") return a * b;
    if (this.operator === ">") return a > b ? 1 : 0;
    return b === 0 ? DIVISION_ERROR : a / b;
  }
  visitCells(visit) {
    this.left.visitCells(visit);
    this.right.visitCells(visit);
  }
}

class Conditional extends Expression {
  constructor(test, whenTrue, whenFalse) {
    super();
    this.test = test;
    this.whenTrue = whenTrue;
    this.whenFalse = whenFalse;
  }
  evaluate() {
    const test = this.test.number();
    if (isError(test)) return test;
    return test !== 0 ? this.whenTrue.evaluate() : this.whenFalse.evaluate();
  }
  visitCells(visit) {
    this.test.visitCells(visit);
    this.whenTrue.visitCells(visit);
    this.whenFalse.visitCells(visit);
  }
}

class Aggregate extends Expression {
  constructor(summarize, first, last) {
    super();
    this.summarize = summarize;
    this.first = first;
    this.last = last;
  }
  evaluate() {
    const numbers = new List();
    this.visitCells((cell) => {
      const value = cell.getValue();
      if (isNumber(value)) numbers.add(value);
    });
    return this.summarize(numbers);
  }
  visitCells(visit) {
    for (let row = this.first.row; row <= this.last.row; row++) {
      for (let column = this.first.column; column <= this.last.column; column++) {
        visit(this.first.sheet.cellAt(row, column));
      }
    }
  }
}

function isDigit(c) { return c >= "0" && c <= "9"; }

function isLetter(c) { return (c >= "A" && c <= "Z") || (c >= "a" && c <= "z"); }

class Parser {
  constructor(sheet, text) {
    this.sheet = sheet;
    this.text = text;
    this.position = 0;
  }
  peek() { return this.text.charAt(this.position); }
  accept(symbol) {
    if (this.peek() !== symbol) return false;
    this.position++;
    return true;
  }
  expect(symbol) {
    if (!this.accept(symbol)) throw new Error(`expected ${symbol} in ${this.text}`);
  }
  takeWhile(test) {
    const start = this.position;
    while (this.position < this.text.length && test(this.peek())) this.position++;
    return this.text.substring(start, this.position);
  }
  parseContent() {
    if (this.accept("=")) return this.parseComparison();
    if (this.text === "") return new Literal(null);
    if (isDigit(this.peek())) return new Literal(Number(this.text));
    return new Literal(this.text);
  }
  parseComparison() {
    const left = this.parseSum();
    return this.accept(">") ? new Binary(">", left, this.parseSum()) : left;
  }
  parseSum() {
    let left = this.parseProduct();
    while (this.peek() === "+" || this.peek() === "-") {
      const operator = this.peek();
      this.position++;
      left = new Binary(operator, left, this.parseProduct());
    }
    return left;
  }
  parseProduct() {
    let left = this.parseAtom();
    while (this.peek() === "*" || this.peek() === "/") {
      const operator = this.peek();
      this.position++;
      left = new Binary(operator, left, this.parseAtom());
    }
    return left;
  }
  parseAtom() {
    if (this.accept("(")) {
      const inner = this.parseComparison();
      this.expect(")");
      return inner;
    }
    if (isDigit(this.peek())) return new Literal(Number(this.takeWhile((c) => isDigit(c) || c === ".")));
    const name = this.takeWhile(isLetter);
    if (this.accept("(")) return this.parseCall(name);
    if (this.accept("!")) {
      return new Reference(this.parseCell(this.sheet.workbook.sheetNamed(name), this.takeWhile(isLetter)));
    }
    return new Reference(this.parseCell(this.sheet, name));
  }
  parseCell(sheet, letter) { return sheet.cellAt(Number(this.takeWhile(isDigit)) - 1, LETTERS.indexOf(letter)); }
  parseCall(name) {
    if (name === "IF") {
      const test = this.parseComparison();
      this.expect(",");
      const whenTrue = this.parseComparison();
      this.expect(",");
      const whenFalse = this.parseComparison();
      this.expect(")");
      return new Conditional(test, whenTrue, whenFalse);
    }
    const first = this.parseCell(this.sheet, this.takeWhile(isLetter));
    this.expect(":");
    const last = this.parseCell(this.sheet, this.takeWhile(isLetter));
    this.expect(")");
    return new Aggregate(FUNCTIONS.get(name), first, last);
  }
}

class Cell {
  constructor(sheet, row, column) {
    this.sheet = sheet;
    this.row = row;
    this.column = column;
    this.text = "";
    this.expression = new Literal(null);
    this.value = null;
    this.dirty = false;
    this.dependents = new List();
  }
  setText(text) {
    this.expression.visitCells((source) => source.dependents.remove(this));
    this.text = text;
    this.expression = new Parser(this.sheet, text).parseContent();
    this.expression.visitCells((source) => source.dependents.add(this));
    this.sheet.workbook.invalidate(this);
  }
  getValue() {
    if (this.dirty) {
      this.value = this.expression.evaluate();
      this.dirty = false;
      this.sheet.workbook.evaluations++;
    }
    return this.value;
  }
}

class Sheet {
  constructor(workbook) {
    this.workbook = workbook;
    this.rows = [];
    for (let row = 0; row < ROWS; row++) {
      const cells = [];
      for (let column = 0; column < COLUMNS; column++) cells.push(new Cell(this, row, column));
      this.rows.push(cells);
    }
  }
  cellAt(row, column) { return this.rows[row][column]; }
}

class Edit {
  constructor(cell) {
    this.cell = cell;
    this.previousText = cell.text;
  }
  undo() { this.cell.setText(this.previousText); }
}

class Workbook {
  constructor() {
    this.sheets = new Map();
    this.stale = new List();
    this.history = new List();
    this.evaluations = 0;
    for (const name of SHEET_NAMES) this.sheets.set(name, new Sheet(this));
  }
  sheetNamed(name) { return this.sheets.get(name); }
  edit(cell, text) {
    this.history.add(new Edit(cell));
    cell.setText(text);
  }
  undo() { this.history.removeLast().undo(); }
  invalidate(origin) {
    const pending = new List();
    pending.add(origin);
    while (!pending.isEmpty()) {
      const cell = pending.removeLast();
      if (cell.dirty) continue;
      cell.dirty = true;
      this.stale.add(cell);
      cell.dependents.forEach((dependent) => pending.add(dependent));
    }
  }
  recalculate() {
    this.stale.forEach((cell) => cell.getValue());
    this.stale = new List();
  }
  save() { this.history = new List(); }
}

function address(row, column) { return LETTERS.charAt(column) + (row + 1); }

// Invents what a user types. A formula reads only earlier rows of its section, so no formula is circular.
class Author {
  constructor(random) { this.random = random; }
  earlierRow(row) { return this.random.between(row - row % SECTION_ROWS, row - 1); }
  reference(row) {
    const prefix = this.random.chance(5) ? this.random.pick(SHEET_NAMES) + "!" : "";
    return prefix + address(this.earlierRow(row), this.random.between(1, COLUMNS - 1));
  }
  range(row) {
    const column = this.random.below(COLUMNS - 1);
    const top = this.earlierRow(row);
    return `${address(top, column)}:${address(Math.min(top + 3, row - 1), column + 1)}`;
  }
  formula(row) {
    const kind = this.random.below(10);
    if (kind < 3) return `${this.reference(row)}+${this.reference(row)}`;
    if (kind < 5) return `${this.reference(row)}*0.${this.random.between(10, 99)}-${this.random.below(20)}`;
    if (kind < 6) return `(${this.reference(row)}+100)/${this.reference(row)}`;
    if (kind < 7) return `IF(${this.reference(row)}>500,${this.reference(row)}/2,${this.random.below(900)})`;
    return `${this.random.pick(["SUM", "AVERAGE", "MAX", "COUNT"])}(${this.range(row)})`;
  }
  content(cell) {
    if (cell.column === 0) return this.random.pick(LABELS);
    if (this.random.chance(3)) return "";
    if (cell.row % SECTION_ROWS === 0 || this.random.chance(25)) {
      return `${this.random.below(1000)}.${this.random.below(100)}`;
    }
    return "=" + this.formula(cell.row);
  }
}

function digest(value) {
  if (value === null) return 0;
  if (isError(value)) return value.code.length;
  if (isNumber(value)) return Math.floor(Math.min(Math.abs(value), 1000000) * 100);
  return value.length;
}

function main(rounds) {
  const random = new Random(11);
  const author = new Author(random);
  const workbook = new Workbook();
  for (const name of SHEET_NAMES) {
    for (const cells of workbook.sheetNamed(name).rows) {
      for (const cell of cells) cell.setText(author.content(cell));
    }
  }
  workbook.recalculate();

  let checksum = 0;
  let errors = 0;
  for (let round = 0; round < rounds; round++) {
    const sheet = workbook.sheetNamed(random.pick(SHEET_NAMES));
    for (let i = 0; i < EDITS_PER_ROUND; i++) {
      const cell = sheet.cellAt(random.below(ROWS), random.below(COLUMNS));
      workbook.edit(cell, author.content(cell));
      if (random.chance(15)) workbook.undo();
      if (i % 10 === 9) workbook.recalculate();
    }
    workbook.save();
    for (const cells of sheet.rows) {
      const total = cells[COLUMNS - 1].getValue();
      if (isError(total)) errors++;
      checksum = (checksum * 31 + digest(total)) % 1000003;
    }
  }
  console.log(`evaluations ${workbook.evaluations}`);
  console.log(`errors ${errors}`);
  console.log(`checksum ${checksum}`);
}

main(Number(process.argv[2]));
