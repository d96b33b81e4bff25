//! Finds the variables that need no count, because something else holds their value for as long as they are used.
//!
//! Nodes are numbered in order, so that everything which can run between an assignment and a use lies in one interval.
//! A value read from a place can be borrowed if nothing in its interval may overwrite such a place or suspend. The
//! owned variable at the root of the borrow is then kept alive in its stead.

use crate::module::{Function, Module};
use crate::places::Places;
use crate::{Effects, effects, is_load};
use cranelift_entity::{EntitySet, SecondaryMap};
use meguru_abi::BuiltinId;
use meguru_cir::ir::{Body, Node, NodeId, Op, Var};
use meguru_cir::types::{Shape, Type};

#[derive(Default)]
pub struct Roots {
    /// For each variable, the owned one that a use of it keeps alive.
    pub of: SecondaryMap<Var, Option<Var>>,
    /// Those whose value is their root's own, and not a part of it.
    whole: EntitySet<Var>,
}

impl Roots {
    /// The owned variable whose count a consuming use can take.
    pub fn owner(&self, var: Var) -> Option<Var> {
        self.of[var].filter(|&root| root == var || self.whole.contains(var))
    }
}

/// The places that a load reads, or none if what it reads never changes.
pub fn place(module: &Module, body: &Body, load: &Node) -> Places {
    let types = &module.facts.types;
    let is_mutable = |&atom| matches!(types.shape(atom), Shape::Instance(_) | Shape::Cell { .. });
    match load.op {
        Op::Load(key) if types.atoms_of(body.ty(load.subject())).iter().any(is_mutable) => Places::field(key),
        Op::Element | Op::Builtin(BuiltinId::ARRAY_GET, _) => Places::elements(module, body.ty(load.subject())),
        _ => Places::NONE,
    }
}

/// How a value is reached from something that holds it.
#[derive(Clone, Copy, Default)]
struct Path {
    /// The owned variable that it starts from. None for what outlives the call: a borrowed parameter or a constant.
    root: Option<Var>,
    /// The mutable places on the way.
    through: Places,
}

/// The path of each variable. That of an owned one is the variable itself.
type Paths = SecondaryMap<Var, Path>;

struct Timeline<'b> {
    module: &'b Module<'b>,
    own: Effects,
    body: &'b Body,
    nodes: Vec<&'b Node>,
    /// The open loops: where each starts, and the variables from outside that it uses.
    loops: Vec<(usize, Vec<Var>)>,
    assignments: SecondaryMap<Var, Vec<usize>>,
    last_use: SecondaryMap<Var, usize>,
    /// Where the region ends that first assigns each variable.
    scope_end: SecondaryMap<Var, usize>,
    overwrites: [Vec<usize>; Places::GROUPS],
    suspensions: Vec<usize>,
    /// The parts that are read just before their whole is given up for reuse.
    taken_out: EntitySet<Var>,
}

impl<'b> Timeline<'b> {
    fn seq(&mut self, seq: &[NodeId]) {
        let (body, mut declared) = (self.body, Vec::new());
        for (index, node) in seq.iter().map(|&id| &body.nodes[id]).enumerate() {
            self.nodes.push(node);
            let now = self.nodes.len();
            for &var in node.uses() {
                self.last_use[var] = now;
                let assigned = self.assignments[var].first().copied().unwrap_or(0);
                let outermost = self.loops.partition_point(|open| open.0 < assigned);
                if let Some(open) = self.loops.get_mut(outermost) {
                    open.1.push(var);
                }
            }
            declared.extend(node.defs().iter().filter(|&&var| self.assignments[var].is_empty()));
            for &var in node.defs().iter() {
                self.assignments[var].push(now);
            }
            for group in effects::of_node(self.module, self.own, body, node).overwrites.groups() {
                self.overwrites[group].push(now);
            }
            if effects::is_suspension(self.module, self.own, body, node) {
                self.suspensions.push(now);
            }
            if let (Op::Spent, Some(_)) = (&node.op, node.dst) {
                for (_, _, part) in super::count::parts_read_before(body, seq, index) {
                    self.taken_out.insert(part);
                }
            }
            let is_loop = matches!(node.op, Op::Loop(_));
            self.loops.extend(is_loop.then_some((now, Vec::new())));
            for region in node.regions.iter() {
                self.seq(region);
            }
            for var in self.loops.pop_if(|_| is_loop).into_iter().flat_map(|open| open.1) {
                self.last_use[var] = self.nodes.len();
            }
        }
        for var in declared {
            self.scope_end[var] = self.nodes.len();
        }
    }

