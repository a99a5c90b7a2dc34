//! Makes random problems over very few registers, and lets the checker judge the answers.

use lanelift_regalloc::{
    Access, Allocator, Bank, Constraint, MAX_REGALLOC2_INSTS, MAX_REGALLOC2_LOOPS, Operands, Problem, Reg, RegClass,
    RegSet,
};
use lanelift_testkit::Random;

const ALLOCATORS: [Allocator; 2] = [Allocator::Regalloc2, Allocator::Scan];
const CLASS: RegClass = RegClass(1);
const BANK: Bank = Bank { class: CLASS, preferred: 0b11_0011_1111, others: 0b1100_0000, short: 0, spill_bytes: 8 };

struct Writer {
    problem: Problem,
    random: Random,
    values: u32,
}

impl Writer {
    fn new(seed: u64) -> Writer {
        Writer { problem: Problem::new(&[BANK], 1 << 15), random: Random(seed), values: 0 }
    }

    fn fresh(&mut self) -> Reg {
        self.values += 1;
        Reg::virtual_(CLASS, self.values)
    }

    fn define(&mut self, access: Access, constraint: Constraint) -> Reg {
        let mut reg = self.fresh();
        self.problem.operand(&mut reg, access, constraint);
        reg
    }

    /// Registers 0 and 1 are for limits, and 2 to 4 for fixed operands and clobbers, so constraints can be met.
    fn instruction(&mut self, available: &mut Vec<Reg>) {
        let fixed = |number| Constraint::Fixed(Reg::physical(CLASS, number));
        let read = |this: &mut Self, access, constraint| {
            let recent = available.len().saturating_sub(this.random.pick(&[3, 12, 1000]));
            this.problem.operand(&mut this.random.pick(&available[recent..]), access, constraint);
        };
        for constraint in [fixed(2), fixed(3), Constraint::Below(2), Constraint::Anywhere] {
            if self.random.below(4) == 0 {
                read(self, Access::Read, constraint);
            }
        }
        let access = self.random.pick(&[Access::Read, Access::ReadLate]);
        read(self, access, Constraint::Register);
        let mut results = Vec::new();
        for constraint in [Constraint::Register, Constraint::Register, Constraint::Below(8)] {
            if self.random.below(5) == 0 {
                read(self, Access::Read, constraint);
                results.push(self.define(Access::Write, Constraint::Tied));
            }
        }
        let (access, constraint) = self.random.pick(&[
            (Access::Write, Constraint::Register),
            (Access::Write, Constraint::Below(2)),
            (Access::Write, fixed(3)),
            (Access::WriteEarly, Constraint::Register),
            (Access::WriteEarly, fixed(4)),
        ]);
        results.push(self.define(access, constraint));
        if self.random.below(8) == 0 {
            self.problem.clobbers(RegSet::EMPTY.with_mask(CLASS, 0b1100));
        }
        self.problem.end_inst();
        available.extend(results);
    }

    fn end_block(&mut self, params: &[Reg], succs: &[usize], args: &[Reg]) {
        self.problem.end_inst();
        self.problem.end_block(params, succs.iter().copied(), args, self.random.below(5) == 0);
    }
}

/// A chain of stages, each of which may also jump to any other. A stage is a block and the two edges that leave it.
fn random_problem(seed: u64) -> Problem {
    let mut writer = Writer::new(seed);
    let stages = 2 + writer.random.below(7);
    let jumps: Vec<usize> = (0..stages).map(|_| 1 + writer.random.below(stages)).collect();
    let param_counts: Vec<usize> = (0..=stages).map(|stage| writer.random.below(12) * stage.min(1)).collect();
    let mut defined = vec![vec![writer.define(Access::Write, Constraint::Register)]];
    writer.problem.end_inst();
    for stage in 0..=stages {
        let is_skipped = |earlier: usize| (0..earlier).any(|from| jumps[from] > earlier);
        let dominating = (0..=stage).filter(|&index| index == 0 || !is_skipped(index - 1));
        let mut available: Vec<Reg> = dominating.flat_map(|index| defined[index].clone()).collect();
        let inherited = available.len();
        let params: Vec<Reg> = (0..param_counts[stage]).map(|_| writer.fresh()).collect();
        available.extend(&params);
        (0..writer.random.below(14)).for_each(|_| writer.instruction(&mut available));
        defined.push(available[inherited..].into());
        if stage == stages {
            writer.end_block(&params, &[], &[]);
            break;
        }
        writer.end_block(&params, &[3 * stage + 1, 3 * stage + 2], &[]);
        for to in [jumps[stage], stage + 1] {
            let recent = &available[available.len().saturating_sub(writer.random.pick(&[14, 1000]))..];
            let choices = if params.is_empty() || writer.random.below(2) == 0 { recent } else { &params };
            let args: Vec<Reg> = (0..param_counts[to]).map(|_| writer.random.pick(choices)).collect();
            writer.end_block(&[], &[3 * to], &args);
        }
    }
    writer.problem
}

