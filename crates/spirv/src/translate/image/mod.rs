//! Image instructions, as ordinary arithmetic and accesses to a buffer region.
//!
//! Formats and sampler states are known here. Sizes and pitches are read from records in the push constants, so the
//! planner sees `y * pitch + x` as it would in any kernel.

mod cube;
mod derivative;
mod handle;
mod memory;
mod operands;
mod sample;
mod texel;
mod wrap;

use alloc::vec::Vec;

use lanelift_image::{Dimension, Numeric};
use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Args, Builder, Flags, IntCC, RegionData, Type, Value};
use spirv::{Op, StorageClass};

use super::access::{Home, Pointer};
use super::{Class, Item, Translator};
use crate::binary::{Id, Instruction};
use crate::error::{Error, ErrorKind, Result, ensure, invalid};
use crate::images::{HandleType, ImageType};
use crate::types::Kind;
pub use handle::Images;
use handle::{Case, both};
use memory::{Image, Pieces};
use operands::Optional;
use sample::{Request, Sampling};

/// `x` with type `to`. Only bindings that are seen through several types can mix floats with integers.
fn convert(b: &Builder, x: Value, to: Type, is_signed: bool) -> Value {
    match (b.ty(x).is_float(), to.is_float()) {
        (true, true) => b.fresize(to, x),
        _ if is_signed => b.cast(to, b.sresize(to.as_int(), b.int_bits(x))),
        _ => b.cast(to, b.uresize(to.as_int(), b.int_bits(x))),
    }
}

fn is_signed(image: &Image) -> bool {
    image.view.format.numeric() == Numeric::Sint
}

/// What an instruction gives: so many scalars of one type.
#[derive(Clone, Copy)]
struct Outcome {
    ty: Type,
    count: usize,
}

impl Outcome {
    const NOTHING: Outcome = Outcome { ty: I32, count: 0 };

    fn of(self, b: &Builder, image: &Image, values: &[Value]) -> Args {
        values.iter().take(self.count).map(|&x| convert(b, x, self.ty, is_signed(image))).collect()
    }
}

