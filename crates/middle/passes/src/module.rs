//! A specialized program: its functions, grouped into the SCCs of the call graph, each SCC with its context.

use crate::heap_graph::HeapGraph;
use crate::layout::Layouts;
use crate::tail_shifts::Nearest;
use crate::tracking::{LateStore, Tracked};
use crate::{Effects, LoopFacts};
use cranelift_entity::{EntityRef, SecondaryMap};
use meguru_abi::{BuiltinId, class, signature};
use meguru_base::{Line, Span};
use meguru_cir::ir::{Body, Cleanup, CloneId, Control, Node, NodeId, Op, Tag};
use meguru_cir::print::Printer;
use meguru_cir::program::{Def, DefKind, Program};
use meguru_cir::types::{Repr, Test, Type};
use meguru_infer::{Fact, Facts, Source, Specialized};
use petgraph::graph::{DiGraph, NodeIndex};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub optimize: bool,
    /// Without it, only the regions with handlers go through LoopForm.
    pub loop_signal_ir: bool,
    pub verify: bool,
}

pub struct Function {
    pub id: CloneId,
    pub source: Source,
    pub body: Body,
    pub summary: Summary,
    /// The same code, entered through a suspended frame.
    pub resumption: Option<Body>,
    /// The layouts of its frame. State 0 is a frame that has not started.
    pub states: Vec<State>,
    pub loops: Vec<LoopFacts>,
    pub(crate) late_stores: Vec<LateStore>,
    pub decisions: Vec<(Span, Decision)>,
}

#[derive(Clone, Default)]
pub struct State {
    pub fields: Vec<Repr>,
    pub has_handlers: bool,
}

/// What a pass chose to do, for `explain`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    ReplacedByFields,
    Fused,
    RegionFolded,
    RegionKeptSignal,
    ShiftInPlace,
    ShiftAborts,
    ShiftCaptures(Capture),
}

/// Why a `shift` does not run in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capture {
    UnknownDelimiter,
    MultiShot,
    NotLast,
    HoldsObservable,
    Suspends,
    StartsTasks,
}

/// What callers know of a function.
#[derive(Clone, Default)]
pub struct Summary {
    pub result: Type,
    pub effects: Effects,
    pub is_recursive: bool,
    /// It is only ever entered through a frame.
    pub is_coroutine: bool,
    /// It may run many times: it is reached from a loop or a recursion.
    pub is_hot: bool,
    pub call_sites: u32,
    pub(crate) delimiter: Option<Nearest>,
    /// Which parameters take over the caller's reference.
    pub owned: Vec<bool>,
    /// Which parameters are only looked at, so that their objects may be in the caller's arena.
    pub confined: Vec<bool>,
}

/// The context of one SCC. Passes record their findings in its functions.
#[derive(Default)]
pub struct Scc {
    pub functions: Vec<Function>,
}

pub struct Module<'p> {
    pub program: &'p Program<'p>,
    pub options: Options,
    pub facts: Facts,
    pub heap: HeapGraph,
    pub(crate) tracked: Tracked,
    pub layouts: Layouts,
    pub entry: CloneId,
    /// Callees come before their callers.
    pub sccs: Vec<Scc>,
    /// The SCCs by their height in the condensation graph. Those of one level do not call each other.
    pub(crate) levels: Vec<Vec<usize>>,
    places: SecondaryMap<CloneId, (usize, usize)>,
    /// Some suspension of the program can pass through a delimiter.
    pub(crate) suspends_past_delimiters: bool,
    /// Some function has a `fini` or `cleanup` block.
    pub has_handlers: bool,
    /// Those of the functions that have been inlined at every call since.
    pub earlier_decisions: Vec<(Span, Decision)>,
}

