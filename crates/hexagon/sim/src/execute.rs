//! Runs one packet. Its instructions read the registers as they were before it, and their results arrive together.

use lanelift_hexagon_isa::{Class, Kind, Packet};

use crate::memory::{self, Memory, aligned};
use crate::scalar::{self, Operands};
use crate::syntax::{self, Expr, Register, Statement};
use crate::timing::Timing;
use crate::vector::{self, BYTES, Value};
use crate::{double, float, packed};

const SP: usize = 29;
const FP: usize = 30;
pub const LR: usize = 31;

/// A packet that is ready to run.
pub struct Prepared {
    pub packet: Packet,
    pub address: u32,
    pub timing: Timing,
    /// The place of the packet that last ran after it.
    pub successor: usize,
    /// Each statement with its instruction's position, those that others take new values from first.
    statements: Vec<(usize, Statement)>,
}

impl Prepared {
    pub fn new(packet: Packet, address: u32) -> Self {
        let parsed = packet.instructions.iter().map(syntax::parse).enumerate();
        let mut statements: Vec<_> =
            parsed.flat_map(|(at, parts)| parts.into_iter().map(move |part| (at, part))).collect();
        statements.sort_by_key(|(_, statement)| {
            let is_early =
                |register: &Register| register.kind == Kind::Predicate || matches!(register.suffix, "cur" | "tmp");
            !matches!(statement.targets.first(), Some(Expr::Register(register)) if is_early(register))
        });
        Self { timing: Timing::of(&packet), packet, address, successor: 0, statements }
    }
}

/// What a packet asks of the world outside the core.
pub enum Event {
    None,
    SystemCall,
    Synchronize,
}

/// What a packet has done so far.
#[derive(Default)]
struct Pending {
    scalars: Vec<(usize, u32)>,
    predicates: [Option<u8>; 4],
    vectors: Vec<(usize, [u8; BYTES])>,
    masks: Vec<(usize, u128)>,
    /// The position and target of the first branch that is taken, and whether it is a call.
    branch: Option<(usize, u32, bool)>,
}

pub struct Core {
    pub memory: Memory,
    pub pc: u32,
    pub scalars: [u32; 32],
    predicates: [u8; 4],
    vectors: [[u8; BYTES]; 32],
    masks: [u128; 4],
    /// The start and count of each hardware loop.
    loops: [(u32, u32); 2],
    /// The address of the last locked load, until a locked store.
    reservation: Option<u32>,
    pending: Pending,
}

/// The bytes that a scalar access named `name` takes, and whether it extends their sign.
fn access(name: &str) -> Option<(usize, bool)> {
    Some(match name {
        "memb" => (1, true),
        "memub" => (1, false),
        "memh" => (2, true),
        "memuh" => (2, false),
        "memw" | "memw_locked" => (4, true),
        "memd" | "memd_locked" => (8, true),
        _ => return None,
    })
}

impl Core {
    pub fn new(memory: Memory, pc: u32, stack: u32) -> Self {
        let (mut scalars, vectors, pending) = ([0; 32], [[0; BYTES]; 32], Pending::default());
        scalars[SP] = stack;
        Self {
            memory,
            pc,
            scalars,
            predicates: [0; 4],
            vectors,
            masks: [0; 4],
            loops: [(0, 0); 2],
            reservation: None,
            pending,
        }
    }

    pub fn execute(&mut self, prepared: &Prepared) -> Result<Event, String> {
        let mut event = Event::None;
        for (position, statement) in &prepared.statements {
            if prepared.packet.instructions[*position].op.class >= Class::VectorAlu {
                self.vector_statement(statement)?;
            } else if statement.condition.as_ref().is_none_or(|condition| self.scalar(condition, 8) & 1 != 0) {
                match (&statement.targets[..], &statement.value) {
                    ([], Expr::Call { name, args, .. }) => {
                        event = self.control(name, args, *position)?.unwrap_or(event)
                    }
                    _ => self.assignment(statement)?,
                }
            }
        }
        let mut next = self.pc.wrapping_add(4 * prepared.packet.words() as u32);
        let pending = &mut self.pending;
        if let Some((_, target, is_call)) = pending.branch.take() {
            pending.scalars.extend(is_call.then_some((LR, next)));
            next = target;
        }
        pending.scalars.drain(..).for_each(|(number, value)| self.scalars[number] = value);
        pending.vectors.drain(..).for_each(|(number, value)| self.vectors[number] = value);
        pending.masks.drain(..).for_each(|(number, value)| self.masks[number] = value);
        for (old, new) in self.predicates.iter_mut().zip(&mut pending.predicates) {
            *old = new.take().unwrap_or(*old);
        }
        let mut loops = self.loops.iter_mut().zip(prepared.packet.ends_loop);
        if let Some(((start, count), _)) = loops.find(|((_, count), ends)| *ends && *count > 1) {
            (next, *count) = (*start, *count - 1);
        }
        self.pc = next;
        Ok(event)
    }

