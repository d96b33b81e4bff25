//! Collects cycles by subtracting inner references (Christopher, "Reference Count Garbage Collection", 1984).
//!
//! Objects whose types allow a cycle are *tracked*: they have pages of their own, where they can be found without any
//! list or barrier. Take any set of them, and take from each count the references that come from within the set. What
//! is still counted is held from outside; all that it reaches lives, and the rest is garbage.

use super::object::flag;
use super::pages::Page;
use super::{Heap, Object};

type Part = Object<'static>;

/// Loose objects are always examined.
pub(super) enum Scope {
    Pages(Vec<&'static Page>),
    Whole,
}

pub(super) struct Findings {
    /// The objects freed.
    pub garbage: usize,
    /// The work spent on the others: one for each, and for each element.
    pub living: usize,
    /// Some of those are kept only until their handlers have run.
    pub has_rescued: bool,
}

struct Trial<'h> {
    heap: &'h Heap,
    is_whole: bool,
    pages: Vec<&'static Page>,
    loose: Vec<Part>,
}

/// What has to be done for the garbage, apart from freeing its cells.
#[derive(Default)]
struct Estate {
    natives: Vec<Part>,
    weakly_held: Vec<Part>,
    /// A reference to each, of the objects that are not on trial.
    outsiders: Vec<Part>,
}

/// The objects of a page of tracked cells, whose flag tells them from the links of free cells.
#[inline(always)]
fn objects(page: &Page) -> impl Iterator<Item = Part> + use<> {
    // SAFETY: only the first word is read before it is known to be a header.
    page.cells().map(|cell| unsafe { Object::at(cell) }).filter(|object| object.has(flag::TRACKED))
}

impl Heap {
    /// # Safety
    /// No object is being built, changed or destroyed.
    pub(super) unsafe fn collect(&self, scope: Scope) -> Findings {
        let (is_whole, mut pages) = match scope {
            Scope::Pages(pages) => (false, pages),
            Scope::Whole => (true, self.pages.borrow().chunks.pages_in_use().collect()),
        };
        pages.retain(|page| page.list.get().is_tracked() && !page.is_on_trial.replace(true));
        let mut trial = Trial { heap: self, is_whole, pages, loose: Vec::new() };
        let (mut estate, mut living) = trial.judge();
        let mut has_rescued = false;
        if estate.natives.iter().any(|&native| self.layouts.rescue(native.class()).is_some()) {
            let living_before = living;
            // SAFETY: the garbage has just been found.
            unsafe { trial.offer_rescue(&estate.natives) };
            (estate, living) = trial.judge();
            has_rescued = living > living_before;
        }
        // SAFETY: as above.
        Findings { garbage: unsafe { trial.dispose(estate) }, living, has_rescued }
    }
}

