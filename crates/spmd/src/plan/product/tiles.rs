//! Chooses how a product is multiplied: the instruction, the tiles of registers, and the blocks in scratch memory.

use lanelift_ir::Opcode::{self, *};
use lanelift_ir::target::{Action, Machine, Operation};
use lanelift_ir::types::I32;
use lanelift_ir::{Imm, ReduceOp, Type};

use super::operand::Operand;
use super::runs::{COLUMNS, ROWS};
use super::term::Format;
use crate::abi::{Arena, SCRATCH_ALIGN};
use crate::plan::lanes::selects;

/// The scratch memory for a block of packed columns, and for a block of rows with its sums, in registers.
const PACKED_REGISTERS: u32 = 2048;
const BLOCK_REGISTERS: u32 = 256;
/// The most columns of a block.
const MAX_COLUMNS: u32 = 256;
/// The most rows of a tile, and the most registers side by side in one.
const MAX_TILE_ROWS: u32 = 8;
const MAX_TILE_WIDTH: u32 = 4;

/// The scalar accumulators of a tile. Helium has no more registers that suit them.
const SCALAR_SUMS: u32 = 4;

/// How a word of products is made.
#[derive(Clone, Copy)]
pub struct Dot {
    /// `Imul` stands for widening multiplies of halves, whose products may end up in any lane.
    pub opcode: Opcode,
    /// A register of words.
    pub ty: Type,
    /// What each side's elements are when they are multiplied. The bias is what is still to be allowed for.
    pub formats: [Format; 2],
    /// The target sums across lanes as cheaply as within them, so an accumulator is a scalar.
    pub is_scalar: bool,
}

impl Dot {
    /// The bytes of an element.
    pub fn bytes(&self) -> u32 {
        self.formats[ROWS].bytes
    }

    /// The elements in a register.
    pub fn elements(&self) -> u32 {
        self.ty.bytes() / self.bytes()
    }

    /// The same for other bytes as the columns.
    fn with_columns(self, columns: Format) -> Dot {
        let opcode = match (columns.is_signed, self.formats[ROWS].is_signed) {
            _ if self.bytes() > 1 => self.opcode,
            (true, true) => Sdot4,
            (false, false) => Udot4,
            _ => Usdot4,
        };
        Dot { opcode, formats: [columns, self.formats[ROWS]], ..self }
    }

    fn choose(machine: &dyn Machine, [columns, rows]: [Format; 2]) -> Option<Dot> {
        let ty = I32.with_lanes((machine.traits().vector_bytes / 4).max(1));
        let sum = Operation { imm: Imm::ReduceOp(ReduceOp::Add), ..Operation::new(MaskedReduce, ty) };
        let is_scalar = !ty.is_vector() || machine.action(&sum) == Action::Legal;
        let has = |opcode| match ty.is_vector() {
            true => selects(machine, opcode, I32),
            false => machine.action(&Operation::new(opcode, ty)) != Action::Expand,
        };
        // The rows are copied anyway, so they are flipped for nothing. Each bias that is left takes more sums.
        let with_signs = |is_signed: bool| {
            let dot = Dot { opcode: Sdot4, ty, formats: [rows.flipped(is_signed); 2], is_scalar }.with_columns(columns);
            (has(dot.opcode) && !(is_scalar && dot.opcode == Usdot4)).then_some(dot)
        };
        let of_bytes = [true, false].into_iter().filter_map(with_signs).min_by_key(|dot| dot.formats[ROWS].has_bias());
        if (columns.bytes, rows.bytes) == (1, 1) && of_bytes.is_some() {
            return of_bytes;
        }
        let half = |format: Format| {
            let half = Format { bytes: 2, is_signed: true, bias: 0, pushed: None, ..format };
            (format == half || format.bytes == 1 && ty.is_vector()).then_some(half)
        };
        let opcode = if has(Sdot2) { Sdot2 } else { ty.is_vector().then_some(Imul)? };
        Some(Dot { opcode, ty, formats: [half(columns)?, half(rows)?], is_scalar })
    }
}

/// The sums that are in registers together.
#[derive(Clone, Copy)]
pub struct Tile {
    pub dot: Dot,
    pub rows: u32,
    pub columns: u32,
    /// How many of the columns are multiplied at once, unless they are packed.
    pub live: u32,
    /// A register has a word of each of several columns, and not many words of one.
    pub is_packed: bool,
}

/// Where things are in the product's scratch memory. The sums come first.
#[derive(Clone, Copy)]
pub struct Scratch {
    pub copied_rows: u32,
    /// The columns of one tile, if they cannot be read where they are.
    pub copied_columns: u32,
    pub packed: u32,
    /// What each side's sums add to the others, for the sake of the other side's bias.
    pub corrections: [u32; 2],
    /// For each side, a piece's worth of elements that count as zero, and a copy of the buffer's end.
    pub padding: [u32; 2],
    pub ends: [u32; 2],
    pub bytes: u32,
}

#[derive(Clone, Copy)]
pub struct Tiles {
    /// The tile for one row, and that for boxes with enough rows.
    pub single: Tile,
    pub wide: Option<Tile>,
    /// The one that sums the rows, which it takes for columns.
    pub summing: Tile,
    /// The columns and the rows of a block.
    pub block: [u32; 2],
    /// The bytes from one column to the next, in place or copied, and the same for the copied rows.
    pub pitches: [u32; 2],
    pub scratch: Scratch,
    /// That of a sum, in 1/256 of an instruction.
    pub cost: u64,
}

