//! Lanelift's intermediate representation.
#![no_std]
