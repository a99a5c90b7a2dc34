//! Has regalloc2's checker, which shares no code with our allocator, judge an answer. It follows each value through
//! every copy and along every path.

use alloc::format;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use regalloc2 as ra;

use crate::flow::Flow;
use crate::problem::{Class, Operand, Rule};
use crate::{Access, Assignment, Reg, members};

/// The checker's classes must be told apart; ours are checked one at a time.
const CLASS: ra::RegClass = ra::RegClass::Int;

/// A wrong answer, which is a bug in the allocator or in the backend that posed the problem.
#[derive(Clone, Debug)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "register allocation failed: {}", self.0)
    }
}

/// One class of a problem, in the checker's terms. Each step is an instruction.
struct View<'a> {
    class: &'a Class,
    operands: Vec<ra::Operand>,
    blocks: Vec<ViewBlock>,
    /// For each step that ends a block, whether the block has successors.
    branches: Vec<Option<bool>>,
}

struct ViewBlock {
    succs: Vec<ra::Block>,
    preds: Vec<ra::Block>,
    params: Vec<ra::VReg>,
    args: Vec<ra::VReg>,
}

pub fn check(flow: &Flow, class: &Class, answer: &Assignment) -> Result<(), Error> {
    let places = &answer.operands[usize::from(class.bank.class.0)];
    check_overlaps(class, places)?;
    let view = View::new(flow, class);
    let allocation = |reg: Reg| match reg.spill_offset() {
        Some(offset) => ra::Allocation::stack(ra::SpillSlot::new(offset as usize)),
        None => ra::Allocation::reg(register(reg.number())),
    };
    let own_moves = answer.moves.iter().filter(|copy| copy.to.class() == class.bank.class);
    let edits = own_moves.map(|copy| {
        let step = class.steps.partition_point(|step| (step.inst as usize) < copy.before);
        (
            ra::ProgPoint::before(ra::Inst::new(step)),
            ra::Edit::Move { from: allocation(copy.from), to: allocation(copy.to) },
        )
    });
    let output = ra::Output {
        edits: edits.collect(),
        allocs: places.iter().copied().map(allocation).collect(),
        inst_alloc_offsets: (0..class.steps.len() as u32).map(|step| class.operands_of(step).start as u32).collect(),
        ..ra::Output::default()
    };
    let env = ra::MachineEnv {
        preferred_regs_by_class: [registers(class.bank.all()), ra::PRegSet::empty(), ra::PRegSet::empty()],
        non_preferred_regs_by_class: [ra::PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let mut checker = ra::checker::Checker::new(&view, &env);
    checker.prepare(&output);
    checker.run().map_err(|errors| Error(format!("{errors:?}")))
}

/// The checker takes every operand to be read before any is written, and any register to be allowed.
fn check_overlaps(class: &Class, places: &[Reg]) -> Result<(), Error> {
    for (number, step) in (0..).zip(&class.steps) {
        let (mut read, mut late, mut early, mut written, mut conflicts) = (0, 0, 0, 0, 0);
        for index in class.operands_of(number).filter(|&index| places[index].is_physical()) {
            let (bit, Operand { access, rule, .. }) = (1u64 << places[index].number(), class.operands[index]);
            if !matches!(rule, Rule::Fixed(_)) {
                conflicts |= bit & (!class.bank.all() | if access == Access::Read { 0 } else { step.clobbers });
            }
            if access.writes() {
                conflicts |= bit & written;
                written |= bit;
            }
            match access {
                Access::Read => read |= bit,
                Access::ReadLate => late |= bit,
                Access::WriteEarly => early |= bit,
                Access::Write => {}
            }
        }
        if let Some(reg) = members(conflicts | early & read | late & written).next() {
            return Err(Error(format!("instruction {} cannot use register {reg} as it does", step.inst)));
        }
    }
    Ok(())
}

fn register(number: u8) -> ra::PReg {
    ra::PReg::new(number.into(), CLASS)
}

fn registers(set: u64) -> ra::PRegSet {
    members(set).map(register).collect()
}

fn vreg(value: u32) -> ra::VReg {
    ra::VReg::new(value as usize, CLASS)
}

impl<'a> View<'a> {
    fn new(flow: &Flow, class: &'a Class) -> View<'a> {
        let steps = (0..class.steps.len() as u32).map(|step| &class.operands[class.operands_of(step)]);
        let operands = steps.flat_map(|operands| operands.iter().enumerate()).map(|(index, operand)| {
            let constraint = match operand.rule {
                Rule::Fixed(reg) => ra::OperandConstraint::FixedReg(register(reg)),
                Rule::Tied(_) if operand.access.writes() => ra::OperandConstraint::Reuse(index - 1),
                Rule::Tied(limit @ ..64) | Rule::Below(limit) => ra::OperandConstraint::Limit(limit.into()),
                Rule::Tied(_) | Rule::Register => ra::OperandConstraint::Reg,
                Rule::Anywhere => ra::OperandConstraint::Any,
            };
            let (kind, position) = match operand.access {
                Access::Read => (ra::OperandKind::Use, ra::OperandPos::Early),
                Access::ReadLate => (ra::OperandKind::Use, ra::OperandPos::Late),
                Access::Write => (ra::OperandKind::Def, ra::OperandPos::Late),
                Access::WriteEarly => (ra::OperandKind::Def, ra::OperandPos::Early),
            };
            ra::Operand::new(vreg(operand.value), constraint, kind, position)
        });
        let blocks = |list: &[u32]| list.iter().copied().map(ra::Block).collect();
        let vregs = |list: &[u32]| list.iter().copied().map(vreg).collect();
        let block = |block| ViewBlock {
            succs: blocks(&flow.succs[block]),
            preds: blocks(&flow.preds[block]),
            params: vregs(&class.params[block]),
            args: vregs(&class.args[block]),
        };
        let mut branches = vec![None; class.steps.len()];
        for block in flow.block_numbers() {
            branches[class.steps_of(block).end as usize - 1] = Some(!flow.succs[block].is_empty());
        }
        View { class, operands: operands.collect(), blocks: flow.block_numbers().map(block).collect(), branches }
    }
}

impl ra::Function for View<'_> {
    fn num_insts(&self) -> usize {
        self.class.steps.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> ra::Block {
        ra::Block(0)
    }

    fn block_insns(&self, block: ra::Block) -> ra::InstRange {
        let steps = self.class.steps_of(block.0);
        ra::InstRange::new(ra::Inst(steps.start), ra::Inst(steps.end))
    }

    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        &self.blocks[block.index()].succs
    }

    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        &self.blocks[block.index()].preds
    }

    fn block_params(&self, block: ra::Block) -> &[ra::VReg] {
        &self.blocks[block.index()].params
    }

    fn is_ret(&self, inst: ra::Inst) -> bool {
        self.branches[inst.index()] == Some(false)
    }

    fn is_branch(&self, inst: ra::Inst) -> bool {
        self.branches[inst.index()] == Some(true)
    }

    fn branch_blockparams(&self, block: ra::Block, _: ra::Inst, _: usize) -> &[ra::VReg] {
        &self.blocks[block.index()].args
    }

    fn inst_operands(&self, inst: ra::Inst) -> &[ra::Operand] {
        &self.operands[self.class.operands_of(inst.0)]
    }

    fn inst_clobbers(&self, inst: ra::Inst) -> ra::PRegSet {
        let results = self.class.operands[self.class.operands_of(inst.0)].iter().filter(|it| it.access.writes());
        let fixed = results.filter(|it| matches!(it.rule, Rule::Fixed(_))).fold(0, |set, it| set | it.rule.allowed());
        registers(self.class.steps[inst.index()].clobbers & !fixed)
    }

    fn num_vregs(&self) -> usize {
        self.class.value_count as usize
    }

    fn spillslot_size(&self, _: ra::RegClass) -> usize {
        1
    }
}
