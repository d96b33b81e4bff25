//! The order in which keys are listed: booleans, numbers, strings by code point, and then objects.
//!
//! A large map keeps the result of sorting, and brings it up to date if few keys have come or gone since. So a program
//! that takes the first key again and again does not sort each time.

use super::key::Key;
use super::keys::Keys;
use crate::string::first_bytes_of;
use crate::world::World;
use meguru_abi::map::form;
use smallvec::SmallVec;
use std::cmp::Ordering;
use std::collections::VecDeque;
use std::rc::Rc;

/// Up to this many keys are sorted on the stack whenever they are listed.
const FEW: usize = 8;
/// Moving part of the list for this many keys takes about as long as sorting it.
const MOST_CHANGES: usize = 256;

pub(super) struct Order {
    positions: Rc<VecDeque<u32>>,
    /// The keys from this position on came later, and are not listed yet.
    covered: usize,
    /// Since the keys were last listed.
    removals: usize,
}

/// The positions of a map's keys, in some order.
pub(super) enum Listing {
    Few(SmallVec<[u32; FEW]>),
    Many(Rc<VecDeque<u32>>),
}

impl Listing {
    #[inline]
    pub fn get(&self, index: usize) -> Option<usize> {
        let position = match self {
            Self::Few(positions) => positions.get(index),
            Self::Many(positions) => positions.get(index),
        };
        position.map(|&position| position as usize)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Bool,
    Number,
    Text,
    Object,
}

impl Key<'_> {
    /// What decides most comparisons.
    #[inline]
    fn rough_place(self) -> (Rank, u64) {
        match self.form() {
            form::TEXT | form::TEXT_FROM_BOOL if let Some(text) = self.text() => {
                (if self.form() == form::TEXT { Rank::Text } else { Rank::Bool }, text.first_bytes().swap_bytes())
            }
            form::INT_FROM_TEXT => (Rank::Text, self.with_text(first_bytes_of).swap_bytes()),
            form::OBJECT => (Rank::Object, 0),
            _ => {
                // With the sign flipped, and all the rest too below zero, the bits of floats order as their values do.
                let bits = self.number().to_bits();
                (Rank::Number, bits ^ ((bits as i64 >> 63) as u64 | 1 << 63))
            }
        }
    }

    fn with_text<R>(self, read: impl FnOnce(&str) -> R) -> R {
        match self.text() {
            Some(text) => read(&text),
            None => read(itoa::Buffer::new().format(self.bits as i64)),
        }
    }

    /// Compares two keys of one rough place.
    fn compare_closely(self, other: Self, rank: Rank) -> Ordering {
        let exact = |key: Self| if key.is_word() { key.number() as i128 } else { i128::from(key.bits as i64) };
        match (rank, self.rules) {
            (Rank::Number, _) => exact(self).cmp(&exact(other)),
            (Rank::Object, Some(rules)) => {
                World::with_current(|world| (rules.order)(world, &self.word(), &other.word()))
            }
            _ => self.with_text(|left| other.with_text(|right| left.cmp(right))),
        }
    }
}

/// A key, ready to be compared.
#[derive(Clone, Copy)]
struct Placed {
    rank: Rank,
    start: u64,
    position: u32,
}

impl Keys {
    #[inline]
    fn placed(&self, position: usize) -> Placed {
        assert!(position < self.used());
        // SAFETY: the position has been checked, and the key is used at once.
        let (rank, start) = unsafe { self.key(position) }.rough_place();
        Placed { rank, start, position: position as u32 }
    }

    #[inline]
    fn compare(&self, left: Placed, right: Placed) -> Ordering {
        (left.rank, left.start).cmp(&(right.rank, right.start)).then_with(|| {
            // SAFETY: both positions have been checked, and comparing keys changes no map.
            let [first, second] = [left, right].map(|placed| unsafe { self.key(placed.position as usize) });
            first.compare_closely(second, left.rank).then(left.position.cmp(&right.position))
        })
    }

    fn sorted<Positions: FromIterator<u32>>(&self) -> Positions {
        let mut all = SmallVec::<[Placed; FEW]>::with_capacity(self.len());
        all.extend(self.positions_from(0).map(|position| self.placed(position)));
        all.sort_unstable_by(|&left, &right| self.compare(left, right));
        all.iter().map(|placed| placed.position).collect()
    }

    /// Where the key at `position` is or belongs among the sorted `positions`.
    fn index_among(&self, positions: &VecDeque<u32>, position: usize) -> usize {
        let wanted = self.placed(position);
        let is_before = |&other: &u32| self.compare(self.placed(other as usize), wanted).is_lt();
        // Keys often come in ascending order, and go in that order too.
        match (positions.front(), positions.back()) {
            (Some(&first), _) if first as usize == position => 0,
            (_, Some(last)) if is_before(last) => positions.len(),
            _ => positions.partition_point(is_before),
        }
    }

    pub(super) fn in_stored_order(&self) -> Listing {
        Listing::Few(self.positions_from(0).map(|position| position as u32).collect())
    }

    pub(super) fn in_order(&self) -> Listing {
        if self.len() <= FEW {
            return Listing::Few(self.sorted());
        }
        let mut order = match self.take_order() {
            Some(order) if self.used() - order.covered <= MOST_CHANGES => order,
            _ => Box::new(Order { positions: Rc::new(self.sorted()), covered: self.used(), removals: 0 }),
        };
        for position in self.positions_from(order.covered) {
            let index = self.index_among(&order.positions, position);
            Rc::make_mut(&mut order.positions).insert(index, position as u32);
        }
        (order.covered, order.removals) = (self.used(), 0);
        let listing = Listing::Many(order.positions.clone());
        self.keep_order(order);
        listing
    }

    /// The key at `position` is about to go.
    #[inline]
    pub(super) fn remove_from_order(&self, position: usize) {
        let Some(mut order) = self.take_order().filter(|order| order.removals < MOST_CHANGES) else { return };
        if position < order.covered {
            let index = self.index_among(&order.positions, position);
            Rc::make_mut(&mut order.positions).remove(index);
            order.removals += 1;
        }
        self.keep_order(order);
    }
}
