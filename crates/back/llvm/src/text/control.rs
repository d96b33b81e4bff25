//! Terminators, and the `phi` operands that their edges give.

use super::function::Writer;
use super::kinds::Kind;
use meguru_mir::ir::{Block, Edge, Terminator, Value};
use std::fmt::Write;

/// How much more often an edge is taken than one to a cold block. It is what `__builtin_expect` says.
const USUAL_WEIGHT: u32 = 2000;
const AS_IT_IS: &str = r#", !{!"llvm.loop.unroll.disable"}, !{!"llvm.loop.vectorize.enable", i1 false}"#;

impl Writer<'_, '_> {
    pub fn terminator(&mut self) {
        match &self.function.blocks[self.block].terminator {
            Terminator::Unreachable => self.write("unreachable"),
            Terminator::Return(values) => self.leave(values),
            Terminator::Invoke { call, args, edges } => self.invoke(call.callee, args, edges),
            Terminator::Branch { value, cases, edges } => self.branch(*value, cases, edges),
            Terminator::Jump(edge) => {
                self.pass(edge, &self.block.to_string());
                let name = self.loop_name(edge.target);
                self.write(format_args!("br label %{}{name}", edge.target));
            }
        }
    }

    fn pass(&mut self, edge: &Edge, from: &str) {
        for (&param, &arg) in self.function.blocks[edge.target].params.iter().zip(&edge.args) {
            let arrival = format!("[ {}, %{from} ]", self.operand(arg, self.kinds[param]));
            self.arrivals[param].push(arrival);
        }
    }

    fn is_back_edge(&self, target: Block) -> bool {
        self.graph.position[target] <= self.graph.position[self.block]
    }

    /// Marks an edge back to a loop's header with the place of the loop's test, which remarks then name. A loop that
    /// seldom runs is not worth making larger.
    fn loop_name(&mut self, target: Block) -> String {
        if !self.is_back_edge(target) {
            return String::new();
        }
        let (header, latch) = (&self.function.blocks[target], &self.function.blocks[self.block]);
        let test = if matches!(latch.terminator, Terminator::Branch { .. }) { latch } else { header };
        let (location, hints) =
            (self.location_of(test.span), if header.is_cold || latch.is_cold { AS_IT_IS } else { "" });
        let define = |own| format!("!{{{own}, {location}{hints}}}");
        let node = self.loops[target].unwrap_or_else(|| self.module.metadata.distinct(define));
        self.loops[target] = Some(node);
        format!(", !llvm.loop {node}")
    }

    /// An edge with arguments gets a block of its own, since two edges of a branch may lead to one target.
    fn branch(&mut self, value: Value, cases: &[u64], edges: &[Edge]) {
        let (mut labels, mut detours) = (Vec::new(), String::new());
        for edge in edges {
            if edge.args.is_empty() && !self.is_back_edge(edge.target) {
                labels.push(edge.target.to_string());
                continue;
            }
            let label = self.fresh_name();
            self.pass(edge, &label);
            _ = writeln!(detours, "{label}:\n  br label %{}{}", edge.target, self.loop_name(edge.target));
            labels.push(label);
        }
        // MIR has the edge for all other values last, and LLVM has it first.
        let mut targets: Vec<Block> = edges.iter().map(|edge| edge.target).collect();
        targets.rotate_right(1);
        let (weights, other) = (self.weights(&targets), &labels[cases.len()]);
        if cases == [0] {
            let condition = self.typed(value, Kind::Condition);
            self.write(format_args!("br {condition}, label %{other}, label %{}{weights}", labels[0]));
        } else {
            let value = self.typed(value, Kind::Int);
            let cases = cases.iter().zip(&labels).map(|(&case, label)| format!(" i64 {}, label %{label}", case as i64));
            self.write(format_args!("switch {value}, label %{other} [{} ]{weights}", cases.collect::<String>()));
        }
        self.bodies[self.block] += &detours;
    }

    /// Says which targets are rare, if only some are.
    pub fn weights(&mut self, targets: &[Block]) -> String {
        let is_cold = |&target: &Block| self.function.blocks[target].is_cold;
        if targets.iter().all(is_cold) || !targets.iter().any(is_cold) {
            return String::new();
        }
        let weights = targets.iter().map(|target| format!(", i32 {}", if is_cold(target) { 1 } else { USUAL_WEIGHT }));
        let definition = format!(r#"!{{!"branch_weights"{}}}"#, weights.collect::<String>());
        format!(", !prof {}", self.module.metadata.node(definition))
    }
}
