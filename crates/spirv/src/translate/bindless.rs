//! Arrays of buffers, and `PhysicalStorageBuffer` addresses.
//!
//! Both pick one of the dispatch's buffers as the kernel runs. An address is not the machine's: its high word is the
//! number of a range that the caller lends, counted from 1, and its low word is an offset there.

use lanelift_ir::types::{I32, I64};
use lanelift_ir::{Among, Args, Choice, Flags, HAS_BINDLESS, Region, RegionData, Selector, Value};
use spirv::{Decoration, Op};

use super::access::{Home, Pointer};
use super::composite::regroup;
use super::elide::Sharing;
use super::{Class, Data, Translator};
use crate::binary::Instruction;
use crate::error::{Result, ensure};
use crate::shader::{Buffer, length_of};

/// A variable pointer into an array of buffers keeps the element above this bit of its region's name.
const ELEMENT_SHIFT: u32 = 21;

impl<'m> Translator<'_, 'm> {
    pub(super) fn choose_among(&self, region: Region, among: Among) {
        let choice = Some(Choice { among, selector: Selector::Operand });
        self.b.edit(|func| func.kernel.as_mut().expect("the function is a kernel").choices[region] = choice);
    }

    pub(super) fn has_elements(&self, region: Region) -> bool {
        self.b.read(|func| func.kernel.as_ref().is_some_and(|kernel| kernel.needs_element(region)))
    }

    /// Declares the variables of a binding that is an array. One that is no array sees the first element.
    pub(super) fn declare_buffer_array(&mut self, region: Region, buffers: &[Buffer]) {
        self.choose_among(region, Among::Array(length_of(buffers)));
        for buffer in buffers {
            let is_array = buffer.block != buffer.variable.ty;
            let home = if is_array { Home::Array(region) } else { Home::Element(region, self.b.bits(I32, 0)) };
            self.bind(&buffer.variable, home, !buffer.is_uniform);
        }
    }

    /// The region that addresses point into.
    pub(super) fn ranges(&mut self) -> Region {
        if let Some(region) = self.ranges {
            return region;
        }
        let region = self.add_region(RegionData::Buffer { index: 0 });
        self.choose_among(region, Among::Ranges);
        // Any type may be seen through an address, so one coherent member anywhere counts.
        let module = self.globals.module;
        let is_coherent = module.instructions(module.globals()).any(|inst| {
            let decoration = match inst.op {
                Op::Decorate => inst.operands.get(1),
                Op::MemberDecorate => inst.operands.get(2),
                _ => None,
            };
            decoration == Some(&(Decoration::Coherent as u32))
        });
        self.sharing[region] = Sharing { is_unwritten: false, is_aliased: true, is_overlaid: true, is_coherent };
        *self.ranges.insert(region)
    }

    /// The ranges follow all the other buffers of a dispatch.
    pub(super) fn place_ranges(&self) {
        let (true, Some(ranges)) = (HAS_BINDLESS, self.ranges) else { return };
        self.b.edit(|func| {
            let kernel = func.kernel.as_mut().expect("the function is a kernel");
            let end = |(region, data): (Region, &RegionData)| match (data, kernel.choice(region).map(|it| it.among)) {
                (RegionData::Buffer { index }, None) => index + 1,
                (RegionData::Buffer { index }, Some(Among::Array(length))) => index + length,
                _ => 0,
            };
            kernel.regions[ranges] = RegionData::Buffer { index: kernel.regions.iter().map(end).max().unwrap_or(0) };
        });
    }

    /// Builds `access`, which adds no blocks, for one element of `region`.
    pub(super) fn in_element(&self, region: Region, element: Value, access: &dyn Fn(Region) -> Args) -> Args {
        let (b, block) = (self.b, self.b.block());
        let start = b.read(|func| func[block].insts.len());
        let results = access(region);
        b.edit(|func| {
            for position in start..func[block].insts.len() {
                let inst = func[block].insts[position];
                func[inst].add_element(element);
            }
        });
        results
    }

    /// An address, or a variable pointer into an array of buffers, as a value.
    pub(super) fn flatten_element(&self, pointer: Pointer, region: Region, element: Value) -> Data {
        let (b, offset) = (self.b, self.offset(pointer));
        if self.ranges == Some(region) {
            return Data { ty: pointer.ty, scalars: Args::from_slice(&[offset, element]) };
        }
        let name = b.bor(b.ishl(b.umin(element, u32::MAX >> ELEMENT_SHIFT), ELEMENT_SHIFT), region.as_u32() + 1);
        Data { ty: pointer.ty, scalars: Args::from_slice(&[name, offset]) }
    }

    /// The name of a variable pointer's region, and its element if one of the `candidates` is an array.
    pub(super) fn split_name(&self, name: Value, candidates: &[Region]) -> (Value, Option<Value>) {
        if HAS_BINDLESS && candidates.iter().any(|&region| self.has_elements(region)) {
            (self.b.band(name, (1u32 << ELEMENT_SHIFT) - 1), Some(self.b.ushr(name, ELEMENT_SHIFT)))
        } else {
            (name, None)
        }
    }

    /// Moves an address by a signed number of elements. Counting them from the start of the range keeps the offset a
    /// plain sum, which is how neighbouring invocations are seen to use neighbouring elements.
    pub(super) fn step_address(&self, pointer: &mut Pointer, elements: Value) {
        let (b, stride) = (self.b, self.globals.types.pointer_stride(pointer.ty, pointer.view.ty));
        if stride == 0 || b.constant(elements).is_some_and(|elements| elements as i32 >= 0) {
            return self.advance(pointer, elements, stride);
        }
        let start =
            b.umin(self.offset(*pointer), i32::MAX as u32 & self.globals.types[pointer.view.ty].align.wrapping_neg());
        let (before, rest) = b.with(Flags::NOTRAP, || (b.udiv(start, stride), b.urem(start, stride)));
        (pointer.varying, pointer.fixed) = (Some(b.index_offset(stride, rest, b.iadd(before, elements))), 0);
    }

    /// Translates a conversion to or from an address, and says whether it was one.
    pub(super) fn convert_address(&mut self, inst: &Instruction<'m>) -> Result<bool> {
        if !matches!(inst.op, Op::ConvertUToPtr | Op::ConvertPtrToU | Op::Bitcast) {
            return Ok(false);
        }
        let (b, types, id) = (self.b, &self.globals.types, inst.operand(0)?);
        let (from, to) = (self.data(id)?, self.result_type(inst)?);
        let scalars = match (inst.op, types.is_address(from.ty), types.is_address(to)) {
            (Op::Bitcast, false, false) => return Ok(false),
            (Op::Bitcast, true, true) => from.scalars,
            (Op::Bitcast, false, true) => regroup(b, &self.numbers(id, Class::Int)?, I32)?,
            (Op::Bitcast, true, false) => regroup(b, &from.scalars, self.result_element(inst, Class::Int)?)?,
            (Op::ConvertUToPtr, _, is_address) => {
                ensure!(is_address, "the result is not a PhysicalStorageBuffer pointer");
                regroup(b, &[b.uresize(I64, self.scalar(id, Class::Int)?)], I32)?
            }
            (_, is_address, _) => {
                ensure!(is_address, "%{id} is not a PhysicalStorageBuffer pointer");
                let whole = regroup(b, &from.scalars, I64)?[0];
                Args::from_slice(&[b.uresize(self.result_element(inst, Class::Int)?, whole)])
            }
        };
        self.define(inst, scalars).map(|()| true)
    }
}
