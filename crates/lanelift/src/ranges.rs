//! The ranges of memory that are lent for a kernel's addresses.

use alloc::format;

use lanelift_ir::HAS_BINDLESS;

use crate::error::argument;
use crate::{Addresses, Dispatch, Error, Interface};

/// Notes what `func` does through addresses.
#[cfg(feature = "spirv")]
pub fn describe(func: &lanelift_ir::Function, interface: &mut Interface) {
    use lanelift_ir::{Among, Props};
    let (true, Some(kernel)) = (HAS_BINDLESS, &func.kernel) else { return };
    for data in func.layout_insts().map(|inst| &func[inst]) {
        if data.region().and_then(|region| kernel.choice(region)).is_some_and(|choice| choice.among == Among::Ranges) {
            let addresses = interface.addresses.get_or_insert_default();
            addresses.is_written |= data.opcode.has(Props::WRITES);
            addresses.align = addresses.align.max(if data.opcode.has_any(Props::READS | Props::WRITES) {
                data.ty.bytes()
            } else {
                1
            });
        }
    }
}

/// What the kernel does through addresses, if it can follow any.
pub fn addresses(interface: &Interface) -> Option<Addresses> {
    if HAS_BINDLESS { interface.addresses } else { None }
}

pub fn check(interface: &Interface, dispatch: &Dispatch) -> Result<(), Error> {
    let Some(Addresses { is_written, align, .. }) = interface.addresses else { return Ok(()) };
    if !HAS_BINDLESS {
        return Err(argument("the kernel follows addresses\n  help: build Lanelift with the feature `bindless`"));
    }
    for (index, range) in dispatch.ranges.iter().enumerate() {
        crate::executable::check_buffer(format_args!("range {index}"), range, align as usize, is_written)?;
    }
    if u32::try_from(dispatch.ranges.len()).is_err() {
        return Err(argument(format!("a dispatch has at most {} ranges", u32::MAX)));
    }
    Ok(())
}

/// The table of buffers in the kernel ABI. Ranges follow an entry that has their number as its size.
pub fn table(interface: &Interface, dispatch: &Dispatch) -> impl Iterator<Item = lanelift_jit::Buffer> {
    let ranges = addresses(interface).map(|_| dispatch.ranges);
    let count = ranges.map(|ranges| lanelift_jit::Buffer { data: core::ptr::null_mut(), bytes: ranges.len() });
    let buffers = crate::binding::in_order(interface, dispatch).map(|buffer| buffer.raw);
    buffers.chain(count).chain(ranges.unwrap_or_default().iter().map(|range| range.raw))
}

/// The number of its entries, for a kernel without images.
pub fn table_length(interface: &Interface, ranges: usize) -> usize {
    addresses(interface).map_or(0, |_| ranges.saturating_add(1)).saturating_add(interface.bindings.len())
}
