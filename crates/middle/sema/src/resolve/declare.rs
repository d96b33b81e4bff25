//! Collects the declarations of all files, before any code is resolved.

use cranelift_entity::PrimaryMap;
use meguru_abi::Catalog;
use meguru_base::{Diagnostic, FileId, Span, Sym};
use meguru_cir::program::{Declaration, Entity, Namespace, built_in_type, sym, *};
use meguru_cir::types::Annotation;
use meguru_project::{Loaded, LoadedFile};
use meguru_syntax::ast;
use meguru_syntax::ast::{BoxKind, Decl, DeclKind, Member, Payload, PropertyKind};
use rustc_hash::FxHashSet;
use std::sync::OnceLock;

/// The ids of `library` follow those of the loaded files.
pub fn declare<'a>(
    Loaded { files, sources, visibility, .. }: &'a Loaded,
    library: &'a [LoadedFile],
    catalog: &'static Catalog,
) -> Program<'a> {
    let entry_file = files.last().expect("the entry file is always listed");
    let mut program = Program {
        sources,
        catalog,
        resolve: super::resolve_def,
        boxes: PrimaryMap::new(),
        enums: PrimaryMap::new(),
        variants: PrimaryMap::new(),
        defs: PrimaryMap::new(),
        names: Namespace::new(files, visibility.clone(), library[0].id, catalog),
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
    program.entry = define(&mut program, "<start>".into(), Span::new(library[0].id, 0..0), None, DefKind::Entry);
    let all = || library.iter().chain(files);
    let named: Vec<Vec<Option<Entity>>> = all()
        .map(|file| file.ast.decls.iter().map(|decl| name_declaration(&mut program, file.id, decl)).collect())
        .collect();
    let decls = || all().zip(&named).flat_map(|(file, entities)| file.ast.decls.iter().zip(entities));
    for (decl, &entity) in decls() {
        fill(&mut program, decl, entity);
    }
    link_parents(
        &mut program,
        decls().filter_map(|(decl, entity)| match &decl.kind {
            DeclKind::Box(decl) => Some((entity.and_then(Entity::as_box)?, decl)),
            _ => None,
        }),
    );
    if !entry_file.ast.stmts.is_empty() {
        program.top_level = Some(define(
            &mut program,
            "<top level>".into(),
            file_start,
            None,
            DefKind::TopLevel(&entry_file.ast.stmts),
        ));
    }
    for file in files {
        super::globals::declare_assigned(&mut program, &file.ast.stmts);
    }
    program
}

fn define<'a>(program: &mut Program<'a>, name: Sym, span: Span, owner: Option<BoxId>, kind: DefKind<'a>) -> DefId {
    let name = owner.map_or(name, |owner| format!("{}.{name}", program.boxes[owner].name).into());
    program.defs.push(Def { name, span, owner, kind, unit: OnceLock::new() })
}

fn new_box<'a>(program: &mut Program<'a>, name: &ast::Name, kind: BoxKind) -> BoxId {
    let id = program.boxes.push(BoxInfo {
        name: sym(name),
        span: name.span,
        kind,
        lineage: vec![program.boxes.next_key()],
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
        program.boxes[id].maker = Some(define(program, "<instance>".into(), name.span, Some(id), DefKind::Maker));
    }
    id
}

pub(super) fn new_global<'a>(program: &mut Program<'a>, name: &ast::Name) -> Entity {
    let id = new_box(program, name, BoxKind::Static);
    program.boxes[id].fields.push(plain_field("value".into(), name.span));
    program.boxes[id].is_global = true;
    Entity::Global(id)
}

/// The library marks what it keeps to itself by a leading `_`.
pub(super) fn declare_name<'a>(program: &mut Program<'a>, name: &ast::Name, entity: Entity, private: bool) {
    let private = private || program.in_library(name.span) && name.text.starts_with('_');
    program.names.declare(sym(name), Declaration { entity, span: name.span, private });
}

