//! What certainly cannot cross between worlds.

use super::flow::Walk;
use super::problem::Problem;
use super::unanimous;
use super::values::Values;
use meguru_abi::class::{CHANNEL, WORLD};
use meguru_base::Span;
use meguru_cir::ir::{Member, Node, Op};
use meguru_cir::program::FuncId;
use meguru_cir::types::{Atom, Key, Shape, Test, Type};
use rustc_hash::FxHashMap;

/// The way from a value to a part that cannot cross, and that part's type.
type Culprit = (String, Type);

struct Search<'v, 'p> {
    values: &'v Values<'p>,
    /// Values share their parts, so each type is looked into once.
    seen: FxHashMap<Type, Option<Culprit>>,
}

impl Search<'_, '_> {
    /// Finds one only if every value of the type has one.
    fn in_type(&mut self, ty: Type) -> Option<Culprit> {
        if let Some(found) = self.seen.get(&ty) {
            return found.clone();
        }
        let atoms = self.values.listed(ty).filter(|_| !ty.may_be(Type::NULL))?;
        let found = unanimous(atoms.into_iter().map(|atom| self.in_atom(atom, ty)));
        self.seen.insert(ty, found.clone());
        found
    }

    fn in_atom(&mut self, atom: Atom, ty: Type) -> Option<Culprit> {
        let (program, shape) = (self.values.program, self.values.table.shape(atom));
        let parts = match shape {
            Shape::Native(class) if !program.catalog.class(*class).sendable => return Some((String::new(), ty)),
            Shape::Cell { .. } => return None,
            _ => &self.values.parts[atom],
        };
        let (at, (rest, found)) = parts.iter().enumerate().find_map(|(at, &part)| Some((at, self.in_type(part)?)))?;
        let step = match shape {
            Shape::Record(names) => names[at].to_string(),
            Shape::Variant(id) => format!("{}.{}", program.variants[*id].name, program.variants[*id].fields[at].name),
            Shape::Closure(func) => self.captured_name(*func, at),
            _ => at.to_string(),
        };
        Some((if rest.is_empty() { step } else { format!("{step}.{rest}") }, found))
    }

    fn captured_name(&self, closure: FuncId, at: usize) -> String {
        let body = self.values.program.body(closure);
        // A lambda starts by taking each capture from its closure.
        let node = &body.nodes[body.root[at]];
        debug_assert!(matches!(node.op, Op::Member(Member::Part(Key::Index(_)))));
        node.dst.and_then(|var| body.vars[var].name).expect("a capture is a variable").to_string()
    }
}

impl Walk<'_, '_> {
    fn cross(&mut self, span: Span, what: &'static str, ty: Type) {
        if let Some((path, found)) = (Search { values: &self.context.values, seen: FxHashMap::default() }).in_type(ty) {
            self.report(span, Problem::Unsendable { what, path, found });
        }
    }

    pub fn send(&mut self, node: &Node) {
        self.expect(node, &[Test::Native(CHANNEL), Test::Native(WORLD)], "`send` takes a channel or a world");
        let [recipient, message] = node.operands();
        if self.values().native(WORLD) == self.types[recipient] {
            self.cross(node.span, "this message", self.types[message]);
        }
    }

    pub fn start_world(&mut self, node: &Node) -> Type {
        if let Some(code) = node.args.first().map(|&code| self.types[code]) {
            self.cross(node.span, "what this function captures", code);
            let result = self.result_of_value(code);
            self.cross(node.span, "the result of this function", result.unwrap_or(Type::ANY));
        }
        self.values().native(WORLD)
    }
}
