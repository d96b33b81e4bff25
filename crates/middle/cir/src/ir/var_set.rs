//! Sets of variables that stay small in a function of any size.

use super::Var;
use smallvec::SmallVec;
use std::ops::Range;

/// The non-empty 64-bit chunks of a bit set, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VarSet(SmallVec<[(u32, u64); 3]>);

impl VarSet {
    fn find(&self, var: Var) -> (Result<usize, usize>, u64) {
        (self.0.binary_search_by_key(&(var.as_u32() / 64), |chunk| chunk.0), 1 << (var.as_u32() % 64))
    }

    pub fn contains(&self, var: Var) -> bool {
        matches!(self.find(var), (Ok(at), bit) if self.0[at].1 & bit != 0)
    }

    pub fn insert(&mut self, var: Var) {
        match self.find(var) {
            (Ok(at), bit) => self.0[at].1 |= bit,
            (Err(at), bit) => self.0.insert(at, (var.as_u32() / 64, bit)),
        }
    }

    pub fn remove(&mut self, var: Var) {
        if let (Ok(at), bit) = self.find(var) {
            self.0[at].1 &= !bit;
            if self.0[at].1 == 0 {
                self.0.remove(at);
            }
        }
    }

    /// Removes the variables with these numbers, and gives them.
    pub fn take_range(&mut self, range: Range<u32>) -> VarSet {
        let mut taken = VarSet::default();
        let mut at = self.0.partition_point(|chunk| chunk.0 < range.start / 64);
        while let Some(&(index, bits)) = self.0.get(at).filter(|chunk| chunk.0 * 64 < range.end) {
            let below = |end: u32| ((1u128 << end.saturating_sub(index * 64).min(64)) - 1) as u64;
            let inside = bits & below(range.end) & !below(range.start);
            taken.0.extend((inside != 0).then_some((index, inside)));
            if inside == bits {
                self.0.remove(at);
            } else {
                self.0[at].1 &= !inside;
                at += 1;
            }
        }
        taken
    }

    pub fn add_all(&mut self, other: &VarSet) {
        for &(index, bits) in &other.0 {
            match self.0.binary_search_by_key(&index, |chunk| chunk.0) {
                Ok(at) => self.0[at].1 |= bits,
                Err(at) => self.0.insert(at, (index, bits)),
            }
        }
    }

    pub fn without(&self, other: &VarSet) -> VarSet {
        let theirs = |index| other.0.binary_search_by_key(&index, |chunk| chunk.0).map_or(0, |at| other.0[at].1);
        VarSet(
            self.0.iter().map(|&(index, bits)| (index, bits & !theirs(index))).filter(|chunk| chunk.1 != 0).collect(),
        )
    }

    pub fn iter(&self) -> impl Iterator<Item = Var> + '_ {
        self.0.iter().flat_map(|&(index, bits)| {
            std::iter::successors(Some(bits), |bits| Some(bits & (bits - 1)).filter(|&rest| rest != 0))
                .map(move |bits| Var::from_u32(index * 64 + bits.trailing_zeros()))
        })
    }
}

impl Extend<Var> for VarSet {
    fn extend<I: IntoIterator<Item = Var>>(&mut self, vars: I) {
        for var in vars {
            self.insert(var);
        }
    }
}

impl FromIterator<Var> for VarSet {
    fn from_iter<I: IntoIterator<Item = Var>>(vars: I) -> VarSet {
        let mut set = VarSet::default();
        set.extend(vars);
        set
    }
}