#[test]
fn random_problems_are_solved() {
    for seed in 0..300 {
        for allocator in ALLOCATORS {
            if let Err(error) = random_problem(seed).solve(allocator, 4, true) {
                panic!("seed {seed}, {allocator:?}: {error}");
            }
        }
    }
}

#[test]
fn many_values_cross_many_blocks() {
    let mut writer = Writer::new(0);
    let mut values = Vec::new();
    for _ in 0..330 {
        values.push(writer.define(Access::Write, Constraint::Register));
        writer.problem.end_inst();
    }
    for block in 0..330 {
        writer.instruction(&mut values.clone());
        writer.end_block(&[], &[block + 1], &[]);
    }
    for value in &mut values {
        writer.problem.read(value);
        writer.problem.end_inst();
    }
    writer.end_block(&[], &[], &[]);
    assert!(writer.problem.solve(Allocator::Scan, 0, true).unwrap().spill_end >= Some(322 * BANK.spill_bytes));
}

#[test]
fn the_checker_refuses_a_value_that_one_path_does_not_define() {
    let mut writer = Writer::new(0);
    writer.end_block(&[], &[1, 2], &[]);
    writer.end_block(&[], &[3], &[]);
    let mut value = writer.define(Access::Write, Constraint::Register);
    writer.problem.end_inst();
    writer.end_block(&[], &[3], &[]);
    writer.problem.read(&mut value);
    writer.problem.end_inst();
    writer.end_block(&[], &[], &[]);
    assert!(writer.problem.solve(Allocator::Scan, 0, true).is_err());
}

/// A chain of `insts` instructions.
fn long_problem(insts: usize) -> Problem {
    let mut writer = Writer::new(0);
    let mut values = vec![writer.define(Access::Write, Constraint::Register)];
    writer.problem.end_inst();
    for _ in 2..insts {
        writer.instruction(&mut values);
        values.drain(..values.len().saturating_sub(4));
    }
    writer.end_block(&[], &[], &[]);
    writer.problem
}

/// One loop after another.
fn looping_problem(loops: usize) -> Problem {
    let mut writer = Writer::new(0);
    let values = vec![writer.define(Access::Write, Constraint::Register)];
    writer.problem.end_inst();
    for header in (1..).step_by(3).take(loops) {
        writer.end_block(&[], &[header], &[]);
        writer.instruction(&mut values.clone());
        writer.end_block(&[], &[header + 1, header + 2], &[]);
        writer.end_block(&[], &[header], &[]);
    }
    writer.end_block(&[], &[], &[]);
    writer.problem
}

#[test]
fn size_decides_between_the_allocators() {
    let check = |problem: fn(usize) -> Problem, most: usize| {
        let places = |size, allocator| problem(size).solve(allocator, 0, false).unwrap().operands;
        assert!(places(most, Allocator::BySize) == places(most, Allocator::Regalloc2));
        assert!(places(most + 1, Allocator::BySize) == places(most + 1, Allocator::Scan));
        assert!(places(most + 1, Allocator::BySize) != places(most + 1, Allocator::Regalloc2));
    };
    check(long_problem, MAX_REGALLOC2_INSTS as usize);
    check(looping_problem, MAX_REGALLOC2_LOOPS);
}
