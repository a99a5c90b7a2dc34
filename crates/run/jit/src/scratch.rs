//! Aligned, zeroed memory for a kernel.

use alloc::vec::Vec;

use crate::Stop;

#[repr(align(128))]
#[derive(Clone, Copy)]
pub struct Line(pub [u8; 128]);

/// Makes `lines` hold `bytes` of zeros, in the memory that it has if that is enough.
pub fn zero(lines: &mut Vec<Line>, bytes: usize) -> Result<(), Stop> {
    let count = bytes.div_ceil(size_of::<Line>());
    lines.clear();
    lines.try_reserve_exact(count).map_err(|_| Stop::NoMemory)?;
    lines.resize(count, Line([0; _]));
    Ok(())
}

/// Scratch memory for one thread. With `std` the thread keeps it for its next dispatch, which clears it.
pub struct Scratch(Vec<Line>);

#[cfg(feature = "std")]
std::thread_local!(static KEPT: core::cell::Cell<Vec<Line>> = const { core::cell::Cell::new(Vec::new()) });

impl Scratch {
    pub fn zeroed(bytes: usize) -> Result<Scratch, Stop> {
        #[cfg(feature = "std")]
        let mut lines = KEPT.try_with(core::cell::Cell::take).unwrap_or_default();
        #[cfg(not(feature = "std"))]
        let mut lines = Vec::new();
        zero(&mut lines, bytes)?;
        Ok(Scratch(lines))
    }

    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

#[cfg(feature = "std")]
impl Drop for Scratch {
    fn drop(&mut self) {
        const MOST_KEPT_BYTES: usize = 4 << 20;
        if self.0.capacity() * size_of::<Line>() <= MOST_KEPT_BYTES {
            // A thread that is ending has nowhere to keep it.
            _ = KEPT.try_with(|kept| kept.set(core::mem::take(&mut self.0)));
        }
    }
}
