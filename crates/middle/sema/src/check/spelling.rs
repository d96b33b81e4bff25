//! Warns of fields that are misspelt or never set.

use super::flow::Walk;
use super::members::members;
use super::problem::Problem;
use super::vocabulary::Vocabulary;
use meguru_base::{Sym, suggest};
use meguru_cir::ir::Node;
use meguru_cir::types::{Shape, Type};

impl<'p> Walk<'_, 'p> {
    pub fn vocabulary(&self) -> &'p Vocabulary {
        self.context.known.vocabulary.get_or_init(|| Vocabulary::new(self.context.program))
    }

    fn may_be_assigned(&self, name: Sym) -> bool {
        self.context.known.assigns_computed_field || self.context.known.assigned_fields.contains(&name)
    }

    /// Whether the program gives some instance, record or map a field or key of this name.
    pub fn may_be_data(&self, name: Sym) -> bool {
        let words = self.vocabulary();
        self.may_be_assigned(name) || words.fields.contains(&name) || words.is_quoted(name)
    }

    /// Whether nothing at all has such a field or key, whether the program, the library or the input makes it.
    pub fn is_never_data(&self, name: Sym) -> bool {
        let (program, words) = (self.context.program, self.vocabulary());
        let in_library = || {
            let mut library = program.sources.iter().filter(|&(file, _)| file >= program.first_library_file);
            let as_field = format!(" {name}:");
            library.any(|(_, file)| file.text.contains(&as_field))
        };
        words.is_whole && !words.reads_data && !self.may_be_data(name) && !in_library()
    }

    pub fn is_method(&self, name: Sym) -> bool {
        let words = self.vocabulary();
        words.methods.contains(&name)
            || words.library_methods.contains_key(&name)
            || self.context.program.catalog.methods(name.as_str()).next().is_some()
    }

    fn is_own_instance(&mut self, receiver: Type) -> bool {
        let program = self.context.program;
        let is_own = |shape: &Shape| matches!(shape, Shape::Instance(id) if !program.boxes[*id].is_global);
        self.for_all(receiver, |values, atom| is_own(values.table.shape(atom)).then_some(())).is_some()
    }

    /// The field of the receiver, or of anything if that is not known, that `name` is nearly.
    fn likely_field(&self, receiver: Type, name: Sym) -> Option<&'static str> {
        if receiver.may_be(Type::UNKNOWN) {
            let known = self.vocabulary().fields.iter().chain(&self.context.known.assigned_fields);
            return suggest(name.as_str(), known.map(Sym::as_str));
        }
        let all = members(self.context.program, &self.context.values.table, receiver, None);
        let declared = all.iter().filter(|member| member.arity.is_none()).map(|member| member.name);
        suggest(name.as_str(), declared)
    }

    pub fn expect_set(&mut self, read: &Node, receiver: Type, name: Sym) {
        if self.may_be_assigned(name) || name.as_str().is_empty() || name.as_str().starts_with('#') {
            return;
        }
        let program = self.context.program;
        if receiver.may_be(Type::UNKNOWN) {
            if !self.may_be_data(name)
                && !self.is_method(name)
                && self.is_never_data(name)
                && let likely @ Some(_) = self.likely_field(receiver, name)
            {
                self.report(read.span, Problem::NeverSet { name, likely });
            }
        } else if self.vocabulary().is_whole && self.is_own_instance(receiver) {
            let named = members(program, &self.context.values.table, receiver, Some(name));
            let is_plain_field = self.for_all(receiver, |values, atom| {
                let (_, field) = values.declared_field(atom, name)?;
                (!program.in_library(field.span)).then_some(())
            });
            if named.is_empty() {
                let assigned = self.context.known.assigned_fields.iter().map(Sym::as_str);
                let likely = self.likely_field(receiver, name).or_else(|| suggest(name.as_str(), assigned));
                self.report(read.span, Problem::NeverSet { name, likely });
            } else if is_plain_field.is_some() {
                self.report(read.span, Problem::NeverSet { name, likely: None });
            }
        }
    }

    pub fn expect_read(&mut self, write: &Node, receiver: Type, name: Sym) {
        let (program, words) = (self.context.program, self.vocabulary());
        let is_used = words.read.contains(&name) || words.fields.contains(&name) || words.is_quoted(name);
        let is_instance = self.is_own_instance(receiver) || receiver.may_be(Type::UNKNOWN) && !words.reads_data;
        if is_used || !is_instance || !words.is_whole || program.in_library(write.span) {
            return;
        }
        if let Some(likely) = self.likely_field(receiver, name).filter(|&likely| words.read.contains(&likely.into())) {
            self.report(write.span, Problem::NeverRead { name, likely });
        }
    }
}
