//! Turns a function's tail calls of itself into a loop. The loop counts them, so endless recursion still overflows.

use super::Pass;
use super::tail_position::in_tail_position;
use crate::module::{Function, Module, Scc};
use meguru_cir::ir::{BinaryOp, Emit, Error, Literal, NodeId, Op, Var};
use meguru_cir::types::Type;

pub const PASS: Pass = Pass { name: "tail-calls", consumes: &[], produces: &[], run };

/// As many of the smallest frames as would fill a world's stack.
const MOST_TURNS: i64 = 1 << 24;

fn run(_: &Module, scc: &mut Scc) {
    for function in scc.functions.iter_mut().filter(|function| function.summary.is_recursive) {
        make_loop(function);
    }
}

fn make_loop(function: &mut Function) {
    let body = &mut function.body;
    let mut calls = in_tail_position(body);
    let others: Vec<NodeId> =
        calls.iter().filter(|&id| !matches!(body.nodes[id].op, Op::Call(callee, _) if callee == function.id)).collect();
    for id in others {
        calls.remove(id);
    }
    if calls.iter().next().is_none() {
        return;
    }
    let changes = |&index: &usize| calls.iter().any(|id| body.nodes[id].args[index] != body.params[index]);
    let changing: Vec<usize> = (0..body.params.len()).filter(changes).collect();
    let carriers: Vec<(usize, Var)> =
        changing.into_iter().map(|index| (index, body.vars.push(body.vars[body.params[index]]))).collect();
    let (again, turns_left) = (body.new_label(), body.new_var(Type::INT));
    body.rewrite(|builder, id| {
        if !calls.contains(id) {
            return builder.keep(id);
        }
        let (args, one, zero) = (builder.body.nodes[id].args.clone(), builder.int(1), builder.int(0));
        builder.set(turns_left, Op::Integer(BinaryOp::Sub), &[turns_left, one]);
        let is_exhausted = builder.typed(Op::Integer(BinaryOp::Eq), &[turns_left, zero], Type::BOOL);
        builder.if_else(is_exhausted, |builder| builder.fail(Error::stack_overflow(), &[]), |_| {});
        for &(index, carrier) in carriers.iter() {
            builder.set(carrier, Op::Copy, &[args[index]]);
        }
        builder.act(Op::Next(again), &[]);
    });
    super::simplify::tidy_blocks(body);
    body.rebuild(|builder, root| {
        builder.region(|builder| {
            builder.set(turns_left, Op::Const(Literal::Int(MOST_TURNS)), &[]);
            // Each parameter is still assigned once in a turn, which the code relies on.
            let mut turn = Vec::new();
            for &(index, carrier) in &carriers {
                let given = builder.body.vars.push(builder.body.vars[carrier]);
                let param = std::mem::replace(&mut builder.body.params[index], given);
                builder.set(carrier, Op::Copy, &[given]);
                turn.extend(builder.region(|builder| builder.set(param, Op::Copy, &[carrier])));
            }
            turn.extend(root);
            builder.push(Op::Loop(again), None, &[], vec![turn]);
            builder.act(Op::Unreachable, &[]);
        })
    });
}
