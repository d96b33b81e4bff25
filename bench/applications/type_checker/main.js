// A type checker for a small functional language, with Hindley-Milner inference. It keeps the typed trees of a whole
// project, as an editor would. Each round rewrites and checks some modules. The argument is the number of rounds.
"use strict";

const MODULES = 250;
const DEFINITIONS_PER_MODULE = 12;
const EDITS_PER_ROUND = 5;
const EXPRESSION_DEPTH = 4;
const GENERIC_LEVEL = 1000000;
const KINDS = ["int", "bool", "text", "list"];

class Random {
  constructor(seed) { this.seed = seed; }
  below(n) {
    this.seed = (this.seed * 1664525 + 12345) & 0x3fffffff;
    return Math.floor(this.seed * n / 0x40000000);
  }
  chance(percent) { return this.below(100) < percent; }
  pick(items) { return items[this.below(items.length)]; }
}

class List {
  constructor(items) { this.items = items; }
  add(item) { this.items.push(item); }
  get(index) { return this.items[index]; }
  size() { return this.items.length; }
  forEach(action) {
    for (const item of this.items) action(item);
  }
  map(transform) {
    const result = new List([]);
    for (const item of this.items) result.add(transform(item));
    return result;
  }
  filter(test) {
    const result = new List([]);
    for (const item of this.items) {
      if (test(item)) result.add(item);
    }
    return result;
  }
  join(separator) { return this.items.join(separator); }
}

class Mismatch {
  constructor(message, node) {
    this.message = message;
    this.node = node;
  }
}

class Type {
  resolve() { return this; }
  describe() { return this.resolve().show(new Map()); }
}

class TypeVariable extends Type {
  constructor(id, level) {
    super();
    this.id = id;
    this.level = level;
    this.target = null;
  }
  resolve() {
    if (this.target === null) return this;
    this.target = this.target.resolve();
    return this.target;
  }
  visitVariables(visit) { visit(this); }
  instantiate(checker, copies) {
    if (this.level !== GENERIC_LEVEL) return this;
    if (!copies.has(this.id)) copies.set(this.id, checker.freshVariable());
    return copies.get(this.id);
  }
  show(names) {
    if (!names.has(this.id)) names.set(this.id, `t${names.size}`);
    return names.get(this.id);
  }
}

class NamedType extends Type {
  constructor(name, parts) {
    super();
    this.name = name;
    this.parts = parts;
  }
  visitVariables(visit) { this.parts.forEach((part) => part.resolve().visitVariables(visit)); }
  instantiate(checker, copies) {
    if (this.parts.size() === 0) return this;
    return new NamedType(this.name, this.parts.map((part) => part.resolve().instantiate(checker, copies)));
  }
  show(names) {
    if (this.parts.size() === 0) return this.name;
    return `${this.name}<${this.parts.map((part) => part.resolve().show(names)).join(", ")}>`;
  }
}

const INT = new NamedType("Int", new List([]));
const BOOL = new NamedType("Bool", new List([]));
const TEXT = new NamedType("Text", new List([]));

function arrow(parameter, result) { return new NamedType("Function", new List([parameter, result])); }

function listOf(element) { return new NamedType("List", new List([element])); }

function pairOf(first, second) { return new NamedType("Pair", new List([first, second])); }

class Scope {
  constructor(parent) {
    this.parent = parent;
    this.bindings = new Map();
  }
  define(name, type) { this.bindings.set(name, type); }
  lookUp(name) {
    for (let scope = this; scope !== null; scope = scope.parent) {
      const type = scope.bindings.get(name);
      if (type !== undefined) return type;
    }
    return null;
  }
}

class Checker {
  constructor() {
    this.level = 0;
    this.variables = 0;
    this.unifications = 0;
  }
  freshVariable() {
    this.variables++;
    return new TypeVariable(this.variables, this.level);
  }
  unify(expected, found, node) {
    this.unifications++;
    const a = expected.resolve();
    const b = found.resolve();
    if (a === b) return;
    if (a instanceof TypeVariable) {
      this.bind(a, b, node);
    } else if (b instanceof TypeVariable) {
      this.bind(b, a, node);
    } else if (a.name === b.name) {
      for (let i = 0; i < a.parts.size(); i++) this.unify(a.parts.get(i), b.parts.get(i), node);
    } else {
      throw new Mismatch(`expected ${a.describe()} but found ${b.describe()}`, node);
    }
  }
  bind(variable, type, node) {
    type.visitVariables((inner) => {
      if (inner === variable) throw new Mismatch("infinite type", node);
      if (inner.level > variable.level) inner.level = variable.level;
    });
    variable.target = type;
  }
  inferGeneric(node, scope) {
    let type = null;
    this.level++;
    try {
      type = node.check(this, scope).resolve();
    } finally {
      this.level--;
    }
    type.visitVariables((variable) => {
      if (variable.level > this.level) variable.level = GENERIC_LEVEL;
    });
    return type;
  }
}

