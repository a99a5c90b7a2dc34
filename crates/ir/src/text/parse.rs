//! Reads a file's headers, and each function's signature, declarations and blocks.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use cranelift_entity::{PrimaryMap, SecondaryMap};

use super::scanner::{Result, Scanner};
use super::{Module, ParsedFunction, Span, TextError};
use crate::cfg::Cfg;
use crate::*;

const CONVENTIONS: [&str; 7] = ["fast", "cold", "system_v", "windows_fastcall", "apple_aarch64", "tail", "winch"];

/// Reads a file of IR text. Verify each function before using it.
pub fn parse(source: &str) -> core::result::Result<Module<'_>, TextError> {
    let mut reader = Reader::new(source);
    let functions = reader.by_ref().collect::<Result<_>>()?;
    Ok(Module { headers: reader.headers, functions })
}

/// Reads a file one function at a time, so that only one need be in memory. It ends after an error.
pub struct Reader<'a> {
    scanner: Option<Scanner<'a>>,
    headers: Vec<Span<'a>>,
}

impl<'a> Reader<'a> {
    /// A reader at the start of `source`.
    pub fn new(source: &'a str) -> Reader<'a> {
        Reader { scanner: Some(Scanner::new(source, Span { text: source, offset: 0 })), headers: Vec::new() }
    }

    /// Whether it has reached the end of the text, or an error.
    pub fn is_done(&self) -> bool {
        self.scanner.as_ref().is_none_or(|scanner| scanner.rest().is_empty())
    }
}

impl<'a> Iterator for Reader<'a> {
    type Item = Result<ParsedFunction<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut scanner = self.scanner.take()?;
        while matches!(scanner.peek_word(), "test" | "set" | "target" | "feature") {
            let (offset, line) = (scanner.offset, scanner.peek_while(|byte| !b";\n\r".contains(&byte)));
            self.headers.push(Span { text: scanner.advance(line.len()).trim_end(), offset });
        }
        scanner.comments.clear();
        let parsed = match scanner.peek_word() {
            "function" => FunctionParser::new(&mut scanner).function(),
            _ if scanner.rest().is_empty() => return None,
            _ => Err(scanner.expected("`function`, or a `test`, `set` or `target` line")),
        };
        self.scanner = parsed.is_ok().then_some(scanner);
        Some(parsed)
    }
}

/// What each number in a function's text stands for.
pub struct Names<T> {
    prefix: &'static str,
    /// Numbers are nearly always small and dense; the map takes the rest, so that `v4000000000` costs nothing.
    dense: Vec<Option<T>>,
    sparse: BTreeMap<u32, T>,
}

impl<T: Clone> Names<T> {
    fn new(prefix: &'static str) -> Names<T> {
        Names { prefix, dense: Vec::new(), sparse: BTreeMap::new() }
    }

    pub fn get(&self, number: u32) -> Option<&T> {
        self.dense.get(number as usize).and_then(Option::as_ref).or_else(|| self.sparse.get(&number))
    }

    /// Gives `number`, which is written at `offset`, its meaning.
    pub fn define(&mut self, scanner: &Scanner, offset: usize, number: u32, item: T) -> Result<()> {
        if self.get(number).is_some() {
            return Err(scanner.error_at(offset, format!("{}{number} is defined twice", self.prefix)));
        }
        if (number as usize) < self.dense.len() + 64 {
            if number as usize >= self.dense.len() {
                self.dense.resize(self.dense.len() + 64, None);
            }
            self.dense[number as usize] = Some(item);
        } else {
            self.sparse.insert(number, item);
        }
        Ok(())
    }

    fn find(&self, scanner: &Scanner, offset: usize, number: u32) -> Result<T> {
        let missing = || scanner.error_at(offset, format!("{}{number} is not defined", self.prefix));
        self.get(number).cloned().ok_or_else(missing)
    }

    /// Reads the name of something already declared.
    pub fn read(&self, scanner: &mut Scanner) -> Result<T> {
        let (offset, number) = (scanner.offset, scanner.numbered(self.prefix)?);
        self.find(scanner, offset, number)
    }
}

#[derive(Clone, Copy)]
pub enum ValueName {
    Value(Value),
    AliasOf(u32),
}

