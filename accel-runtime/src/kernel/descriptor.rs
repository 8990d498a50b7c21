//! The statics in which generated code describes a function and its kernels.

use super::outcomes::Outcomes;
use super::proof::{Nodes, Proof};
use super::state::{FunctionState, KernelState};
use super::stop::Stop;
use super::vectors::Vectors;
use crate::memory::layout::Placement;
use crate::memory::value::{Type, Value};

/// As many totals as fit beside the fault flag in the head of the status buffer.
pub(crate) const MAX_REDUCTIONS: usize = 31;

/// An annotated function.
pub struct Function {
    /// Its name in the profile.
    pub name: &'static str,
    /// Its loops' verdicts.
    pub report: Report,
    /// What its kernels take for granted, as rustc found it, each with a reason for when it is false.
    pub guards: &'static [(bool, &'static str)],
    /// Its kernels, which `launch` names by index.
    pub kernels: &'static [Kernel],
    /// The runtime's own part.
    pub state: FunctionState,
}

/// What a function's loops became.
pub struct Report {
    /// Ready to print.
    pub text: &'static str,
    /// The function's file, as the compiler saw its path.
    pub file: &'static str,
    /// Its line there.
    pub line: u32,
    /// The same verdicts, each sentence with the line of its loop.
    pub notes: &'static [(u32, &'static str)],
}

impl Report {
    /// For a function of the runtime's own.
    pub(crate) const NONE: Self = Self { text: "", file: "", line: 0, notes: &[] };
}

/// A loop nest whose iterations may be spread over threads.
pub struct Kernel {
    /// The loop it was made from, then those in the named closures that it calls.
    pub sources: &'static [Source],
    /// The variables it reads, and the seeds of its reductions.
    pub scalars: &'static [ScalarParam],
    /// The arrays it uses.
    pub arrays: &'static [ArrayParam],
    /// The number of its reductions, at most 31.
    pub reductions: usize,
    /// One for each reduction.
    pub totals: &'static [Total],
    /// Whether the length of one of its loops depends on data.
    pub is_work_guessed: bool,
    /// A dimension along which some access walks through memory, while it leaps along the last one.
    pub crossing: Option<usize>,
    /// Whether it stands for several loops, whose own kernels run unless its assumptions hold.
    pub is_fused: bool,
    /// The iteration space and the conditions on it.
    pub proof: Proof,
    /// The proved variant as one step of a time loop.
    pub stencil: Option<&'static Stencil>,
    /// Folds the next task's partial results into those of the tasks before it. Absent if there are none.
    pub combine: Option<Combine>,
    /// Folds the totals into their seeds. False is a fault. Absent if there is nothing to do.
    pub finish: Option<Finish>,
    /// The code to run when every assumption holds.
    pub proved: Variant,
    /// The code to run otherwise.
    pub checked: Variant,
    /// The stages that run instead of its own code, if it takes several.
    pub program: Option<&'static Program>,
    /// The runtime's own part.
    pub state: KernelState,
}

type Combine = fn(totals: &mut [u64], next: &[u64]);
type Finish = fn(scalars: &mut [u64], totals: &[u64]) -> bool;

impl Kernel {
    pub(crate) fn combine(&self, totals: &mut [u64], next: &[u64]) {
        if let Some(combine) = self.combine {
            combine(totals, next);
        }
    }
}

/// The lines of a loop.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    /// The path as the compiler saw it.
    pub file: &'static str,
    /// Counted from 1.
    pub first_line: u32,
    /// Inclusive.
    pub last_line: u32,
}

/// A scalar that a kernel takes.
#[derive(Clone, Copy, Debug)]
pub struct ScalarParam {
    /// As the user wrote it.
    pub name: &'static str,
    /// The type that the kernel was compiled for.
    pub ty: Type,
}

/// An array that a kernel takes.
#[derive(Clone, Copy, Debug)]
pub struct ArrayParam {
    /// As the user wrote it.
    pub name: &'static str,
    /// The element type that the kernel was compiled for.
    pub element: Type,
    /// What the kernel does with it.
    pub access: Access,
    /// For what the kernel writes.
    pub agreement: Agreement,
}

/// The result of a reduction.
#[derive(Clone, Copy, Debug)]
pub struct Total {
    /// Its type.
    pub ty: Type,
    /// With rayon's.
    pub agreement: Agreement,
}

