//! Compiles every opcode at every type, up to a pair of HVX registers, for every target, and compares what the code
//! gives with the interpreter. Without `LANELIFT_THOROUGH` it takes a sample.

use lanelift_ir::float::Format;
use lanelift_ir::{Builder, Flags, Function, ImmKind, Opcode, Props, Rule, Type, lanes_of};
use lanelift_runner::{Call, Runner};
use lanelift_testkit::Random;
use lanelift_testkit::cases::{self, Case};

use crate::support::*;

const WIDEST_BYTES: u32 = 256;
const CALLS: usize = 12;
/// Cases share a process, which makes a module small enough for every target's calls to reach across.
const BATCH: usize = 48;

/// Each form of a case reaches other rules of a backend.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Plain,
    /// One operand has the same constant in every lane.
    Constant,
    /// The float operation is relaxed, and its operands are small, positive and exact.
    Relaxed,
    /// The access is aligned to its lanes.
    Aligned,
}

struct Trial {
    case: Case,
    form: Form,
    arguments: Vec<Vec<Vec<u8>>>,
}

fn in_form(case: &Case, form: Form, random: &mut Random) -> Option<Function> {
    let mut func = case.func.clone();
    let entry = func.entry();
    let inst = func.layout_insts().filter(|&inst| func[inst].opcode == case.opcode);
    // The case's own instruction is the last of its kind, but for the load of a slot's final content.
    let insts: Vec<_> = inst.collect();
    let inst = insts[insts.len() - 1 - usize::from(case.opcode == Opcode::Load)];
    let info = case.opcode.info();
    match form {
        Form::Plain => {}
        Form::Constant
            if info.args.len() > 1 && !case.opcode.has_any(Props::READS | Props::WRITES | Props::APPROXIMATE) =>
        {
            let position = random.pick(&[0, 1, info.args.len() - 1]);
            let (ty, body) = (func.ty(func[inst].args[position]), std::mem::take(&mut func[entry].insts));
            let bits =
                if ty.is_int() && random.below(2) == 0 { random.below(40) as u64 } else { cases::lane(random, ty) };
            func[inst].args[position] = Builder::new(&mut func, entry).bits(ty, bits);
            func[entry].insts.extend(body);
        }
        Form::Relaxed
            if case.opcode.has(Props::RELAXABLE)
                && func[entry].params.iter().chain(&[func.result(inst)]).any(|&value| func.ty(value).is_float()) =>
        {
            func[inst].flags = Flags::RELAXED;
        }
        Form::Aligned if matches!(info.imm, ImmKind::Offset | ImmKind::Narrow) => {
            let has_offsets = info.args.iter().any(|&(_, rule)| rule == Rule::Words);
            let lane_bytes = func[inst].memory_type().lane_bytes() as i32;
            func[inst].imm = func[inst].imm.with_displacement(lane_bytes);
            func[inst].flags = Flags::LANE_ALIGNED | Flags::NOTRAP;
            return (!has_offsets).then_some(func);
        }
        _ => return None,
    }
    Some(func)
}

/// A value whose lanes are small, positive and exact, so that every liberty of relaxed arithmetic leaves a result close.
fn tame(random: &mut Random, ty: Type, opcode: Opcode) -> Vec<u8> {
    let mut lane = || match ty.is_float() {
        // An approximate quotient may be either side of a whole number.
        true if opcode == Opcode::Frem => {
            Format::of(ty).encode(random.pick(&[0.875, 1.25, 2.75, 4.25]) + random.bits() as u8 as f64 / 65536.0)
        }
        true => Format::of(ty).encode(random.pick(&[0.5, 0.75, 1.0, 1.25, 1.5])),
        false => random.below(100) as u64,
    };
    (0..ty.lanes()).flat_map(|_| lane().to_le_bytes().into_iter().take(ty.lane_bytes() as usize)).collect()
}

