//! Sums over the fields of a structure, such as a dot product of two `vec4`s, without taking the fields apart.
//!
//! Where one term of a sum is made of even lanes just as another is of odd ones, both are computed as they lie in
//! memory, and neighbouring lanes are added once at the end. Each round halves the fields.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Args, Block, Builder, Flags, Function, Inst, InstData, Props, Switch, Value};

use crate::Context;

/// No shuffles for the fields of a structure that are only summed.
pub const SUM_FIELDS: Switch = Switch::for_speed("sum-fields");

/// Terms are compared in pairs, and so far down.
const MAX_TERMS: usize = 64;
const MAX_DEPTH: u32 = 6;

/// A value, or the two factors of a product of floats.
type Term = Args;

/// A sum with some terms that pair up, the even one first.
struct Sum {
    root: Inst,
    pairs: Vec<[Term; 2]>,
    rest: Vec<Term>,
}

/// Does one round, and says whether it changed anything. Leaves dead code, and takes linear time.
pub fn run(func: &mut Function, context: Context) -> bool {
    if context.machine.unzips_as_it_loads() || !func.layout_insts().any(|inst| func[inst].opcode == UnzipOdd) {
        return false;
    }
    let (uses, mut changed) = (func.use_counts(), false);
    for block in func.layout.clone() {
        let mut sums = Finder { func, uses: &uses }.sums(block);
        sums.retain(|_| context.controls.spend());
        changed |= !sums.is_empty();
        for inst in take(&mut func[block].insts) {
            match sums.pop_if(|sum| sum.root == inst) {
                Some(sum) => {
                    let total = rebuild(func, block, &sum);
                    func.alias(func.result(inst), total);
                }
                None => func[block].insts.push(inst),
            }
        }
    }
    func.resolve_aliases();
    changed
}

struct Finder<'a> {
    func: &'a Function,
    uses: &'a SecondaryMap<Value, u32>,
}

fn is_sum(data: &InstData) -> bool {
    data.ty.is_vector() && (data.opcode == Iadd || matches!(data.opcode, Fadd | Fma) && data.flags.has(Flags::RELAXED))
}

impl Finder<'_> {
    /// Those that gain, the last first.
    fn sums(&self, block: Block) -> Vec<Sum> {
        let (func, mut sums) = (self.func, Vec::new());
        let roots = || func[block].insts.iter().copied().rev().filter(|&inst| is_sum(&func[inst]));
        let mut is_free: SecondaryMap<Value, bool> = SecondaryMap::new();
        roots().for_each(|root| is_free[func.result(root)] = true);
        for root in roots() {
            if !is_free[func.result(root)] {
                continue;
            }
            let (mut links, mut terms) = (alloc::vec![&func[root]], Vec::new());
            while let Some(link) = links.pop() {
                let (factors, addends) = link.args.split_at(if link.opcode == Fma { 2 } else { 0 });
                terms.extend((!factors.is_empty()).then(|| Term::from_slice(factors)));
                for &addend in addends {
                    match self.sole(addend) {
                        Some(data) if terms.len() + links.len() < MAX_TERMS && take(&mut is_free[addend]) => {
                            links.push(data)
                        }
                        Some(data) if data.opcode == Fmul && data.flags.has(Flags::RELAXED) => {
                            terms.push(data.args.clone())
                        }
                        _ => terms.push(Term::from_slice(&[addend])),
                    }
                }
            }
            sums.extend(self.pair_up(root, terms));
        }
        sums
    }

    fn sole(&self, value: Value) -> Option<&InstData> {
        self.func.def(value).filter(|_| self.uses[value] == 1)
    }

    fn pair_up(&self, root: Inst, mut terms: Vec<Term>) -> Option<Sum> {
        let (mut sum, mut saved) = (Sum { root, pairs: Vec::new(), rest: Vec::new() }, 0);
        while let Some(term) = terms.pop() {
            let partner = |(at, other): (usize, &Term)| {
                let with = |[even, odd]: [&Term; 2]| {
                    let unzips = self.unzips(even, odd, MAX_DEPTH).filter(|&unzips| unzips > 0)?;
                    Some((at, [even.clone(), odd.clone()], unzips))
                };
                with([&term, other]).or_else(|| with([other, &term]))
            };
            match terms.iter().enumerate().rev().find_map(partner) {
                Some((at, pair, unzips)) => {
                    terms.remove(at);
                    sum.pairs.push(pair);
                    saved += unzips;
                }
                None => sum.rest.push(term),
            }
        }
        // Adding neighbours takes one itself.
        (saved > 1).then_some(sum)
    }

    /// How many unzips the values come from, if each of `evens` is of even lanes as its like in `odds` is of odd ones.
    fn unzips(&self, evens: &[Value], odds: &[Value], depth: u32) -> Option<u32> {
        let func = self.func;
        let of_pair = |(&even, &odd): (&Value, &Value)| {
            if even == odd {
                let is_fixed = func.def(even).is_some_and(|data| data.opcode == Splat || data.args.is_empty());
                return (is_fixed && !func.ty(even).is_mask() || !func.ty(even).is_vector()).then_some(0);
            }
            if let Some(halves) = zipped(func, even, odd) {
                return Some(halves.iter().all(|(_, lanes)| lanes.iter().copied().eq(0..lanes.len() as u32)).into());
            }
            let (first, second) = (self.sole(even)?, self.sole(odd)?);
            let is_alike = (first.opcode, first.ty, first.imm, first.flags)
                == (second.opcode, second.ty, second.imm, second.flags);
            let keeps_lanes = |&arg: &Value| !func.ty(arg).is_vector() || func.ty(arg).lanes() == first.ty.lanes();
            let is_lanewise =
                first.opcode.has(Props::LANEWISE) && first.is_pure() && first.opcode.info().results.len() == 1;
            if !is_alike || !is_lanewise || !first.ty.is_vector() || !first.args.iter().all(keeps_lanes) {
                return None;
            }
            self.unzips(&first.args, &second.args, depth.checked_sub(1)?)
        };
        (evens.len() == odds.len()).then(|| evens.iter().zip(odds).map(of_pair).sum())?
    }
}

