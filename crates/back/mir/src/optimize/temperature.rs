//! A block is cold if every way into it is.

use crate::graph::Graph;
use crate::ir::Function;

pub fn mark_cold(function: &mut Function) -> bool {
    let graph = Graph::new(function);
    for &block in &graph.order[1..] {
        let mut earlier = graph.predecessors(block).filter(|&from| graph.position[from] < graph.position[block]);
        // A loop in a handler is as hot as any other.
        let is_cold = earlier.all(|from| function.blocks[from].is_cold) && !graph.is_loop_header(block);
        function.blocks[block].is_cold |= is_cold;
    }
    function.blocks[Function::ENTRY].is_cold = false;
    true
}