class Node {
  constructor() {
    this.parent = null;
    this.type = null;
  }
  adopt(child) {
    child.parent = this;
    return child;
  }
  check(checker, scope) {
    this.type = this.infer(checker, scope);
    return this.type;
  }
  place() { return this.parent.place(); }
}

class Constant extends Node {
  constructor(value) {
    super();
    this.value = value;
  }
  infer(checker, scope) {
    if (typeof this.value === "number") return INT;
    return typeof this.value === "boolean" ? BOOL : TEXT;
  }
}

class Name extends Node {
  constructor(name) {
    super();
    this.name = name;
  }
  infer(checker, scope) {
    const type = scope.lookUp(this.name);
    if (type === null) throw new Mismatch(`unknown name ${this.name}`, this);
    return type.resolve().instantiate(checker, new Map());
  }
}

class Lambda extends Node {
  constructor(parameter, body) {
    super();
    this.parameter = parameter;
    this.body = this.adopt(body);
  }
  infer(checker, scope) {
    const inner = new Scope(scope);
    const parameterType = checker.freshVariable();
    inner.define(this.parameter, parameterType);
    return arrow(parameterType, this.body.check(checker, inner));
  }
}

class Call extends Node {
  constructor(callee, operands) {
    super();
    this.callee = this.adopt(callee);
    this.operands = operands.map((operand) => this.adopt(operand));
  }
  infer(checker, scope) {
    let type = this.callee.check(checker, scope);
    this.operands.forEach((operand) => {
      const result = checker.freshVariable();
      checker.unify(type, arrow(operand.check(checker, scope), result), operand);
      type = result;
    });
    return type;
  }
}

class Branch extends Node {
  constructor(test, whenTrue, whenFalse) {
    super();
    this.test = this.adopt(test);
    this.whenTrue = this.adopt(whenTrue);
    this.whenFalse = this.adopt(whenFalse);
  }
  infer(checker, scope) {
    checker.unify(BOOL, this.test.check(checker, scope), this.test);
    const type = this.whenTrue.check(checker, scope);
    checker.unify(type, this.whenFalse.check(checker, scope), this.whenFalse);
    return type;
  }
}

class Binding extends Node {
  constructor(name, value, body) {
    super();
    this.name = name;
    this.value = this.adopt(value);
    this.body = this.adopt(body);
  }
  infer(checker, scope) {
    const inner = new Scope(scope);
    inner.define(this.name, checker.inferGeneric(this.value, scope));
    return this.body.check(checker, inner);
  }
}

class Definition extends Node {
  constructor(name, value) {
    super();
    this.name = name;
    this.value = this.adopt(value);
  }
  infer(checker, scope) { return checker.inferGeneric(this.value, scope); }
  place() { return `${this.parent.place()}.${this.name}`; }
}

class Module extends Node {
  constructor(name, definitions) {
    super();
    this.name = name;
    this.definitions = definitions.map((definition) => this.adopt(definition));
    this.report = new List([]);
  }
  checkAll(checker, library) {
    const scope = new Scope(library);
    this.definitions.forEach((definition) => {
      try {
        scope.define(definition.name, definition.check(checker, scope));
        this.report.add(`${definition.place()}: ${definition.type.describe()}`);
      } catch (mismatch) {
        if (!(mismatch instanceof Mismatch)) throw mismatch;
        scope.define(definition.name, new TypeVariable(0, GENERIC_LEVEL));
        this.report.add(`error in ${mismatch.node.place()}: ${mismatch.message}`);
      }
    });
  }
  place() { return this.name; }
}

function makeLibrary() {
  const a = new TypeVariable(-1, GENERIC_LEVEL);
  const b = new TypeVariable(-2, GENERIC_LEVEL);
  const library = new Scope(null);
  library.define("add", arrow(INT, arrow(INT, INT)));
  library.define("equal", arrow(a, arrow(a, BOOL)));
  library.define("concat", arrow(TEXT, arrow(TEXT, TEXT)));
  library.define("show", arrow(a, TEXT));
  library.define("empty", listOf(a));
  library.define("prepend", arrow(a, arrow(listOf(a), listOf(a))));
  library.define("length", arrow(listOf(a), INT));
  library.define("map", arrow(arrow(a, b), arrow(listOf(a), listOf(b))));
  library.define("any", arrow(arrow(a, BOOL), arrow(listOf(a), BOOL)));
  library.define("pair", arrow(a, arrow(b, pairOf(a, b))));
  library.define("first", arrow(pairOf(a, b), a));
  return library;
}

