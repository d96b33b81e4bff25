//! CIR: one node type for every stage from resolved source to JoinIR.
//!
//! A body is a tree of statements. Each node has an operation, at most one result, variables as operands, and nested
//! regions. Variables belong to the whole body and may be assigned many times; control only ever leaves a region by
//! naming an enclosing label. Which operations may appear at a stage is told by their [`Family`].

mod build;
mod liveness;
mod op;
pub mod pattern;
mod var_set;
pub mod verify;

pub use crate::ids::CloneId;
pub use build::{Builder, Emit};
pub use liveness::Liveness;
pub use op::*;
pub use var_set::VarSet;

use crate::types::Type;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use meguru_base::{Span, Sym, ids};
use smallvec::SmallVec;

ids! {
    Var "v",
    NodeId "n",
    Label "L",
    /// A call that was inlined.
    Origin "origin",
}

pub type Seq = Vec<NodeId>;
pub type Vars = SmallVec<[Var; 4]>;

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub dst: Option<Var>,
    pub args: Vars,
    /// From LoopForm on, an operation that may fail has its error edge here, and then its suspension edge.
    pub regions: Vec<Seq>,
    pub span: Span,
    pub origin: Option<Origin>,
}

/// Names the operands of an operation by their roles.
pub trait Operands {
    /// What it acts on: the value that it copies, tests, converts or gives up; the receiver of a member; the object
    /// of a load or store; the container of a built-in; the frame that it runs.
    fn subject(&self) -> Var;
    /// The operands after the subject: the arguments of a method, an index, a stored value.
    fn arguments(&self) -> &[Var];
    /// What an assignment stores, which comes last.
    fn stored(&self) -> Var;
    /// All the operands of an operation that has a fixed number, for naming them in a pattern.
    fn named<const N: usize>(&self) -> [Var; N];
}

impl Operands for [Var] {
    fn subject(&self) -> Var {
        self[0]
    }

    fn arguments(&self) -> &[Var] {
        &self[1..]
    }

    fn stored(&self) -> Var {
        self[self.len() - 1]
    }

    fn named<const N: usize>(&self) -> [Var; N] {
        self.try_into().expect("an operation has the operands of its format")
    }
}

impl Node {
    pub fn subject(&self) -> Var {
        self.args.subject()
    }

    pub fn arguments(&self) -> &[Var] {
        self.args.arguments()
    }

    pub fn operands<const N: usize>(&self) -> [Var; N] {
        self.args.named()
    }

    /// The variables that it reads. The operands of some nodes only name variables.
    pub fn uses(&self) -> &[Var] {
        match self.op {
            Op::Scope | Op::LoopEnd | Op::Restore(_) | Op::Join(_) | Op::Entry(_) => &[],
            _ => &self.args,
        }
    }

    /// The variables that it assigns.
    pub fn defs(&self) -> &[Var] {
        if matches!(self.op, Op::Restore(_)) { &self.args } else { self.dst.as_slice() }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct VarInfo {
    /// None for a temporary.
    pub name: Option<Sym>,
    pub span: Span,
    /// Empty until the body is specialized.
    pub ty: Type,
    /// It holds no count of its own: something else keeps its value alive.
    pub borrowed: bool,
    /// Its object is in the stack frame, so releasing it only releases the parts.
    pub in_arena: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct InlinedCall {
    pub callee: Sym,
    /// The span of the callee's body, which tells it from another function of its name.
    pub declared: Span,
    pub span: Span,
    pub outer: Option<Origin>,
}

#[derive(Clone, Debug)]
pub struct Body {
    pub name: Sym,
    pub span: Span,
    pub params: Vec<Var>,
    pub vars: PrimaryMap<Var, VarInfo>,
    pub nodes: PrimaryMap<NodeId, Node>,
    pub origins: PrimaryMap<Origin, InlinedCall>,
    pub label_count: u32,
    pub root: Seq,
}

impl Body {
    pub fn new(name: Sym, span: Span) -> Body {
        let (vars, nodes, origins) = Default::default();
        Body { name, span, params: Vec::new(), vars, nodes, origins, label_count: 0, root: Seq::new() }
    }

    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label::from_u32(self.label_count - 1)
    }

    pub fn new_var(&mut self, ty: Type) -> Var {
        self.vars.push(VarInfo { ty, ..VarInfo::default() })
    }

    pub fn ty(&self, var: Var) -> Type {
        self.vars[var].ty
    }

    /// Visits the nodes of `seq` and of their regions, each before its regions.
    pub fn walk_seq<'b>(&'b self, seq: &[NodeId], visit: &mut impl FnMut(NodeId, &'b Node)) {
        for &id in seq {
            let node = &self.nodes[id];
            visit(id, node);
            for region in &node.regions {
                self.walk_seq(region, visit);
            }
        }
    }

    pub fn walk<'b>(&'b self, mut visit: impl FnMut(NodeId, &'b Node)) {
        self.walk_seq(&self.root, &mut visit);
    }

    pub fn any(&self, mut wanted: impl FnMut(&Node) -> bool) -> bool {
        let mut found = false;
        self.walk(|_, node| found = found || wanted(node));
        found
    }

    /// A measure of the code that `seq` becomes.
    pub fn size(&self, seq: &[NodeId]) -> usize {
        let mut size = 0;
        self.walk_seq(seq, &mut |_, node| {
            size += usize::from(!matches!(node.op, Op::Const(_) | Op::Copy | Op::Block(_) | Op::Spent))
        });
        size
    }

    /// How often each variable is assigned. A parameter is assigned by the call.
    pub fn def_counts(&self) -> SecondaryMap<Var, u32> {
        let mut counts = SecondaryMap::with_capacity(self.vars.len());
        for &param in self.params.iter() {
            counts[param] += 1;
        }
        self.walk(|_, node| {
            for &var in node.defs().iter() {
                counts[var] += 1;
            }
        });
        counts
    }

    pub fn use_counts(&self) -> SecondaryMap<Var, u32> {
        let mut counts = SecondaryMap::with_capacity(self.vars.len());
        self.walk(|_, node| {
            for &var in node.uses().iter() {
                counts[var] += 1;
            }
        });
        counts
    }

    /// Whether the last node of `seq` is one that control never passes.
    pub fn diverges(&self, seq: &[NodeId]) -> bool {
        seq.last().is_some_and(|&last| self.nodes[last].op.diverges())
    }

    /// Replaces each node, innermost first, by what `rewrite` emits for it.
    pub fn rewrite(&mut self, mut rewrite: impl FnMut(&mut Builder, NodeId)) {
        fn visit(builder: &mut Builder, seq: Seq, rewrite: &mut impl FnMut(&mut Builder, NodeId)) -> Seq {
            builder.region(|builder| {
                for id in seq {
                    builder.map_regions(id, |builder, region| visit(builder, region, rewrite));
                    builder.locate(id);
                    rewrite(builder, id);
                }
            })
        }
        self.rebuild(|builder, root| visit(builder, root, &mut rewrite));
    }

    /// Replaces the root region by what `rebuild` makes of it.
    pub fn rebuild(&mut self, rebuild: impl FnOnce(&mut Builder, Seq) -> Seq) {
        let root = std::mem::take(&mut self.root);
        let mut builder = Builder::new(std::mem::replace(self, Body::new(self.name, self.span)));
        let root = rebuild(&mut builder, root);
        *self = Body { root, ..builder.body };
    }
}
