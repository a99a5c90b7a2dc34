//! What the queue runs.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use lanelift::Dispatch;
use lanelift::image::Format;

use crate::blit::Blit;
use crate::error::Result;
use crate::memory::{Held, Span};
use crate::query::{self, QueryPool, Reading};
use crate::resources::{BoundSet, Resources};
use crate::signal::{Signal, Signals};
use crate::texels::Texels;
use crate::variants::Variants;

/// The stack that the queue's thread has for a kernel. It takes memory only once it is used.
pub const KERNEL_STACK_BYTES: usize = 8 << 20;

pub enum Groups {
    Direct([u32; 3]),
    /// Three words, which are read when the command runs.
    Indirect(Span),
}

pub enum Operands {
    Gathered(Resources),
    /// A set may be updated until the commands are submitted, so it is read when they run.
    Pending(Arc<Variants>, Vec<Option<BoundSet>>),
}

pub enum Command {
    Dispatch {
        operands: Operands,
        push_constants: Vec<u8>,
        groups: Groups,
    },
    Copy {
        from: Span,
        to: Span,
    },
    Fill {
        to: Span,
        word: u32,
    },
    Update {
        to: Span,
        bytes: Vec<u8>,
    },
    /// From the first to the second.
    CopyTexels(Box<[Texels; 2]>),
    Clear {
        to: Texels,
        color: [u32; 4],
    },
    Blit(Box<Blit>),
    Set(Arc<Signal>, u64),
    /// Waits until the signal has at least this value.
    Wait(Arc<Signal>, u64),
    ResetQueries {
        pool: Arc<QueryPool>,
        first: u32,
        count: u32,
    },
    Timestamp {
        pool: Arc<QueryPool>,
        query: u32,
    },
    /// Ends a query that counts samples, of which there are none.
    EndQuery {
        pool: Arc<QueryPool>,
        query: u32,
    },
    CopyQueries {
        pool: Arc<QueryPool>,
        reading: Reading,
        to: Span,
    },
    /// The commands of a command buffer.
    Execute(Arc<Vec<Command>>),
}

impl Command {
    /// `value` is the words of a `VkClearValue`, where a stencil follows a depth.
    pub fn clear(to: Texels, value: [u32; 4]) -> Command {
        let color = if to.format == Format::Stencil8 { [value[1] & 0xff, 0, 0, 0] } else { value };
        Command::Clear { to, color }
    }
}

pub struct Executor {
    pub signals: Arc<Signals>,
    pub threads: usize,
    /// What the simulator has counted.
    pub packets: u64,
}

impl Executor {
    pub fn run(&mut self, commands: &[Command]) -> Result {
        commands.iter().try_for_each(|command| self.run_one(command))
    }

    fn run_one(&mut self, command: &Command) -> Result {
        let signals = &*self.signals;
        match command {
            Command::Dispatch { operands, push_constants, groups } => {
                let mut dispatch = Dispatch::of(&[], groups.count());
                dispatch.push_constants = push_constants;
                dispatch.threads = self.threads;
                dispatch.spare_stack_bytes = KERNEL_STACK_BYTES;
                self.packets += match operands {
                    Operands::Gathered(resources) => resources.run(dispatch),
                    Operands::Pending(variants, sets) => Resources::gather(variants, sets)?.run(dispatch),
                }?;
            }
            Command::CopyTexels(texels) => texels[1].copy_from(&texels[0]),
            Command::Clear { to, color } => to.clear(*color),
            Command::Blit(blit) => blit.run(),
            Command::Copy { from, to } => to.hold().write(from.hold().cells().iter().map(Cell::get)),
            Command::Fill { to, word } => fill(&to.hold(), *word),
            Command::Update { to, bytes } => to.hold().write(bytes.iter().copied()),
            Command::Set(signal, value) => signals.set(signal, *value),
            Command::Wait(signal, value) => _ = signals.wait(Duration::MAX, || signal.value() >= *value)?,
            Command::ResetQueries { pool, first, count } => pool.reset(*first, *count)?,
            Command::Timestamp { pool, query } => pool.finish(signals, *query, query::timestamp())?,
            Command::EndQuery { pool, query } => pool.finish(signals, *query, 0)?,
            Command::CopyQueries { pool, reading, to } => {
                pool.read(signals, *reading, |at, bytes| to.part(at, u64::MAX).hold().write(bytes.iter().copied()))?;
            }
            Command::Execute(commands) => self.run(commands)?,
        }
        Ok(())
    }
}

impl Groups {
    fn count(&self) -> [u32; 3] {
        match self {
            Groups::Direct(count) => *count,
            Groups::Indirect(span) => {
                let held = span.hold();
                let word = |cells: &[Cell<u8>; 4]| u32::from_ne_bytes(cells.each_ref().map(Cell::get));
                [0, 1, 2].map(|axis| held.cells().as_chunks().0.get(axis).map_or(0, word))
            }
        }
    }
}

/// Bytes after the last whole word stay as they are.
fn fill(to: &Held, word: u32) {
    for cells in to.cells().as_chunks::<4>().0 {
        cells.iter().zip(word.to_ne_bytes()).for_each(|(cell, byte)| cell.set(byte));
    }
}
