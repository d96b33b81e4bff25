//! Builds control-flow programs. Each loop is bounded and calls go only to earlier functions.

use super::{Id, Op};
use crate::tree::{Node, Sort, Type};
use fastrand::Rng;

type Operator = (&'static str, fn(i64, i64) -> i64);

const ARITHMETIC: [Operator; 5] = [
    ("($ + $)", i64::wrapping_add),
    ("($ - $)", i64::wrapping_sub),
    ("($ * $)", i64::wrapping_mul),
    ("($ ^ $)", |a, b| a ^ b),
    ("(($ + $) % 7)", |a, b| a.wrapping_add(b) % 7),
];
const COMPARISONS: [Operator; 4] = [
    ("($ < $)", |a, b| (a < b).into()),
    ("($ >= $)", |a, b| (a >= b).into()),
    ("($ != $)", |a, b| (a != b).into()),
    ("((($ + $) & 3) == 0)", |a, b| (a.wrapping_add(b) & 3 == 0).into()),
];
const MAX_DEPTH: usize = 5;

#[derive(Clone, Default)]
struct Scope {
    readable: Vec<Id>,
    assignable: Vec<Id>,
    loops: Vec<Id>,
    depth: usize,
    in_generator: bool,
    in_handler: bool,
    may_return: bool,
}

impl Scope {
    fn reading(&self, variable: Id) -> Scope {
        Scope { readable: [&self.readable[..], &[variable]].concat(), ..self.clone() }
    }

    fn in_loop(&self, id: Id) -> Scope {
        Scope { loops: [&self.loops[..], &[id]].concat(), ..self.reading(id) }
    }

    fn handler(&self) -> Scope {
        Scope { loops: Vec::new(), in_handler: true, may_return: false, ..self.clone() }
    }

    /// A throw from a released generator's handler is only reported at exit, which the evaluator does not model.
    fn may_throw(&self) -> bool {
        !(self.in_generator && self.in_handler)
    }

    fn may_yield(&self) -> bool {
        self.in_generator && !self.in_handler
    }
}

#[derive(Clone, Copy)]
struct Callee {
    id: Id,
    arity: usize,
    is_generator: bool,
}

struct Builder<'a> {
    rng: &'a mut Rng,
    last_id: Id,
    callees: Vec<Callee>,
    statements_left: usize,
}

pub fn generate(rng: &mut Rng) -> Node {
    let mut builder = Builder { rng, last_id: 0, callees: Vec::new(), statements_left: 0 };
    let mut declarations: Vec<Node> = (0..builder.rng.usize(2..5)).map(|_| builder.function()).collect();
    let calls = builder.callees.clone().into_iter().map(|callee| builder.exercise(callee)).collect();
    declarations.push(node(Sort::Declaration, "function main() {$}", Op::Main, vec![Node::sequence(calls)]));
    Node::sequence(declarations)
}

fn node(sort: Sort, text: impl Into<String>, op: Op, children: Vec<Node>) -> Node {
    Node { sort, text: text.into(), children, op: Some(op) }
}

fn statement(text: impl Into<String>, op: Op, children: Vec<Node>) -> Node {
    node(Sort::Statement, text, op, children)
}

fn integer(text: impl Into<String>, op: Op, children: Vec<Node>) -> Node {
    node(Sort::Expression(Type::Int), text, op, children)
}

fn literal(value: i64) -> Node {
    integer(value.to_string(), Op::Literal(value), Vec::new())
}

fn read(variable: Id) -> Node {
    integer(format!("v{variable}"), Op::Read(variable), Vec::new())
}

fn print(value: Node) -> Node {
    statement("print($)", Op::Print, vec![value])
}

fn only(statement: Node) -> Node {
    Node::sequence(vec![statement])
}

fn range(id: Id, end: Node, body: Node) -> Node {
    statement(format!("for :l{id} v{id} in 0..($ & 3) {{$}}"), Op::Range(id), vec![end, body])
}

