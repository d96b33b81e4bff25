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
const DRAWS: usize = 30;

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
                    node.text.push(HOLE);
                    node.children.push(self.fill(word, &name("l"), confined, scope));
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
            statements.push(self.statement(scope));
        }
        Node::sequence(statements)
    }

    fn statement(&mut self, scope: &mut Scope) -> Node {
        let variable = self.rng.choice(&scope.variables).filter(|variable| variable.ty != Type::Generator);
        let template = match (self.rng.u8(..10), variable) {
            (0..2, _) if scope.depth < 2 && self.statements_left > 0 => return self.local(scope),
            (2, Some(Variable { name, .. })) => format!("print({name})"),
            // A tree built from itself would double on each turn.
            (3, Some(Variable { name, ty, assignable: true })) if *ty != Type::Tree => {
                format!("{name} = ${}", ty.name())
            }
            _ => self.rule(Sort::Statement, scope).unwrap_or("print($int)").to_owned(),
        };
        self.expand(Sort::Statement, &template, scope)
    }

    pub fn local(&mut self, scope: &mut Scope) -> Node {
        let (name, ty) = (self.fresh("v"), self.some_type());
        let local = self.expand(Sort::Statement, &format!("local {name} = ${}", ty.name()), scope);
        scope.variables.push(Variable { name, ty, assignable: true });
        local
    }

    /// Mostly within a short array, and sometimes just outside it.
    fn index(&mut self, scope: &Scope) -> Node {
        let template = ["0", "1", "$int", "($int & 3)", "($int % 5)"][self.rng.usize(..5)];
        self.expand(Sort::Expression(Type::Int), template, &mut scope.clone())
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
            _ => self.rule(sort, scope).map(str::to_owned),
        });
        template.map_or_else(|| ty.simplest(), |template| self.expand(sort, &template, scope))
    }

    /// A type whose values may be stored where `wide` ones are.
    fn narrower(&mut self, wide: Type) -> Type {
        match self.some_type() {
            Type::Generator | Type::Any | Type::Item => Type::Float,
            Type::Ints | Type::List | Type::Map if wide == Type::Item => Type::Str,
            ty => ty,
        }
    }

    fn variable(&mut self, ty: Type, assigned: bool, scope: &Scope) -> Option<String> {
        let fitting = scope.variables.iter().filter(|variable| variable.ty == ty && (variable.assignable || !assigned));
        self.rng.choice(fitting.collect::<Vec<_>>()).map(|variable| variable.name.clone())
    }

    fn call(&mut self, ty: Type, scope: &Scope) -> Option<String> {
        let affordable = |callee: &&Callee| callee.result == ty && callee.cost * scope.repeats <= MAX_REPEATS;
        let callee = self.rng.choice(self.callees.iter().filter(affordable).collect::<Vec<_>>())?;
        (scope.allows("calls") && self.rng.bool()).then(|| {
            self.most_repeats = self.most_repeats.max(callee.cost * scope.repeats);
            callee.call.clone()
        })
    }

    fn rule(&mut self, sort: Sort, scope: &Scope) -> Option<&'static str> {
        if scope.expression_depth > MAX_EXPRESSION_DEPTH + 1 {
            return None;
        }
        let of_sort = self.rules.iter().filter(|rule| rule.0 == sort);
        let weighted: Vec<&str> = of_sort.flat_map(|&&(_, weight, template)| vec![template; weight]).collect();
        (0..DRAWS).find_map(|_| self.rng.choice(&weighted).copied().filter(|template| self.fits(template, scope)))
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
