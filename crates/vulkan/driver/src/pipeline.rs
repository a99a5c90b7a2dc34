//! Compute pipelines.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use ash::vk;
use lanelift::{
    Compiler, Dispatch, Executable, Interface, Kernel, Options, ScalarType, Shader, Specialization, Target,
};
use sha2::{Digest, Sha256};

use crate::cache::Cache;
use crate::descriptors::{Kind, PipelineLayout};
use crate::device::Device;
use crate::dump::Report;
use crate::error::{Error, Result};
use crate::lock;
use crate::offer::limits::MAX_PUSH_BYTES;
use crate::variants::Variant;
use crate::versions::{Versions, Words};

/// The base of a dispatch follows the program's own push constants.
pub const BASE_GROUP_OFFSET: usize = MAX_PUSH_BYTES;

pub struct ShaderModule {
    pub spirv: Arc<Vec<u8>>,
}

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
    fn fit_constants(&mut self, shader: &Shader) {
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

    fn compile(&self, target: &Target, shader: &Shader, fixed: Words) -> std::result::Result<Kernel, lanelift::Error> {
        let (mut options, mut choice) = (Options::default(), Specialization::default());
        options.subgroup_size = Some(self.subgroup_size);
        choice.entry_point = Some(self.entry_point.clone());
        choice.constants.clone_from(&self.constants);
        self.variant.apply(&mut choice);
        choice.push_words = fixed;
        choice.base_group_offset = self.has_base.then_some(BASE_GROUP_OFFSET as u16);
        Compiler::new(target.clone(), options)?.compile_kernel(shader, &choice)
    }

    /// The kernel from the cache, or else a new one if `may_compile`.
    fn kernel(
        &mut self,
        device: &Device,
        cache: Option<&Cache>,
        may_compile: bool,
    ) -> Result<(Kernel, Option<Arc<Report>>)> {
        let start = Instant::now();
        let shader = Shader::parse(&self.spirv);
        shader.iter().for_each(|shader| self.fit_constants(shader));
        // The shader is saved first, in case compiling it never ends.
        let report = device.dump.as_ref().map(|dump| dump.begin(device, self));
        let cache = cache.map(|cache| (cache, self.key(device)));
        let cached = cache.and_then(|(cache, key)| cache.get(&key, &device.physical.settings.target));
        let was_cached = cached.is_some();
        let kernel = match cached {
            Some(kernel) => Ok(kernel),
            None if may_compile => {
                shader.and_then(|shader| self.compile(&device.physical.settings.target, &shader, Words::new()))
            }
            None => return Err(vk::Result::PIPELINE_COMPILE_REQUIRED.into()),
        };
        if let Some(report) = &report {
            report.compiled(&kernel, (!was_cached).then(|| start.elapsed()));
        }
        let kernel = kernel?;
        if let Some((cache, key)) = cache
            && !was_cached
        {
            cache.insert(key, &kernel);
        }
        Ok((kernel, report))
    }
}

enum Code {
    Native(Executable),
    Simulated(Kernel),
}

impl Code {
    fn load(kernel: Kernel, target: &Target) -> Result<Code> {
        Ok(if target.is_simulated() { Code::Simulated(kernel) } else { Code::Native(kernel.load()?) })
    }

    fn run(&self, dispatch: &Dispatch) -> Result<u64> {
        Ok(match self {
            Code::Native(executable) => executable.dispatch(dispatch).map(|()| 0),
            Code::Simulated(kernel) => kernel.simulate(dispatch),
        }?)
    }
}

pub struct Pipeline {
    /// It takes any push constants.
    code: Code,
    versions: Mutex<Versions<Code>>,
    recipe: Recipe,
    target: Target,
    report: Option<Arc<Report>>,
}

impl Pipeline {
    pub fn new(
        device: &Device,
        mut recipe: Recipe,
        layout: &PipelineLayout,
        cache: Option<&Cache>,
        may_compile: bool,
    ) -> Result<Pipeline> {
        let (kernel, report) = recipe.kernel(device, cache, may_compile).map_err(|mut error| {
            let name = recipe.entry_point.escape_debug();
            error.message =
                error.message.map(|why| format!("cannot make a pipeline of the entry point `{name}`: {why}"));
            error
        })?;
        check_layout(kernel.interface(), layout)?;
        let push_bytes = kernel.interface().push.as_ref().map_or(0, |block| block.size);
        let invocations = kernel.interface().workgroup_size.iter().product();
        let (code_bytes, target) = (kernel.module().code()?.len(), device.physical.settings.target.clone());
        let versions = Mutex::new(Versions::new(push_bytes, code_bytes, invocations, target.is_simulated()));
        Ok(Pipeline { code: Code::load(kernel, &target)?, versions, recipe, target, report })
    }

    /// If this fails, as for want of memory, the general code still serves.
    fn version(&self, fixed: &Words) -> Option<(Code, usize)> {
        let start = Instant::now();
        let kernel = self.recipe.compile(&self.target, &Shader::parse(&self.recipe.spirv).ok()?, fixed.clone()).ok()?;
        self.report.iter().for_each(|report| report.made_version(fixed, start.elapsed()));
        let bytes = kernel.module().code().ok()?.len();
        Some((Code::load(kernel, &self.target).ok()?, bytes))
    }

    pub fn has_base(&self) -> bool {
        self.recipe.has_base
    }

    pub fn interface(&self) -> &Interface {
        match &self.code {
            Code::Native(executable) => executable.interface(),
            Code::Simulated(kernel) => kernel.interface(),
        }
    }

    /// Gives the packets that the simulator counted, or else zero.
    pub fn dispatch(&self, dispatch: &Dispatch) -> Result<u64> {
        let mut versions = lock(&self.versions);
        let code = versions.choose(dispatch, |fixed| self.version(fixed)).unwrap_or(&self.code);
        let Some(report) = &self.report else { return code.run(dispatch) };
        let start = Instant::now();
        let packets = code.run(dispatch)?;
        report.dispatched(self.interface(), dispatch, start.elapsed(), packets);
        Ok(packets)
    }
}

fn check_layout(interface: &Interface, layout: &PipelineLayout) -> Result {
    for lanelift::Binding { set, binding, .. } in &interface.bindings {
        if !layout.sets.get(*set as usize).is_some_and(|layout| layout.has(Kind::Buffer, *binding)) {
            return Err(Error::refusal(format!(
                "the shader uses buffer {set}:{binding}, which the pipeline's layout lacks"
            )));
        }
    }
    let fields = interface.push.iter().flat_map(|push| &push.fields);
    match fields.into_iter().find(|field| field.offset as usize >= MAX_PUSH_BYTES) {
        Some(field) => {
            Err(Error::refusal(format!("the push constant `{}` lies past {MAX_PUSH_BYTES} bytes", field.name)))
        }
        None => Ok(()),
    }
}