    fn control(&mut self, name: &str, args: &[Expr], position: usize) -> Result<Option<Event>, String> {
        let [first, second] = [0, 1].map(|at| args.get(at).map_or(0, |arg| self.scalar(arg, 32) as u32));
        let mut branch = None;
        match name {
            "jump" | "call" => branch = Some(self.pc.wrapping_add(first)),
            "jumpr" | "callr" => branch = Some(first),
            "loop0" | "loop1" => self.loops[usize::from(name == "loop1")] = (self.pc.wrapping_add(first), second),
            "allocframe" => {
                let frame = self.scalars[SP].wrapping_sub(8);
                self.store(frame, 8, i64::from(self.scalars[LR]) << 32 | i64::from(self.scalars[FP]))?;
                self.pending.scalars.extend([(FP, frame), (SP, frame.wrapping_sub(first))]);
            }
            "deallocframe" | "dealloc_return" => {
                let saved = self.load(self.scalars[FP], 8, false)?;
                let link = (saved >> 32) as u32;
                self.pending.scalars.extend([(FP, saved as u32), (LR, link), (SP, self.scalars[FP].wrapping_add(8))]);
                branch = (name == "dealloc_return").then_some(link);
            }
            "trap0" if first == 1 => return Ok(Some(Event::SystemCall)),
            "trap0" => return Err("this trap is not a system call".into()),
            "isync" => return Ok(Some(Event::Synchronize)),
            // There is one thread, and no cache but that of decoded packets.
            "nop" | "barrier" | "syncht" | "dccleana" | "dcfetch" | "icinva" => {}
            _ => unreachable!("`{name}` has no meaning"),
        }
        if let Some(target) = branch
            && self.pending.branch.is_none_or(|(earlier, ..)| position < earlier)
        {
            self.pending.branch = Some((position, target, name.starts_with("call")));
        }
        Ok(None)
    }

    fn load(&self, address: u32, count: usize, is_signed: bool) -> Result<i64, String> {
        let mut bytes = [0; 8];
        aligned(address, count)?;
        self.memory.read(address, &mut bytes[..count])?;
        let value = i64::from_le_bytes(bytes);
        Ok(if is_signed { scalar::signed(value, 8 * count as u32) } else { value })
    }

    fn store(&mut self, address: u32, count: usize, value: i64) -> Result<(), String> {
        aligned(address, count)?;
        self.memory.write(address, &value.to_le_bytes()[..count])
    }

    /// The address that `expr` gives, with its offset counted in `unit`s. Any change to its register is made.
    fn address(&mut self, expr: &Expr, unit: i64) -> u32 {
        let Expr::Call { name: name @ ("+" | "++" | "="), args, .. } = expr else {
            return self.scalar(expr, 32) as u32;
        };
        if *name == "=" {
            let address = self.scalar(&args[1], 32);
            self.set(&args[0], address);
            return address as u32;
        }
        let base = self.scalar(&args[0], 32);
        let sum = base.wrapping_add(self.scalar(&args[1], 32).wrapping_mul(unit));
        if *name == "++" {
            self.set(&args[0], sum);
        }
        if *name == "++" { base as u32 } else { sum as u32 }
    }

