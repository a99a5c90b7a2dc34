//! Reads one instruction, in the shape that its opcode's row gives it:
//!
//! ```text
//! results = opcode.type flags keyword operands+offset, immediate
//! ```

use alloc::format;
use alloc::vec::Vec;

use smallvec::SmallVec;

use super::Span;
use super::parse::{FunctionParser, ValueName};
use super::scanner::{Result, Scanner};
use crate::*;

/// CLIF's opcodes that Lanelift leaves out: how each begins, what it is, and what would work.
const UNSUPPORTED: [(&str, &str, &str); 9] = [
    ("return_call", "a tail call", "use `call` and `return`"),
    ("try_call", "exception handling", "return an error code"),
    ("tls_value", "thread-local storage", "pass the address as a parameter"),
    ("global_value", "a global value", "pass the address as a parameter"),
    ("symbol_value", "a global value", "pass the address as a parameter"),
    ("dynamic_", "a dynamic vector", "give the number of lanes"),
    ("iconcat", "`i128`", "lanes have up to 64 bits"),
    ("isplit", "`i128`", "lanes have up to 64 bits"),
    ("f128const", "`f128`", "lanes have up to 64 bits"),
];

/// An opcode as written. One like `uload8` gives a width in memory, and one like `uload8x8` a type too.
struct Spelling {
    opcode: Opcode,
    memory_bits: u8,
    ty: Option<Type>,
}

impl Spelling {
    fn read(word: &str) -> Option<Spelling> {
        let is_narrow = |opcode: &Opcode| opcode.info().imm == ImmKind::Narrow;
        if let Some(opcode) = Opcode::from_name(word).filter(|opcode| !is_narrow(opcode)) {
            return Some(Spelling { opcode, memory_bits: 0, ty: None });
        }
        let (name, shape) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
        let memory = Type::from_name(&format!("i{shape}"))?;
        let ty = memory.with_lane_bits(memory.lane_bits() * 2).filter(|ty| ty.is_vector());
        Some(Spelling { opcode: Opcode::from_name(name).filter(is_narrow)?, memory_bits: memory.lane_bits() as u8, ty })
    }
}

/// Reads an instruction of `func` that is spelled without its operands, such as `icmp slt` or `load.f32 notrap +8`.
/// Its immediate cannot name a declaration, and is left out where it would.
pub fn parse_operation(spelling: &str, func: &mut Function, args: &[Value]) -> Result<InstData> {
    let mut scanner = Scanner::new(spelling, Span { text: spelling, offset: 0 });
    let (mut data, bits, is_typed) = scanner.opcode()?;
    data.args = args.into();
    if !is_typed && let Some(&arg) = data.opcode.controlling_arg().and_then(|index| args.get(index)) {
        data.ty = func.ty(arg);
    }
    let mut parser = FunctionParser::new(&mut scanner);
    data.imm = match data.opcode.info().imm {
        ImmKind::Offset => Imm::Offset(parser.scanner.displacement()?),
        ImmKind::Narrow => Imm::Narrow(Narrow { bits, offset: parser.scanner.displacement()? }),
        kind @ (ImmKind::Bits | ImmKind::Index | ImmKind::TrapCode | ImmKind::Constant) => {
            match parser.trailing_immediate(kind, data.ty)? {
                Imm::Constant(own) => Imm::Constant(func.add_constant(parser.func.constant_bytes(own))),
                imm => imm,
            }
        }
        ImmKind::FuncRef | ImmKind::SigRef | ImmKind::SlotOffset | ImmKind::Native => return Ok(data),
        ImmKind::Region | ImmKind::Access | ImmKind::Update => return Ok(data),
        kind => parser.leading_immediate(kind)?,
    };
    if scanner.rest().is_empty() { Ok(data) } else { Err(scanner.expected("the end of the operation")) }
}

