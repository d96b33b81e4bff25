//! Walks a control-flow program's tree. A `yield` runs the body of the `for` that waits for it, so nothing suspends.

use super::{Id, Op};
use crate::program::Outcome;
use crate::tree::{Node, Sort};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;

const MAX_STEPS: usize = 50_000;

#[derive(Clone, Copy)]
enum Exit {
    Break(Option<Id>),
    Continue(Option<Id>),
    Return(i64),
    Throw(i64),
    Cancel,
}

/// Statements give 0.
type Flow = Result<i64, Exit>;

struct Frame<'a> {
    variables: RefCell<HashMap<Id, i64>>,
    /// Takes what a generator yields, and tells it whether to go on.
    consumer: Option<&'a dyn Fn(i64) -> Flow>,
}

impl Frame<'_> {
    fn set(&self, variable: Id, value: i64) -> i64 {
        self.variables.borrow_mut().insert(variable, value);
        0
    }
}

struct Evaluator<'a> {
    declarations: &'a [Node],
    stdout: RefCell<String>,
    steps: Cell<usize>,
}

/// `None` if the program runs too long, or if shrinking has taken away something that it needs.
pub fn evaluate(program: &Node) -> Option<Outcome> {
    let main = program.children.iter().find(|declaration| matches!(declaration.op, Some(Op::Main)))?;
    let evaluator = Evaluator { declarations: &program.children, stdout: RefCell::default(), steps: Cell::new(0) };
    let result = evaluator.run(body_of(main), &Frame { variables: RefCell::default(), consumer: None });
    let outcome = Outcome { stdout: evaluator.stdout.take(), exit_code: result.is_err().into() };
    (evaluator.steps.get() < MAX_STEPS).then_some(outcome)
}

/// Of `main` or of a `fini`.
fn body_of(node: &Node) -> &Node {
    node.children.first().expect("shrinking empties a body, but leaves it there")
}

/// Whether loop `id` takes another turn after one that ended like this.
fn goes_on(id: Id, turn: Flow) -> Result<bool, Exit> {
    match turn {
        Ok(_) => Ok(true),
        Err(Exit::Continue(target)) if target.is_none_or(|target| target == id) => Ok(true),
        Err(Exit::Break(target)) if target.is_none_or(|target| target == id) => Ok(false),
        Err(exit) => Err(exit),
    }
}

impl Evaluator<'_> {
    fn give_up(&self) -> Exit {
        self.steps.set(MAX_STEPS);
        Exit::Cancel
    }

    fn run(&self, node: &Node, frame: &Frame) -> Flow {
        if self.steps.replace(self.steps.get() + 1) >= MAX_STEPS {
            return Err(self.give_up());
        }
        if node.sort == Sort::Sequence {
            return self.sequence(&node.children, frame);
        }
        let child = |index: usize| node.children.get(index).map_or(Ok(0), |child| self.run(child, frame));
        match *node.op.as_ref().expect("every node of a control-flow program has a meaning") {
            Op::Literal(value) => Ok(value),
            Op::Read(id) => frame.variables.borrow().get(&id).copied().ok_or_else(|| self.give_up()),
            Op::Binary(apply) => Ok(apply(child(0)?, child(1)?)),
            Op::ShortCircuit(decisive) if (child(0)? != 0) == decisive => Ok(decisive.into()),
            Op::ShortCircuit(_) => child(1),
            Op::Call(function) => self.call(function, &node.children, frame, None),
            Op::If => child(if child(0)? != 0 { 1 } else { 2 }),
            Op::Assign(id) => Ok(frame.set(id, child(0)?)),
            Op::Print => {
                let line = format!("{}\n", child(0)?);
                self.stdout.borrow_mut().push_str(&line);
                Ok(0)
            }
            Op::Return => Err(Exit::Return(child(0)?)),
            Op::Throw => Err(Exit::Throw(child(0)?)),
            Op::Yield => frame.consumer.ok_or_else(|| self.give_up())?(child(0)?),
            Op::Delegate(generator) => self.call(generator, &node.children, frame, frame.consumer),
            Op::Break(target) => Err(Exit::Break(target)),
            Op::Continue(target) => Err(Exit::Continue(target)),
            Op::While(id, limit) => {
                for turn in 1..=limit {
                    frame.set(id, turn);
                    if child(0)? == 0 || !goes_on(id, child(1))? {
                        break;
                    }
                }
                Ok(0)
            }
            Op::Range(id) => {
                for turn in 0..child(0)? & 3 {
                    frame.set(id, turn);
                    if !goes_on(id, child(1))? {
                        break;
                    }
                }
                Ok(0)
            }
            Op::Walk { id, generator } => self.walk(id, generator, &node.children, frame),
            Op::Try { catch, cleanup } => {
                let mut result = child(0);
                if let (Err(Exit::Throw(thrown)), Some(id)) = (result, catch) {
                    frame.set(id, thrown);
                    result = child(1);
                }
                if cleanup {
                    child(node.children.len() - 1)?;
                }
                result
            }
            Op::Fini | Op::Function { .. } | Op::Main => unreachable!("run by what contains it"),
        }
    }

    fn sequence(&self, statements: &[Node], frame: &Frame) -> Flow {
        for (at, statement) in statements.iter().enumerate() {
            if let Some(Op::Fini) = statement.op {
                let rest = self.sequence(&statements[at + 1..], frame);
                return self.run(body_of(statement), frame).and(rest);
            }
            self.run(statement, frame)?;
        }
        Ok(0)
    }

    fn walk(&self, id: Id, generator: Id, children: &[Node], frame: &Frame) -> Flow {
        let (body, arguments) = children.split_last().expect("a loop has a body");
        let early_end = Cell::new(None);
        let consumer = |element| {
            frame.set(id, element);
            match goes_on(id, self.run(body, frame)) {
                Ok(true) => Ok(0),
                end => {
                    early_end.set(Some(end.map(|_| 0)));
                    Err(Exit::Cancel)
                }
            }
        };
        let result = self.call(generator, arguments, frame, Some(&consumer));
        early_end.get().unwrap_or(result)
    }

    fn call(&self, function: Id, arguments: &[Node], caller: &Frame, consumer: Option<&dyn Fn(i64) -> Flow>) -> Flow {
        let found = self.declarations.iter().find_map(|declaration| match &declaration.op {
            Some(Op::Function { id, parameters }) if *id == function => Some((parameters, &declaration.children)),
            _ => None,
        });
        let (parameters, parts) = found.ok_or_else(|| self.give_up())?;
        let [body, last_value] = &parts[..] else { unreachable!("a function is a body and a value") };
        let frame = Frame { variables: RefCell::default(), consumer };
        for (&parameter, argument) in parameters.iter().zip(arguments) {
            frame.set(parameter, self.run(argument, caller)?);
        }
        // The last value is in the body's block, so it is computed before the body's `fini` handlers run.
        let op = Some(if consumer.is_some() { Op::Yield } else { Op::Return });
        let last = Node { sort: Sort::Statement, text: String::new(), children: vec![last_value.clone()], op };
        match self.sequence(&[&body.children[..], &[last]].concat(), &frame) {
            Err(Exit::Return(value)) => Ok(value),
            result => result,
        }
    }
}