    fn assignment(&mut self, Statement { targets, accumulation, value, .. }: &Statement) -> Result<(), String> {
        let target = &targets[0];
        if let Expr::Call { name, args, .. } = target {
            let ((count, _), address) = (access(name).expect("only memory is assigned so"), self.address(&args[0], 1));
            let mut value = match value {
                Expr::Call { name: "setbit", args, .. } => {
                    self.load(address, count, true)? | 1 << self.scalar(&args[0], 32)
                }
                Expr::Call { name: "clrbit", args, .. } => {
                    self.load(address, count, true)? & !(1 << self.scalar(&args[0], 32))
                }
                _ => self.scalar(value, 32),
            };
            if let Some(operator) = *accumulation {
                value = scalar::accumulate(operator, self.load(address, count, true)?, value);
            }
            let succeeds = args.len() == 1 || self.reservation.take() == Some(address);
            args.get(1).inspect(|flag| self.set(flag, -i64::from(succeeds)));
            return if succeeds { self.store(address, count, value) } else { Ok(()) };
        }
        let bits = width(target);
        let result = match value {
            Expr::Call { name, args, .. } if let Some((count, is_signed)) = access(name) => {
                let address = self.address(&args[0], 1);
                if name.ends_with("locked") {
                    self.reservation = Some(address);
                }
                self.load(address, count, is_signed)?
            }
            Expr::Call { name: "sfmpy", args, options } if accumulation.is_some() => {
                let [x, y, scale, _] = self.operands(args, bits).values;
                float::multiply_add(self.scalar(target, bits), x, y, *accumulation == Some(b'-'), options, scale as i8)
            }
            // Each byte becomes a halfword.
            Expr::Call { name: name @ ("membh" | "memubh"), args, .. } => {
                let address = self.address(&args[0], 1);
                let bytes = self.load(address, bits as usize / 16, false)?;
                packed::widen(bytes, *name == "membh")
            }
            Expr::Call { name: "dfmpyhh", args, .. } => {
                let [x, y, ..] = self.operands(args, bits).values;
                double::high_high(self.scalar(target, bits), x, y)
            }
            Expr::Call { name, args, options: ":carry" } => {
                let [x, y, carry, _] = self.operands(args, bits).values;
                let (sum, carry) = scalar::with_carry(name, [x, y], carry & 1 != 0, bits);
                self.set(&args[2], -i64::from(carry));
                sum
            }
            Expr::Call { name, args, options } if accumulation.is_some() && name.starts_with('v') => {
                packed::apply(name, options, self.scalar(target, bits), &self.operands(args, bits))
                    .unwrap_or_else(|| unreachable!("`{name}` has no meaning"))
            }
            Expr::Call { name: "insert", args, .. } => {
                scalar::insert(self.scalar(target, bits), &self.operands(args, bits))
            }
            // A comparison gives a register 1, and a predicate all ones.
            Expr::Call { name: "cmp.eq", .. } | Expr::Not(_) if bits == 32 => self.scalar(value, bits) & 1,
            _ => match (self.scalar(value, bits), *accumulation) {
                (result, Some(operator)) => scalar::accumulate(operator, self.scalar(target, bits), result),
                (result, None) => result,
            },
        };
        self.set(target, result);
        targets.get(1).inspect(|second| self.set(second, result >> 32));
        Ok(())
    }

    fn set(&mut self, target: &Expr, value: i64) {
        let &Expr::Register(Register { kind, number, suffix }) = target else {
            unreachable!("{target:?} is no register")
        };
        let (old, new, pending) = (self.scalars[number], value as u32, &mut self.pending);
        match (kind, suffix) {
            // Two results for one predicate are ANDed.
            (Kind::Predicate, _) => {
                pending.predicates[number] = Some(pending.predicates[number].unwrap_or(0xff) & new as u8)
            }
            (Kind::ScalarPair, _) => pending.scalars.extend([(number, new), (number + 1, (value >> 32) as u32)]),
            (_, "l") => pending.scalars.push((number, old & 0xffff_0000 | new)),
            (_, "h") => pending.scalars.push((number, old & 0xffff | new << 16)),
            _ => pending.scalars.push((number, new)),
        }
    }

    fn operands(&self, args: &[Expr], result_bits: u32) -> Operands {
        let bits = args.iter().map(width).max().unwrap_or(32);
        let has_immediate = matches!(args.last(), Some(Expr::Number(_)));
        Operands {
            values: std::array::from_fn(|at| args.get(at).map_or(0, |arg| self.scalar(arg, result_bits))),
            bits,
            result_bits,
            last_bits: args.last().map_or(32, width),
            has_immediate,
        }
    }

    /// A scalar's value, sign-extended unless it is a predicate.
    fn scalar(&self, expr: &Expr, result_bits: u32) -> i64 {
        match *expr {
            Expr::Number(number) => number.into(),
            Expr::Not(ref inner) => !self.scalar(inner, result_bits),
            Expr::Register(Register { kind, number, suffix }) => match (kind, suffix) {
                (Kind::Predicate, "new") => self.pending.predicates[number].unwrap_or_default().into(),
                (Kind::Predicate, _) => self.predicates[number].into(),
                (Kind::ScalarPair, _) => i64::from(self.scalars[number + 1]) << 32 | i64::from(self.scalars[number]),
                (Kind::NewScalar, _) => {
                    let written = self.pending.scalars.iter().find(|written| written.0 == number);
                    (written.map_or(0, |written| written.1) as i32).into()
                }
                (_, "l") => (self.scalars[number] as i16).into(),
                (_, "h") => (self.scalars[number] as i32 >> 16).into(),
                _ => (self.scalars[number] as i32).into(),
            },
            Expr::Call { name: "pc", .. } => self.pc.into(),
            Expr::Call { name, ref args, options } => {
                let operands = self.operands(args, result_bits);
                match options {
                    "" => scalar::apply(name, &operands),
                    _ => scalar::modified(name, options, &operands),
                }
                .or_else(|| float::apply(name, options, &operands))
                .or_else(|| packed::apply(name, options, 0, &operands))
                .unwrap_or_else(|| unreachable!("`{name}` has no meaning"))
            }
        }
    }