impl FunctionParser<'_, '_> {
    pub fn instruction(&mut self, block: Block) -> Result<()> {
        let hexadecimal = |word: &str| u32::from_str_radix(word, 16).ok();
        let loc = if self.scanner.eat("@") {
            crate::position::of_line(self.scanner.word("a source position", hexadecimal)?)
        } else {
            0
        };
        let offset = self.scanner.offset;
        let results = self.scanner.values()?;
        if let ([alias], true) = (&results[..], self.scanner.rest().starts_with("->")) {
            self.scanner.expect("->")?;
            let original = ValueName::AliasOf(self.scanner.numbered("v")?);
            return self.values.define(self.scanner, offset, alias.as_u32(), original);
        }
        if !results.is_empty() {
            self.scanner.expect("=")?;
        }
        let (mut data, memory_bits, is_typed) = self.scanner.opcode()?;
        self.operands(&mut data, memory_bits)?;
        self.destinations(block, data.opcode)?;
        let inst = self.func.append(block, data, loc);
        self.inst_offsets.push(offset);
        self.untyped.push(!is_typed);
        let (opcode, wanted) = (self.func[inst].opcode, self.func.results(inst).len());
        if results.len() != wanted {
            let message = format!("`{opcode}` has {wanted} results here, not {}", results.len());
            return Err(self.scanner.error_at(offset, message));
        }
        for (name, value) in results.iter().zip(self.func.results(inst)) {
            self.values.define(self.scanner, offset, name.as_u32(), ValueName::Value(value))?;
        }
        Ok(())
    }