/// How closely a sound GPU's result matches that of rayon's code, the closest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agreement {
    /// In all but the sign of a zero, and the sign and payload of a NaN.
    Bits,
    /// To a few ulp.
    Digits,
    /// To the roundings of a sum of products, which the sizes of its terms bound.
    Sum,
    /// Nothing is sure.
    None,
}

/// What a kernel does with an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reads it.
    Read,
    /// Writes it, and perhaps reads it too.
    Write,
}

/// A kernel's code for both targets, under one set of assumptions.
#[derive(Clone, Copy)]
pub struct Variant {
    /// If false, no target reports a fault and `finish` is true.
    pub can_fault: bool,
    /// The arrays whose old contents the loop needs when it is run again after a fault.
    pub kept: &'static [usize],
    /// Runs one task and writes its partial results. False is a fault.
    pub cpu: TaskCode,
    /// Whether `cpu` is many times slower than compiled code.
    pub is_interpreted: bool,
    /// Does the same faster, if the launch is wide enough.
    pub blocked: Option<Blocked>,
    /// The dimension along which `cpu` sweeps on each trip of another loop, so that it wants wide boxes.
    pub lanes: Option<usize>,
    /// The accumulators of each inner loop of `cpu` that tasks can share.
    pub shared: &'static [&'static [Accumulator]],
    /// The shader, or why there is none.
    pub gpu: Result<Shader, &'static str>,
    /// Other shaders with the same bindings and results, the likeliest first.
    pub alternatives: &'static [Shader],
}

/// Runs a box of iterations, and gives false after a fault.
pub type TaskCode = unsafe fn(task: &Task<'_>, partial: &mut [u64]) -> bool;

/// For a kernel whose stages run in its place, or that is for the GPU alone.
#[inline(never)]
pub fn no_task(_: &Task<'_>, _: &mut [u64]) -> bool {
    false
}

/// Code for rayon that keeps a block of items in registers.
#[derive(Clone, Copy)]
pub struct Blocked {
    /// Never faults. If it returns false it has done nothing, and would do so for any box of the launch.
    pub task: TaskCode,
    /// The dimension that it vectorises.
    pub across: usize,
    /// The other one that shares loads.
    pub down: Option<usize>,
    /// The least extent across, for each kind of vectors.
    pub widths: [u64; 3],
    /// The sides of its largest block, across and down.
    pub sides: [u64; 2],
    /// Whether it packs its operands for the caches, as a contraction does.
    pub packs: bool,
    /// Whether it is right only for a regular launch.
    pub needs_regular_launch: bool,
}

/// A variable that an inner loop only accumulates into.
#[derive(Clone, Copy)]
pub struct Accumulator {
    /// Its type.
    pub ty: Type,
    /// Never a product of floats.
    pub fold: Fold,
    /// Whether the loop runs again uncut if it comes out infinite or NaN.
    pub is_retried: bool,
}

/// How two partial results combine. `Least` and `Greatest` go by `<` and `>`, and so keep a first NaN.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each variant is the operator of that name")]
pub enum Fold {
    Add,
    Mul,
    And,
    Or,
    Xor,
    Min,
    Max,
    Least,
    Greatest,
}

/// What a task runs of the inner loops that can be shared.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// The loop that it stops after, from 1. It skips those before. With 0 it runs all.
    pub phase: u64,
    /// Of that loop's trips.
    pub part: u64,
    /// The logarithm of the number of parts.
    pub log_parts: u64,
    /// The accumulators of its box, by part, then slot, then item. Part 0 has the totals of earlier loops.
    pub partials: *mut u64,
}

// SAFETY: only a task's code follows the pointer. It writes its own part, and reads what earlier phases left.
unsafe impl Sync for Share {}

impl Share {
    pub(crate) const WHOLE: Self =
        Self { phase: 0, part: 0, log_parts: 0, partials: std::ptr::null_mut() };
}

/// A box of the iteration space, with the kernel's arguments.
#[derive(Clone, Copy, Debug)]
pub struct Task<'a> {
    /// The bits of each scalar.
    pub scalars: &'a [u64],
    /// Each array's length in elements.
    pub lengths: &'a [usize],
    /// Each array's first element.
    pub arrays: &'a [*mut u8],
    /// Where the elements lie, for an array that was attached as a column.
    pub placements: &'a [Option<&'a Placement>],
    /// The bits of the first index in each dimension, outermost first.
    pub starts: &'a [u64],
    /// The number of indices in each dimension, never zero.
    pub extents: &'a [u64],
    /// What it runs of the inner loops.
    pub share: Share,
    /// The CPU has them.
    pub(crate) vectors: Vectors,
    pub(crate) stop: &'a Stop,
}

