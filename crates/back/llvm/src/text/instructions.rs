//! Arithmetic. No operation on floats carries a flag, so LLVM may neither reorder nor fuse them.

use super::function::Writer;
use super::kinds::Kind;
use meguru_mir::ir::{BinOp, BoxCall, Compare, Inst, Op, Safepoint, TypeOp, Value};

impl Writer<'_, '_> {
    pub fn instruction(&mut self, inst: &Inst) {
        let text = match (inst.op, &inst.args[..]) {
            (Op::Call(call), args) => return self.plain_call(call.callee, args, &inst.results),
            (Op::BoxCall(BoxCall::Store(access)), &[address, value]) => return self.store(address, access, value),
            (Op::BoxCall(BoxCall::Slot { size }), _) => return self.slots[inst.results[0]] = Some(size),
            (Op::BoxCall(BoxCall::Load(access)), &[address]) => self.load(address, access, inst.results[0]),
            (Op::Safepoint(Safepoint::StackExhausted), _) => self.is_stack_exhausted(),
            (Op::BinOp(BinOp::Add), &[base, offset]) if self.kinds[inst.results[0]] == Kind::Pointer => {
                self.address(base, offset, inst.results[0])
            }
            (Op::BinOp(op), &[left, right]) => self.binary(op, left, right),
            (Op::Compare(compare), &[left, right]) => self.compare(compare, left, right),
            (Op::TypeOp(op), args) => self.type_op(op, args, self.kinds[inst.results[0]]),
            (other, _) => unreachable!("{other:?} is not legal"),
        };
        self.set(inst.results[0], text);
    }

    fn binary(&mut self, op: BinOp, left: Value, right: Value) -> String {
        let kind = self.function.ty(left).into();
        let (left, mut right) = (self.operand(left, kind), self.operand(right, kind));
        if matches!(op, BinOp::Shl | BinOp::Shr | BinOp::UnsignedShr) {
            right = self.compute(format_args!("and i64 {right}, 63"));
        }
        let name = match op {
            BinOp::MulHigh => return self.high_product(&left, &right),
            BinOp::Add => "add",
            BinOp::Sub => "sub",
            BinOp::Mul => "mul",
            BinOp::Div => "sdiv",
            BinOp::Rem => "srem",
            BinOp::UnsignedDiv => "udiv",
            BinOp::UnsignedRem => "urem",
            BinOp::And => "and",
            BinOp::Or => "or",
            BinOp::Xor => "xor",
            BinOp::Shl => "shl",
            BinOp::Shr => "ashr",
            BinOp::UnsignedShr => "lshr",
            BinOp::FloatAdd => "fadd",
            BinOp::FloatSub => "fsub",
            BinOp::FloatMul => "fmul",
            BinOp::FloatDiv => "fdiv",
        };
        format!("{name} {kind} {left}, {right}")
    }

    fn high_product(&mut self, left: &str, right: &str) -> String {
        let [left, right] = [left, right].map(|factor| self.compute(format_args!("zext i64 {factor} to i128")));
        let product = self.compute(format_args!("mul nuw i128 {left}, {right}"));
        let high = self.compute(format_args!("lshr i128 {product}, 64"));
        format!("trunc i128 {high} to i64")
    }

    fn compare(&mut self, compare: Compare, left: Value, right: Value) -> String {
        let name = match compare {
            Compare::Eq => "icmp eq",
            Compare::Lt => "icmp slt",
            Compare::UnsignedLt => "icmp ult",
            Compare::FloatEq => "fcmp oeq",
            Compare::FloatLt => "fcmp olt",
            Compare::FloatLe => "fcmp ole",
        };
        let kind = self.function.ty(left).into();
        format!("{name} {}, {}", self.typed(left, kind), self.operand(right, kind))
    }

    fn type_op(&mut self, op: TypeOp, args: &[Value], result: Kind) -> String {
        let kind = if op == TypeOp::Select { Kind::Condition } else { self.function.ty(args[0]).into() };
        let first = self.typed(args[0], kind);
        match op {
            TypeOp::ToFloat => format!("sitofp {first} to double"),
            TypeOp::ToInt => format!("call i64 @llvm.fptosi.sat.i64.f64({first})"),
            TypeOp::ToBits | TypeOp::FromBits => format!("bitcast {first} to {result}"),
            TypeOp::Sqrt => format!("call double @llvm.sqrt.f64({first})"),
            TypeOp::Abs => format!("call double @llvm.fabs.f64({first})"),
            TypeOp::Floor => format!("call double @llvm.floor.f64({first})"),
            TypeOp::Ceil => format!("call double @llvm.ceil.f64({first})"),
            TypeOp::Select => {
                format!("select {first}, {}, {}", self.typed(args[1], result), self.typed(args[2], result))
            }
        }
    }
}
