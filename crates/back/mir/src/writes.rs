//! Tells each call of a function what that function may write, so that what is known of other places survives it.

use crate::ir::{BoxCall, Call, Callee, FuncRef, Function, Op, Places, Terminator};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};

pub fn narrow_writes_of_calls(functions: &mut PrimaryMap<FuncRef, Function>) {
    let mut callers = SecondaryMap::<FuncRef, Vec<FuncRef>>::new();
    let mut writes = SecondaryMap::<FuncRef, Places>::new();
    for (id, function) in functions.iter_mut() {
        for (callee, call) in calls_of_functions(function) {
            callers[callee].push(id);
            call.writes = Places::IMMUTABLE;
        }
        writes[id] = own_writes(function);
    }
    let mut pending: Vec<FuncRef> = functions.keys().collect();
    while let Some(callee) = pending.pop() {
        for &caller in &callers[callee] {
            let joined = writes[caller].and(writes[callee]);
            if std::mem::replace(&mut writes[caller], joined) != joined {
                pending.push(caller);
            }
        }
    }
    for (callee, call) in functions.values_mut().flat_map(calls_of_functions) {
        call.writes = writes[callee];
    }
}

fn calls_of_functions(function: &mut Function) -> impl Iterator<Item = (FuncRef, &mut Call)> {
    let calls = function.blocks.values_mut().flat_map(|block| {
        let called =
            block.insts.iter_mut().filter_map(|inst| if let Op::Call(call) = &mut inst.op { Some(call) } else { None });
        called.chain(if let Terminator::Invoke { call, .. } = &mut block.terminator { Some(call) } else { None })
    });
    calls.filter_map(|call| if let Callee::Function(callee) = call.callee { Some((callee, call)) } else { None })
}

/// No caller knows anything of an object that the function makes, so stores into one do not count.
fn own_writes(function: &Function) -> Places {
    let insts = || function.blocks.values().flat_map(|block| &block.insts);
    let mut made = EntitySet::new();
    for inst in
        insts().filter(|inst| matches!(inst.op, Op::BoxCall(BoxCall::Allocate { .. } | BoxCall::Reserve { .. })))
    {
        made.insert(inst.result());
    }
    let of_insts = insts().map(|inst| match (inst.op, &inst.args[..]) {
        (Op::BoxCall(BoxCall::Store(_)), &[address, _]) if made.contains(address) => Places::IMMUTABLE,
        (op, _) => op.writes(),
    });
    of_insts.chain(function.blocks.values().map(|block| block.terminator.writes())).fold(Places::IMMUTABLE, Places::and)
}
