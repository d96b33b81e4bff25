//! Collects the declarations of all files, before any code is resolved.

use super::namespace::{Entity, Namespace, built_in_type};
use super::only;
use crate::ir::Sym;
use crate::program::*;
use crate::types::Test;
use cranelift_entity::PrimaryMap;
use meguru_syntax::ast::{self, BoxKind, Decl, Member, Payload, PropertyKind};
use meguru_syntax::{Diagnostic, FileId, LoadedFile, Span, suggest};
use rustc_hash::FxHashSet;
use std::sync::OnceLock;

pub fn sym(name: &ast::Name) -> Sym {
    name.text.as_str().into()
}

/// `files` ends with the entry file, and the ids of `library` follow theirs.
pub fn declare<'a>(files: &'a [LoadedFile], library: &'a [LoadedFile]) -> Program<'a> {
    let entry_file = files.last().expect("the entry file is always listed");
    let mut program = Program {
        boxes: PrimaryMap::new(),
        enums: PrimaryMap::new(),
        variants: PrimaryMap::new(),
        defs: PrimaryMap::new(),
        names: Namespace::new(library[0].id),
        initialised_globals: Vec::new(),
        member_names: Default::default(),
        entry_file: entry_file.id,
        first_library_file: library[0].id,
        top_level: None,
        entry: DefId::from_u32(0),
        tests: Vec::new(),
        diagnostics: Vec::new(),
    };
    let file_start = Span::new(entry_file.id, 0..0);
    program.entry = program.define("<start>".into(), Span::new(library[0].id, 0..0), None, DefKind::Entry);
    let all = || library.iter().chain(files);
    let named: Vec<Vec<Option<Entity>>> =
        all().map(|file| file.ast.decls.iter().map(|decl| program.name(file.id, decl)).collect()).collect();
    program.alias_imports(files, &named[library.len()..]);
    let decls = || all().zip(&named).flat_map(|(file, entities)| file.ast.decls.iter().zip(entities));
    decls().for_each(|(decl, &entity)| program.fill(decl, entity));
    program.link_parents(decls().filter_map(|pair| match pair {
        (Decl::Box(decl), Some(Entity::Box(id))) => Some((*id, decl)),
        _ => None,
    }));
    if !entry_file.ast.stmts.is_empty() {
        program.top_level =
            Some(program.define("<top level>".into(), file_start, None, DefKind::TopLevel(&entry_file.ast.stmts)));
    }
    for file in files {
        super::globals::declare_assigned(&mut program, &file.ast.stmts);
    }
    program
}

impl<'a> Program<'a> {
    fn define(&mut self, name: Sym, span: Span, owner: Option<BoxId>, kind: DefKind<'a>) -> DefId {
        let name = owner.map_or(name, |owner| format!("{}.{name}", self.boxes[owner].name).into());
        self.defs.push(Def { name, span, owner, kind, unit: OnceLock::new() })
    }

    fn new_box(&mut self, name: &ast::Name, kind: BoxKind) -> BoxId {
        let id = self.boxes.push(BoxInfo {
            name: sym(name),
            span: name.span,
            kind,
            lineage: vec![self.boxes.next_key()],
            type_params: Vec::new(),
            interfaces: Vec::new(),
            fields: Vec::new(),
            methods: Default::default(),
            properties: Default::default(),
            initialiser: None,
            birth_once: Vec::new(),
            maker: None,
            extends: None,
        });
        if kind == BoxKind::Static {
            self.boxes[id].maker = Some(self.define("<instance>".into(), name.span, Some(id), DefKind::Maker));
        }
        id
    }

    pub(super) fn new_global(&mut self, name: &ast::Name) -> Entity {
        let id = self.new_box(name, BoxKind::Static);
        self.boxes[id].fields.push(plain_field("value".into(), name.span));
        Entity::Global(id)
    }

    fn name(&mut self, file: FileId, decl: &'a Decl) -> Option<Entity> {
        let (name, entity) = match decl {
            Decl::Box(decl) => {
                let extends = built_in_type(&decl.name.text).filter(|_| file >= self.first_library_file);
                if let Some(&id) = extends.and_then(|test| self.names.extensions.get(&test)) {
                    return Some(Entity::Box(id));
                }
                let id = self.new_box(&decl.name, decl.kind);
                self.boxes[id].extends = extends;
                self.names.extensions.extend(extends.map(|test| (test, id)));
                (&decl.name, Entity::Box(id))
            }
            Decl::Enum(decl) => {
                let info = EnumInfo { name: sym(&decl.name), span: decl.name.span, variants: Vec::new() };
                (&decl.name, Entity::Enum(self.enums.push(info)))
            }
            Decl::Global(global) => match self.names.entity(file, sym(&global.name)) {
                Some(Entity::Global(id)) if self.boxes[id].span.file == file && global.init.is_none() => return None,
                _ => (&global.name, self.new_global(&global.name)),
            },
            Decl::Function(function) => {
                let def = self.define(sym(&function.name), function.name.span, None, DefKind::Function(function));
                self.names.declare_function(file, sym(&function.name), function.params.len(), def);
                return None;
            }
            Decl::StaticMethod { .. } => return None,
        };
        self.names.declare(file, sym(name), entity);
        Some(entity)
    }

