//! Programs that mix the whole language, expanded from the templates in `rules`.
//!
//! | In a template | Stands for |
//! |---|---|
//! | `$a` to `$z` | a fresh name, the same throughout the template |
//! | `$int`, `$str`, ... | an expression of that type; `$index` is a small integer |
//! | `$=int`, `$&int` | an assignable variable, any variable; the same throughout the template |
//! | `$do`, `$loop`, `$handler`, ... | statements, in the scope that `Scope::enter` gives for that word |
//! | `$do<a:int,b:str>` | the same, or an expression, that also sees these names |
//! | `$fresh<a:int>` | nothing, but the statements after the template see the name |
//! | `$break`, `$continue`, `$result` | a jump to some enclosing loop; a value that the function may return |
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

pub fn generate(rng: &mut Rng) -> Node {
    let mut expander = Expander::new(rng);
    let mut declarations: Vec<Node> = (0..expander.rng.usize(2..5)).map(|_| function(&mut expander)).collect();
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

fn function(expander: &mut Expander) -> Node {
    let name = expander.fresh("f");
    let result = match expander.uses(Type::Generator) && expander.rng.bool() {
        true => Type::Generator,
        false => expander.some_type(),
    };
    let mut scope = Scope::function(result);
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    for _ in 0..expander.rng.usize(1..4) {
        let (name, ty) = (expander.fresh("p"), expander.some_type());
        let annotated = ty == Type::Int && expander.rng.u8(..8) == 0;
        parameters.push(format!("{name}{}", if annotated { ": IntegerBox" } else { "" }));
        arguments.push(format!("${}", ty.name()));
        scope.variables.push(Variable { name, ty, assignable: true });
    }
    let (parameters, arguments, ty) = (parameters.join(", "), arguments.join(", "), result.name());
    let (template, call) = if expander.rng.u8(..5) == 0 {
        scope.repeats = TURNS;
        let again = format!("{name}($d - 1, {arguments})");
        let ending = match result {
            Type::Generator => format!("yield $int\nyield from {again}"),
            _ if expander.rng.bool() => format!("return {again}"),
            _ => format!("local $r = {again}$do<r:{ty}>return $result<r:{ty}>"),
        };
        let body = format!("if $d <= 0 {{ return $result }}$body {ending}");
        (format!("function {name}($d, {parameters}) {{\n{body}\n}}"), format!("{name}($int & 3, {arguments})"))
    } else {
        let ending = if result == Type::Generator { "yield $int" } else { "return $result" };
        (format!("function {name}({parameters}) {{$body {ending}\n}}"), format!("{name}({arguments})"))
    };
    expander.statements_left = expander.rng.usize(5..11);
    expander.most_repeats = scope.repeats;
    let declaration = expander.expand(Sort::Declaration, &template, &mut scope);
    expander.callees.push(Callee { result, call, cost: expander.most_repeats });
    declaration
}

/// Calls each function from a loop, which makes it hot, and under a `catch`, which lets the program go on.
fn main(expander: &mut Expander) -> Node {
    let callees = std::mem::take(&mut expander.callees);
    let mut scope = Scope::main();
    expander.statements_left = 0;
    let mut statements: Vec<Node> = (0..3).map(|_| expander.local(&mut scope)).collect();
    let shared = scope.variables.clone();
    for Callee { result, call, .. } in callees {
        let shown = match result {
            Type::Generator => format!("for $x in {call} {{ print($x) }}"),
            _ => format!("print({call})"),
        };
        let turn = expander.fresh("i");
        let mut inner = scope.clone();
        inner.variables.push(Variable { name: turn.clone(), ty: Type::Int, assignable: false });
        let template = format!("for {turn} in 0..{TURNS} {{\ntry {{ {shown} }} catch ($e) {{ report($e) }}\n}}");
        statements.push(expander.expand(Sort::Statement, &template, &mut inner));
    }
    for Variable { name, .. } in shared {
        statements.push(expander.expand(Sort::Statement, &format!("print({name})"), &mut scope));
    }
    let children = vec![Node::sequence(statements)];
    Node { sort: Sort::Declaration, text: "function main() {$}".to_owned(), children, op: None }
}
