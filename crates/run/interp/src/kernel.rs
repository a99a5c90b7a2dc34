//! Runs a kernel as it is written, one invocation at a time.
//!
//! An invocation runs alone until it ends or needs others. Those of a subgroup meet as they would in lock step: the
//! ones that are earliest in the loop-contiguous block order go first, and none starts a loop's next iteration until
//! all have finished this one.

use alloc::vec::Vec;
use core::cell::Cell;
use core::cmp::Reverse;
use core::ops::Range;

use lanelift_ir::cfg::{Cfg, Dominators, Loops};
use lanelift_ir::entity::EntityRef;
use lanelift_ir::{Among, Builtin, Choice, Function, InstData, Kernel, Opcode, Props, RegionData, Selector};

use crate::frame::{Frame, Program, burn};
use crate::lanewise::update;
use crate::memory::zeros;
use crate::subgroup::{self, Member};
use crate::{Error, Stop};

/// What a kernel runs on.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch<'a> {
    /// The buffers, which may overlap. One that is missing is empty.
    pub buffers: &'a [&'a [Cell<u8>]],
    /// The push constants.
    pub push_constants: &'a [u8],
    /// Workgroups along x, y and z.
    pub group_count: [u32; 3],
    /// The size of a subgroup, unless the kernel fixes it.
    pub subgroup_size: u32,
}

impl Dispatch<'_> {
    /// Runs the workgroups in `groups`, numbered with x varying fastest. Each instruction takes one unit of `fuel`.
    pub fn run(&self, func: &Function, groups: Range<u32>, fuel: &mut u64) -> Result<(), Error> {
        let early = |stop| Error::new(stop, func, None);
        let kernel = func.kernel.as_ref().ok_or_else(|| early(Stop::Unsupported))?;
        if self.buffers.iter().any(|buffer| buffer.len() > Kernel::MAX_BUFFER_BYTES as usize) {
            return Err(early(Stop::BufferTooLarge));
        }
        let program = Program::new(func);
        let cfg = Cfg::new(func);
        let uses = |test: fn(Opcode) -> bool| func.layout_insts().any(|inst| test(func[inst].opcode));
        let mut workgroup = Workgroup {
            dispatch: self,
            kernel,
            loops: Loops::new(func, &cfg, &Dominators::new(func, &cfg)),
            lock_step: uses(|opcode| opcode.has(Props::CONVERGENT) && opcode != Opcode::Barrier),
            subgroup_size: kernel.subgroup_size.unwrap_or(self.subgroup_size).max(1),
            id: [0; 3],
            storage: kernel
                .regions
                .values()
                .map(|region| self.storage(kernel, region))
                .collect::<Result<_, _>>()
                .map_err(early)?,
            fuel,
            scratch: Vec::new(),
        };
        let start = |index| Invocation { index, frame: Frame::new(&program), state: State::Done };
        let mut invocations: Vec<_> = (0..kernel.invocations()).map(start).collect();
        let total = self.group_count.iter().fold(1, |total: u32, &count| total.saturating_mul(count));
        for group in groups.start..groups.end.min(total) {
            workgroup.id = coordinates(group, self.group_count);
            workgroup.run(&mut invocations)?;
        }
        Ok(())
    }

    /// The memory of a region that is not one of the dispatch's buffers.
    fn storage(&self, kernel: &Kernel, region: &RegionData) -> Result<Vec<u8>, Stop> {
        match *region {
            RegionData::Buffer { .. } => Ok(Vec::new()),
            RegionData::Push { bytes } => Ok(self.push_constants.iter().take(bytes as usize).copied().collect()),
            RegionData::Table { ref data } => Ok(data.clone()),
            RegionData::Workgroup { bytes, .. } => zeros(bytes as usize),
            RegionData::Private { bytes } => zeros((bytes as usize).saturating_mul(kernel.invocations() as usize)),
        }
    }
}

fn coordinates(number: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [number % width, number / width % height, number / width / height]
}