    /// The one path by which all values of the variable are reached. A variable that is assigned again, as a cursor in
    /// a list is, has one if each later value is read from the root of its first, or from its own last value.
    fn path(&self, var: Var, known: &Paths) -> Option<Path> {
        let (&first, later) = self.assignments[var].split_first()?;
        let mut path = self.path_of_assignment(var, first, known)?;
        for &time in later {
            // The root is only known to have a value where the first assignment has been passed.
            let again = self.path_of_assignment(var, time, known).filter(|_| time <= self.scope_end[var])?;
            if again.root.is_some() && again.root != path.root {
                return None;
            }
            path.through = path.through.and(again.through);
        }
        Some(path)
    }

    /// Follows the loads behind one assignment back to the variable itself, or to one that is older than it.
    fn path_of_assignment(&self, var: Var, mut time: usize, known: &Paths) -> Option<Path> {
        let (start, mut through) = (self.assignments[var][0], Places::NONE);
        loop {
            let load = Some(self.nodes[time - 1]).filter(|node| is_load(&node.op))?;
            through = through.and(place(self.module, self.body, load));
            let whole = load.args.first().copied().filter(|&whole| whole != var && self.body.ty(whole).is_counted());
            let Some(whole) = whole else { return Some(Path { root: None, through }) };
            match self.assignments[whole][..] {
                [only] if only > start => time = only,
                [first, ..] if first > start => return None,
                _ => return Some(Path { root: known[whole].root, through: through.and(known[whole].through) }),
            }
        }
    }

    /// Whether the value may lose what holds it while the variable is in use.
    fn is_threatened(&self, var: Var, path: Path) -> bool {
        let assignments = &self.assignments[var];
        let (start, end) = (assignments[0], self.last_use[var].max(assignments[assignments.len() - 1]));
        let during =
            |times: &[usize]| times.get(times.partition_point(|&time| time <= start)).is_some_and(|&time| time <= end);
        during(&self.suspensions)
            || path.root.is_some_and(|root| during(&self.assignments[root]))
            || path.through.groups().any(|group| during(&self.overwrites[group]))
    }

    fn is_cursor(&self, var: Var) -> bool {
        self.assignments[var].len() > 1
    }
}

pub fn infer(module: &Module, function: &mut Function, consumed: &EntitySet<Var>) -> Roots {
    let body = &function.body;
    let (nodes, loops, assignments, last_use, scope_end, suspensions, taken_out) = Default::default();
    let overwrites = std::array::from_fn(|_| Vec::new());
    let mut timeline = Timeline {
        module,
        own: function.summary.effects,
        body,
        nodes,
        loops,
        assignments,
        last_use,
        scope_end,
        overwrites,
        suspensions,
        taken_out,
    };
    timeline.seq(&body.root);

    let mut roots = Roots::default();
    let (mut borrowed, mut paths) = (EntitySet::<Var>::new(), Paths::new());
    for (&param, &is_owned) in body.params.iter().zip(&function.summary.owned) {
        if !is_owned {
            borrowed.insert(param);
        }
    }
    for (var, info) in body.vars.iter() {
        let has_count = info.ty.is_counted() || info.ty.may_be(Type::SPARE_CELL);
        roots.of[var] = (has_count && !borrowed.contains(var)).then_some(var);
        paths[var].root = roots.of[var];
    }
    let may_borrow = |op: &Op| if module.options.optimize { is_load(op) } else { op.is_builtin(BuiltinId::POOL_ADD) };
    for (node, now) in timeline.nodes.iter().zip(1..).filter(|(node, _)| may_borrow(&node.op)) {
        let Some(var) = node.dst.filter(|&var| timeline.assignments[var][0] == now && roots.of[var].is_some()) else {
            continue;
        };
        let Some(path) = timeline.path(var, &paths) else { continue };
        let is_read_from_cursor = || timeline.is_cursor(node.subject()) && borrowed.contains(node.subject());
        let is_part = timeline.is_cursor(var) || matches!(node.op, Op::Load(_)) && !is_read_from_cursor();
        // Taking a count at once lets the root go, so that the value can be unique by the time it is consumed.
        let outlives_root = path.root.is_some()
            && path.through == Places::NONE
            && is_part
            && (consumed.contains(var) || timeline.taken_out.contains(var));
        if outlives_root || timeline.is_threatened(var, path) {
            continue;
        }
        (roots.of[var], paths[var]) = (path.root, path);
        borrowed.insert(var);
        if matches!(node.op, Op::Copy) && !timeline.is_cursor(var) && roots.owner(node.subject()).is_some() {
            roots.whole.insert(var);
        }
    }
    for var in borrowed.iter() {
        function.body.vars[var].borrowed = true;
    }
    roots
}
