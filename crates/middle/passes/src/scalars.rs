//! Replaces objects that never leave their function by their fields.
//!
//! Variables that are copied to each other form a *web*, which is replaced as a whole. An immutable value may be made
//! in several places: each variable then has fields of its own, and a number that tells which atom it holds. A mutable
//! object must be made in one place, and all its variables share one set of fields.

use super::Pass;
use super::simplify::simplify;
use crate::module::{Decision, Module, Scc};
use cranelift_entity::{EntityRef, SecondaryMap};
use meguru_cir::ir::{BinaryOp, Body, Builder, Emit, Literal, Node, NodeId, Op, Seq, Var};
use meguru_cir::types::{Atom, Key, Shape, Type};
use meguru_infer::Fact;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

pub const PASS: Pass = Pass { name: "scalar-replacement", consumes: &[], produces: &[], run };

/// A closure may hold a cell that holds a tuple: each round takes off one layer.
const ROUNDS: usize = 4;
/// More fields than this cost more to copy than an object does.
const MOST_COPIED_FIELDS: usize = 12;
const NULL_KIND: i64 = -1;

#[derive(Clone, Default)]
struct Web {
    escapes: bool,
    is_mutable: bool,
    is_reassigned: bool,
    makers: u32,
    atoms: Vec<Atom>,
}

fn run(module: &Module, scc: &mut Scc) {
    for function in &mut scc.functions {
        for _ in 0..ROUNDS {
            let Some(mut replacer) = Replacer::new(module, &function.body, function.summary.effects.shifts) else {
                break;
            };
            function.body.rewrite(|builder, id| {
                let node = builder.body.nodes[id].clone();
                if matches!(node.op, Op::Construct { .. } | Op::Allocate(_))
                    && node.dst.is_some_and(|dst| replacer.replaces(dst))
                {
                    function.decisions.push((node.span, Decision::ReplacedByFields));
                }
                replacer.node(builder, id, node);
            });
            simplify(&mut function.body, module);
        }
    }
}

struct Replacer<'m> {
    module: &'m Module<'m>,
    web_of: Vec<usize>,
    webs: Vec<Web>,
    fields: FxHashMap<(usize, Atom, Key), Var>,
    kinds: SecondaryMap<Var, Option<Var>>,
}

