//! Images and samplers as values.
//!
//! Each is a word: the position of its binding in the interface, and its element in the low half. Mostly the binding is
//! known from where the value was loaded. Otherwise an operation is built for each one that it may be.

use alloc::vec::Vec;

use lanelift_image::{Sampler, View};
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Among, Args, Builder, IntCC, Region, RegionData, Value};
use spirv::Decoration;

use super::super::access::{Home, Pointer};
use super::super::{Item, Translator};
use super::memory::Image;
use crate::binary::Instruction;
use crate::error::{Result, ensure, invalid};
use crate::images::{HandleType, ImageType};
use crate::types::Kind;

const ELEMENT_BITS: u32 = 16;
const LAST_ELEMENT: u32 = (1 << ELEMENT_BITS) - 1;

/// What the translator knows of images.
#[derive(Default)]
pub struct Images {
    /// The memory of each image binding.
    regions: Vec<Region>,
    /// Whether each is decorated `Volatile`.
    is_volatile: Vec<bool>,
    /// The push constants, up to the end of the records.
    records: Option<Region>,
    /// The binding and the element of each image, and of each sampler, that was loaded from its variable.
    origins: [BTreeMap<Value, (usize, Value)>; 2],
    /// The table that decodes sRGB, once it is needed.
    pub(super) srgb: Option<Region>,
}

/// One thing that a value may be.
#[derive(Clone)]
pub struct Case<T> {
    /// Whether it is, unless that is certain.
    pub test: Option<Value>,
    pub it: T,
    /// The element's number, and those for which this case holds.
    element: Value,
    elements: Vec<u32>,
}

impl<T> Case<T> {
    /// Whether the two can hold at once. They cannot if they are different elements of one combined array.
    pub fn agrees_with<U>(&self, other: &Case<U>) -> bool {
        self.element != other.element || self.elements.iter().any(|own| other.elements.binary_search(own).is_ok())
    }
}

pub fn both(b: &Builder, x: Option<Value>, y: Option<Value>) -> Option<Value> {
    x.zip(y).map(|(x, y)| b.band(x, y)).or(x).or(y)
}

/// A case for each distinct item of `all` that `element` may pick. An element out of range takes the last.
fn split<T: Copy + PartialEq>(b: &Builder, all: &[T], element: Value, test: Option<Value>) -> Vec<Case<T>> {
    let known = b.constant(element).map(|known| known.min(all.len() as u64 - 1) as u32);
    let mut cases: Vec<Case<T>> = Vec::new();
    for (number, &it) in (0..).zip(all).filter(|&(number, _)| known.is_none_or(|known| known == number)) {
        match cases.iter_mut().find(|case| case.it == it) {
            Some(case) => case.elements.push(number),
            None => cases.push(Case { test, it, element, elements: alloc::vec![number] }),
        }
    }
    if cases.len() > 1 {
        let element = b.umin(element, all.len() as u32 - 1);
        for case in &mut cases {
            let runs = case.elements.chunk_by(|before, after| before + 1 == *after);
            let tests = runs.map(|run| b.icmp(IntCC::Ult, b.isub(element, run[0]), run.len() as u32));
            case.test = both(b, test, Some(tests.fold(b.bits(I8, 0), |any, test| b.bor(any, test))));
        }
    }
    cases
}

