//! Matches the buffers of a dispatch with the bindings of a kernel.

use alloc::format;
use core::fmt;

use crate::error::argument;
use crate::{Binding, Buffer, Dispatch, Error, Interface};

/// Where a buffer is bound. It prints as `SET:BINDING`, with an index for the later elements of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub set: u32,
    pub binding: u32,
    pub element: u32,
}

impl Slot {
    pub fn of(&Binding { set, binding, element, .. }: &Binding) -> Slot {
        Slot { set, binding, element }
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.set, self.binding)?;
        if self.element == 0 { Ok(()) } else { write!(f, "[{}]", self.element) }
    }
}

fn bound_at<'a>(dispatch: &Dispatch<'a>, slot: Slot) -> impl Iterator<Item = &'a Buffer<'a>> {
    dispatch.buffers.iter().filter(move |buffer| buffer.slot == Some(slot))
}

/// Checks that each binding has one buffer.
pub fn check(interface: &Interface, dispatch: &Dispatch) -> Result<(), Error> {
    let (wanted, given) = (interface.bindings.len(), dispatch.buffers.len());
    let named = dispatch.buffers.iter().filter(|buffer| buffer.slot.is_some()).count();
    if named == 0 && wanted != given {
        return Err(argument(format!("the kernel uses {wanted} buffers, but was given {given}")));
    }
    if named == 0 {
        return Ok(());
    }
    if named != given {
        return Err(argument("only some buffers have a binding\n  help: use `Buffer::at` for all or for none"));
    }
    for slot in interface.bindings.iter().map(Slot::of) {
        match bound_at(dispatch, slot).count() {
            1 => {}
            count => return Err(argument(format!("the kernel uses one buffer at {slot}, but was given {count}"))),
        }
    }
    Ok(())
}

/// The buffers that passed [`check`], in the order of the kernel ABI.
pub fn in_order<'a>(interface: &Interface, dispatch: &Dispatch<'a>) -> impl Iterator<Item = Buffer<'a>> {
    let is_named = dispatch.buffers.first().is_some_and(|buffer| buffer.slot.is_some());
    (0..).map_while(move |index| {
        let buffer = match is_named {
            true => bound_at(dispatch, Slot::of(interface.bindings.get(index)?)).next(),
            false => dispatch.buffers.get(index),
        };
        Some(Buffer { slot: None, ..*buffer? })
    })
}
