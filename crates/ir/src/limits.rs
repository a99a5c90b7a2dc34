//! The sizes past which input is refused. They bound the time and memory that compiling can take.

use core::fmt;

use crate::cfg::{Cfg, Dominators, Loops};
use crate::{Among, Function, Opcode, RegionData, Selector, Type};

macro_rules! limits {
    (
        adjustable { $($variant:ident $field:ident: $default:expr, $what:literal;)* }
        fixed { $($fixed:ident: $most:expr, $fixed_what:literal;)* }
    ) => {
        /// The sizes past which input is refused. Start from [`Limits::default`] and lower fields. Only
        /// `compile_bytes` may be raised.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Limits {
            $(#[doc = concat!("The most ", $what, ".")] pub $field: u32,)*
        }

        impl Default for Limits {
            fn default() -> Limits {
                Limits { $($field: $default,)* }
            }
        }

        /// Something of which input may have only so much.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Limit {
            $(#[doc = $what] $variant,)*
            $(#[doc = $fixed_what] $fixed,)*
        }

        impl Limit {
            /// Every limit.
            pub const ALL: &[Limit] = &[$(Limit::$variant,)* $(Limit::$fixed,)*];

            /// What is counted.
            pub fn what(self) -> &'static str {
                match self { $(Limit::$variant => $what,)* $(Limit::$fixed => $fixed_what,)* }
            }

            /// The largest count that is accepted.
            pub fn most(self, limits: &Limits) -> u32 {
                match self { $(Limit::$variant => limits.$field,)* $(Limit::$fixed => $most,)* }
            }

            /// The name of its field of [`Limits`], unless it is fixed.
            pub fn name(self) -> Option<&'static str> {
                match self { $(Limit::$variant => Some(stringify!($field)),)* _ => None }
            }

            /// Changes its field, if it has one.
            pub fn set(self, limits: &mut Limits, most: u32) {
                match self { $(Limit::$variant => limits.$field = most,)* _ => {} }
            }
        }
    };
}

limits! {
    adjustable {
        InputBytes input_bytes: 1 << 24, "bytes of SPIR-V or IR text";
        Ids ids: (1 << 22) - 1, "ids in a SPIR-V module";
        TypeDepth type_depth: 64, "levels of nesting in a type";
        LoopDepth loop_depth: 64, "levels of nested loops";
        CallDepth call_depth: 256, "levels of nested calls";
        InlinedSize inlined_size: 1 << 20, "instructions and scalar operands once calls are inlined";
        WorkgroupBytes workgroup_bytes: 1 << 20, "bytes of workgroup memory";
        PrivateBytes private_bytes: 1 << 18, "bytes of private arrays in an invocation";
        CompileBytes compile_bytes: 896 << 20, "bytes of memory that compiling is estimated to take";
    }
    fixed {
        Decorations: 1 << 18, "decorations in a module";
        ConstantScalars: 1 << 20, "scalars in all constants";
        VectorConstantBytes: 1 << 26, "bytes of vector constants in IR text";
        WgslBytes: 1 << 20, "bytes of WGSL";
        WgslDeclarations: 1 << 12, "declarations outside functions in WGSL";
        WgslNesting: 1 << 10, "brackets, operators and `else`s around one place in WGSL";
        WgslExpressions: 1 << 15, "expressions in a function, if WGSL has overrides";
        WgslConstants: 1 << 21, "elements of constant arrays and structures in WGSL, counted at each use";
        WgslMemory: 192 << 20, "bytes of memory taken by reading WGSL";
        Blocks: 1 << 16, "blocks in a SPIR-V function";
        Invocations: crate::Kernel::MAX_INVOCATIONS, "invocations in a workgroup";
        Bindings: 1024, "buffers and images used by an entry point";
        PushBytes: 1 << 16, "bytes of push constants";
        TableBytes: 1 << 22, "bytes of constant tables";
        ScratchBytes: crate::Kernel::MAX_BUFFER_BYTES, "bytes of scratch memory for a workgroup";
    }
}

/// A limit that input went past.
#[derive(Clone, Copy, Debug)]
pub struct Exceeded {
    limit: Limit,
    most: u32,
}

impl fmt::Display for Exceeded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "over a limit: more than {} {}", self.most, self.limit.what())?;
        self.limit.name().map_or(Ok(()), |name| write!(f, " (`{name}`)"))
    }
}

