//! Tries the optimiser's rewrites on every input that fits a few bits.

mod division;
mod idioms;
mod rules;
mod support;