fn name_declaration<'a>(program: &mut Program<'a>, file: FileId, decl: &'a Decl) -> Option<Entity> {
    let (name, entity) = match &decl.kind {
        DeclKind::Box(decl) => {
            let extends =
                built_in_type(program.catalog, &decl.name.text).filter(|_| file >= program.first_library_file);
            if let Some(&id) = extends.and_then(|test| program.names.extensions.get(&test)) {
                return Some(Entity::Box(id));
            }
            let id = new_box(program, &decl.name, decl.kind);
            program.boxes[id].extends = extends;
            program.names.extensions.extend(extends.map(|test| (test, id)));
            (&decl.name, if decl.kind == BoxKind::Static { Entity::StaticBox(id) } else { Entity::Box(id) })
        }
        DeclKind::Enum(decl) => {
            let info = EnumInfo { name: sym(&decl.name), span: decl.name.span, variants: Vec::new() };
            (&decl.name, Entity::Enum(program.enums.push(info)))
        }
        DeclKind::Global(global) => {
            if global.init.is_none() && program.names.own(file, sym(&global.name), Entity::is_global).is_some() {
                return None;
            }
            (&global.name, new_global(program, &global.name))
        }
        DeclKind::Function(function) => {
            let def = define(program, sym(&function.name), function.name.span, None, DefKind::Function(function));
            (&function.name, Entity::Function { def, arity: function.params.len() })
        }
        DeclKind::StaticMethod { .. } => return None,
    };
    declare_name(program, name, entity, decl.private);
    Some(entity)
}

fn fill<'a>(program: &mut Program<'a>, decl: &'a Decl, entity: Option<Entity>) {
    let private = decl.private;
    match (&decl.kind, entity) {
        (DeclKind::Box(decl), Some(Entity::Box(id) | Entity::StaticBox(id))) => fill_box(program, id, decl),
        (DeclKind::Enum(decl), Some(Entity::Enum(id))) => fill_enum(program, id, decl, private),
        (DeclKind::Global(global), Some(Entity::Global(id))) => {
            program.boxes[id].fields[0].annotation =
                declared_annotation(program, &global.ty, &[], "global", &global.name);
            if let Some(init) = &global.init {
                let def =
                    define(program, "<initialiser>".into(), global.span, Some(id), DefKind::GlobalInitialiser(init));
                program.boxes[id].initialiser = Some(def);
                if !program.in_library(global.span) {
                    program.initialised_globals.push(id);
                }
            }
        }
        (DeclKind::StaticMethod { owner, function }, _) => {
            let declared = program.names.imported(owner.span.file, sym(owner), Entity::is_box);
            let id = declared.and_then(|declaration| declaration.entity.as_box()).unwrap_or_else(|| {
                let id = new_box(program, owner, BoxKind::Instance);
                declare_name(program, owner, Entity::Box(id), private);
                id
            });
            add_method(program, id, function, DefKind::Function(function));
        }
        _ => {}
    }
}

fn add_method<'a>(program: &mut Program<'a>, id: BoxId, function: &'a ast::Function, kind: DefKind<'a>) {
    let name = sym(&function.name);
    let def = define(program, name, function.name.span, Some(id), kind);
    let arities = program.boxes[id].methods.entry(name).or_default();
    arities.retain(|&earlier| program.defs[earlier].arity() != function.params.len());
    arities.push(def);
    program.member_names.insert(name);
}

fn fill_box<'a>(program: &mut Program<'a>, id: BoxId, decl: &'a ast::BoxDecl) {
    program.boxes[id].type_params = decl.type_params.iter().map(sym).collect();
    for member in &decl.members {
        match member {
            Member::Field(field) => {
                let type_params = program.boxes[id].type_params.clone();
                let annotation = declared_annotation(program, &field.ty, &type_params, "field", &field.name);
                let info = plain_field(sym(&field.name), field.name.span);
                program.member_names.insert(info.name);
                program.boxes[id].fields.retain(|earlier| earlier.name != info.name);
                program.boxes[id].fields.push(FieldInfo {
                    annotation,
                    weak: field.weak,
                    private: field.private,
                    ..info
                });
            }
            Member::Property(ast::Property { kind, getter }) => {
                let name = sym(&getter.name);
                let mut def = define(program, name, getter.name.span, Some(id), DefKind::Method(getter));
                if *kind != PropertyKind::Computed {
                    def = define(program, name, getter.name.span, Some(id), DefKind::Once(name, def));
                }
                program.boxes[id].birth_once.extend((*kind == PropertyKind::BirthOnce).then_some(def));
                program.boxes[id].properties.insert(name, def);
            }
            Member::Method(_) if decl.kind == BoxKind::Interface => {}
            Member::Method(function) => add_method(program, id, function, DefKind::Method(function)),
            Member::StaticMethod(function) => add_method(program, id, function, DefKind::Function(function)),
            Member::StaticInit(_) => {}
        }
    }
    let initialises =
        |member: &Member| matches!(member, Member::Field(ast::Field { init: Some(_), .. }) | Member::StaticInit(_));
    if decl.members.iter().any(initialises) {
        let def = define(program, "<initialisers>".into(), decl.name.span, Some(id), DefKind::Initialiser(decl));
        program.boxes[id].initialiser = Some(def);
    }
}

