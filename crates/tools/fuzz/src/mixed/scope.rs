//! What a place in a program can see, and what the language lets it do.

use crate::tree::Type;

/// The most times that one call of a function may run a statement, roughly.
pub const MAX_REPEATS: usize = 250;
/// What a loop is taken to multiply that by.
const LOOP_TURNS: usize = 6;

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub assignable: bool,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    /// The variables that the code here mostly works on. Its statements are mostly about the last.
    pub subjects: Vec<Variable>,
    /// Templates for the calls by which the function may recurse from here.
    pub recursions: Vec<String>,
    /// The labels of the loops that can be left from here.
    pub loops: Vec<String>,
    /// What `return` gives, where it is allowed.
    pub result: Option<Type>,
    pub repeats: usize,
    /// How many templates lie around this place, counting from the function and from the statement.
    pub depth: usize,
    pub expression_depth: usize,
    /// Whether a `catch` is near, so that an error costs little of the program.
    pub tried: bool,
    in_loop: bool,
    yields: bool,
    waits: bool,
    pub shifts: bool,
    /// Closures and methods call nothing that is generated, so they cannot recurse.
    calls: bool,
}

impl Scope {
    pub fn function(result: Type) -> Scope {
        let yields = result == Type::Generator;
        // A generator's elements multiply the cost of the loop that walks it.
        let repeats = if yields { LOOP_TURNS } else { 1 };
        Scope { result: Some(result), repeats, yields, waits: true, calls: true, ..Scope::default() }
    }

    pub fn main() -> Scope {
        Scope { repeats: MAX_REPEATS, expression_depth: 1, ..Scope::default() }
    }

    pub fn method() -> Scope {
        let me = Variable { name: "me".to_owned(), ty: Type::Object, assignable: false };
        Scope { variables: vec![me], ..Scope::main() }
    }

    pub fn allows(&self, requirement: &str) -> bool {
        match requirement {
            "calls" => self.calls,
            "yields" => self.yields,
            "waits" => self.waits,
            "shifts" => self.shifts,
            "propagates" => matches!(self.result, Some(Type::Option | Type::Any)),
            "returns" | "result" => self.result.is_some(),
            "break" | "continue" => !self.loops.is_empty(),
            "loop" | "sweep" | "probe" | "stride" | "twice" => self.repeats * LOOP_TURNS <= MAX_REPEATS,
            _ => true,
        }
    }

    /// The scope of the statements that `word` stands for. `label` is that of the template's loop.
    pub fn enter(&self, word: &str, label: &str) -> Scope {
        let mut inner = Scope { depth: self.depth + 1, ..self.clone() };
        match word {
            "do" | "about" => {}
            "tried" => inner.tried = true,
            "scoped" => {
                // A generator recurses by yielding.
                if std::mem::take(&mut inner.yields) {
                    inner.recursions.clear();
                }
            }
            "sealed" => inner.seal(),
            "loop" | "sweep" | "probe" => {
                inner.repeat();
                inner.loops.push(label.to_owned());
                inner.tried |= word == "probe";
            }
            // A `continue` would skip the step that follows.
            "stride" => {
                inner.repeat();
                inner.loops.clear();
            }
            "handler" => {
                inner.detach();
                inner.waits = false;
            }
            "delimited" => {
                inner.seal();
                inner.shifts = true;
            }
            "twice" => {
                inner.detach();
                inner.repeats *= LOOP_TURNS;
            }
            "task" => inner.capture(),
            "closure" => {
                inner.capture();
                (inner.calls, inner.waits, inner.repeats) = (false, false, MAX_REPEATS / LOOP_TURNS);
            }
            _ => panic!("a template has the unknown hole `{word}`"),
        }
        inner
    }

    /// The scope of an expression. One that is `confined` lies in a closure, handler or delimiter of its template.
    pub fn operand(&self, confined: bool) -> Scope {
        let mut inner = if confined { self.enter("closure", "") } else { self.clone() };
        inner.seal();
        inner.expression_depth += 1;
        inner
    }

    /// A recursive call that throws can be made again on each turn, so only an outermost loop may hold one.
    fn repeat(&mut self) {
        if std::mem::replace(&mut self.in_loop, true) {
            self.recursions.clear();
        }
        self.repeats *= LOOP_TURNS;
    }

    fn seal(&mut self) {
        (self.result, self.yields) = (None, false);
        self.loops.clear();
        self.recursions.clear();
    }

    fn detach(&mut self) {
        self.seal();
        self.shifts = false;
    }

    /// A captured generator could end up in a cycle, and its handlers would then run whenever that is collected.
    fn capture(&mut self) {
        self.detach();
        self.variables.retain(|variable| variable.ty != Type::Generator);
        self.subjects.retain(|variable| variable.ty != Type::Generator);
        self.result = Some(Type::Int);
    }
}
