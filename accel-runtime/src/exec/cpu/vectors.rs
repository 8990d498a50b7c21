//! Runs a task with the widest vectors that this CPU has. No result depends on their width.

/// The kinds of x86-64 CPU that tasks are compiled for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vectors {
    /// What the program itself was compiled for.
    Baseline,
    /// With FMA.
    Avx2,
    /// With the F, BW, DQ and VL parts.
    Avx512,
}

impl Vectors {
    /// The best of this CPU.
    #[inline]
    pub fn widest() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") {
                let has_more =
                    has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
                return if has_more { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Baseline
    }
}

/// Calls an unsafe function that is always inlined, from a copy compiled for this CPU. Its const
/// parameter is the number of `f32`s in two vectors.
#[doc(hidden)]
#[macro_export]
macro_rules! __widest {
    ($run:ident($($name:ident: $ty:ty),*) with ($($argument:expr),*)) => {{
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,avx512f,avx512bw,avx512dq,avx512vl"))]
        unsafe fn __avx512($($name: $ty),*) -> ::core::primitive::bool {
            unsafe { $run::<32>($($name),*) }
        }
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
        unsafe fn __avx2($($name: $ty),*) -> ::core::primitive::bool {
            unsafe { $run::<16>($($name),*) }
        }
        #[inline(never)]
        unsafe fn __baseline($($name: $ty),*) -> ::core::primitive::bool {
            unsafe { $run::<8>($($name),*) }
        }
        use $crate::generated::Vectors as __Vectors;
        match __Vectors::widest() {
            __Vectors::Avx512 if ::core::cfg!(target_arch = "x86_64") => __avx512($($argument),*),
            __Vectors::Avx2 if ::core::cfg!(target_arch = "x86_64") => __avx2($($argument),*),
            _ => __baseline($($argument),*),
        }
    }};
}

/// Folds a loop's accumulators in a fixed tree. Their number is a power of two.
#[inline(always)]
pub fn fold_lanes<T: Copy, const N: usize>(mut lanes: [T; N], combine: impl Fn(T, T) -> T) -> T {
    let mut half = N / 2;
    while half > 0 {
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[lane + half]);
        }
        half /= 2;
    }
    lanes[0]
}
