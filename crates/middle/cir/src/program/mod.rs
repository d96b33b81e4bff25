//! What a program declares, in all its files and the library.

mod helper;
mod hooks;
mod namespace;
mod paths;
mod predeclared;
mod shapes;

pub use crate::ids::{BoxId, DefId, EnumId, FuncId, VariantId};
pub use helper::Helper;
pub use namespace::{Clash, Declaration, Entity, Lookup, Namespace};
pub use paths::ModuleMember;
pub use predeclared::built_in_type;

use crate::ir::Body;
use crate::types::{Annotation, Shape, Test};
use cranelift_entity::PrimaryMap;
use meguru_abi::Catalog;
use meguru_base::{Diagnostic, FileId, Sources, Span, Sym};
use meguru_syntax::ast;
pub use meguru_syntax::ast::BoxKind;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::OnceLock;

pub const WALK_METHOD: &str = "_walk";

#[derive(Clone, Debug)]
pub struct FieldInfo {
    pub name: Sym,
    pub span: Span,
    pub annotation: Option<Annotation>,
    pub weak: bool,
    pub private: bool,
}

#[derive(Debug)]
pub struct BoxInfo {
    pub name: Sym,
    pub span: Span,
    pub kind: BoxKind,
    /// Itself and what it delegates to, in the order of lookup.
    pub lineage: Vec<BoxId>,
    pub interfaces: Vec<BoxId>,
    pub type_params: Vec<Sym>,
    /// The remaining members are its own, not those it inherits.
    pub fields: Vec<FieldInfo>,
    /// For each name, one definition for each number of parameters.
    pub methods: FxHashMap<Sym, Vec<DefId>>,
    pub properties: FxHashMap<Sym, DefId>,
    /// Runs the initialisers of its fields.
    pub initialiser: Option<DefId>,
    pub birth_once: Vec<DefId>,
    /// Runs the initialisers of a static box, unless they have been run.
    pub maker: Option<DefId>,
    /// It only holds a global, in its field `value`.
    pub is_global: bool,
    /// The library gives methods to this built-in type by declaring the box.
    pub extends: Option<Test>,
}

#[derive(Debug)]
pub struct EnumInfo {
    pub name: Sym,
    pub span: Span,
    pub variants: Vec<VariantId>,
}

