//! Makes LoopForm free. Every signal's tag is known where it is given, so it becomes a direct jump, past all the
//! dispatches that would only pass it on; and a Loop1 that nothing leaves early is inlined.

use super::Pass;
use super::simplify::tidy_blocks;
use crate::module::{Decision, Module, Scc};
use meguru_cir::ir::{Emit, Family, Op, Signal, SignalKind};

pub const PASS: Pass =
    Pass { name: "fold-loopform", consumes: &[Family::LoopForm], produces: &[Family::Structured], run };

fn run(_: &Module, scc: &mut Scc) {
    for function in &mut scc.functions {
        function.body.rewrite(|builder, id| {
            let nodes = &mut builder.body.nodes;
            match nodes[id].op {
                Op::Signal(Signal { kind: SignalKind::Next, target }) => nodes[id].op = Op::Next(target),
                Op::Signal(Signal { target, .. }) => nodes[id].op = Op::Exit(target),
                Op::LoopBegin(label) => {
                    let (turn, dispatch) = (nodes[id].regions[0][0], nodes[id].regions[0][1]);
                    let again = Signal { kind: SignalKind::Next, target: label };
                    let repeats = matches!(&nodes[dispatch].op, Op::LoopBranch(signals) if signals.contains(&again));
                    nodes[id].op = if repeats { Op::Loop(label) } else { Op::Block(label) };
                    nodes[id].regions = std::mem::take(&mut nodes[turn].regions);
                    function.decisions.push((nodes[id].span, Decision::RegionFolded));
                }
                _ => {}
            }
            builder.keep(id);
        });
        tidy_blocks(&mut function.body);
    }
}
