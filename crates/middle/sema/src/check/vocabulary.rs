//! How the whole program uses each name. Fields need no declaration, so only this tells a misspelt one from a new one.

use meguru_base::Sym;
use meguru_cir::ir::{BinaryOp, Body, Literal, Member, Op, Var};
use meguru_cir::program::{DefId, DefKind, Program};
use meguru_cir::types::Shape;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::OnceLock;

/// The boxes of the library that make maps whose keys only the data knows.
const READERS_OF_DATA: [&str; 6] = ["Json", "Csv", "Args", "Http", "Url", "Sqlite"];

#[derive(Default)]
pub struct Vocabulary {
    /// It has a start, so no file that is not loaded brings boxes or assigns fields.
    pub is_whole: bool,
    pub reads_data: bool,
    pub read: FxHashSet<Sym>,
    /// The fields and properties of all boxes, and the fields of the program's records and variants.
    pub fields: FxHashSet<Sym>,
    /// The methods of the program's own boxes.
    pub methods: FxHashSet<Sym>,
    /// The methods of the library that are written in Hako.
    pub library_methods: FxHashMap<Sym, Vec<DefId>>,
    /// The words of the strings that have no spaces, which may be keys or the names of fields.
    quoted: FxHashSet<String>,
    keeps_none: OnceLock<bool>,
}

fn own_bodies<'p>(program: &'p Program) -> impl Iterator<Item = &'p Body> {
    let own =
        program.defs.iter().filter(|(_, def)| !program.in_library(def.span) && !matches!(def.kind, DefKind::Entry));
    own.flat_map(|(id, _)| &program.unit(id).parts)
}

impl Vocabulary {
    pub fn new(program: &Program) -> Vocabulary {
        let mut words = Vocabulary { is_whole: !crate::resolve::starts(program).is_empty(), ..Default::default() };
        for info in program.boxes.values().filter(|info| !info.is_global) {
            let in_library = program.in_library(info.span);
            let fields = info.fields.iter().filter(|field| !in_library || !field.private);
            words.fields.extend(fields.map(|field| field.name).chain(info.properties.keys().copied()));
            for (&name, defs) in &info.methods {
                if in_library {
                    words.library_methods.entry(name).or_default().extend(defs);
                } else {
                    words.methods.insert(name);
                }
            }
        }
        words.fields.extend(program.variants.values().flat_map(|variant| &variant.fields).map(|field| field.name));
        for node in own_bodies(program).flat_map(|body| body.nodes.values()) {
            words.note(program, &node.op);
        }
        words
    }

    fn note(&mut self, program: &Program, op: &Op) {
        let is_reader = |id| READERS_OF_DATA.contains(&program.boxes[id].name.as_str());
        match op {
            Op::Member(Member::Get { name, .. }) => {
                self.read.insert(*name);
            }
            Op::Member(Member::Method(name)) => {
                self.read.insert(*name);
                self.reads_data |= name.as_str() == "json";
            }
            Op::Make(Shape::Record(names)) | Op::Update(names) => self.fields.extend(names.iter()),
            Op::Const(Literal::String(text)) if !text.contains(' ') => {
                let is_separator = |character: char| !character.is_alphanumeric() && character != '_';
                self.quoted.extend(text.split(is_separator).map(String::from));
            }
            Op::CallFunction(func) => self.reads_data |= program.defs[func.def].owner.is_some_and(is_reader),
            Op::Make(Shape::Functions(funcs)) => {
                self.reads_data |= funcs.iter().any(|func| program.defs[func.def].owner.is_some_and(is_reader));
            }
            Op::Static(id) => self.reads_data |= is_reader(*id),
            _ => {}
        }
    }

    pub fn is_quoted(&self, name: Sym) -> bool {
        self.quoted.contains(name.as_str())
    }

    /// Whether the program may do more with a `None` than test it where it is made.
    pub fn keeps_none(&self, program: &Program) -> bool {
        *self.keeps_none.get_or_init(|| {
            let mut giving = FxHashMap::default();
            own_bodies(program).any(|body| {
                let kept = kept_values(body);
                let mut sources = body.nodes.values().filter(|node| node.dst.is_some_and(|dst| kept.contains(&dst)));
                sources.any(|node| match &node.op {
                    Op::Member(Member::Method(name) | Member::Get { name, .. }) => self
                        .library_methods
                        .get(name)
                        .into_iter()
                        .flatten()
                        .any(|&def| gives_none(program, def, &mut giving)),
                    op => makes_none(program, op, &mut giving),
                })
            })
        })
    }
}

/// The variables that are used for more than a comparison or a `match`.
fn kept_values(body: &Body) -> FxHashSet<Var> {
    let keeps = |op: &Op| !matches!(op, Op::Binary(BinaryOp::Eq | BinaryOp::Ne) | Op::Match(_));
    body.nodes.values().filter(|node| keeps(&node.op)).flat_map(|node| node.uses()).copied().collect()
}

/// By itself, or through the functions of the library.
fn makes_none(program: &Program, op: &Op, known: &mut FxHashMap<DefId, bool>) -> bool {
    match op {
        Op::Make(Shape::Variant(id)) => program.variants[*id].name.as_str() == "None",
        Op::CallFunction(func) if program.in_library(program.defs[func.def].span) => {
            gives_none(program, func.def, known)
        }
        _ => false,
    }
}

fn gives_none(program: &Program, def: DefId, known: &mut FxHashMap<DefId, bool>) -> bool {
    if let Some(&gives) = known.get(&def) {
        return gives;
    }
    known.insert(def, false);
    let mut nodes = program.unit(def).parts.iter().flat_map(|body| body.nodes.values());
    let gives = nodes.any(|node| makes_none(program, &node.op, known));
    known.insert(def, gives);
    gives
}
