//! Dispatches and their constants.

use std::thread;

use ash::vk;

use crate::support::*;

#[test]
fn each_dispatch_keeps_the_push_constants_of_its_time() {
    let source = "
        layout(binding = 0) buffer Y { uint y[]; };
        layout(push_constant) uniform P { uint place; layout(offset = 252) uint value; };
        void main() { y[place] = value; }";
    on_both(|gpu| unsafe {
        let (kernel, y) = (gpu.kernel(source, 1), gpu.words(&[0; 3]));
        gpu.run(|commands| {
            gpu.bind(commands, kernel, &[y.whole()]);
            for (offset, word) in [(252, 7), (0, 1), (252, 8), (0, 2)] {
                gpu.push(commands, kernel.layout, offset, word);
                gpu.cmd_dispatch(commands, 1, 1, 1);
                gpu.barrier(commands);
            }
        });
        assert_eq!(y.read(), [7, 8, 8]);
    });
}

#[test]
fn push_constants_that_repeat_and_then_change_are_obeyed() {
    let source = "
        layout(binding = 0) buffer Y { uint y[]; };
        layout(push_constant) uniform P { uint place, steps[2]; };
        void main() { if (gl_WorkGroupID.x == 0) y[place] += steps[0] + steps[y[place] & 1]; }";
    on_both(|gpu| unsafe {
        let (kernel, y) = (gpu.kernel(source, 1), gpu.words(&[0; 3]));
        gpu.run(|commands| {
            gpu.bind(commands, kernel, &[y.whole()]);
            for words in [[0, 1, 9], [1, 1, 9], [0, 3, 9], [0, 1, 9]] {
                (0..).step_by(4).zip(words).for_each(|(offset, word)| gpu.push(commands, kernel.layout, offset, word));
                for _ in 0..6 {
                    // So many workgroups soon earn a version for the constants.
                    gpu.cmd_dispatch(commands, 10_000, 1, 1);
                    gpu.barrier(commands);
                }
            }
        });
        assert_eq!(y.read(), [60, 12, 0]);
    });
}

#[test]
fn constants_of_every_width_are_specialised() {
    let source = "
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x_id = 0) in;
        layout(constant_id = 1) const bool FLAG = false;
        layout(constant_id = 2) const int16_t SHORT = 0s;
        layout(constant_id = 3) const double REAL = 0;
        layout(constant_id = 4) const uint KEPT = 44;
        layout(binding = 0) buffer Y { int y[]; };
        void main() {
            int own[] = { FLAG ? 1 : 0, int(SHORT), int(REAL * 2), int(KEPT), 5 };
            y[gl_LocalInvocationIndex] = own[gl_LocalInvocationIndex];
        }";
    let data =
        [&2.5_f64.to_ne_bytes()[..], &4_u32.to_ne_bytes(), &vk::TRUE.to_ne_bytes(), &(-3_i16).to_ne_bytes()].concat();
    let entries = [(3, 0, 8), (0, 8, 4), (1, 12, 4), (2, 16, 2), (99, 0, 4)]
        .map(|(constant_id, offset, size)| vk::SpecializationMapEntry { constant_id, offset, size });
    on_both(|gpu| {
        let constants = vk::SpecializationInfo::default().data(&data).map_entries(&entries);
        let (kernel, y) =
            (gpu.kernel_with(source, 1, &Choices { constants, ..Choices::default() }), gpu.words(&[0; 5]));
        gpu.dispatch(kernel, &[y.whole()], 1);
        assert_eq!(y.read(), [1, -3_i32 as u32, 5, 44, 0]);
    });
}

#[test]
fn an_indirect_dispatch_reads_what_an_earlier_command_wrote() {
    on_both(|gpu| unsafe {
        let (kernel, x, y, counts) =
            (gpu.kernel(SCALE, 2), gpu.words(&[1; 12]), gpu.words(&[0; 12]), gpu.words(&[0; 5]));
        gpu.run(|commands| {
            gpu.bind(commands, kernel, &[x.whole(), y.whole()]);
            gpu.cmd_dispatch_indirect(commands, counts.buffer, 8);
            gpu.barrier(commands);
            gpu.cmd_update_buffer(commands, counts.buffer, 8, [2_u32, 1, 1].map(u32::to_ne_bytes).as_flattened());
            gpu.barrier(commands);
            gpu.cmd_dispatch_indirect(commands, counts.buffer, 8);
        });
        assert_eq!(y.read(), [2, 2, 2, 2, 2, 2, 2, 2, 0, 0, 0, 0]);
    });
}

/// Two based dispatches of one pipeline, which leave each invocation's group and the count of groups at its place.
pub fn check_bases(gpu: &Gpu) {
    let source = "
        layout(local_size_x = 2, local_size_y = 3) in;
        layout(binding = 0) buffer Y { uint y[4][12][10]; };
        layout(push_constant) uniform P { uint addend; };
        void main() {
            uvec3 i = gl_GlobalInvocationID, group = gl_WorkGroupID, count = gl_NumWorkGroups;
            y[i.z][i.y][i.x] = addend + 1000 * (count.x + count.y + count.z) + 100 * group.z + 10 * group.y + group.x;
        }";
    let choices = Choices { flags: vk::PipelineCreateFlags::DISPATCH_BASE, ..Choices::default() };
    let (kernel, y, mut expected) = (gpu.kernel_with(source, 1, &choices), gpu.words(&[0; 480]), vec![0; 480]);
    gpu.run(|commands| unsafe {
        gpu.bind(commands, kernel, &[y.whole()]);
        gpu.push(commands, kernel.layout, 0, 50_000);
        gpu.cmd_dispatch_base(commands, 2, 1, 3, 3, 2, 1);
        gpu.cmd_dispatch(commands, 1, 1, 1);
    });
    for (index, word) in (0..).zip(&mut expected) {
        *word = match (index % 10 / 2, index / 10 % 12 / 3, index / 120) {
            (0, 0, 0) => 53_000,
            (x @ 2..5, y @ 1..3, 3) => 56_300 + 10 * y + x,
            _ => 0,
        };
    }
    assert_eq!(y.read(), expected);
}

#[test]
fn a_base_moves_the_ids_but_not_the_count() {
    on_both(check_bases);
}

#[test]
fn eight_threads_record_and_submit_at_once() {
    on_both(|gpu| {
        let (kernel, numbers) = (gpu.kernel(SCALE, 2), (0..20_000).collect::<Vec<_>>());
        let x = gpu.words(&numbers);
        let work = |thread: u32| {
            let y = gpu.words(&vec![0; numbers.len()]);
            for round in 1..=20 {
                gpu.run(|commands| {
                    gpu.bind(commands, kernel, &[x.whole(), y.whole()]);
                    gpu.push(commands, kernel.layout, 0, thread);
                    unsafe { gpu.cmd_dispatch(commands, 5000, 1, 1) };
                });
                assert!(y.read().into_iter().eq(numbers.iter().map(|x| round * (2 * x + thread))));
            }
        };
        thread::scope(|scope| (0..8).for_each(|thread| _ = scope.spawn(move || work(thread))));
    });
}
