//! Calls a function in memory that the caller lays out, with no program around it.

use crate::execute::{Core, Event, LR};
use crate::memory::{EXECUTE, Memory, PAGE_BYTES, READ, WRITE};
use crate::{Error, STACK_BYTES, STACK_TOP, Simulator};

/// An address that is never mapped. A function has returned when it gets there.
const RETURN: u32 = 0x100;

impl Simulator {
    /// A processor of this version, with nothing in memory but a stack.
    pub fn new(version: u8) -> Self {
        Self::with(Memory::new(), RETURN, version)
    }

    /// Maps `code` at the start of a page, and gives its address.
    pub fn add_code(&mut self, code: &[u8]) -> Result<u32, Error> {
        self.add(code.len(), READ | EXECUTE).inspect(|&address| self.write(address, code))
    }

    /// Maps `bytes` of zeros at the start of a page, and gives their address.
    pub fn add_data(&mut self, bytes: usize) -> Result<u32, Error> {
        self.add(bytes, READ | WRITE)
    }

    /// Leaves an unmapped page on either side.
    fn add(&mut self, bytes: usize, permissions: u8) -> Result<u32, Error> {
        let address = self.free;
        let end = u64::from(address) + (bytes.next_multiple_of(PAGE_BYTES) + PAGE_BYTES) as u64;
        if end > u64::from(STACK_TOP - STACK_BYTES) {
            return Err(Error(format!("Hexagon's 32-bit address space has no room for {bytes} more bytes")));
        }
        self.core.memory.map(address, bytes as u32, permissions);
        self.free = end as u32;
        Ok(address)
    }

    /// Changes memory, whatever its permissions.
    pub fn write(&mut self, address: u32, bytes: &[u8]) {
        self.core.memory.fill(address, bytes);
    }

    /// What memory holds, whatever its permissions.
    pub fn read(&self, address: u32, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.core.memory.peek(address, &mut bytes);
        bytes
    }

    /// Runs the function at `entry` until it returns, or `gives_up`, which is asked now and then.
    pub fn call(&mut self, entry: u32, arguments: &[u32], gives_up: &dyn Fn() -> bool) -> Result<(), Error> {
        let Core { pc, scalars, .. } = &mut self.core;
        scalars[..arguments.len()].copy_from_slice(arguments);
        (*pc, scalars[LR]) = (entry, RETURN);
        while self.core.pc != RETURN && !(self.is_time_to_look_up() && gives_up()) {
            if let Event::SystemCall = self.step()? {
                return Err(Error("at a system call".into()));
            }
        }
        Ok(())
    }
}
