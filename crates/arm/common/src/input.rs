//! Operands as the selection rules pass them.

use lanelift_isel::{Reg, StackArea};

use crate::{Address, Arg};

/// What a rule gives to an instruction. Each variant holds one word, so a call passes it in two registers. An [`Arg`]
/// would take a stack slot and several stores at each of a thousand places.
#[derive(Clone, Copy, Debug)]
pub enum Input {
    /// A size, a constant or an offset.
    Number(i32),
    /// A base address in the frame.
    Frame(StackArea),
    /// A register.
    Reg(Reg),
    /// A vector register from its second word on.
    Word1(Reg),
    /// From its third.
    Word2(Reg),
    /// Its fourth.
    Word3(Reg),
}

impl Input {
    /// The part of `reg` that starts at `word`.
    pub fn part(reg: Reg, word: u8) -> Input {
        match word {
            0 => Input::Reg(reg),
            1 => Input::Word1(reg),
            2 => Input::Word2(reg),
            3 => Input::Word3(reg),
            _ => unreachable!("a vector register has four words"),
        }
    }

    /// The register or the part of the frame that `address` starts from.
    pub fn base_of(address: Address) -> Input {
        match address.base {
            Arg::Number(number) => Input::Number(number),
            Arg::Frame(area) => Input::Frame(area),
            Arg::Reg(operand) => Input::Reg(operand.reg),
        }
    }
}

impl From<Input> for Arg {
    fn from(input: Input) -> Arg {
        match input {
            Input::Number(number) => Arg::Number(number),
            Input::Frame(area) => Arg::Frame(area),
            Input::Reg(reg) => Arg::part(reg, 0),
            Input::Word1(reg) => Arg::part(reg, 1),
            Input::Word2(reg) => Arg::part(reg, 2),
            Input::Word3(reg) => Arg::part(reg, 3),
        }
    }
}