impl Task<'_> {
    /// Whether it may run code that was compiled for these.
    #[inline(always)]
    pub fn may_use(&self, vectors: Vectors) -> bool {
        vectors as u8 <= self.vectors as u8
    }
}

/// A compute shader. The `device::wgpu_backend::bindings` module describes its bindings.
#[derive(Clone, Copy, Debug)]
pub struct Shader {
    /// Its source, whose entry point is `main`. The runtime enables `f64`, and defines the constants
    /// `is_metered`, `is_software` and `is_trusted`, and the function `deliver(lane)`, which a reduction calls last.
    pub wgsl: &'static str,
    /// Whether it uses `f64`.
    pub needs_f64: bool,
    /// Whether it uses `u64` or `i64`.
    pub needs_int64: bool,
    /// Whether a thread may make enough trips for an adapter to cut its loops short.
    pub has_loops: bool,
    /// Whether its last binding is the status buffer.
    pub has_status: bool,
    /// Whether it raises a flag where a float may lack one of Rust's bits.
    pub guards_bits: bool,
    /// When its threads count their work.
    pub metering: Metering,
    /// Threads in a workgroup.
    pub workgroup_size: u32,
    /// How many indices of each dimension one unit takes.
    pub spans: &'static [u32],
    /// For each dimension, the one whose span it shares. They are numbered through as one.
    pub joins: &'static [usize],
    /// What takes them.
    pub unit: Unit,
    /// When it is chosen.
    pub rank: Rank,
    /// Its schedule, for the profile.
    pub name: &'static str,
    /// Whether it uses subgroup operations.
    pub needs_subgroups: bool,
    /// Whether it is right only for a regular launch.
    pub needs_regular_launch: bool,
}

impl Shader {
    /// The buffers that it binds after the kernel's arrays and before the status: one for partial results, or none.
    pub(crate) fn scratch_buffers(&self) -> usize {
        usize::from(self.unit.is_shared())
    }

    /// The boxes that it cuts a space into.
    pub(crate) fn units(&self, extents: &[u64]) -> u64 {
        let along = |(d, &span): (usize, &u32)| {
            let joined = extents.iter().zip(self.joins).filter(|(_, first)| **first == d);
            joined.fold(1u64, |all, (&extent, _)| all.saturating_mul(extent)).div_ceil(span.into())
        };
        self.spans.iter().enumerate().map(along).fold(1, u64::saturating_mul)
    }
}

/// When a shader's threads count their work, and give up once they exceed a budget.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Metering {
    /// The host can tell how long they run.
    Never,
    /// It cannot, but they end if the loop as written does.
    UnderWatchdog,
    /// They may go on for ever in an iteration after one that panics.
    Always,
}

/// What runs one box of a shader's iteration space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// One thread.
    Thread,
    /// All threads of a workgroup.
    Workgroup,
    /// As many threads as the launch's `Sharing` says. Its sums have another order than those of other units.
    Segment,
    /// As many workgroups as the launch's `Sharing` says, each for a part of its trips. Likewise.
    Part,
    /// The same for a part of the turns of its fold, of which it takes so many at a time.
    Turns(u32),
    /// A chain of workgroups, each for so many trips of a scan, which wait for each other's records of so many
    /// 64-bit words.
    #[expect(missing_docs, reason = "the variant says it")]
    Link { trips: u32, words: u32 },
}

impl Unit {
    /// Whether it shares out an iteration's inner loops.
    pub(crate) fn is_shared(self) -> bool {
        matches!(self, Self::Segment | Self::Part | Self::Turns(_) | Self::Link { .. })
    }
}

/// When a shader is chosen among those of its variant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rank {
    /// Whenever it can run.
    Hinted,
    /// Until they have been timed, if the launch has this many workgroups.
    Likely(u32),
    /// Until they have been timed, if it promises the shortest time. When its boxes are full and fill the
    /// GPU, it has this many tenths of the usual shader's speed.
    Rated(u32),
    /// Once it has been found fastest.
    Possible,
}

