//! Decides when to look for cycles, and where. Only growth starts a collection, so what counting frees costs nothing.
//!
//! A *probe* examines the pages that were filled last, which are still in the processor's cache. Probes follow each
//! other closely while they find garbage, and ever more rarely while they do not. The whole heap is examined when it
//! has tripled, or if it is large doubled, since that was last done.

use super::Heap;
use super::cycles::{Findings, Scope};
use super::pages::{List, Page};
use meguru_abi::page;
use std::collections::VecDeque;
use std::ptr::NonNull;

const SHORTEST_GAP: usize = 256 << 10;
const PROBED_PAGES: usize = 3 * SHORTEST_GAP / page::SIZE;
const SMALLEST_WHOLE: usize = 8 << 20;
/// Up to this, the heap may grow by twice what lived. A larger one only doubles.
const MOST_GENEROUS: usize = 128 << 20;
/// Free cells may be of the wrong sizes, so the heap may always grow by this part of what lived.
const LEAST_GROWTH: usize = 8;
/// However little probes find, there are this many before the whole of a large heap is examined.
const FEWEST_PROBES: usize = 4;

pub(super) struct Pacing {
    /// The tracked pages that lists have been refilled from since the last collection, the latest last.
    filled: VecDeque<&'static Page>,
    /// The next cell of each tracked list at the last collection. If one has been taken since, its page counts as filled.
    unfinished: Vec<(List, NonNull<u8>)>,
    /// The size at which the whole heap is examined.
    whole_at: usize,
    /// That is soon, to free what the last time had to keep for its handlers.
    is_following_up: bool,
}

impl Default for Pacing {
    fn default() -> Self {
        Self { filled: VecDeque::new(), unfinished: Vec::new(), whole_at: SMALLEST_WHOLE, is_following_up: false }
    }
}

impl Pacing {
    pub const FIRST_GAP: usize = SHORTEST_GAP;

    pub fn note_filling(&mut self, page: &'static Page) {
        if self.filled.len() == PROBED_PAGES {
            self.filled.pop_front();
        }
        self.filled.push_back(page);
    }
}

impl Heap {
    #[inline]
    pub(super) fn grow_by(&self, bytes: usize) {
        self.taken.update(|taken| taken + bytes);
        self.peak.update(|peak| peak.max(self.taken.get()));
        if self.taken.get() - self.lowest.get() > self.gap.get() && self.is_due.get() == 0 {
            self.become_due();
        }
    }

    #[inline]
    pub(super) fn shrink_by(&self, bytes: usize) {
        // A native object may have been accounted for in the world that sent it.
        self.taken.update(|taken| taken.saturating_sub(bytes));
        self.lowest.update(|lowest| lowest.min(self.taken.get()));
    }

    /// Generated code then asks the runtime for its next tracked object, and so gives the collector its turn.
    #[cold]
    fn become_due(&self) {
        self.is_due.set(1);
        let withheld = &mut self.pages.borrow_mut().withheld;
        for index in List::all_tracked().map(List::index) {
            withheld[index] = withheld[index].or_else(|| self.free_lists[index].take());
        }
    }

    /// # Safety
    /// As for [`Self::collect_cycles`].
    #[inline(always)]
    pub unsafe fn collect_if_due(&self) {
        if self.is_due.get() != 0 {
            // SAFETY: as the caller promises.
            unsafe { self.collect_now() }
        }
    }

    #[cold]
    unsafe fn collect_now(&self) {
        if self.taken.get() >= self.pacing.borrow().whole_at {
            // SAFETY: as the caller promises.
            return unsafe { self.collect_cycles() };
        }
        let mut filled: Vec<_> = self.pacing.borrow_mut().filled.drain(..).collect();
        for &(list, cell) in &self.pacing.borrow().unfinished {
            // SAFETY: the cell was in a page, and a heap keeps the descriptions of all its pages.
            filled.extend((self.next_cell(list) != Some(cell)).then(|| unsafe { Page::of(cell) }));
        }
        // SAFETY: as the caller promises.
        let Findings { garbage, living, .. } = unsafe { self.collect(Scope::Pages(filled)) };
        let longest = SMALLEST_WHOLE.max(self.pacing.borrow().whole_at / FEWEST_PROBES);
        self.gap.update(|gap| if garbage > living { SHORTEST_GAP } else { (4 * gap).min(longest) });
        self.start_gap();
    }

    /// Frees every unreachable cycle, except those with handlers to run, which are queued to be cancelled.
    ///
    /// # Safety
    /// No object is being built, changed or destroyed.
    pub unsafe fn collect_cycles(&self) {
        // SAFETY: as the caller promises.
        let findings = unsafe { self.collect(Scope::Whole) };
        // What was rescued must not count as living, or each collection would allow more garbage than the last.
        let is_following_up = findings.has_rescued && !self.pacing.borrow().is_following_up;
        // A few survivors can keep every page in use. If those counted in full, the heap would double without end.
        let taken = self.taken.get();
        let living = taken.saturating_sub(self.pages.borrow().chunks.pages_in_use().map(Page::free_bytes).sum());
        let growth = (2 * living).min(MOST_GENEROUS).max(living);
        let whole_at =
            if is_following_up { 0 } else { SMALLEST_WHOLE.max(living + growth).max(taken + living / LEAST_GROWTH) };
        *self.pacing.borrow_mut() = Pacing { whole_at, is_following_up, ..Pacing::default() };
        self.start_gap();
    }

    fn next_cell(&self, list: List) -> Option<NonNull<u8>> {
        self.free_lists[list.index()].get().or(self.pages.borrow().withheld[list.index()])
    }

    fn start_gap(&self) {
        let unfinished = List::all_tracked().filter_map(|list| Some((list, self.next_cell(list)?))).collect();
        self.pacing.borrow_mut().unfinished = unfinished;
        let until_whole = self.pacing.borrow().whole_at.saturating_sub(self.taken.get());
        self.gap.update(|gap| gap.min(until_whole).max(SHORTEST_GAP));
        self.lowest.set(self.taken.get());
        self.is_due.set(0);
    }
}
