//! Turns WGSL into SPIR-V, through `naga`.

use std::path::Path;

use lanelift::ScalarType;
use naga::back::{PipelineConstants, pipeline_constants, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Expression, Literal, ScalarKind};

use crate::failure::{Failure, Result};
use crate::source::Constant;

/// Valid WGSL.
pub struct Module<'a> {
    path: &'a Path,
    text: &'a str,
    module: naga::Module,
    info: ModuleInfo,
}

impl<'a> Module<'a> {
    pub fn parse(path: &'a Path, bytes: &'a [u8]) -> Result<Module<'a>> {
        let text =
            str::from_utf8(bytes).map_err(|error| Failure::in_file(path, format!("WGSL must be UTF-8: {error}")))?;
        let (text, name) = (text.trim_start_matches('\u{feff}'), path.display().to_string());
        let refused = |report: String| Failure::Refused(report.trim_start_matches("error: ").trim_end().into());
        let module =
            naga::front::wgsl::parse_str(text).map_err(|error| refused(error.emit_to_string_with_path(text, &name)))?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
        let info = info.map_err(|error| refused(error.emit_to_string_with_path(text, &name)))?;
        Ok(Module { path, text, module, info })
    }

    /// The `override` declarations, which are WGSL's specialisation constants.
    pub fn overrides(&self) -> Vec<Constant> {
        let describe = |(_, own): (_, &naga::Override)| {
            let scalar = self.module.types[own.ty].inner.scalar()?;
            let ty = match scalar.kind {
                ScalarKind::Bool => ScalarType::Bool,
                ScalarKind::Sint => ScalarType::Int(scalar.width * 8),
                ScalarKind::Uint => ScalarType::Uint(scalar.width * 8),
                _ => ScalarType::Float(scalar.width * 8),
            };
            let default = own.init.and_then(|init| match self.module.global_expressions[init] {
                Expression::Literal(Literal::Bool(value)) => Some(value.into()),
                Expression::Literal(Literal::I32(value)) => Some((value as u32).into()),
                Expression::Literal(Literal::U32(value)) => Some(value.into()),
                Expression::Literal(Literal::F16(value)) => Some(value.to_bits().into()),
                Expression::Literal(Literal::F32(value)) => Some(value.to_bits().into()),
                _ => None,
            });
            Some(Constant { id: own.id.map(u32::from), name: own.name.clone()?, ty, default })
        };
        self.module.overrides.iter().filter_map(describe).collect()
    }

    /// SPIR-V for every entry point, with the overrides settled.
    pub fn to_spirv(&self, chosen: &[(&Constant, u64)]) -> Result<Vec<u8>> {
        let entry = |&(constant, bits): &(&Constant, u64)| {
            let number = constant.ty.format_value(bits).parse().unwrap_or(if constant.ty == ScalarType::Bool {
                bits as f64
            } else {
                f64::NAN
            });
            (constant.id.map_or(constant.name.clone(), |id| id.to_string()), number)
        };
        let values: PipelineConstants = chosen.iter().map(entry).collect();
        let (module, info) = pipeline_constants::process_overrides(&self.module, &self.info, None, &values)
            .map_err(|error| Failure::in_file(self.path, format!("{error}\n  help: set overrides with `--spec`")))?;
        let options = spv::Options {
            lang_version: (1, 3),
            flags: spv::WriterFlags::DEBUG,
            debug_info: Some(spv::DebugInfo {
                source_code: self.text,
                file_name: "",
                language: spv::SourceLanguage::WGSL,
            }),
            // Lanelift checks bounds itself, and does not assume that loops end.
            force_loop_bounding: false,
            zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
            ..spv::Options::default()
        };
        let words =
            spv::write_vec(&module, &info, &options, None).map_err(|error| Failure::in_file(self.path, error))?;
        Ok(words.iter().flat_map(|word| word.to_le_bytes()).collect())
    }
}
