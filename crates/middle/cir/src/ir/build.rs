//! Appending nodes to a body.

use super::{Body, Error, Label, Literal, Node, NodeId, Op, Origin, Seq, Var};
use crate::types::Type;
use meguru_base::Span;

pub struct Builder {
    pub body: Body,
    /// The region being built.
    pub out: Seq,
    /// Where new nodes come from.
    pub span: Span,
    pub origin: Option<Origin>,
}

impl Builder {
    pub fn new(body: Body) -> Builder {
        Builder { span: body.span, origin: None, out: Seq::new(), body }
    }

    pub fn finish(self) -> Body {
        Body { root: self.out, ..self.body }
    }
}

/// Whatever has a [`Builder`], so that the code of a nested region can use all of it.
pub trait Emit: Sized {
    fn builder(&mut self) -> &mut Builder;

    fn region(&mut self, build: impl FnOnce(&mut Self)) -> Seq {
        let builder = self.builder();
        let (outer, span, origin) = (std::mem::take(&mut builder.out), builder.span, builder.origin);
        build(self);
        let builder = self.builder();
        (builder.span, builder.origin) = (span, origin);
        std::mem::replace(&mut builder.out, outer)
    }

    fn push(&mut self, op: Op, dst: Option<Var>, args: &[Var], regions: Vec<Seq>) -> NodeId {
        let builder = self.builder();
        let node = Node { op, dst, args: args.into(), regions, span: builder.span, origin: builder.origin };
        let id = builder.body.nodes.push(node);
        builder.out.push(id);
        id
    }

    /// Appends a node that already exists.
    fn keep(&mut self, id: NodeId) {
        self.builder().out.push(id);
    }

    /// New nodes come from where this one does.
    fn locate(&mut self, id: NodeId) {
        let builder = self.builder();
        (builder.span, builder.origin) = (builder.body.nodes[id].span, builder.body.nodes[id].origin);
    }

    fn take_regions(&mut self, id: NodeId) -> Vec<Seq> {
        std::mem::take(&mut self.builder().body.nodes[id].regions)
    }

    fn map_regions(&mut self, id: NodeId, mut map: impl FnMut(&mut Self, Seq) -> Seq) {
        let mut regions = self.take_regions(id);
        for region in &mut regions {
            *region = map(self, std::mem::take(region));
        }
        self.builder().body.nodes[id].regions = regions;
    }

    fn act(&mut self, op: Op, args: &[Var]) {
        self.push(op, None, args, Vec::new());
    }

    fn set(&mut self, dst: Var, op: Op, args: &[Var]) {
        self.push(op, Some(dst), args, Vec::new());
    }

    fn typed(&mut self, op: Op, args: &[Var], ty: Type) -> Var {
        let dst = self.builder().body.new_var(ty);
        self.set(dst, op, args);
        dst
    }

    /// For bodies that have no types yet.
    fn value(&mut self, op: Op, args: &[Var]) -> Var {
        self.typed(op, args, Type::NEVER)
    }

    fn constant(&mut self, literal: Literal) -> Var {
        let ty = Type::of_literal(&literal);
        self.typed(Op::Const(literal), &[], ty)
    }

    fn int(&mut self, value: i64) -> Var {
        self.constant(Literal::Int(value))
    }

    fn null(&mut self) -> Var {
        self.constant(Literal::Null)
    }

    fn label(&mut self) -> Label {
        self.builder().body.new_label()
    }

    fn block(&mut self, build: impl FnOnce(&mut Self, Label)) {
        let label = self.label();
        let body = self.region(|this| build(this, label));
        self.push(Op::Block(label), None, &[], vec![body]);
    }

    fn if_else(&mut self, condition: Var, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        let regions = vec![self.region(then), self.region(otherwise)];
        self.push(Op::If, None, &[condition], regions);
    }

    /// Leaves `label` if the condition is `when`.
    fn exit_if(&mut self, condition: Var, when: bool, label: Label) {
        let mut regions = vec![Seq::new(), Seq::new()];
        regions[usize::from(!when)] = self.region(|this| this.act(Op::Exit(label), &[]));
        self.push(Op::If, None, &[condition], regions);
    }

    fn fail(&mut self, error: Error, operands: &[Var]) {
        let failure = self.typed(Op::Failure(error), operands, Type::FAILURE);
        self.act(Op::Throw, &[failure]);
    }
}

impl Emit for Builder {
    fn builder(&mut self) -> &mut Builder {
        self
    }
}
