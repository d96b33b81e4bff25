//! The small steps that build a graph.

use crate::ir::*;
use meguru_base::Span;

/// Where instructions are appended, and where in the source they come from.
pub struct Cursor<'c> {
    pub function: &'c mut Function,
    pub block: &'c mut Block,
    pub span: Span,
}

pub trait Build {
    fn cursor(&mut self) -> Cursor<'_>;

    fn function(&mut self) -> &mut Function {
        self.cursor().function
    }

    fn current(&mut self) -> &mut BlockData {
        let cursor = self.cursor();
        &mut cursor.function.blocks[*cursor.block]
    }

    fn int(&mut self, bits: u64) -> Value {
        self.function().int(bits)
    }

    fn world(&mut self) -> Value {
        self.function().constant(Ty::Int, Const::World)
    }

    fn emit(&mut self, op: Op, args: &[Value], results: &[Ty]) -> Values {
        let results: Values = results.iter().map(|&ty| self.function().new_value(ty)).collect();
        let inst = Inst { op, args: args.into(), results: results.clone(), span: self.cursor().span };
        self.current().insts.push(inst);
        results
    }

    fn compute(&mut self, op: Op, args: &[Value], ty: Ty) -> Value {
        match self.function().fold(op, args) {
            Some(bits) => self.function().constant(ty, Const::Bits(bits)),
            None => self.emit(op, args, &[ty])[0],
        }
    }

    fn binary(&mut self, op: BinOp, left: Value, right: Value) -> Value {
        let ty = self.function().ty(left);
        self.compute(Op::BinOp(op), &[left, right], ty)
    }

    fn binary_with(&mut self, op: BinOp, left: Value, right: u64) -> Value {
        let right = self.int(right);
        self.binary(op, left, right)
    }

    fn compare(&mut self, compare: Compare, left: Value, right: Value) -> Value {
        self.compute(Op::Compare(compare), &[left, right], Ty::Int)
    }

    fn compare_with(&mut self, compare: Compare, left: Value, right: u64) -> Value {
        let right = self.int(right);
        self.compare(compare, left, right)
    }

    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.compute(Op::TypeOp(TypeOp::Select), &[condition, then, otherwise], Ty::Int)
    }

    fn is_pointer(&mut self, word: Value) -> Value {
        let zero = self.int(0);
        self.compare(Compare::Lt, zero, word)
    }

    fn load(&mut self, address: Value, access: Access, ty: Ty) -> Value {
        self.emit(Op::BoxCall(BoxCall::Load(access)), &[address], &[ty])[0]
    }

    fn store(&mut self, address: Value, access: Access, value: Value) {
        self.emit(Op::BoxCall(BoxCall::Store(access)), &[address, value], &[]);
    }

    fn new_block(&mut self, params: &[Ty], is_cold: bool) -> Block {
        let block = self.function().new_block(params, is_cold);
        self.function().blocks[block].span = self.cursor().span;
        block
    }

    fn cold_block(&mut self) -> Block {
        self.new_block(&[], true)
    }

    fn enter(&mut self, block: Block) -> Values {
        *self.cursor().block = block;
        self.function().blocks[block].params.clone()
    }

    /// What is lowered next goes to a block that nothing reaches.
    fn terminate(&mut self, terminator: Terminator) {
        self.current().terminator = terminator;
        self.current().span = self.cursor().span;
        let next = self.new_block(&[], false);
        self.enter(next);
    }

    fn jump(&mut self, target: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge { target, args: args.into() }));
    }

    fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        self.terminate(Terminator::Branch {
            value: condition,
            cases: vec![0],
            edges: vec![otherwise.into(), then.into()],
        });
    }

    /// Goes on if the condition holds, and otherwise to `failed`.
    fn guard(&mut self, condition: Value, failed: Block) {
        let passed = Block::from_u32(self.function().blocks.len() as u32);
        self.branch(condition, passed, failed);
    }

    fn switch(&mut self, value: Value, mut cases: Vec<(u64, Block)>, default: Block) {
        cases.retain(|case| case.1 != default);
        cases.sort_by_key(|case| case.0);
        cases.dedup_by_key(|case| case.0);
        let edges = cases.iter().map(|case| case.1).chain([default]).map(Edge::from).collect();
        self.terminate(Terminator::Branch { value, cases: cases.iter().map(|case| case.0).collect(), edges });
    }

    /// Goes to `done`, and on from there. Gives its parameters.
    fn finish_at(&mut self, done: Block, args: &[Value]) -> Values {
        self.jump(done, args);
        self.enter(done)
    }
}