    fn alias_imports(&mut self, files: &[LoadedFile], named: &[Vec<Option<Entity>>]) {
        let only_static = |entities: &[Option<Entity>]| {
            let is_static =
                |entity: &&Entity| matches!(entity, Entity::Box(id) if self.boxes[*id].kind == BoxKind::Static);
            only(entities.iter().flatten().filter(is_static)).copied()
        };
        let statics: rustc_hash::FxHashMap<FileId, Option<Entity>> =
            files.iter().zip(named).map(|(file, entities)| (file.id, only_static(entities))).collect();
        for file in files {
            for import in &file.imports {
                let declared_here = |entity| self.entity_span(entity).file == file.id;
                if let Some(entity) = statics[&import.file]
                    && !self.names.entity(file.id, sym(&import.alias)).is_some_and(declared_here)
                {
                    self.names.declare(file.id, sym(&import.alias), entity);
                }
            }
        }
    }

    pub fn entity_span(&self, entity: Entity) -> Span {
        match entity {
            Entity::Box(id) | Entity::Global(id) => self.boxes[id].span,
            Entity::Enum(id) => self.enums[id].span,
        }
    }

    fn fill(&mut self, decl: &'a Decl, entity: Option<Entity>) {
        match (decl, entity) {
            (Decl::Box(decl), Some(Entity::Box(id))) => self.fill_box(id, decl),
            (Decl::Enum(decl), Some(Entity::Enum(id))) => self.fill_enum(id, decl),
            (Decl::Global(global), Some(Entity::Global(id))) => {
                self.boxes[id].fields[0].annotation = self.declared_annotation(&global.ty, &[], "global", &global.name);
                if let Some(init) = &global.init {
                    let def =
                        self.define("<initialiser>".into(), global.span, Some(id), DefKind::GlobalInitialiser(init));
                    self.boxes[id].initialiser = Some(def);
                    if !self.in_library(global.span) {
                        self.initialised_globals.push(id);
                    }
                }
            }
            (Decl::StaticMethod { owner, function }, _) => match self.names.entity(owner.span.file, sym(owner)) {
                Some(Entity::Box(id)) if !self.in_library(self.boxes[id].span) => {
                    self.add_method(id, function, DefKind::Function(function))
                }
                _ => {
                    let id = self.new_box(owner, BoxKind::Instance);
                    self.names.declare(owner.span.file, sym(owner), Entity::Box(id));
                    self.add_method(id, function, DefKind::Function(function));
                }
            },
            _ => {}
        }
    }

    fn add_method(&mut self, id: BoxId, function: &'a ast::Function, kind: DefKind<'a>) {
        let name = sym(&function.name);
        let def = self.define(name, function.name.span, Some(id), kind);
        let arities = self.boxes[id].methods.entry(name).or_default();
        arities.retain(|&earlier| self.defs[earlier].arity() != function.params.len());
        arities.push(def);
        self.member_names.insert(name);
    }

    fn fill_box(&mut self, id: BoxId, decl: &'a ast::BoxDecl) {
        self.boxes[id].type_params = decl.type_params.iter().map(sym).collect();
        for member in &decl.members {
            match member {
                Member::Field(field) => {
                    let type_params = self.boxes[id].type_params.clone();
                    let annotation = self.declared_annotation(&field.ty, &type_params, "field", &field.name);
                    let info = plain_field(sym(&field.name), field.name.span);
                    self.member_names.insert(info.name);
                    self.boxes[id].fields.retain(|earlier| earlier.name != info.name);
                    self.boxes[id].fields.push(FieldInfo {
                        annotation,
                        weak: field.weak,
                        private: field.private,
                        ..info
                    });
                }
                Member::Property(ast::Property { kind, getter }) => {
                    let name = sym(&getter.name);
                    let mut def = self.define(name, getter.name.span, Some(id), DefKind::Method(getter));
                    if *kind != PropertyKind::Computed {
                        def = self.define(name, getter.name.span, Some(id), DefKind::Once(name, def));
                    }
                    self.boxes[id].birth_once.extend((*kind == PropertyKind::BirthOnce).then_some(def));
                    self.boxes[id].properties.insert(name, def);
                }
                Member::Method(_) if decl.kind == BoxKind::Interface => {}
                Member::Method(function) => self.add_method(id, function, DefKind::Method(function)),
                Member::StaticMethod(function) => self.add_method(id, function, DefKind::Function(function)),
                Member::StaticInit(_) => {}
            }
        }
        let initialises =
            |member: &Member| matches!(member, Member::Field(ast::Field { init: Some(_), .. }) | Member::StaticInit(_));
        if decl.members.iter().any(initialises) {
            let def = self.define("<initialisers>".into(), decl.name.span, Some(id), DefKind::Initialiser(decl));
            self.boxes[id].initialiser = Some(def);
        }
    }

