//! The `; dispatch:` lines of a kernel: its workgroups, its push constants and the sizes of its buffers.

use lanelift::Options;
use lanelift_ir::types::I32;
use lanelift_ir::{Access, AtomicOp, Builder, Function, IntCC, Opcode, RegionData, Update};
use lanelift_runner::{Launch, Runner};

use super::{BUFFERS, Generated, INPUT, LOOSE_WORDS, OUTPUT, SLOTS, TOTALS, TWIN};
use crate::choices::Choices;

const MOST_INVOCATIONS: u32 = 2500;
/// An access past this is wild, and no buffer grows to hold it.
const MOST_FITTED_BYTES: u32 = 1 << 19;

/// How a kernel that works on an array expects to be dispatched.
#[derive(Clone, Copy)]
pub struct Grid {
    /// The ids that it reads, from x on. There is one invocation along the others.
    pub dimensions: usize,
    /// Whether it tests its ids against the array's size. If not, the workgroups cover the array exactly.
    pub is_guarded: bool,
}

/// The push constants that describe an array. They follow the loose words.
#[derive(Clone, Copy)]
pub enum Param {
    Width,
    Height,
    /// The rows of all the planes.
    Rows,
    /// From an element to the next, and from a row to the next.
    Stride,
    Pitch,
    /// Added to indices. At -1 the first element is out of range.
    ReadStart,
    WriteStart,
    /// Elements for a loop to share out.
    Length,
    Divisor,
    /// `x / Divisor` is meant to be `umulhi(x, Reciprocal)`, and `(umulhi(x, Magic) + x) >> Shift`.
    Reciprocal,
    Magic,
    Shift,
}

pub const PARAMS: usize = Param::Shift as usize + 1;

/// A filetest line that runs the kernel, on buffers that may fit exactly or be empty, short or shared.
pub fn dispatch_line(choices: &Choices, generated: &Generated) -> String {
    let Generated { plain: func, grid, is_product, .. } = generated;
    let size = func.kernel.as_ref().expect("it is a kernel").workgroup_size;
    let invocations: u32 = size.iter().product();
    let counts = match grid {
        Some(grid) => box_of_groups(choices, size, *grid),
        None if *is_product => [0, 1, 2].map(|axis| 1 + choices.below([40, 9, 3][axis] / size[axis] + 1)),
        None => few_groups(choices, invocations),
    };
    let groups: u32 = counts.iter().product();
    let first = choices.pick(&[0, 0, 0, groups / 3, choices.below(groups)]);
    let end = choices.pick(&[groups, groups, groups, groups - groups / 4, first + 1 + choices.below(groups - first)]);
    let range = first.min(end)..end;

    let mut push = Vec::from_iter((0..LOOSE_WORDS).map(|_| choices.pick(&[0, 1, 2, 5, 7, 67, 130, 203, 1003, !0])));
    push.extend(params(choices, size, counts, grid.is_some_and(|grid| grid.is_guarded)));
    let is_aliased = choices.one_in(2);
    let sizes = if grid.is_some() || *is_product || choices.one_in(3) {
        let mut launch = Launch::new(Vec::new(), push.iter().flat_map(|word| word.to_le_bytes()).collect(), counts);
        if choices.one_in(2) {
            // The buffers then hold only what these workgroups reach.
            launch.groups = range.clone();
        }
        fitted_sizes(choices, func, launch, is_aliased)
    } else {
        loose_sizes(choices, groups * invocations * SLOTS * 4)
    };
    let mut buffers = sizes.map(|bytes| bytes.to_string());
    if is_aliased {
        buffers[TWIN as usize] = format!("@{OUTPUT}");
    }
    let list = |numbers: &[u32]| numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    let (counts, range, push) = (list(&counts), list(&[range.start, range.end]), list(&push));
    let (buffers, seed) = (buffers.join(","), choices.below(1000));
    format!("; dispatch: groups={counts} range={range} push={push} buffers={buffers} seed={seed}\n")
}

fn few_groups(choices: &Choices, invocations: u32) -> [u32; 3] {
    let mut counts = [1 + choices.below(300 / invocations + 1), 1 + choices.below(2), 1 + u32::from(choices.one_in(8))];
    counts.swap(0, choices.pick(&[0, 0, 0, 1, 2]));
    counts
}

/// Often enough of them along each axis that some are in the interior.
fn box_of_groups(choices: &Choices, size: [u32; 3], grid: Grid) -> [u32; 3] {
    let mut counts = [1 + choices.below(300 / size[0] + 3), 1 + choices.below(4), 1 + choices.below(3)];
    counts[grid.dimensions..].fill(1);
    while counts.iter().chain(&size).product::<u32>() > MOST_INVOCATIONS {
        let longest = counts.iter_mut().max().expect("there are three");
        *longest -= longest.div_ceil(4);
    }
    counts
}

