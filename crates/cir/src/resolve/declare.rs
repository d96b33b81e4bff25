//! Collects the declarations of all files, before any code is resolved.

use super::built_in_type;
use super::namespace::{Declaration, Entity, Namespace};
use crate::ir::Sym;
use crate::program::*;
use crate::types::Test;
use cranelift_entity::PrimaryMap;
use meguru_syntax::ast::{self, BoxKind, Decl, DeclKind, Member, Payload, PropertyKind};
use meguru_syntax::{Diagnostic, FileId, Loaded, LoadedFile, Span, suggest};
use rustc_hash::FxHashSet;
use std::sync::OnceLock;

pub fn sym(name: &ast::Name) -> Sym {
    name.text.as_str().into()
}

/// The ids of `library` follow those of the loaded files.
pub fn declare<'a>(Loaded { files, sources, .. }: &'a Loaded, library: &'a [LoadedFile]) -> Program<'a> {
    let entry_file = files.last().expect("the entry file is always listed");
    let mut program = Program {
        sources,
        boxes: PrimaryMap::new(),
        enums: PrimaryMap::new(),
        variants: PrimaryMap::new(),
        defs: PrimaryMap::new(),
        names: Namespace::new(files, library[0].id),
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
    let decls = || all().zip(&named).flat_map(|(file, entities)| file.ast.decls.iter().zip(entities));
    for (decl, &entity) in decls() {
        program.fill(decl, entity);
    }
    program.link_parents(decls().filter_map(|(decl, entity)| match &decl.kind {
        DeclKind::Box(decl) => Some((entity.and_then(Entity::as_box)?, decl)),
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
            is_global: false,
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
        self.boxes[id].is_global = true;
        Entity::Global(id)
    }

    /// The library marks what it keeps to itself by a leading `_`.
    pub(super) fn declare(&mut self, name: &ast::Name, entity: Entity, private: bool) {
        let private = private || self.in_library(name.span) && name.text.starts_with('_');
        self.names.declare(sym(name), Declaration { entity, span: name.span, private });
    }

    fn name(&mut self, file: FileId, decl: &'a Decl) -> Option<Entity> {
        let (name, entity) = match &decl.kind {
            DeclKind::Box(decl) => {
                let extends = built_in_type(&decl.name.text).filter(|_| file >= self.first_library_file);
                if let Some(&id) = extends.and_then(|test| self.names.extensions.get(&test)) {
                    return Some(Entity::Box(id));
                }
                let id = self.new_box(&decl.name, decl.kind);
                self.boxes[id].extends = extends;
                self.names.extensions.extend(extends.map(|test| (test, id)));
                (&decl.name, if decl.kind == BoxKind::Static { Entity::StaticBox(id) } else { Entity::Box(id) })
            }
            DeclKind::Enum(decl) => {
                let info = EnumInfo { name: sym(&decl.name), span: decl.name.span, variants: Vec::new() };
                (&decl.name, Entity::Enum(self.enums.push(info)))
            }
            DeclKind::Global(global) => {
                if global.init.is_none() && self.names.own(file, sym(&global.name), Entity::is_global).is_some() {
                    return None;
                }
                (&global.name, self.new_global(&global.name))
            }
            DeclKind::Function(function) => {
                let def = self.define(sym(&function.name), function.name.span, None, DefKind::Function(function));
                (&function.name, Entity::Function { def, arity: function.params.len() })
            }
            DeclKind::StaticMethod { .. } => return None,
        };
        self.declare(name, entity, decl.private);
        Some(entity)
    }

    fn fill(&mut self, decl: &'a Decl, entity: Option<Entity>) {
        let private = decl.private;
        match (&decl.kind, entity) {
            (DeclKind::Box(decl), Some(Entity::Box(id) | Entity::StaticBox(id))) => self.fill_box(id, decl),
            (DeclKind::Enum(decl), Some(Entity::Enum(id))) => self.fill_enum(id, decl, private),
            (DeclKind::Global(global), Some(Entity::Global(id))) => {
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
            (DeclKind::StaticMethod { owner, function }, _) => {
                let declared = self.names.imported(owner.span.file, sym(owner), Entity::is_box);
                let id = declared.and_then(|declaration| declaration.entity.as_box()).unwrap_or_else(|| {
                    let id = self.new_box(owner, BoxKind::Instance);
                    self.declare(owner, Entity::Box(id), private);
                    id
                });
                self.add_method(id, function, DefKind::Function(function));
            }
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

    fn fill_enum(&mut self, owner: EnumId, decl: &ast::EnumDecl, private: bool) {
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
            self.declare(&variant.name, Entity::Variant(id), private);
        }
    }

    fn link_parents(&mut self, boxes: impl Iterator<Item = (BoxId, &'a ast::BoxDecl)>) {
        let mut parents = cranelift_entity::SecondaryMap::<BoxId, Vec<BoxId>>::new();
        let mut interfaces = parents.clone();
        for (id, decl) in boxes {
            interfaces[id] = decl.interfaces.iter().filter_map(|path| self.parent_at(path)).collect();
            for path in &decl.parents {
                match self.parent_at(path) {
                    Some(parent) => parents[id].push(parent),
                    None => self.diagnostics.push(self.unknown(&path.name, "box to delegate to", [])),
                }
            }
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

    fn parent_at(&mut self, path: &ast::Path) -> Option<BoxId> {
        let found = self.find_path(path, Entity::is_box).unwrap_or_else(|clash| {
            self.diagnostics.push(self.clash(&path.name, clash));
            Some(clash.first)
        });
        found?.entity.as_box().filter(|&parent| self.boxes[parent].extends.is_none())
    }

    fn declared_annotation(
        &mut self,
        ty: &Option<ast::Type>,
        type_params: &[Sym],
        what: &str,
        name: &ast::Name,
    ) -> Option<Annotation> {
        let annotation = self.annotation(ty.as_ref()?, type_params, &format!("{what} `{}`", name.text));
        annotation.unwrap_or_else(|problem| {
            self.diagnostics.push(*problem);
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
        let name = &ty.path.name;
        if ty.path.module.is_none() && type_params.contains(&sym(name)) {
            return Ok(None);
        }
        match self.type_at(&ty.path).map_err(|clash| self.clash(name, clash))? {
            Some(Test::Box(id)) if self.boxes[id].kind == BoxKind::Interface => Ok(None),
            Some(test) => {
                let name = self.type_name(test, &name.text).into();
                Ok(Some(Annotation { test, name, span: ty.span, place: place.into() }))
            }
            None => Err(Box::new(Diagnostic::warning(
                ty.span,
                format!("the type `{}` is not declared, so it accepts any value", name.text),
            ))),
        }
    }

    /// The error for a name that means nothing, with the likeliest of `nearby` and the declared names.
    pub(crate) fn unknown(
        &self,
        name: &ast::Name,
        what: &str,
        nearby: impl IntoIterator<Item = &'static str>,
    ) -> Diagnostic {
        let error = Diagnostic::error(name.span, format!("there is no {what} named `{}`", name.text));
        if let Some(hidden) = self.names.hidden(sym(name)).filter(|hidden| hidden.span.file != name.span.file) {
            return error.with_note(hidden.span, "this one is private to its file");
        }
        error.suggesting(suggest(&name.text, nearby.into_iter().chain(self.names.likeliest(name.span.file, sym(name)))))
    }
}

fn plain_field(name: Sym, span: Span) -> FieldInfo {
    FieldInfo { name, span, annotation: None, weak: false, private: false }
}