    fn fill_enum(&mut self, owner: EnumId, decl: &ast::EnumDecl) {
        let type_params: Vec<Sym> = decl.type_params.iter().map(sym).collect();
        for variant in &decl.variants {
            let name = sym(&variant.name);
            if self.enums[owner].variants.iter().any(|&earlier| self.variants[earlier].name == name) {
                self.diagnostics
                    .push(Diagnostic::error(variant.name.span, format!("the variant `{name}` is declared twice")));
                continue;
            }
            let written: Vec<(Sym, Span, Option<ast::Type>)> = match &variant.payload {
                Payload::None => Vec::new(),
                Payload::Positional(types) => types
                    .iter()
                    .enumerate()
                    .map(|(at, ty)| (at.to_string().into(), ty.span, Some(ty.clone())))
                    .collect(),
                Payload::Named(fields) => {
                    fields.iter().map(|field| (sym(&field.name), field.name.span, field.ty.clone())).collect()
                }
            };
            let field = |(name, span, ty)| FieldInfo {
                annotation: self.declared_annotation(&ty, &type_params, "a payload of", &variant.name),
                ..plain_field(name, span)
            };
            let fields = written.into_iter().map(field).collect();
            let named_fields = matches!(variant.payload, Payload::Named(_));
            let id = self.variants.push(VariantInfo { name, span: variant.name.span, owner, fields, named_fields });
            self.enums[owner].variants.push(id);
            self.names.declare_variant(decl.span.file, name, id);
        }
    }

    fn link_parents(&mut self, boxes: impl Iterator<Item = (BoxId, &'a ast::BoxDecl)>) {
        let mut parents = cranelift_entity::SecondaryMap::<BoxId, Vec<BoxId>>::new();
        let mut interfaces = parents.clone();
        for (id, decl) in boxes {
            let named = |name: &ast::Name| match self.names.entity(name.span.file, sym(name)) {
                Some(Entity::Box(parent)) if self.boxes[parent].extends.is_none() => Some(parent),
                _ => None,
            };
            interfaces[id] = decl.interfaces.iter().filter_map(named).collect();
            parents[id] = decl.parents.iter().filter_map(named).collect();
            let unknown = decl.parents.iter().filter(|name| named(name).is_none());
            let errors: Vec<Diagnostic> = unknown.map(|name| self.unknown(name, "box to delegate to", [])).collect();
            self.diagnostics.extend(errors);
        }
        for id in self.boxes.keys() {
            let (mut lineage, mut stack) = (Vec::new(), vec![id]);
            let mut seen = FxHashSet::default();
            while let Some(next) = stack.pop() {
                if seen.insert(next) {
                    lineage.push(next);
                    stack.extend(parents[next].iter().rev());
                } else if next == id {
                    let info = &self.boxes[id];
                    self.diagnostics.push(Diagnostic::error(info.span, format!("`{}` delegates to itself", info.name)));
                }
            }
            self.boxes[id].interfaces =
                lineage.iter().flat_map(|&ancestor| interfaces[ancestor].iter().copied()).collect();
            self.boxes[id].lineage = lineage;
        }
    }

    fn declared_annotation(
        &mut self,
        ty: &Option<ast::Type>,
        type_params: &[Sym],
        what: &str,
        name: &ast::Name,
    ) -> Option<Annotation> {
        let annotation = self.annotation(ty.as_ref()?, type_params, &format!("{what} `{}`", name.text));
        annotation.unwrap_or_else(|warning| {
            self.diagnostics.push(*warning);
            None
        })
    }

    /// None if it means "any".
    pub(crate) fn annotation(
        &self,
        ty: &ast::Type,
        type_params: &[Sym],
        place: &str,
    ) -> Result<Option<Annotation>, Box<Diagnostic>> {
        let name = sym(&ty.name);
        match self.type_named(ty.span.file, name) {
            _ if type_params.contains(&name) => Ok(None),
            Some(Test::Box(id)) if self.boxes[id].kind == BoxKind::Interface => Ok(None),
            Some(test) => Ok(Some(Annotation { test, name, span: ty.span, place: place.into() })),
            None => Err(Box::new(Diagnostic::warning(
                ty.span,
                format!("the type `{name}` is not declared, so it accepts any value"),
            ))),
        }
    }

    pub fn type_named(&self, file: FileId, name: Sym) -> Option<Test> {
        match self.names.entity(file, name) {
            Some(Entity::Box(id)) => Some(self.boxes[id].extends.unwrap_or(Test::Box(id))),
            Some(Entity::Enum(id)) => Some(Test::Enum(id)),
            _ => built_in_type(name.as_str()),
        }
    }

    /// The error for a name that means nothing, with the likeliest of `nearby` and the declared names.
    pub(crate) fn unknown(
        &self,
        name: &ast::Name,
        what: &str,
        nearby: impl IntoIterator<Item = &'static str>,
    ) -> Diagnostic {
        let likely = suggest(&name.text, nearby.into_iter().chain(self.names.likeliest(name.span.file, sym(name))));
        Diagnostic::error(name.span, format!("there is no {what} named `{}`", name.text)).suggesting(likely)
    }
}

fn plain_field(name: Sym, span: Span) -> FieldInfo {
    FieldInfo { name, span, annotation: None, weak: false, private: false }
}
