//! Runs a kernel with its memory set against guard pages.

use std::cell::Cell;
use std::ops::Range;

use lanelift_ir::Function;

use crate::Runner;
use crate::script::{Areas, Step, text};

/// How many bytes on either side of an allocation are watched for stray stores.
const MARGIN: u64 = 512;
const CANARY: u8 = 0xc5;
/// The reference executor's subgroup size, unless the options or the kernel give one.
const REFERENCE_SUBGROUP_SIZE: u32 = 32;

/// What each allocation holds after a launch, or what went wrong.
pub type Contents = Result<Vec<Vec<u8>>, String>;

/// Where an allocation lies between two guard pages.
#[derive(Clone, Copy, Debug)]
pub enum Fence {
    /// It starts this many bytes after one, which is also its misalignment.
    Before(usize),
    /// It ends this many bytes before one.
    After(usize),
}

/// Memory for one or more bindings.
#[derive(Clone, Debug)]
pub struct Allocation {
    /// The content.
    pub bytes: Vec<u8>,
    /// The place, which must leave the start aligned to the buffer's element.
    pub fence: Fence,
}

/// One call of a kernel.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The memory.
    pub allocations: Vec<Allocation>,
    /// For each of the kernel's buffers, the number of its allocation.
    pub bindings: Vec<usize>,
    /// The push constants.
    pub push_constants: Vec<u8>,
    /// Workgroups along x, y and z.
    pub group_count: [u32; 3],
    /// The workgroups to run.
    pub groups: Range<u32>,
    /// What every byte of the scratch memory starts as.
    pub scratch_fill: u8,
    /// Whether the flag of a cancellable kernel is set from the start.
    pub is_cancelled: bool,
}

impl Launch {
    /// The whole dispatch, with each buffer in an allocation of its own that starts at a guard page.
    pub fn new(buffers: Vec<Vec<u8>>, push_constants: Vec<u8>, group_count: [u32; 3]) -> Launch {
        Launch {
            bindings: (0..buffers.len()).collect(),
            allocations: buffers.into_iter().map(|bytes| Allocation { bytes, fence: Fence::Before(0) }).collect(),
            push_constants,
            group_count,
            groups: 0..group_count.iter().fold(1, |product, &count| count.saturating_mul(product)),
            scratch_fill: 0xa5,
            is_cancelled: false,
        }
    }

    /// Binds one more buffer, of so many zeros. Its size is also how a kernel is told the number of its ranges.
    pub fn bind_zeros(&mut self, bytes: usize) {
        self.bindings.push(self.allocations.len());
        self.allocations.push(Allocation { bytes: vec![0; bytes], fence: Fence::After(0) });
    }
}

/// An allocation's place, and the stretch around it that is written before and read after.
struct Placed {
    own: Range<u64>,
    watched: Range<u64>,
}

impl Placed {
    fn new(area: &Range<u64>, bytes: usize, fence: Fence) -> Placed {
        let start = match fence {
            Fence::Before(gap) => area.start + gap as u64,
            Fence::After(gap) => area.end - (gap + bytes) as u64,
        };
        let own = start..start + bytes as u64;
        Placed { watched: area.start.max(own.start - MARGIN)..area.end.min(own.end + MARGIN), own }
    }

    fn inside(&self) -> Range<usize> {
        (self.own.start - self.watched.start) as usize..(self.own.end - self.watched.start) as usize
    }

    fn watched_bytes(&self) -> usize {
        (self.watched.end - self.watched.start) as usize
    }

    fn put(&self, content: &[u8]) -> Step {
        let mut bytes = vec![CANARY; self.watched_bytes()];
        bytes[self.inside()].copy_from_slice(content);
        Step::Put(self.watched.start, bytes)
    }

    /// Takes the allocation's content from the front of `output`, unless a byte near it changed.
    fn take(&self, name: &str, output: &mut &[u8]) -> Result<Vec<u8>, String> {
        let (bytes, inside) = (output.split_off(..self.watched_bytes()).unwrap_or_default(), self.inside());
        match (0..inside.start).chain(inside.end..bytes.len()).find(|&at| bytes[at] != CANARY) {
            Some(at) => Err(format!(
                "byte {} of {name}, which has {}, was written",
                at as i64 - inside.start as i64,
                inside.len()
            )),
            None => Ok(bytes[inside].to_vec()),
        }
    }
}

impl Runner {
    /// Compiles a verified kernel once and makes each launch. Gives the content of each allocation afterwards, or
    /// what went wrong: a fault, a time-out, or a store beside an allocation or the scratch memory.
    ///
    /// `interp` runs the kernel as written, an invocation at a time.
    pub fn dispatch(&self, kernel: &Function, launches: &[Launch]) -> Vec<Contents> {
        match self.compiler() {
            None => launches.iter().map(|launch| self.reference(kernel, launch)).collect(),
            Some(_) => self.compiled(kernel, launches).unwrap_or_else(|reason| vec![Err(reason); launches.len()]),
        }
    }

