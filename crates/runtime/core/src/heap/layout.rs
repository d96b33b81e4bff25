//! What the heap knows of each class: where its references are, and how to free it.

use super::{Heap, Object};
use meguru_abi::image::{Class, Field, Image, Repr};
use meguru_abi::{ClassId, TAG_WORD, array, class};

/// Is shown each object of which another holds a counted reference, once for each reference.
pub type Visit<'v> = &'v mut dyn FnMut(Object<'_>);

/// The heap's part of the descriptor of a native class. Each function takes an object of that class.
#[derive(Clone, Copy)]
pub(crate) struct Reclaim {
    /// Releases what a dead object holds, and frees its cell.
    pub release: unsafe fn(&Heap, Object),
    /// Visits the children that could lead back to the object. None if there can be no such child.
    pub trace: Option<unsafe fn(Object, Visit) -> usize>,
    /// It is traced only as a part of what holds it, since its content is not always at rest.
    pub is_part: bool,
    /// Is offered an unreachable object before it is freed, and may make its children reachable again.
    pub rescue: Option<unsafe fn(Object)>,
}

impl Reclaim {
    pub const fn of_leaf(release: unsafe fn(&Heap, Object)) -> Self {
        Self { release, trace: None, is_part: false, rescue: None }
    }
}

/// Where the counted fields of a small class of the program are. Bit `n` stands for offset `8 * n`.
#[derive(Clone, Copy, Default)]
pub(super) struct Plan {
    pub exists: bool,
    is_tracked: bool,
    words: u32,
    pairs: u32,
}

impl Plan {
    fn of(class: &Class) -> Self {
        if class.size > 8 * u32::BITS {
            return Self::default();
        }
        let mask = |repr| {
            class.fields.iter().filter(|field| field.repr == repr).fold(0, |mask, field| mask | 1 << (field.offset / 8))
        };
        Self { exists: true, is_tracked: false, words: mask(Repr::Word), pairs: mask(Repr::Pair) }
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

/// Visits the objects in an array, from the last. So many arrays live and die that the heap reads them itself.
///
/// # Safety
/// The object is an array, which `visit` does not change.
#[inline(always)]
pub(crate) unsafe fn for_each_element(object: Object, mut visit: impl FnMut(Object<'static>)) {
    // SAFETY: an array has these words, and as many elements, and tags if it is mixed, as its length says.
    unsafe {
        let word = |offset: i32| object.read::<usize>(offset as u32);
        let (data, tags): (*const u64, *const u8) = (object.read(array::DATA as u32), object.read(array::TAGS as u32));
        let is_mixed = word(array::KIND) as u64 == array::MIXED;
        for index in (0..word(array::LENGTH) - word(array::NUMBER_LENGTH)).rev() {
            if (!is_mixed || u64::from(*tags.add(index)) == TAG_WORD)
                && let Some(child) = Object::from_word(*data.add(index))
            {
                visit(child);
            }
        }
    }
}

/// Whether it is an array that has no memory but its cell.
#[inline(always)]
pub(super) fn is_plain_array(object: Object) -> bool {
    // SAFETY: every array has these words, and the flag is a byte.
    object.class() == class::ARRAY
        && unsafe {
            object.read::<bool>(array::IS_INLINE as u32) && object.read::<u64>(array::KIND as u32) != array::MIXED
        }
}

pub(super) enum Layout {
    Native(Reclaim),
    Declared { counted: Box<[Field]> },
}

/// By class, from 0.
pub(crate) struct Layouts {
    pub(super) plans: Box<[Plan]>,
    all: Box<[Layout]>,
    natives: usize,
}

impl Layouts {
    pub fn new(natives: &[Reclaim], image: &Image) -> Self {
        let layout = |class: &Class| {
            let counted = class.fields.iter().filter(|field| matches!(field.repr, Repr::Word | Repr::Pair));
            Layout::Declared { counted: counted.cloned().collect() }
        };
        let mut plans: Box<[Plan]> =
            natives.iter().map(|_| Plan::default()).chain(image.classes.iter().map(Plan::of)).collect();
        for &class in &image.tracked {
            let native = natives.get(usize::from(class));
            plans[usize::from(class)].is_tracked =
                native.is_none_or(|native| native.trace.is_some() && !native.is_part);
        }
        let all = natives.iter().copied().map(Layout::Native).chain(image.classes.iter().map(layout)).collect();
        Self { plans, all, natives: natives.len() }
    }

    #[inline]
    pub(super) fn of(&self, class: ClassId) -> &Layout {
        &self.all[class as usize]
    }

    /// Whether freeing it takes more than releasing its children.
    #[inline(always)]
    pub(super) fn has_destructor(&self, object: Object) -> bool {
        usize::from(object.class()) < self.natives && !is_plain_array(object)
    }

    #[inline(always)]
    pub(super) fn is_tracked(&self, class: ClassId) -> bool {
        class != class::STRING && self.plans[usize::from(class)].is_tracked
    }

    pub(super) fn has_tracked(&self) -> bool {
        self.plans.iter().any(|plan| plan.is_tracked)
    }

    pub(super) fn rescue(&self, class: ClassId) -> Option<unsafe fn(Object)> {
        if let Layout::Native(reclaim) = self.of(class) { reclaim.rescue } else { None }
    }
}
