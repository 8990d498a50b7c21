//! Rare calls that leave the hot loop around them its registers.

/// Runs `rare` in a function of its own.
#[inline(always)]
pub fn aside<R>(rare: impl FnOnce() -> R) -> R {
    // The usual convention there saves no float register, and LLVM then tends to keep a loop's
    // floats in memory on every path.
    #[cfg(target_arch = "x86_64")]
    #[inline(never)]
    extern "win64-unwind" fn run<R>(rare: impl FnOnce() -> R) -> R {
        rare()
    }
    #[cfg(not(target_arch = "x86_64"))]
    #[inline(never)]
    fn run<R>(rare: impl FnOnce() -> R) -> R {
        rare()
    }
    std::hint::cold_path();
    run(rare)
}