impl Trial<'_> {
    #[inline(always)]
    fn includes(&self, object: Object) -> bool {
        // SAFETY: an object that is not loose is in a page, as a tracked one is never in a stack frame.
        object.has(flag::TRACKED)
            && (self.is_whole || object.has(flag::LOOSE) || unsafe { Page::of(object.cell()) }.is_on_trial.get())
    }

    #[inline(always)]
    fn for_each_child(&self, object: Part, visit: impl FnMut(Part)) -> usize {
        // SAFETY: a trial changes only headers, and a frame is reached only through what holds it at rest.
        unsafe { self.heap.for_each_child(object, visit) }
    }

    #[inline(always)]
    fn for_each_object(&self, mut visit: impl FnMut(Part)) {
        for page in &self.pages {
            for object in objects(page) {
                visit(object);
            }
        }
        for &object in &self.loose {
            visit(object);
        }
    }

    /// Leaves the garbage with counts of 0, and the living without the references from the garbage. Gives the work that they took.
    fn judge(&mut self) -> (Estate, usize) {
        self.loose =
            self.heap.loose_tracked.borrow().iter().copied().filter(|object| object.has(flag::TRACKED)).collect();
        let mut with_estates = Vec::new();
        for &page in &self.pages {
            if self.subtract_inner_references(objects(page)) {
                with_estates.push(page);
            }
        }
        self.subtract_inner_references(self.loose.iter().copied());
        let living = self.restore_living();
        self.loose.retain(|object| object.count() == 0);
        let mut estate = Estate::default();
        for object in with_estates.into_iter().flat_map(objects).chain(self.loose.iter().copied()) {
            if object.count() == 0 {
                self.add_to_estate(object, &mut estate);
            }
        }
        (estate, living)
    }

    /// Tells whether any of the objects would leave more than its cell.
    #[inline(always)]
    fn subtract_inner_references(&self, objects: impl Iterator<Item = Part>) -> bool {
        let mut leaves_more = false;
        for object in objects {
            leaves_more |= object.has(flag::WEAKLY_HELD) || self.heap.layouts.has_destructor(object);
            self.for_each_child(object, |child| {
                if self.includes(child) {
                    // SAFETY: the reference is counted again, unless its holder is garbage.
                    unsafe { child.decrement() };
                } else {
                    leaves_more = true;
                }
            });
        }
        leaves_more
    }

    /// An object is pushed when its count leaves 0, so none needs a mark.
    fn restore_living(&self) -> usize {
        let (mut pending, mut living) = (Vec::new(), 0);
        self.for_each_object(|object| {
            if object.count() > 0 {
                pending.push(object);
            }
        });
        while let Some(object) = pending.pop() {
            living += 1 + self.for_each_child(object, |child| {
                if self.includes(child) {
                    if child.count() == 0 {
                        pending.push(child);
                    }
                    child.add_references(1);
                }
            });
        }
        living
    }

    fn add_to_estate(&self, garbage: Part, estate: &mut Estate) {
        if garbage.has(flag::WEAKLY_HELD) {
            estate.weakly_held.push(garbage);
        }
        if self.heap.layouts.has_destructor(garbage) {
            return estate.natives.push(garbage);
        }
        self.for_each_child(garbage, |child| {
            if !self.includes(child) {
                estate.outsiders.push(child);
            }
        });
    }

    /// Makes all counts true again, and lets each native keep what it must.
    unsafe fn offer_rescue(&self, natives: &[Part]) {
        let mut garbage = Vec::new();
        self.for_each_object(|object| garbage.extend((object.count() == 0).then_some(object)));
        for object in garbage {
            self.for_each_child(object, |child| child.add_references(self.includes(child).into()));
        }
        for &native in natives {
            if let Some(rescue) = self.heap.layouts.rescue(native.class()) {
                // SAFETY: this is the function for the object's class, and it frees nothing.
                unsafe { rescue(native) };
            }
        }
    }

    /// Gives the number of objects freed.
    unsafe fn dispose(self, estate: Estate) -> usize {
        let heap = self.heap;
        for &target in &estate.weakly_held {
            heap.clear_weak_reference(target);
        }
        // A native releases its children itself, so it gets their counts back. One more keeps garbage from dying twice.
        for &native in &estate.natives {
            native.set(flag::DOOMED);
            self.for_each_child(native, |child| {
                if self.includes(child) {
                    if child.count() == 0 {
                        child.set(flag::DOOMED);
                        child.add_references(1);
                    }
                    child.add_references(1);
                }
            });
        }
        // SAFETY: only garbage refers to garbage, and a doomed object keeps its cell until all natives are destroyed.
        unsafe {
            for native in estate.natives {
                heap.destroy(native);
            }
            let mut freed = self.loose.len();
            for &object in &self.loose {
                object.clear(flag::DOOMED);
                heap.free_object(object);
            }
            // A page that held no garbage may have been emptied meanwhile.
            for page in self.pages.into_iter().filter(|page| page.is_on_trial.take()) {
                freed += heap.free_garbage(page);
            }
            for outsider in estate.outsiders {
                heap.release(outsider);
            }
            freed
        }
    }
}

impl Heap {
    unsafe fn free_garbage(&self, page: &'static Page) -> usize {
        let mut freed = 0;
        for object in objects(page).filter(|object| object.count() == 0 || object.has(flag::DOOMED)) {
            // SAFETY: the object is garbage, and has given up all that it held.
            unsafe { page.link(object.cell()) };
            freed += 1;
        }
        self.freed.update(|count| count + u64::from(freed));
        self.note_freed(page, freed);
        freed as usize
    }
}
