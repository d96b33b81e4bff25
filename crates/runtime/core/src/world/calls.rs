//! The sites that a failure has passed, innermost first.

/// A failure that is caught within this many calls allocates nothing for them.
const NEAR: usize = 6;
/// Beyond twice this many sites, only the first and the last are kept.
const KEPT_AT_EACH_END: usize = 256;

#[derive(Clone, Default)]
pub struct CallChain {
    length: usize,
    near: [u64; NEAR],
    /// The rest of the first sites, followed by a ring of the latest.
    far: Vec<u64>,
}

impl CallChain {
    #[inline]
    pub fn push(&mut self, site: u64) {
        match self.length {
            ..NEAR => self.near[self.length] = site,
            length if length < 2 * KEPT_AT_EACH_END => self.far.push(site),
            length => self.far[Self::slot(length) - NEAR] = site,
        }
        self.length += 1;
    }

    fn slot(position: usize) -> usize {
        if position < KEPT_AT_EACH_END { position } else { KEPT_AT_EACH_END + position % KEPT_AT_EACH_END }
    }

    fn site(&self, position: usize) -> u64 {
        self.near.get(position).copied().unwrap_or_else(|| self.far[Self::slot(position) - NEAR])
    }

    pub(crate) fn innermost(&self) -> impl Iterator<Item = u64> {
        (0..self.length.min(KEPT_AT_EACH_END)).map(|position| self.site(position))
    }

    /// How many sites were dropped between the innermost and the outermost.
    pub(crate) fn omitted(&self) -> usize {
        self.length.saturating_sub(2 * KEPT_AT_EACH_END)
    }

    pub(crate) fn outermost(&self) -> impl Iterator<Item = u64> {
        (KEPT_AT_EACH_END + self.omitted()..self.length).map(|position| self.site(position))
    }
}
