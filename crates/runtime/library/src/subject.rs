//! Gathers the subjects into the catalog, and numbers their classes.

use meguru_core::Descriptor;
use meguru_core::abi::signature::Builtin;
use meguru_core::abi::{Catalog, ClassId};
use std::sync::LazyLock;

pub struct Subject {
    pub classes: &'static [(ClassId, Descriptor)],
    pub builtins: &'static [&'static [Builtin]],
    /// Each file's name and text.
    pub sources: &'static [(&'static str, &'static str)],
}

/// Says what a folder has: its [`Native`](meguru_core::Native) types, its tables of built-ins and its Hako files.
#[macro_export]
macro_rules! subject {
    (classes: [$($class:ty),*], builtins: [$($builtins:expr),*], hako: [$($file:literal),*] $(,)?) => {
        pub(crate) const CLASS_NAMES: &[&str] = &[$(<$class as meguru_core::Native>::NAME),*];
        meguru_core::numbered_classes!($($class = $crate::subject::class_id(<$class as meguru_core::Native>::NAME)),*);
        pub(crate) const SUBJECT: $crate::subject::Subject = $crate::subject::Subject {
            classes: CLASSES,
            builtins: &[$($builtins),*],
            sources: &[$(($file, include_str!($file))),*],
        };
    };
}

/// Lists the folders. The names stand apart, because the declaration of a built-in needs the numbers of its classes.
#[macro_export]
macro_rules! subjects {
    ($($folder:ident),* $(,)?) => {
        const CLASS_NAMES: &[&[&str]] = &[$($folder::CLASS_NAMES),*];
        const SUBJECTS: &[subject::Subject] = &[$($folder::SUBJECT),*];
    };
}

/// The classes of the library follow those of the scheduler, in the order in which they are listed.
pub const fn class_id(name: &str) -> ClassId {
    let (mut id, _) = meguru_tasks::CLASSES[meguru_tasks::CLASSES.len() - 1];
    let mut subjects = crate::CLASS_NAMES;
    while let [subject, later_subjects @ ..] = subjects {
        let mut names = *subject;
        while let [listed, later_names @ ..] = names {
            id += 1;
            if listed.eq_ignore_ascii_case(name) {
                return id;
            }
            names = later_names;
        }
        subjects = later_subjects;
    }
    panic!("the subject of a class is not listed");
}

/// The descriptors of all native classes, by number.
pub fn classes() -> Vec<Descriptor> {
    let of_library = crate::SUBJECTS.iter().flat_map(|subject| subject.classes);
    meguru_core::class_table(meguru_tasks::CLASSES.iter().chain(of_library))
}

/// What the compiler is told of this runtime.
pub fn catalog() -> &'static Catalog {
    static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
        let of_library = crate::SUBJECTS.iter().flat_map(|subject| subject.builtins);
        let tables = meguru_core::BUILTINS.iter().chain(meguru_tasks::BUILTINS).chain(of_library);
        let sources = crate::SUBJECTS.iter().flat_map(|subject| subject.sources).copied();
        let classes = classes().into_iter().map(|descriptor| descriptor.class);
        Catalog::new(tables.copied().flatten(), classes.collect(), sources.collect())
    });
    &CATALOG
}
