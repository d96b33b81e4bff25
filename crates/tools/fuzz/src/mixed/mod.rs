//! Programs that mix the whole language, expanded from the templates in `rules`.
//!
//! | In a template | Stands for |
//! |---|---|
//! | `$a` to `$z` | a fresh name, the same throughout the template |
//! | `$int`, `$str`, ... | an expression of that type; `$index` is a small integer |
//! | `$=int`, `$&int` | an assignable variable, any variable; the same throughout the template |
//! | `$do`, `$loop`, `$handler`, ... | statements, in the scope that `Scope::enter` gives for that word |
//! | `$do<a:int,b:str>` | the same, or an expression, that also sees these names |
//! | `$about<a:obj>`, `$sweep<i:int,a:ints>` | as `$do` and `$loop`, but mostly working on these names |
//! | `$probe<..>`, `$stride<..>` | as `$sweep`, under a `catch`; in a loop that has no label and steps at its end |
//! | `$fresh<a:int>` | nothing, but the statements after the template see the name |
//! | `$break`, `$continue`, `$result` | a jump to some enclosing loop; a value that the function may return |
//! | `$again` | a recursive call |
//! | `SOME`; `ARRAY`, `ELEMENT`; `RESULT` | the name of some type; of an array of numbers and its elements; of the result |
//! | `$?calls`, `$?waits`, ... | nothing, but the rule is used only where `Scope::allows` it |
//! | `$?risky`, `$?confined` | the rule may well throw; the expressions after this neither call nor suspend |

mod expand;
mod library;
mod rules;
mod scope;
mod template;

use crate::tree::{Node, Sort, Type};
use expand::{Callee, Expander};
use fastrand::Rng;
use scope::{Scope, Variable};

/// How often `main` calls each function.
const TURNS: usize = 4;

/// A local that nothing reads again, and ways for its block never to be left.
const WATCHED_LOCAL: &str = "local $v = new Slot(), $w = weak $v\n$do print($w == null)\n";
const ENDINGS: [&str; 4] = [
    "exit(0)",
    "panic(\"stopped\")",
    "if $bool { exit(1) } else { panic($w == null) }",
    "loop {\nprint($w == null)\nexit(0)\n}",
];

pub fn generate(rng: &mut Rng) -> Node {
    let mut expander = Expander::new(rng);
    let mut declarations: Vec<Node> = (0..expander.rng.usize(2..5)).flat_map(|_| functions(&mut expander)).collect();
    declarations.push(main(&mut expander));
    // An entry uses only later ones, so one pass finds all that are needed.
    for (mentions, template) in library::DECLARATIONS {
        let source = Node::sequence(declarations.clone()).source();
        if mentions.iter().any(|mention| source.contains(mention)) {
            expander.statements_left = 2;
            declarations.insert(0, expander.expand(Sort::Declaration, template, &mut Scope::method()));
        }
    }
    Node::sequence(declarations)
}

/// One function, or two with one signature that call each other.
fn functions(expander: &mut Expander) -> Vec<Node> {
    let result = match expander.uses(Type::Generator) && expander.rng.bool() {
        true => Type::Generator,
        false => expander.some_type(),
    };
    let mut scope = Scope::function(result);
    scope.shifts = expander.may_shift() && expander.rng.bool();
    let (parameters, arguments) = signature(expander, &mut scope);
    let name = expander.fresh("f");
    expander.most_repeats = scope.repeats;
    let (declarations, call) = if expander.rng.u8(..3) == 0 {
        recursive(expander, name, &parameters, &arguments, scope)
    } else {
        let ending = if result == Type::Generator { "yield $int" } else { "return $result" };
        let template = format!("function {name}({parameters}) {{$body {ending}\n}}");
        expander.statements_left = expander.rng.usize(5..11);
        (vec![expander.expand(Sort::Declaration, &template, &mut scope)], format!("{name}({arguments})"))
    };
    expander.callees.push(Callee { result, call, cost: expander.most_repeats });
    declarations
}