impl<'m> Replacer<'m> {
    /// None if nothing can be replaced.
    fn new(module: &'m Module, body: &Body, may_be_captured: bool) -> Option<Replacer<'m>> {
        if !body.any(|node| matches!(node.op, Op::Construct { .. } | Op::Allocate(_))) {
            return None;
        }
        let is_link = |node: &Node| {
            matches!(node.op, Op::Copy)
                && body.ty(node.subject()).has_objects()
                && node.dst.is_some_and(|dst| body.ty(dst).has_objects())
        };
        let mut sets = UnionFind::new(body.vars.len());
        body.walk(|_, node| {
            if let Some(dst) = node.dst.filter(|_| is_link(node)) {
                sets.union(dst.index(), node.subject().index());
            }
        });
        let (web_of, mut webs) = (sets.into_labeling(), vec![Web::default(); body.vars.len()]);
        let assignments = body.def_counts();
        for (var, info) in body.vars.iter() {
            let web = &mut webs[web_of[var.index()]];
            web.is_reassigned |= assignments[var] > 1;
            web.escapes |= !info.ty.only(info.ty).is(Type::NULL.with(Type::UNSET))
                || module.heap.is_observable(&module.facts, info.ty);
        }
        for param in body.params.iter() {
            webs[web_of[param.index()]].escapes = true;
        }
        // A store into an object that has not been copied yet, and cannot be again, is part of making it.
        let mut unshared = FxHashSet::default();
        body.walk(|_, node| {
            let looks_inside =
                matches!(node.op, Op::Load(_) | Op::Store { .. } | Op::Test(_) | Op::Switch(_) | Op::Spent | Op::Copy);
            for var in node.uses().iter().skip(usize::from(looks_inside)) {
                webs[web_of[var.index()]].escapes = true;
            }
            match node.op {
                Op::Store { .. } => {
                    webs[web_of[node.subject().index()]].is_mutable |=
                        may_be_captured || !unshared.contains(&node.subject())
                }
                Op::Copy => {
                    unshared.remove(&node.subject());
                }
                Op::Loop(_) | Op::Each(_) => unshared.clear(),
                Op::Allocate(_) | Op::Construct { .. } => {
                    unshared.extend(node.dst.filter(|&dst| assignments[dst] == 1))
                }
                _ => {}
            }
            let Some(web) = node.dst.map(|dst| &mut webs[web_of[dst.index()]]) else { return };
            match node.op {
                Op::Construct { atom, .. } | Op::Allocate(atom) => {
                    web.makers += 1;

                    web.atoms.extend((!web.atoms.contains(&atom)).then_some(atom));
                }
                Op::Copy | Op::Unset => {}
                _ => web.escapes = true,
            }
        });
        for web in &mut webs {
            let fields: usize = web.atoms.iter().map(|&atom| module.facts.atoms[atom].keys.len()).sum();
            let is_one_object = web.makers == 1 && !web.is_reassigned;
            // A multi-shot continuation shares a mutable object, but would copy its fields.
            let cannot_be_shared = web.is_mutable && (!is_one_object || may_be_captured);
            let is_free_already = web.atoms.iter().all(|&atom| module.facts.types.atoms[atom].singleton);
            web.escapes |= is_free_already || cannot_be_shared || !is_one_object && fields > MOST_COPIED_FIELDS;
        }
        webs.iter().any(|web| !web.escapes).then(|| Replacer {
            module,
            web_of,
            webs,
            fields: FxHashMap::default(),
            kinds: SecondaryMap::new(),
        })
    }

    fn web(&self, var: Var) -> Option<&Web> {
        self.web_of.get(var.index()).map(|&web| &self.webs[web]).filter(|web| !web.escapes)
    }

    fn replaces(&self, var: Var) -> bool {
        self.web(var).is_some()
    }

    fn atoms(&self, var: Var) -> Vec<Atom> {
        self.web(var).map_or(Vec::new(), |web| web.atoms.clone())
    }

    fn parts(&self, var: Var) -> Vec<(Atom, Key)> {
        self.atoms(var)
            .into_iter()
            .flat_map(|atom| self.module.facts.atoms[atom].keys.iter().map(move |&key| (atom, key)))
            .collect()
    }

    fn field(&mut self, builder: &mut Builder, var: Var, atom: Atom, key: Key) -> Var {
        let web = &self.webs[self.web_of[var.index()]];
        let owner = if web.is_mutable { self.web_of[var.index()] } else { var.index() };
        let ty = self.module.facts.get(Fact::Part(atom, key));
        let may_be_unset = web.is_reassigned || matches!(self.module.facts.types.shape(atom), Shape::Instance(_));
        *self
            .fields
            .entry((owner, atom, key))
            .or_insert_with(|| builder.body.new_var(if may_be_unset { ty.with(Type::UNSET) } else { ty }))
    }

    fn kind(&mut self, builder: &mut Builder, var: Var) -> Var {
        *self.kinds[var].get_or_insert_with(|| builder.body.new_var(Type::INT))
    }

    /// Gives `var` these parts of an atom, or null, and leaves its other fields unset.
    fn assign(&mut self, builder: &mut Builder, var: Var, made: Option<Atom>, values: &[Var]) {
        let kind = self.kind(builder, var);
        builder.set(kind, Op::Const(Literal::Int(made.map_or(NULL_KIND, |atom| atom.as_u32().into()))), &[]);
        let mut values = values.iter();
        for (atom, key) in self.parts(var) {
            let field = self.field(builder, var, atom, key);
            match if Some(atom) == made { values.next() } else { None } {
                Some(&value) => builder.set(field, Op::Copy, &[value]),
                None => builder.set(field, Op::Unset, &[]),
            }
        }
    }

    fn holds(&mut self, builder: &mut Builder, var: Var, ty: Type) -> Var {
        let listed = self.module.facts.types.atoms_of(ty);
        let atoms = self.atoms(var).into_iter().filter(|atom| ty.may_be(Type::UNKNOWN) || listed.contains(atom));
        let kinds: Vec<i64> =
            atoms.map(|atom| atom.as_u32().into()).chain(ty.may_be(Type::NULL).then_some(NULL_KIND)).collect();
        let (kind, none) = (self.kind(builder, var), builder.constant(Literal::Bool(false)));
        kinds.into_iter().fold(none, |so_far, wanted| {
            let wanted = builder.int(wanted);
            let is = builder.typed(Op::Integer(BinaryOp::Eq), &[kind, wanted], Type::BOOL);
            builder.typed(Op::Integer(BinaryOp::BitOr), &[so_far, is], Type::BOOL)
        })
    }

    fn node(&mut self, builder: &mut Builder, id: NodeId, node: Node) {
        let first = node.args.first().copied().filter(|&first| self.replaces(first));
        match (&node.op, node.dst, first) {
            (Op::Copy, Some(dst), Some(from)) if self.replaces(dst) => {
                let (to_kind, from_kind) = (self.kind(builder, dst), self.kind(builder, from));
                builder.set(to_kind, Op::Copy, &[from_kind]);
                for (atom, key) in self.parts(dst) {
                    let (to, from) = (self.field(builder, dst, atom, key), self.field(builder, from, atom, key));
                    if to != from {
                        builder.set(to, Op::Copy, &[from]);
                    }
                }
            }
            (Op::Copy, Some(null), Some(_)) => builder.set(null, Op::Const(Literal::Null), &[]),
            (Op::Construct { atom, .. } | Op::Allocate(atom), Some(dst), _) if self.replaces(dst) => {
                self.assign(builder, dst, Some(*atom), &node.args)
            }
            (_, Some(dst), _) if self.replaces(dst) => self.assign(builder, dst, None, &[]),
            (Op::Load(key), Some(dst), Some(object)) => {
                let types = &self.module.facts.types;
                let mut atoms = self.atoms(object);
                atoms.retain(|atom| types.atoms_of(builder.body.ty(object)).contains(atom));
                let Some(last) = atoms.pop() else { return builder.set(dst, Op::Unset, &[]) };
                let mut load = |builder: &mut Builder, atom| {
                    let field = self.field(builder, object, atom, *key);
                    builder.region(|builder| builder.set(dst, Op::Copy, &[field]))
                };
                let (rest, loads): (Seq, Vec<Seq>) =
                    (load(builder, last), atoms.iter().map(|&atom| load(builder, atom)).collect());
                let kind = self.kind(builder, object);
                chain(builder, atoms.into_iter().zip(loads), rest, |builder, atom| {
                    let wanted = builder.int(atom.as_u32().into());
                    builder.typed(Op::Integer(BinaryOp::Eq), &[kind, wanted], Type::BOOL)
                });
            }
            (Op::Store { key, .. }, _, Some(object)) => {
                let possible = self.module.facts.types.atoms_of(builder.body.ty(object));
                let Some(atom) = self.atoms(object).into_iter().find(|atom| possible.contains(atom)) else { return };
                let field = self.field(builder, object, atom, *key);
                builder.set(field, Op::Copy, node.arguments());
            }
            (Op::Test(ty), Some(dst), Some(object)) => {
                let holds = self.holds(builder, object, *ty);
                builder.set(dst, Op::Copy, &[holds]);
            }
            (Op::Switch(types), _, Some(object)) => {
                let mut regions = node.regions;
                let rest = regions.pop().unwrap_or_default();
                chain(builder, types.iter().copied().zip(regions), rest, |builder, ty| self.holds(builder, object, ty));
            }
            (Op::Spent, _, Some(_)) => {}
            _ => builder.keep(id),
        }
    }
}

/// Runs the region of the first case that holds, or else `rest`.
fn chain<T>(
    builder: &mut Builder,
    cases: impl DoubleEndedIterator<Item = (T, Seq)>,
    rest: Seq,
    mut holds: impl FnMut(&mut Builder, T) -> Var,
) {
    let code = cases.rfold(rest, |otherwise, (case, then)| {
        builder.region(|builder| {
            let condition = holds(builder, case);
            builder.push(Op::If, None, &[condition], vec![then, otherwise]);
        })
    });
    builder.out.extend(code);
}