impl<'m> Translator<'_, 'm> {
    pub(in super::super) fn declare_descriptors(&mut self) {
        let (descriptors, annotations) = (&self.shader.descriptors, &self.globals.module.annotations);
        let mut index = self.shader.buffer_count();
        for image in &descriptors.images {
            let (region, length) = (self.add_region(RegionData::Buffer { index }), image.views.len() as u32);
            let own = || descriptors.variables.iter().filter(|it| it.slot == (image.set, image.binding));
            if own().any(|it| matches!(self.globals.types[it.variable.ty].kind, Kind::Array { .. })) {
                self.choose_among(region, Among::Array(length));
            }
            index += length;
            let has = |decoration| own().any(|it| annotations.has(it.variable.inst.id, decoration));
            self.sharing[region].is_coherent = has(Decoration::Coherent) || has(Decoration::Volatile);
            self.images.is_volatile.push(has(Decoration::Volatile));
            self.images.regions.push(region);
        }
        if !descriptors.images.is_empty() {
            self.images.records = Some(self.add_region(RegionData::Push { bytes: descriptors.records_end }));
        }
        for (number, descriptor) in (0..).zip(&descriptors.variables) {
            self.bind(&descriptor.variable, Home::Descriptor(number), false);
        }
    }

    /// An access chain into an array of images or samplers. The pointer's offset is the element.
    pub(in super::super) fn index_descriptors(&mut self, inst: &Instruction<'m>, mut pointer: Pointer) -> Result<()> {
        for &id in inst.operands_from(1)? {
            let Kind::Array { element, .. } = self.globals.types[pointer.view.ty].kind else {
                return Err(invalid!("only an array of images or samplers can be indexed"));
            };
            (pointer.varying, pointer.view) = (Some(self.index(id)?), element.into());
        }
        self.items[inst.index] = Item::Pointer(Pointer { ty: self.result_type(inst)?, ..pointer });
        Ok(())
    }

    /// The image and the sampler that `pointer` names in variable `number`. The one that it lacks names no binding.
    pub(in super::super) fn load_descriptor(&mut self, pointer: Pointer, number: u32) -> Result<Args> {
        let (b, descriptors) = (self.b, &self.shader.descriptors);
        let is_one = matches!(self.globals.types[pointer.view.ty].kind, Kind::Handle);
        ensure!(is_one, "an array of images or samplers is loaded one element at a time");
        let (slot, element) = (descriptors.variables[number as usize].slot, self.offset(pointer));
        let image = descriptors.images.binary_search_by_key(&slot, |it| (it.set, it.binding));
        let sampler = descriptors.samplers.binary_search_by_key(&slot, |it| (it.set, it.binding));
        let word = |(binding, origins): (Option<usize>, &mut BTreeMap<_, _>)| {
            let Some(binding) = binding else { return b.bits(I32, u32::MAX.into()) };
            let word = b.bor(b.umin(element, LAST_ELEMENT), (binding as u32) << ELEMENT_BITS);
            origins.insert(word, (binding, element));
            word
        };
        Ok([image.ok(), sampler.ok()].into_iter().zip(&mut self.images.origins).map(word).collect())
    }

    /// The two words of an image, a sampler or both, and its type.
    pub(super) fn handle(&mut self, id: u32) -> Result<(Args, HandleType)> {
        let data = self.data(id)?;
        Ok((data.scalars, HandleType::of(self.globals, data.ty)?))
    }

    /// Each binding among `candidates` that `word` may name, with its element and the test for it.
    fn bindings_of(
        &self,
        half: usize,
        word: Value,
        candidates: impl Iterator<Item = usize>,
    ) -> Vec<(usize, Value, Option<Value>)> {
        if let Some(&(binding, element)) = self.images.origins[half].get(&word) {
            return alloc::vec![(binding, element, None)];
        }
        let (b, element) = (self.b, self.b.band(word, LAST_ELEMENT));
        let test = |binding: usize| b.icmp(IntCC::Eq, b.ushr(word, ELEMENT_BITS), binding as u32);
        candidates.map(|binding| (binding, element, Some(test(binding)))).collect()
    }

    /// The images that `word`, of type `ty`, may be.
    pub(super) fn image_cases(&mut self, word: Value, ty: ImageType) -> Result<Vec<Case<Image<'m>>>> {
        let (b, all) = (self.b, &self.shader.descriptors.images);
        let Some(records) = self.images.records else { return Ok(Vec::new()) };
        let fits = |&binding: &usize| {
            let it = &all[binding];
            let own = (it.dimension, it.has_layers, it.is_storage, it.sampled_type);
            it.is_aliased || own == (ty.dimension, ty.has_layers, ty.is_storage, ty.sampled_type)
        };
        let mut cases = Vec::new();
        for (number, element, test) in self.bindings_of(0, word, (0..all.len()).filter(fits)) {
            let (binding, region) = (&all[number], self.images.regions[number]);
            self.spend(all.len() + binding.views.len())?;
            for Case { test, it, element, elements } in split(b, &binding.views, element, test) {
                let view = if ty.is_storage { View::from(it.format) } else { it };
                let is_volatile = self.images.is_volatile[number];
                let is_array = self.has_elements(region);
                let it = Image { binding, ty, view, region, records, element, is_array, is_volatile, srgb: None };
                cases.push(Case { test, it, element, elements });
            }
        }
        Ok(cases)
    }

    /// The samplers that `word` may be.
    pub(super) fn sampler_cases(&mut self, word: Value) -> Result<Vec<Case<Sampler>>> {
        let (mut cases, all) = (Vec::new(), &self.shader.descriptors.samplers);
        for (number, element, test) in self.bindings_of(1, word, 0..all.len()) {
            self.spend(all[number].states.len())?;
            cases.extend(split(self.b, &all[number].states, element, test));
        }
        Ok(cases)
    }
}
