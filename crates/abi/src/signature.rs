//! How a built-in is declared: its names, types and effects, for the compiler and the manual.
//!
//! Every built-in is an `extern "C"` function of the world and its arguments, six words at most, that returns a
//! `Value`. The result is owned, and is a signal if the built-in threw or must wait.

use crate::ClassId;

#[derive(Debug)]
pub struct Builtin {
    /// Unique. The library's Hako source calls it as `__name(...)`.
    pub name: &'static str,
    /// Its names as a method of the first parameter's type.
    pub methods: &'static [&'static str],
    /// Its names as a function that every program sees.
    pub functions: &'static [&'static str],
    pub params: &'static [Param],
    pub result: Ty,
    pub effects: Effects,
    /// One or two sentences for the manual. Empty unless programs can name it.
    pub doc: &'static str,
    pub code: Code,
}

impl Builtin {
    /// The name by which a program knows it.
    pub fn public_name(&self) -> &'static str {
        self.methods.iter().chain(self.functions).next().unwrap_or(&self.name)
    }

    pub fn argument_words(&self) -> usize {
        self.params.iter().map(|param| param.ty.words()).sum()
    }

    /// It only looks at its arguments, and gives none of the objects among them back.
    pub fn keeps_nothing(&self) -> bool {
        self.effects == Effects::PURE
            && matches!(self.result, Ty::Int | Ty::Float | Ty::Bool | Ty::Str)
            && self.params.iter().all(|param| !param.owned)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Code(pub *const ());

// SAFETY: the pointer is the address of a function, which every thread may call.
unsafe impl Sync for Code {}
// SAFETY: as above.
unsafe impl Send for Code {}

#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub name: &'static str,
    pub ty: Ty,
    /// The built-in takes over the caller's reference, also when it throws.
    pub owned: bool,
}

/// The type of a parameter, which the compiler checks before the call, or of a result, which it trusts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ty {
    Int,
    /// Passed as its bits. An integer argument is converted.
    Float,
    /// Passed as 0 or 1. As a result it is the usual word.
    Bool,
    Str,
    /// A parameter that takes any value and receives its text, as a string.
    Text,
    /// An object of a class of the runtime. As a result it is a new one, without elements.
    Native(ClassId),
    /// A word that only generated code passes: a size, a site, a cell, a signal.
    Raw,
    /// A frame that has not started.
    Frame,
    /// Two words. A parameter takes any value; no result has this type.
    Any,
    /// Two words: an element of the first argument. A parameter of this type may be stored there.
    Element,
    /// The same for a key of the first argument, which is a map.
    Key,
    /// Results only, from here on.
    Null,
    End,
    /// It does not return a value.
    Never,
    /// Of the same type as the first argument, elements included.
    Same,
    /// A new array.
    ArrayOf(&'static Ty),
    /// A new map.
    MapOf(&'static Ty),
    /// Null, a boolean, a number, a string, or a new array or map of these.
    Json,
    Or(&'static [Ty]),
}

impl Ty {
    /// It may be what a container already held.
    pub fn may_be_element(self) -> bool {
        match self {
            Ty::Or(kinds) => kinds.iter().any(|kind| kind.may_be_element()),
            ty => matches!(ty, Ty::Element | Ty::Key),
        }
    }

    /// How many words an argument takes.
    pub const fn words(self) -> usize {
        if matches!(self, Ty::Any | Ty::Element | Ty::Key) { 2 } else { 1 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects(u8);

impl Effects {
    /// Its result depends on its arguments and what they hold; a call whose result is unused may be dropped.
    pub const PURE: Self = Self(0);
    pub const THROWS: Self = Self(1);
    /// It may return `SUSPEND` to wait.
    pub const WAITS: Self = Self(2);
    /// It changes its first argument, and may release what that held.
    pub const MUTATES: Self = Self(4);
    /// It acts on or observes something that programs cannot read directly: a file, the clock, the scheduler.
    pub const EXTERNAL: Self = Self(8);
    /// It may run Hako code, or change any object.
    pub const REENTERS: Self = Self(16);

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
