//! A heap that remembers how much of it was ever needed, and a place apart for the kernel's buffers.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::{Cell, RefCell};
use core::mem::MaybeUninit;
use core::ptr::NonNull;

const BYTES: usize = 2 << 20;
const BUFFER_BYTES: usize = 1 << 20;

static mut MEMORY: [MaybeUninit<u8>; BYTES] = [MaybeUninit::uninit(); BYTES];
static mut BUFFERS: [MaybeUninit<u8>; BUFFER_BYTES] = [MaybeUninit::uninit(); BUFFER_BYTES];

type Blocks = rlsf::Tlsf<'static, u32, u16, 17, 16>;

#[global_allocator]
pub static HEAP: Heap = Heap { blocks: RefCell::new(Blocks::new()), high_water: Cell::new(0) };

pub struct Heap {
    blocks: RefCell<Blocks>,
    high_water: Cell<usize>,
}

// SAFETY: there is one thread, and no interrupt handler allocates.
unsafe impl Sync for Heap {}

impl Heap {
    /// # Safety
    /// Call this once.
    pub unsafe fn start(&'static self) {
        let memory = &raw mut MEMORY;
        // SAFETY: nothing else refers to the memory yet.
        self.blocks.borrow_mut().insert_free_block(unsafe { &mut *memory });
    }

    /// Runs `fill` with other memory, which does not count.
    ///
    /// # Safety
    /// Call this once. `fill` must free nothing older, and what it leaves must never be freed.
    pub unsafe fn apart<T>(&self, fill: impl FnOnce() -> T) -> T {
        let memory = &raw mut BUFFERS;
        let mut blocks = Blocks::new();
        // SAFETY: nothing else refers to the memory yet.
        blocks.insert_free_block(unsafe { &mut *memory });
        let (own, high_water) = (self.blocks.replace(blocks), self.high_water.get());
        let filled = fill();
        self.blocks.replace(own);
        self.high_water.set(high_water);
        filled
    }

    /// The distance from the start to the furthest byte handed out, so headers and fragmentation count.
    pub fn high_water(&self) -> usize {
        self.high_water.get()
    }

    fn record(&self, block: Option<NonNull<u8>>, bytes: usize) -> *mut u8 {
        let Some(block) = block else { crate::fail(format_args!("the heap has no room for {bytes} bytes")) };
        self.high_water.update(|mark| mark.max((block.addr().get() + bytes).wrapping_sub((&raw const MEMORY).addr())));
        block.as_ptr()
    }
}

// SAFETY: `Tlsf` asks of its callers what `GlobalAlloc` asks, and promises the same.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.record(self.blocks.borrow_mut().allocate(layout), layout.size())
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from this allocator, with this alignment.
        unsafe { self.blocks.borrow_mut().deallocate(NonNull::new_unchecked(block), layout.align()) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as for `dealloc`, and the caller vouches for the new size.
        let block = unsafe {
            let layout = Layout::from_size_align_unchecked(bytes, layout.align());
            self.blocks.borrow_mut().reallocate(NonNull::new_unchecked(block), layout)
        };
        self.record(block, bytes)
    }
}
