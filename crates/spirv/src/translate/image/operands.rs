//! Reads the operands of image instructions.

use lanelift_image::Dimension;
use lanelift_ir::types::{F32, I32};
use lanelift_ir::{Args, Value};
use spirv::{ImageOperands as Mask, Op};

use super::super::{Class, Translator};
use super::memory::Place;
use super::sample::{Detail, Request};
use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure, invalid, unsupported};
use crate::images::ImageType;

/// The optional operands, which a mask announces.
#[derive(Default)]
pub struct Optional {
    bias: Option<Id>,
    pub lod: Option<Id>,
    gradients: Option<[Id; 2]>,
    offset: Option<Id>,
    /// One offset for each of the four texels of a gather.
    pub offsets: Option<Id>,
    min_lod: Option<Id>,
    /// Whether a read may see what other workgroups write.
    pub is_coherent: bool,
    pub is_volatile: bool,
}

impl Optional {
    /// Reads them from operand number `start` on.
    pub fn read(inst: &Instruction<'_>, start: usize) -> Result<Optional> {
        let Some(&bits) = inst.operands.get(start) else { return Ok(Optional::default()) };
        let mask = Mask::from_bits(bits).ok_or_else(|| unsupported!("the image operands {bits:#x}"))?;
        let mut position = start;
        let mut next = |flags: Mask| {
            position += usize::from(mask.intersects(flags));
            mask.intersects(flags).then(|| inst.operand(position)).transpose()
        };
        let (bias, lod, gradients) = (next(Mask::BIAS)?, next(Mask::LOD)?, next(Mask::GRAD)?.zip(next(Mask::GRAD)?));
        let (offset, offsets) = (next(Mask::CONST_OFFSET)?.or(next(Mask::OFFSET)?), next(Mask::CONST_OFFSETS)?);
        ensure!(next(Mask::SAMPLE)?.is_none(), "only a multisampled image has samples");
        let min_lod = next(Mask::MIN_LOD)?;
        next(Mask::MAKE_TEXEL_AVAILABLE)?;
        next(Mask::MAKE_TEXEL_VISIBLE)?;
        Ok(Optional {
            bias,
            lod,
            gradients: gradients.map(Into::into),
            offset,
            offsets: offsets.or(next(Mask::OFFSETS)?),
            min_lod,
            is_coherent: mask.intersects(Mask::MAKE_TEXEL_VISIBLE | Mask::NON_PRIVATE_TEXEL),
            is_volatile: mask.contains(Mask::VOLATILE_TEXEL),
        })
    }
}

impl<'m> Translator<'_, 'm> {
    /// The first `count` components of `id`, with 32 bits each. An integer that does not fit stays out of range.
    pub(super) fn words(&mut self, id: Id, class: Class, count: usize) -> Result<Args> {
        let (all, b) = (self.numbers(id, class)?, self.b);
        ensure!(all.len() >= count, "%{id} should have {count} components, but has {}", all.len());
        let is_unsigned = matches!(self.components(id)?.0, crate::ScalarType::Uint(_));
        let resize = |&x: &Value| match b.ty(x).bits() {
            _ if class == Class::Float => b.fresize(F32, x),
            64 => b.ireduce(I32, b.smax(b.smin(x, i32::MAX), i32::MIN)),
            _ if is_unsigned => b.uresize(I32, x),
            _ => b.sresize(I32, x),
        };
        Ok(all[..count].iter().map(resize).collect())
    }

    pub(super) fn word(&mut self, id: Option<Id>, class: Class) -> Result<Option<Value>> {
        id.map(|id| Ok(self.words(id, class, 1)?[0])).transpose()
    }

    fn offsets(&mut self, ty: ImageType, optional: &Optional) -> Result<Args> {
        let Some(id) = optional.offset else { return Ok(Args::new()) };
        ensure!(ty.dimension != Dimension::Cube, "a cube map takes no offset");
        self.words(id, Class::Int, ty.axes())
    }

    /// The texel that the integer coordinates `id` name.
    pub(super) fn place(&mut self, id: Id, ty: ImageType, optional: &Optional) -> Result<Place> {
        let has_layer = ty.has_layers || ty.dimension == Dimension::Cube;
        let mut all = self.words(id, Class::Int, ty.axes() + usize::from(has_layer))?;
        for (coordinate, offset) in all.iter_mut().zip(self.offsets(ty, optional)?) {
            *coordinate = self.b.iadd(*coordinate, offset);
        }
        let layer = if has_layer { all.pop() } else { None };
        Ok([Some(all[0]), all.get(1).copied(), all.get(2).copied().or(layer)])
    }

    /// The operands of an instruction that samples, gathers, or asks for the level of detail.
    pub(super) fn request(&mut self, inst: &Instruction<'m>, ty: ImageType) -> Result<(Request, Optional)> {
        use Op::*;
        ensure!(ty.dimension != Dimension::Buffer, "a texel buffer cannot be sampled");
        let (b, op) = (self.b, inst.op);
        let is_projected = (ImageSampleProjImplicitLod..=ImageSampleProjDrefExplicitLod).contains(&op);
        let is_gather = matches!(op, ImageGather | ImageDrefGather);
        let has_reference = matches!(
            op,
            ImageSampleDrefImplicitLod
                | ImageSampleDrefExplicitLod
                | ImageSampleProjDrefImplicitLod
                | ImageSampleProjDrefExplicitLod
                | ImageDrefGather
        );
        ensure!(!is_gather || ty.axes() == 2, "only a 2-D image or a cube map can be gathered from");
        let optional = Optional::read(inst, 2 + usize::from(has_reference || is_gather))?;
        let axes = if ty.dimension == Dimension::Cube { 3 } else { ty.axes() };
        let has_last = is_projected || ty.has_layers && op != ImageQueryLod;
        let mut coordinates = self.words(inst.operand(1)?, Class::Float, axes + usize::from(has_last))?;
        let mut layer = if has_last { coordinates.pop() } else { None };
        let mut reference = self.word(has_reference.then(|| inst.operand(2)).transpose()?, Class::Float)?;
        if let (true, Some(divisor)) = (is_projected, layer) {
            ensure!(!ty.has_layers && ty.dimension != Dimension::Cube, "this image takes no projection");
            coordinates.iter_mut().chain(&mut reference).for_each(|value| *value = b.fdiv(*value, divisor));
            layer = None;
        }
        let detail = match (self.word(optional.lod, Class::Float)?, optional.gradients) {
            (Some(_), _) if is_gather => return Err(unsupported!("a gather with a level of detail")),
            (Some(level), _) => Detail::Level(level),
            (_, Some([x, y])) => {
                Detail::Gradients([self.words(x, Class::Float, axes)?, self.words(y, Class::Float, axes)?])
            }
            _ if is_gather => Detail::Level(b.operand(F32, 0.0)),
            _ if matches!(
                op,
                ImageSampleExplicitLod
                    | ImageSampleDrefExplicitLod
                    | ImageSampleProjExplicitLod
                    | ImageSampleProjDrefExplicitLod
            ) =>
            {
                return Err(invalid!("the instruction needs the operand Lod or Grad"));
            }
            _ => Detail::Gradients(self.differences(&coordinates, false)?),
        };
        let (bias, min_lod) = (self.word(optional.bias, Class::Float)?, self.word(optional.min_lod, Class::Float)?);
        let offsets = self.offsets(ty, &optional)?;
        Ok((Request { coordinates, layer, offsets, reference, detail, bias, min_lod }, optional))
    }
}
