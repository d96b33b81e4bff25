//! Names that may go through a module: `N.x`, and an alias `N` on its own.

use super::namespace::{Clash, Declaration, Entity, Lookup};
use super::predeclared::built_in_type;
use super::sym;
use crate::ir::{Error, ErrorKind};
use crate::program::{BoxId, Program};
use crate::types::{Annotation, Test};
use meguru_base::{Diagnostic, FileId, Span, Sym, suggest};
use meguru_syntax::ast;
use meguru_syntax::ast::{BoxKind, Name, Path};

/// What `N.x` is, where `N` names a module.
#[derive(Clone, Copy)]
pub enum ModuleMember {
    /// A member of the file's only static box.
    OfStaticBox(Declaration),
    Declared(Declaration),
}

impl Program<'_> {
    /// The files that the alias names. A file with no `using` of that name borrows the alias of the nearest that has,
    /// within its package.
    pub fn modules(&self, file: FileId, alias: Sym) -> Vec<FileId> {
        let module = |declaration: Declaration| match declaration.entity {
            Entity::Module(module) => Some(module),
            _ => None,
        };
        let own: Vec<FileId> = self.names.declared(file, file, alias).filter_map(module).collect();
        let is_declared =
            || !matches!(self.names.nearest(file, alias, |found| found.is_type() || found.is_value()), Ok(None));
        if !own.is_empty() || is_declared() {
            return own;
        }
        self.names.nearest(file, alias, Entity::is_module).ok().flatten().and_then(module).into_iter().collect()
    }

    fn in_modules(&self, file: FileId, modules: &[FileId], name: Sym, wanted: impl Fn(Entity) -> bool) -> Lookup {
        let declared = modules.iter().flat_map(|&module| self.names.declared(module, file, name));
        self.names.sole(declared.filter(|declaration| wanted(declaration.entity)))
    }

    fn static_boxes(&self, modules: &[FileId]) -> impl Iterator<Item = Declaration> {
        modules.iter().filter_map(|&module| self.names.only_static_box(module))
    }

    /// What a name on its own means. An alias stands for its file's declaration of that name, or its only static box.
    pub fn find(&self, file: FileId, name: Sym, wanted: impl Fn(Entity) -> bool) -> Lookup {
        if let Some(own) = self.names.own(file, name, &wanted) {
            return Ok(Some(own));
        }
        let modules = self.modules(file, name);
        if let Some(namesake) = self.in_modules(file, &modules, name, &wanted)? {
            return Ok(Some(namesake));
        }
        let declared = self.names.nearest(file, name, &wanted);
        let means_instance_box =
            matches!(declared, Ok(Some(Declaration { entity: Entity::Box(_) | Entity::Enum(_), .. })));
        let static_boxes = self.static_boxes(&modules).filter(|declaration| wanted(declaration.entity));
        match self.names.sole(static_boxes)? {
            Some(static_box) if !means_instance_box => Ok(Some(static_box)),
            _ => declared,
        }
    }

    /// A qualifier that names no module is only a comment on where the declaration comes from.
    pub fn find_path(&self, path: &Path, wanted: impl Fn(Entity) -> bool) -> Lookup {
        let file = path.name.span.file;
        match &self.modules_of(path)[..] {
            [] => self.find(file, sym(&path.name), wanted),
            modules => self.in_modules(file, modules, sym(&path.name), wanted),
        }
    }

    pub fn modules_of(&self, path: &Path) -> Vec<FileId> {
        path.module.iter().flat_map(|alias| self.modules(alias.span.file, sym(alias))).collect()
    }

    /// `arity` is that of the call, if `alias.name` is called. None if the module has no such thing.
    pub fn module_member(&self, alias: &Name, name: Sym, arity: Option<usize>) -> Result<Option<ModuleMember>, Clash> {
        let file = alias.span.file;
        let has_it = |entity: Entity| entity.as_box().is_some_and(|id| self.has_member(id, name, arity));
        if self.names.own(file, sym(alias), |entity| entity.is_global() || has_it(entity)).is_some() {
            return Ok(None);
        }
        let modules = self.modules(file, sym(alias));
        if let Some(owner) = self.names.sole(self.static_boxes(&modules).filter(|owner| has_it(owner.entity)))? {
            return Ok(Some(ModuleMember::OfStaticBox(owner)));
        }
        let fits = |entity: Entity| match (entity, arity) {
            (Entity::Function { arity: takes, .. }, Some(given)) => takes == given,
            (_, Some(_)) => entity.is_global() || entity.is_variant(),
            (_, None) => !entity.is_module(),
        };
        Ok(self.in_modules(file, &modules, name, fits)?.map(ModuleMember::Declared))
    }

    pub fn has_member(&self, id: BoxId, name: Sym, arity: Option<usize>) -> bool {
        self.methods(id, name).any(|def| arity.is_none_or(|arity| self.defs[def].arity() == arity))
            || self.field(id, name).is_some()
            || self.property(id, name).is_some()
    }

    pub fn type_at(&self, path: &Path) -> Result<Option<Test>, Clash> {
        Ok(self.as_type(self.find_path(path, Entity::is_type)?.map(|declaration| declaration.entity), &path.name))
    }

    /// The declared type, or else the built-in one of that name.
    pub fn as_type(&self, declared: Option<Entity>, name: &Name) -> Option<Test> {
        match declared {
            Some(Entity::Box(id) | Entity::StaticBox(id)) => Some(self.boxes[id].extends.unwrap_or(Test::Box(id))),
            Some(Entity::Enum(id)) => Some(Test::Enum(id)),
            _ => built_in_type(self.catalog, &name.text),
        }
    }

    /// The type that a string such as that of `x.is("N.Shape")` names in the file, if it names just one.
    pub fn type_named(&self, file: FileId, text: &str) -> Option<Test> {
        let name = |text: &str| Name { text: text.into(), span: Span::new(file, 0..0) };
        let path = match text.split_once('.') {
            Some((module, last)) => Path { module: Some(name(module)), name: name(last) },
            None => name(text).into(),
        };
        self.type_at(&path).ok()?
    }

    pub fn clash(&self, name: &Name, clash: Clash) -> Diagnostic {
        let mut places = [clash.first.span, clash.second.span];
        places.sort();
        let [first, second] = places.map(|span| self.sources[span.file].path.display());
        let message = format!("`{}` is declared in both {first} and {second}", name.text);
        let help =
            format!("say which, as in `Module.{}` after `using ... as Module`, or make one `private`", name.text);
        Diagnostic::error(name.span, message)
            .with_note(places[0], "this is one")
            .with_note(places[1], "this is the other")
            .with_help(help)
    }

    /// The end of the path of the file that declares a box or enum, if another type has the same name.
    pub fn origin(&self, name: Sym, declared: Span) -> Option<String> {
        let others: Vec<_> =
            self.names.namesakes(declared.file, name).map(|span| &self.sources[span.file].path).collect();
        if self.in_library(declared) || others.is_empty() && built_in_type(self.catalog, name.as_str()).is_none() {
            return None;
        }
        let path = &self.sources[declared.file].path;
        let endings = path.ancestors().skip(1).filter_map(|folder| path.strip_prefix(folder).ok());
        let mut unique = endings.filter(|ending| others.iter().all(|other| !other.ends_with(ending)));
        Some(unique.next().unwrap_or(path).display().to_string())
    }

    /// How messages give a type that was written as `written`.
    pub fn type_name(&self, test: Test, written: &str) -> String {
        match test {
            Test::Box(id) => self.distinct_name(self.boxes[id].name, self.boxes[id].span),
            Test::Enum(id) => self.distinct_name(self.enums[id].name, self.enums[id].span),
            _ => written.into(),
        }
    }

    /// What `as` and `asType` throw.
    pub fn conversion_error(&self, test: Test, written: &str) -> Error {
        Error::new(ErrorKind::TypeError, format!("{{type}} is not {}", self.type_name(test, written)))
    }

    /// The name of a box or enum as messages give it.
    pub fn distinct_name(&self, name: Sym, declared: Span) -> String {
        self.origin(name, declared).map_or_else(|| name.to_string(), |origin| format!("{name} of {origin}"))
    }
}

impl Program<'_> {
    /// None if it means "any".
    pub fn annotation(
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
    pub fn unknown(&self, name: &ast::Name, what: &str, nearby: impl IntoIterator<Item = &'static str>) -> Diagnostic {
        let error = Diagnostic::error(name.span, format!("there is no {what} named `{}`", name.text));
        let file = name.span.file;
        if let Some(hidden) = self.names.hidden(file, sym(name)).filter(|hidden| hidden.span.file != file) {
            let why = if hidden.private {
                "private to its file"
            } else {
                "in a package that is not a dependency of this one"
            };
            return error.with_note(hidden.span, format!("this one is {why}"));
        }
        error.suggesting(suggest(&name.text, nearby.into_iter().chain(self.names.likeliest(file, sym(name)))))
    }
}
