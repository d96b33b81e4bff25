// Parses a small Lisp and walks its syntax tree. The argument is the number of runs.
"use strict";

class Parser {
  constructor(source) {
    this.tokens = source.replaceAll("(", " ( ").replaceAll(")", " ) ").split(" ").filter((token) => token !== "");
    this.at = 0;
  }
  take() { return this.tokens[this.at++]; }
  expression() {
    const token = this.take();
    if (/^\d+$/.test(token)) return { kind: "number", value: parseInt(token, 10) };
    if (token !== "(") return { kind: "name", name: token };
    const head = this.take(), parts = [];
    while (this.tokens[this.at] !== ")") parts.push(this.expression());
    this.take();
    if (head === "if") return { kind: "if", test: parts[0], yes: parts[1], no: parts[2] };
    if ("+-<%".includes(head)) return { kind: "binary", operator: head, left: parts[0], right: parts[1] };
    return { kind: "call", name: head, args: parts };
  }
}

function parse(source) { return new Parser(source).expression(); }

class Interpreter {
  functions = new Map();
  define(name, parameters, source) { this.functions.set(name, { parameters, body: parse(source) }); }
  evaluate(node, scope) {
    switch (node.kind) {
      case "number": return node.value;
      case "name": return scope.get(node.name);
      case "binary": return this.apply(node.operator, this.evaluate(node.left, scope), this.evaluate(node.right, scope));
      case "if": return this.evaluate(this.evaluate(node.test, scope) ? node.yes : node.no, scope);
      default: return this.call(this.functions.get(node.name), node.args, scope);
    }
  }
  apply(operator, a, b) {
    switch (operator) {
      case "+": return a + b;
      case "-": return a - b;
      case "%": return a % b;
      default: return a < b;
    }
  }
  call(callee, args, scope) {
    const inner = new Map();
    for (let i = 0; i < args.length; i++) inner.set(callee.parameters[i], this.evaluate(args[i], scope));
    return this.evaluate(callee.body, inner);
  }
}

function main(runs) {
  const interpreter = new Interpreter();
  interpreter.define("fib", ["n"], "(if (< n 2) n (+ (fib (- n 1)) (fib (- n 2))))");
  interpreter.define("gcd", ["a", "b"], "(if (< b 1) a (gcd b (% a b)))");
  interpreter.define("sum", ["n", "k"], "(if (< n 1) 0 (+ (gcd n k) (sum (- n 1) k)))");
  let total = 0;
  for (let run = 0; run < runs; run++) {
    total += interpreter.evaluate(parse(`(+ (fib ${15 + run % 4}) (sum 500 ${360 + run}))`), new Map());
  }
  console.log(`total ${total}`);
}

main(Number(process.argv[2]));
