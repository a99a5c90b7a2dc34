//! What shared passes may ask about a target. They ask what it can do, never which one it is.

use crate::shuffle::Shuffle;
use crate::{Args, Builder, Flags, Function, Imm, InstData, Opcode, OpcodeSet, Props, Rule, Type, Value};

/// What the legalizer does with an operation on types that the target has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// The backend selects instructions for it.
    Legal,
    /// Do it in another kind of lane. If `Type` has the operation's size, the operands are bitcast to it and the
    /// result back. If its lanes are wider, the operands are extended (signed, unsigned or as floats, to suit the
    /// operation) and the result is narrowed. For a conversion to floats it is the operand's new type.
    Promote(Type),
    /// [`Machine::custom`] rewrites it; if that declines, it is expanded.
    Custom,
    /// Use the shared expansion; with none, do it lane by lane.
    Expand,
}

/// How the target holds a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeAction {
    /// In one register. `i8` and `i16` always are, with unspecified upper bits. A float type may be legal just to
    /// be moved, loaded, stored, chosen and bitcast, with its arithmetic expanded.
    Legal,
    /// As two halves: half the lanes each, or for `i64`, two `i32`.
    Split,
    /// In the low lanes of a vector with twice as many, the rest unspecified.
    Widen,
    /// As one scalar for each lane.
    Scalarize,
    /// A scalar float, as the integer with its bits.
    Soften,
}

/// An operation, as an action table sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    /// The opcode.
    pub opcode: Opcode,
    /// The controlling type.
    pub ty: Type,
    /// The operand's type for a conversion, a `bitcast` or `vhigh_bits`; the type in memory for an access;
    /// otherwise `ty`.
    pub other: Type,
    /// The flags.
    pub flags: Flags,
    /// The immediate.
    pub imm: Imm,
}

impl Operation {
    /// An operation on one type, with no flags or immediate.
    pub const fn new(opcode: Opcode, ty: Type) -> Operation {
        Operation { opcode, ty, other: ty, flags: Flags::NONE, imm: Imm::None }
    }

    /// The operation that an instruction performs.
    pub fn of(func: &Function, data: &InstData) -> Operation {
        use Rule::*;
        let other = match data.opcode.info().args {
            [(_, Narrower | Wider | AnyInts | AnyFloats | SameSize | AnyVector)] => func.ty(data.args[0]),
            _ => data.memory_type(),
        };
        Operation { opcode: data.opcode, ty: data.ty, other, flags: data.flags, imm: data.imm }
    }

    /// Whether every target does this on every type that it has; see [`Machine`].
    pub fn is_always_legal(&self) -> bool {
        use Opcode::*;
        match self.opcode {
            Iconst | F16const | F32const | F64const | Vconst | Select | StackAddr | FuncAddr | Fence => true,
            Splat => !self.ty.is_mask(),
            Uextend | Sextend | Ireduce => !self.ty.is_vector(),
            Bitcast => self.ty.is_vector() == self.other.is_vector(),
            Load | Store => self.flags.has(Flags::ALIGNED),
            AtomicCasPair => true,
            opcode => opcode.has_any(Props::TERMINATOR | Props::VARIADIC),
        }
    }
}

/// One row of an action table: these opcodes, on these types, get this action.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    action: Action,
    opcodes: OpcodeSet,
    types: &'static [Type],
    others: &'static [Type],
    condition: Option<fn(&Operation) -> bool>,
    features: u32,
}

impl Row {
    /// A row for the given controlling types; an empty list means every legal type.
    pub const fn new(action: Action, opcodes: &[Opcode], types: &'static [Type]) -> Row {
        Row { action, opcodes: OpcodeSet::of(opcodes), types, others: &[], condition: None, features: 0 }
    }

    /// A row of legal operations.
    pub const fn legal(opcodes: &[Opcode], types: &'static [Type]) -> Row {
        Row::new(Action::Legal, opcodes, types)
    }

    /// Limits the row to these operand or memory types; see [`Operation::other`].
    pub const fn from(self, others: &'static [Type]) -> Row {
        Row { others, ..self }
    }

