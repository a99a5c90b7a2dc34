//! What a function takes and returns.

use alloc::vec::Vec;

use crate::Type;

/// How an integer narrower than a register is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    /// The upper bits are unspecified.
    None,
    /// The upper bits are zero.
    Zero,
    /// The upper bits copy the sign.
    Sign,
}

/// One parameter or result.
///
/// The legalizer replaces a type that the target lacks with one or more parts, lowest bits first. Each part
/// remembers the whole, which is what a calling convention goes by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AbiParam {
    /// The type of the value.
    pub ty: Type,
    /// How a narrow integer is passed.
    pub extension: Extension,
    /// The type that the program declared.
    pub whole: Type,
    /// Which part of `whole` this is; 0 begins a new parameter.
    pub part: u16,
}

impl AbiParam {
    /// A whole parameter with no extension.
    pub const fn new(ty: Type) -> AbiParam {
        AbiParam { ty, extension: Extension::None, whole: ty, part: 0 }
    }
}

/// Parameters and results. Every function follows its target's C convention.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// The parameters.
    pub params: Vec<AbiParam>,
    /// The results.
    pub returns: Vec<AbiParam>,
}

impl Signature {
    /// A signature of whole parameters with no extension.
    pub fn new(params: &[Type], returns: &[Type]) -> Signature {
        let list = |types: &[Type]| types.iter().copied().map(AbiParam::new).collect();
        Signature { params: list(params), returns: list(returns) }
    }
}
