//! Which declaration a name means in each file.
//!
//! A name is looked for in the file itself, then in the files that it imports, then in those that they import, and so
//! on; then in the library; and last in any other file. Two declarations at the same step are a [`Clash`].
//! At every step, a file sees only its own package and those that the package depends on.

use super::predeclared::is_predeclared;
use crate::program::{BoxId, DefId, EnumId, VariantId};
use crate::types::Test;
use meguru_abi::Catalog;
use meguru_base::{FileId, Span, Sym, suggest};
use meguru_project::LoadedFile;
use meguru_project::packages::Visibility;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::{Mutex, OnceLock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entity {
    Box(BoxId),
    StaticBox(BoxId),
    Enum(EnumId),
    Variant(VariantId),
    /// With the box that holds it.
    Global(BoxId),
    Function {
        def: DefId,
        arity: usize,
    },
    /// The name that a `using` gives to a file.
    Module(FileId),
}

impl Entity {
    pub fn as_box(self) -> Option<BoxId> {
        match self {
            Entity::Box(id) | Entity::StaticBox(id) => Some(id),
            _ => None,
        }
    }

    pub fn is_box(self) -> bool {
        self.as_box().is_some()
    }

    pub fn is_type(self) -> bool {
        self.is_box() || matches!(self, Entity::Enum(_))
    }

    pub fn is_global(self) -> bool {
        matches!(self, Entity::Global(_))
    }

    pub fn is_function(self) -> bool {
        matches!(self, Entity::Function { .. })
    }

    pub fn is_value(self) -> bool {
        matches!(self, Entity::Global(_) | Entity::StaticBox(_) | Entity::Function { .. })
    }

    pub fn is_variant(self) -> bool {
        matches!(self, Entity::Variant(_))
    }

    pub fn is_module(self) -> bool {
        matches!(self, Entity::Module(_))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    pub entity: Entity,
    /// Of its name.
    pub span: Span,
    pub private: bool,
}

/// Two declarations that are equally near.
#[derive(Clone, Copy, Debug)]
pub struct Clash {
    pub first: Declaration,
    pub second: Declaration,
}

pub type Lookup = Result<Option<Declaration>, Clash>;

/// How far the search for a name has to go to reach a declaration.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    /// Through this many `using` lines.
    Imported(u32),
    Library,
    Elsewhere,
    /// In a package that the file's own does not depend on.
    Never,
}

#[derive(Default)]
struct FileScope {
    imports: Vec<FileId>,
    declarations: FxHashMap<Sym, Vec<Declaration>>,
    static_boxes: Vec<Declaration>,
    /// The step at which each file is reached from this one. Most files never need it.
    steps: OnceLock<Vec<Step>>,
}

pub struct Namespace {
    catalog: &'static Catalog,
    first_library_file: FileId,
    visibility: Visibility,
    /// By file id. The files of the library share the last.
    files: Vec<FileScope>,
    /// The scopes that declare each name.
    declared_in: FxHashMap<Sym, Vec<usize>>,
    /// The boxes by which the library adds methods to built-in types.
    pub extensions: FxHashMap<Test, BoxId>,
    /// A missing module makes one name unknown in many places, and each search reads every declared name.
    suggestions: Mutex<FxHashMap<(FileId, Sym), Option<&'static str>>>,
}

impl Namespace {
    pub fn new(
        files: &[LoadedFile],
        visibility: Visibility,
        first_library_file: FileId,
        catalog: &'static Catalog,
    ) -> Namespace {
        let (declared_in, extensions, suggestions) = Default::default();
        let scopes = (0..=first_library_file.0).map(|_| FileScope::default()).collect();
        let mut names =
            Namespace { catalog, first_library_file, visibility, files: scopes, declared_in, extensions, suggestions };
        for file in files {
            for import in &file.imports {
                names.files[file.id.0 as usize].imports.push(import.file);
                let alias =
                    Declaration { entity: Entity::Module(import.file), span: import.alias.span, private: false };
                names.declare(import.alias.text.as_str().into(), alias);
            }
        }
        names
    }

    fn scope_of(&self, file: FileId) -> usize {
        file.min(self.first_library_file).0 as usize
    }

    pub fn declare(&mut self, name: Sym, declaration: Declaration) {
        let scope = self.scope_of(declaration.span.file);
        let file = &mut self.files[scope];
        let same_name = file.declarations.entry(name).or_default();
        if same_name.is_empty() {
            self.declared_in.entry(name).or_default().push(scope);
        }
        same_name.push(declaration);
        if matches!(declaration.entity, Entity::StaticBox(_)) && !declaration.private {
            file.static_boxes.push(declaration);
        }
    }

    /// What the file `owner` declares under the name and lets `user` see, the latest first.
    pub fn declared(&self, owner: FileId, user: FileId, name: Sym) -> impl Iterator<Item = Declaration> {
        let is_own = self.scope_of(owner) == self.scope_of(user);
        let all = self.files[self.scope_of(owner)].declarations.get(&name).into_iter().flatten().rev().copied();
        all.filter(move |declaration| is_own || !declaration.private)
    }

    /// Within one file, a later declaration replaces an earlier one.
    pub fn own(&self, file: FileId, name: Sym, wanted: impl Fn(Entity) -> bool) -> Option<Declaration> {
        self.declared(file, file, name).find(|declaration| wanted(declaration.entity))
    }

    fn steps(&self, from: usize) -> &[Step] {
        self.files[from].steps.get_or_init(|| {
            let sees = |scope: usize| self.visibility.sees(FileId(from as u32), FileId(scope as u32));
            let mut steps: Vec<Step> =
                (0..self.files.len()).map(|scope| if sees(scope) { Step::Elsewhere } else { Step::Never }).collect();
            steps[self.files.len() - 1] = Step::Library;
            steps[from] = Step::Imported(0);
            let mut pending = VecDeque::from([(from, 0)]);
            while let Some((file, distance)) = pending.pop_front() {
                for imported in self.files[file].imports.iter().map(|file| file.0 as usize) {
                    if steps[imported] == Step::Elsewhere {
                        steps[imported] = Step::Imported(distance + 1);
                        pending.push_back((imported, distance + 1));
                    }
                }
            }
            steps
        })
    }

    /// Every wanted declaration that the file can reach, nearest first.
    fn reachable(&self, file: FileId, name: Sym, wanted: impl Fn(Entity) -> bool) -> Vec<(Step, Declaration)> {
        let from = self.scope_of(file);
        let mut found = Vec::new();
        for &scope in self.declared_in.get(&name).into_iter().flatten() {
            let step = self.steps(from)[scope];
            let is_hidden = match step {
                Step::Elsewhere => file >= self.first_library_file || is_predeclared(self.catalog, name.as_str()),
                Step::Never => true,
                Step::Imported(_) | Step::Library => false,
            };
            if !is_hidden {
                let owner = FileId(scope as u32);
                // The aliases of a dependency would lead on to the packages behind it.
                let lends_aliases = self.visibility.in_one_package(file, owner);
                let is_wanted = |entity: Entity| wanted(entity) && (lends_aliases || !entity.is_module());
                let declared = self.declared(owner, file, name);
                found.extend(declared.filter(|declaration| is_wanted(declaration.entity)).map(|each| (step, each)));
            }
        }
        found.sort_by_key(|&(step, _)| step);
        found
    }

    pub fn nearest(&self, file: FileId, name: Sym, wanted: impl Fn(Entity) -> bool) -> Lookup {
        if let Some(own) = self.own(file, name, &wanted) {
            return Ok(Some(own));
        }
        let found = self.reachable(file, name, wanted);
        let Some(&(nearest, _)) = found.first() else { return Ok(None) };
        self.sole(found.into_iter().take_while(|&(step, _)| step == nearest).map(|(_, declaration)| declaration))
    }

    /// The first, unless another file has a different one.
    pub fn sole(&self, mut found: impl Iterator<Item = Declaration>) -> Lookup {
        let Some(first) = found.next() else { return Ok(None) };
        let scope = |declaration: &Declaration| self.scope_of(declaration.span.file);
        match found.find(|other| scope(other) != scope(&first) && other.entity != first.entity) {
            Some(second) => Err(Clash { first, second }),
            None => Ok(Some(first)),
        }
    }

    /// The nearest that the file declares or imports, even if another is as near.
    pub fn imported(&self, file: FileId, name: Sym, wanted: impl Fn(Entity) -> bool) -> Option<Declaration> {
        self.own(file, name, &wanted).or_else(|| match self.reachable(file, name, wanted).first() {
            Some(&(Step::Imported(_), declaration)) => Some(declaration),
            _ => None,
        })
    }

    /// The numbers of parameters that the functions of this name take. Those of a program hide the library's.
    pub fn arities(&self, file: FileId, name: Sym) -> Vec<usize> {
        let mut arities: Vec<usize> = self
            .of_nearest_kind(file, name, Entity::is_function)
            .filter_map(|entity| if let Entity::Function { arity, .. } = entity { Some(arity) } else { None })
            .collect();
        arities.sort_unstable();
        arities.dedup();
        arities
    }

    /// A value tells its own enum, so the variants of all that a file imports can share a name.
    pub fn variants(&self, file: FileId, name: Sym) -> Vec<VariantId> {
        let found = self.of_nearest_kind(file, name, Entity::is_variant);
        found.filter_map(|entity| if let Entity::Variant(id) = entity { Some(id) } else { None }).collect()
    }

    /// All that the file declares or imports, or else the library's, or else those of the other files.
    fn of_nearest_kind(&self, file: FileId, name: Sym, wanted: fn(Entity) -> bool) -> impl Iterator<Item = Entity> {
        let found = self.reachable(file, name, wanted);
        let nearest = found.first().map(|(step, _)| std::mem::discriminant(step));
        let alike = found.into_iter().take_while(move |(step, _)| Some(std::mem::discriminant(step)) == nearest);
        alike.map(|(_, declaration)| declaration.entity)
    }

    pub fn only_static_box(&self, file: FileId) -> Option<Declaration> {
        match self.files[self.scope_of(file)].static_boxes[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// A declaration that is private or in a package that `user` does not see, to explain why the name is unknown.
    pub fn hidden(&self, user: FileId, name: Sym) -> Option<Declaration> {
        let scopes = self.declared_in.get(&name).into_iter().flatten().map(|&scope| FileId(scope as u32));
        let mut declared =
            scopes.filter(|&file| file < self.first_library_file).flat_map(|file| self.declared(file, file, name));
        declared
            .find(|found| found.private || !found.entity.is_module() && !self.visibility.sees(user, found.span.file))
    }

    /// The places where the files other than this one declare a box or enum of the name.
    pub fn namesakes(&self, file: FileId, name: Sym) -> impl Iterator<Item = Span> {
        let scopes =
            self.declared_in.get(&name).into_iter().flatten().filter(move |&&scope| scope != self.scope_of(file));
        scopes.filter_map(move |&scope| Some(self.own(FileId(scope as u32), name, Entity::is_type)?.span))
    }

    /// The declared name that `name` is most likely a misspelling of.
    pub fn likeliest(&self, file: FileId, name: Sym) -> Option<&'static str> {
        let mut suggestions = self.suggestions.lock().expect("a search does not panic");
        let search = || suggest(name.as_str(), self.all(file).map(|(name, _)| name.as_str()));
        *suggestions.entry((file, name)).or_insert_with(search)
    }

    /// Every name of a box, enum, global, function or own module that the file sees, with its nearest meaning.
    pub fn all(&self, file: FileId) -> impl Iterator<Item = (Sym, Entity)> {
        self.declared_in.keys().filter_map(move |&name| {
            let own = self.own(file, name, |entity| !entity.is_variant());
            let other = || {
                self.reachable(file, name, |entity| entity.is_type() || entity.is_value()).first().map(|found| found.1)
            };
            Some((name, own.or_else(other)?.entity))
        })
    }

    /// What the file lets others name.
    pub fn exports(&self, file: FileId) -> impl Iterator<Item = (Sym, Entity)> {
        let all = self.files[self.scope_of(file)].declarations.iter();
        all.flat_map(|(&name, same_name)| same_name.iter().map(move |declaration| (name, declaration)))
            .filter(|(_, declaration)| !declaration.private && !declaration.entity.is_module())
            .map(|(name, declaration)| (name, declaration.entity))
    }
}
