//! Which declaration a name means in each file.

use crate::ir::Sym;
use crate::program::{BoxId, DefId, EnumId, VariantId};
use crate::types::{Test, Type};
use meguru_runtime::abi::class;
use meguru_runtime::builtins;
use meguru_runtime::signature::Builtin;
use meguru_syntax::{FileId, suggest};
use rustc_hash::FxHashMap;
use std::sync::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entity {
    Box(BoxId),
    Enum(EnumId),
    /// With the box that holds it.
    Global(BoxId),
}

/// The declarations of one name, in the order loaded. The library's come first.
type Declared<T> = FxHashMap<Sym, Vec<(FileId, T)>>;

pub struct Namespace {
    first_library_file: FileId,
    entities: Declared<Entity>,
    functions: Declared<(usize, DefId)>,
    variants: Declared<VariantId>,
    /// The boxes by which the library adds methods to built-in types.
    pub extensions: FxHashMap<Test, BoxId>,
    /// A missing module makes one name unknown in many places, and each search reads every declared name.
    suggestions: Mutex<FxHashMap<(bool, Sym), Option<&'static str>>>,
}

impl Namespace {
    pub fn new(first_library_file: FileId) -> Namespace {
        let (entities, functions, variants, extensions, suggestions) = Default::default();
        Namespace { first_library_file, entities, functions, variants, extensions, suggestions }
    }

    pub fn declare(&mut self, file: FileId, name: Sym, entity: Entity) {
        self.entities.entry(name).or_default().push((file, entity));
    }

    pub fn declare_function(&mut self, file: FileId, name: Sym, arity: usize, def: DefId) {
        self.functions.entry(name).or_default().push((file, (arity, def)));
    }

    pub fn declare_variant(&mut self, file: FileId, name: Sym, variant: VariantId) {
        self.variants.entry(name).or_default().push((file, variant));
    }

    /// Those that `file` sees, best first: its own, then the last loaded. A program's own hide the library's.
    fn visible<'t, T>(
        &self,
        table: &'t Declared<T>,
        file: FileId,
        name: Sym,
    ) -> impl Iterator<Item = &'t T> + use<'t, T> {
        let all = table.get(&name).map_or(&[][..], Vec::as_slice);
        let (library, program) = all.split_at(all.partition_point(|entry| entry.0 >= self.first_library_file));
        let seen = match (file >= self.first_library_file, program) {
            (true, _) => library,
            (false, []) if !library.is_empty() && !name.as_str().starts_with('_') => library,
            (false, _) => program,
        };
        let own = seen.iter().rev().filter(move |entry| entry.0 == file);
        own.chain(seen.iter().rev().filter(move |entry| entry.0 != file)).map(|entry| &entry.1)
    }

    pub fn entity(&self, file: FileId, name: Sym) -> Option<Entity> {
        self.visible(&self.entities, file, name).next().copied()
    }

    /// One for each number of parameters.
    pub fn functions(&self, file: FileId, name: Sym) -> Vec<DefId> {
        let mut found: Vec<(usize, DefId)> = Vec::new();
        for &(arity, def) in self.visible(&self.functions, file, name) {
            if found.iter().all(|earlier| earlier.0 != arity) {
                found.push((arity, def));
            }
        }
        found.into_iter().map(|(_, def)| def).collect()
    }

    pub fn variants(&self, file: FileId, name: Sym) -> Vec<VariantId> {
        self.visible(&self.variants, file, name).copied().collect()
    }

    /// The declared name that `name` is most likely a misspelling of.
    pub fn likeliest(&self, file: FileId, name: Sym) -> Option<&'static str> {
        let mut suggestions = self.suggestions.lock().expect("a search does not panic");
        let search = || suggest(name.as_str(), self.all(file).map(|name| name.as_str()));
        *suggestions.entry((file >= self.first_library_file, name)).or_insert_with(search)
    }

    /// Every name of a box, enum, global or function that `file` sees.
    pub fn all(&self, file: FileId) -> impl Iterator<Item = Sym> {
        let entities = self.entities.keys().filter(move |&&name| self.entity(file, name).is_some());
        entities.chain(self.functions.keys().filter(move |&&name| !self.functions(file, name).is_empty())).copied()
    }
}

/// Those that a program calls by this name, one for each number of parameters.
pub fn built_in_functions(name: &str) -> impl Iterator<Item = &'static Builtin> {
    builtins::all().iter().copied().filter(move |builtin| builtin.functions.contains(&name))
}

/// The type that has this name without being declared.
pub fn built_in_type(name: &str) -> Option<Test> {
    Some(match name {
        "IntegerBox" | "Integer" | "Int" => Test::Primitive(Type::INT),
        "FloatBox" | "Float" => Test::Primitive(Type::FLOAT),
        "BoolBox" | "Bool" => Test::Primitive(Type::BOOL),
        "StringBox" | "String" => Test::Primitive(Type::STRING),
        "NullBox" | "Void" => Test::Primitive(Type::NULL),
        "TupleBox" => Test::AnyTuple,
        "RecordBox" => Test::Record,
        "FunctionBox" => Test::Function,
        _ => {
            use class::{ARRAY, CHANNEL, CONTINUATION, ERROR, FUTURE, GENERATOR, MAP, WEAK, WORLD};
            let named = [ARRAY, MAP, WEAK, ERROR, GENERATOR, CONTINUATION, FUTURE, CHANNEL, WORLD];
            Test::Native(named.into_iter().find(|&class| class::name(class) == name)?)
        }
    })
}
