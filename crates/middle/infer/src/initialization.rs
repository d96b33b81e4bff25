//! Definite initialization: which fields a construction sets before anything can read them.

use meguru_base::Sym;
use meguru_cir::ir::{Body, Label, Member, Node, NodeId, Op, Var};
use meguru_cir::program::{BoxId, DefId, Program};
use rustc_hash::FxHashMap;

/// How deep calls on the new instance are followed.
const DEEPEST_CALL: usize = 3;

/// The fields set so far, or None where control does not come.
type State = Option<Vec<Sym>>;

/// `steps` run in turn on a fresh instance. That of a static box is `published`: any call may reach it.
pub fn initialised_fields(program: &Program, id: BoxId, steps: &[DefId], published: bool) -> Vec<Sym> {
    let mut search = Search { program, id, published, whenever_seen: None, read_early: Vec::new() };
    let end = steps.iter().try_fold(Vec::new(), |set, &def| search.call(def, Some(set), 0));
    let mut fields = meet(search.whenever_seen, end).unwrap_or_default();
    fields.retain(|name| !search.read_early.contains(name));
    fields
}

fn meet(a: State, b: State) -> State {
    match (a, b) {
        (Some(mut a), Some(b)) => {
            a.retain(|name| b.contains(name));
            Some(a)
        }
        (a, b) => a.or(b),
    }
}

struct Search<'p> {
    program: &'p Program<'p>,
    id: BoxId,
    published: bool,
    /// What is set at each point where the instance gets into other hands.
    whenever_seen: State,
    read_early: Vec<Sym>,
}

struct Call<'b> {
    body: &'b Body,
    depth: usize,
    /// The variables that name the instance.
    me: Vec<Var>,
    at_exits: FxHashMap<Label, State>,
    at_return: State,
}

impl Search<'_> {
    fn call(&mut self, def: DefId, state: State, depth: usize) -> State {
        let body = self.program.body(def.into());
        let mut call = Call { body, depth, me: vec![body.params[0]], at_exits: FxHashMap::default(), at_return: None };
        self.seq(&mut call, &body.root, state);
        call.at_return
    }

    fn seq(&mut self, call: &mut Call, seq: &[NodeId], state: State) -> State {
        seq.iter().try_fold(state?, |set, &id| self.node(call, &call.body.nodes[id], set))
    }

    fn node(&mut self, call: &mut Call, node: &Node, mut set: Vec<Sym>) -> State {
        let mentions = node.uses().iter().filter(|var| call.me.contains(var)).count();
        let on_me = mentions == 1 && call.me.contains(&node.subject());
        let is_field = |name| self.program.property(self.id, name).is_none();
        let method = match node.op {
            Op::Member(Member::Method(name)) => self.program.method(self.id, name, node.arguments().len()),
            Op::CallFunction(func) => Some(func.def),
            _ => None,
        };
        match node.op {
            Op::Copy if on_me && node.dst.is_some_and(|dst| call.body.vars[dst].name == Some("me".into())) => {
                call.me.extend(node.dst)
            }
            Op::Member(Member::Set { name, .. }) if on_me && is_field(name) => {
                set.extend((!set.contains(&name)).then_some(name))
            }
            Op::Member(Member::Get { name, .. }) if on_me && is_field(name) => {
                self.read_early.extend((!set.contains(&name)).then_some(name))
            }
            _ if let Some(def) =
                method.filter(|&def| on_me && call.depth < DEEPEST_CALL && self.program.defs[def].takes_me()) =>
            {
                // The call may throw half way, and a handler go on: those start from the state before it.
                return self.call(def, Some(set), call.depth + 1);
            }
            _ if mentions > 0 || self.published && may_run_other_code(self.program, &node.op) => {
                self.whenever_seen = meet(self.whenever_seen.take(), Some(set.clone()));
            }
            _ => {}
        }
        let state = Some(set);
        let mut after = match node.op {
            Op::Return => return record(&mut call.at_return, state),
            Op::Exit(label) => return record(call.at_exits.entry(label).or_default(), state),
            _ if node.op.diverges() => return None,
            _ if node.regions.is_empty() => return state,
            // The guard of an arm leaves by a label, and a walk may have no turn.
            Op::For(_) | Op::Match(_) => state.clone(),
            _ => None,
        };
        for (index, region) in node.regions.iter().enumerate() {
            let end = self.seq(call, region, state.clone());
            if !matches!((&node.op, index), (Op::Loop(_), _) | (Op::Cleanup(_), 1)) {
                after = meet(after, end);
            }
        }
        match node.op {
            Op::Block(label) | Op::Loop(label) | Op::For(label) => meet(after, call.at_exits.remove(&label).flatten()),
            _ => after,
        }
    }
}

fn record(at: &mut State, state: State) -> State {
    *at = meet(at.take(), state);
    None
}

/// An operator could only run code through an instance, and getting hold of one counts here already.
fn may_run_other_code(program: &Program, op: &Op) -> bool {
    match op {
        Op::Intrinsic(id) => program.catalog[*id].effects.has(meguru_abi::signature::Effects::REENTERS),
        _ => matches!(op, Op::Member(_) | Op::CallFunction(_) | Op::New(_) | Op::Static(_) | Op::Start(_)),
    }
}