    /// Limits the row to operations that pass a test, of their flags or condition code say.
    pub const fn when(self, condition: fn(&Operation) -> bool) -> Row {
        Row { condition: Some(condition), ..self }
    }

    /// Limits the row to relaxed operations.
    pub const fn relaxed(self) -> Row {
        self.when(|op| op.flags.has(Flags::RELAXED))
    }

    /// Limits the row to processors with all these feature bits, which the backend defines.
    pub const fn needs(self, features: u32) -> Row {
        Row { features, ..self }
    }

    /// The action of the first row that fits `op` on a processor with `features`. With none, it is `Expand`.
    pub fn look_up(table: &[Row], features: u32, op: &Operation) -> Action {
        let fits = |row: &&Row| {
            row.opcodes.contains(op.opcode)
                && (row.types.is_empty() || row.types.contains(&op.ty))
                && (row.others.is_empty() || row.others.contains(&op.other))
                && row.features & !features == 0
                && row.condition.is_none_or(|condition| condition(op))
        };
        table.iter().find(fits).map_or(Action::Expand, |row| row.action)
    }
}

/// The figures that shared passes weigh.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// The type of an address: `i32` or `i64`. After the legalizer every address operand has it.
    pub pointer: Type,
    /// The size of the widest vector register; 0 with no vector unit.
    pub vector_bytes: u32,
    /// How many vector registers the allocator may use.
    pub vector_registers: u32,
    /// How many independent vectors a loop should work on at once to keep the processor busy, registers allowing.
    pub vectors_in_flight: u32,
    /// Widening gives even and odd lanes more cheaply than low and high halves.
    pub widens_even_odd: bool,
    /// The cost of branching on `vany_true`, in simple vector operations.
    pub any_lane_cost: u32,
    /// Single lanes reach the scalar unit only through memory, or too slowly to be worth it.
    pub moves_lanes_through_memory: bool,
    /// The cost of a vector `imul` on 32-bit lanes, in shifts or adds.
    pub vector_multiply_cost: u32,
    /// The divide instruction may fault on zero or overflow. The legalizer then guards it; either way a backend sees
    /// only divisions that need no check.
    pub division_faults: bool,
}

/// Where a target makes lanes wider most cheaply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Widening {
    /// As it loads them, or in registers.
    Anywhere,
    /// In registers, where arithmetic can do it on the way. Memory is then best accessed in whole registers.
    InRegisters,
    /// As it loads them. It is not worth working in narrow lanes that must then be widened.
    WhileLoading,
}

/// A target's own operations on two registers of complex numbers, each real part before its imaginary one. Their
/// immediate is an angle in degrees.
#[derive(Clone, Copy)]
pub struct ComplexOperations {
    /// `x`, plus `y` turned by 90 or 270.
    pub turned_sum: crate::NativeId,
    /// `y` turned by the angle, times the real part of `x` if that is 0 or 180, and else its imaginary part.
    pub half_product: crate::NativeId,
}

/// A target, as shared passes see it.
///
/// These are legal on every legal type they apply to, and the table is not asked: scalar constants, `vconst`,
/// `splat` of data, `select`, `stack_addr`, `func_addr`, calls, branches, `return`, `trap`, `fence`, `target_op`;
/// scalar `uextend`, `sextend` and `ireduce`; `bitcast` between vectors, or between scalars; and a `load` or
/// `store` flagged `aligned`. The shared expansions rest on those and, for `i32` and any legal `i64`, on `iadd`,
/// `isub`, `imul`, `band`, `bor`, `bxor`, the three shifts, `icmp`, `select_spectre_guard`, `atomic_load`,
/// `atomic_store` and `atomic_cas`.
/// On integer vectors and masks they need `band`, `bor` and `bxor`, and on masks `bmask` to the integers of the same
/// shape and a `vicmp` for `eq`. Everything else may be left out of the table.
///
/// Where `i64` is split, its atomics all become `atomic_cas_pair`, which such a target must have. The table is
/// also asked about a `bitcast` between a split `i64` and a legal type: `Custom` can save a trip through the stack.
/// It is asked too about an `iadd` of a long product, where `Custom` must not decline, and about a `reduce` of 64-bit
/// lanes that it lacks.
///
/// A strided access is legal once `Custom` has made its stride a `target_op`.
///
/// A mask type is held as the integer vector of its shape is: the legalizer asks about that type.
pub trait Machine {
    /// The figures that shared passes weigh.
    fn traits(&self) -> &Traits;

