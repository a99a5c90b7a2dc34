//! Runs static Hexagon programs, and refuses what the chip would: an illegal packet, a misaligned access, an access
//! to an unmapped page even with every lane off, or an instruction newer than the program's version.
//!
//! It shares only the instruction table with the backend. An instruction's meaning comes from its assembly syntax,
//! which is read as an expression: `Rx+=asl(Rs,#u5)` needs nothing but the meaning of `+=` and of `asl`.

mod calling;
mod double;
mod elf;
mod execute;
mod float;
mod memory;
mod packed;
mod qfloat;
mod scalar;
mod syntax;
mod timing;
mod vector;

use std::collections::BTreeMap;
use std::fmt;
use std::io::{Read, Write};
use std::time::{Duration, Instant};

use lanelift_hexagon_isa::{Illegal, Packet};

use crate::execute::{Core, Event, Prepared};
use crate::memory::Memory;
use crate::timing::Clock;

const STACK_TOP: u32 = 0xf000_0000;
const STACK_BYTES: u32 = 64 << 20;

/// Why a program could not be loaded, or was stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// What a program reads and writes.
pub struct Streams<'a> {
    /// Its standard input.
    pub input: &'a mut dyn Read,
    /// Its standard output.
    pub output: &'a mut dyn Write,
    /// Its standard error.
    pub errors: &'a mut dyn Write,
}

/// A loaded program.
pub struct Simulator {
    core: Core,
    version: u8,
    clock: Clock,
    /// The packets decoded so far. As on the chip, changed code is seen only after `isync`.
    decoded: Vec<Prepared>,
    /// Each one's place in `decoded`, by its address.
    places: BTreeMap<u32, usize>,
    /// The place of the packet that ran last.
    previous: Option<usize>,
    /// Where the caller's next piece of memory goes.
    free: u32,
}

impl Simulator {
    /// Loads a static ELF executable, whose header says which version it is for.
    pub fn load(file: &[u8]) -> Result<Self, Error> {
        let mut memory = Memory::new();
        let (entry, version) = elf::load(file, &mut memory).map_err(Error)?;
        Ok(Self::with(memory, entry, version))
    }

    fn with(mut memory: Memory, entry: u32, version: u8) -> Self {
        memory.map(STACK_TOP - STACK_BYTES, STACK_BYTES, memory::READ | memory::WRITE);
        // Above the stack pointer are an empty list of arguments and an empty environment.
        let core = Core::new(memory, entry, STACK_TOP - 256);
        let (decoded, places, previous) = Default::default();
        Self { core, version, clock: Clock::default(), decoded, places, previous, free: 1 << 16 }
    }

    /// The packets that have run.
    pub fn packets(&self) -> u64 {
        self.clock.packets
    }

    /// An estimate of the packet times lost in waiting for results, with every access hitting the cache.
    pub fn stalls(&self) -> u64 {
        self.clock.stalls
    }

    /// Runs until the program exits, and gives its status. It is stopped if it makes no system call for `patience`.
    pub fn run(&mut self, mut streams: Streams, patience: Option<Duration>) -> Result<u8, Error> {
        let mut last_call = Instant::now();
        loop {
            if let Event::SystemCall = self.step()? {
                if let Some(status) = system_call(&mut self.core, &mut streams).map_err(|why| self.fault(why))? {
                    return Ok(status);
                }
                last_call = Instant::now();
            }
            if let Some(patience) =
                patience.filter(|&patience| self.is_time_to_look_up() && last_call.elapsed() > patience)
            {
                return Err(Error(format!("it was stopped after {patience:?}")));
            }
        }
    }

    /// Runs one packet.
    #[inline]
    fn step(&mut self) -> Result<Event, Error> {
        let pc = self.core.pc;
        let place =
            self.fetch(self.previous).map_err(|why| Error(format!("the packet at {pc:#x} cannot run: {why}")))?;
        let prepared = &self.decoded[place];
        self.clock.issue(&prepared.timing);
        self.previous = Some(place);
        let event = self.core.execute(prepared).map_err(|why| self.fault(why))?;
        if let Event::Synchronize = event {
            (self.decoded, self.places, self.previous) = Default::default();
        }
        Ok(event)
    }

    /// An error in the packet that ran last.
    fn fault(&self, why: String) -> Error {
        let prepared = &self.decoded[self.previous.expect("a packet has run")];
        Error(format!("at {:#x}, {}: {why}", prepared.address, prepared.packet))
    }

    fn is_time_to_look_up(&self) -> bool {
        self.clock.packets.is_multiple_of(1 << 16)
    }

    /// The place of the packet at the program counter. It is usually the one that followed `previous` last time.
    fn fetch(&mut self, previous: Option<usize>) -> Result<usize, String> {
        let pc = self.core.pc;
        let guess = previous.map(|previous| self.decoded[previous].successor);
        if let Some(place) = guess.filter(|&place| self.decoded[place].address == pc) {
            return Ok(place);
        }
        let place = match self.places.get(&pc) {
            Some(&place) => place,
            None => {
                let packet = Packet::decode_foreign(&self.core.memory.code(pc)?).map_err(|why| why.to_string())?;
                packet.check(self.version).map_err(|why: Illegal| format!("{packet}: {why}"))?;
                self.decoded.push(Prepared::new(packet, pc));
                *self.places.entry(pc).or_insert(self.decoded.len() - 1)
            }
        };
        if let Some(previous) = previous {
            self.decoded[previous].successor = place;
        }
        Ok(place)
    }
}

/// Makes the Linux system call that `r6` names. Gives the status if it is an exit.
fn system_call(core: &mut Core, streams: &mut Streams) -> Result<Option<u8>, String> {
    const BAD_DESCRIPTOR: i32 = -9;
    const BAD_ADDRESS: i32 = -14;
    const INPUT_OUTPUT_ERROR: i32 = -5;
    const MAX_TRANSFER: u32 = 16 << 20;
    let [descriptor, address, count, ..] = core.scalars;
    core.scalars[0] = match (core.scalars[6], descriptor) {
        (93 | 94, status) => return Ok(Some(status as u8)),
        (63, 0) => {
            // A short read would make the count of packets depend on how the input is buffered.
            let mut bytes = Vec::new();
            match (&mut streams.input).take(count.min(MAX_TRANSFER).into()).read_to_end(&mut bytes) {
                Ok(read) => core.memory.write(address, &bytes).map_or(BAD_ADDRESS, |()| read as i32),
                Err(_) => INPUT_OUTPUT_ERROR,
            }
        }
        (64, 1 | 2) => {
            let mut bytes = vec![0; count.min(MAX_TRANSFER) as usize];
            let stream: &mut dyn Write = if descriptor == 1 { streams.output } else { streams.errors };
            match core.memory.read(address, &mut bytes) {
                Ok(()) => stream.write_all(&bytes).map_or(INPUT_OUTPUT_ERROR, |()| bytes.len() as i32),
                Err(_) => BAD_ADDRESS,
            }
        }
        (63 | 64, _) => BAD_DESCRIPTOR,
        (number, _) => return Err(format!("system call {number} is not read (63), write (64) or exit (93)")),
    } as u32;
    Ok(None)
}
