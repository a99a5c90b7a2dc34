mod language;
mod large;
mod maths;
mod opcodes;
mod runner;
mod shaders;
mod suite;
mod support;
