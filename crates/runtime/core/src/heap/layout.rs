//! What the heap knows of each class: where its references are, and how to free it.

use super::{Heap, LARGEST_CELL, Object};
use meguru_abi::image::{Class, Field, Repr};
use meguru_abi::{ClassId, TAG_WORD};

/// Is shown each object of which another holds a counted reference, once for each reference.
pub type Visit<'v> = &'v mut dyn FnMut(Object<'_>);

/// The heap's part of the descriptor of a native class. Each function takes an object of that class.
#[derive(Clone, Copy)]
pub(crate) struct Reclaim {
    /// Releases what a dead object holds, and frees its cell.
    pub release: unsafe fn(&Heap, Object),
    /// Visits the children that could lead back to the object, and gives the number of places that it looked at.
    /// None if there can be no such child.
    pub trace: Option<unsafe fn(Object, Visit) -> usize>,
    /// Is offered an unreachable object before it is freed, and tells whether that made anything reachable again.
    pub rescue: unsafe fn(Object) -> bool,
}

/// Where the counted fields of a small class of the program are. Bit `n` stands for offset `8 * n`.
#[derive(Clone, Copy, Default)]
pub(super) struct Plan {
    /// 0 if the class has no plan.
    pub size: u32,
    words: u32,
    pairs: u32,
}

impl Plan {
    fn of(class: &Class) -> Self {
        if class.size as usize > LARGEST_CELL {
            return Self::default();
        }
        let mask = |repr| {
            class.fields.iter().filter(|field| field.repr == repr).fold(0, |mask, field| mask | 1 << (field.offset / 8))
        };
        Self { size: class.size, words: mask(Repr::Word), pairs: mask(Repr::Pair) }
    }

    /// # Safety
    /// This is the plan of the object's class.
    #[inline(always)]
    pub unsafe fn for_each_child(self, object: Object, mut visit: impl FnMut(Object<'static>)) {
        // Predicted tests let the first fields be read before the plan has been, which a computed offset would not.
        const UNTESTED: u32 = 5;
        // SAFETY: the plan names the words that hold references, which the object keeps alive.
        unsafe {
            for index in 1..UNTESTED {
                if self.words >> index & 1 != 0
                    && let Some(child) = Object::from_word(object.read(index * 8))
                {
                    visit(child);
                }
            }
            let mut remaining = self.words >> UNTESTED << UNTESTED | self.pairs;
            while remaining != 0 {
                let index = remaining.trailing_zeros();
                remaining &= remaining - 1;
                let mut word = object.read(index * 8);
                if self.pairs >> index & 1 != 0 {
                    word = if word == TAG_WORD { object.read(index * 8 + 8) } else { 0 };
                }
                if let Some(child) = Object::from_word(word) {
                    visit(child);
                }
            }
        }
    }
}

pub(super) enum Layout {
    Native(Reclaim),
    Declared { size: u32, counted: Box<[Field]> },
}

/// By class, from 0.
pub(crate) struct Layouts {
    pub(super) plans: Box<[Plan]>,
    all: Box<[Layout]>,
}

impl Layouts {
    pub fn new(natives: &[Reclaim], declared: &[Class]) -> Self {
        let layout = |class: &Class| {
            let counted = class.fields.iter().filter(|field| matches!(field.repr, Repr::Word | Repr::Pair));
            Layout::Declared { size: class.size, counted: counted.cloned().collect() }
        };
        Self {
            plans: natives.iter().map(|_| Plan::default()).chain(declared.iter().map(Plan::of)).collect(),
            all: natives.iter().copied().map(Layout::Native).chain(declared.iter().map(layout)).collect(),
        }
    }

    #[inline]
    pub(super) fn of(&self, class: ClassId) -> &Layout {
        &self.all[class as usize]
    }

    /// Whether an object of this class can hold a reference that leads back to it.
    #[inline]
    pub fn has_children(&self, class: ClassId) -> bool {
        match self.of(class) {
            Layout::Native(reclaim) => reclaim.trace.is_some(),
            Layout::Declared { size, .. } => *size > 8,
        }
    }
}
