//! Gives every diagnostic, bottom-up over the SCCs of the reference graph.
//!
//! A type here is an upper bound that follows from what the language calls *certain*; all else is `Type::ANY`. Code is
//! reported only when no value of its type would do. An annotated place is taken to hold its type and not null, since
//! otherwise no annotation could contradict another.

mod calls;
mod comparisons;
mod continuations;
mod fields;
mod flow;
mod hooks;
mod library;
mod members;
mod outline;
mod problem;
mod send;
mod slips;
mod spelling;
mod values;
mod vocabulary;

pub use members::{MemberInfo, members};

use cranelift_entity::{EntityRef, SecondaryMap};
use flow::Context;
use meguru_base::{Diagnostic, Span, Sym};
use meguru_cir::program::{BoxId, DefId, Program};
use meguru_cir::types::{Type, TypeTable};
use meguru_project::Loaded;
use outline::Outline;
use petgraph::graph::DiGraph;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Mutex, OnceLock};
use values::Summary;
use vocabulary::Vocabulary;

/// With fewer definitions, starting threads costs more than they save.
const PARALLEL_DEFS: usize = 200;

pub struct Checked {
    /// In order of place. Those of loading and parsing are not among them.
    pub diagnostics: Vec<Diagnostic>,
    known: Known,
}

/// The certain types in one definition.
#[derive(Default)]
pub struct Certain {
    pub table: TypeTable,
    /// Each variable, by the place that declares it.
    pub variables: Vec<(Span, Type)>,
    /// Each name after a `.`, with the type of what stands before it.
    pub receivers: Vec<(Span, Type)>,
}

/// What the context of an SCC may read of the rest of the program.
#[derive(Default)]
struct Known {
    /// For each box, itself and those that delegate to it.
    families: SecondaryMap<BoxId, Vec<BoxId>>,
    outlines: SecondaryMap<DefId, Outline>,
    /// Fields need no declaration, so any instance may have one of these.
    assigned_fields: FxHashSet<Sym>,
    /// Any instance may have any field.
    assigns_computed_field: bool,
    /// The library's classes that the program names. Only so can it have an object whose class defines operators.
    named_classes: Vec<meguru_abi::ClassId>,
    results: SecondaryMap<DefId, Option<Summary>>,
    library_results: Mutex<FxHashMap<DefId, Summary>>,
    vocabulary: OnceLock<Vocabulary>,
}

/// Recurses as deep as the code nests, so it and rayon's threads need large stacks.
pub fn check(program: &Program) -> Checked {
    let own = program.defs.iter().filter(|(_, def)| !program.in_library(def.span));
    let defs: Vec<DefId> = own.map(|(id, _)| id).collect();
    let parallel = defs.len() >= PARALLEL_DEFS;
    let mut known = Known { named_classes: hooks::named_classes(program), ..Known::default() };
    for (id, info) in &program.boxes {
        for &ancestor in info.lineage.iter() {
            known.families[ancestor].push(id);
        }
    }
    let outlines = map(parallel, &defs, |&def| Outline::new(program, &known.families, def));
    let mut diagnostics = program.diagnostics.clone();
    for (&def, outline) in defs.iter().zip(outlines) {
        diagnostics.extend_from_slice(&program.unit(def).diagnostics);
        known.assigned_fields.extend(&outline.assigned_fields);
        known.assigns_computed_field |= outline.assigns_computed_field;
        known.outlines[def] = outline;
    }
    diagnostics.extend(slips::idle_start(program, &known));
    for level in levels(program, &defs, &known) {
        let solved = map(parallel, &level, |scc| Context::new(program, &known).solve(scc));
        for (scc, (results, found)) in level.iter().zip(solved) {
            for (&def, result) in scc.iter().zip(results) {
                known.results[def] = Some(result);
            }
            diagnostics.extend(found);
        }
    }
    diagnostics.sort();
    diagnostics.dedup();
    Checked { diagnostics, known }
}

impl Checked {
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// All that is wrong, with the diagnostics of loading. Text that did not parse or load leaves names undeclared. So a
    /// file with such an error shows no others, and no file shows one about a name that is written in it.
    pub fn report(&self, Loaded { diagnostics: of_loading, sources, visibility, .. }: &Loaded) -> Vec<Diagnostic> {
        let broken: FxHashSet<_> =
            of_loading.iter().filter(|found| found.is_error()).map(|found| found.span.file).collect();
        let is_separator = |character: char| !character.is_alphanumeric() && character != '_';
        let doubtful: FxHashSet<&str> =
            broken.iter().flat_map(|&file| sources[file].text.split(is_separator)).collect();
        let is_echo =
            |span: Span| broken.contains(&span.file) || !doubtful.is_empty() && doubtful.contains(sources.text(span));
        let own = self.diagnostics.iter().filter(|found| !is_echo(found.span));
        let mut all: Vec<Diagnostic> = of_loading.iter().chain(own).cloned().collect();
        // The user cannot mend a dependency.
        all.retain(|found| found.is_error() || !visibility.in_dependency(found.span.file));
        all.sort();
        all
    }

    /// Worked out again on request, so that a compilation keeps no types that only an editor reads.
    pub fn certain(&self, program: &Program, def: DefId) -> Certain {
        Context::new(program, &self.known).inspect(def)
    }
}

fn map<T: Sync, R: Send>(parallel: bool, items: &[T], work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
    if parallel && items.len() > 1 { items.par_iter().map(work).collect() } else { items.iter().map(work).collect() }
}

/// The first finding, if there is one for each item.
fn unanimous<T>(mut findings: impl Iterator<Item = Option<T>>) -> Option<T> {
    findings.next()?.filter(|_| findings.all(|other| other.is_some()))
}

/// The SCCs, grouped so that each refers only to itself and to earlier groups.
fn levels(program: &Program, defs: &[DefId], known: &Known) -> Vec<Vec<Vec<DefId>>> {
    let callees = |def: DefId| known.outlines[def].callees.iter().copied();
    let mut graph = DiGraph::<DefId, ()>::with_capacity(program.defs.len(), 0);
    let nodes: Vec<_> = program.defs.keys().map(|def| graph.add_node(def)).collect();
    for &def in defs {
        for callee in callees(def) {
            graph.add_edge(nodes[def.index()], nodes[callee.index()], ());
        }
    }
    let mut heights = SecondaryMap::<DefId, usize>::new();
    let mut levels: Vec<Vec<Vec<DefId>>> = Vec::new();
    for scc in petgraph::algo::kosaraju_scc(&graph) {
        let mut scc: Vec<DefId> = scc.into_iter().map(|node| graph[node]).collect();
        if program.in_library(program.defs[scc[0]].span) {
            continue;
        }
        scc.sort();
        let level = scc.iter().flat_map(|&def| callees(def)).map(|callee| heights[callee]).max().unwrap_or(0);
        for &def in scc.iter() {
            heights[def] = level + 1;
        }
        levels.resize_with(levels.len().max(level + 1), Vec::new);
        levels[level].push(scc);
    }
    levels
}
