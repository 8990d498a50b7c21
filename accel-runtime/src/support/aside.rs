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
fn call<F: FnOnce() -> R, R>(rare: F) -> R {
    use std::any::Any;
    use std::mem::{ManuallyDrop, MaybeUninit};
    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

    type Panic = ManuallyDrop<Box<Box<dyn Any + Send>>>;
    struct Slot<F, R>(ManuallyDrop<F>, MaybeUninit<R>);

    /// # Safety
    /// It is a `Slot<F, R>` whose closure has not been taken.
    unsafe fn fill<F: FnOnce() -> R, R>(slot: *mut ()) {
        // SAFETY: as the caller vouches.
        let Slot(rare, result) = unsafe { &mut *slot.cast::<Slot<F, R>>() };
        // SAFETY: likewise.
        result.write(unsafe { ManuallyDrop::take(rare) }());
    }

    // No panic may unwind out of this: the unwinder does not restore the further registers that its
    // convention saves, and the caller's destructors would run with garbage in them.
    // It is not generic, so that no user's crate compiles it.
    #[inline(never)]
    #[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
    unsafe extern "win64" fn run(fill: unsafe fn(*mut ()), slot: *mut ()) -> Option<Panic> {
        // SAFETY: the caller passes a slot that fits.
        let outcome = catch_unwind(AssertUnwindSafe(|| unsafe { fill(slot) }));
        outcome.err().map(|panic| ManuallyDrop::new(Box::new(panic)))
    }

    #[cold]
    #[inline(never)]
    fn resume(panic: Panic) -> ! {
        resume_unwind(*ManuallyDrop::into_inner(panic))
    }

    let mut slot = Slot::<F, R>(ManuallyDrop::new(rare), MaybeUninit::uninit());
    // SAFETY: the slot has these types, and is filled once.
    match unsafe { run(fill::<F, R>, (&raw mut slot).cast()) } {
        Some(panic) => resume(panic),
        // SAFETY: `fill` has returned.
        None => unsafe { slot.1.assume_init() },
    }
}

#[cfg(not(all(target_arch = "x86_64", not(windows))))]
#[inline(never)]
fn call<R>(rare: impl FnOnce() -> R) -> R {
    rare()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    /// Only optimised code keeps values in registers across a call.
    #[test]
    fn a_destructor_has_its_values_after_a_panic() {
        const MAIN: &str = "
            struct Shown(f64, usize);
            impl Drop for Shown {
                #[inline(always)]
                fn drop(&mut self) { print!(\"{}\", self.0 + self.1 as f64); }
            }
            fn main() {
                let shown = Shown(std::hint::black_box(1.5), std::hint::black_box(40));
                aside(|| assert!(std::hint::black_box(false)));
                std::mem::forget(shown);
            }";
        let folder = std::env::temp_dir().join(format!("accel-aside-test-{}", std::process::id()));
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("main.rs"), [include_str!("aside.rs"), MAIN].concat()).unwrap();
        let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc.args(["--edition=2024", "-O", "--out-dir"]).arg(&folder).arg(folder.join("main.rs"));
        assert!(rustc.status().unwrap().success());
        let printed = Command::new(folder.join("main")).output().unwrap().stdout;
        std::fs::remove_dir_all(folder).unwrap();
        assert_eq!(String::from_utf8_lossy(&printed), "41.5");
    }
}
