//! The lowering driver.
//!
//! It walks the function backwards, so every use of a value is lowered before its definition. A definition whose
//! users all folded it into their own instructions is then simply never asked for.

mod blocks;
mod calls;
mod uses;

use alloc::format;
use alloc::vec::Vec;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::text::quote;
use lanelift_ir::{AbiParam, Block, Controls, Function, Inst, Opcode, Signature, StackSlot, TrapCode, Type, Value};
use lanelift_regalloc::{Reg, RegClass, for_each_operand};

use self::blocks::Origin;
use self::uses::Uses;
use crate::frame::MAX_BYTES;
use crate::{
    Code, Convention, Error, InstructionSet, Label, Literal, Location, MachineInst, Regs, StackAddress, StackArea,
    Trap, VirtualRegs,
};

/// A backend's half of lowering.
pub trait Selector: Sized {
    /// The backend's instructions.
    type Set: InstructionSet;

    /// The class and the number of the registers that hold a legal type.
    fn registers(&self, ty: Type) -> (RegClass, usize);

    /// Emits instructions for `inst` and gives the registers of its results, or `None` if no rule matches.
    /// `jump`, `return` and calls do not come here.
    fn select(lower: &mut Lower<Self>, inst: Inst) -> Option<Regs>;

    /// Where a signature's parameters and results go.
    fn convention(&self, signature: &Signature) -> Convention;

    /// Loads a parameter or result from the stack.
    fn load_stack(lower: &mut Lower<Self>, param: &AbiParam, address: StackAddress) -> Regs;

    /// Stores an argument or result, as [`Selector::to_abi`] gave it, on the stack.
    fn store_stack(lower: &mut Lower<Self>, param: &AbiParam, regs: &[Reg], address: StackAddress);

    /// An argument or result in the form that its place needs: extended, say, or in another class of register.
    fn to_abi(lower: &mut Lower<Self>, value: Value, _param: &AbiParam, _place: &Location) -> Regs {
        lower.regs(value)
    }

    /// A parameter or result that arrived in `regs`, in the registers that its type has.
    fn from_abi(_lower: &mut Lower<Self>, _param: &AbiParam, regs: Regs) -> Regs {
        regs
    }
}

/// Selects instructions for a function that the legalizer has finished with.
pub fn lower<S: Selector>(
    target: &S,
    func: &Function,
    controls: &Controls,
) -> Result<Code<MachineInst<S::Set>>, Error> {
    let (code, origins) = blocks::outline(func);
    let mut lower = Lower {
        target,
        func,
        controls,
        code,
        root: func.terminator(func.entry()),
        uses: Uses::new(func),
        first_regs: lanelift_ir::side_table(func.value_count()),
        aliases: Vec::with_capacity(func.inst_count()),
        emitted: Vec::new(),
        drafts: Vec::new(),
        literals: BTreeMap::new(),
        slot_offsets: SecondaryMap::new(),
    };
    lower.place_slots()?;
    for (index, &origin) in origins.iter().enumerate().rev() {
        lower.lower_block(Label(index as u32), origin)?;
    }
    Ok(lower.finish())
}

/// The state of lowering, which a backend's rules work on.
pub struct Lower<'a, S: Selector> {
    /// The backend.
    pub target: &'a S,
    /// The function.
    pub func: &'a Function,
    /// Which transformations are on.
    pub controls: &'a Controls,
    code: Code<MachineInst<S::Set>>,
    /// The instruction being lowered.
    root: Inst,
    uses: Uses,
    /// The first register of each value that was asked for. Any others follow it.
    first_regs: SecondaryMap<Value, Option<Reg>>,
    /// For each virtual register, the one that turned out to hold its value, or itself.
    aliases: Vec<Reg>,
    /// The current block's instructions: those of `root` in order, after the later ones in reverse.
    emitted: Vec<MachineInst<S::Set>>,
    /// The instructions that the rules have built for `root`, emitted or not.
    drafts: Vec<MachineInst<S::Set>>,
    literals: BTreeMap<Vec<u8>, Literal>,
    slot_offsets: SecondaryMap<StackSlot, u32>,
}

/// An instruction that is built but not yet emitted. The function that the rules become has stack slots for the
/// values of every rule, so whole instructions there would take tens of kilobytes.
#[derive(Clone, Copy, Debug)]
pub struct Draft(usize);