impl<'p> Module<'p> {
    pub(crate) fn new(program: &'p Program<'p>, options: Options, specialized: Specialized) -> Module<'p> {
        let Specialized { facts, clones, entry } = specialized;
        let heap = HeapGraph::new(program.catalog, &facts, clones.values().map(|clone| &clone.1), |id| &clones[id].1);
        let suspends_past_delimiters =
            clones.values().any(|(_, body)| body.any(|node| passes_delimiters(program, node)));
        let mut nodes = clones.values().flat_map(|(_, body)| body.nodes.values());
        let has_handlers = nodes.any(|node| matches!(node.op, Op::Cleanup(Cleanup::Handler)));
        let function = |(id, (source, body))| {
            let summary = Summary { result: facts.get(Fact::Result(id)), ..Summary::default() };
            Function {
                id,
                source,
                body,
                summary,
                resumption: None,
                states: Vec::new(),
                loops: Vec::new(),
                late_stores: Vec::new(),
                decisions: Vec::new(),
            }
        };
        let sccs = vec![Scc { functions: clones.into_iter().map(function).collect() }];
        let (layouts, levels, places) = (Layouts::new(program, &facts), Vec::new(), SecondaryMap::new());
        Module {
            program,
            options,
            facts,
            heap,
            tracked: Tracked::default(),
            layouts,
            entry,
            sccs,
            levels,
            places,
            suspends_past_delimiters,
            has_handlers,
            earlier_decisions: Vec::new(),
        }
    }

    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.sccs.iter().flat_map(|scc| &scc.functions)
    }

    /// None while a pass has its SCC in hand, or if nothing starts or calls it.
    pub fn function(&self, id: CloneId) -> Option<&Function> {
        let (scc, position) = self.places[id];
        self.sccs.get(scc)?.functions.get(position).filter(|function| function.id == id)
    }

    /// It runs the initialisers of a static box, so each of its callers skips it nearly always.
    pub fn is_rare(&self, id: CloneId) -> bool {
        self.definition(id).is_some_and(|def| matches!(def.kind, DefKind::Maker))
    }

    /// The definition whose own code the function is. None for a lambda or a dispatcher.
    pub fn definition(&self, id: CloneId) -> Option<&Def<'p>> {
        match self.function(id)?.source {
            Source::Function(func, _) if func.part == 0 => Some(&self.program.defs[func.def]),
            _ => None,
        }
    }

    /// The generators that the node may run.
    pub(crate) fn generators(&self, body: &Body, node: &Node) -> Vec<CloneId> {
        let runs_one = matches!(node.op, Op::Each(_))
            || node.op.is_builtin(BuiltinId::GENERATOR_NEXT)
            || node.op.is_builtin(BuiltinId::GENERATOR_DELEGATE);
        let atoms = if runs_one {
            self.facts.atoms_passing(body.ty(node.subject()), Test::Native(class::GENERATOR))
        } else {
            Vec::new()
        };
        atoms.into_iter().flat_map(|atom| self.facts.atoms[atom].coroutines.iter().copied()).collect()
    }

    /// Drops the functions that nothing reaches, and groups the others by the calls that they make now.
    pub(crate) fn regroup(&mut self) {
        let mut functions: Vec<Option<Function>> = Vec::new();
        for function in std::mem::take(&mut self.sccs).into_iter().flat_map(|scc| scc.functions) {
            let index = function.id.index();
            functions.resize_with(functions.len().max(index + 1), || None);
            functions[index] = Some(function);
        }
        let mut summaries = vec![Summary::default(); functions.len()];
        let mut edges = vec![Vec::new(); functions.len()];
        let (mut reached, mut pending) = (vec![false; functions.len()], vec![self.entry.index()]);
        (reached[self.entry.index()], summaries[self.entry.index()].is_coroutine) = (true, true);
        while let Some(caller) = pending.pop() {
            let body = &functions[caller].as_ref().expect("a function that is called has been kept").body;
            // The block of a `resetn` runs again for each resumption.
            let repeats_frames =
                body.any(|node| matches!(node.op, Op::Control(Control::Reset { multi_shot: true, .. }, _)));
            visit_calls(body, &body.root, false, &mut |node, in_loop| {
                let in_loop = in_loop || repeats_frames && matches!(node.op, Op::Frame(_));
                edges[caller].extend(self.generators(body, node).into_iter().map(|callee| (callee.index(), in_loop)));
                let (Op::Call(callee, _) | Op::Frame(callee)) = node.op else { return };
                edges[caller].push((callee.index(), in_loop));
                summaries[callee.index()].call_sites += 1;
                summaries[callee.index()].is_coroutine |= matches!(node.op, Op::Frame(_));
                pending.extend((!std::mem::replace(&mut reached[callee.index()], true)).then_some(callee.index()));
            });
        }
        let mut graph = DiGraph::<(), ()>::new();
        for _ in 0..functions.len() {
            graph.add_node(());
        }
        for (caller, edges) in edges.iter_mut().enumerate() {
            edges.retain(|edge| reached[edge.0]);
            for edge in edges.iter() {
                graph.add_edge(NodeIndex::new(caller), NodeIndex::new(edge.0), ());
            }
        }
        let mut groups = petgraph::algo::kosaraju_scc(&graph);
        groups.retain(|group| reached[group[0].index()]);
        for group in groups.iter().rev() {
            for member in group.iter().map(|member| member.index()) {
                summaries[member].is_recursive = group.len() > 1 || edges[member].iter().any(|edge| edge.0 == member);
                summaries[member].is_hot |= summaries[member].is_recursive;
                let is_hot = summaries[member].is_hot;
                for &(callee, in_loop) in edges[member].iter() {
                    summaries[callee].is_hot |= is_hot || in_loop;
                }
            }
        }
        let dropped = functions.iter().flatten().filter(|function| !reached[function.id.index()]);
        self.earlier_decisions.extend(dropped.flat_map(|function| &function.decisions));
        let mut heights = vec![0; functions.len()];
        (self.levels, self.places) = Default::default();
        for mut group in groups {
            group.sort_unstable();
            let height =
                group.iter().flat_map(|member| &edges[member.index()]).map(|edge| heights[edge.0]).max().unwrap_or(0);
            self.levels.resize_with(self.levels.len().max(height + 1), Vec::new);
            self.levels[height].push(self.sccs.len());
            let mut scc = Scc::default();
            for member in group.into_iter().map(NodeIndex::index) {
                let mut function = functions[member].take().expect("each function is in one group");
                function.summary =
                    Summary { result: function.summary.result, ..std::mem::take(&mut summaries[member]) };
                (heights[member], self.places[function.id]) = (height + 1, (self.sccs.len(), scc.functions.len()));
                scc.functions.push(function);
            }
            self.sccs.push(scc);
        }
    }

    pub fn name(&self, id: CloneId) -> String {
        self.function(id).map_or_else(|| id.to_string(), |function| format!("{}#{}", function.body.name, id.as_u32()))
    }

    /// Each function, callers first, as the last pass left it.
    pub fn listing(&self) -> Vec<(CloneId, Vec<Line>)> {
        let printer = Printer { program: self.program, types: &self.facts.types, clone_name: &|id| self.name(id) };
        let mut functions: Vec<&Function> = self.functions().collect();
        functions.sort_by_key(|function| function.id);
        let lines = |function: &Function| {
            let name = self.name(function.id);
            let direct = (function.resumption.is_none() || !function.summary.is_coroutine)
                .then(|| printer.body(&name, &function.body));
            let resumed = function.resumption.as_ref().map(|body| printer.body(&format!("{name}.resume"), body));
            (function.id, direct.into_iter().chain(resumed).flatten().collect())
        };
        functions.into_iter().map(lines).collect()
    }
}

fn visit_calls(body: &Body, seq: &[NodeId], in_loop: bool, visit: &mut impl FnMut(&Node, bool)) {
    for node in seq.iter().map(|&id| &body.nodes[id]) {
        visit(node, in_loop);
        for region in node.regions.iter() {
            visit_calls(body, region, in_loop || matches!(node.op, Op::Loop(_) | Op::Each(_)), visit);
        }
    }
}

/// It waits, or has a `shift` with a tag.
fn passes_delimiters(program: &Program, node: &Node) -> bool {
    match node.op {
        Op::Control(Control::Shift { tag }, _) => tag != Tag::default(),
        Op::Builtin(BuiltinId::CONTINUATION_RESUME | BuiltinId::GENERATOR_NEXT | BuiltinId::GENERATOR_DELEGATE, _) => {
            false
        }
        Op::Builtin(id, _) => program.catalog[id].effects.has(signature::Effects::WAITS),
        _ => false,
    }
}
