//! A heap in the embedder's memory that can free all that one call allocated.

use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::ptr::NonNull;

use lanelift_jit::Workspace;
use rlsf::GRANULARITY;

/// Every block starts at a multiple of this, since a header of that size comes first.
const STEP: usize = GRANULARITY / 2;
const WORD_BITS: usize = u32::BITS as usize;

pub struct Arena {
    blocks: rlsf::Tlsf<'static, u32, u16, 20, 16>,
    memory: Range<usize>,
    /// The part that holds the blocks.
    pool: Option<NonNull<[u8]>>,
    /// A bit for each [`STEP`] of the memory, set where a block starts that the call in progress allocated.
    fresh: Option<&'static mut [u32]>,
    /// The words of `fresh` from here on are zero.
    words_touched: usize,
    high_water: usize,
}

impl Arena {
    /// One without memory.
    pub const fn new() -> Arena {
        Arena { blocks: rlsf::Tlsf::new(), memory: 0..0, pool: None, fresh: None, words_touched: 0, high_water: 0 }
    }

    /// Forgets every block, and takes further ones from `memory`.
    pub fn restart(&mut self, memory: &'static mut [MaybeUninit<u8>]) {
        *self = Arena::new();
        self.memory = memory.as_ptr().addr()..memory.as_ptr().addr() + memory.len();
        let mut rest = Workspace(memory);
        self.fresh = rest.take(self.bytes().div_ceil(STEP * WORD_BITS), 0);
        if self.fresh.is_some() {
            let start = NonNull::from(&mut *rest.0).cast();
            // SAFETY: the memory is ours for good.
            let taken =
                unsafe { self.blocks.insert_free_block_ptr(NonNull::slice_from_raw_parts(start, rest.0.len())) };
            self.pool = taken.map(|bytes| NonNull::slice_from_raw_parts(start, bytes.get()));
        }
    }

    pub fn bytes(&self) -> usize {
        self.memory.len()
    }

    /// The bytes of the blocks in use, with their headers.
    pub fn used(&self) -> usize {
        // SAFETY: the pool is what `insert_free_block_ptr` took.
        let blocks = self.pool.into_iter().flat_map(|pool| unsafe { self.blocks.iter_blocks(pool) });
        blocks.filter(|block| block.is_occupied()).map(|block| block.size()).sum()
    }

    /// The distance from the start to the furthest byte handed out, so headers and fragmentation count.
    pub fn high_water(&self) -> usize {
        self.high_water
    }

    pub fn allocate(&mut self, layout: Layout) -> Option<NonNull<u8>> {
        let block = self.blocks.allocate(layout)?;
        self.hand_out(block, layout.size(), true)
    }

    /// A block that outlasts a failed call still does once it has moved.
    ///
    /// # Safety
    /// The block must be in use, with this alignment.
    pub unsafe fn reallocate(&mut self, block: NonNull<u8>, layout: Layout) -> Option<NonNull<u8>> {
        // SAFETY: the caller vouches for the block.
        let moved = unsafe { self.blocks.reallocate(block, layout) }?;
        let was_fresh = self.mark(block, false);
        self.hand_out(moved, layout.size(), was_fresh)
    }

    /// # Safety
    /// The block must be in use.
    pub unsafe fn free(&mut self, block: NonNull<u8>) {
        self.mark(block, false);
        // The heap only asks whether the block was padded to a multiple of its granule. Others lie between two.
        let align = if block.addr().get().is_multiple_of(GRANULARITY) { GRANULARITY } else { 1 };
        // SAFETY: the caller vouches for the block.
        unsafe { self.blocks.deallocate(block, align) }
    }

    /// Ends a call, and keeps its blocks.
    pub fn commit(&mut self) {
        if let Some(fresh) = &mut self.fresh {
            fresh[..core::mem::take(&mut self.words_touched)].fill(0);
        }
    }

    /// Ends a call, and frees its blocks.
    ///
    /// # Safety
    /// Nothing may use them again.
    pub unsafe fn roll_back(&mut self) {
        let Some(pool) = self.pool else { return };
        for word in 0..self.words_touched {
            while let Some(bits @ 1..) = self.fresh.as_ref().map(|fresh| fresh[word]) {
                let step = self.memory.start / STEP + word * WORD_BITS + bits.trailing_zeros() as usize;
                // SAFETY: a block in use starts there, which is within the pool.
                unsafe { self.free(pool.cast::<u8>().add(step * STEP - pool.addr().get())) };
            }
        }
    }

    fn hand_out(&mut self, block: NonNull<u8>, bytes: usize, is_fresh: bool) -> Option<NonNull<u8>> {
        self.mark(block, is_fresh);
        self.high_water = self.high_water.max(block.addr().get() + bytes - self.memory.start);
        Some(block)
    }

    /// Says whether a block is fresh, and gives whether it was.
    fn mark(&mut self, block: NonNull<u8>, is_fresh: bool) -> bool {
        let Some(fresh) = &mut self.fresh else { return false };
        let step = block.addr().get() / STEP - self.memory.start / STEP;
        let (word, bit) = (&mut fresh[step / WORD_BITS], 1 << (step % WORD_BITS));
        let was_fresh = *word & bit != 0;
        // LLVM would make a rotation of `!bit`, which it gets wrong for Hexagon.
        *word ^= if was_fresh == is_fresh { 0 } else { bit };
        self.words_touched = self.words_touched.max(step / WORD_BITS + 1);
        was_fresh
    }
}
