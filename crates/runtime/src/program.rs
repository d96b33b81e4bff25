//! What all the worlds of one running program share.

use crate::abi::{ClassId, class};
use crate::heap::ReleasePlan;
use crate::image::{Class, ClassKind, Image, Site};
use std::collections::HashMap;
use std::sync::RwLock;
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
    /// By class, from 0.
    release_plans: Box<[ReleasePlan]>,
    /// What `env.set` has set. The real environment cannot be changed while other threads may read it.
    pub environment: RwLock<HashMap<String, String>>,
    pub started: Instant,
}

impl Program {
    pub fn new(image: Image, options: Options) -> Self {
        let unplanned = [ReleasePlan::default(); class::FIRST_OF_PROGRAM as usize];
        let release_plans = unplanned.into_iter().chain(image.classes.iter().map(ReleasePlan::of)).collect();
        Self { image, options, release_plans, environment: RwLock::default(), started: Instant::now() }
    }

    /// The description of a class of the program; none for one of the runtime.
    #[inline]
    pub fn class(&self, class: ClassId) -> Option<&Class> {
        self.image.classes.get(class.checked_sub(class::FIRST_OF_PROGRAM)? as usize)
    }

    /// Whether [`crate::control`] manages the objects of this class.
    #[inline]
    pub fn is_control(&self, class: ClassId) -> bool {
        match self.class(class) {
            Some(class) => matches!(class.kind, ClassKind::Frame { .. }),
            None => class >= class::GENERATOR,
        }
    }

    #[inline]
    pub(crate) fn release_plans(&self) -> &[ReleasePlan] {
        &self.release_plans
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
        let Some(described) = self.class(class) else { return class::name(class) };
        match &described.kind {
            ClassKind::Instance { .. } => &described.name,
            ClassKind::Tuple => "TupleBox",
            ClassKind::Record => "RecordBox",
            ClassKind::Variant { enum_name, .. } => enum_name,
            ClassKind::Function => "FunctionBox",
            ClassKind::Cell { .. } | ClassKind::Frame { .. } => class::name(class),
        }
    }
}
