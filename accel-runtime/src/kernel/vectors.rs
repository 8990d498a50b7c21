//! The instruction sets that tasks are compiled for. No result depends on the one that runs.

use std::cell::Cell;

/// The kinds of x86-64 CPU that tasks are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vectors {
    /// What the program itself was compiled for.
    Baseline,
    /// With FMA.
    Avx2,
    /// With the F, BW, DQ and VL parts.
    Avx512,
}

thread_local!(static LIMIT: Cell<Vectors> = const { Cell::new(Vectors::Avx512) });

/// For tests: has this thread's launches use no wider vectors than these.
pub fn with_vectors<R>(limit: Vectors, run: impl FnOnce() -> R) -> R {
    let before = LIMIT.replace(limit);
    let result = run();
    LIMIT.set(before);
    result
}

impl Vectors {
    pub(crate) const ALL: [Self; 3] = [Self::Baseline, Self::Avx2, Self::Avx512];

    /// The widest that this CPU has.
    pub(crate) fn present() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") {
                let has_more =
                    has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
                return LIMIT.get().min(if has_more { Self::Avx512 } else { Self::Avx2 });
            }
        }
        Self::Baseline
    }
}
