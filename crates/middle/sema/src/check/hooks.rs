//! Lets pass the operators, `[ ]` and `for` that a native box of the library defines.

use super::flow::Walk;
use meguru_abi::ClassId;
use meguru_cir::ir::{BinaryOp, Member, Node, Op, UnaryOp};
use meguru_cir::program::Program;
use meguru_cir::rules;
use meguru_cir::types::{Shape, Test, Type};

pub fn named_classes(program: &Program) -> Vec<ClassId> {
    let own_files = || program.sources.iter().filter(|&(file, _)| file < program.first_library_file);
    let is_named = |name: &str| own_files().any(|(_, file)| file.text.contains(name));
    program.catalog.public_classes().filter(|(_, class)| is_named(class.name)).map(|(id, _)| id).collect()
}

impl Walk<'_, '_> {
    /// The type of the result, if the class of an operand may define the operator.
    pub(super) fn hooked_operator(&mut self, node: &Node) -> Option<Type> {
        let op = match node.op {
            Op::Unary(UnaryOp::Neg) => BinaryOp::Mul,
            Op::Unary(UnaryOp::BitNot) => BinaryOp::BitXor,
            Op::Binary(op) => op,
            _ => return None,
        };
        let (program, named) = (self.context.program, &self.context.known.named_classes);
        let hooks = program.operator_hooks(op).into_iter().filter(|(class, _)| named.contains(class));
        let tests: Vec<Test> = hooks.map(|(class, _)| Test::Native(class)).collect();
        let operands = self.operand_types(&node.args);
        let is_hooked = operands.into_iter().any(|ty| ty.has_objects() && !self.values().fails(ty, &tests));
        is_hooked.then_some(if rules::is_comparison(op) { Type::BOOL } else { Type::ANY })
    }

    pub(super) fn is_hooked_member(&mut self, member: Member, receiver: Type) -> bool {
        let (program, table) = (self.context.program, &self.values().table);
        table.atoms_of(receiver).iter().any(
            |&atom| matches!(table.shape(atom), Shape::Native(class) if program.member_hook(*class, member).is_some()),
        )
    }
}