impl<S: Selector> Lower<'_, S> {
    /// Keeps an instruction until the next one of the IR is lowered.
    pub fn draft(&mut self, inst: MachineInst<S::Set>) -> Draft {
        self.drafts.push(inst);
        Draft(self.drafts.len() - 1)
    }

    /// The instruction that was kept.
    pub fn drafted(&mut self, draft: Draft) -> &mut MachineInst<S::Set> {
        &mut self.drafts[draft.0]
    }

    /// Appends an instruction.
    pub fn emit(&mut self, inst: MachineInst<S::Set>) {
        self.emitted.push(inst);
    }

    /// A new virtual register, which exactly one instruction must write.
    pub fn temp(&mut self, class: RegClass) -> Reg {
        let reg = self.code.regs.fresh(class);
        self.aliases.push(reg);
        reg
    }

    /// The (first) register of `value`. Asking makes its definition be lowered, and emits nothing here.
    pub fn reg(&mut self, value: Value) -> Reg {
        if let Some(reg) = self.first_regs[value] {
            return reg;
        }
        let (class, count) = self.target.registers(self.func.ty(value));
        let first = self.temp(class);
        for _ in 1..count {
            self.temp(class);
        }
        *self.first_regs[value].insert(first)
    }

    /// All the registers of `value`, lowest bits first.
    pub fn regs(&mut self, value: Value) -> Regs {
        let (first, (class, count)) = (self.reg(value), self.target.registers(self.func.ty(value)));
        (0..count).map(|part| Reg::virtual_(class, (first.index() + part) as u32)).collect()
    }

    /// The function.
    pub fn func(&self) -> &Function {
        self.func
    }

    /// What an instruction does.
    pub fn inst_data(&self, inst: Inst) -> &lanelift_ir::InstData {
        &self.func[inst]
    }

    /// The instruction being lowered.
    pub fn root(&self) -> Inst {
        self.root
    }

    /// The edges of the block whose instruction is being lowered.
    pub fn root_edges(&self) -> &[lanelift_ir::Edge] {
        &self.func[self.uses.block_of(self.root)].edges
    }

    /// Whether anything has asked for the register of `value` yet. For a value of this block, that is whether
    /// anything later needs it.
    pub fn is_needed(&self, value: Value) -> bool {
        self.first_regs[value].is_some()
    }

    /// The instruction whose first result is `value`, if the instruction being lowered may repeat its work: it is
    /// pure, in whatever block, or a load that can sink to here.
    pub fn producer(&self, value: Value) -> Option<Inst> {
        self.uses.producer(self.func, value, self.root)
    }

    /// Whether `value` has one use and is defined in this block. Folding it then neither repeats work nor moves
    /// any into a loop.
    pub fn is_sole_use(&self, value: Value) -> bool {
        self.uses.count(value) == 1 && self.is_local(value)
    }

    /// Whether `value` is defined in this block, and every use can fold it as an address.
    pub fn is_foldable_address(&self, value: Value) -> bool {
        (self.uses.count(value) == 1 || self.uses.is_only_an_address(value)) && self.is_local(value)
    }

    /// Whether `value` is defined in this block.
    pub fn is_local(&self, value: Value) -> bool {
        self.uses.is_local(self.func, value, self.root)
    }

    /// How many instructions and edges of the IR use `value`.
    pub fn use_count(&self, value: Value) -> u32 {
        self.uses.count(value)
    }

    /// Names bytes for the constant pool. Equal bytes get one name.
    pub fn literal(&mut self, bytes: &[u8]) -> Literal {
        if let Some(&known) = self.literals.get(bytes) {
            return known;
        }
        let literal = Literal(self.code.literals.len() as u32);
        self.code.literals.push(bytes.into());
        self.literals.insert(bytes.into(), literal);
        literal
    }

    /// A trap at the source position of the instruction being lowered.
    pub fn trap(&self, code: TrapCode) -> Trap {
        Trap { code, loc: self.func.loc(self.root) }
    }

    /// The address of byte `offset` of an IR stack slot.
    pub fn slot_address(&self, slot: StackSlot, offset: i32) -> StackAddress {
        StackAddress { area: StackArea::Slots, offset: offset.wrapping_add_unsigned(self.slot_offsets[slot]) }
    }

    /// Reserves a stack slot for the backend's own use.
    pub fn scratch_slot(&mut self, bytes: u32, align: u32) -> StackAddress {
        let stack = &mut self.code.stack;
        let offset = stack.slots.next_multiple_of(align);
        (stack.slots, stack.align) = (offset + bytes, stack.align.max(align));
        StackAddress { area: StackArea::Slots, offset: offset as i32 }
    }

    fn place_slots(&mut self) -> Result<(), Error> {
        let mut used: SecondaryMap<StackSlot, bool> = SecondaryMap::new();
        let addresses = self.func.layout_insts().filter(|&inst| self.func[inst].opcode == Opcode::StackAddr);
        addresses.for_each(|inst| used[self.func[inst].imm.slot_offset().slot] = true);
        for (slot, data) in self.func.slots.iter().filter(|&(slot, _)| used[slot]) {
            if self.code.stack.slots.saturating_add(data.bytes).saturating_add(data.align) > MAX_BYTES {
                return Err(Error::TooLarge("the stack frame"));
            }
            self.slot_offsets[slot] = self.scratch_slot(data.bytes, data.align).offset as u32;
        }
        Ok(())
    }

    fn lower_block(&mut self, label: Label, origin: Origin) -> Result<(), Error> {
        let func = self.func;
        let (Origin::Block(block) | Origin::Edge(block, _)) = origin;
        let passed = match origin {
            Origin::Edge(_, index) => Some(&func[block].edges[index]),
            Origin::Block(_) if func[block].edges.len() == 1 => Some(&func[block].edges[0]),
            Origin::Block(_) => None,
        };
        if let Some(edge) = passed {
            self.code[label].args = self.regs_of_all(&edge.args);
            self.emit(MachineInst::Jump);
        }
        if let Origin::Block(_) = origin {
            // Leave room for spills too: growing a huge block later would hold two copies of it.
            self.emitted.reserve(func[block].insts.len() * 2);
            for &inst in func[block].insts.iter().rev().skip(usize::from(passed.is_some())) {
                self.lower_inst(inst)?;
            }
            self.lower_params(label, block);
        }
        self.emitted.reverse();
        // The buffer is kept for the next block, unless a copy would be large.
        self.code[label].insts = match self.emitted.len() {
            ..1024 => self.emitted.drain(..).collect(),
            _ => core::mem::take(&mut self.emitted),
        };
        Ok(())
    }

    fn lower_params(&mut self, label: Label, block: Block) {
        let params = &self.func[block].params;
        if block != self.func.entry() {
            self.code[label].params = self.regs_of_all(params);
            return;
        }
        let start = self.emitted.len();
        let regs = self.lower_entry();
        self.emitted[start..].reverse();
        self.define(params.iter().copied(), &regs).expect("each parameter arrives in the registers of its type");
    }

    fn lower_inst(&mut self, inst: Inst) -> Result<(), Error> {
        let (func, data) = (self.func, &self.func[inst]);
        if !self.uses.must_run(func, inst) && !func.results(inst).any(|value| self.is_needed(value)) {
            return Ok(());
        }
        self.root = inst;
        self.drafts.clear();
        let start = self.emitted.len();
        let fault = |what| Error::Internal(format!("{what} `{}` ({}) in %{}", quote(func, inst), data.ty, func.name));
        let regs: &[Reg] = match data.opcode {
            Opcode::Return => {
                self.lower_return(&data.args);
                &[]
            }
            Opcode::Call | Opcode::CallIndirect => &self.lower_call(inst),
            _ => &S::select(self, inst).ok_or_else(|| fault("no rule lowers"))?,
        };
        self.emitted[start..].iter_mut().for_each(|emitted| emitted.set_line(func.loc(inst)));
        self.emitted[start..].reverse();
        self.define(func.results(inst), regs).ok_or_else(|| fault("a rule gave the wrong registers for"))
    }

    fn regs_of_all(&mut self, values: &[Value]) -> Vec<Reg> {
        let mut all = Vec::with_capacity(values.len());
        values.iter().for_each(|&value| all.extend_from_slice(&self.regs(value)));
        all
    }

    /// Makes the registers handed out for `values` mean `regs`. Fails if their number or class is wrong.
    fn define(&mut self, values: impl Iterator<Item = Value>, regs: &[Reg]) -> Option<()> {
        let mut regs = regs.iter();
        for value in values {
            let (class, count) = self.target.registers(self.func.ty(value));
            for part in 0..count {
                let reg = *regs.next().filter(|reg| reg.is_virtual() && reg.class() == class)?;
                if let Some(first) = self.first_regs[value] {
                    self.aliases[first.index() + part] = reg;
                }
            }
        }
        regs.next().is_none().then_some(())
    }

    /// Replaces aliases, and renumbers the remaining registers without gaps.
    fn finish(self) -> Code<MachineInst<S::Set>> {
        let (mut code, mut aliases) = (self.code, self.aliases);
        // This is the peak of memory, with the IR and the machine IR both whole.
        drop((self.uses, self.first_regs));
        let mut numbers = alloc::vec![None; aliases.len()];
        let mut regs = VirtualRegs::default();
        let mut rename = |reg: &mut Reg| {
            if !reg.is_virtual() {
                return;
            }
            while aliases[reg.index()] != *reg {
                aliases[reg.index()] = aliases[aliases[reg.index()].index()];
                *reg = aliases[reg.index()];
            }
            *reg = *numbers[reg.index()].get_or_insert_with(|| regs.fresh(reg.class()));
        };
        code.operands(&mut for_each_operand(|reg, _| rename(reg)));
        code.blocks.iter_mut().flat_map(|block| block.params.iter_mut().chain(&mut block.args)).for_each(rename);
        Code { regs, ..code }
    }
}
