#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| lanelift_fuzzing::insist(lanelift_fuzzing::kernels, bytes));
