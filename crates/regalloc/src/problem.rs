//! A function as the allocator sees it, and the allocator's answer.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use regalloc2 as ra;

use crate::{Access, Constraint, Operands, Reg, RegClass, RegSet};

const CLASSES: [ra::RegClass; 3] = [ra::RegClass::Int, ra::RegClass::Vector, ra::RegClass::Float];

/// The registers of one class that the allocator may use.
#[derive(Clone, Copy, Debug)]
pub struct Bank {
    /// The class.
    pub class: RegClass,
    /// A bit for each register that is free to use.
    pub preferred: u64,
    /// A bit for each register that has a cost, such as having to be saved.
    pub others: u64,
    /// The size and alignment of a spill slot: a power of two.
    pub spill_bytes: u32,
}

/// A failure of the allocator or its checker, which is a bug in the backend that posed the problem.
#[derive(Clone, Debug)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "register allocation failed: {}", self.0)
    }
}

struct Block {
    insts: Range<usize>,
    params: Range<usize>,
    args: Range<usize>,
    succs: Range<usize>,
    cold: bool,
}

/// A function in SSA form, described block by block and instruction by instruction.
///
/// Blocks are numbered in the order described, which must be a reverse postorder with loops contiguous. A block
/// with several successors passes no arguments and is the only predecessor of each.
pub struct Problem<'a> {
    banks: &'a [Bank],
    virtual_regs: usize,
    blocks: Vec<Block>,
    block_regs: Vec<ra::VReg>,
    succs: Vec<ra::Block>,
    preds: Vec<ra::Block>,
    pred_starts: Vec<usize>,
    operands: Vec<ra::Operand>,
    operand_starts: Vec<u32>,
    /// The few instructions that have clobbers, in order.
    clobbers: Vec<(usize, ra::PRegSet)>,
    endings: Vec<Ending>,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    FallsThrough,
    Branches,
    Leaves,
}

impl<'a> Problem<'a> {
    /// An empty function over `virtual_regs` registers, of which those in the (at most three) `banks` are allocated.
    pub fn new(banks: &'a [Bank], virtual_regs: usize) -> Self {
        assert!(banks.len() <= CLASSES.len());
        Self {
            banks,
            virtual_regs,
            blocks: Vec::new(),
            block_regs: Vec::new(),
            succs: Vec::new(),
            preds: Vec::new(),
            pred_starts: Vec::new(),
            operands: Vec::with_capacity(2 * virtual_regs),
            operand_starts: alloc::vec![0],
            clobbers: Vec::new(),
            endings: Vec::with_capacity(virtual_regs),
        }
    }

    /// Whether this run allocates `reg`.
    pub fn allocates(&self, reg: Reg) -> bool {
        self.vreg(reg).is_some()
    }

    /// Ends the instruction whose operands were just visited.
    pub fn end_inst(&mut self) {
        let inst = self.endings.len();
        let operands = &self.operands[self.operand_starts[inst] as usize..];
        if let Some((_, clobbers)) = self.clobbers.last_mut().filter(|(owner, _)| *owner == inst) {
            for operand in operands.iter().filter(|operand| operand.kind() == ra::OperandKind::Def) {
                if let ra::OperandConstraint::FixedReg(reg) = operand.constraint() {
                    clobbers.remove(reg);
                }
            }
        }
        self.operand_starts.push(self.operands.len() as u32);
        self.endings.push(Ending::FallsThrough);
    }

    /// Ends the block whose instructions were just described. It passes `args` to its only successor.
    pub fn end_block(&mut self, params: &[Reg], succs: impl Iterator<Item = usize>, args: &[Reg], cold: bool) {
        let insts = self.blocks.last().map_or(0, |block| block.insts.end)..self.endings.len();
        let first_succ = self.succs.len();
        self.succs.extend(succs.map(ra::Block::new));
        let succs = first_succ..self.succs.len();
        self.endings[insts.end - 1] = if succs.is_empty() { Ending::Leaves } else { Ending::Branches };
        let (params, args) = (self.add_block_regs(params), self.add_block_regs(args));
        self.blocks.push(Block { insts, params, args, succs, cold });
    }

