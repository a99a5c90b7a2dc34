//! Versions of a pipeline for push constants that repeat. They mostly hold sizes and strides, and a kernel that knows
//! those is smaller and faster.
//!
//! Work is counted, not timed. Versions may round differently, so a program must meet the same ones on every run.

use std::collections::{BTreeMap, BTreeSet};

use lanelift::Dispatch;

/// The versions that one pipeline gets.
const MAX_VERSIONS: usize = 16;
/// The values of the push constants whose dispatches are counted at once.
const MAX_CANDIDATES: usize = 64;
/// The fewest dispatches that show push constants to repeat, and the same where each is work enough for a version.
const MIN_REPEATS: u32 = 16;
const MIN_LARGE_REPEATS: u32 = 4;
/// A version saves mostly what is done to start a workgroup and an invocation, so those are what counts as work.
const WORK_OF_A_GROUP: u64 = 1024;
const WORK_OF_AN_INVOCATION: u64 = 4;
/// The work that earns a first version, for each byte of the general code.
const WORK_OF_COMPILING: u64 = 64;
/// How many times as much earns the next, after one that was over three quarters of the size of the general code.
const RELUCTANCE: u64 = 64;

/// The offset and the bits of each word to fix.
pub type Words = Vec<(u32, u32)>;

pub struct Versions<T> {
    general_bytes: u64,
    work_of_a_group: u64,
    /// The work that must still be done without a version before there is another.
    owed: u64,
    /// Compiling costs nothing beside running.
    is_simulated: bool,
    /// The offsets of the words that have not yet proved to change all the time.
    steady: Vec<u32>,
    repeats: BTreeMap<Words, u32>,
    /// `None` is a version that could not be made.
    made: Vec<(Words, Option<T>)>,
}

fn word(block: &[u8], offset: u32) -> Option<u32> {
    Some(u32::from_le_bytes(*block.get(offset as usize..)?.first_chunk()?))
}

impl<T> Versions<T> {
    /// For a pipeline whose general code is this large, with so many invocations in a workgroup.
    pub fn new(push_bytes: u32, code_bytes: usize, invocations: u32, is_simulated: bool) -> Versions<T> {
        Versions {
            general_bytes: code_bytes as u64,
            work_of_a_group: WORK_OF_A_GROUP + WORK_OF_AN_INVOCATION * u64::from(invocations),
            owed: code_bytes as u64 * WORK_OF_COMPILING,
            is_simulated,
            steady: (0..push_bytes / 4).map(|word| 4 * word).collect(),
            repeats: BTreeMap::new(),
            made: Vec::new(),
        }
    }

    /// The version for this dispatch, if it has one or has now earned one. `make` gives it with the size of its code.
    pub fn choose(&mut self, dispatch: &Dispatch, make: impl FnOnce(&Words) -> Option<(T, usize)>) -> Option<&T> {
        let fits = |words: &Words| words.iter().all(|&(at, bits)| word(dispatch.push_constants, at) == Some(bits));
        if let Some(at) = self.made.iter().position(|(words, _)| fits(words)) {
            return self.made[at].1.as_ref();
        }
        let words = self.count(dispatch)?;
        let (version, bytes) = make(&words).unzip();
        if bytes.is_none_or(|bytes| bytes as u64 > self.general_bytes * 3 / 4) {
            self.owed = self.general_bytes * WORK_OF_COMPILING * RELUCTANCE;
        }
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
        let work =
            dispatch.group_count.iter().fold(self.work_of_a_group, |work, &count| work.saturating_mul(count.into()));
        self.owed = self.owed.saturating_sub(work);
        let repeats = self.repeats.remove(&words).unwrap_or(0).saturating_add(1);
        let is_large = work >= self.general_bytes * WORK_OF_COMPILING;
        if self.is_simulated || self.owed == 0 && repeats >= if is_large { MIN_LARGE_REPEATS } else { MIN_REPEATS } {
            return Some(words);
        }
        self.repeats.insert(words, repeats);
        if self.repeats.len() > MAX_CANDIDATES {
            self.give_up_a_word();
        }
        None
    }

    /// Leaves out the word that has had most values, such as a position or a seed, and counts afresh.
    fn give_up_a_word(&mut self) {
        let values = |&at: &usize| self.repeats.keys().map(|words| words[at]).collect::<BTreeSet<_>>().len();
        if let Some(at) = (0..self.steady.len()).max_by_key(values) {
            self.steady.remove(at);
        }
        self.repeats.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each version is its own words.
    fn choose(versions: &mut Versions<Words>, push: [u32; 2], groups: u32) -> Option<Words> {
        let (bytes, mut dispatch) = (push.map(u32::to_le_bytes).concat(), Dispatch::of(&[], [groups, 1, 1]));
        dispatch.push_constants = &bytes;
        versions.choose(&dispatch, |words| Some((words.clone(), 10_000))).cloned()
    }

    #[test]
    fn only_values_that_repeat_with_much_work_get_a_version() {
        let mut versions = Versions::new(8, 30_000, 64, false);
        assert!((0..100).all(|_| choose(&mut versions, [1, 2], 1).is_none()));
        assert!((1..MIN_LARGE_REPEATS).all(|_| choose(&mut versions, [3, 4], u32::MAX).is_none()));
        assert_eq!(choose(&mut versions, [3, 4], u32::MAX), Some(vec![(0, 3), (4, 4)]));
        assert_eq!(choose(&mut versions, [3, 5], u32::MAX), None);
    }

    #[test]
    fn the_next_version_comes_soon_only_if_the_last_was_much_smaller() {
        for (general_bytes, comes_soon) in [(30_000, true), (12_000, false)] {
            let mut versions = Versions::new(8, general_bytes, 64, false);
            assert!((0..MIN_REPEATS).any(|_| choose(&mut versions, [1, 2], u32::MAX).is_some()));
            assert_eq!((0..100).any(|_| choose(&mut versions, [3, 4], 1).is_some()), comes_soon);
        }
    }

    #[test]
    fn small_dispatches_must_repeat_more_often() {
        let mut versions = Versions::new(8, 30_000, 64, false);
        let first = (1..100).find(|_| choose(&mut versions, [1, 2], 1000).is_some());
        assert_eq!(first, Some(MIN_REPEATS));
    }

    #[test]
    fn the_simulator_gets_a_version_at_once() {
        assert!(choose(&mut Versions::new(8, 30_000, 64, true), [1, 2], 1).is_some());
    }

    #[test]
    fn a_word_that_always_changes_is_left_out() {
        let mut versions = Versions::new(8, 30_000, 64, false);
        let last = (0..100).map(|position| choose(&mut versions, [position, 7], u32::MAX)).reduce(|_, last| last);
        assert_eq!(last, Some(Some(vec![(4, 7)])));
    }

    #[test]
    fn the_number_of_versions_is_bounded() {
        let mut versions = Versions::new(8, 30_000, 64, false);
        let made = (0..1000).filter_map(|index| choose(&mut versions, [index / 10, 0], u32::MAX));
        assert_eq!(made.collect::<BTreeSet<_>>().len(), MAX_VERSIONS);
    }
}
