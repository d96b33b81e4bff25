//! What all the worlds of one running program share.

use super::Descriptor;
use crate::heap::Layouts;
use meguru_abi::ClassId;
use meguru_abi::image::{Class, ClassKind, Image, Site};
use std::collections::HashMap;
use std::sync::{Arc, RwLock};
use std::time::Instant;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The program's arguments, without its name.
    pub arguments: Vec<String>,
    /// Print the counts of objects at exit.
    pub stats: bool,
    /// Make each cell an allocation of its own, so that valgrind sees it.
    pub system_allocator: bool,
    /// For the back end to read back through a world, on any thread. The runtime never follows it.
    pub backend: *const (),
}

// SAFETY: only the back end follows its pointer, and it knows that worlds are threads.
unsafe impl Send for Options {}
// SAFETY: as above.
unsafe impl Sync for Options {}

pub struct Program {
    pub image: Image,
    pub options: Options,
    /// By class, from 0. The program's own classes follow.
    natives: Vec<Descriptor>,
    pub(super) layouts: Arc<Layouts>,
    /// What `env.set` has set. The real environment cannot be changed while other threads may read it.
    pub environment: RwLock<HashMap<String, String>>,
    pub started: Instant,
}

impl Program {
    pub fn new(image: Image, natives: Vec<Descriptor>, options: Options) -> Self {
        let reclaims: Vec<_> = natives.iter().map(|descriptor| descriptor.reclaim).collect();
        let layouts = Arc::new(Layouts::new(&reclaims, &image));
        Self { image, options, natives, layouts, environment: RwLock::default(), started: Instant::now() }
    }

    /// The description of a class of the program; none for a native one.
    #[inline]
    pub fn class(&self, class: ClassId) -> Option<&Class> {
        self.image.classes.get(usize::from(class).wrapping_sub(self.natives.len()))
    }

    #[inline]
    pub(crate) fn native(&self, class: ClassId) -> Option<&Descriptor> {
        self.natives.get(usize::from(class))
    }

    /// The site that generated code names by `word`, followed by the calls that were inlined there.
    pub fn sites(&self, word: u64) -> impl Iterator<Item = &Site> {
        let list = self.image.sites.get((word >> 32) as usize).map_or(&[][..], Vec::as_slice);
        std::iter::successors(list.get(word as u32 as usize), |site| list.get(site.caller? as usize))
    }

    /// The name of a type as messages give it.
    pub fn distinct_type_name(&self, class: ClassId) -> String {
        match self.class(class).and_then(|described| described.origin.as_ref()) {
            Some(origin) => format!("{} of {origin}", self.type_name(class)),
            None => self.type_name(class).into(),
        }
    }

    /// What `type_name()` gives for a value of this class.
    pub fn type_name(&self, class: ClassId) -> &str {
        let Some(described) = self.class(class) else { return self.natives[class as usize].class.name };
        match &described.kind {
            ClassKind::Instance { .. } => &described.name,
            ClassKind::Tuple => "TupleBox",
            ClassKind::Record => "RecordBox",
            ClassKind::Variant { enum_name, .. } => enum_name,
            ClassKind::Function => "FunctionBox",
            ClassKind::Cell { .. } | ClassKind::Frame { .. } => "Internal",
        }
    }
}