fn fill_enum<'a>(program: &mut Program<'a>, owner: EnumId, decl: &ast::EnumDecl, private: bool) {
    let type_params: Vec<Sym> = decl.type_params.iter().map(sym).collect();
    for variant in &decl.variants {
        let name = sym(&variant.name);
        if program.enums[owner].variants.iter().any(|&earlier| program.variants[earlier].name == name) {
            program
                .diagnostics
                .push(Diagnostic::error(variant.name.span, format!("the variant `{name}` is declared twice")));
            continue;
        }
        let written: Vec<(Sym, Span, Option<ast::Type>)> = match &variant.payload {
            Payload::None => Vec::new(),
            Payload::Positional(types) => {
                types.iter().enumerate().map(|(at, ty)| (at.to_string().into(), ty.span, Some(ty.clone()))).collect()
            }
            Payload::Named(fields) => {
                fields.iter().map(|field| (sym(&field.name), field.name.span, field.ty.clone())).collect()
            }
        };
        let field = |(name, span, ty)| FieldInfo {
            annotation: declared_annotation(program, &ty, &type_params, "a payload of", &variant.name),
            ..plain_field(name, span)
        };
        let fields = written.into_iter().map(field).collect();
        let named_fields = matches!(variant.payload, Payload::Named(_));
        let id = program.variants.push(VariantInfo { name, span: variant.name.span, owner, fields, named_fields });
        program.enums[owner].variants.push(id);
        declare_name(program, &variant.name, Entity::Variant(id), private);
    }
}

fn link_parents<'a>(program: &mut Program<'a>, boxes: impl Iterator<Item = (BoxId, &'a ast::BoxDecl)>) {
    let mut parents = cranelift_entity::SecondaryMap::<BoxId, Vec<BoxId>>::new();
    let mut interfaces = parents.clone();
    for (id, decl) in boxes {
        interfaces[id] = decl.interfaces.iter().filter_map(|path| parent_at(program, path)).collect();
        for path in &decl.parents {
            match parent_at(program, path) {
                Some(parent) => parents[id].push(parent),
                None => program.diagnostics.push(program.unknown(&path.name, "box to delegate to", [])),
            }
        }
    }
    for id in program.boxes.keys() {
        let (mut lineage, mut stack) = (Vec::new(), vec![id]);
        let mut seen = FxHashSet::default();
        while let Some(next) = stack.pop() {
            if seen.insert(next) {
                lineage.push(next);
                stack.extend(parents[next].iter().rev());
            } else if next == id {
                let info = &program.boxes[id];
                program.diagnostics.push(Diagnostic::error(info.span, format!("`{}` delegates to itself", info.name)));
            }
        }
        program.boxes[id].interfaces =
            lineage.iter().flat_map(|&ancestor| interfaces[ancestor].iter().copied()).collect();
        program.boxes[id].lineage = lineage;
    }
}

fn parent_at<'a>(program: &mut Program<'a>, path: &ast::Path) -> Option<BoxId> {
    let found = program.find_path(path, Entity::is_box).unwrap_or_else(|clash| {
        program.diagnostics.push(program.clash(&path.name, clash));
        Some(clash.first)
    });
    found?.entity.as_box().filter(|&parent| program.boxes[parent].extends.is_none())
}

fn declared_annotation<'a>(
    program: &mut Program<'a>,
    ty: &Option<ast::Type>,
    type_params: &[Sym],
    what: &str,
    name: &ast::Name,
) -> Option<Annotation> {
    let annotation = program.annotation(ty.as_ref()?, type_params, &format!("{what} `{}`", name.text));
    annotation.unwrap_or_else(|problem| {
        program.diagnostics.push(*problem);
        None
    })
}

fn plain_field(name: Sym, span: Span) -> FieldInfo {
    FieldInfo { name, span, annotation: None, weak: false, private: false }
}