#[derive(Debug)]
pub struct VariantInfo {
    pub name: Sym,
    pub span: Span,
    pub owner: EnumId,
    /// Payloads without names are called `0`, `1` and so on.
    pub fields: Vec<FieldInfo>,
    pub named_fields: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum DefKind<'a> {
    /// Also a static method.
    Function(&'a ast::Function),
    /// Also the body of a property. Its first parameter is `me`, as is that of the next two kinds.
    Method(&'a ast::Function),
    /// Reads a `once` property, whose body is the other definition.
    Once(Sym, DefId),
    Initialiser(&'a ast::BoxDecl),
    /// A global is the field `value` of a static box of its own.
    GlobalInitialiser(&'a ast::Expr),
    Maker,
    TopLevel(&'a [ast::Stmt]),
    /// Runs the program and gives its exit code.
    Entry,
}

pub struct Def<'a> {
    pub name: Sym,
    pub span: Span,
    pub owner: Option<BoxId>,
    pub kind: DefKind<'a>,
    pub unit: OnceLock<Unit>,
}

impl Def<'_> {
    /// As written, so without `me`.
    pub fn arity(&self) -> usize {
        match self.kind {
            DefKind::Function(function) | DefKind::Method(function) => function.params.len(),
            _ => 0,
        }
    }

    /// A `birth`, or what makes a value of a built-in type.
    pub fn is_constructor(&self) -> bool {
        matches!(self.kind, DefKind::Function(function) | DefKind::Method(function) if matches!(&*function.name.text, "birth" | "_new"))
    }

    pub fn takes_me(&self) -> bool {
        matches!(self.kind, DefKind::Method(_))
    }
}

/// A definition with its names resolved.
pub struct Unit {
    pub parts: Vec<Body>,
    pub diagnostics: Vec<Diagnostic>,
    /// Each use of a name, with the place that declares it.
    pub references: Vec<(Span, Span)>,
}

pub struct Program<'a> {
    pub sources: &'a Sources,
    pub catalog: &'static Catalog,
    /// Turns a definition into CIR.
    pub resolve: fn(&Program, DefId) -> Unit,
    pub boxes: PrimaryMap<BoxId, BoxInfo>,
    pub enums: PrimaryMap<EnumId, EnumInfo>,
    pub variants: PrimaryMap<VariantId, VariantInfo>,
    pub defs: PrimaryMap<DefId, Def<'a>>,
    pub names: Namespace,
    /// The boxes of the globals that have initialisers, in order.
    pub initialised_globals: Vec<BoxId>,
    /// Every name that some box outside the library has a method or field for.
    pub member_names: FxHashSet<Sym>,
    pub entry_file: FileId,
    /// The files from this one on are the library.
    pub first_library_file: FileId,
    pub top_level: Option<DefId>,
    pub entry: DefId,
    /// If there are any, the entry runs the one whose name is the program's argument, in place of `main`.
    pub tests: Vec<DefId>,
    /// What is wrong with the declarations. Each [`Unit`] has what is wrong with its code.
    pub diagnostics: Vec<Diagnostic>,
}

impl Program<'_> {
    /// Resolves the definition on first use, so that unused parts of the library cost nothing.
    pub fn unit(&self, def: DefId) -> &Unit {
        self.defs[def].unit.get_or_init(|| (self.resolve)(self, def))
    }

    pub fn body(&self, func: FuncId) -> &Body {
        &self.unit(func.def).parts[func.part as usize]
    }

    pub fn in_library(&self, span: Span) -> bool {
        span.file >= self.first_library_file
    }

    /// The method by which a box of the library gives a `for` what to walk in its place.
    pub fn walk_method(&self, id: BoxId) -> Option<DefId> {
        self.method(id, WALK_METHOD.into(), 0).filter(|&def| self.in_library(self.defs[def].span))
    }

    pub fn library_function(&self, helper: Helper) -> FuncId {
        self.own_functions(self.first_library_file, helper.name().into())
            .next()
            .expect("the library declares it")
            .into()
    }

    /// Those that the file itself declares, the latest first.
    pub fn own_functions(&self, file: FileId, name: Sym) -> impl Iterator<Item = DefId> {
        self.names.declared(file, file, name).filter_map(|declaration| match declaration.entity {
            Entity::Function { def, .. } => Some(def),
            _ => None,
        })
    }

    pub fn library_variant(&self, name: &str) -> VariantId {
        self.names.variants(self.first_library_file, name.into())[0]
    }

    fn lineage(&self, id: BoxId) -> impl Iterator<Item = (BoxId, &BoxInfo)> {
        self.boxes[id].lineage.iter().map(|&id| (id, &self.boxes[id]))
    }

    /// Every arity of the method, static ones included, in the order of lookup.
    pub fn methods(&self, id: BoxId, name: Sym) -> impl Iterator<Item = DefId> {
        self.lineage(id).filter_map(move |(_, info)| info.methods.get(&name)).flatten().copied()
    }

    pub fn method(&self, id: BoxId, name: Sym, arity: usize) -> Option<DefId> {
        self.methods(id, name).find(|&def| self.defs[def].arity() == arity)
    }

    pub fn property(&self, id: BoxId, name: Sym) -> Option<DefId> {
        self.lineage(id).find_map(|(_, info)| info.properties.get(&name).copied())
    }

    /// With the box that declares it.
    pub fn field(&self, id: BoxId, name: Sym) -> Option<(BoxId, &FieldInfo)> {
        self.lineage(id).find_map(|(owner, info)| Some((owner, info.fields.iter().find(|field| field.name == name)?)))
    }

    /// The box that declares the field, if it is private.
    pub fn private_owner(&self, id: BoxId, name: Sym) -> Option<BoxId> {
        self.field(id, name).filter(|(_, field)| field.private).map(|(owner, _)| owner)
    }

    /// The method that gives the text of an instance.
    pub fn text_method(&self, id: BoxId) -> Option<DefId> {
        ["toString", "str", "stringify"].into_iter().find_map(|name| self.method(id, name.into(), 0))
    }

    /// The box and those it delegates to, parents first.
    pub fn construction_order(&self, id: BoxId) -> Vec<BoxId> {
        let mut order = self.boxes[id].lineage.clone();
        // A parent's lineage is always shorter than its child's.
        order.sort_by_key(|&ancestor| self.boxes[ancestor].lineage.len());
        order
    }

    /// What `new` runs on a fresh instance before its `birth`.
    pub fn initialisers(&self, id: BoxId) -> Vec<DefId> {
        let order = self.construction_order(id);
        let fields = order.iter().filter_map(|&id| self.boxes[id].initialiser);
        fields.chain(order.iter().flat_map(|&id| self.boxes[id].birth_once.iter().copied())).collect()
    }

    pub fn shape_name(&self, shape: &Shape) -> String {
        match shape {
            Shape::Instance(id) => self.distinct_name(self.boxes[*id].name, self.boxes[*id].span),
            Shape::Variant(id) => {
                let (variant, owner) = (&self.variants[*id], &self.enums[self.variants[*id].owner]);
                let origin = self.origin(owner.name, owner.span).map(|origin| format!(" of {origin}"));
                format!("{}::{}{}", owner.name, variant.name, origin.unwrap_or_default())
            }
            Shape::Tuple(length) => format!("({})", vec!["_"; *length as usize].join(", ")),
            Shape::Record(names) => format!("{{{}}}", names.iter().map(Sym::as_str).collect::<Vec<_>>().join(", ")),
            Shape::Closure(_) | Shape::Functions(_) | Shape::Bound(_) => "FunctionBox".into(),
            Shape::Cell { .. } => "captured variable".into(),
            Shape::Native(class) => self.catalog.class(*class).name.into(),
            Shape::Frame(_) => "frame".into(),
        }
    }
}

pub fn sym(name: &ast::Name) -> Sym {
    name.text.as_str().into()
}
