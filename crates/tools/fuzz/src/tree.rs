//! The tree that both families of programs are made of, and its text.

use crate::control::Op;

/// Marks the place of the next child in a node's text.
pub const HOLE: char = '$';

/// The types are layered (`Any` holds containers, which hold `Item`s, which hold only integers and strings, or print
/// none of what they hold), so that no value's text can double on each turn of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Int,
    Float,
    /// An integer or a float.
    Number,
    Bool,
    Str,
    Ints,
    Numbers,
    List,
    Map,
    /// A map of integers.
    Counts,
    Key,
    Object,
    Pair,
    Record,
    Tree,
    Option,
    Closure,
    Generator,
    Item,
    Any,
}

/// Each type, its name in templates, and its simplest value.
pub const TYPES: [(Type, &str, &str); 20] = [
    (Type::Int, "int", "1"),
    (Type::Float, "float", "1.5"),
    (Type::Number, "num", "1"),
    (Type::Bool, "bool", "true"),
    (Type::Str, "str", "\"a\""),
    (Type::Ints, "ints", "[1, 2]"),
    (Type::Numbers, "nums", "[1, 2.5]"),
    (Type::List, "list", "[1, \"a\"]"),
    (Type::Map, "map", "%{\"a\" => 1}"),
    (Type::Counts, "counts", "%{\"a\" => 1}"),
    (Type::Key, "key", "\"a\""),
    (Type::Object, "obj", "new Base(1)"),
    (Type::Pair, "pair", "(1, \"a\")"),
    (Type::Record, "rec", "({ x: 1, y: \"a\" })"),
    (Type::Tree, "tree", "Tree::Leaf()"),
    (Type::Option, "opt", "Some(1)"),
    (Type::Closure, "fn", "(fn(x) { x + 1 })"),
    (Type::Generator, "gen", "upto(3)"),
    (Type::Item, "item", "1"),
    (Type::Any, "any", "1"),
];

impl Type {
    pub fn named(name: &str) -> Option<Type> {
        TYPES.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    pub fn name(self) -> &'static str {
        TYPES[self as usize].1
    }

    pub fn simplest(self) -> Node {
        let op = matches!(self, Type::Int | Type::Bool).then_some(Op::Literal(1));
        Node { sort: Sort::Expression(self), text: TYPES[self as usize].2.to_owned(), children: Vec::new(), op }
    }
}

/// Nodes of one sort can stand in for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// Statements or declarations, without braces.
    Sequence,
    Declaration,
    Statement,
    Expression(Type),
}

/// Whatever bounds a loop or a recursion is part of `text`, so no edit of the tree can remove it.
#[derive(Clone, Debug)]
pub struct Node {
    pub sort: Sort,
    pub text: String,
    pub children: Vec<Node>,
    /// What the node means to the evaluator of control-flow programs.
    pub op: Option<Op>,
}

impl Node {
    pub fn sequence(children: Vec<Node>) -> Node {
        Node { sort: Sort::Sequence, text: String::new(), children, op: None }
    }

    /// The indented source text.
    pub fn source(&self) -> String {
        let mut flat = String::new();
        self.write(&mut flat);
        let mut source = String::new();
        let mut depth = 0;
        for line in flat.lines().map(str::trim).filter(|line| !line.is_empty()) {
            source += &"  ".repeat(depth - usize::from(line.starts_with('}')));
            source += line;
            source.push('\n');
            depth = depth + line.matches('{').count() - line.matches('}').count();
        }
        source
    }

    fn write(&self, out: &mut String) {
        if self.sort == Sort::Sequence {
            out.push('\n');
            for child in &self.children {
                child.write(out);
                out.push('\n');
            }
            return;
        }
        let mut children = self.children.iter();
        for piece in self.text.split(HOLE) {
            out.push_str(piece);
            if let Some(child) = children.next() {
                child.write(out);
            }
        }
    }
}
