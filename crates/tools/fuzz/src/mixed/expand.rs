//! Chooses rules that fit a scope and fills their holes.

use super::rules::{self, Rule};
use super::scope::{MAX_REPEATS, Scope, Variable};
use super::template::{Piece, pieces};
use crate::tree::{HOLE, Node, Sort, Type};
use fastrand::Rng;
use std::collections::HashMap;

const MAX_DEPTH: usize = 5;
const MAX_EXPRESSION_DEPTH: usize = 3;
/// How many rules are drawn before settling for something trivial.
const DRAWS: usize = 100;

#[derive(Clone)]
pub struct Callee {
    pub result: Type,
    /// A template.
    pub call: String,
    /// The most times that a call repeats any statement.
    pub cost: usize,
}

pub struct Expander<'a> {
    pub rng: &'a mut Rng,
    pub callees: Vec<Callee>,
    pub statements_left: usize,
    pub most_repeats: usize,
    types: Vec<Type>,
    rules: Vec<&'static Rule>,
    names: usize,
}

impl<'a> Expander<'a> {
    /// Each program gets only some topics: those meet often, and the rest do not keep the optimizer from its work.
    pub fn new(rng: &'a mut Rng) -> Expander<'a> {
        let mut topics = vec![&rules::CORE];
        topics.extend(rules::TOPICS.into_iter().filter(|_| rng.u8(..5) < 2));
        let types = topics.iter().flat_map(|topic| topic.types).copied().collect();
        let rules = topics.iter().flat_map(|topic| topic.rules).collect();
        Expander { rng, callees: Vec::new(), statements_left: 0, most_repeats: 1, types, rules, names: 0 }
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn uses(&self, ty: Type) -> bool {
        self.types.contains(&ty)
    }

    pub fn may_shift(&self) -> bool {
        self.rules.iter().any(|rule| rule.2.contains("$?shifts"))
    }

    pub fn some_type(&mut self) -> Type {
        self.types[self.rng.usize(..self.types.len())]
    }

    pub fn expand(&mut self, sort: Sort, template: &str, scope: &mut Scope) -> Node {
        let mut node = Node { sort, text: String::new(), children: Vec::new(), op: None };
        let serial = self.fresh("_");
        let name = |letter: &str| format!("{letter}{serial}");
        let mut chosen: HashMap<&str, String> = HashMap::new();
        let mut confined = false;
        for piece in pieces(template) {
            match piece {
                Piece::Text(text) => node.text += text,
                Piece::Name(letter) => node.text += &name(letter),
                Piece::Requirement(word) => confined |= word == "confined",
                Piece::Variable { ty, assigned } => {
                    let pick = || self.variable(ty, assigned, scope).expect("the rule fits its scope");
                    node.text += chosen.entry(ty.name()).or_insert_with(pick);
                }
                Piece::Hole { word: word @ ("break" | "continue"), .. } => {
                    let label = self.rng.choice(&scope.loops).filter(|_| self.rng.bool());
                    node.text += &label.map_or(word.to_owned(), |label| format!("{word} :{label}"));
                }
                Piece::Hole { word, bindings } => {
                    let outer = scope.variables.len();
                    let bind = |&(letter, ty)| Variable { name: name(letter), ty, assignable: false };
                    scope.variables.extend(bindings.iter().map(bind));
                    if word == "fresh" {
                        continue;
                    }
                    let subjects = scope.subjects.len();
                    if matches!(word, "about" | "sweep" | "probe" | "stride") {
                        scope.subjects.extend_from_slice(&scope.variables[outer..]);
                    }
                    node.text.push(HOLE);
                    node.children.push(self.fill(word, &name("l"), confined, scope));
                    scope.subjects.truncate(subjects);
                    // What a function's body declares is in sight of its last statement.
                    if word != "body" {
                        scope.variables.truncate(outer);
                    }
                }
            }
        }
        node
    }

    fn fill(&mut self, word: &str, label: &str, confined: bool, scope: &mut Scope) -> Node {
        let ty = match word {
            "body" => return self.statements(usize::MAX, scope),
            "index" => return self.index(&scope.operand(confined)),
            "again" => {
                let call = self.rng.choice(&scope.recursions).expect("the function is recursive");
                let sort = Sort::Expression(scope.result.expect("a function has a result"));
                return self.expand(sort, call, &mut scope.operand(confined));
            }
            "result" => {
                scope.result.map(|ty| if ty == Type::Generator && scope.allows("yields") { Type::Int } else { ty })
            }
            _ => Type::named(word),
        };
        match ty {
            Some(ty) => self.expression(ty, &mut scope.operand(confined)),
            None => {
                let wanted = self.rng.usize(1..4);
                self.statements(wanted, &mut scope.enter(word, label))
            }
        }
    }

    fn statements(&mut self, wanted: usize, scope: &mut Scope) -> Node {
        self.most_repeats = self.most_repeats.max(scope.repeats);
        let mut statements = Vec::new();
        while statements.is_empty() || (statements.len() < wanted && self.statements_left > 0) {
            self.statements_left = self.statements_left.saturating_sub(1);
            if scope.depth < 2 && self.statements_left > 0 && self.rng.u8(..5) == 0 {
                statements.push(self.local(scope));
                if self.rng.bool() {
                    statements.extend(self.first_uses(scope));
                }
                continue;
            }
            let template = self.statement(scope);
            statements.push(self.expand(Sort::Statement, &template, scope));
            // A second store, load or test of the same kind is what many optimizations look for.
            if !scope.subjects.is_empty() && !template.contains('\n') && self.rng.u8(..3) == 0 {
                statements.push(self.expand(Sort::Statement, &template, scope));
            }
        }
        Node::sequence(statements)
    }

    /// Statements about the variable that has just been declared, while the compiler knows all about its value.
    fn first_uses(&mut self, scope: &Scope) -> Vec<Node> {
        let mut inner = scope.enter("about", "");
        inner.subjects.extend(scope.variables.last().cloned());
        self.statements(2, &mut inner).children
    }

    /// A template.
    fn statement(&mut self, scope: &Scope) -> String {
        let variable = self.rng.choice(&scope.variables).filter(|variable| variable.ty != Type::Generator);
        match (self.rng.u8(..10), variable) {
            (0, _) if !scope.recursions.is_empty() => format!("if $bool {{\n{}\n}}", self.recursion(scope)),
            (2, Some(Variable { name, ty, .. })) => rules::print(name, *ty),
            // A tree built from itself would double on each turn.
            (3, Some(Variable { name, ty, assignable: true })) if *ty != Type::Tree => {
                format!("{name} = ${}", ty.name())
            }
            _ => {
                let subject = scope.subjects.last().filter(|_| self.rng.u8(..5) > 0).map(|subject| subject.ty);
                self.rule(Sort::Statement, subject, scope).unwrap_or_else(|| "print($int)".to_owned())
            }
        }
    }

    /// A template for statements that recurse and then leave the function.
    pub fn recursion(&mut self, scope: &Scope) -> String {
        let result = scope.result.expect("a function has a result");
        let own = rules::recursions(result);
        let is_own = result == Type::Generator || (!own.is_empty() && self.rng.bool());
        let templates = if is_own { own } else { rules::RECURSIONS };
        let fitting: Vec<_> =
            templates.iter().filter(|template| !template.contains('\n') || self.statements_left > 0).collect();
        self.rng.choice(fitting).expect("some recursion takes one line").replace("RESULT", result.name())
    }

    pub fn local(&mut self, scope: &mut Scope) -> Node {
        let (name, ty) = (self.fresh("v"), self.some_type());
        let local = self.expand(Sort::Statement, &format!("local {name} = ${}", ty.name()), scope);
        scope.variables.push(Variable { name, ty, assignable: true });
        local
    }

    /// Mostly within a short array, and sometimes just outside it.
    fn index(&mut self, scope: &Scope) -> Node {
        let is_counted = scope.subjects.iter().any(|subject| subject.ty == Type::Int) && self.rng.u8(..5) > 0;
        let template = self.draw(if is_counted { rules::COUNTED_INDEXES } else { rules::INDEXES }, None, scope);
        self.expand(Sort::Expression(Type::Int), template.as_deref().unwrap_or("0"), &mut scope.clone())
    }

    fn expression(&mut self, ty: Type, scope: &mut Scope) -> Node {
        let sort = Sort::Expression(ty);
        let is_leaf = self.rng.usize(..=MAX_EXPRESSION_DEPTH) < scope.expression_depth + usize::from(ty != Type::Bool);
        let template = match is_leaf {
            true => self.variable(ty, false, scope).filter(|_| self.rng.u8(..5) > 0),
            false => self.call(ty, scope),
        };
        let template = template.or_else(|| match ty {
            Type::Item | Type::Any if self.rng.bool() => Some(format!("${}", self.narrower(ty).name())),
            Type::Int if is_leaf && self.rng.u8(..12) > 0 => Some(self.rng.u8(..10).to_string()),
            _ if is_leaf && ty != Type::Bool => self.rng.choice(rules::literals(ty)).map(|&text| text.to_owned()),
            _ => self.rule(sort, None, scope),
        });
        template.map_or_else(|| ty.simplest(), |template| self.expand(sort, &template, scope))
    }

    /// A type whose values may be stored where `wide` ones are.
    fn narrower(&mut self, wide: Type) -> Type {
        match self.some_type() {
            Type::Generator | Type::Any | Type::Item => Type::Float,
            Type::Ints | Type::Numbers | Type::List | Type::Map | Type::Counts if wide == Type::Item => Type::Str,
            ty => ty,
        }
    }

    fn variable(&mut self, ty: Type, assigned: bool, scope: &Scope) -> Option<String> {
        let fits = |variable: &&Variable| variable.ty == ty && (variable.assignable || !assigned);
        let has_subject = scope.subjects.iter().any(|subject| fits(&subject)) && self.rng.u8(..8) > 0;
        let candidates = if has_subject { &scope.subjects } else { &scope.variables };
        self.rng.choice(candidates.iter().filter(fits).collect::<Vec<_>>()).map(|variable| variable.name.clone())
    }

    fn call(&mut self, ty: Type, scope: &Scope) -> Option<String> {
        let affordable = |callee: &&Callee| callee.result == ty && callee.cost * scope.repeats <= MAX_REPEATS;
        let callee = self.rng.choice(self.callees.iter().filter(affordable).collect::<Vec<_>>())?;
        (scope.allows("calls") && self.rng.bool()).then(|| {
            self.most_repeats = self.most_repeats.max(callee.cost * scope.repeats);
            callee.call.clone()
        })
    }

    fn rule(&mut self, sort: Sort, subject: Option<Type>, scope: &Scope) -> Option<String> {
        if scope.expression_depth > MAX_EXPRESSION_DEPTH + 1 {
            return None;
        }
        let of_sort = self.rules.iter().filter(|rule| rule.0 == sort);
        let weighted: Vec<&str> = of_sort.flat_map(|&&(_, weight, template)| vec![template; weight]).collect();
        self.draw(&weighted, subject, scope)
    }

    /// One of the templates that fits the scope, and has a variable of the subject's type if there is a subject.
    fn draw(&mut self, templates: &[&str], subject: Option<Type>, scope: &Scope) -> Option<String> {
        (0..DRAWS).find_map(|_| {
            let template = self.rng.choice(templates)?;
            let template = self.with_types(template);
            let names = |subject| {
                pieces(&template).iter().any(|piece| matches!(piece, Piece::Variable { ty, .. } if *ty == subject))
            };
            (subject.is_none_or(names) && self.fits(&template, scope)).then_some(template)
        })
    }

    fn with_types(&mut self, template: &str) -> String {
        let is_mixed = self.uses(Type::Numbers) && self.rng.bool();
        let (array, element) = if is_mixed { (Type::Numbers, Type::Number) } else { (Type::Ints, Type::Int) };
        let some = Some(self.some_type()).filter(|&ty| ty != Type::Generator).unwrap_or(Type::Str);
        template.replace("ARRAY", array.name()).replace("ELEMENT", element.name()).replace("SOME", some.name())
    }

    fn fits(&mut self, template: &str, scope: &Scope) -> bool {
        let has_room = self.statements_left > 0 && scope.depth < MAX_DEPTH;
        pieces(template).into_iter().all(|piece| match piece {
            Piece::Text(text) => has_room || !text.contains('\n'),
            Piece::Name(_) => true,
            Piece::Variable { ty, assigned } => self.variable(ty, assigned, scope).is_some(),
            Piece::Requirement("risky") => scope.tried || (scope.result.is_some() && self.rng.u8(..8) == 0),
            Piece::Requirement(word) => scope.allows(word),
            Piece::Hole { word, .. } => {
                let nests = Type::named(word).is_none() && !matches!(word, "index" | "result" | "break" | "continue");
                scope.allows(word) && (has_room || !nests)
            }
        })
    }
}
