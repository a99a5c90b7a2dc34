//! Compute pipelines.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use ash::vk;
use lanelift::{Dispatch, Executable, Interface, Kernel, Shader, Target};

use crate::cache::Cache;
use crate::descriptors::{Kind, PipelineLayout};
use crate::device::Device;
use crate::dump::Report;
use crate::error::{Error, Result};
use crate::lock;
use crate::offer::limits::MAX_PUSH_BYTES;
use crate::recipe::{Compiled, Deferred, Recipe};
use crate::versions::{Versions, Words};

pub struct ShaderModule {
    pub spirv: Arc<Vec<u8>>,
}

enum Code {
    Native(Executable),
    Simulated(Kernel),
}

impl Code {
    fn load(kernel: &Kernel, target: &Target) -> Result<Code> {
        Ok(if target.is_simulated() { Code::Simulated(kernel.clone()) } else { Code::Native(kernel.load()?) })
    }

    fn run(&self, dispatch: &Dispatch) -> Result<u64> {
        Ok(match self {
            Code::Native(executable) => executable.dispatch(dispatch).map(|()| 0),
            Code::Simulated(kernel) => kernel.simulate(dispatch),
        }?)
    }
}

/// What a pipeline has once it has been dispatched.
struct Loaded {
    /// It takes any push constants.
    general: Code,
    versions: Versions<Code>,
}

pub struct Pipeline {
    source: Arc<Deferred>,
    loaded: Mutex<Option<Loaded>>,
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
        let shader = Shader::parse(&recipe.spirv);
        shader.iter().for_each(|shader| recipe.fit_constants(shader));
        // The shader is saved first, in case compiling it never ends.
        let report = device.dump.as_ref().map(|dump| dump.begin(device, &recipe));
        let (name, target) = (recipe.entry_point.clone(), device.physical.settings.target.clone());
        let cache = cache.map(|cache| (cache, recipe.key(device)));
        let source = match cache.and_then(|(cache, key)| cache.get(&key, recipe.clone(), &target)) {
            Some(source) => {
                report.iter().for_each(|report| report.came_from_cache());
                source
            }
            None if may_compile => {
                let source = defer(recipe, target, shader, report.as_deref()).map_err(|error| {
                    let Error { code, message } = error.into();
                    let name = name.escape_debug();
                    let explain = |why| format!("cannot make a pipeline of the entry point `{name}`: {why}");
                    Error { code, message: message.map(explain) }
                })?;
                let source = Arc::new(source);
                cache.iter().for_each(|(cache, key)| cache.insert(*key, source.clone()));
                device.compilers.start(&source);
                source
            }
            None => return Err(vk::Result::PIPELINE_COMPILE_REQUIRED.into()),
        };
        check_layout(&source.interface, layout)?;
        Ok(Pipeline { source, loaded: Mutex::default(), report })
    }

    fn load(&self) -> Result<Loaded> {
        let (kernel, Deferred { target, interface, .. }) = (self.source.kernel()?, &*self.source);
        let push_bytes = interface.push.as_ref().map_or(0, |block| block.size);
        let (code_bytes, invocations) = (kernel.module().code()?.len(), interface.workgroup_size.iter().product());
        let versions = Versions::new(push_bytes, code_bytes, invocations, target.is_simulated());
        Ok(Loaded { general: Code::load(kernel, target)?, versions })
    }

    /// If this fails, as for want of memory, the general code still serves.
    fn version(&self, fixed: &Words) -> Option<(Code, usize)> {
        let (start, target) = (Instant::now(), &self.source.target);
        let kernel = self.source.compile(fixed.clone()).ok()?;
        self.report.iter().for_each(|report| report.made_version(&kernel, fixed, start.elapsed()));
        Some((Code::load(&kernel, target).ok()?, kernel.module().code().ok()?.len()))
    }

    pub fn has_base(&self) -> bool {
        self.source.recipe.has_base
    }

    pub fn interface(&self) -> &Interface {
        &self.source.interface
    }

    /// Gives the packets that the simulator counted, or else zero.
    pub fn dispatch(&self, dispatch: &Dispatch) -> Result<u64> {
        let loaded = &mut *lock(&self.loaded);
        let Loaded { general, versions } = match loaded {
            Some(loaded) => loaded,
            none => none.insert(self.load()?),
        };
        let code = versions.choose(dispatch, |fixed| self.version(fixed)).unwrap_or(general);
        let Some(report) = &self.report else { return code.run(dispatch) };
        let start = Instant::now();
        let packets = code.run(dispatch)?;
        report.dispatched(self.interface(), dispatch, start.elapsed(), packets);
        Ok(packets)
    }
}

/// Finds a shader's faults now. For a report it compiles now too.
fn defer(recipe: Recipe, target: Target, shader: Compiled<Shader>, report: Option<&Report>) -> Compiled<Deferred> {
    let deferred = shader.and_then(|shader| Deferred::new(recipe, target, &shader));
    let Some(report) = report else { return deferred };
    let start = Instant::now();
    let kernel = deferred.as_ref().map_err(Clone::clone).and_then(|deferred| deferred.compile(Words::new()));
    report.compiled(&kernel, start.elapsed());
    let Deferred { recipe, target, .. } = deferred?;
    Ok(Deferred::ready(recipe, target, kernel?))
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
