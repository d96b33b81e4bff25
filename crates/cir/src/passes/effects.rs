//! Infers what each function may do: throw, suspend, and overwrite references.

use super::Pass;
use crate::ir::{Body, CloneId, Node, Op, Var};
use crate::module::{Module, Scc};
use crate::specialize::Fact;
use crate::types::{Key, Test};
use meguru_runtime::abi::class;
use meguru_runtime::signature::{self, Ty};
use std::hash::BuildHasher;

pub const PASS: Pass = Pass { name: "effects", consumes: &[], produces: &[], run: infer };

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub throws: bool,
    pub waits: bool,
    pub shifts: bool,
    /// It starts or cancels a task, which then runs before this one goes on.
    pub runs_tasks: bool,
    /// The kinds of place whose references it may release: a bit for each of a few groups of fields and arrays.
    pub overwrites: u64,
}

impl Effects {
    pub fn suspends(self) -> bool {
        self.waits || self.shifts
    }

    fn and(self, other: Effects) -> Effects {
        Effects {
            throws: self.throws | other.throws,
            waits: self.waits | other.waits,
            shifts: self.shifts | other.shifts,
            runs_tasks: self.runs_tasks | other.runs_tasks,
            overwrites: self.overwrites | other.overwrites,
        }
    }
}

const ARRAY_GROUPS: u32 = 24;
const EVERYTHING: Effects =
    Effects { throws: true, waits: false, shifts: false, runs_tasks: false, overwrites: u64::MAX };

pub fn field_group(key: Key) -> u64 {
    match key {
        Key::Name(name) => 1 << (u64::from(ARRAY_GROUPS) + rustc_hash::FxBuildHasher.hash_one(name.as_str()) % 39),
        _ => 1 << 63,
    }
}

/// No group if the elements are not counted, since nothing can then be borrowed from the array.
pub fn array_groups(module: &Module, body: &Body, array: Var) -> u64 {
    let atoms = module.facts.atoms_passing(body.ty(array), Test::Native(class::ARRAY)).into_iter();
    let counted = atoms.filter(|&atom| module.facts.get(Fact::Part(atom, Key::Element)).is_counted());
    counted.fold(0, |groups, atom| {
        groups | 1 << if module.facts.atoms[atom].escaped { 0 } else { atom.as_u32() % ARRAY_GROUPS }
    })
}

/// The effects of the node itself. `own` gives those of the functions of its SCC, which all have the same.
pub fn of_node(module: &Module, own: Effects, body: &Body, node: &Node) -> Effects {
    let of = |callee: CloneId| module.function(callee).map_or(own, |callee| callee.summary.effects);
    let overwriting = |overwrites| Effects { overwrites, ..Effects::default() };
    let generators = || module.generators(body, node).into_iter().map(of).fold(EVERYTHING, Effects::and);
    match &node.op {
        Op::Call(callee, _) => of(*callee),
        Op::Throw | Op::Expect(..) => Effects { throws: true, ..Effects::default() },
        Op::Yield(_) => EVERYTHING,
        Op::Each(_) => generators(),
        Op::RunCancellations => overwriting(u64::MAX),
        Op::Store { key, initializes: false } => {
            let holds_references = |&atom| module.facts.get(Fact::Part(atom, *key)).is_counted();
            let atoms = module.facts.types.atoms_of(body.ty(node.args[0]));
            overwriting(if atoms.iter().any(holds_references) { field_group(*key) } else { 0 })
        }
        Op::Builtin(builtin, _) => match builtin.name {
            "generator_next" | "generator_delegate" => generators(),
            "shift" | "shift_out" => Effects { shifts: true, ..EVERYTHING },
            "reset" | "continuation_resume" => Effects {
                waits: module.suspends_past_delimiters,
                shifts: module.suspends_past_delimiters,
                runs_tasks: module.suspends_past_delimiters,
                ..EVERYTHING
            },
            name => {
                let has = |effect| builtin.effects.has(effect);
                let overwrites = match builtin.params.first().map(|first| first.ty) {
                    _ if has(signature::Effects::REENTERS) || has(signature::Effects::WAITS) || name == "set_field" => {
                        u64::MAX
                    }
                    Some(Ty::Native(class::ARRAY)) if has(signature::Effects::MUTATES) && name != "array_push" => {
                        array_groups(module, body, node.args[0])
                    }
                    _ => 0,
                };
                let waits = has(signature::Effects::WAITS);
                let runs_tasks = has(signature::Effects::REENTERS);
                Effects {
                    throws: waits || has(signature::Effects::THROWS),
                    waits,
                    shifts: false,
                    runs_tasks,
                    overwrites,
                }
            }
        },
        _ => Effects::default(),
    }
}

/// For a module whose SCCs are all in place.
pub fn may_suspend(module: &Module, body: &Body, node: &Node) -> bool {
    of_node(module, Effects::default(), body, node).suspends()
}

/// Whether the function's frame is saved here. A generator's own suspensions are not effects of its callers.
pub fn is_suspension(module: &Module, own: Effects, body: &Body, node: &Node) -> bool {
    matches!(node.op, Op::Yield(_))
        || node.op.is_builtin("generator_delegate")
        || of_node(module, own, body, node).suspends()
}

pub fn infer(module: &Module, scc: &mut Scc) {
    // A recursive function checks the stack.
    let mut effects = Effects { throws: scc.functions[0].summary.is_recursive, ..Effects::default() };
    for body in scc.functions.iter().map(|function| &function.body) {
        body.walk(|_, node| effects = effects.and(of_node(module, Effects::default(), body, node)));
    }
    scc.functions.iter_mut().for_each(|function| function.summary.effects = effects);
}
