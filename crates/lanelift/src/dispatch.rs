//! What a kernel is run on.

use core::cell::Cell;
use core::marker::PhantomData;
use core::sync::atomic::AtomicU32;

use bytemuck::Pod;
use lanelift_jit::SPARE_STACK_BYTES;

use crate::binding::Slot;

/// A slice that is lent to a kernel. Its elements are numbers, arrays of them, or any other [`Pod`].
#[derive(Clone, Copy, Debug)]
pub struct Buffer<'a> {
    pub(crate) raw: lanelift_jit::Buffer,
    pub(crate) slot: Option<Slot>,
    pub(crate) is_writable: bool,
    /// Whether the caller can still write to the memory while it is lent.
    pub(crate) is_cells: bool,
    /// Like cells, a buffer may be bound twice, but not from two threads.
    pub(crate) memory: PhantomData<&'a [Cell<u8>]>,
}

impl<'a> Buffer<'a> {
    /// The size of the largest buffer, 2040 MiB. A dispatch with a larger one is refused.
    pub const MAX_BYTES: usize = lanelift_ir::Kernel::MAX_BUFFER_BYTES as usize;

    /// A buffer that the kernel only reads. Binding it where the kernel may write is an error.
    pub fn read<T: Pod>(elements: &'a [T]) -> Buffer<'a> {
        Buffer::new(elements.as_ptr().cast_mut().cast(), size_of_val(elements), false)
    }

    /// A buffer that the kernel may read and write. Copy it to bind the same memory twice.
    pub fn write<T: Pod>(elements: &'a mut [T]) -> Buffer<'a> {
        let bytes = size_of_val(elements);
        Buffer::new(elements.as_mut_ptr().cast(), bytes, true)
    }

    /// A buffer that the kernel may read and write, and that may overlap others in any way.
    /// `Cell::from_mut(slice).as_slice_of_cells()` makes the cells. Only [`crate::Executable::dispatch`] takes it.
    pub fn cells<T: Pod>(elements: &'a [Cell<T>]) -> Buffer<'a> {
        Buffer { is_cells: true, ..Buffer::new(elements.as_ptr().cast_mut().cast(), size_of_val(elements), true) }
    }

    /// Binds it by set and binding, whatever its place in [`Dispatch::buffers`]. If the kernel does not use that
    /// binding, the buffer is ignored.
    #[must_use]
    pub fn at(self, set: u32, binding: u32) -> Buffer<'a> {
        self.at_element(set, binding, 0)
    }

    /// [`Buffer::at`] for one element of an array of buffers.
    #[must_use]
    pub fn at_element(self, set: u32, binding: u32, element: u32) -> Buffer<'a> {
        Buffer { slot: Some(Slot { set, binding, element }), ..self }
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.raw.bytes
    }

    fn new(data: *mut u8, bytes: usize, is_writable: bool) -> Buffer<'a> {
        Buffer {
            raw: lanelift_jit::Buffer { data, bytes },
            slot: None,
            is_writable,
            is_cells: false,
            memory: PhantomData,
        }
    }
}

/// What one dispatch works on. Start from [`Dispatch::of`] and set fields.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Dispatch<'a> {
    /// One buffer for each of [`crate::Interface::bindings`], aligned to its widest scalar. Either each says where it
    /// is bound, through [`Buffer::at`], or none does and they are in that order.
    pub buffers: &'a [Buffer<'a>],
    /// One image for each view of each of [`crate::Interface::images`], in order.
    #[cfg(feature = "images")]
    pub images: &'a [crate::image::Image<'a>],
    /// The memory that the kernel may reach through addresses. Range `i` has the address [`Dispatch::address_of`]`(i)`.
    /// A kernel without [`crate::Interface::addresses`] ignores them.
    pub ranges: &'a [Buffer<'a>],
    /// The number of workgroups along x, y and z.
    pub group_count: [u32; 3],
    /// The push constants.
    pub push_constants: &'a [u8],
    /// The most threads that [`crate::Executable::dispatch`] uses, the calling one included.
    pub threads: usize,
    /// The stack that the calling thread has free, 64 KiB by default. A kernel that needs more gets new threads.
    pub spare_stack_bytes: usize,
    /// A word that stops the dispatch once it is not zero; it must then stay so until the dispatch has returned.
    /// The kernel must have been compiled with [`crate::Options::cancellable`].
    pub cancel: Option<&'a AtomicU32>,
}

impl<'a> Dispatch<'a> {
    /// A dispatch with one buffer for each of [`crate::Interface::bindings`] and no push constants, on the calling
    /// thread.
    pub fn of(buffers: &'a [Buffer<'a>], group_count: [u32; 3]) -> Dispatch<'a> {
        Dispatch {
            buffers,
            #[cfg(feature = "images")]
            images: &[],
            ranges: &[],
            group_count,
            push_constants: &[],
            threads: 1,
            spare_stack_bytes: SPARE_STACK_BYTES,
            cancel: None,
        }
    }

    /// The address by which a kernel knows the first byte of range number `range`. It is the same for every target
    /// and every dispatch, wherever the memory lies, so it can be stored in buffers and in files.
    pub const fn address_of(range: u32) -> u64 {
        (range as u64 + 1) << 32
    }
}