/// The value of each [`Param`].
fn params(choices: &Choices, size: [u32; 3], counts: [u32; 3], is_guarded: bool) -> [u32; PARAMS] {
    let [width, height] = [0, 1].map(|axis| {
        let spare = if is_guarded { choices.pick(&[0, 1, choices.below(size[axis]), size[axis] + 1]) } else { 0 };
        (size[axis] * counts[axis]).saturating_sub(spare).max(1)
    });
    let rows = height * size[2] * counts[2];
    let stride = choices.pick(&[1, 1, 1, 1, 2, 3]);
    let pitch = width * stride + choices.pick(&[0, 0, 1, 7]);
    let [read_start, write_start] = [(); 2].map(|()| choices.pick(&[0, 0, 0, 0, 0, 0, 5, -1]) as u32);
    let length = choices.pick(&[size[0], width]) * choices.pick(&[1, 2, 3]) + choices.pick(&[0, 0, 1, 13, size[0] - 1]);

    let divisor = choices.pick(&[width, width, 1, 3, 7, 16, 24, 100]);
    let shift = divisor.next_power_of_two().ilog2();
    let reciprocal_of = |numerator: u32| ((u64::from(numerator) << 32) / u64::from(divisor) + 1) as u32;
    // Nothing makes the host pass the right numbers.
    let error = if choices.one_in(6) { choices.pick(&[!0, 1 << 20, 1 << 31]) } else { 0 };
    let [reciprocal, magic] = [1, (1 << shift) - divisor].map(|numerator| reciprocal_of(numerator).wrapping_add(error));
    [width, height, rows, stride, pitch, read_start, write_start, length, divisor, reciprocal, magic, shift]
}

/// `whole` is the size of an output with every invocation's slots.
fn loose_sizes(choices: &Choices, whole: u32) -> [u32; BUFFERS] {
    let mut sizes = [(); BUFFERS].map(|()| choices.pick(&[whole * 4, whole, whole, whole / 3, whole / 19, 0]));
    sizes[INPUT as usize] = choices.pick(&[0, 149, 1200, 16000, 16000]);
    sizes[TOTALS as usize] = 24;
    sizes
}

/// The end of a buffer's furthest access, and that access's size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Reach {
    end: u32,
    bytes: u32,
}

/// Every buffer ends with its furthest access, except that one may lack that element or its last byte.
fn fitted_sizes(choices: &Choices, func: &Function, launch: Launch, is_aliased: bool) -> [u32; BUFFERS] {
    let mut reaches = reaches(choices, func, launch);
    if is_aliased {
        reaches[OUTPUT as usize] = reaches[OUTPUT as usize].max(reaches[TWIN as usize]);
    }
    let mut sizes = reaches.map(|reach| reach.end);
    let used: Vec<_> = (0..BUFFERS).filter(|&buffer| sizes[buffer] > 0).collect();
    if !used.is_empty() && choices.one_in(3) {
        let short = choices.pick(&used);
        sizes[short] -= choices.pick(&[reaches[short].bytes, reaches[short].bytes, 1]);
    }
    sizes
}

/// Interprets the kernel on noise, to see how far it reaches into each buffer.
fn reaches(choices: &Choices, func: &Function, launch: Launch) -> [Reach; BUFFERS] {
    let mut buffers = vec![Vec::new(); BUFFERS];
    buffers[INPUT as usize] = choices.data().bytes(1 << 13);
    buffers.push(vec![0; 4 * BUFFERS]);
    let launch = Launch { groups: launch.groups, ..Launch::new(buffers, launch.push_constants, launch.group_count) };
    let interpreter = Runner::new("interp", &Options::default()).expect("no option is set");
    let contents = interpreter.dispatch(&recording_reaches(func), &[launch]).remove(0).expect("the kernel ends");
    let (records, _) = contents[BUFFERS].as_chunks();
    std::array::from_fn(|buffer| {
        let record = u32::from_le_bytes(records[buffer]);
        Reach { end: record >> 8, bytes: record & 0xff }
    })
}

/// The kernel with one more buffer, where a word for each of the others keeps the greatest `end << 8 | bytes`.
fn recording_reaches(func: &Function) -> Function {
    let mut func = func.clone();
    let kernel = func.kernel.as_mut().expect("it is a kernel");
    let region = kernel.regions.push(RegionData::Buffer { index: BUFFERS as u32 });
    for block in func.layout.clone() {
        for inst in std::mem::take(&mut func[block].insts) {
            let data = func[inst].clone();
            if let Some(access) = data.imm.region_access()
                && (access.region.as_u32() as usize) < BUFFERS
            {
                let b = Builder::new(&mut func, block);
                let (offset, bytes) = (data.args[usize::from(data.opcode == Opcode::RegionStore)], data.ty.bytes());
                let record = b.bor(b.ishl(b.iadd(offset, access.offset + bytes), 8), bytes);
                let record = b.choose(b.icmp(IntCC::Ult, offset, MOST_FITTED_BYTES), record, 0);
                let update = Update { op: AtomicOp::Umax, access: Access { region, offset: 0 } };
                b.region_atomic_rmw(update, b.bits(I32, u64::from(access.region.as_u32()) * 4), record);
            }
            func[block].insts.push(inst);
        }
    }
    func
}