impl<'m> Translator<'_, 'm> {
    /// Translates an instruction on images or a derivative, and says whether it was one.
    pub(super) fn image_instruction(&mut self, inst: &Instruction<'m>) -> Result<bool> {
        use Op::*;
        let is_derivative = (DPdx..=FwidthCoarse).contains(&inst.op);
        if !is_derivative && inst.op != ImageTexelPointer && !(SampledImage..=ImageQueryLevels).contains(&inst.op) {
            return Ok(false);
        }
        self.b.set_flags(Flags::RELAXED | Flags::NOTRAP);
        let scalars = match inst.op {
            _ if is_derivative => self.derivative(inst)?,
            ImageTexelPointer => return self.texel_pointer(inst).map(|()| true),
            ImageWrite => return self.write_texel(inst).map(|()| true),
            SampledImage => {
                Args::from_slice(&[self.handle(inst.operand(0)?)?.0[0], self.handle(inst.operand(1)?)?.0[1]])
            }
            Image => self.handle(inst.operand(0)?)?.0,
            ImageFetch | ImageRead => self.read_texel(inst)?,
            ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels => self.query_size(inst)?,
            ImageQueryFormat | ImageQueryOrder => return Ok(false),
            _ => self.sample(inst)?,
        };
        self.define(inst, scalars).map(|()| true)
    }

    fn outcome(&self, inst: &Instruction<'m>, most: usize) -> Result<Outcome> {
        let ty = &self.globals.types[self.result_type(inst)?];
        match (&ty.kind, ty.element) {
            (Kind::Scalar(_) | Kind::Vector { .. }, Some(element))
                if Class::of(element) != Class::Bool && element.bits() > 8 =>
            {
                ensure!(ty.scalars as usize <= most, "the result should have at most {most} components");
                Ok(Outcome { ty: element.ir(), count: ty.scalars as usize })
            }
            _ => Err(invalid!("the result should be a scalar or a vector of numbers with 16 bits or more")),
        }
    }

    /// The type of the image `id`, and what it may be.
    fn image(&mut self, id: Id) -> Result<(ImageType, Vec<Case<Image<'m>>>)> {
        let (words, ty) = self.handle(id)?;
        let ty = ty.image.ok_or_else(|| invalid!("%{id} is not an image"))?;
        let mut cases = self.image_cases(words[0], ty)?;
        for case in cases.iter_mut().filter(|case| case.it.view.format.numeric() == Numeric::Srgb) {
            if self.images.srgb.is_none() {
                self.images.srgb = Some(self.add_region(RegionData::Table { data: texel::srgb_table() }));
            }
            case.it.srgb = self.images.srgb;
        }
        Ok((ty, cases))
    }

    /// Builds each case under its test. If none holds, the outcome is zeros.
    fn branch_on<T>(
        &mut self,
        cases: Vec<(Option<Value>, T)>,
        outcome: Outcome,
        build: impl Fn(T) -> Args,
    ) -> Result<Args> {
        let (b, mut after) = (self.b, None);
        for (test, it) in cases {
            let (before, next) = (b.read(|func| func.inst_count()), test.map(|_| b.new_block(&[])));
            if let Some((test, next)) = test.zip(next) {
                let this = b.new_block(&[]);
                b.brif(test, this, next);
                b.switch_to(this);
            }
            let results = build(it);
            self.spend(b.read(|func| func.inst_count()) - before)?;
            // A case without a test is the only one.
            let Some(next) = next else { return Ok(results) };
            b.jump(*after.get_or_insert_with(|| b.new_block(&alloc::vec![outcome.ty; outcome.count])), &results);
            b.switch_to(next);
        }
        let zeros = Args::from_elem(b.bits(outcome.ty, 0), outcome.count);
        let Some(after) = after else { return Ok(zeros) };
        b.jump(after, &zeros);
        b.switch_to(after);
        Ok(b.params(after))
    }

    /// The images of `cases` with their tests, as an access with these operands sees them.
    fn accessed(&mut self, cases: Vec<Case<Image<'m>>>, optional: &Optional) -> Vec<(Option<Value>, Image<'m>)> {
        let access = |Case { test, it, .. }: Case<Image<'m>>| {
            self.sharing[it.region].is_coherent |= optional.is_coherent;
            (test, Image { is_volatile: it.is_volatile || optional.is_volatile, ..it })
        };
        cases.into_iter().map(access).collect()
    }

    /// A level's number, unless it is the first.
    fn level_operand(&mut self, id: Option<Id>) -> Result<Option<Value>> {
        Ok(self.word(id, Class::Int)?.filter(|&level| self.b.constant(level) != Some(0)))
    }

    fn read_texel(&mut self, inst: &Instruction<'m>) -> Result<Args> {
        let (b, (ty, cases), optional) = (self.b, self.image(inst.operand(0)?)?, Optional::read(inst, 2)?);
        let (place, number) = (self.place(inst.operand(1)?, ty, &optional)?, self.level_operand(optional.lod)?);
        let (outcome, cases) = (self.outcome(inst, 4)?, self.accessed(cases, &optional));
        self.branch_on(cases, outcome, |image| {
            let (format, (is_inside, offset)) = (image.view.format, image.locate(b, place, number));
            let pieces = Pieces::for_rows(format);
            let bits = b.if_else(is_inside, || image.load(b, pieces, offset), || pieces.constant(b, 0));
            let channels = texel::normalize(b, format, &texel::decode(b, &image, &bits));
            outcome.of(b, &image, &texel::swizzle(b, image.view, &channels))
        })
    }

    fn write_texel(&mut self, inst: &Instruction<'m>) -> Result<()> {
        let ([image, coordinates, color], b) = (inst.leading()?, self.b);
        let ((ty, mut cases), optional) = (self.image(image)?, Optional::read(inst, 3)?);
        let (place, number) = (self.place(coordinates, ty, &optional)?, self.level_operand(optional.lod)?);
        let (element, mut color) = self.components(color)?;
        ensure!(Class::of(element) != Class::Bool, "a texel is made of numbers");
        color.resize(4, b.bits(element.ir(), 0));
        let is_read_only = |case: &Case<Image>| !case.it.binding.is_written;
        ensure!(ty.is_storage && (cases.is_empty() || !cases.iter().all(is_read_only)), "%{image} cannot be written");
        cases.retain(|case| !is_read_only(case));
        let cases = self.accessed(cases, &optional);
        let write = |image: Image| {
            let (format, (is_inside, offset)) = (image.view.format, image.locate(b, place, number));
            let color: Args =
                color.iter().map(|&x| convert(b, x, texel::channel_type(format), is_signed(&image))).collect();
            let bits = texel::encode(b, format, Pieces::for_rows(format), &color);
            b.if_then(is_inside, || image.store(b, &bits, offset));
            Args::new()
        };
        self.branch_on(cases, Outcome::NOTHING, write).map(drop)
    }

    /// A pointer for atomics. If there is no such texel, its offset is out of range.
    fn texel_pointer(&mut self, inst: &Instruction<'m>) -> Result<()> {
        let ([id, coordinates], b, pointer_type) = (inst.leading()?, self.b, self.result_type(inst)?);
        let (variable, (class, texel)) = (self.pointer(id)?, self.globals.pointee(pointer_type)?);
        let is_scalar = matches!(self.globals.types[texel].kind, Kind::Scalar(_));
        ensure!(class == StorageClass::Image && is_scalar, "the result should point to a scalar in the class Image");
        let ty = HandleType::of(self.globals, variable.view.ty)?
            .image
            .ok_or_else(|| invalid!("%{id} does not point to an image"))?;
        let (word, place) = (self.load(variable)?[0], self.place(coordinates, ty, &Optional::default())?);
        let cases = self.image_cases(word, ty)?;
        let image =
            cases.first().map(|case| case.it).filter(|first| cases.iter().all(|case| case.it.region == first.region));
        let image = image.ok_or_else(|| invalid!("%{id} does not point into one image variable"))?;
        let (bytes, mut offset) = (self.globals.types[texel].align as usize, None);
        for case in cases.iter().filter(|case| [case.it.view.format.bytes(), case.it.view.format.align()] == [bytes; 2])
        {
            let (is_inside, own) = case.it.locate(b, place, None);
            let is_inside = case.test.map_or(is_inside, |test| b.band(test, is_inside));
            offset = Some(b.select(is_inside, own, offset.unwrap_or_else(|| b.bits(I32, u32::MAX.into()))));
        }
        if offset.is_none() && !image.binding.is_aliased {
            let (set, binding, format) = (image.binding.set, image.binding.binding, image.view.format);
            let message = format_args!(
                "image {set}:{binding} cannot be {format}, since the shader uses {}-bit atomics on it",
                8 * bytes
            );
            return Err(Error::new(ErrorKind::Options, message));
        }
        let home = if image.is_array { Home::Element(image.region, image.element) } else { Home::Region(image.region) };
        let (fixed, is_writable) = (if offset.is_some() { 0 } else { !7 }, image.binding.is_written);
        let whole = Pointer::to_whole(home, texel.into());
        self.items[inst.index] =
            Item::Pointer(Pointer { ty: pointer_type, varying: offset, fixed, is_writable, ..whole });
        Ok(())
    }

    fn query_size(&mut self, inst: &Instruction<'m>) -> Result<Args> {
        let (b, (ty, cases)) = (self.b, self.image(inst.operand(0)?)?);
        let number = self.level_operand((inst.op == Op::ImageQuerySizeLod).then(|| inst.operand(1)).transpose()?)?;
        let count = if inst.op == Op::ImageQueryLevels { 1 } else { ty.axes() + usize::from(ty.has_layers) };
        let (outcome, cases) = (self.outcome(inst, count)?, self.accessed(cases, &Optional::default()));
        self.result_element(inst, Class::Int)?;
        self.branch_on(cases, outcome, |image| {
            if inst.op == Op::ImageQueryLevels {
                return outcome.of(b, &image, &[image.level_count(b)]);
            }
            let size = image.level(b, number).size;
            let mut sizes = Args::from_slice(&size[..ty.axes()]);
            sizes.push(if ty.dimension == Dimension::Cube { b.udiv(size[2], 6) } else { size[2] });
            if let Some(number) = number {
                let exists = b.icmp(IntCC::Ult, number, image.level_count(b));
                sizes.iter_mut().for_each(|size| *size = b.select(exists, *size, 0));
            }
            outcome.of(b, &image, &sizes)
        })
    }

    fn sample(&mut self, inst: &Instruction<'m>) -> Result<Args> {
        let (b, id) = (self.b, inst.operand(0)?);
        let ((words, handle), (ty, images)) = (self.handle(id)?, self.image(id)?);
        ensure!(handle.has_sampler, "%{id} is not a sampled image");
        let (samplers, (request, optional)) = (self.sampler_cases(words[1])?, self.request(inst, ty)?);
        let outcome = self.outcome(inst, if inst.op == Op::ImageQueryLod { 2 } else { 4 })?;
        let component = if inst.op == Op::ImageGather { self.globals.integer(inst.operand(2)?)? as usize } else { 0 };
        ensure!(component < 4, "a texel has no component {component}");
        let offsets = optional.offsets.map(|id| self.data(id)).transpose()?.map(|data| data.scalars);
        let are_pairs =
            offsets.as_ref().is_none_or(|all| all.len() == 8 && all.iter().all(|&x| b.ty(x).is_int() && b.ty(x) != I8));
        ensure!(
            are_pairs && (offsets.is_none() || ty.dimension == Dimension::D2),
            "a gather from a 2-D image takes four pairs of offsets"
        );
        self.spend(images.len() * samplers.len())?;
        let mut cases = Vec::new();
        for image in &images {
            let agreeing = samplers.iter().filter(|sampler| image.agrees_with(sampler));
            cases.extend(agreeing.map(|sampler| (both(b, image.test, sampler.test), (image.it, sampler.it))));
        }
        self.branch_on(cases, outcome, |(image, sampler)| {
            let sampling = Sampling::new(b, &image, sampler, &request);
            // With an offset for each, every texel is the first of its own square.
            let gather_apart = |pair: &[Value]| {
                let request = Request { offsets: pair.iter().map(|&x| b.sresize(I32, x)).collect(), ..request.clone() };
                Sampling::new(b, &image, sampler, &request).gather(component)[3]
            };
            let values = match (inst.op, &offsets) {
                (Op::ImageQueryLod, _) => sampling.query_lod(),
                (Op::ImageGather | Op::ImageDrefGather, Some(offsets)) => offsets.chunks(2).map(gather_apart).collect(),
                (Op::ImageGather | Op::ImageDrefGather, None) => sampling.gather(component),
                _ => sampling.sample(),
            };
            outcome.of(b, &image, &values)
        })
    }
}
