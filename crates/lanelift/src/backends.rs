//! The backends in this build.

use lanelift_isel::{Backend, Processor};

macro_rules! backends {
    ($($feature:literal $name:ident $backend:ty;)*) => {
        /// One of them. It is no trait object, so that a program which only runs saved kernels links no compiler.
        #[derive(Clone, Copy)]
        pub enum AnyBackend {
            $(#[cfg(feature = $feature)] $name($backend),)*
        }

        impl AnyBackend {
            pub fn processor(&self) -> &dyn Processor {
                match *self { $(#[cfg(feature = $feature)] Self::$name(ref backend) => backend,)* }
            }

            pub fn backend(&self) -> &dyn Backend {
                match *self { $(#[cfg(feature = $feature)] Self::$name(ref backend) => backend,)* }
            }
        }
    };
}

backends! {
    "aarch64" AArch64 lanelift_aarch64::AArch64;
    "cortex-m" Thumb lanelift_thumb::Thumb;
    "hexagon" Hexagon lanelift_hexagon::Hexagon;
    "x64" X64 lanelift_x64::X64;
}