impl Names<ValueName> {
    /// Replaces numbers that are written at `offset` with the values that they name.
    fn link(&self, scanner: &Scanner, offset: usize, numbers: &mut [Value]) -> Result<()> {
        const LONGEST_CHAIN: usize = 1000;
        'numbers: for named in numbers {
            let mut number = named.as_u32();
            for _ in 0..LONGEST_CHAIN {
                match self.find(scanner, offset, number)? {
                    ValueName::AliasOf(next) => number = next,
                    ValueName::Value(value) => {
                        *named = value;
                        continue 'numbers;
                    }
                }
            }
            let message = format!("the aliases of {named} form a cycle, or a chain of more than {LONGEST_CHAIN}");
            return Err(scanner.error_at(offset, message));
        }
        Ok(())
    }
}

/// Until [`FunctionParser::link`], operands and destinations hold the numbers in the text.
pub struct FunctionParser<'s, 'a> {
    pub scanner: &'s mut Scanner<'a>,
    pub func: Function,
    pub values: Names<ValueName>,
    blocks: Names<Block>,
    pub slots: Names<StackSlot>,
    pub constants: Names<Vec<u8>>,
    pub signatures: Names<SigRef>,
    pub callees: Names<FuncRef>,
    pub regions: Names<Region>,
    /// The number that a `fn` declaration gives the signature it implies.
    next_signature: u32,
    block_offsets: SecondaryMap<Block, usize>,
    pub inst_offsets: PrimaryMap<Inst, usize>,
    /// Instructions whose controlling type an operand has yet to give.
    pub untyped: PrimaryMap<Inst, bool>,
}

impl<'s, 'a> FunctionParser<'s, 'a> {
    pub fn new(scanner: &'s mut Scanner<'a>) -> Self {
        FunctionParser {
            scanner,
            func: Function::default(),
            values: Names::new("v"),
            blocks: Names::new("block"),
            slots: Names::new("ss"),
            constants: Names::new("const"),
            signatures: Names::new("sig"),
            callees: Names::new("fn"),
            regions: Names::new("region"),
            next_signature: 0,
            block_offsets: SecondaryMap::new(),
            inst_offsets: PrimaryMap::new(),
            untyped: PrimaryMap::new(),
        }
    }