    fn operands(&mut self, data: &mut InstData, memory_bits: u8) -> Result<()> {
        let info = data.opcode.info();
        data.imm = self.leading_immediate(info.imm)?;
        for (index, &(_, rule)) in info.args.iter().enumerate() {
            if index > 0 || matches!(info.imm, ImmKind::SigRef | ImmKind::Access | ImmKind::Update) {
                self.scanner.expect(",")?;
            }
            data.args.push(self.scanner.value()?);
            data.imm = match (rule, info.imm) {
                (Rule::Addr, ImmKind::Offset) => Imm::Offset(self.scanner.displacement()?),
                (Rule::Addr, ImmKind::Narrow) => {
                    Imm::Narrow(Narrow { bits: memory_bits, offset: self.scanner.displacement()? })
                }
                _ => data.imm,
            };
        }
        match data.opcode {
            Opcode::Return if !self.scanner.on_same_line() => {}
            Opcode::Return => data.args = self.scanner.values()?,
            opcode if opcode.has(Props::VARIADIC) => {
                self.scanner.expect("(")?;
                data.args.extend(self.scanner.values()?);
                self.scanner.expect(")")?;
            }
            _ if data.imm == Imm::None && info.imm != ImmKind::None => {
                if !data.args.is_empty() {
                    self.scanner.expect(",")?;
                }
                data.imm = self.trailing_immediate(info.imm, data.ty)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn leading_immediate(&mut self, kind: ImmKind) -> Result<Imm> {
        let scanner = &mut *self.scanner;
        let update = |scanner: &mut Scanner| scanner.word("an operation such as `add`", AtomicOp::from_name);
        let reduction = |scanner: &mut Scanner| scanner.word("an operation such as `add`", ReduceOp::from_name);
        let access = |scanner: &mut Scanner| -> Result<Access> {
            Ok(Access { region: self.regions.read(scanner)?, offset: scanner.displacement()? })
        };
        Ok(match kind {
            ImmKind::IntCC => Imm::IntCC(scanner.word("a condition such as `eq` or `ult`", IntCC::from_name)?),
            ImmKind::FloatCC => Imm::FloatCC(scanner.word("a condition such as `eq` or `lt`", FloatCC::from_name)?),
            ImmKind::AtomicOp => Imm::AtomicOp(update(scanner)?),
            ImmKind::ReduceOp => Imm::ReduceOp(reduction(scanner)?),
            ImmKind::Builtin => Imm::Builtin(scanner.word("a built-in such as `global_x`", Builtin::from_name)?),
            ImmKind::Cluster => Imm::Cluster(Cluster { op: reduction(scanner)?, size: scanner.count()? }),
            ImmKind::FuncRef => Imm::FuncRef(self.callees.read(scanner)?),
            ImmKind::SigRef => Imm::SigRef(self.signatures.read(scanner)?),
            ImmKind::Region => Imm::Region(self.regions.read(scanner)?),
            ImmKind::Access => Imm::Access(access(scanner)?),
            ImmKind::Update => Imm::Update(Update { op: update(scanner)?, access: access(scanner)? }),
            ImmKind::SlotOffset => {
                Imm::SlotOffset(SlotOffset { slot: self.slots.read(scanner)?, offset: scanner.displacement()? })
            }
            ImmKind::Native => Imm::Native(Native {
                id: scanner.word("the operation's number", |word| word.parse().ok().map(NativeId))?,
                results: scanner.word("the number of results", |word| word.parse().ok())?,
                imm: scanner.displacement()?,
            }),
            _ => Imm::None,
        })
    }

    fn trailing_immediate(&mut self, kind: ImmKind, ty: Type) -> Result<Imm> {
        Ok(match kind {
            ImmKind::Bits => Imm::Bits(self.scanner.lane(ty)?),
            ImmKind::Index => Imm::Index(self.scanner.count()?),
            ImmKind::TrapCode => Imm::TrapCode(self.scanner.word("a trap code such as `user1`", TrapCode::from_name)?),
            _ => {
                let mut bytes: Vec<u8> = match self.scanner.peek_numbered("const") {
                    Some(_) => self.constants.read(self.scanner)?,
                    None => self.scanner.value_bytes(ty)?,
                };
                bytes.resize(bytes.len().max(ty.bytes() as usize), 0);
                self.scanner.count_constant(bytes.len())?;
                Imm::Constant(self.func.add_constant(&bytes))
            }
        })
    }

    fn destinations(&mut self, block: Block, opcode: Opcode) -> Result<()> {
        let (scanner, mut edges) = (&mut *self.scanner, SmallVec::new());
        let listed = match opcode {
            Opcode::Brif => 2,
            Opcode::Jump | Opcode::BrTable => 1,
            _ => return Ok(()),
        };
        for _ in 0..listed {
            if opcode != Opcode::Jump {
                scanner.expect(",")?;
            }
            edges.push(scanner.edge()?);
        }
        if opcode == Opcode::BrTable {
            scanner.expect(",")?;
            scanner.expect("[")?;
            scanner.list("]", |scanner| scanner.edge().map(|edge| edges.push(edge)))?;
        }
        self.func[block].edges = edges;
        Ok(())
    }
}

impl Scanner<'_> {
    fn value(&mut self) -> Result<Value> {
        self.numbered("v").map(Value::from_u32)
    }

    /// Any number of values with commas between them.
    fn values(&mut self) -> Result<Args> {
        let mut values = Args::new();
        let mut more = self.peek_numbered("v").is_some();
        while more {
            values.push(self.value()?);
            more = self.eat(",");
        }
        Ok(values)
    }

    fn edge(&mut self) -> Result<Edge> {
        let mut edge = Edge::from(Block::from_u32(self.numbered("block")?));
        if self.eat("(") {
            edge.args = self.values()?;
            self.expect(")")?;
        }
        Ok(edge)
    }

    /// An opcode with its type and flags; its width in memory; and whether the type is known yet.
    fn opcode(&mut self) -> Result<(InstData, u8, bool)> {
        let (offset, word) = (self.offset, self.peek_word());
        let Some(Spelling { opcode, memory_bits, ty }) = Spelling::read(word) else {
            return Err(match UNSUPPORTED.iter().find(|(start, ..)| word.starts_with(start)) {
                Some((_, feature, instead)) => self.unsupported(feature, instead),
                None => self.expected("an opcode (docs/ir.md lists them), a block or `}`"),
            });
        };
        self.advance(word.len());
        let suffix = self.eat(".").then(|| self.ty()).transpose()?;
        // On `uload8x8` and its kin, CLIF's suffix is the address's type.
        let ty = ty.or(opcode.info().class.only()).or(suffix);
        if ty.is_none() && opcode.controlling_arg().is_none() {
            return Err(self.error_at(offset, format!("`{word}` needs a type after it, as in `{word}.i32`")));
        }
        let data = InstData { flags: self.flags(opcode)?, ..InstData::new(opcode, ty.unwrap_or(types::I8), &[]) };
        Ok((data, memory_bits, ty.is_some()))
    }

    fn flags(&mut self, opcode: Opcode) -> Result<Flags> {
        let mut flags = Flags::NONE;
        let takes_memory_flags = opcode == Opcode::Bitcast || opcode.allowed_flags().has(Flags::ALIGNED);
        while self.peek_numbered("v").is_none() {
            let word = self.peek_word();
            let spelt = Flags::NAMED.iter().filter(|(name, _)| *name == word);
            match spelt.max_by_key(|&&(_, flag)| opcode.allowed_flags().has(flag)) {
                Some(&(_, flag)) if takes_memory_flags => flags = flags | flag & opcode.allowed_flags(),
                Some(&(_, flag)) => flags = flags | flag,
                None if word == "big" => return Err(self.unsupported("a big-endian access", "use `bswap`")),
                None if takes_memory_flags && matches!(word, "little" | "heap" | "table" | "vmctx" | "checked") => {}
                None => break,
            }
            self.advance(word.len());
        }
        Ok(flags)
    }
}
