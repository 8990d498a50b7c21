//! Rare calls that leave the hot loop around them its registers.

/// Runs `rare` in a function of its own.
#[inline(always)]
pub fn aside<R>(rare: impl FnOnce() -> R) -> R {
    std::hint::cold_path();
    call(rare)
}

/// The usual convention here saves no float register, and LLVM then tends to keep a loop's floats in
/// memory on every path.
#[cfg(all(target_arch = "x86_64", not(windows)))]
#[inline(always)]
fn call<R>(rare: impl FnOnce() -> R) -> R {
    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

    // No panic may unwind out of this: the unwinder does not restore the further registers that its
    // convention saves, and the caller's destructors would run with garbage in them.
    #[inline(never)]
    #[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
    extern "win64" fn run<R>(rare: impl FnOnce() -> R) -> std::thread::Result<R> {
        catch_unwind(AssertUnwindSafe(rare))
    }
    run(rare).unwrap_or_else(|panic| resume_unwind(panic))
}

#[cfg(not(all(target_arch = "x86_64", not(windows))))]
#[inline(never)]
fn call<R>(rare: impl FnOnce() -> R) -> R {
    rare()
}
