//! All that a runtime offers to programs. The compiler is given one, and so need not link the runtime.

use crate::ClassId;
use crate::builtin_id::{BuiltinId, KNOWN};
use crate::signature::Builtin;
use std::collections::HashMap;
use std::ops::Index;

/// What the compiler has to know of a class of the runtime.
#[derive(Clone, Copy, Debug)]
pub struct NativeClass {
    /// What `type_name()` gives.
    pub name: &'static str,
    /// Programs can name it as a type, and the library's Hako can give it methods.
    pub public: bool,
    /// A program can tell when one is released.
    pub observable: bool,
    /// It can cross to another world.
    pub sendable: bool,
    /// `==` asks the runtime, and is not identity.
    pub has_equality: bool,
}

pub struct Catalog {
    /// By number, from 0.
    classes: Vec<NativeClass>,
    builtins: Vec<&'static Builtin>,
    by_name: HashMap<&'static str, BuiltinId>,
    /// The part of the library that is written in Hako: each file's name and text.
    pub sources: Vec<(&'static str, &'static str)>,
}

impl Catalog {
    /// The same declarations in the same order get the same ids.
    pub fn new(
        declared: impl IntoIterator<Item = &'static Builtin>,
        classes: Vec<NativeClass>,
        sources: Vec<(&'static str, &'static str)>,
    ) -> Catalog {
        let mut builtins: Vec<&Builtin> = declared.into_iter().collect();
        for (position, name) in KNOWN.iter().enumerate() {
            let found = builtins.iter().position(|builtin| builtin.name.eq_ignore_ascii_case(name));
            let found = found.unwrap_or_else(|| panic!("the runtime lacks the built-in {name}"));
            // The others keep the order in which they are declared, which is that of the manual.
            builtins[position..=found].rotate_right(1);
        }
        let by_name: HashMap<_, _> =
            builtins.iter().zip(0..).map(|(builtin, id)| (builtin.name, BuiltinId(id))).collect();
        assert_eq!(by_name.len(), builtins.len(), "two built-ins have one name");
        Catalog { classes, builtins, by_name, sources }
    }

    pub fn class(&self, class: ClassId) -> &NativeClass {
        &self.classes[usize::from(class)]
    }

    /// The native classes that programs can name.
    pub fn public_classes(&self) -> impl Iterator<Item = (ClassId, &NativeClass)> {
        (0..).zip(&self.classes).filter(|(_, class)| class.public)
    }

    /// The number of a program's first class.
    pub fn first_of_program(&self) -> ClassId {
        self.classes.len() as ClassId
    }

    pub fn builtins(&self) -> impl Iterator<Item = (BuiltinId, &'static Builtin)> + Clone {
        self.builtins.iter().zip(0..).map(|(&builtin, id)| (BuiltinId(id), builtin))
    }

    /// The one that the library's source calls as `__name`.
    pub fn named(&self, name: &str) -> Option<BuiltinId> {
        self.by_name.get(name).copied()
    }

    /// Those that a program calls by this name, one for each number of parameters.
    pub fn functions(&self, name: &str) -> impl Iterator<Item = (BuiltinId, &'static Builtin)> {
        self.builtins().filter(move |(_, builtin)| builtin.functions.contains(&name))
    }

    /// Those that are a method of this name, of any type.
    pub fn methods(&self, name: &str) -> impl Iterator<Item = (BuiltinId, &'static Builtin)> {
        self.builtins().filter(move |(_, builtin)| builtin.methods.contains(&name))
    }
}

impl Index<BuiltinId> for Catalog {
    type Output = Builtin;

    fn index(&self, id: BuiltinId) -> &Builtin {
        self.builtins[usize::from(id.0)]
    }
}

impl BuiltinId {
    pub fn as_u32(self) -> u32 {
        self.0.into()
    }

    /// Undoes [`Self::as_u32`].
    pub fn from_u32(number: u32) -> BuiltinId {
        BuiltinId(number as u16)
    }
}
