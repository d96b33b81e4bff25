//! Readies a resolved body for expansion, once for all its clones.

use super::webs::split_variables;
use cranelift_entity::SecondaryMap;
use meguru_cir::ir::{Body, Builder, Emit, Member, Op, Var};
use meguru_cir::program::Program;
use meguru_sema::matching::lower_matches;

pub struct Prepared {
    pub body: Body,
    pub assignments: SecondaryMap<Var, u32>,
    /// The variable of the source that a web is a part of.
    pub part_of: SecondaryMap<Var, Option<Var>>,
}

impl Prepared {
    pub fn new(mut body: Body) -> Prepared {
        if body.nodes.values().any(|node| matches!(node.op, Op::Match(_))) {
            lower_matches(&mut body);
        }
        let part_of = split_variables(&mut body);
        Prepared { assignments: body.def_counts(), part_of, body }
    }

    pub fn dispatcher(program: &Program, member: Member, operands: usize) -> Prepared {
        let name = match member {
            Member::Get { name, .. }
            | Member::Set { name, .. }
            | Member::Method(name)
            | Member::BoundMethod(name)
            | Member::Has(name) => {
                format!("<any>.{name}")
            }
            other => format!("<any>.{other:?}"),
        };
        let mut builder = Builder::new(Body::new(name.into(), program.defs[program.entry].span));
        let params: Vec<Var> = (0..operands).map(|_| builder.body.new_var(Default::default())).collect();
        let result = builder.value(Op::Member(member), &params);
        builder.act(Op::Return, &[result]);
        Prepared::new(Body { params, ..builder.finish() })
    }
}