    /// Allocates. Spill slots start at or after byte `spill_start`. With `verify`, input and result are checked.
    pub fn solve(&mut self, spill_start: u32, verify: bool) -> Result<Assignment, Error> {
        self.find_predecessors();
        let env = self.environment();
        let options = ra::RegallocOptions { verbose_log: false, validate_ssa: verify, algorithm: ra::Algorithm::Ion };
        let output = ra::run(self, &env, &options).map_err(|error| Error(format!("{error}")))?;
        if verify {
            let mut checker = ra::checker::Checker::new(self, &env);
            checker.prepare(&output);
            checker.run().map_err(|errors| Error(format!("{errors:?}")))?;
        }
        Ok(self.assignment(&output, spill_start))
    }

    fn assignment(&self, output: &ra::Output, spill_start: u32) -> Assignment {
        let unit = self.spill_unit();
        let spill_start = spill_start.next_multiple_of(self.banks.iter().map(|b| b.spill_bytes).max().unwrap_or(1));
        let mut spill_align = 1;
        let mut place = |allocation: ra::Allocation, class: ra::RegClass| {
            let bank = self.bank(class);
            match allocation.as_reg() {
                Some(reg) => Reg::physical(bank.class, reg.hw_enc() as u8),
                None => {
                    spill_align = bank.spill_bytes.max(spill_align);
                    Reg::spilled(bank.class, spill_start + allocation.index() as u32 * unit)
                }
            }
        };
        let mut operands = Vec::with_capacity(self.operands.len());
        for inst in (0..self.endings.len()).map(ra::Inst::new) {
            let pairs = output.inst_allocs(inst).iter().zip(ra::Function::inst_operands(self, inst));
            operands.extend(pairs.map(|(&allocation, operand)| place(allocation, operand.class())));
        }
        let moves = output.edits.iter().map(|&(point, ra::Edit::Move { from, to })| {
            let class = from.as_reg().or(to.as_reg()).expect("no move is from stack to stack").class();
            let before = point.inst().index() + usize::from(point.pos() == ra::InstPosition::After);
            Move { before, from: place(from, class), to: place(to, class) }
        });
        let moves = moves.collect();
        let spill_end = (output.num_spillslots > 0).then(|| spill_start + output.num_spillslots as u32 * unit);
        Assignment { operands, moves, spill_end, spill_align }
    }

    fn environment(&self) -> ra::MachineEnv {
        let mut env = ra::MachineEnv {
            preferred_regs_by_class: [ra::PRegSet::empty(); 3],
            non_preferred_regs_by_class: [ra::PRegSet::empty(); 3],
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        };
        for (bank, class) in self.banks.iter().zip(CLASSES) {
            let set = |mask| self.preg_set(RegSet::EMPTY.with_mask(bank.class, mask));
            env.preferred_regs_by_class[class as usize] = set(bank.preferred);
            env.non_preferred_regs_by_class[class as usize] = set(bank.others);
        }
        env
    }

    fn find_predecessors(&mut self) {
        let mut edges = Vec::with_capacity(self.succs.len());
        for (index, block) in self.blocks.iter().enumerate() {
            edges.extend(self.succs[block.succs.clone()].iter().map(|succ| (succ.index(), index)));
        }
        edges.sort_unstable();
        self.preds = edges.iter().map(|&(_, pred)| ra::Block::new(pred)).collect();
        self.pred_starts = (0..=self.blocks.len()).map(|block| edges.partition_point(|edge| edge.0 < block)).collect();
    }

    fn add_block_regs(&mut self, regs: &[Reg]) -> Range<usize> {
        let start = self.block_regs.len();
        for &reg in regs {
            self.block_regs.extend(self.vreg(reg));
        }
        start..self.block_regs.len()
    }

    fn spill_unit(&self) -> u32 {
        self.banks.iter().map(|bank| bank.spill_bytes).min().unwrap_or(1)
    }

    fn bank(&self, class: ra::RegClass) -> &Bank {
        let mut banks = self.banks.iter().zip(CLASSES);
        banks.find(|&(_, other)| other == class).map_or(&self.banks[0], |(bank, _)| bank)
    }

    fn vreg(&self, reg: Reg) -> Option<ra::VReg> {
        let bank = self.banks.iter().position(|bank| bank.class == reg.class())?;
        reg.is_virtual().then(|| ra::VReg::new(reg.index(), CLASSES[bank]))
    }

    fn preg_set(&self, regs: RegSet) -> ra::PRegSet {
        let banks = self.banks.iter().zip(CLASSES);
        banks
            .flat_map(|(bank, class)| {
                let usable = regs.intersection(RegSet::EMPTY.with_mask(bank.class, bank.preferred | bank.others));
                usable.of(bank.class).map(move |reg| ra::PReg::new(reg.number().into(), class))
            })
            .collect()
    }
}