/// A place in the order in which a subgroup's invocations run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    block: u32,
    step: Step,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    /// Before this instruction of the block.
    Within(usize),
    /// After the last block of a loop of this depth, to go round it again.
    Repeat(Reverse<u32>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Ready(Turn),
    AtBarrier,
    Done,
}

struct Invocation<'a> {
    index: u32,
    frame: Frame<'a>,
    state: State,
}

struct Workgroup<'a> {
    dispatch: &'a Dispatch<'a>,
    kernel: &'a Kernel,
    loops: Loops,
    /// Whether the kernel can tell how invocations interleave between barriers.
    lock_step: bool,
    subgroup_size: u32,
    id: [u32; 3],
    storage: Vec<Vec<u8>>,
    fuel: &'a mut u64,
    scratch: Vec<u64>,
}

impl<'a> Workgroup<'a> {
    fn run(&mut self, invocations: &mut [Invocation]) -> Result<(), Error> {
        for (region, storage) in self.kernel.regions.values().zip(&mut self.storage) {
            if matches!(region, RegionData::Workgroup { zeroed: true, .. }) {
                storage.fill(0);
            }
        }
        for invocation in invocations.iter_mut() {
            invocation.frame.enter(invocation.frame.func().entry(), &[]);
            invocation.state = State::AtBarrier;
        }
        while invocations.iter().any(|invocation| invocation.state == State::AtBarrier) {
            for invocation in invocations.iter_mut().filter(|invocation| invocation.state == State::AtBarrier) {
                invocation.state = self.here(&invocation.frame);
            }
            for subgroup in invocations.chunks_mut(self.subgroup_size as usize) {
                self.run_to_barrier(subgroup)?;
            }
        }
        Ok(())
    }

    fn run_to_barrier(&mut self, subgroup: &mut [Invocation]) -> Result<(), Error> {
        let mut active = Vec::new();
        while let Some(turn @ State::Ready(_)) = subgroup.iter().map(|invocation| invocation.state).min() {
            active.clear();
            for (lane, invocation) in (0..).zip(subgroup.iter_mut()).filter(|(_, invocation)| invocation.state == turn)
            {
                let stopped = self.advance(invocation);
                let frame = &invocation.frame;
                match stopped.map_err(|stop| Error::new(stop, frame.func(), Some(frame.inst())))? {
                    Some(state) => invocation.state = state,
                    None => {
                        let operands = frame.operands();
                        active.push(Member { lane, args: [0, 1].map(|i| operands.get(i).map_or(0, |arg| arg[0])) });
                    }
                }
            }
            for &member in &active {
                let Invocation { frame, state, .. } = &mut subgroup[member.lane as usize];
                frame.finish(&[subgroup::result(&frame.func()[frame.inst()], &active, member)]);
                *state = self.here(frame);
            }
        }
        Ok(())
    }

    fn here(&self, frame: &Frame) -> State {
        State::Ready(Turn { block: self.loops.position(frame.block), step: Step::Within(frame.position) })
    }

    /// Runs an invocation until it has to wait. `None` means that it stands before a subgroup operation.
    fn advance(&mut self, Invocation { index, frame, .. }: &mut Invocation) -> Result<Option<State>, Stop> {
        loop {
            burn(self.fuel)?;
            let data = &frame.func()[frame.inst()];
            match data.opcode {
                Opcode::Return => return Ok(Some(State::Done)),
                Opcode::Barrier => {
                    frame.finish(&[]);
                    return Ok(Some(State::AtBarrier));
                }
                opcode if opcode.has(Props::CONVERGENT) => return Ok(None),
                Opcode::Builtin => frame.finish(&[self.builtin(data.imm.builtin(), *index).into()]),
                Opcode::RegionBytes | Opcode::ElementBytes => {
                    let bytes = self.region(data, frame, *index).len();
                    frame.finish(&[bytes as u64]);
                }
                _ if data.imm.region_access().is_some() => {
                    let old = self.access(data, frame, *index).unwrap_or(0);
                    frame.finish(&[old]);
                }
                opcode => {
                    let from = frame.block;
                    self.scratch.clear();
                    frame.step(&mut self.scratch)?;
                    if self.lock_step && opcode.has(Props::TERMINATOR) {
                        let repeated = self.loops.headed_by(frame.block).filter(|&it| self.loops.contains(it, from));
                        return Ok(Some(repeated.map_or(self.here(frame), |it| {
                            let block = self.loops.position(frame.block) + self.loops.blocks(it).len() as u32 - 1;
                            State::Ready(Turn { block, step: Step::Repeat(Reverse(self.loops[it].depth)) })
                        })));
                    }
                }
            }
        }
    }

