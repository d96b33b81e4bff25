//! Infers what each function may do: throw, suspend, and overwrite references.

use super::Pass;
use crate::module::{Module, Scc};
use crate::places::Places;
use meguru_abi::signature::Ty;
use meguru_abi::{BuiltinId, class, signature};
use meguru_cir::ir::{Body, CloneId, Control, Node, Op};
use meguru_infer::Fact;

pub const PASS: Pass = Pass { name: "effects", consumes: &[], produces: &[], run: infer };

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub throws: bool,
    pub waits: bool,
    pub shifts: bool,
    /// It starts or cancels a task, which then runs before this one goes on.
    pub runs_tasks: bool,
    /// The places whose references it may release.
    pub overwrites: Places,
}

impl Effects {
    pub fn suspends(self) -> bool {
        self.waits || self.shifts
    }

    pub(crate) fn and(self, other: Effects) -> Effects {
        Effects {
            throws: self.throws | other.throws,
            waits: self.waits | other.waits,
            shifts: self.shifts | other.shifts,
            runs_tasks: self.runs_tasks | other.runs_tasks,
            overwrites: self.overwrites.and(other.overwrites),
        }
    }
}

const EVERYTHING: Effects =
    Effects { throws: true, waits: false, shifts: false, runs_tasks: false, overwrites: Places::ALL };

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
        Op::RunCancellations => overwriting(Places::ALL),
        Op::Store { key, initializes: false } => {
            let holds_references = |&atom| module.facts.get(Fact::Part(atom, *key)).is_counted();
            let atoms = module.facts.types.atoms_of(body.ty(node.subject()));
            overwriting(if atoms.iter().any(holds_references) { Places::field(*key) } else { Places::NONE })
        }
        Op::Builtin(BuiltinId::GENERATOR_NEXT | BuiltinId::GENERATOR_DELEGATE, _) => generators(),
        Op::Control(Control::Shift { .. }, _) | Op::Builtin(BuiltinId::SHIFT_OUT, _) => {
            Effects { shifts: true, ..EVERYTHING }
        }
        Op::Control(Control::Reset { .. }, _) | Op::Builtin(BuiltinId::CONTINUATION_RESUME, _) => {
            let passes = module.suspends_past_delimiters;
            Effects { waits: passes, shifts: passes, runs_tasks: passes, ..EVERYTHING }
        }
        Op::Control(control, _) => declared(module, body, node, control.builtin()),
        Op::Builtin(id, _) => declared(module, body, node, *id),
        _ => Effects::default(),
    }
}

fn declared(module: &Module, body: &Body, node: &Node, id: BuiltinId) -> Effects {
    let builtin = &module.program.catalog[id];
    let has = |effect| builtin.effects.has(effect);
    let (waits, runs_tasks) = (has(signature::Effects::WAITS), has(signature::Effects::REENTERS));
    let changes_array = has(signature::Effects::MUTATES)
        && builtin.params.first().is_some_and(|first| first.ty == Ty::Native(class::ARRAY));
    let overwrites = match id {
        _ if waits || runs_tasks => Places::ALL,
        BuiltinId::SET_FIELD => Places::ALL,
        BuiltinId::ARRAY_PUSH => Places::NONE,
        _ if changes_array => Places::elements(module, body.ty(node.subject())),
        _ => Places::NONE,
    };
    Effects { throws: waits || has(signature::Effects::THROWS), waits, shifts: false, runs_tasks, overwrites }
}

/// For a module whose SCCs are all in place.
pub fn may_suspend(module: &Module, body: &Body, node: &Node) -> bool {
    of_node(module, Effects::default(), body, node).suspends()
}

/// Whether the function's frame is saved here. A generator's own suspensions are not effects of its callers.
pub fn is_suspension(module: &Module, own: Effects, body: &Body, node: &Node) -> bool {
    matches!(node.op, Op::Yield(_))
        || node.op.is_builtin(BuiltinId::GENERATOR_DELEGATE)
        || of_node(module, own, body, node).suspends()
}

pub fn infer(module: &Module, scc: &mut Scc) {
    // A recursive function checks the stack.
    let mut effects = Effects { throws: scc.functions[0].summary.is_recursive, ..Effects::default() };
    for body in scc.functions.iter().map(|function| &function.body) {
        body.walk(|_, node| effects = effects.and(of_node(module, Effects::default(), body, node)));
    }
    for function in scc.functions.iter_mut() {
        function.summary.effects = effects;
    }
}
