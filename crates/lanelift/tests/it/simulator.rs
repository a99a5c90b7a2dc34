//! Hexagon kernels in the simulator.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;

use lanelift::{Buffer, Compiler, Dispatch, ErrorKind, Kernel, Options, Target};

use crate::support::*;

fn compile(target: &str, options: Options) -> Kernel {
    Compiler::new(target.parse().unwrap(), options).unwrap().compile_built_kernel(scale(3)).unwrap()
}

#[test]
fn more_work_takes_more_packets() {
    let kernel = compile("hexagonv68", Options::default());
    let packets = [0, 37, 5000].map(|count| {
        let mut packets = 0;
        let output = run_scale(count, |dispatch| kernel.simulate(&dispatch).map(|counted| packets = counted));
        assert_eq!(output, scaled(3, count));
        packets
    });
    assert!(0 < packets[0] && packets[1] < packets[2], "{packets:?}");
}

#[test]
fn buffers_may_overlap() {
    let mut words = [1_u32, 2, 3, 4, 5, 6];
    let cells = Cell::from_mut(&mut words[..]).as_slice_of_cells();
    let buffers = [Buffer::cells(&cells[1..]), Buffer::cells(&cells[4..])];
    let mut dispatch = Dispatch::of(&buffers, [1, 1, 1]);
    dispatch.push_constants = &[0; 4];
    compile("hexagonv73", Options::default()).simulate(&dispatch).unwrap();
    assert_eq!(words, [1, 2, 3, 4, 6, 9]);
}

#[test]
fn what_cannot_be_simulated_is_refused() {
    let mut options = Options::default();
    options.cancellable = true;
    let (kernel, mut output, cancel) = (compile("hexagonv73", options), [0_u32; 8], AtomicU32::new(1));
    let buffers = [Buffer::read(&[1_u32; 8]), Buffer::write(&mut output)];
    let mut dispatch = Dispatch::of(&buffers, [1, 1, 1]);
    assert!(kernel.simulate(&dispatch).unwrap_err().to_string().contains("push constants"));
    (dispatch.push_constants, dispatch.cancel) = (&[0; 4], Some(&cancel));
    assert_eq!(kernel.simulate(&dispatch).unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(!"aarch64".parse::<Target>().unwrap().is_simulated());
    assert!(
        compile("aarch64", Options::default()).simulate(&dispatch).unwrap_err().to_string().contains("no simulator")
    );
    assert_eq!(output, [0; 8]);
}