    fn reference(&self, kernel: &Function, launch: &Launch) -> Contents {
        let mut memory: Vec<_> = launch.allocations.iter().map(|allocation| allocation.bytes.clone()).collect();
        let cells: Vec<_> = memory.iter_mut().map(|bytes| Cell::from_mut(&mut bytes[..]).as_slice_of_cells()).collect();
        let dispatch = lanelift_interp::Dispatch {
            buffers: &launch.bindings.iter().map(|&index| cells[index]).collect::<Vec<_>>(),
            push_constants: &launch.push_constants,
            group_count: launch.group_count,
            subgroup_size: self.options.subgroup_size.unwrap_or(REFERENCE_SUBGROUP_SIZE),
        };
        dispatch.run(kernel, launch.groups.clone(), &mut self.fuel()).map_err(text)?;
        Ok(memory)
    }

    fn compiled(&self, kernel: &Function, launches: &[Launch]) -> Result<Vec<Contents>, String> {
        let (prepared, needs) = self.prepare(kernel.clone())?;
        let most = |size: &dyn Fn(&Launch) -> usize| launches.iter().map(size).max().unwrap_or(0);
        let word = self.pointer().bytes() as usize;
        let scratch_bytes = (needs.scratch_bytes as usize).next_multiple_of(128);
        let mut areas = Areas::default();
        let arguments = areas.add(most(&|launch| 5 * word + 16 + 2 * word * launch.bindings.len()))?;
        let push = areas.add(most(&|launch| launch.push_constants.len() + 8))?;
        let scratch = Placed::new(&areas.add(scratch_bytes)?, scratch_bytes, Fence::After(0));
        let extent =
            |Allocation { bytes, fence: Fence::Before(gap) | Fence::After(gap) }: &Allocation| bytes.len() + gap;
        let area = |index| areas.add(most(&|launch| launch.allocations.get(index).map_or(0, extent)));
        let homes = (0..most(&|launch| launch.allocations.len())).map(area).collect::<Result<Vec<_>, _>>()?;
        let places = |launch: &Launch| -> Vec<_> {
            homes
                .iter()
                .zip(&launch.allocations)
                .map(|(area, own)| Placed::new(area, own.bytes.len(), own.fence))
                .collect()
        };

        let steps = |launch: &Launch| {
            let places = places(launch);
            let push_at = push.end - launch.push_constants.len().next_multiple_of(8) as u64;
            let words =
                |list: &[u64]| list.iter().flat_map(|number| number.to_le_bytes()[..word].to_vec()).collect::<Vec<_>>();
            let buffers = launch.bindings.iter().map(|&index| &places[index].own);
            let mut table = words(&buffers.flat_map(|own| [own.start, own.end - own.start]).collect::<Vec<_>>());
            // The dispatch ends at the guard page too, since nothing may be read past the group counts.
            let table_bytes = table.len() as u64;
            let required = (3 * word + 12).next_multiple_of(word);
            let table_at =
                arguments.end - table_bytes - (required + usize::from(self.options.cancellable) * word) as u64;
            table.extend(words(&[table_at, push_at, scratch.own.start]));
            table.extend(launch.group_count.iter().flat_map(|count| count.to_le_bytes()));

            let mut steps = vec![Step::Put(push_at, launch.push_constants.clone())];
            if self.options.cancellable {
                let flag_at = table_at - word as u64;
                table.resize(table_bytes as usize + required, 0);
                table.extend(words(&[flag_at]));
                steps.push(Step::Put(flag_at, words(&[launch.is_cancelled.into()])));
            }
            steps.push(Step::Put(table_at, table));
            steps.push(scratch.put(&vec![launch.scratch_fill; scratch_bytes]));
            steps.extend(places.iter().zip(&launch.allocations).map(|(place, own)| place.put(&own.bytes)));
            let args = [table_at + table_bytes, launch.groups.start.into(), launch.groups.end.into()];
            steps.push(Step::Call(kernel.name.clone(), args));
            steps.extend(
                places.iter().chain([&scratch]).map(|place| Step::Get(place.watched.start, place.watched_bytes())),
            );
            steps
        };
        let outcomes = self.run(vec![prepared], areas, &launches.iter().map(steps).collect::<Vec<_>>());
        let contents = |(launch, outcome): (&Launch, Result<Vec<u8>, String>)| {
            let output = &mut &outcome?[..];
            let take = |(index, place): (usize, &Placed)| place.take(&format!("allocation {index}"), output);
            let contents = places(launch).iter().enumerate().map(take).collect::<Result<_, _>>()?;
            scratch.take("the scratch memory", output).map(|_| contents)
        };
        Ok(launches.iter().zip(outcomes).map(contents).collect())
    }
}