    /// How many lanes should be under way at once where work goes lane by lane. More than one takes registers, and
    /// pays only if the backend fills packets with them.
    fn lanes_in_flight(&self) -> usize {
        1
    }

    /// How the target holds `ty`, which is not a mask.
    fn type_action(&self, ty: Type) -> TypeAction;

    /// What to do with an operation whose types are all legal. Usually [`Row::look_up`].
    fn action(&self, op: &Operation) -> Action;

    /// Where it makes lanes wider most cheaply.
    fn widening(&self) -> Widening {
        Widening::Anywhere
    }

    /// Whether a `permute` stays in registers. Where it goes through memory, it costs as much as a gather.
    fn permutes_in_registers(&self) -> bool {
        true
    }

    /// The greatest offset that is better put into an access than added to its address.
    fn max_displacement(&self) -> u32 {
        1 << 11
    }

    /// Whether it has loads that take the fields of structures apart.
    fn unzips_as_it_loads(&self) -> bool {
        true
    }

    /// Whether the backend orders instructions before it allocates registers, and minds how many they need.
    fn schedules_for_pressure(&self) -> bool {
        false
    }

    /// Whether a dot product of unsigned bytes can take its other factor from a scalar, which saves the splat.
    fn multiplies_unsigned_by_scalars(&self) -> bool {
        false
    }

    /// Its complex arithmetic on parts of type `lane`, if it has any.
    fn complex_operations(&self, _lane: Type) -> Option<ComplexOperations> {
        None
    }

    /// Whether comparisons of scalars write registers that can be combined, and not flags.
    fn has_predicate_registers(&self) -> bool {
        false
    }

    /// Whether vector sums and products have a quicker form that is not exact, for those flagged [`Flags::FAST`].
    fn has_fast_floats(&self) -> bool {
        false
    }

    /// Where `f32` sums and products of vectors are `Custom`, what one lane costs, in hundredths of a scalar operation.
    fn emulated_float_cost(&self) -> u32 {
        0
    }

    /// Builds a replacement for an instruction whose action is `Custom` and gives its results, or builds nothing
    /// and declines. What it builds is legalised in turn, and may have control flow. `b` has the instruction's flags.
    fn custom(&self, _b: &Builder, _data: &InstData) -> Option<Args> {
        None
    }

    /// Builds a dot product of bytes that it lacks, if the ranges of these operands allow a short way.
    fn small_dot(&self, _b: &Builder, _opcode: Opcode, _factors: [Value; 2]) -> Option<Value> {
        None
    }

    /// Builds a shuffle of legal vectors, in any lanes, or builds nothing and leaves it to `permute` and `vselect`.
    fn shuffle(&self, _b: &Builder, _shuffle: &Shuffle) -> Option<Value> {
        None
    }
}

impl dyn Machine + '_ {
    /// The legal type that holds `ty` or a part of it, unless it is held as scalars of another type.
    pub fn register_for(&self, mut ty: Type) -> Option<Type> {
        loop {
            ty = match self.type_action(if ty.is_mask() { ty.as_int() } else { ty }) {
                TypeAction::Legal => return Some(ty),
                TypeAction::Split if ty.lanes() > 2 => ty.with_lanes(ty.lanes() / 2),
                TypeAction::Widen => ty.with_lanes(ty.lanes() * 2),
                _ => return None,
            };
        }
    }

    /// Whether the backend takes this instruction as it is.
    pub fn selects(&self, func: &Function, data: &InstData) -> bool {
        let op = Operation::of(func, data);
        let mut types = data.args.iter().map(|&arg| func.ty(arg)).chain(func.result_types(data));
        types.all(|ty| self.register_for(ty) == Some(ty)) && (op.is_always_legal() || self.action(&op) == Action::Legal)
    }
}
