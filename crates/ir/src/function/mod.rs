//! A function: blocks of instructions over values in SSA form.

mod compact;
mod store;

use alloc::string::String;
use alloc::vec::Vec;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use self::store::Store;
use crate::ordered::BTreeMap;
use crate::*;

/// A way out of a block, with the values of the destination's parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The destination.
    pub block: Block,
    /// One value for each of its parameters.
    pub args: Args,
}

impl Edge {
    /// An edge to `block`.
    pub fn new(block: Block, args: &[Value]) -> Edge {
        Edge { block, args: Args::from_slice(args) }
    }
}

impl From<Block> for Edge {
    fn from(block: Block) -> Edge {
        Edge::new(block, &[])
    }
}

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Values that each incoming edge supplies. The entry block's are the function's parameters.
    pub params: Args,
    /// The instructions in order. The last, and only the last, is a terminator.
    pub insts: Vec<Inst>,
    /// Where the terminator may go.
    pub edges: SmallVec<[Edge; 2]>,
    /// The block rarely runs.
    pub cold: bool,
    /// The block heads a loop that its author would like unrolled.
    pub unroll: bool,
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueDef {
    /// A result of the instruction.
    Result(Inst),
    /// A parameter of the block.
    Param(Block),
    /// Another name for a value. A pass that makes aliases removes them with [`Function::resolve_aliases`], so
    /// the next never meets one.
    Alias(Value),
}

/// Memory in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    /// The size.
    pub bytes: u32,
    /// The alignment in bytes, a power of two.
    pub align: u32,
}

/// A function that another one names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExtFunc {
    /// Its name, without the `%` of IR text.
    pub name: String,
    /// Its signature.
    pub signature: SigRef,
}

/// A note for the author that some code takes a slow path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    /// The [source position](crate::position).
    pub loc: u32,
    /// The operation.
    pub opcode: Opcode,
    /// Its type.
    pub ty: Type,
    /// What became of it, and why.
    pub reason: &'static str,
}

#[derive(Clone, Debug)]
struct InstNode {
    data: InstData,
    loc: u32,
    first_result: u32,
    result_count: u32,
}

/// A function. Index it with an [`Inst`] or a [`Block`].
///
/// Only the blocks in `layout`, and the instructions in those, are part of it; passes leave the rest behind.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The name, without the `%` of IR text.
    pub name: String,
    /// Parameters and results.
    pub signature: Signature,
    /// The blocks in use. The first is the entry, which no edge may enter.
    pub layout: Vec<Block>,
    /// Every block.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// Memory in the frame.
    pub slots: PrimaryMap<StackSlot, SlotData>,
    /// Callees' signatures.
    pub signatures: PrimaryMap<SigRef, Signature>,
    /// Named callees.
    pub callees: PrimaryMap<FuncRef, ExtFunc>,
    /// Present if this is one invocation of a kernel.
    pub kernel: Option<Kernel>,
    /// What passes noticed about slow paths.
    pub remarks: Vec<Remark>,
    insts: Store,
    values: PrimaryMap<Value, (Type, ValueDef)>,
    constants: PrimaryMap<Constant, Vec<u8>>,
    constant_names: BTreeMap<Vec<u8>, Constant>,
}

impl Function {
    /// A function whose entry block has the parameters of `signature` and no instructions.
    pub fn new(name: &str, signature: Signature) -> Function {
        let mut func = Function { name: name.into(), ..Function::default() };
        let entry = func.add_block();
        for param in &signature.params {
            func.add_param(entry, param.ty);
        }
        Function { signature, ..func }
    }

    /// The block where the function starts.
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    /// Adds an empty block to the end of the layout.
    pub fn add_block(&mut self) -> Block {
        let block = self.blocks.push(BlockData::default());
        self.layout.push(block);
        block
    }

