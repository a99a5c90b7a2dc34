//! Versions of a pipeline for push constants that repeat. They mostly hold sizes and strides, and a kernel that knows
//! those is smaller and faster.
//!
//! Work is counted, not timed. Versions may round differently, so a program must meet the same ones on every run.

use std::collections::{BTreeMap, BTreeSet};

use lanelift::Dispatch;

/// The versions that one pipeline gets.
const MAX_VERSIONS: usize = 16;
/// The values of the push constants whose work is counted at once.
const MAX_CANDIDATES: usize = 64;
/// The work that takes about as long as compiling a byte of code, in bytes of buffers.
const WORK_OF_COMPILING: u64 = 1024;
/// The fewest dispatches that show push constants to repeat.
const MIN_REPEATS: u64 = 4;
/// What starting a workgroup counts as.
const WORK_OF_A_GROUP: u64 = 1024;

/// The offset and the bits of each word to fix.
pub type Words = Vec<(u32, u32)>;

pub struct Versions<T> {
    /// The work that earns a version.
    hot: u64,
    /// The offsets of the words that have not yet proved to change all the time.
    steady: Vec<u32>,
    work: BTreeMap<Words, u64>,
    /// `None` is a version that could not be made.
    made: Vec<(Words, Option<T>)>,
}

fn word(block: &[u8], offset: u32) -> Option<u32> {
    Some(u32::from_le_bytes(*block.get(offset as usize..)?.first_chunk()?))
}

impl<T> Versions<T> {
    /// For a pipeline whose general code is this large.
    pub fn new(push_bytes: u32, code_bytes: usize) -> Versions<T> {
        let steady = (0..push_bytes / 4).map(|word| 4 * word).collect();
        Versions { hot: code_bytes as u64 * WORK_OF_COMPILING, steady, work: BTreeMap::new(), made: Vec::new() }
    }

    /// The version for this dispatch, if it has one or has now earned one.
    pub fn choose(&mut self, dispatch: &Dispatch, make: impl FnOnce(&Words) -> Option<T>) -> Option<&T> {
        let fits = |words: &Words| words.iter().all(|&(at, bits)| word(dispatch.push_constants, at) == Some(bits));
        if let Some(at) = self.made.iter().position(|(words, _)| fits(words)) {
            return self.made[at].1.as_ref();
        }
        let words = self.count(dispatch)?;
        let version = make(&words);
        self.made.push((words, version));
        self.made.last()?.1.as_ref()
    }

    /// Gives the words of the dispatch if it makes them hot.
    fn count(&mut self, dispatch: &Dispatch) -> Option<Words> {
        if self.steady.is_empty() || self.made.len() == MAX_VERSIONS {
            return None;
        }
        let words = self.steady.iter().map(|&offset| Some((offset, word(dispatch.push_constants, offset)?)));
        let words: Words = words.collect::<Option<_>>()?;
        let bytes: u64 = dispatch.buffers.iter().map(|buffer| buffer.bytes() as u64).sum();
        let starts =
            dispatch.group_count.iter().fold(WORK_OF_A_GROUP, |work, &count| work.saturating_mul(count.into()));
        let work = self.work.remove(&words).unwrap_or(0) + starts.saturating_add(bytes).min(self.hot / MIN_REPEATS);
        if work >= self.hot {
            return Some(words);
        }
        self.work.insert(words, work);
        if self.work.len() > MAX_CANDIDATES {
            self.give_up_a_word();
        }
        None
    }

    /// Leaves out the word that has had most values, such as a position or a seed, and counts afresh.
    fn give_up_a_word(&mut self) {
        let values = |&at: &usize| self.work.keys().map(|words| words[at]).collect::<BTreeSet<_>>().len();
        if let Some(at) = (0..self.steady.len()).max_by_key(values) {
            self.steady.remove(at);
        }
        self.work.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each version is its own words.
    fn choose(versions: &mut Versions<Words>, push: [u32; 2], groups: u32) -> Option<Words> {
        let (bytes, mut dispatch) = (push.map(u32::to_le_bytes).concat(), Dispatch::of(&[], [groups, 1, 1]));
        dispatch.push_constants = &bytes;
        versions.choose(&dispatch, |words| Some(words.clone())).cloned()
    }

    #[test]
    fn only_values_that_repeat_with_much_work_get_a_version() {
        let mut versions = Versions::new(8, 30_000);
        assert!((0..100).all(|_| choose(&mut versions, [1, 2], 1).is_none()));
        assert!((1..MIN_REPEATS).all(|_| choose(&mut versions, [3, 4], u32::MAX).is_none()));
        assert_eq!(choose(&mut versions, [3, 4], u32::MAX), Some(vec![(0, 3), (4, 4)]));
        assert_eq!(choose(&mut versions, [3, 5], u32::MAX), None);
    }

    #[test]
    fn a_word_that_always_changes_is_left_out() {
        let mut versions = Versions::new(8, 30_000);
        let last = (0..100).map(|position| choose(&mut versions, [position, 7], u32::MAX)).reduce(|_, last| last);
        assert_eq!(last, Some(Some(vec![(4, 7)])));
    }

    #[test]
    fn the_number_of_versions_is_bounded() {
        let mut versions = Versions::new(8, 30_000);
        let made = (0..1000).filter_map(|index| choose(&mut versions, [index / 10, 0], u32::MAX));
        assert_eq!(made.collect::<BTreeSet<_>>().len(), MAX_VERSIONS);
    }
}