/// Declares some parameters, and gives their text and a template for the arguments.
fn signature(expander: &mut Expander, scope: &mut Scope) -> (String, String) {
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    for _ in 0..expander.rng.usize(1..4) {
        // A parameter of the result's type can be an accumulator.
        let accumulator = scope.result.filter(|_| expander.rng.u8(..3) == 0);
        let (name, ty) = (expander.fresh("p"), accumulator.unwrap_or_else(|| expander.some_type()));
        let annotated = ty == Type::Int && expander.rng.u8(..8) == 0;
        parameters.push(format!("{name}{}", if annotated { ": IntegerBox" } else { "" }));
        arguments.push(format!("${}", ty.name()));
        scope.variables.push(Variable { name, ty, assignable: true });
    }
    (parameters.join(", "), arguments.join(", "))
}

/// The functions of a recursion, which a first parameter counts down, and a template for calling into it.
fn recursive(
    expander: &mut Expander,
    name: String,
    parameters: &str,
    arguments: &str,
    mut scope: Scope,
) -> (Vec<Node>, String) {
    // One without a body is small enough to be inlined, and cheap enough to go deep.
    let has_body = expander.rng.bool();
    let (body, deepest, repeats) = if has_body { ("$body ", 3, TURNS) } else { ("\n", 7, TURNS * TURNS) };
    let call = format!("{name}($int & {deepest}, {arguments})");
    let mut names = vec![name];
    if expander.rng.u8(..3) == 0 {
        names.push(expander.fresh("f"));
    }
    let depth = expander.fresh("d");
    let calls = |name| [1, 1, 2].map(|step| format!("{name}({depth} - {step}, {arguments})"));
    scope.recursions = names.iter().flat_map(calls).collect();
    scope.variables.push(Variable { name: depth.clone(), ty: Type::Int, assignable: false });
    scope.repeats *= repeats;
    expander.most_repeats = scope.repeats;
    let declare = |name| {
        expander.statements_left = if has_body { expander.rng.usize(2..8) } else { 0 };
        let ending = expander.recursion(&scope);
        let template = format!(
            "function {name}({depth}, {parameters}) {{\nif {depth} <= 0 {{ return $result }}{body}{ending}\n}}"
        );
        expander.expand(Sort::Declaration, &template, &mut scope.clone())
    };
    (names.iter().map(declare).collect(), call)
}

/// Calls each function from a loop, which makes it hot, and under a `catch`, which lets the program go on.
fn main(expander: &mut Expander) -> Node {
    let callees = std::mem::take(&mut expander.callees);
    let mut scope = Scope::main();
    expander.statements_left = 0;
    let mut statements: Vec<Node> = (0..3).map(|_| expander.local(&mut scope)).collect();
    let shared = scope.variables.clone();
    for Callee { result, call, .. } in callees {
        let mut shown = rules::print(&call, result);
        if expander.may_shift() {
            shown = format!("print(reset {{ {shown}  0 }})");
        }
        let turn = expander.fresh("i");
        let mut inner = scope.clone();
        inner.variables.push(Variable { name: turn.clone(), ty: Type::Int, assignable: false });
        let template = format!("for {turn} in 0..{TURNS} {{\ntry {{ {shown} }} catch ($e) {{ report($e) }}\n}}");
        statements.push(expander.expand(Sort::Statement, &template, &mut inner));
    }
    for Variable { name, ty, .. } in shared.into_iter().filter(|variable| variable.ty != Type::Generator) {
        statements.push(expander.expand(Sort::Statement, &rules::print(&name, ty), &mut scope));
    }
    if expander.rng.u8(..8) == 0 {
        let ending = ENDINGS[expander.rng.usize(..ENDINGS.len())];
        statements.push(expander.expand(Sort::Statement, &format!("{WATCHED_LOCAL}{ending}"), &mut scope));
    }
    let children = vec![Node::sequence(statements)];
    Node { sort: Sort::Declaration, text: "function main() {$}".to_owned(), children, op: None }
}
