//! The buffers that have an address. A kernel that follows addresses is lent them all.

use std::sync::{Arc, Mutex};

use crate::lock;
use crate::memory::{Held, Span};

#[derive(Default)]
pub struct Ranges {
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    spans: Vec<Span>,
    /// The numbers of those whose buffers were destroyed.
    free: Vec<usize>,
}

/// A buffer's place among the ranges, until it is dropped.
pub struct Range {
    ranges: Arc<Ranges>,
    number: usize,
}

impl Ranges {
    pub fn add(self: &Arc<Ranges>, span: Span) -> Range {
        let table = &mut *lock(&self.table);
        let number = table.free.pop().unwrap_or_else(|| {
            table.spans.push(Span::default());
            table.spans.len() - 1
        });
        table.spans[number] = span;
        Range { ranges: self.clone(), number }
    }

    pub fn hold(&self) -> Vec<Held> {
        lock(&self.table).spans.iter().map(Span::hold).collect()
    }
}

impl Range {
    pub fn address(&self) -> u64 {
        lanelift::Dispatch::address_of(self.number as u32)
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        let table = &mut *lock(&self.ranges.table);
        table.spans[self.number] = Span::default();
        table.free.push(self.number);
    }
}
