//! Query pools.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use ash::vk::QueryResultFlags as Flags;

use crate::error::{Error, Result, try_collect};
use crate::signal::{Signal, Signals};

/// Each query holds its result plus one, or zero while it is unavailable.
pub struct QueryPool(Vec<Signal>);

/// Which results to read, and how to lay them out.
#[derive(Clone, Copy)]
pub struct Reading {
    pub first: u32,
    pub count: u32,
    pub stride: u64,
    pub flags: Flags,
}

impl QueryPool {
    pub fn new(count: u32) -> Result<QueryPool> {
        try_collect((0..count).map(|_| Signal::default())).map(QueryPool)
    }

    fn queries(&self, first: u32, count: u32) -> Result<&[Signal]> {
        let (end, all) = (first as usize + count as usize, self.0.len());
        self.0
            .get(first as usize..end)
            .ok_or_else(|| Error::refusal(format!("a pool of {all} lacks queries {first} to {end}")))
    }

    pub fn reset(&self, first: u32, count: u32) -> Result {
        self.queries(first, count).map(|queries| queries.iter().for_each(Signal::reset))
    }

    pub fn finish(&self, signals: &Signals, query: u32, result: u64) -> Result {
        self.queries(query, 1).map(|queries| signals.set(&queries[0], result + 1))
    }

    /// Calls `write` with the offset and the bytes of each number. Gives whether all results were available.
    pub fn read(&self, signals: &Signals, reading: Reading, mut write: impl FnMut(u64, &[u8])) -> Result<bool> {
        let Reading { first, count, stride, flags } = reading;
        let queries = self.queries(first, count)?;
        let are_ready = || queries.iter().all(Signal::is_set);
        if flags.contains(Flags::WAIT) {
            signals.wait(Duration::MAX, are_ready)?;
        } else if let Some(first) = queries.first() {
            signals.poll(first, are_ready)?;
        }
        let width = if flags.contains(Flags::TYPE_64) { 8 } else { 4 };
        let mut were_ready = true;
        for (index, query) in (0..).zip(queries) {
            let result = query.value().checked_sub(1);
            if result.is_some() || flags.contains(Flags::PARTIAL) {
                write(index * stride, &result.unwrap_or(0).to_le_bytes()[..width]);
            }
            if flags.contains(Flags::WITH_AVAILABILITY) {
                write(index * stride + width as u64, &u64::from(result.is_some()).to_le_bytes()[..width]);
            }
            were_ready &= result.is_some();
        }
        Ok(were_ready)
    }
}

/// Nanoseconds since the first timestamp.
pub fn timestamp() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}
