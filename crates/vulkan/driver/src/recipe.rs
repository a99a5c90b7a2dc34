//! What a pipeline is made from, and the kernel that comes of it.

use std::sync::{Arc, OnceLock};

use lanelift::{Allocator, Compiler, Interface, Kernel, Options, ScalarType, Shader, Specialization, Target};
use sha2::{Digest, Sha256};

use crate::device::Device;
use crate::error::{Result, contain};
use crate::offer::limits::MAX_PUSH_BYTES;
use crate::variants::Variant;
use crate::versions::Words;

/// The base of a dispatch follows the program's own push constants.
pub const BASE_GROUP_OFFSET: usize = MAX_PUSH_BYTES;

/// All that decides a kernel's code, beside the target.
#[derive(Clone)]
pub struct Recipe {
    pub spirv: Arc<Vec<u8>>,
    pub entry_point: String,
    /// The id and the bits of each specialisation constant.
    pub constants: Vec<(u32, u64)>,
    pub subgroup_size: u32,
    pub has_base: bool,
    pub variant: Variant,
}

/// The hash of a recipe and a target.
pub type Key = [u8; 32];

impl Recipe {
    pub fn key(&self, device: &Device) -> Key {
        let Recipe { spirv, entry_point, constants, subgroup_size, has_base, variant } = self;
        let choice = format!("{entry_point:?} {constants:?} {subgroup_size} {has_base} {variant:?}\n");
        Sha256::new().chain_update(device.physical.uuid).chain_update(choice).chain_update(&**spirv).finalize().into()
    }

    /// Leaves only the constants that `shader` has, each as wide as its type.
    pub fn fit_constants(&mut self, shader: &Shader) {
        self.constants.retain_mut(|(id, bits)| {
            let Some(constant) = shader.constants().iter().find(|constant| constant.id == *id) else { return false };
            *bits = match constant.ty {
                ScalarType::Bool => u64::from(*bits != 0),
                ty => *bits & u64::MAX >> (64 - ty.bits()),
            };
            true
        });
        self.constants.sort_unstable();
    }

    fn choices(&self, target: &Target, allocator: Option<Allocator>) -> Compiled<(Compiler, Specialization)> {
        let (mut options, mut choice) = (Options::default(), Specialization::default());
        (options.subgroup_size, options.allocator) = (Some(self.subgroup_size), allocator);
        choice.entry_point = Some(self.entry_point.clone());
        choice.constants.clone_from(&self.constants);
        self.variant.apply(&mut choice);
        choice.base_group_offset = self.has_base.then_some(BASE_GROUP_OFFSET as u16);
        Ok((Compiler::new(target.clone(), options)?, choice))
    }
}

pub type Compiled<T> = std::result::Result<T, lanelift::Error>;

/// A kernel that is compiled by the first thread to need it. Programs make many pipelines that they never run.
pub struct Deferred {
    pub recipe: Recipe,
    pub target: Target,
    pub interface: Interface,
    kernel: OnceLock<Result<Kernel>>,
}

impl Deferred {
    /// Finds the faults of the recipe, which has this `shader`.
    pub fn new(recipe: Recipe, target: Target, shader: &Shader) -> Compiled<Deferred> {
        let (compiler, choice) = recipe.choices(&target, None)?;
        Ok(Deferred { interface: compiler.check_kernel(shader, &choice)?, recipe, target, kernel: OnceLock::new() })
    }

    pub fn ready(recipe: Recipe, target: Target, kernel: Kernel) -> Deferred {
        Deferred { recipe, target, interface: kernel.interface().clone(), kernel: Ok(kernel).into() }
    }

    /// The kernel with these words of its push constants fixed.
    pub fn compile(&self, fixed: Words) -> Compiled<Kernel> {
        // A version takes over from general code that is much used, so that need only be ready soon.
        let is_provisional = fixed.is_empty() && self.interface.push.is_some();
        let (compiler, mut choice) = self.recipe.choices(&self.target, is_provisional.then_some(Allocator::Scan))?;
        choice.push_words = fixed;
        compiler.compile_kernel(&Shader::parse(&self.recipe.spirv)?, &choice)
    }

    /// The general kernel.
    pub fn kernel(&self) -> Result<&Kernel> {
        let compile = || contain(|| Ok(self.compile(Words::new())?));
        self.kernel.get_or_init(compile).as_ref().map_err(Clone::clone)
    }
}