fn rebuild(func: &mut Function, block: Block, sum: &Sum) -> Value {
    let (root, loc) = (func[sum.root].clone(), func.loc(sum.root));
    let b = Builder::new(func, block);
    b.set_loc(loc);
    let add = |total: Option<Value>, term: &[Value]| {
        Some(b.with(root.flags & Flags::FLOAT, || match (total, term) {
            (None, &[x, y]) => b.fmul(x, y),
            (Some(total), &[x, y]) => b.fma(x, y, total),
            (None, _) => term[0],
            (Some(total), _) => b.op(if root.opcode == Iadd { Iadd } else { Fadd }, &[total, term[0]]),
        }))
    };
    let [low, high] = [0, 1].map(|half| {
        let terms = sum.pairs.iter().map(|[even, odd]| in_memory_order(&b, even, odd, half));
        terms.fold(None, |total, term| add(total, &term)).expect("the sum has a pair")
    });
    let neighbours = match root.opcode {
        Iadd => Some(b.iadd_pairwise(low, high)),
        _ => add(Some(b.unzip_even(low, high)), &[b.unzip_odd(low, high)]),
    };
    sum.rest.iter().fold(neighbours, |total, term| add(total, term)).expect("the sum has a pair")
}

/// Where each lane of an unzip, or of a permutation by constants, comes from.
fn origins(func: &Function, value: Value) -> Option<Vec<(Value, u32)>> {
    let lanes = func.ty(value).lanes();
    let unzipped = |value: Value, lane: u32| match func.def(value) {
        Some(data) if matches!(data.opcode, UnzipEven | UnzipOdd) => {
            let place = 2 * lane + u32::from(data.opcode == UnzipOdd);
            (data.args[(place / lanes) as usize], place % lanes)
        }
        _ => (value, lane),
    };
    let data = func.def(value)?;
    match data.opcode {
        UnzipEven | UnzipOdd => Some((0..lanes).map(|lane| unzipped(value, lane)).collect()),
        Permute => {
            let indices = func.def(data.args[1]).filter(|indices| indices.opcode == Vconst)?;
            let indices = lanelift_ir::lanes_of(indices.ty, func.constant_bytes(indices.imm.constant()));
            Some(indices.map(|index| unzipped(data.args[0], index as u32 % lanes)).collect())
        }
        _ => None,
    }
}

/// Each half of the zip of two shuffles, if it is the lanes of one vector.
fn zipped(func: &Function, even: Value, odd: Value) -> Option<[(Value, Vec<u32>); 2]> {
    let all: Vec<_> = origins(func, even)?.into_iter().zip(origins(func, odd)?).flat_map(<[_; 2]>::from).collect();
    let half = |lanes: &[(Value, u32)]| {
        let is_whole = lanes.iter().all(|lane| lane.0 == lanes[0].0 && u64::from(lane.1) <= func.ty(even).lane_ones());
        is_whole.then(|| (lanes[0].0, lanes.iter().map(|lane| lane.1).collect()))
    };
    let (low, high) = all.split_at(all.len() / 2);
    Some([half(low)?, half(high)?])
}

/// One half of what zipping each of `evens` with its like in `odds` would give.
fn in_memory_order(b: &Builder, evens: &[Value], odds: &[Value], half: usize) -> Args {
    let of_pair = |(&even, &odd): (&Value, &Value)| match (b.def(even), b.def(odd)) {
        (Some(data), _) if data.opcode == Vconst => b.op([ZipLow, ZipHigh][half], &[even, odd]),
        (Some(first), Some(second)) if even != odd => match b.read(|func| zipped(func, even, odd)) {
            Some(halves) => {
                let (source, lanes) = &halves[half];
                b.permute(*source, b.lanes(first.ty.as_int(), |lane| lanes[lane as usize].into()))
            }
            None => b.value(InstData { args: in_memory_order(b, &first.args, &second.args, half), ..first }),
        },
        _ => even,
    };
    evens.iter().zip(odds).map(of_pair).collect()
}
