//! What the runtime is told about a compiled program, apart from its code.

use crate::ClassId;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

pub type Text = Cow<'static, str>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Image {
    /// Numbered on from the catalog's.
    pub classes: Vec<Class>,
    /// The first slots of each world hold its own copy of these strings.
    pub literals: Vec<String>,
    /// The following slots hold the static instances, which start with every field zero.
    pub statics: Vec<ClassId>,
    /// The classes whose objects may be on a cycle.
    pub tracked: Vec<ClassId>,
    /// The class of the frame, without fields, that runs the program.
    pub entry: ClassId,
    /// The program has `fini` or `cleanup` blocks, so an interruption must give it time to run them.
    pub has_handlers: bool,
    /// Generated code names `sites[function][index]` by the word `function << 32 | index`.
    pub sites: Vec<Vec<Site>>,
    pub files: Vec<SourceFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Class {
    /// The name of the box or variant.
    pub name: Text,
    /// The file that declares it, if messages need that to tell it from another type of its name.
    pub origin: Option<String>,
    pub kind: ClassKind,
    /// One variant, tuple length or set of record fields can have several layouts. They share this number.
    pub shape: u32,
    /// In bytes, with the header. A class whose only value is a singleton word has size 0.
    pub size: u32,
    /// In name order for a record, else in the order declared.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ClassKind {
    Instance {
        /// Every box that it delegates to, and its interfaces.
        ancestors: Vec<Text>,
        /// It has a `toString`, `str` or `stringify` method.
        has_own_text: bool,
        /// The offset of the entry of `fields` that holds null or a map of the fields outside the layout.
        overflow: Option<u32>,
        /// The fields that it and its parents declare, in order, whether or not they are in the layout.
        declared: Vec<Text>,
        in_library: bool,
    },
    Tuple,
    Record,
    Variant {
        enum_name: Text,
        named_fields: bool,
    },
    Function,
    /// A captured variable that is assigned. Each call of a multi-shot continuation gets its own copy of one that is
    /// `per_resumption`.
    Cell {
        per_resumption: bool,
    },
    /// One state of a suspended function. All states of a function have the same size.
    Frame {
        /// The number of the function that resumes it.
        resume: u32,
        /// A `cleanup`, `fini` or `task_scope` is pending.
        has_handlers: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    pub name: Text,
    pub offset: u32,
    pub repr: Repr,
}

/// How a variable or field holds its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Repr {
    Int,
    Float,
    /// 0 or 1, in 64 bits.
    Bool,
    Word,
    /// A `Value`: the tag, then the bits.
    Pair,
    /// An integer or a float: the tag, the value as a float, then the bits.
    Number,
}

impl Repr {
    /// In bytes.
    pub fn size(self) -> u32 {
        match self {
            Repr::Int | Repr::Float | Repr::Bool | Repr::Word => 8,
            Repr::Pair => 16,
            Repr::Number => 24,
        }
    }
}

/// A place where a failure starts or passes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    /// None in the library, whose frames a report leaves out.
    pub file: Option<u32>,
    /// In bytes.
    pub offset: u32,
    pub function: Text,
    /// The site, in the same list, of the call that was inlined here.
    pub caller: Option<u32>,
    /// What a failed check here throws. Each `{type}` or `{value}` in the message describes the next operand.
    pub error: Option<(ErrorKind, Text)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceFile {
    pub path: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ErrorKind {
    TypeError,
    NameError,
    IndexError,
    ValueError,
    DivisionByZero,
    MatchError,
    UseAfterFini,
    StateError,
    SendError,
    Cancelled,
    Deadlock,
    IoError,
    StackOverflow,
    Timeout,
    SqlError,
}

impl ErrorKind {
    pub const ALL: [Self; 15] = [
        Self::TypeError,
        Self::NameError,
        Self::IndexError,
        Self::ValueError,
        Self::DivisionByZero,
        Self::MatchError,
        Self::UseAfterFini,
        Self::StateError,
        Self::SendError,
        Self::Cancelled,
        Self::Deadlock,
        Self::IoError,
        Self::StackOverflow,
        Self::Timeout,
        Self::SqlError,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| format!("{kind:?}") == name)
    }
}
