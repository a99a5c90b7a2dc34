//! The fixed-point idioms are found where they should be, and change no result.

use lanelift_ir::types::{I8, I16, I32};
use lanelift_ir::{Builder, Function, Kernel, Signature, Type};
use lanelift_testkit::idioms::{SPELLINGS, Speller, Spelling};
use lanelift_testkit::{Random, cases};

use crate::support::*;

/// Scalars are tried in a kernel, since idioms are not looked for in those of other functions.
fn spelled(spelling: &Spelling, ty: Type) -> Function {
    let mut func = Function::new("idiom", Signature::default());
    let entry = func.entry();
    let [x, y] = [(); 2].map(|()| func.add_param(entry, ty));
    let b = Builder::new(&mut func, entry);
    b.return_(&[(spelling.build)(&Speller { b: &b, x, y })]);
    func.kernel = (!ty.is_vector()).then(|| Kernel::new([1, 1, 1]));
    func
}

/// Compares a spelling with what becomes of it, on `pairs` of operands.
fn compare(spelling: &Spelling, ty: Type, pairs: &[[u64; 2]]) {
    let before = spelled(spelling, ty);
    let after = simplified(&before, &[]);
    let (mut expected, mut got) = (Evaluator::new(&before), Evaluator::new(&after));
    for run in pairs.chunks_exact(ty.lanes() as usize) {
        let input = |position: usize, lane: u32| run[lane as usize][position];
        assert_eq!(got.run(input), expected.run(input), "{} of {run:x?}:\n{before}\nbecame\n{after}", spelling.name);
    }
}

#[test]
fn each_spelling_is_found_and_no_near_miss_is() {
    let mut faults = String::new();
    for spelling in SPELLINGS {
        for ty in [I32, I32.with_lanes(4)] {
            let func = simplified(&spelled(spelling, ty), &[]);
            if func.layout_insts().any(|inst| func[inst].opcode == spelling.opcode) != spelling.is_found {
                faults += &format!("{}:\n{func}\n", spelling.name);
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn idioms_hold_for_every_8_bit_input() {
    let pairs: Vec<_> = (0..1 << 16).map(|pair| [pair & 0xff, pair >> 8]).collect();
    SPELLINGS.iter().for_each(|spelling| compare(spelling, I8.with_lanes(256), &pairs));
}

#[test]
fn idioms_hold_at_the_edges_of_wider_lanes() {
    let mut random = Random(17);
    for ty in [I16.with_lanes(8), I32.with_lanes(4), I32] {
        let near = |middle: u64| (0..9).map(move |step| middle.wrapping_add(step).wrapping_sub(4) & ty.lane_ones());
        let edges: Vec<u64> = [0, ty.sign_bit(), ty.sign_bit() >> 1].into_iter().flat_map(near).collect();
        let mut pairs: Vec<_> = edges.iter().flat_map(|&x| edges.iter().map(move |&y| [x, y])).collect();
        pairs.extend((0..1000).map(|_| [(); 2].map(|()| cases::lane(&mut random, ty))));
        SPELLINGS.iter().for_each(|spelling| compare(spelling, ty, &pairs));
    }
}