fn attempt(body: Node, catch: Option<(Id, Node)>, cleanup: Option<Node>) -> Node {
    let op = Op::Try { catch: catch.as_ref().map(|catch| catch.0), cleanup: cleanup.is_some() };
    let mut attempt = statement("try {$}", op, vec![body]);
    if let Some((id, handler)) = catch {
        attempt.text += &format!(" catch (v{id}) {{$}}");
        attempt.children.push(handler);
    }
    if let Some(handler) = cleanup {
        attempt.text += " cleanup {$}";
        attempt.children.push(handler);
    }
    attempt
}

impl Builder<'_> {
    fn fresh(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    fn function(&mut self) -> Node {
        let (id, is_generator) = (self.fresh(), self.rng.u8(..3) == 0);
        let parameters: Vec<Id> = (0..self.rng.usize(1..4)).map(|_| self.fresh()).collect();
        let (readable, assignable) = (parameters.clone(), parameters.clone());
        let scope = Scope { readable, assignable, in_generator: is_generator, may_return: true, ..Scope::default() };
        self.statements_left = self.rng.usize(8..20);
        let children = vec![self.block(&scope), self.value(&scope, 2)];
        self.callees.push(Callee { id, arity: parameters.len(), is_generator });
        let names: Vec<String> = parameters.iter().map(|id| format!("v{id}")).collect();
        let ending = if is_generator { "yield" } else { "return" };
        let text = format!("function f{id}({}) {{${ending} $\n}}", names.join(", "));
        node(Sort::Declaration, text, Op::Function { id, parameters }, children)
    }

    /// Calls the function from a loop, and prints whatever it gives or throws.
    fn exercise(&mut self, callee: Callee) -> Node {
        let (turn, element, thrown) = (self.fresh(), self.fresh(), self.fresh());
        let scope = Scope::default().reading(turn);
        let body = match callee.is_generator {
            true => self.walk(callee, &scope, element, only(print(read(element)))),
            false => print(self.call(callee, &scope)),
        };
        range(turn, literal(3), only(attempt(only(body), Some((thrown, only(print(read(thrown))))), None)))
    }

    fn block(&mut self, outer: &Scope) -> Node {
        let mut scope = Scope { depth: outer.depth + 1, ..outer.clone() };
        let wanted = if outer.depth == 0 { usize::MAX } else { self.rng.usize(1..4) };
        let mut statements = Vec::new();
        while statements.is_empty() || (statements.len() < wanted && self.statements_left > 0) {
            self.statements_left = self.statements_left.saturating_sub(1);
            let nests = self.statements_left > 0 && scope.depth < MAX_DEPTH && self.rng.u8(..5) < 2;
            statements.push(loop {
                if let Some(statement) = if nests { self.compound(&scope) } else { self.simple(&mut scope) } {
                    break statement;
                }
            });
        }
        Node::sequence(statements)
    }

    fn simple(&mut self, scope: &mut Scope) -> Option<Node> {
        let value = self.value(scope, 2);
        Some(match self.rng.u8(..14) {
            0..3 => print(value),
            3..5 => {
                let id = *self.rng.choice(&scope.assignable)?;
                statement(format!("v{id} = $"), Op::Assign(id), vec![value])
            }
            5 => {
                let id = self.fresh();
                scope.readable.push(id);
                scope.assignable.push(id);
                statement(format!("local v{id} = $"), Op::Assign(id), vec![value])
            }
            6..8 if scope.may_yield() => statement("yield $", Op::Yield, vec![value]),
            8 if scope.may_yield() => {
                let callee = self.callee(scope, true)?;
                let (call, arguments) = self.application(callee, scope);
                statement(format!("yield from {call}"), Op::Delegate(callee.id), arguments)
            }
            9.. => {
                let exit = only(self.exit(scope, value)?);
                statement("if $ {$}", Op::If, vec![self.condition(scope), exit])
            }
            _ => return None,
        })
    }

    fn exit(&mut self, scope: &Scope, value: Node) -> Option<Node> {
        match self.rng.u8(..8) {
            0 => scope.may_return.then(|| statement("return $", Op::Return, vec![value])),
            1 => scope.may_throw().then(|| statement("throw $", Op::Throw, vec![value])),
            _ => {
                let target = Some(*self.rng.choice(&scope.loops)?).filter(|_| self.rng.bool());
                let label = target.map_or(String::new(), |id| format!(" :l{id}"));
                let (word, op) =
                    if self.rng.bool() { ("break", Op::Break(target)) } else { ("continue", Op::Continue(target)) };
                Some(statement(format!("{word}{label}"), op, Vec::new()))
            }
        }
    }

    fn compound(&mut self, scope: &Scope) -> Option<Node> {
        let id = self.fresh();
        Some(match self.rng.u8(..11) {
            0 => statement(
                "if $ {$} else {$}",
                Op::If,
                vec![self.condition(scope), self.block(scope), self.block(scope)],
            ),
            1..3 => range(id, self.value(scope, 1), self.block(&scope.in_loop(id))),
            3..5 => {
                let limit = self.rng.i64(2..5);
                let text = format!("local v{id} = 0\nloop :l{id} (v{id} < {limit} && $) {{\nv{id} += 1$}}");
                let condition = if self.rng.bool() { self.condition(scope) } else { Type::Bool.simplest() };
                statement(text, Op::While(id, limit), vec![condition, self.block(&scope.in_loop(id))])
            }
            5..7 => {
                let (callee, body) = (self.callee(scope, true)?, self.block(&scope.in_loop(id)));
                self.walk(callee, scope, id, body)
            }
            7 => statement("fini {$}", Op::Fini, vec![self.block(&scope.handler())]),
            _ => {
                let body = self.block(scope);
                let catch = self.rng.bool().then(|| (id, self.block(&scope.reading(id))));
                let cleanup = (catch.is_none() || self.rng.bool()).then(|| self.block(&scope.handler()));
                attempt(body, catch, cleanup)
            }
        })
    }

    fn walk(&mut self, callee: Callee, scope: &Scope, id: Id, body: Node) -> Node {
        let (call, mut children) = self.application(callee, scope);
        children.push(body);
        statement(format!("for :l{id} v{id} in {call} {{$}}"), Op::Walk { id, generator: callee.id }, children)
    }

    fn callee(&mut self, scope: &Scope, is_generator: bool) -> Option<Callee> {
        let fitting = self.callees.iter().filter(|callee| callee.is_generator == is_generator && scope.may_throw());
        self.rng.choice(fitting.copied().collect::<Vec<_>>())
    }

    fn application(&mut self, callee: Callee, scope: &Scope) -> (String, Vec<Node>) {
        let text = format!("f{}({})", callee.id, vec!["$"; callee.arity].join(", "));
        (text, (0..callee.arity).map(|_| self.value(scope, 1)).collect())
    }

    fn call(&mut self, callee: Callee, scope: &Scope) -> Node {
        let (text, arguments) = self.application(callee, scope);
        integer(text, Op::Call(callee.id), arguments)
    }

    fn value(&mut self, scope: &Scope, depth: usize) -> Node {
        match self.rng.u8(..10) {
            0..4 if depth > 0 => self.binary(Type::Int, &ARITHMETIC, scope, depth - 1),
            4 if depth > 1 => self.callee(scope, false).map_or(literal(0), |callee| self.call(callee, scope)),
            0..8 => self.rng.choice(&scope.readable).map_or(literal(0), |&id| read(id)),
            _ => literal(self.rng.i64(0..10)),
        }
    }

    fn condition(&mut self, scope: &Scope) -> Node {
        let (text, decisive) = match self.rng.u8(..10) {
            0 => ("($ && $)", false),
            1 => ("($ || $)", true),
            _ => return self.binary(Type::Bool, &COMPARISONS, scope, 1),
        };
        let operands = vec![self.condition(scope), self.condition(scope)];
        node(Sort::Expression(Type::Bool), text, Op::ShortCircuit(decisive), operands)
    }

    fn binary(&mut self, result: Type, operators: &[Operator], scope: &Scope, depth: usize) -> Node {
        let (text, apply) = operators[self.rng.usize(..operators.len())];
        node(
            Sort::Expression(result),
            text,
            Op::Binary(apply),
            vec![self.value(scope, depth), self.value(scope, depth)],
        )
    }
}