fn trials() -> Vec<Trial> {
    let (mut random, mut trials) = (Random(3), Vec::new());
    for case in cases::all(&[1, 2, 4, 8, 16, 32, 64, 128, 256]).iter().filter(|case| case.ty.bytes() <= WIDEST_BYTES) {
        for form in [Form::Plain, Form::Constant, Form::Relaxed, Form::Aligned] {
            let is_sampled = is_thorough() || random.below(if case.ty.lanes() <= 8 { 40 } else { 160 }) == 0;
            let Some(mut func) = is_sampled.then(|| in_form(case, form, &mut random)).flatten() else { continue };
            func.name = format!("{}_{}", func.name, trials.len());
            let mut arguments = || match form {
                Form::Relaxed => {
                    func.signature.params.iter().map(|param| tame(&mut random, param.ty, case.opcode)).collect()
                }
                _ => case.arguments(&mut random),
            };
            let arguments = (0..CALLS.div_ceil(case.ty.lanes().isqrt() as usize) + 1).map(|_| arguments()).collect();
            trials.push(Trial { case: Case { func, ..*case }, form, arguments });
        }
    }
    trials
}

impl Trial {
    fn agrees(&self, arguments: &[Vec<u8>], expected: &[u8], got: &[u8]) -> bool {
        let ty = self.case.func.signature.returns[0].ty;
        if self.form != Form::Relaxed || !ty.is_float() {
            return self.case.agrees(arguments, expected, got);
        }
        let format = Format::of(ty);
        let steps =
            if matches!(self.case.opcode, Opcode::Reduce | Opcode::MaskedReduce) { self.case.ty.lanes() } else { 1 };
        let tolerance = if ty.lane_bits() == 16 { 4e-3 * f64::from(steps) } else { 5e-4 };
        lanes_of(ty, expected).zip(lanes_of(ty, got)).all(|(expected, got)| {
            let (expected, got) = (format.decode(expected), format.decode(got));
            expected == got || (expected - got).abs() <= tolerance * expected.abs().max(1.0)
        })
    }
}

fn check_batch(trials: &[Trial], machines: &[Runner]) -> Vec<String> {
    let functions: Vec<_> = trials.iter().map(|trial| trial.case.func.clone()).collect();
    let own_calls = |(function, trial): (usize, &Trial)| {
        trial.arguments.clone().into_iter().map(move |args| Call { function, args })
    };
    let calls: Vec<_> = trials.iter().enumerate().flat_map(own_calls).collect();
    let outcomes = Runner::new("interp", &checked()).unwrap().call(&functions, &calls);
    // A trap costs a process, so each function tries only one.
    let mut trapped = std::collections::BTreeSet::new();
    let kept =
        calls.into_iter().zip(outcomes).filter(|(call, outcome)| outcome.is_ok() || trapped.insert(call.function));
    let (calls, expected): (Vec<_>, Vec<_>) = kept.unzip();

    let mut faults = Vec::new();
    for machine in machines {
        let mut reported = None;
        for ((call, expected), got) in calls.iter().zip(&expected).zip(machine.call(&functions, &calls)) {
            let trial = &trials[call.function];
            let agrees = match (expected, &got) {
                (Ok(expected), Ok(got)) => trial.agrees(&call.args, &expected.concat(), &got.concat()),
                (Err(expected), Err(got)) => expected.contains(": trap ") && got.starts_with("the code ended"),
                _ => false,
            };
            if !agrees && reported.replace(call.function) != Some(call.function) {
                let (func, args) = (&trial.case.func, &call.args);
                let fault = format!("{machine}: %{} ({:?})", func.name, trial.form);
                eprintln!("{fault}\n{func}of {args:02x?}\ngave {got:02x?},\nnot  {expected:02x?}\n");
                faults.push(got.err().map_or(fault.clone(), |reason| format!("{fault}: {reason}")));
            }
        }
    }
    faults
}

#[test]
fn every_opcode_at_every_type_agrees_with_the_interpreter() {
    let (trials, machines) = (trials(), machines(&checked()));
    println!("{} functions on {} targets", trials.len(), machines.len());
    assert_no_faults(&faults_in(&trials.chunks(BATCH).collect::<Vec<_>>(), |batch| check_batch(batch, &machines)));
}
