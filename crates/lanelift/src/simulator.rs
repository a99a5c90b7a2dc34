//! Runs a Hexagon kernel in the built-in simulator.

use alloc::format;
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;

use lanelift_hexagon_sim::Simulator;
use lanelift_jit::{Stop, floats};

use crate::error::argument;
use crate::executable::{check, explain};
use crate::target::backend;
use crate::{Buffer, Dispatch, Error, ErrorKind, Kernel, Target};

/// A buffer keeps its place within a vector, which decides the path that a kernel takes.
const VECTOR_BYTES: usize = 128;

impl Target {
    /// Whether [`Kernel::simulate`] runs the target's code, as it does for every Hexagon.
    pub fn is_simulated(&self) -> bool {
        hexagon_version(self).is_some()
    }
}

fn hexagon_version(target: &Target) -> Option<u8> {
    backend(target).features().iter().filter_map(|feature| feature.strip_prefix("hvxv")?.parse().ok()).max()
}

impl Kernel {
    /// Runs every workgroup of a Hexagon kernel in the simulator, on the calling thread, and gives the number of
    /// packets that it took. The simulator has a memory of its own, so any kernel is safe to run. After an error the
    /// buffers are unchanged.
    pub fn simulate(&self, dispatch: &Dispatch) -> Result<u64, Error> {
        let target = self.module().target();
        let no_simulator = || argument(format!("there is no simulator for {target}\n  help: compile for hexagonv73"));
        let mut simulator = Simulator::new(hexagon_version(target).ok_or_else(no_simulator)?);
        check(self.interface(), self.is_cancellable(), dispatch)?;
        let ordered: Vec<_> = crate::binding::in_order(self.interface(), dispatch).collect();
        let dispatch = &Dispatch { buffers: &ordered, ..*dispatch };
        #[cfg(feature = "images")]
        let (buffers, push_constants) = crate::image::bind(self.interface(), dispatch)?;
        #[cfg(feature = "images")]
        let dispatch = &Dispatch { buffers: &buffers, push_constants: &push_constants, ..*dispatch };
        let groups = lanelift_jit::count_groups(dispatch.group_count).map_err(explain)?;
        if groups == 0 {
            return Ok(0);
        }

        let entry = simulator.add_code(self.module().code()?).map_err(too_large)? + self.symbol().offset as u32;
        let addresses = crate::ranges::addresses(self.interface());
        let ranges = if addresses.is_some() { dispatch.ranges } else { &[] };
        let dispatch = &Dispatch { ranges, ..*dispatch };
        let mut buffers = place(&mut simulator, &[dispatch.buffers, ranges].concat()).map_err(too_large)?;
        let arguments = self.place_arguments(&mut simulator, dispatch, &buffers).map_err(too_large)?;
        let ranges = ranges.iter().zip(buffers.split_off(dispatch.buffers.len()));
        let written_ranges = if addresses.is_some_and(|it| it.is_written) { ranges.collect() } else { Vec::new() };
        let is_cancelled = || dispatch.cancel.is_some_and(|cancel| cancel.load(Relaxed) != 0);
        let written = dispatch.buffers.iter().zip(&buffers);
        let is_written = self.interface().bindings.iter().map(|binding| binding.is_written);
        #[cfg(feature = "images")]
        let is_written = is_written
            .chain(self.interface().images.iter().flat_map(|image| image.views.iter().map(|_| image.is_written)));
        let written: Vec<_> = written
            .zip(is_written)
            .filter(|&(_, is_written)| is_written)
            .map(|((buffer, &address), _)| (buffer, address))
            .chain(written_ranges)
            .map(|(buffer, address)| (buffer, address, simulator.read(address, buffer.raw.bytes)))
            .collect();
        floats::with_defaults(|| simulator.call(entry, &[arguments, 0, groups], &is_cancelled))
            .map_err(|fault| Error::new(ErrorKind::Invalid, format!("the kernel faulted {fault}")))?;
        if is_cancelled() {
            return Err(explain(Stop::Cancelled));
        }
        for (buffer, address, before) in written {
            buffer.write_changes(&before, &simulator.read(address, before.len()));
        }
        Ok(simulator.packets())
    }

    /// Builds `struct lanelift_dispatch` and what it points to.
    fn place_arguments(&self, simulator: &mut Simulator, dispatch: &Dispatch, buffers: &[u32]) -> Placed<u32> {
        let scratch = simulator.add_data(self.symbol().scratch_bytes)?;
        let mut put = |bytes: &[u8]| simulator.add_data(bytes.len()).inspect(|&at| simulator.write(at, bytes));
        let (buffers, ranges) = buffers.split_at(dispatch.buffers.len());
        let addresses = buffers.iter().chain(&[0]).chain(ranges);
        let table = addresses.zip(crate::ranges::table(self.interface(), dispatch));
        let table = table.flat_map(|(&at, buffer)| [at, buffer.bytes as u32]);
        let table = put(&table.flat_map(u32::to_le_bytes).collect::<Vec<_>>())?;
        let (push_constants, never_cancelled) = (put(dispatch.push_constants)?, put(&[0; 4])?);
        let [x, y, z] = dispatch.group_count;
        put([table, push_constants, scratch, x, y, z, never_cancelled].map(u32::to_le_bytes).as_flattened())
    }
}

type Placed<T> = Result<T, lanelift_hexagon_sim::Error>;

fn too_large(error: lanelift_hexagon_sim::Error) -> Error {
    Error::new(ErrorKind::Limit, format!("{error}\n  help: bind smaller buffers"))
}

/// Copies the buffers in, and gives their addresses. Those that overlap here overlap there in the same way.
fn place(simulator: &mut Simulator, buffers: &[Buffer]) -> Placed<Vec<u32>> {
    let extent = |buffer: &Buffer| buffer.raw.data.addr()..buffer.raw.data.addr() + buffer.raw.bytes;
    let mut extents: Vec<_> = buffers.iter().map(extent).collect();
    extents.sort_unstable_by_key(|extent| extent.start);
    let mut runs: Vec<Range<usize>> = Vec::new();
    for extent in extents {
        match runs.last_mut() {
            Some(run) if extent.start <= run.end => run.end = run.end.max(extent.end),
            _ => runs.push(extent),
        }
    }
    let mut homes = Vec::new();
    for run in &runs {
        let gap = run.start % VECTOR_BYTES;
        homes.push(simulator.add_data(gap + run.len())? + gap as u32);
    }
    let copy_in = |buffer: &Buffer| {
        let start = buffer.raw.data.addr();
        let index = runs.partition_point(|run| run.start <= start) - 1;
        let address = homes[index] + (start - runs[index].start) as u32;
        simulator.write(address, &buffer.to_vec());
        address
    };
    Ok(buffers.iter().map(copy_in).collect())
}

#[allow(unsafe_code, reason = "this stands in for the accesses of generated code")]
impl Buffer<'_> {
    fn to_vec(self) -> Vec<u8> {
        // SAFETY: the buffer borrows this plain data, which only this thread can write.
        unsafe { core::slice::from_raw_parts(self.raw.data, self.raw.bytes) }.to_vec()
    }

    /// Like the kernel itself, it leaves the other bytes untouched.
    fn write_changes(self, before: &[u8], after: &[u8]) {
        assert!(self.is_writable && after.len() == self.raw.bytes);
        for (at, (old, &new)) in before.iter().zip(after).enumerate() {
            if *old != new {
                // SAFETY: the byte lies within a buffer that was lent for writing.
                unsafe { self.raw.data.add(at).write(new) };
            }
        }
    }
}
