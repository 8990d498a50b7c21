//! Why a launch did not run on the GPU, or did not run in parallel at all.

use std::fmt;
use std::sync::Arc;

use crate::memory::value::Type;

/// The profile keeps a count for each distinct reason, so none holds a size or an index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// In the words of generated code.
    Compiler(&'static str),
    ScratchCarries,
    WrongType {
        name: &'static str,
        expected: Type,
    },
    NotBorrowed(&'static str),
    Unreachable(&'static str),
    UnknownBounds,
    Fault,
    BackupTooLarge,

    LittleWork,
    StagesUnpaid,
    RoundsFailed,
    NoScratch,
    BackupTooSlow,
    NoHardware,
    NoAdapter,
    #[cfg(not(feature = "gpu"))]
    NoGpuFeature,
    CpuIsFaster,
    TransfersUnpaid,
    StartUpUnpaid,

    Missing(Type),
    LooseFloats,
    NoSubgroups,
    Flaw(&'static str),
    Miscompiled,
    TooManyArrays,
    TooManyScalars,
    WorkgroupTooLarge,
    ArrayTooLarge(&'static str),
    NoBlocks(&'static str),
    StreamMayFault,
    Inexact,
    Flushed,
    ExactUnpromised,
    Unwanted,
    Preparing,
    MostlyPadding(&'static str),
    TooManyIterations,
    LoopCutShort,
    LongIteration,
    OutOfMemory,
    Pipeline(Arc<str>),
    DeviceFailed(Arc<str>),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::Compiler(text) => text,
            Self::ScratchCarries => "an iteration may read what an earlier one left in its scratch",
            Self::WrongType { name, expected: Type::Usize | Type::Isize } if usize::BITS < 64 => {
                return write!(f, "`{name}` is pointer-sized, and kernels need a 64-bit target");
            }
            Self::WrongType { name, expected } => {
                return write!(f, "`{name}` does not hold `{expected}`, as the kernel expects");
            }
            Self::NotBorrowed(name) => return write!(f, "`{name}` was not lent to the kernel"),
            Self::Unreachable(name) => {
                return write!(f, "`{name}` lies behind a pointer, or in rows too uneven to list");
            }
            Self::MostlyPadding(name) => {
                return write!(f, "the rows of `{name}` are too uneven to pad to one length");
            }
            Self::UnknownBounds => "the loop's bounds could not be worked out before it ran",
            Self::Fault => {
                "an iteration may panic or the order may matter, so the loop was run again as written"
            }
            Self::BackupTooLarge => {
                "the loop may panic, and the arrays to restore in that case exceed 256 MiB"
            }
            Self::StagesUnpaid => "the extra stages would cost more than they gain",
            Self::RoundsFailed => {
                "its rounds did not agree in recent launches, or its unstable sort met ties"
            }
            Self::NoScratch => "there is no room for what passes from one stage to the next",
            Self::LittleWork => "too little work to share out",
            Self::BackupTooSlow => {
                "the loop may panic, and saving the arrays to restore costs more than threads gain"
            }
            Self::NoHardware => "there is no hardware GPU, or ACCEL_DEVICE names a software one",
            Self::NoAdapter => "no adapter was found; `cargo accel devices` says how to get one",
            #[cfg(not(feature = "gpu"))]
            Self::NoGpuFeature => "accel-kernels was built without its `gpu` feature",
            Self::CpuIsFaster => "the CPU is expected to be faster",
            Self::TransfersUnpaid => "the expected gain has not yet paid for moving the arrays",
            Self::StartUpUnpaid => {
                "the expected gain has not yet paid for opening the GPU and compiling the shader"
            }
            Self::Missing(ty) => return write!(f, "the adapter has no `{ty}`"),
            Self::NoSubgroups => "the adapter has no subgroups",
            Self::LooseFloats => "the adapter does not promise to keep NaN and infinity",
            Self::Flaw(subject) => return write!(f, "the adapter failed a self-test of {subject}"),
            Self::Miscompiled => "the adapter got a sample of the loop wrong",
            Self::TooManyArrays => "the loop uses more arrays than the adapter can bind",
            Self::TooManyScalars => "the loop uses more variables than the adapter can pass",
            Self::WorkgroupTooLarge => "the adapter's workgroups are too small for the shader",
            Self::ArrayTooLarge(name) => {
                return write!(f, "`{name}` is larger than the adapter can bind");
            }
            Self::NoBlocks(name) => {
                return write!(
                    f,
                    "`{name}` does not fit on the device, and its accesses allow no blocks"
                );
            }
            Self::StreamMayFault => {
                "the arrays do not fit on the device, and the loop would have to be undone if it panicked"
            }
            Self::Inexact => "`exact` is set, and the GPU may not have kept every bit",
            Self::Flushed => "the loop met a subnormal, which the adapter takes for zero",
            Self::ExactUnpromised => "the adapter does not promise the bits that `exact` asks for",
            Self::Unwanted => "`gpu_if` is false",
            Self::Preparing => "the GPU is being opened, or the shader compiled, in the background",
            Self::TooManyIterations => "the loop has 2^31 iterations or more",
            Self::LoopCutShort => "the adapter left a long loop early (lavapipe before Mesa 26)",
            Self::LongIteration => "an iteration takes too long for one GPU thread",
            Self::OutOfMemory => "the device is out of memory",
            Self::Pipeline(cause) => return write!(f, "the shader did not compile: {cause}"),
            Self::DeviceFailed(cause) => return write!(f, "the device failed: {cause}"),
        };
        f.write_str(text)
    }
}
