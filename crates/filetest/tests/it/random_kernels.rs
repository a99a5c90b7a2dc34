//! Random kernels, vectorised, against one invocation at a time.

use lanelift::Options;
use lanelift_filetest::{Allocation, Fence, Launch, Runner};
use lanelift_testkit::Random;
use lanelift_testkit::kernels::{self, Features, PUSH_WORDS, SLOTS};

use crate::support::*;

const SIZES: [[u32; 3]; 9] =
    [[64, 1, 1], [64, 1, 1], [1, 1, 1], [8, 4, 1], [128, 1, 1], [16, 2, 2], [3, 5, 1], [96, 1, 1], [32, 3, 1]];

fn launch(random: &mut Random, size: [u32; 3]) -> Launch {
    let invocations: u32 = size.iter().product();
    let group_count = [1 + random.below(300 / invocations as usize + 1) as u32, 1 + random.below(2) as u32, 1];
    let groups = group_count[0] * group_count[1];
    let output = (groups * invocations * SLOTS) as usize;
    let words_of = [random.pick(&[0, 37, 300, 4000, 4000]), random.pick(&[output, output, output / 3]), 6];
    let push = (0..PUSH_WORDS).map(|_| random.pick(&[0, 1, 2, 5, 7, 67, 130, 203, 1003, u32::MAX]));
    let mut launch = Launch::new(vec![Vec::new(); 3], words(&push.collect::<Vec<_>>()), group_count);
    let allocate = |words: usize| Allocation {
        bytes: random.bytes(words * 4),
        fence: random.pick(&[Fence::Before(0), Fence::After(0)]),
    };
    launch.allocations = words_of.map(allocate).into();
    launch.groups = random.pick(&[0, 0, groups / 3])..random.pick(&[groups, groups, groups - groups / 4]);
    launch
}

fn faults(seed: u64, reference: &Runner, runners: &[Runner]) -> Vec<String> {
    let mut random = Random(seed);
    let size = random.pick(&SIZES);
    let features = Features {
        size,
        barriers: seed % 4 == 1,
        subgroup_size: (seed % 5 == 2).then(|| random.pick(&[4, 8, 32, 64])),
    };
    let kernel = kernels::generate(&mut random, features);
    lanelift_ir::verify(&kernel).unwrap_or_else(|error| panic!("{}", error.describe(&kernel)));
    let launches: Vec<Launch> = (0..4).map(|_| launch(&mut random, size)).collect();
    let expected: Vec<_> = reference.dispatch(&kernel, &launches).into_iter().map(Result::unwrap).collect();
    let fault = |runner: &Runner| {
        let (number, got) = runner
            .dispatch(&kernel, &launches)
            .into_iter()
            .enumerate()
            .find(|(number, got)| got.as_ref() != Ok(&expected[*number]))?;
        let path = format!("{}/random-{seed}.clif", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&path, kernel.to_string()).unwrap();
        Some(format!("{path} on {runner}, launch {number}: {}", got.err().unwrap_or_else(|| "wrong results".into())))
    };
    runners.iter().filter_map(fault).collect()
}

fn check(options: &Options, seeds: impl Iterator<Item = u64>) {
    let (reference, runners) = (Runner::new("interp", options).unwrap(), machines(options));
    // Each target gets its share of the seeds.
    let share = |&seed: &u64| {
        runners.chunks(1).cycle().nth(seed as usize).map_or(Vec::new(), |runner| faults(seed, &reference, runner))
    };
    assert_no_faults(&faults_in(&seeds.collect::<Vec<_>>(), share));
}

/// `LANELIFT_SEEDS=FIRST..END` tries other kernels.
#[test]
fn random_kernels_match_the_reference() {
    let seeds = std::env::var("LANELIFT_SEEDS").unwrap_or_else(|_| "0..96".into());
    let (first, end) = seeds.split_once("..").expect("LANELIFT_SEEDS is FIRST..END");
    check(&checked(), first.parse().unwrap()..end.parse().unwrap());
}

#[test]
fn no_transformation_is_needed_for_the_right_result() {
    for (number, name) in (1..).zip(lanelift::internal::switch_names()) {
        let mut options = checked();
        options.disabled = vec![name.into()];
        check(&options, number * 1000..number * 1000 + 2);
    }
}