    /// Adds a parameter to `block`. The caller extends the edges that enter it.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.make_value(ty, ValueDef::Param(block));
        self[block].params.push(value);
        value
    }

    /// Makes a value that no list of parameters or results holds yet.
    pub fn make_value(&mut self, ty: Type, def: ValueDef) -> Value {
        self.values.push((ty, def))
    }

    /// Makes an instruction and its results, in no block yet. `loc` is its source position, or 0.
    pub fn make_inst(&mut self, data: InstData, loc: u32) -> Inst {
        let (inst, first_result) = (Inst::from_u32(self.insts.len() as u32), self.values.len() as u32);
        for &ty in &self.result_types(&data) {
            self.values.push((ty, ValueDef::Result(inst)));
        }
        let result_count = self.values.len() as u32 - first_result;
        self.insts.push(InstNode { data, loc, first_result, result_count });
        inst
    }

    /// Makes an instruction at the end of `block`.
    pub fn append(&mut self, block: Block, data: InstData, loc: u32) -> Inst {
        let inst = self.make_inst(data, loc);
        self[block].insts.push(inst);
        inst
    }

    /// The types of the results that `data` has. One that its type cannot give is the controlling type, for the
    /// verifier to refuse.
    pub fn result_types(&self, data: &InstData) -> SmallVec<[Type; 4]> {
        let resolve = |rule: &Rule| rule.resolve(data.ty).unwrap_or(data.ty);
        match (self.callee_signature(data), data.imm, data.opcode.info().results) {
            (Some(signature), ..) => signature.returns.iter().map(|result| result.ty).collect(),
            (_, Imm::Native(op), _) => SmallVec::from_elem(data.ty, op.results.into()),
            // The usual cases, without the cost of collecting.
            (.., []) => SmallVec::new(),
            (.., [only]) => SmallVec::from_buf_and_len([resolve(only); 4], 1),
            (.., rules) => rules.iter().map(resolve).collect(),
        }
    }

    /// Changes an instruction's controlling type, and its results' types with it.
    pub fn set_controlling_type(&mut self, inst: Inst, ty: Type) {
        self[inst].ty = ty;
        for (result, &ty) in self.results(inst).zip(&self.result_types(&self[inst])) {
            self.values[result].0 = ty;
        }
    }

    /// The types of the parameters and results of this function, and of every signature that it declares.
    pub fn declared_types(&self) -> impl Iterator<Item = Type> {
        let signatures = self.signatures.values().chain([&self.signature]);
        signatures.flat_map(|signature| signature.params.iter().chain(&signature.returns)).map(|param| param.ty)
    }

    /// The signature of what a `call` or `call_indirect` calls.
    pub fn callee_signature(&self, data: &InstData) -> Option<&Signature> {
        match (data.opcode, data.imm) {
            (Opcode::Call, Imm::FuncRef(callee)) => self.signatures.get(self.callees.get(callee)?.signature),
            (Opcode::CallIndirect, Imm::SigRef(signature)) => self.signatures.get(signature),
            _ => None,
        }
    }

    /// An instruction's results.
    pub fn results(&self, inst: Inst) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator + Clone + use<> {
        let node = &self.insts[inst];
        (node.first_result..node.first_result + node.result_count).map(Value::from_u32)
    }

    /// The first result of an instruction that has one.
    pub fn result(&self, inst: Inst) -> Value {
        debug_assert!(self.insts[inst].result_count > 0);
        Value::from_u32(self.insts[inst].first_result)
    }

    /// An instruction's source position; 0 if it has none. For SPIR-V it is a line.
    pub fn loc(&self, inst: Inst) -> u32 {
        self.insts[inst].loc
    }

    /// Changes an instruction's source position.
    pub fn set_loc(&mut self, inst: Inst, loc: u32) {
        self.insts[inst].loc = loc;
    }

    /// A value's type.
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].0
    }

    /// Where a value comes from.
    pub fn value_def(&self, value: Value) -> ValueDef {
        self.values[value].1
    }

    /// Changes where a value comes from. The caller mends the list of parameters that held or now holds it.
    pub fn set_value_def(&mut self, value: Value, def: ValueDef) {
        self.values[value].1 = def;
    }

    /// The instruction whose first result is `value`.
    pub fn def(&self, value: Value) -> Option<&InstData> {
        match self.value_def(value) {
            ValueDef::Result(inst) if self.result(inst) == value => Some(&self[inst]),
            _ => None,
        }
    }

    /// The operands of `value`'s instruction, if that has `opcode`.
    pub fn args_of(&self, value: Value, opcode: Opcode) -> Option<&[Value]> {
        self.def(value).filter(|data| data.opcode == opcode).map(|data| &data.args[..])
    }

    /// The bits of a scalar constant, or of each lane of a constant whose lanes are all alike. A true mask lane has
    /// all its bits set.
    pub fn constant(&self, value: Value) -> Option<u64> {
        let data = self.def(value)?;
        match data.imm {
            Imm::Bits(bits) => Some(bits),
            Imm::Constant(_) => {
                let mut lanes = self.constant_lanes(value)?;
                let first = lanes.next()?;
                lanes.all(|lane| lane == first).then_some(first)
            }
            _ if data.opcode == Opcode::Splat => match self.def(self.resolve(data.args[0]))?.imm {
                Imm::Bits(bits) if data.ty.is_mask() && bits != 0 => Some(data.ty.lane_ones()),
                Imm::Bits(bits) => Some(bits),
                _ => None,
            },
            _ => None,
        }
    }

    /// The bits of each lane of a `vconst`.
    pub fn constant_lanes(&self, value: Value) -> Option<impl Iterator<Item = u64> + Clone> {
        let data = self.def(value).filter(|data| data.opcode == Opcode::Vconst)?;
        Some(lanes_of(data.ty, self.constant_bytes(data.imm.constant())))
    }

    /// Names a run of bytes. Equal bytes get one name.
    pub fn add_constant(&mut self, bytes: &[u8]) -> Constant {
        if let Some(&known) = self.constant_names.get(bytes) {
            return known;
        }
        let constant = self.constants.push(bytes.into());
        self.constant_names.insert(bytes.into(), constant);
        constant
    }

    /// The `vconst` of type `ty` whose lanes have the given bits.
    pub fn vector_constant(&mut self, ty: Type, lanes: impl Iterator<Item = u64>) -> InstData {
        let bytes = lanes.flat_map(|lane| lane.to_le_bytes().into_iter().take(ty.lane_bytes() as usize));
        let constant = self.add_constant(&bytes.collect::<Vec<u8>>());
        InstData::new(Opcode::Vconst, ty, &[]).with_imm(Imm::Constant(constant))
    }

    /// The bytes of a constant.
    pub fn constant_bytes(&self, constant: Constant) -> &[u8] {
        &self.constants[constant]
    }

    /// How many instructions were ever made: the size for a side table.
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// How many values were ever made: the size for a side table.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// How many constants there are.
    pub fn constant_count(&self) -> usize {
        self.constants.len()
    }

    /// The instructions in use, in layout order.
    pub fn layout_insts(&self) -> impl Iterator<Item = Inst> {
        self.layout.iter().flat_map(|&block| self[block].insts.iter().copied())
    }

    /// The last instruction of a finished block.
    pub fn terminator(&self, block: Block) -> Inst {
        *self[block].insts.last().expect("a block ends in a terminator")
    }

    /// Makes every use of `old` mean `new`. The caller removes what defined `old`.
    pub fn alias(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        debug_assert!(old != new && self.ty(old) == self.ty(new), "{old}: {} = {new}: {}", self.ty(old), self.ty(new));
        self.set_value_def(old, ValueDef::Alias(new));
    }

    /// Follows aliases.
    pub fn resolve(&self, value: Value) -> Value {
        resolve(&self.values, value)
    }

    /// Replaces the aliases among an instruction's operands.
    pub fn resolve_args(&mut self, inst: Inst) {
        self.insts[inst].data.args.iter_mut().for_each(|arg| *arg = resolve(&self.values, *arg));
    }

    /// Replaces the aliases among the values that a block's edges carry.
    pub fn resolve_edges(&mut self, block: Block) {
        for edge in &mut self.blocks[block].edges {
            edge.args.iter_mut().for_each(|arg| *arg = resolve(&self.values, *arg));
        }
    }

    /// Replaces each value that a block's instructions and edges use with what `rename` gives for it.
    pub fn rename_uses(&mut self, block: Block, mut rename: impl FnMut(&mut Function, Value) -> Value) {
        for position in 0..self[block].insts.len() {
            let inst = self[block].insts[position];
            for index in 0..self[inst].args.len() {
                self[inst].args[index] = rename(self, self[inst].args[index]);
            }
        }
        let mut edges = core::mem::take(&mut self[block].edges);
        edges.iter_mut().flat_map(|edge| &mut edge.args).for_each(|arg| *arg = rename(self, *arg));
        self[block].edges = edges;
    }

    /// Replaces every use of an alias.
    pub fn resolve_aliases(&mut self) {
        let mut shorten = |used: &mut Value| {
            // Each chain is walked once, however many uses it has.
            let root = resolve(&self.values, *used);
            while let ValueDef::Alias(next) = self.values[*used].1 {
                (self.values[*used].1, *used) = (ValueDef::Alias(root), next);
            }
        };
        for &block in &self.layout {
            let BlockData { insts, edges, .. } = &mut self.blocks[block];
            insts.iter().for_each(|&inst| self.insts[inst].data.args.iter_mut().for_each(&mut shorten));
            edges.iter_mut().for_each(|edge| edge.args.iter_mut().for_each(&mut shorten));
        }
    }

    /// How often each value is used, by instructions and edges.
    pub fn use_counts(&self) -> SecondaryMap<Value, u32> {
        let mut counts = side_table(self.value_count());
        for block in self.layout.iter().map(|&block| &self[block]) {
            block.insts.iter().for_each(|&inst| self[inst].args.iter().for_each(|&used| counts[used] += 1));
            block.edges.iter().for_each(|edge| edge.args.iter().for_each(|&used| counts[used] += 1));
        }
        counts
    }

    /// Records that `inst` takes a slow path, once for each place and reason.
    pub fn remark(&mut self, loc: u32, data: &InstData, reason: &'static str) {
        let remark = Remark { loc, opcode: data.opcode, ty: data.ty, reason };
        if let Err(position) = self.remarks.binary_search(&remark) {
            self.remarks.insert(position, remark);
        }
    }
}

fn resolve(values: &PrimaryMap<Value, (Type, ValueDef)>, mut value: Value) -> Value {
    while let ValueDef::Alias(next) = values[value].1 {
        value = next;
    }
    value
}

/// The bits of each lane of a value of type `ty` that is stored in `bytes`.
pub fn lanes_of(ty: Type, bytes: &[u8]) -> impl Iterator<Item = u64> + Clone {
    let lanes = bytes.chunks_exact(ty.lane_bytes() as usize);
    lanes.map(|lane| lane.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
}

macro_rules! index_by {
    ($key:ty => $output:ty, |$func:ident, $index:ident| $place:expr) => {
        impl core::ops::Index<$key> for Function {
            type Output = $output;
            fn index(&self, $index: $key) -> &$output {
                let $func = self;
                &$place
            }
        }

        impl core::ops::IndexMut<$key> for Function {
            fn index_mut(&mut self, $index: $key) -> &mut $output {
                let $func = self;
                &mut $place
            }
        }
    };
}

index_by!(Inst => InstData, |func, inst| func.insts[inst].data);
index_by!(Block => BlockData, |func, block| func.blocks[block]);
