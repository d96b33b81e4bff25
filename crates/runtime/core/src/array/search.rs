//! Finds a word among many, several at a time.

/// Words that are compared before the next branch.
const GROUP: usize = 16;

#[inline]
pub(super) fn position(words: &[u64], wanted: u64) -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    if words.len() >= GROUP && is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(words: &[u64], wanted: u64) -> Option<usize> {
            by_groups(words, wanted)
        }
        // SAFETY: the processor has those instructions.
        return unsafe { with_avx2(words, wanted) };
    }
    by_groups(words, wanted)
}

#[inline(always)]
fn by_groups(words: &[u64], wanted: u64) -> Option<usize> {
    let (groups, _) = words.as_chunks::<GROUP>();
    let lacks_it = |group: &&[u64; GROUP]| !group.iter().fold(false, |found, &word| found | (word == wanted));
    let start = GROUP * groups.iter().take_while(lacks_it).count();
    words[start..].iter().position(|&word| word == wanted).map(|index| start + index)
}