/// An iteration that the runtime can join with those of other launches, in one shader.
pub struct Stencil {
    /// With `#` for a prefix, it defines `#Params` and `#iteration(params, offset0, ..)`. The parameters
    /// are the low and high word of each dimension's start and of each scalar, then each array's offset.
    ///
    /// It calls `#loadN(position, trip0, ..)` for load `N`, and `#storeN(position, value)` for store `N`.
    /// An element below 32 bits passes as the low bits of a `u32`.
    pub wgsl: &'static str,
    /// The definitions that it needs, which kernels may have in common.
    pub library: &'static [&'static str],
    /// After the scalars, its inputs are three counters and three trips of inner loops, from 0.
    pub nodes: &'static Nodes,
    /// All that it makes.
    pub loads: &'static [Tap],
    /// Likewise, at most 64. One may stand for two others, and those of one element may share a call.
    pub stores: &'static [Tap],
    /// Whether it is right only for a regular launch.
    pub needs_regular_launch: bool,
}

/// A load or a store of a stencil.
pub struct Tap {
    /// The array's position.
    pub array: usize,
    /// The node of the element's index.
    pub index: u32,
    /// The node of whether the iteration comes to it.
    pub reach: u32,
    /// The number of inner loops around it.
    pub loops: usize,
    /// For a load, a bit for each store that may depend on it.
    pub feeds: u64,
}

/// The steps of one loop.
pub struct Program {
    /// The number of scalars, slots included.
    pub scalars: usize,
    /// Whether some stage runs on the host whatever the target.
    pub uses_host: bool,
    /// Whether it gives up on data with which its iterations affect each other too much.
    pub speculates: bool,
    /// Of the arrays that its kernel keeps, those that the steps for rayon may have to restore.
    pub kept_on_cpu: &'static [usize],
    /// In order.
    pub steps: &'static [Step],
}

/// A number is a position among the scalars, unless it is called an array.
pub enum Step {
    /// Arithmetic on the host. False is a fault.
    Compute(fn(scalars: &mut [u64]) -> bool),
    /// Notes an array's length.
    #[expect(missing_docs, reason = "the variant says it")]
    Measure { array: usize, slot: usize },
    /// Notes how many bytes of scratch the target can spare.
    Room(usize),
    /// Steps on the host that touch only scratch, and work out some scalars from the keys. A fault refuses the launch.
    #[expect(missing_docs, reason = "the variant says it")]
    Inspect {
        keys: &'static [usize],
        results: &'static [usize],
        outcomes: &'static Outcomes,
        steps: &'static [Step],
    },
    /// Makes a scratch array, which stages write before they read it.
    #[expect(missing_docs, reason = "the variant says it")]
    Allocate { array: usize, element: Type, length: usize },
    /// Two scratch arrays change places.
    Swap(usize, usize),
    /// Runs a kernel.
    Run(Stage),
    /// Repeats the steps for as long as the scalar is true.
    While(usize, &'static [Step]),
    /// Takes the first list if the scalar is true, and otherwise the second.
    If(usize, &'static [Step], &'static [Step]),
    /// Takes one list of steps.
    #[expect(missing_docs, reason = "the variant says it")]
    ByTarget { gpu: &'static [Step], cpu: &'static [Step] },
    /// Steps that find where the tiles of the next one, a scan, start. A chain of workgroups needs none of them.
    UnlessChained(Tiles, &'static [Step]),
    /// Unless the scalar is true, `auto` leaves the target.
    Pays(usize),
    /// The loop may end long before its estimated work is done.
    MayEndEarly,
    /// The target cannot run the loop.
    Refuse(&'static str),
}

/// The positions of the scalars that say how a loop is cut into runs of iterations.
#[derive(Clone, Copy)]
pub struct Tiles {
    /// Of the whole loop.
    pub iterations: usize,
    /// Of each tile but the last.
    pub length: usize,
    /// Of the tiles.
    pub count: usize,
}

/// One kernel of a program. Its scalars are the first of the program's.
pub struct Stage {
    /// Its code.
    pub kernel: &'static Kernel,
    /// The positions of its arrays, ascending.
    pub arrays: &'static [usize],
    /// Estimates its scalar operations.
    pub work: fn(scalars: &[Value]) -> f32,
    /// Whether it runs on the calling thread whatever the target.
    pub is_on_host: bool,
    /// Whether its only dimension is its outermost loop, so that an empty launch skips nothing.
    pub is_one_loop: bool,
}