    fn function(mut self) -> Result<ParsedFunction<'a>> {
        let offset = self.scanner.offset;
        self.scanner.expect("function")?;
        self.func.name = self.scanner.function_name()?;
        self.func.signature = self.scanner.signature()?;
        self.scanner.expect("{")?;
        while self.scanner.peek_numbered("block").is_none() {
            self.declaration()?;
        }
        while !self.scanner.eat("}") {
            self.block()?;
        }
        self.link()?;
        self.infer_types();
        let FunctionParser { scanner, func, block_offsets, inst_offsets, .. } = self;
        let (end, comments) = (scanner.previous_end, core::mem::take(&mut scanner.comments));
        Ok(ParsedFunction { func, offset, end, comments, block_offsets, inst_offsets })
    }

    fn declaration(&mut self) -> Result<()> {
        let scanner = &mut *self.scanner;
        if scanner.eat_word("kernel") {
            self.func.kernel = Some(scanner.kernel()?);
            return Ok(());
        }
        let (offset, prefix) = (scanner.offset, scanner.peek_word().trim_end_matches(|c: char| c.is_ascii_digit()));
        match prefix {
            "ss" | "const" | "sig" | "fn" | "region" => {}
            "gv" => return Err(scanner.unsupported("a global value", "pass the address as a parameter")),
            "dt" | "dss" => return Err(scanner.unsupported("a dynamic vector", "give the number of lanes")),
            _ => return Err(scanner.expected("`block0`, or a declaration such as `ss0 = explicit_slot 8`")),
        }
        let number = scanner.numbered(prefix)?;
        scanner.expect("=")?;
        match (prefix, &mut self.func.kernel) {
            ("ss", _) => {
                let slot = self.func.slots.push(scanner.slot()?);
                self.slots.define(scanner, offset, number, slot)
            }
            ("const", _) => {
                let bytes = scanner.constant_data()?;
                self.constants.define(scanner, offset, number, bytes)
            }
            ("sig", _) => self.define_signature(offset, number).map(drop),
            ("fn", _) => {
                scanner.eat_word("colocated");
                let name = scanner.function_name()?;
                let signature = match scanner.peek_numbered("sig") {
                    Some(_) => self.signatures.read(scanner)?,
                    None => self.define_signature(offset, self.next_signature)?,
                };
                let callee = self.func.callees.push(ExtFunc { name, signature });
                self.callees.define(self.scanner, offset, number, callee)
            }
            (_, Some(kernel)) => {
                let region = kernel.regions.push(scanner.region()?);
                let is_buffer = matches!(kernel.regions[region], RegionData::Buffer { .. });
                if crate::HAS_BINDLESS && is_buffer && scanner.eat_word("of") {
                    kernel.choices[region] = Some(scanner.choice()?);
                }
                self.regions.define(scanner, offset, number, region)
            }
            (_, None) => Err(scanner.error_at(offset, "a region needs a line like `kernel 64, 1, 1` before it".into())),
        }
    }

    fn define_signature(&mut self, offset: usize, number: u32) -> Result<SigRef> {
        let signature = self.func.signatures.push(self.scanner.signature()?);
        self.next_signature = self.next_signature.max(number.saturating_add(1));
        self.signatures.define(self.scanner, offset, number, signature).map(|()| signature)
    }

    fn block(&mut self) -> Result<()> {
        let (offset, number, block) = (self.scanner.offset, self.scanner.numbered("block")?, self.func.add_block());
        self.blocks.define(self.scanner, offset, number, block)?;
        self.block_offsets[block] = offset;
        if self.scanner.eat("(") {
            self.scanner.list(")", |scanner| {
                let (offset, number) = (scanner.offset, scanner.numbered("v")?);
                scanner.expect(":")?;
                let param = self.func.add_param(block, scanner.ty()?);
                self.values.define(scanner, offset, number, ValueName::Value(param))
            })?;
        }
        self.func[block].cold = self.scanner.eat_word("cold");
        self.func[block].unroll = self.scanner.eat_word("unroll");
        self.scanner.expect(":")?;
        while self.scanner.peek_numbered("block").is_none() && !self.scanner.rest().starts_with('}') {
            self.instruction(block)?;
        }
        Ok(())
    }

    /// Replaces the text's numbers with the values and blocks that they name.
    fn link(&mut self) -> Result<()> {
        for block in self.func.blocks.keys() {
            let mut offset = self.block_offsets[block];
            for index in 0..self.func[block].insts.len() {
                let inst = self.func[block].insts[index];
                offset = self.inst_offsets[inst];
                self.values.link(self.scanner, offset, &mut self.func[inst].args)?;
            }
            for edge in &mut self.func[block].edges {
                edge.block = self.blocks.find(self.scanner, offset, edge.block.as_u32())?;
                self.values.link(self.scanner, offset, &mut edge.args)?;
            }
        }
        Ok(())
    }

    /// Takes each missing controlling type from an operand, definitions before uses.
    fn infer_types(&mut self) {
        let cfg = Cfg::new(&self.func);
        let unreachable = self.func.blocks.keys().filter(|&block| !cfg.is_reachable(block));
        for block in cfg.order.iter().copied().chain(unreachable) {
            for index in 0..self.func[block].insts.len() {
                let inst = self.func[block].insts[index];
                if let Some(arg) = self.func[inst].opcode.controlling_arg()
                    && self.untyped[inst]
                {
                    self.func.set_controlling_type(inst, self.func.ty(self.func[inst].args[arg]));
                }
            }
        }
    }
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"%_:.$".contains(&byte)
}

/// A quoted name, in which `\` and two hexadecimal digits stand for a character.
fn unescape(quoted: &str) -> Option<String> {
    let mut pieces = quoted.split('\\');
    let mut name = String::from(pieces.next()?);
    for piece in pieces {
        name.push(u8::from_str_radix(piece.get(..2)?, 16).ok()?.into());
        name.push_str(&piece[2..]);
    }
    Some(name)
}

