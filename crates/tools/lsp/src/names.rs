//! What each name in a file means, gathered from name resolution and the certain types.

use crate::workspace::{Analysis, Cursor};
use meguru_base::{FileId, Span, Sym};
use meguru_cir::program::DefId;
use meguru_cir::types::Type;
use meguru_sema::check::{Certain, MemberInfo, members};
use meguru_syntax::ast::{Name, Path};
use meguru_syntax::lexer::lex;
use std::collections::{HashMap, HashSet};

pub struct Names<'a> {
    analysis: &'a Analysis<'a>,
    /// Each name or reserved word, in order.
    pub words: Vec<Span>,
    /// From a use to its declaration.
    resolved: HashMap<Span, Span>,
    pub defs: Vec<(DefId, Certain)>,
    /// For each name after a `.`, its place in `defs` and the type of its receiver.
    receivers: HashMap<Span, (usize, Type)>,
    /// The places that declare boxes, enums, variants, functions and members.
    declarations: HashSet<Span>,
}

impl<'a> Names<'a> {
    pub fn new(analysis: &'a Analysis<'a>, file: FileId) -> Names<'a> {
        let program = &analysis.program;
        let tokens = lex(file, &analysis.loaded.sources[file].text).tokens;
        let words = tokens.iter().filter(|token| token.kind.is_word()).map(|token| Span::new(file, token.range()));
        let own = program.defs.iter().filter(|(_, def)| def.span.file == file);
        let defs: Vec<(DefId, Certain)> = own.map(|(id, _)| (id, analysis.checked.certain(program, id))).collect();
        let resolved = defs.iter().flat_map(|(def, _)| program.unit(*def).references.iter().copied()).collect();
        let mut receivers = HashMap::new();
        for (index, (_, certain)) in defs.iter().enumerate() {
            receivers.extend(certain.receivers.iter().map(|&(span, ty)| (span, (index, ty))));
        }
        let fields = program.boxes.values().flat_map(|info| &info.fields).map(|field| field.span);
        let declarations = (defs.iter().map(|(def, _)| program.defs[*def].span).chain(fields))
            .chain(program.boxes.values().map(|info| info.span))
            .chain(program.enums.values().map(|info| info.span))
            .chain(program.variants.values().map(|info| info.span))
            .filter(|span| span.file == file)
            .collect();
        Names { analysis, words: words.collect(), resolved, defs, receivers, declarations }
    }

    /// A cursor just after a word is still on it.
    pub fn word_at(&self, cursor: Cursor) -> Option<Span> {
        let next = self.words.partition_point(|word| word.end < cursor.offset);
        self.words.get(next).copied().filter(|word| word.start <= cursor.offset)
    }

    /// The members that a name after a `.` may mean. If its receiver is not certain, those of every type.
    pub fn members(&self, word: Span, wanted: Option<Sym>) -> Option<Vec<MemberInfo>> {
        let &(index, receiver) = self.receivers.get(&word)?;
        let (_, certain) = &self.defs[index];
        Some(members(&self.analysis.program, &certain.table, receiver, wanted))
    }

    /// The word, with the one before it if a `.` joins them.
    pub fn path_at(&self, word: Span) -> Path {
        let sources = &self.analysis.loaded.sources;
        let name = |span| Name { text: sources.text(span).into(), span };
        let before = self.words[..self.words.partition_point(|other| other.start < word.start)].last();
        let is_joined =
            |before: &&Span| sources.text(Span { start: before.end, end: word.start, ..word }).trim() == ".";
        Path { module: before.filter(is_joined).copied().map(name), name: name(word) }
    }

    /// The places that may declare the word.
    pub fn declarations(&self, word: Span) -> Vec<Span> {
        let program = &self.analysis.program;
        let name = Sym::from(self.analysis.loaded.sources.text(word));
        if let Some(&declaration) = self.resolved.get(&word) {
            return vec![declaration];
        }
        if self.declarations.contains(&word) {
            return vec![word];
        }
        let Some(members) = self.members(word, Some(name)) else {
            // Annotations, parents and aliases name a declaration without being code.
            let path = self.path_at(word);
            let found = program.find_path(&path, |entity| entity.is_type() || entity.is_value());
            return found.ok().flatten().map(|declaration| declaration.span).into_iter().collect();
        };
        let mut found: Vec<Span> = members.iter().filter_map(|member| member.span).collect();
        found.sort();
        found.dedup();
        found
    }
}