    fn builtin(&self, which: Builtin, index: u32) -> u32 {
        use Builtin::*;
        let size = self.kernel.workgroup_size;
        let local = coordinates(index, size);
        let axis = |x: Builtin| which as usize - x as usize;
        let global = |axis: usize| self.id[axis].wrapping_mul(size[axis]).wrapping_add(local[axis]);
        match which {
            GlobalX | GlobalY | GlobalZ => global(axis(GlobalX)),
            LocalX | LocalY | LocalZ => local[axis(LocalX)],
            GroupX | GroupY | GroupZ => self.id[axis(GroupX)],
            GroupCountX | GroupCountY | GroupCountZ => self.dispatch.group_count[axis(GroupCountX)],
            LocalIndex => index,
            SubgroupSize => self.subgroup_size,
        }
    }

    /// The buffer that a choice takes among those from number `first` on.
    fn chosen(&self, choice: Choice, first: u32, data: &InstData, frame: &Frame) -> Option<&'a [Cell<u8>]> {
        let element = match choice.selector {
            Selector::Operand => frame.scalar(data.args.len() - 1) as u32,
            Selector::Constant(element) => element,
            Selector::Push(offset) => {
                u32::from_le_bytes(*self.dispatch.push_constants.get(offset as usize..)?.first_chunk()?)
            }
        };
        let buffers = self.dispatch.buffers.get(first as usize..)?;
        let exists = match choice.among {
            Among::Array(length) => element < length,
            Among::Ranges => (1..=buffers.first()?.len()).contains(&(element as usize)),
        };
        if exists { buffers.get(element as usize).copied() } else { None }
    }

    /// The region that an instruction names, as invocation number `index` sees it.
    fn region(&mut self, data: &InstData, frame: &Frame, index: u32) -> &[Cell<u8>] {
        let region = data.region().expect("the instruction names a region");
        if let (Some(choice), &RegionData::Buffer { index }) =
            (self.kernel.choice(region), &self.kernel.regions[region])
        {
            return self.chosen(choice, index, data, frame).unwrap_or_default();
        }
        let storage = Cell::from_mut(&mut self.storage[region.index()][..]).as_slice_of_cells();
        match self.kernel.regions[region] {
            RegionData::Buffer { index } => self.dispatch.buffers.get(index as usize).copied().unwrap_or_default(),
            RegionData::Private { bytes } => &storage[index as usize * bytes as usize..][..bytes as usize],
            _ => storage,
        }
    }

    /// Runs a load, store or atomic, and gives what memory held, or `None` if it is out of range.
    fn access(&mut self, data: &InstData, frame: &Frame, index: u32) -> Option<u64> {
        let (access, opcode) = (data.imm.region_access()?, data.opcode.without_element());
        let offset = frame.scalar(usize::from(opcode == Opcode::RegionStore)) + u64::from(access.offset);
        let rest = self.region(data, frame, index).get(usize::try_from(offset).ok()?..)?;
        let bytes = rest.get(..data.ty.bytes() as usize)?;
        let old = bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(byte.get()));
        let new = match opcode {
            Opcode::RegionStore => frame.scalar(0),
            Opcode::RegionAtomicRmw => update(data.imm.update().op, data.ty, old, frame.scalar(1)),
            Opcode::RegionAtomicCas if old == frame.scalar(1) => frame.scalar(2),
            _ => return Some(old),
        };
        bytes.iter().zip(new.to_le_bytes()).for_each(|(byte, new)| byte.set(new));
        Some(old)
    }
}