/// The memory that each instruction, operand, result and edge comes to take in a backend, register allocation
/// included. `docs/safety.md` has the measurements.
const BYTES_PER_ITEM: u64 = 256;
/// A block takes as much as this many items.
const ITEMS_PER_BLOCK: usize = 16;
/// This many parts take as much as one item, if an instruction lists them and does not work on each.
const LISTED_PARTS_PER_ITEM: usize = 64;

impl Limit {
    /// Gives `count` back, unless it is more than `limits` allow.
    pub fn within(self, limits: &Limits, count: impl TryInto<u32>) -> Result<u32, Exceeded> {
        let most = self.most(limits);
        count.try_into().ok().filter(|&count| count <= most).ok_or(Exceeded { limit: self, most })
    }

    /// [`Limit::within`] the defaults.
    pub fn check(self, count: impl TryInto<u32>) -> Result<u32, Exceeded> {
        self.within(&Limits::default(), count)
    }
}

/// Checks that there is memory for the instructions or values that a pass is making, each of at least two items.
pub fn check_growth(limits: &Limits, count: usize) -> Result<(), Exceeded> {
    check_items(limits, count.saturating_mul(2))
}

fn check_items(limits: &Limits, items: usize) -> Result<(), Exceeded> {
    Limit::CompileBytes.within(limits, (items as u64).saturating_mul(BYTES_PER_ITEM)).map(drop)
}

/// Checks that there is memory for `func` once each value is split into `parts` of its type.
pub fn check_size(limits: &Limits, func: &Function, parts: impl Fn(Type) -> u32) -> Result<(), Exceeded> {
    let of = |value| parts(func.ty(value)) as usize;
    let mut items: usize = func.declared_types().fold(0, |sum, ty| sum.saturating_add(parts(ty) as usize));
    for block in func.layout.iter().map(|&block| &func[block]) {
        let passed = block.edges.iter().flat_map(|edge| &edge.args).chain(&block.params).copied();
        items = passed.map(of).fold(items, usize::saturating_add);
        items = items.saturating_add(ITEMS_PER_BLOCK + block.insts.len() + block.edges.len());
        for &inst in &block.insts {
            let moves_one_lane = matches!(func[inst].opcode, Opcode::Insertlane | Opcode::Extractlane);
            let parts_per_item = if moves_one_lane { LISTED_PARTS_PER_ITEM } else { 1 };
            let values = func[inst].args.iter().copied().chain(func.results(inst));
            items = values.map(|value| of(value).div_ceil(parts_per_item)).fold(items, usize::saturating_add);
        }
    }
    check_items(limits, items)
}

/// Checks a verified function that is about to be compiled, wherever it came from.
pub fn check_input(limits: &Limits, func: &Function) -> Result<(), Exceeded> {
    check_size(limits, func, |_| 1)?;
    let [mut workgroup, mut private, mut tables] = [0u64; 3];
    for region in func.kernel.iter().flat_map(|kernel| kernel.regions.values()) {
        match *region {
            RegionData::Buffer { index } => _ = Limit::Bindings.check(u64::from(index) + 1)?,
            RegionData::Push { bytes } => _ = Limit::PushBytes.check(bytes)?,
            RegionData::Workgroup { bytes, .. } => workgroup += u64::from(bytes),
            RegionData::Private { bytes } => private += u64::from(bytes),
            RegionData::Table { ref data } => tables += data.len() as u64,
        }
    }
    for choice in func.kernel.iter().flat_map(|kernel| kernel.regions.keys().filter_map(|region| kernel.choice(region)))
    {
        if let Among::Array(length) = choice.among {
            Limit::Bindings.check(length)?;
        }
        if let Selector::Push(offset) = choice.selector {
            Limit::PushBytes.check(offset)?;
        }
    }
    Limit::WorkgroupBytes.within(limits, workgroup)?;
    Limit::PrivateBytes.within(limits, private)?;
    Limit::TableBytes.check(tables)?;
    // Each loop has a header of its own, so most functions have too few blocks to nest too deeply.
    if func.layout.len() > limits.loop_depth as usize {
        let cfg = Cfg::new(func);
        let loops = Loops::new(func, &cfg, &Dominators::new(func, &cfg));
        Limit::LoopDepth.within(limits, loops.all.values().map(|own| own.depth).max().unwrap_or(0))?;
    }
    Ok(())
}