impl Scanner<'_> {
    /// `%name`, `%"any name"`, or a numbered name such as `u0:1`.
    pub fn function_name(&mut self) -> Result<String> {
        if let Some((quoted, _)) = self.rest().strip_prefix("%\"").and_then(|rest| rest.split_once('"')) {
            let what = "a name in which two hexadecimal digits follow each `\\`";
            return self.token(&self.rest()[..quoted.len() + 3], what, |_| unescape(quoted));
        }
        let name = self.peek_while(is_name_byte);
        self.token(name, "a function's name, such as `%add`", |name| {
            let numbered = Some(name).filter(|name| name.starts_with('u') && name.contains(':'));
            name.strip_prefix('%').or(numbered).filter(|name| !name.is_empty()).map(String::from)
        })
    }

    fn signature(&mut self) -> Result<Signature> {
        let mut signature = Signature::default();
        self.expect("(")?;
        self.list(")", |scanner| scanner.abi_param().map(|param| signature.params.push(param)))?;
        let mut more = self.eat("->");
        while more {
            signature.returns.push(self.abi_param()?);
            more = self.eat(",");
        }
        // Lanelift has one convention for each target, so the name changes nothing.
        CONVENTIONS.iter().any(|convention| self.eat_word(convention));
        Ok(signature)
    }

    fn abi_param(&mut self) -> Result<AbiParam> {
        let mut param = AbiParam::new(self.ty()?);
        if self.eat_word("uext") {
            param.extension = Extension::Zero;
        } else if self.eat_word("sext") {
            param.extension = Extension::Sign;
        }
        if self.eat_word("part") {
            param.part = self.word("the part's number", |word| word.parse().ok())?;
            self.expect("of")?;
            param.whole = self.ty()?;
        }
        match self.peek_word() {
            "vmctx" | "sret" => _ = self.advance(self.peek_word().len()),
            "sarg" => return Err(self.unsupported("a structure argument", "pass its address")),
            _ => {}
        }
        Ok(param)
    }

    fn slot(&mut self) -> Result<SlotData> {
        self.expect("explicit_slot")?;
        let bytes = self.count()?;
        // With no alignment given, allow any scalar access that fits, and 128-bit vectors.
        let mut align = 1 << bytes.clamp(1, 16).ilog2();
        if self.eat(",") {
            self.expect("align")?;
            self.expect("=")?;
            align = self.count()?;
        }
        Ok(SlotData { bytes, align })
    }

    fn constant_data(&mut self) -> Result<Vec<u8>> {
        if !self.eat("[") {
            return self.hexadecimal_bytes();
        }
        let mut bytes = Vec::new();
        while !self.eat("]") {
            bytes.push(self.lane(types::I8)? as u8);
        }
        Ok(bytes)
    }

    fn kernel(&mut self) -> Result<Kernel> {
        let x = self.count()?;
        let y = self.expect(",").and_then(|()| self.count())?;
        let z = self.expect(",").and_then(|()| self.count())?;
        let subgroup_size = self.eat_word("subgroup").then(|| self.count()).transpose()?;
        Ok(Kernel { subgroup_size, ..Kernel::new([x, y, z]) })
    }

    fn choice(&mut self) -> Result<Choice> {
        let among = if self.eat_word("ranges") { Among::Ranges } else { Among::Array(self.count()?) };
        let selector = if !self.eat_word("at") {
            Selector::Operand
        } else if self.eat_word("push") {
            let offset = self.count()?;
            if !offset.is_multiple_of(4) {
                return Err(self.error_at(self.previous_end - 1, "the offset must be a multiple of 4".into()));
            }
            Selector::Push(offset)
        } else {
            Selector::Constant(self.count()?)
        };
        Ok(Choice { among, selector })
    }

    fn region(&mut self) -> Result<RegionData> {
        Ok(match self.advance(self.peek_word().len()) {
            "buffer" => RegionData::Buffer { index: self.count()? },
            "push" => RegionData::Push { bytes: self.count()? },
            "workgroup" => RegionData::Workgroup { bytes: self.count()?, zeroed: self.eat_word("zeroed") },
            "private" => RegionData::Private { bytes: self.count()? },
            "table" => RegionData::Table { data: self.constant_data()? },
            other => {
                let message = "expected `buffer`, `push`, `workgroup`, `private` or `table`".into();
                return Err(self.error_at(self.previous_end - other.len(), message));
            }
        })
    }
}