class Declared {
  constructor(name, kind) {
    this.name = name;
    this.kind = kind;
  }
}

function call(name, operands) { return new Call(new Name(name), new List(operands)); }

// Invents modules that are well typed but for a rare slip.
class Author {
  constructor(random) {
    this.random = random;
    this.variables = [];
    this.functions = [];
  }
  choose(declarations, kind) {
    const fitting = new List(declarations).filter((declared) => declared.kind === kind);
    return fitting.size() === 0 ? null : fitting.get(this.random.below(fitting.size())).name;
  }
  withVariable(kind, build) {
    const name = `v${this.variables.length}`;
    this.variables.push(new Declared(name, kind));
    const node = build(name);
    this.variables.pop();
    return node;
  }
  lambda(kind, depth) { return this.withVariable("int", (name) => new Lambda(name, this.expression(kind, depth))); }
  leaf(kind) {
    if (this.random.below(400) === 0) return new Constant("slip");
    const name = this.choose(this.variables, kind);
    if (name !== null && this.random.chance(70)) return new Name(name);
    if (kind === "int") return new Constant(this.random.below(100));
    if (kind === "bool") return new Constant(this.random.chance(50));
    return kind === "text" ? new Constant("word") : new Name("empty");
  }
  operation(kind, depth) {
    const simple = this.random.chance(60);
    if (kind === "int") {
      if (simple) return call("add", [this.expression("int", depth), this.expression("int", depth)]);
      return call("length", [this.expression("list", depth)]);
    }
    if (kind === "bool") {
      if (simple) return call("equal", [this.expression("text", depth), this.expression("text", depth)]);
      return call("any", [this.lambda("bool", depth), this.expression("list", depth)]);
    }
    if (kind === "text") {
      if (simple) return call("concat", [this.expression("text", depth), this.expression("text", depth)]);
      return call("show", [this.expression(this.random.pick(KINDS), depth)]);
    }
    if (simple) return call("prepend", [this.expression("int", depth), this.expression("list", depth)]);
    return call("map", [this.lambda("int", depth), this.expression("list", depth)]);
  }
  expression(kind, depth) {
    if (depth === 0) return this.leaf(kind);
    const form = this.random.below(10);
    const other = this.random.pick(KINDS);
    const rest = depth - 1;
    if (form === 0) {
      return new Branch(this.expression("bool", rest), this.expression(kind, rest), this.expression(kind, rest));
    }
    if (form === 1) return call("first", [call("pair", [this.expression(kind, rest), this.expression(other, rest)])]);
    if (form < 4) {
      const value = this.expression(other, rest);
      return this.withVariable(other, (name) => new Binding(name, value, this.expression(kind, rest)));
    }
    const helper = form === 4 ? this.choose(this.functions, kind) : null;
    return helper === null ? this.operation(kind, rest) : call(helper, [this.expression("int", rest)]);
  }
  writeModule(name) {
    const definitions = new List([]);
    this.functions = [];
    for (let i = 0; i < DEFINITIONS_PER_MODULE; i++) {
      const kind = this.random.pick(KINDS);
      definitions.add(new Definition(`f${i}`, this.lambda(kind, EXPRESSION_DEPTH)));
      this.functions.push(new Declared(`f${i}`, kind));
    }
    return new Module(name, definitions);
  }
}

function main(rounds) {
  const random = new Random(5);
  const author = new Author(random);
  const checker = new Checker();
  const library = makeLibrary();
  const project = new Map();
  let errors = 0;
  let checksum = 0;
  const rewrite = (number) => {
    const module = author.writeModule(`module${number}`);
    module.checkAll(checker, library);
    project.set(module.name, module);
    module.report.forEach((line) => {
      if (line.startsWith("error")) errors++;
      checksum = (checksum * 31 + line.length) % 1000003;
    });
  };
  for (let number = 0; number < MODULES; number++) rewrite(number);
  for (let round = 0; round < rounds; round++) {
    for (let i = 0; i < EDITS_PER_ROUND; i++) rewrite(random.below(MODULES));
  }
  console.log(project.get("module0").report.get(0));
  console.log(`unifications ${checker.unifications}`);
  console.log(`errors ${errors}`);
  console.log(`checksum ${checksum}`);
}

main(Number(process.argv[2]));