impl Tiles {
    /// `width` is the number of columns, if that is known. Unless it `expects_rows`, the cost is that for one.
    pub fn choose(
        machine: &dyn Machine,
        operands: &[Operand; 2],
        width: Option<u32>,
        expects_rows: bool,
    ) -> Option<Tiles> {
        let dot = Dot::choose(machine, operands.each_ref().map(|operand| operand.format))?;
        for operand in operands.iter().filter(|operand| operand.format.pushed.is_none()) {
            let is_outside = |(least, count)| operand.format.bias.wrapping_sub(least) as u32 >= count;
            if operand.biases(dot.bytes()).is_some_and(is_outside) {
                return None;
            }
        }
        let (depth, register, lanes) = (operands[ROWS].depth(), dot.ty.bytes(), dot.ty.lanes());
        let (steps, words) = (depth.div_ceil(dot.elements()), (depth * dot.bytes()).div_ceil(4));
        let most = width.unwrap_or(MAX_COLUMNS).min(MAX_COLUMNS);
        let accumulators = if dot.is_scalar { SCALAR_SUMS } else { machine.traits().vector_registers / 2 };
        let is_corrected = dot.formats[ROWS].has_bias();
        let direct = |rows: u32, live: u32, most: u32| {
            let live = if dot.is_scalar { live } else { 1 << live.min(lanes).ilog2() };
            Tile {
                dot,
                rows,
                columns: live.max(if dot.is_scalar { 1 } else { lanes }).min(most),
                live,
                is_packed: false,
            }
        };
        let single = direct(1, accumulators / (1 + u32::from(is_corrected)), most);
        let tile_count = most.div_ceil(lanes * (accumulators / 4).clamp(1, MAX_TILE_WIDTH));
        let across = most.div_ceil(lanes * tile_count);
        let rows = (accumulators / across).min(MAX_TILE_ROWS);
        let flips = dot.bytes() == 1 && machine.multiplies_unsigned_by_scalars();
        let packed_dot = if flips { dot.with_columns(dot.formats[COLUMNS].flipped(false)) } else { dot };
        let packed = Tile { dot: packed_dot, rows, columns: across * lanes, live: across * lanes, is_packed: true };

        // A dot product, the loads that it does not share, and for a tile that is not packed the sum of its lanes.
        let cost_of = |tile: Tile| match tile.is_packed {
            true => 256 * words * (rows * across + rows + across) / (rows * (most / tile_count).max(1)),
            false => {
                let loads = 256 * (tile.rows + tile.live) / (tile.rows * tile.live);
                steps * (256 + loads) + if dot.is_scalar { 256 } else { 768 }
            }
        };
        let unpacked = if dot.is_scalar { direct(2, 2, most) } else { direct(accumulators / 4, 4, most) };
        let is_packed = !dot.is_scalar && dot.opcode != Imul && cost_of(packed) < cost_of(unpacked);
        let wide = operands[ROWS].varies.then_some(if is_packed { packed } else { unpacked });

        let [columns, rows] = operands.each_ref();
        let own_pitch = steps * dot.elements() * columns.format.bytes;
        let pitches = [columns.pitch.unwrap_or(own_pitch), steps * register];
        let tile = wide.unwrap_or(single);
        let fitting = if tile.is_packed { PACKED_REGISTERS * lanes / words } else { most };
        let block_columns = match width {
            Some(width) if width <= fitting.min(most).max(tile.columns) => width,
            _ => (fitting.min(most) / tile.columns).max(1) * tile.columns,
        };
        let row_bytes = pitches[ROWS] + block_columns * 4;
        let block_rows =
            wide.map_or(1, |it| (BLOCK_REGISTERS * register.max(32) / row_bytes / it.rows).max(1) * it.rows);
        let summing = Tile { dot: dot.with_columns(dot.formats[ROWS]), ..direct(1, accumulators, block_rows) };

        // Everything is read and written in whole registers, so it has room for a tile's worth of rubbish after it.
        let (mut arena, overhang) = (Arena::default(), tile.columns.max(single.columns).max(lanes));
        let mut take = |bytes: u32| arena.take(u64::from(bytes) + u64::from(register), SCRATCH_ALIGN);
        take((block_rows * block_columns + overhang) * 4);
        let staged = if tile.is_packed { lanes } else { tile.columns }.max(single.columns);
        let longest = |operand: &Operand| operand.pieces.iter().map(|it| it.length * operand.format.bytes).max();
        let scratch = Scratch {
            copied_rows: take(block_rows.next_multiple_of(summing.columns) * pitches[ROWS]),
            copied_columns: take(staged * pitches[COLUMNS]),
            packed: take(if tile.is_packed { block_columns.next_multiple_of(tile.columns) * words * 4 } else { 0 }),
            corrections: [block_columns + overhang, block_rows + summing.columns].map(|count| take(count * 4)),
            padding: [columns, rows].map(|it| take(if it.is_padded() { longest(it).unwrap_or(0) } else { 0 })),
            ends: [(); 2].map(|()| take(2 * register)),
            bytes: arena.size().ok()?,
        };

        let copying = |operand: &Operand| 256 * (2 * steps + 6 * operand.pieces.len() as u32);
        let mut cost = cost_of(if expects_rows { tile } else { single })
            + if rows.varies { copying(rows) / block_columns } else { 0 };
        if columns.pitch.is_none() {
            cost += copying(columns) / if expects_rows { block_rows } else { 1 };
        }
        Some(Tiles { single, wide, summing, block: [block_columns, block_rows], pitches, scratch, cost: cost.into() })
    }
}