    fn vector(&self, expr: &Expr) -> Value {
        match *expr {
            Expr::Not(ref inner) => Value::mask(!self.vector(inner).bits(), ""),
            Expr::Number(number) => Value::word(number as u32, ""),
            Expr::Register(Register { kind, number, suffix }) => match kind {
                Kind::Vector => Value::new(&self.vectors[number], suffix),
                Kind::VectorPair => Value::new(self.vectors[number..number + 2].as_flattened(), suffix),
                Kind::VectorPredicate => Value::mask(self.masks[number], suffix),
                Kind::NewVector => {
                    let written = self.pending.vectors.iter().find(|written| written.0 == number);
                    Value::new(written.map_or(&self.vectors[number], |written| &written.1), "")
                }
                Kind::Predicate => Value::mask(if self.predicates[number] & 1 != 0 { u128::MAX } else { 0 }, ""),
                _ => Value::word(self.scalars[number], suffix),
            },
            Expr::Call { name, ref args, options } => {
                let operand = [self.vector(&args[0])];
                vector::apply(name, options, &operand[0], None, &operand)
            }
        }
    }

    fn vector_statement(
        &mut self,
        Statement { condition, targets, accumulation, value }: &Statement,
    ) -> Result<(), String> {
        let enabled = condition.as_ref().map_or(u128::MAX, |condition| self.vector(condition).bits());
        if enabled == 0 && condition.as_ref().is_some_and(is_scalar_predicate) {
            return Ok(());
        }
        let place = |core: &mut Self, name: &str, args: &[Expr]| {
            let address = core.address(&args[0], BYTES as i64);
            if name == "vmemu" { address } else { address & !(BYTES as u32 - 1) }
        };
        let target = match &targets[0] {
            Expr::Register(register) => *register,
            Expr::Call { name, args, .. } => {
                // The page is checked even if no byte is on.
                let (address, mut bytes) = (place(self, name, args), [0; BYTES]);
                self.memory.require(address, BYTES, memory::WRITE)?;
                self.memory.peek(address, &mut bytes);
                let merged = self.vector(value).merged(enabled, &Value::new(&bytes, ""));
                self.memory.fill(address, merged.bytes());
                return Ok(());
            }
            other => unreachable!("{other:?} cannot be assigned to"),
        };
        let old = self.vector(&targets[0]);
        let result = match value {
            Expr::Call { name: name @ ("vmem" | "vmemu"), args, .. } => {
                let (address, mut bytes) = (place(self, name, args), [0; BYTES]);
                self.memory.read(address, &mut bytes)?;
                Value::new(&bytes, "")
            }
            Expr::Call { name, args, options: ":carry" } => {
                let operands: Vec<Value> = args.iter().map(|arg| self.vector(arg)).collect();
                let (sums, carries) = vector::with_carry(name, &operands);
                if let Some(Expr::Register(mask)) = args.get(2).or(targets.get(1)) {
                    self.pending.masks.push((mask.number, carries));
                }
                sums
            }
            Expr::Call { name, args, options } => {
                let args: Vec<Value> = args.iter().map(|arg| self.vector(arg)).collect();
                vector::apply(name, options, &old, *accumulation, &args)
            }
            _ => vector::apply("", "", &old, *accumulation, &[self.vector(value)]),
        };
        match target.kind {
            Kind::Scalar => self.set(&targets[0], result.lane(0)),
            Kind::VectorPredicate => self.pending.masks.push((target.number, result.bits())),
            _ => {
                let result = if enabled == u128::MAX { result } else { result.merged(enabled, &old) };
                for (number, &bytes) in (target.number..).zip(result.bytes().as_chunks().0) {
                    // The rest of the packet sees these at once, and a temporary is gone after it.
                    let kept = if target.suffix == "tmp" { self.vectors[number] } else { bytes };
                    if matches!(target.suffix, "cur" | "tmp") {
                        self.vectors[number] = bytes;
                    }
                    self.pending.vectors.push((number, kept));
                }
            }
        }
        Ok(())
    }
}

fn is_scalar_predicate(condition: &Expr) -> bool {
    let inner = if let Expr::Not(inner) = condition { inner } else { condition };
    matches!(inner, Expr::Register(Register { kind: Kind::Predicate, .. }))
}

/// The bits of a scalar operand.
fn width(expr: &Expr) -> u32 {
    match expr {
        Expr::Register(Register { kind: Kind::ScalarPair, .. }) => 64,
        Expr::Register(Register { kind: Kind::Predicate, .. }) => 8,
        Expr::Register(Register { suffix: "l" | "h", .. }) => 16,
        Expr::Not(inner) => width(inner),
        _ => 32,
    }
}