impl Operands for Problem<'_> {
    fn operand(&mut self, reg: &mut Reg, access: Access, constraint: Constraint) {
        let Some(vreg) = self.vreg(*reg) else { return };
        let constraint = match constraint {
            Constraint::Register => ra::OperandConstraint::Reg,
            Constraint::Anywhere => ra::OperandConstraint::Any,
            Constraint::Fixed(reg) => ra::OperandConstraint::FixedReg(ra::PReg::new(reg.number().into(), vreg.class())),
            Constraint::Below(limit) => ra::OperandConstraint::Limit(limit.into()),
            Constraint::Tied => {
                let earlier = &self.operands[self.operand_starts[self.endings.len()] as usize..];
                let is_tied = |operand: &ra::Operand| matches!(operand.constraint(), ra::OperandConstraint::Reuse(_));
                debug_assert!(!earlier.iter().any(is_tied), "an instruction may have one tied result");
                ra::OperandConstraint::Reuse(earlier.len() - 1)
            }
        };
        let (kind, position) = match access {
            Access::Read => (ra::OperandKind::Use, ra::OperandPos::Early),
            Access::ReadLate => (ra::OperandKind::Use, ra::OperandPos::Late),
            Access::Write => (ra::OperandKind::Def, ra::OperandPos::Late),
            Access::WriteEarly => (ra::OperandKind::Def, ra::OperandPos::Early),
        };
        self.operands.push(ra::Operand::new(vreg, constraint, kind, position));
    }

    fn clobbers(&mut self, regs: RegSet) {
        let (inst, regs) = (self.endings.len(), self.preg_set(regs));
        match self.clobbers.last_mut() {
            Some((owner, earlier)) if *owner == inst => earlier.union_from(regs),
            _ => self.clobbers.push((inst, regs)),
        }
    }
}

impl ra::Function for Problem<'_> {
    fn num_insts(&self) -> usize {
        self.endings.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> ra::Block {
        ra::Block::new(0)
    }

    fn block_insns(&self, block: ra::Block) -> ra::InstRange {
        let insts = &self.blocks[block.index()].insts;
        ra::InstRange::new(ra::Inst::new(insts.start), ra::Inst::new(insts.end))
    }

    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        &self.succs[self.blocks[block.index()].succs.clone()]
    }

    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        &self.preds[self.pred_starts[block.index()]..self.pred_starts[block.index() + 1]]
    }

    fn block_params(&self, block: ra::Block) -> &[ra::VReg] {
        &self.block_regs[self.blocks[block.index()].params.clone()]
    }

    fn is_ret(&self, inst: ra::Inst) -> bool {
        self.endings[inst.index()] == Ending::Leaves
    }

    fn is_branch(&self, inst: ra::Inst) -> bool {
        self.endings[inst.index()] == Ending::Branches
    }

    fn branch_blockparams(&self, block: ra::Block, _: ra::Inst, _: usize) -> &[ra::VReg] {
        &self.block_regs[self.blocks[block.index()].args.clone()]
    }

    fn inst_operands(&self, inst: ra::Inst) -> &[ra::Operand] {
        &self.operands[self.operand_starts[inst.index()] as usize..self.operand_starts[inst.index() + 1] as usize]
    }

    fn inst_clobbers(&self, inst: ra::Inst) -> ra::PRegSet {
        let found = self.clobbers.binary_search_by_key(&inst.index(), |&(owner, _)| owner);
        found.map_or(ra::PRegSet::empty(), |index| self.clobbers[index].1)
    }

    fn num_vregs(&self) -> usize {
        self.virtual_regs
    }

    fn spillslot_size(&self, class: ra::RegClass) -> usize {
        (self.bank(class).spill_bytes / self.spill_unit()) as usize
    }

    fn is_block_cold(&self, block: ra::Block) -> bool {
        self.blocks[block.index()].cold
    }
}

/// A copy that the allocator needs. At most one side is a spill slot.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    /// The instruction that it precedes, counted over the whole function.
    pub before: usize,
    /// The source.
    pub from: Reg,
    /// The destination.
    pub to: Reg,
}

/// The allocator's answer.
pub struct Assignment {
    /// The place of each allocated operand, in the order visited.
    pub operands: Vec<Reg>,
    /// The copies to insert, in order.
    pub moves: Vec<Move>,
    /// The end of the spill slots, if there are any.
    pub spill_end: Option<u32>,
    /// The alignment that the spill area needs.
    pub spill_align: u32,
}
